"""One round of training: two generator updates, then one for the discriminators."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dra_core.model.avae import Avae
from dra_core.model.devices import Repeated
from dra_core.model.distances import GAMES
from dra_core.model.inputs import Cells
from dra_core.model.partners import neighbour_loss
from dra_core.model.zinb import Zinb
from dra_core.settings import Settings

_MASKS = 509
_D2_CELLS = 8
_THETA_CELLS = 16
_WARM_UP = 20


class Pass(NamedTuple):
    """A batch of cells on its way through the generator."""

    mean: Tensor
    log_variance: Tensor
    z: Tensor
    target: Tensor
    decoded: Zinb


class Trainer:
    """A round draws its own cells and keeps its own count on the device, so that CUDA can replay it as a graph."""

    def __init__(
        self, net: Avae, settings: Settings, cells: Cells, training: np.ndarray, partners: np.ndarray | None, steps: int
    ) -> None:
        self.net, self.settings, self.cells, self.steps = net, settings, cells, steps
        self.game = GAMES[settings.distance]
        device = cells.device
        self.training = torch.as_tensor(training, device=device)
        self.partners = None if partners is None else torch.as_tensor(partners, device=device)
        # Drawing a fresh mask would take as long as the encoder, so masks come from a pool.
        kept = torch.rand(_MASKS, len(net.scaling.weight), device=device) >= settings.masking
        self.masks = kept * net.scaling.weight / (1 - settings.masking)
        self.clock = torch.zeros((), device=device)
        self.tallies = torch.zeros(2, 2, device=device)
        self._round = Repeated(self._one_round, device)

    def run(self, step: int, rounds: int) -> tuple[float | None, float | None]:
        """Trains on from `step`, and gives D1's and D2's estimates of their distances over these rounds."""
        self.clock.fill_(step)
        self.tallies.zero_()
        self.net.train()
        for _ in range(rounds):
            self._round()
        self.net.eval()
        latent, data = (self.tallies / rounds).tolist()
        return (
            self.game.distance(*latent) if self.settings.d1_weight else None,
            self.game.distance(*data) if self.settings.d2_weight else None,
        )

    def _random(self, below: int, n: int) -> Tensor:
        return torch.randint(below, (n,), device=self.cells.device)

    def forward(self) -> Pass:
        net, size = self.net, self.settings.batch_size
        if self.partners is None:
            chosen, own = self.training[self._random(len(self.training), size)], slice(None)
        else:
            anchors = self._random(len(self.training), size // 2)
            partners = self.partners[anchors, self._random(self.partners.shape[1], size // 2)]
            chosen, own = torch.cat([self.training[anchors], partners]), slice(size // 2)
        rows = self.cells.rows(chosen)
        masks = self.masks.index_select(0, self._random(_MASKS, len(chosen))) if self.settings.masking else None
        mean, log_variance, correction = net.encoder(net.scaling(rows, masks), rows.batches)
        z = torch.addcmul(mean[own], (log_variance[own] / 2).exp(), torch.randn_like(mean[own]))
        # With partners, a cell's code must reconstruct its partner: what the two share is type, not noise.
        wanted = slice(-len(z), None)
        target = net.scaling.target(rows.counts[wanted])
        batches = None if rows.batches is None else rows.batches[wanted]
        decoded = net.decoder(z, batches, net.log_library(target, correction[wanted]))
        return Pass(mean, log_variance, z, target, decoded)

    def real_and_fake(self, batch: Pass) -> tuple[Tensor, Tensor]:
        """Some real cells and their reconstructions, as D2 sees them."""
        if self.net.scaling.paper:
            return batch.target, batch.decoded.mean()
        # A mean is told from noisy counts at a glance, so D2 sees a draw, and the gradient passes through the mean.
        few = batch.decoded.head(_D2_CELLS)
        smooth = few.expected().log1p()
        return batch.target[:_D2_CELLS].log1p(), smooth + (few.draw().log1p() - smooth).detach()

    def d1_term(self, z: Tensor) -> Tensor:
        return self.settings.d1_weight * self.game.generator_loss(self.net.d1(z))

    def d2_term(self, fake: Tensor) -> Tensor:
        return self.settings.d2_weight * self.game.generator_loss(self.net.d2(fake))

    def _rate(self) -> Tensor:
        self.clock += 2
        rate = self.settings.learning_rate * (self.clock / _WARM_UP).clamp(max=1)
        if self.settings.schedule == "cosine":
            rate = rate * (0.51 + 0.49 * torch.cos(self.clock * (math.pi / self.steps)))
        return rate

    def _update_generator(self, batch: Pass, fake: Tensor | None, rate: Tensor) -> None:
        settings = self.settings
        terms = []
        if settings.d1_weight:
            terms.append(self.d1_term(batch.z))
        if fake is not None:
            terms.append(self.d2_term(fake))
        if settings.kl_weight:
            divergence = batch.mean.square() + batch.log_variance.exp() - batch.log_variance - 1
            terms.append(settings.kl_weight / 2 * divergence.sum(1).mean())
        if settings.neighbour_weight:
            terms.append(settings.neighbour_weight * neighbour_loss(batch.mean, 0.25))
        slopes = batch.decoded.gradient(batch.target, _THETA_CELLS)
        learnt = [(part, slope) for part, slope in zip(batch.decoded, slopes, strict=True) if part.requires_grad]
        self.net.generator_adam.descend(
            [*terms, *(part for part, _ in learnt)], [*(None for _ in terms), *(slope for _, slope in learnt)], rate
        )

    def _one_round(self) -> None:
        net, rate = self.net, self._rate()
        self._update_generator(self.forward(), None, rate)
        # Drawing counts is slow, so D2 joins the second update only, and then learns from the same draws.
        batch = self.forward()
        real, fake = self.real_and_fake(batch) if self.settings.d2_weight else (None, None)
        self._update_generator(batch, fake, rate)

        codes, games = batch.z.detach(), {}
        net.prior.follow(codes)
        if self.settings.d1_weight:
            games[0] = self.game.discriminator_loss(net.d1, net.prior.draw(len(codes)), codes)
        if real is not None and fake is not None:
            games[1] = self.game.discriminator_loss(net.d2, real, fake.detach())
        for which, (_, means) in games.items():
            self.tallies[which] += means
        if games:
            net.discriminator_adam.descend([loss for loss, _ in games.values()], [None] * len(games), rate)
