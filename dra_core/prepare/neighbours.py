"""Nearest neighbours by a k-d tree or by matrix products, so that nothing has to be compiled first."""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

_EXACT_PAIRS = 10_000**2
_PAIRS_AT_ONCE = 2**21
_QUERIES_AT_ONCE = 50_000
_PROBES = 10
_TREE_DIMENSIONS, _TREE_LEEWAY = 12, 0.5


class Neighbours(NamedTuple):
    """One row per query, nearest first."""

    indices: np.ndarray
    distances: np.ndarray

    def for_umap(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Each point itself and then its `n` nearest, as umap-learn takes them."""
        indices = np.column_stack([np.arange(len(self.indices)), self.indices[:, :n]])
        return indices.astype(np.int32), np.pad(self.distances[:, :n], ((0, 0), (1, 0))).astype(np.float32)


def nearest(points: np.ndarray, n: int, queries: np.ndarray | None = None) -> Neighbours:
    """The `n` points nearest to each query, by Euclidean distance; fewer where there are not that many.

    Without `queries`, each point's nearest other points. Up to 10,000 by 10,000 the search is exact. Beyond
    that a tree may stop a little short, and points of many dimensions are sorted into buckets, of which a query looks
    in the ten nearest.
    """
    asked = points if queries is None else queries
    wanted = min(n + (queries is None), len(points))
    exact = len(points) * len(asked) <= _EXACT_PAIRS or len(points) < 100 * wanted
    search = _by_tree if points.shape[1] <= _TREE_DIMENSIONS else _by_products
    indices, distances = search(points, asked, wanted, exact)
    if queries is None:
        # Among identical points, a point need not come first in its own row, or be in it at all.
        own = indices == np.arange(len(points))[:, None]
        own[~own.any(axis=1), -1] = True
        indices, distances = (array[~own].reshape(len(points), wanted - 1) for array in (indices, distances))
    return Neighbours(indices, distances)


def _by_tree(points: np.ndarray, asked: np.ndarray, n: int, exact: bool) -> Neighbours:
    leeway = 0 if exact else _TREE_LEEWAY
    distances, indices = KDTree(points, 32).query(asked, range(1, n + 1), leeway, workers=torch.get_num_threads())
    return Neighbours(indices, distances.astype(np.float32))


def _by_products(points: np.ndarray, asked: np.ndarray, n: int, exact: bool) -> Neighbours:
    centre = points.mean(axis=0)
    base, queries = (torch.as_tensor(rows - centre, dtype=torch.float32) for rows in (points, asked))
    squared, found = (_exact if exact else _bucketed)(base, queries, n)
    return Neighbours(found.numpy(), squared.clamp_(min=0).sqrt_().numpy())


def _exact(base: Tensor, asked: Tensor, n: int, ordered: bool = True) -> tuple[Tensor, Tensor]:
    lengths = base.square().sum(1)
    best = [
        torch.addmm(lengths, block, base.T, alpha=-2).topk(n, largest=False, sorted=ordered)
        for block in asked.split(max(_PAIRS_AT_ONCE // len(base), 16))
    ]
    squared = torch.cat([block.values for block in best]) + asked.square().sum(1, keepdim=True)
    return squared, torch.cat([block.indices for block in best])


def _groups(codes: Tensor, count: int) -> tuple[Tensor, ...]:
    """The positions that hold each code from 0 to `count`."""
    return codes.argsort(stable=True).split(codes.bincount(minlength=count).tolist())


def rough_centres(base: Tensor, count: int) -> Tensor:
    """A few rounds of k-means on a sample: enough for groups of similar size."""
    sample = base[np.random.default_rng(0).permutation(len(base))[: 30 * count]]
    centres = sample[:count]
    for _ in range(4):
        home = _exact(centres, sample, 1)[1][:, 0]
        sizes = home.bincount(minlength=len(centres))[:, None]
        centres = (torch.zeros_like(centres).index_add_(0, home, sample) / sizes)[sizes[:, 0] > 0]
    return centres


def _bucketed(base: Tensor, asked: Tensor, n: int) -> tuple[Tensor, Tensor]:
    centres = rough_centres(base, min(int(1.5 * math.sqrt(len(base))), len(base) // (2 * n)))
    members = _groups(_exact(centres, base, 1)[1][:, 0], len(centres))
    probes = min(_PROBES, len(centres))
    results = []
    for block in asked.split(_QUERIES_AT_ONCE * 16 // max(n, 16)):
        squared = torch.full((len(block) * probes, n), torch.inf)
        found = torch.zeros(squared.shape, dtype=torch.long)
        visitors = _groups(_exact(centres, block, probes)[1].flatten(), len(centres))
        for inside, slots in zip(members, visitors, strict=True):
            if len(inside) and len(slots):
                near, which = _exact(base[inside], block[slots // probes], min(n, len(inside)), ordered=False)
                squared[slots, : near.shape[1]], found[slots, : near.shape[1]] = near, inside[which]
        squared, order = squared.view(len(block), -1).topk(n, largest=False)
        found = found.view(len(block), -1).gather(1, order)
        if (short := squared[:, -1].isinf()).any():
            squared[short], found[short] = _exact(base, block[short], n)
        results.append((squared, found))
    return torch.cat([squared for squared, _ in results]), torch.cat([found for _, found in results])
