"""Finding, for each training cell, the similar cells that it is paired with in training."""

import numpy as np
import torch
from torch import Tensor

from dra_core.model.inputs import Cells, Scaling
from dra_core.prepare.neighbours import nearest

PARTNERS = 15
_COMPONENTS = 30
_BLOCK = 2048


def principal_axes(inputs: Tensor, n: int) -> Tensor:
    """Genes by `n`: the directions in which the centred `inputs` vary most."""
    return torch.svd_lowrank(inputs, q=min(n + 10, *inputs.shape), niter=4)[2][:, :n]


def find_partners(cells: Cells, training: np.ndarray, scaling: Scaling, axes: Tensor) -> np.ndarray:
    """For each of the `training` cells, the positions of its nearest among them, by cosine on the principal axes."""
    blocks = np.split(training, range(_BLOCK, len(training), _BLOCK))
    points = torch.cat([scaling(cells.rows(block)) @ axes[:, :_COMPONENTS] for block in blocks])
    points = torch.nn.functional.normalize(points).cpu().numpy()
    return training[nearest(points, min(PARTNERS, max(len(training) // 10, 1))).indices]


def neighbour_loss(codes: Tensor, repulsion: float) -> Tensor:
    """Draws each code in the first half toward its partner in the second, and pushes all codes apart.

    The kernel is t-SNE's. Repulsion below 1 favours attraction, which gives tight clusters, as in UMAP.
    """
    own, partner = codes.chunk(2)
    attraction = (own - partner).square().sum(1).log1p().mean()
    squared = torch.addmm(own.square().sum(1, keepdim=True) + partner.square().sum(1), own, partner.T, alpha=-2)
    return attraction + repulsion * (squared.clamp(min=0) + 1).reciprocal().mean().log()
