"""The forming map: a tiny network that draws K-dimensional codes in the plane while they are being learnt."""

import torch
from torch import Tensor, nn

from dra_core.model.adam import Adam
from dra_core.model.networks import backpropagated, perceptron
from dra_core.model.partners import neighbour_slope, wall_slope

_STEPS = 9
_PAIRS = 96
_RATE = 0.02
_REPULSION, _WALL = 1.5, 0.5


class Sketch(nn.Module):
    """It takes a few small steps for each frame, so the picture grows and never flips. Training never sees it."""

    def __init__(self, k: int) -> None:
        super().__init__()
        self.layers = perceptron(k, [64], 2)
        self.adam = Adam(self.layers.parameters())

    def forward(self, codes: Tensor) -> Tensor:
        if codes.shape[1] <= 2:
            return nn.functional.pad(codes, (0, 2 - codes.shape[1]))
        codes = codes - codes.mean(0)
        codes = codes / codes.std().clamp(min=1e-6)
        own = codes[torch.randint(len(codes), (_STEPS * _PAIRS,), device=codes.device)]
        # Among a tenth of the cells, the nearest is about the tenth nearest of all.
        others = codes[torch.randint(len(codes), (max(len(codes) // 10, 16),), device=codes.device)]
        partner = others[torch.cdist(own, others).argmin(1)]
        for pairs in zip(own.split(_PAIRS), partner.split(_PAIRS), strict=True):
            self.adam.step(backpropagated(self.layers, torch.cat(pairs), _slope), _RATE)
        return self.layers(codes).detach()


def _slope(points: Tensor) -> Tensor:
    return neighbour_slope(points, _REPULSION) + _WALL * wall_slope(points)
