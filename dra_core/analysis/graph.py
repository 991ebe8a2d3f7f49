"""The neighbour graph that the map and the clusters share.

A large data set is represented by landmark cells, and every other cell hangs on its nearest landmarks,
so the cost beyond that one search does not grow with the cells.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

if TYPE_CHECKING:  # the search brings torch, and pages read the sizes below
    from dra_core.prepare.neighbours import Neighbours

NEIGHBOURS = 15
MAP_NEIGHBOURS = 40
"""With fewer, a t-SNE breaks even populations into grains."""
LANDMARKS = 15_000
ANCHORS = 7
PROBES = 256
_UNRETURNED = 0.2
_SURELY_CHOSEN = 0.006


@dataclass(frozen=True)
class Graph:
    """`near` links the `landmarks` to each other, and `anchors` links each of the `others` to landmarks."""

    points: np.ndarray
    """The landmarks' codes."""
    landmarks: np.ndarray
    near: Neighbours
    others: np.ndarray
    anchors: Neighbours

    def links(self, n: int = NEIGHBOURS) -> sp.csr_matrix:
        """A symmetric matrix over the landmarks. Each weighs its `n` neighbours by a bell as wide as they reach."""
        choices = self._choices(n)
        return choices + choices.T

    @cached_property
    def mutual_links(self) -> sp.csr_matrix:
        """Wide `links`, in which one that is not returned counts little: a rare type's reach beyond its own kind."""
        choices = self._choices(MAP_NEIGHBOURS)
        return 2 * choices.multiply(choices.T).sqrt() + _UNRETURNED * (choices + choices.T)

    def _choices(self, n: int) -> sp.csr_matrix:
        indices, distances = self.near.indices[:, :n], self.near.distances[:, :n]
        cells, n = indices.shape
        beyond = distances**2 - distances[:, :1] ** 2
        weights = np.exp(-3 * beyond / (beyond[:, -1:] + 1e-12))
        weights /= weights.sum(axis=1, keepdims=True)
        return sp.csr_matrix((weights.ravel(), indices.ravel(), np.arange(cells + 1) * n), shape=(cells, cells))

    def joined(self, of_landmarks: np.ndarray, of_others: np.ndarray) -> np.ndarray:
        """One value for each cell, in the cells' own order."""
        values = np.concatenate([of_landmarks, of_others])
        return values[np.argsort(np.concatenate([self.landmarks, self.others]), kind="stable")]


def neighbour_graph(z: np.ndarray, seed: int = 0, landmarks: int = LANDMARKS) -> Graph:
    """The graph of the codes `z`. Build it once and hand it to both `layout` and `leiden`."""
    from dra_core.prepare.neighbours import Neighbours, nearest

    z = np.ascontiguousarray(z, np.float32)
    chosen = choose_landmarks(z, landmarks, seed)
    points, others = z[chosen], np.flatnonzero(~chosen)
    none = Neighbours(np.zeros((0, ANCHORS), np.int32), np.zeros((0, ANCHORS), np.float32))
    anchors = nearest(points, ANCHORS, z[others]) if len(others) else none
    return Graph(points, np.flatnonzero(chosen), nearest(points, MAP_NEIGHBOURS), others, anchors)


def as_graph(cells: np.ndarray | Graph, seed: int) -> Graph:
    """The graph itself, or that of these codes."""
    return cells if isinstance(cells, Graph) else neighbour_graph(cells, seed)


def choose_landmarks(z: np.ndarray, n: int, seed: int) -> np.ndarray:
    """A mask of at most `n` cells, drawn more often far from a few random probes, which is where rare types are.

    The furthest are all taken, so that a type of a hundred cells among a million has enough for a cluster.
    """
    from dra_core.prepare.neighbours import nearest

    if len(z) <= n:
        return np.ones(len(z), bool)
    rng = np.random.default_rng(seed)
    probes = z[rng.choice(len(z), min(PROBES, n), replace=False)]
    remoteness = nearest(probes, 1, z).distances[:, 0].astype(np.float64) ** 2
    weights = 1 + np.minimum(remoteness / (remoteness.mean() or 1), 40) / 2
    weights[np.argsort(-remoteness)[: min(n // 3, int(_SURELY_CHOSEN * len(z)))]] = np.inf
    chosen = np.zeros(len(z), bool)
    chosen[np.argpartition(rng.exponential(size=len(z)) / weights, n)[:n]] = True
    return chosen
