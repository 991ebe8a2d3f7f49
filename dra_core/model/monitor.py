"""Looking at a model in training: is it sound, and what does it show?"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from dra_core.model.avae import Avae
from dra_core.model.inputs import Cells
from dra_core.prepare.values import depths

_SHOWN = 1500
_PROBED, _CHECKED = 32, 6
_LARGEST_CODE = 1e6
_LARGEST_RISE = 10
"""Of the loss, as a multiple of what it was at the start."""


class Monitor:
    """Keeps a few fixed cells ready for the encoder, so that a frame costs about as much as a training step or two."""

    def __init__(
        self,
        net: Avae,
        read: Callable[[np.ndarray], Cells],
        training: np.ndarray,
        totals: np.ndarray,
        held_out: np.ndarray,
        shown: np.ndarray,
    ) -> None:
        """`read` fetches the cells at some positions. `totals` are the `training` cells' in the model's genes."""
        self.net, self.read = net, read
        self.shown = np.sort(shown[:_SHOWN])
        self.has_held_out = len(held_out) > 0
        probed = training[:_PROBED]
        if self.has_held_out:
            # The loss grows with depth, so each held-out cell is matched with a training cell of like depth.
            order = np.argsort(totals, kind="stable")
            twins = np.searchsorted(totals[order], depths(read(held_out[:_PROBED]).counts))
            probed = np.concatenate([training[order[twins.clip(max=len(order) - 1)]], held_out[:_PROBED]])
        probes = read(probed)
        self._probes = net.read(probes)
        self._target = net.scaling.target(probes.rows(np.arange(len(probed))).counts)
        self._first_loss = self._losses(_CHECKED).mean().item()

    @cached_property
    def _shown(self) -> tuple[Tensor, Tensor]:
        return self.net.read(self.read(self.shown))

    @torch.no_grad()
    def sound(self) -> bool:
        """Whether the weights are finite, and the codes and the loss of a few cells within reason."""
        total = torch.stack([parameter.sum() for parameter in self.net.parameters()]).sum()
        bounded = total.isfinite() & (self.net.encode(*self._probes)[0].abs().max() < _LARGEST_CODE)
        return bool(bounded) and self._losses(_CHECKED).mean().item() <= _LARGEST_RISE * (self._first_loss + 1)

    @torch.no_grad()
    def _losses(self, cells: int | None = None) -> Tensor:
        features, batches, target = (part[:cells] for part in (*self._probes, self._target))
        mean, _, correction = self.net.encode(features, batches)
        return self.net.decoder(mean, batches, self.net.log_library(target, correction)).loss(target)

    def losses(self) -> tuple[float, float | None]:
        """The reconstruction loss of the training and the held-out cells."""
        each = self._losses()
        if not self.has_held_out:
            return each.mean().item(), None
        training, held_out = each.view(2, -1).mean(1).tolist()
        return training, held_out

    @torch.no_grad()
    def picture(self) -> tuple[np.ndarray, np.ndarray]:
        """The codes of the cells shown, and their places in the plane."""
        codes = self.net.encode(*self._shown)[0].contiguous()
        return codes.cpu().numpy(), self.net.sketch(codes).cpu().numpy()
