"""Looking at a model in training: is it sound, and what does it show?"""

import numpy as np
import torch

from dra_core.model.avae import Avae
from dra_core.model.inputs import Cells
from dra_core.prepare.values import depths

_SHOWN = 1500
_PROBED = 48
_LARGEST_CODE = 1e6


class Monitor:
    """Keeps a few fixed cells dense and ready, so that a frame costs about as much as a training step or two."""

    def __init__(self, net: Avae, cells: Cells, training: np.ndarray, held_out: np.ndarray, seed: int) -> None:
        self.net, self.cells = net, cells
        self.shown = np.sort(np.random.default_rng(seed).permutation(len(cells))[:_SHOWN])
        self._inputs: tuple[torch.Tensor, torch.Tensor | None] | None = None
        probed = training[:_PROBED]
        if len(held_out):
            # The loss grows with depth, so each held-out cell is matched with a training cell of like depth.
            totals = depths(cells.counts)
            by_depth = training[np.argsort(totals[training], kind="stable")]
            twins = np.searchsorted(totals[by_depth], totals[held_out[:_PROBED]]).clip(max=len(training) - 1)
            probed = np.concatenate([by_depth[twins], held_out[:_PROBED]])
        self.has_held_out = len(held_out) > 0
        self.probes = cells.rows(probed)
        self._probe_inputs = net.scaling(self.probes)

    @torch.no_grad()
    def sound(self) -> bool:
        """Whether the weights are finite and the codes within reason."""
        codes = self.net.encoder(self._probe_inputs, self.probes.batches)[0]
        total = torch.stack([parameter.sum() for parameter in self.net.parameters()]).sum()
        return bool(total.isfinite() & (codes.abs().max() < _LARGEST_CODE))

    @torch.no_grad()
    def losses(self) -> tuple[float, float | None]:
        """The reconstruction loss of the training and the held-out cells."""
        each = self.net.reconstruct(self.probes).loss(self.net.scaling.target(self.probes.counts))
        if not self.has_held_out:
            return each.mean().item(), None
        training, held_out = each.view(2, -1).mean(1).tolist()
        return training, held_out

    @torch.no_grad()
    def picture(self) -> tuple[np.ndarray, np.ndarray]:
        """The codes of the cells shown, and their places in the plane."""
        if self._inputs is None:
            rows = self.cells.rows(self.shown)
            self._inputs = self.net.scaling(rows), rows.batches
        codes = self.net.encoder(*self._inputs)[0].contiguous()
        return codes.cpu().numpy(), self.net.sketch(codes).cpu().numpy()
