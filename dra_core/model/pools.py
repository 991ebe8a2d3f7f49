"""Fitting the decoder's last layer in closed form, to the summed counts of small pools of similar cells.

That layer has most of the model's weights, and Adam alone would need many times the training to learn them.
"""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from dra_core.model.avae import Avae
from dra_core.model.inputs import Cells

POOLS = 400
_REACH = 5
_PSEUDOCOUNT = 1.0
_RIDGE = 0.15
_FULL_RATE = 1e-3
"""Below this learning rate a step is shortened, as the encoder's are."""


class Pools:
    """Each pool is some partners of the partners of one of the `centres`."""

    def __init__(self, net: Avae, cells: Cells, features: Tensor, partners: Tensor, centres: Tensor) -> None:
        """`features` are what the encoder reads of the `centres`."""
        pools = partners[partners[centres, :_REACH], :_REACH].flatten(1)
        self.net, self.features, self.batches = net, features, net.one_hot[cells.batches[pools]].mean(1)
        members = pools.cpu().numpy()
        parts = np.ones(members.size, np.float32), members.ravel(), np.arange(len(members) + 1) * members.shape[1]
        pooled = sp.csr_matrix(parts, (len(members), len(cells))) @ cells.counts
        self.counts = torch.as_tensor(pooled.toarray(), device=cells.device)

    @torch.no_grad()
    def refit(self, rate: float) -> None:
        """A damped Newton step: the log ratio of counted to expected is regressed on the last hidden units.

        The prior follows the pools' codes too.
        """
        decoder, codes = self.net.decoder, self.net.encode(self.features, self.batches)[0]
        self.net.prior.follow(codes)
        hidden = decoder.hidden(torch.cat([codes, self.batches], dim=1))
        expected = decoder(codes, self.batches, codes.new_zeros(())).expected()
        expected *= self.counts.sum(1, keepdim=True) / expected.sum(1, keepdim=True)
        ratios = (self.counts + _PSEUDOCOUNT).div_(expected.add_(_PSEUDOCOUNT)).log_().mul_(min(rate / _FULL_RATE, 1))
        centred = hidden - hidden.mean(0)
        gram = centred.T @ centred
        gram.diagonal().add_(_RIDGE * gram.diagonal().mean() + 1e-6)
        change = torch.linalg.solve_ex(gram, centred.T).result @ ratios
        decoder.logits.weight.add_(change.T)
        decoder.logits.bias.add_(ratios.mean(0) - hidden.mean(0) @ change)
