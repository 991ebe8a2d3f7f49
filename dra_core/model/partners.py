"""Which cells training visits, and the similar cells that it pairs them with."""

import torch
from torch import Tensor

from dra_core.prepare.neighbours import nearest

_NEAREST = 7
_CANDIDATES = 60
_REACH = 1.6
_ACROSS_BATCHES = 0.7
_DRAWN = 24
_LANDMARKS = 2000
_BANDWIDTH = 0.19
_ATTRACTION_WIDTH = 0.6
_CORE = 0.5
_RADIUS = 15.0
_RIDGE = 1e-3


def find_partners(directions: Tensor, levels: Tensor | None) -> Tensor:
    """For each cell, given as a unit vector, a row of similar cells to draw its partners from evenly.

    With `levels`, cells by factors, most are from another level of some factor, but only such as lie little beyond
    the cell's own nearest.
    """
    n = min(_NEAREST, max(len(directions) // 10, 1))
    found = nearest(directions.cpu().numpy(), n if levels is None else _CANDIDATES)
    indices, squared = torch.from_numpy(found.indices), torch.from_numpy(found.distances).square()
    if levels is not None:
        odds, within_reach = torch.zeros_like(squared), squared <= _REACH * squared[:, n - 1, None]
        for level in levels.cpu().T:
            foreign = (level[indices] != level[:, None]) & within_reach
            odds += _ACROSS_BATCHES / levels.shape[1] * (foreign & (foreign.cumsum(1) <= n))
        odds[:, :n] += 1 - _ACROSS_BATCHES
        indices = indices.gather(1, odds.multinomial(_DRAWN, replacement=True))
    return indices.to(directions.device)


def rarity(directions: Tensor) -> Tensor:
    """For each cell, given as a unit vector and in random order, the inverse share of cells broadly like it."""
    landmarks = directions[:_LANDMARKS].T / _BANDWIDTH
    density = torch.cat([(block @ landmarks).exp_().mean(1) for block in directions.split(512)])
    # The floor keeps a lone odd cell from taking the time of a whole type.
    return 1 / (density / density.mean() + 0.02)


def neighbour_slope(codes: Tensor, repulsion: Tensor | float, slack: float = 0) -> Tensor:
    """The gradient of a loss that draws each code in the first half to its partner in the second, and parts all others.

    The kernel has heavier tails than t-SNE's, which parts small clusters. Less `repulsion` makes clusters tighter.
    Partners are hardly drawn closer than a squared distance of `slack`, which leaves a cluster room for its cells.
    """
    own, partner = codes.chunk(2)
    lengths = codes.square().sum(1).add_(_CORE / 2)
    closeness = (lengths[: len(own), None] + lengths[len(own) :]).addmm_(own, partner.T, alpha=-2)
    closeness = closeness.clamp_(min=_CORE).rsqrt_()
    # Twice the slope of the loss in each squared distance.
    pulls = closeness.pow(3).mul_(-repulsion / closeness.sum(1, keepdim=True))
    apart = (own - partner).square_().sum(1)
    taut: Tensor | float = 1.0
    if slack:
        apart, taut = apart.square() / (apart + slack), 1 - (slack / (apart + slack)).square()
    pulls.diagonal().add_(2 * _ATTRACTION_WIDTH * taut / (apart + _ATTRACTION_WIDTH))
    sides = (own, pulls, partner), (partner, pulls.T, own)
    return torch.cat([(a * pull.sum(1, keepdim=True)).addmm_(pull, b, alpha=-1) for a, pull, b in sides]).div_(len(own))


def wall_slope(codes: Tensor) -> Tensor:
    """The gradient of a soft wall. Without it, repulsion sends clusters so far apart that a map shows only specks."""
    centred = codes - codes.mean(0)
    slope = centred * centred.square().sum(1, keepdim=True) * (4 / _RADIUS**4 / len(codes))
    return slope - slope.mean(0)


def read_out_slope(codes: Tensor, targets: Tensor) -> Tensor:
    """The gradient of half the mean squared error that the best linear read-out of the `targets` leaves.

    It keeps the differences within a cluster, which the neighbour loss alone would lose.
    """
    centred = codes - codes.mean(0)
    gram = centred.T @ centred
    gram.diagonal().add_(_RIDGE * gram.diagonal().mean() + 1e-9)
    read_out = torch.linalg.solve_ex(gram, centred.T @ targets).result
    slope = torch.addmm(targets, centred, read_out, beta=-1) @ read_out.T
    return slope.sub_(slope.mean(0)).div_(len(codes))
