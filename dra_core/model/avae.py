"""The paper's AVAE-DM as one module: every network and all else that training changes."""

from itertools import chain

import torch
from torch import Tensor, nn

from dra_core.model.adam import Adam
from dra_core.model.inputs import Rows, Scaling, Vocabulary
from dra_core.model.networks import Decoder, Encoder, discriminator
from dra_core.model.prior import PRIORS
from dra_core.model.sketch import Sketch
from dra_core.model.zinb import Zinb
from dra_core.settings import Settings


class Avae(nn.Module):
    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__()
        genes, batches = len(vocabulary.genes), len(vocabulary.batches)
        self.learnt_library = settings.library == "learnt"
        self.scaling = Scaling(genes, settings)
        self.encoder = Encoder(genes, batches, settings)
        self.decoder = Decoder(genes, batches, settings)
        self.d1 = discriminator(settings.k, settings)
        self.d2 = discriminator(genes, settings)
        self.prior = PRIORS[settings.prior](settings.k)
        self.sketch = Sketch(settings.k)
        self.generator_adam = Adam(chain(self.encoder.parameters(), self.decoder.parameters()))
        self.discriminator_adam = Adam(chain(self.d1.parameters(), self.d2.parameters()))

    @torch.no_grad()
    def start_from(self, rows: Rows) -> None:
        """Learns the scaling from these cells, and starts the decoder at their mean profile."""
        self.scaling.learn(rows)
        profile = self.scaling.target(rows.counts).mean(0) + 0.1 / len(rows.counts)
        self.decoder.logits.bias.copy_((profile / profile.mean()).log())

    def log_library(self, target: Tensor, correction: Tensor) -> Tensor:
        """The log of each cell's total: the encoder's guess, or the `target`'s own."""
        if self.learnt_library:
            return self.scaling.log_library + correction.clamp(-10, 10)
        return target.sum(1, keepdim=True).clamp(min=1e-3).log()

    def reconstruct(self, rows: Rows) -> Zinb:
        mean, _, correction = self.encoder(self.scaling(rows), rows.batches)
        return self.decoder(mean, rows.batches, self.log_library(self.scaling.target(rows.counts), correction))
