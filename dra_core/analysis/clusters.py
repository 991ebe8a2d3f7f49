"""Groups of similar cells. Clusters are numbered from 0, largest first."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from dra_core.analysis import boundaries
from dra_core.analysis.graph import Graph, as_graph
from dra_core.analysis.scores import majority

COARSENESS = range(-4, 5)
"""The steps of the coarser/finer control: 0 is the default, positive is coarser, negative is finer."""

RESOLUTION = 2.0
"""Leiden's, which is meant to cut the cells in more pieces than they have types."""
SHARED_LINKS = 0.022
"""Two pieces are one cluster if this share of the smaller one's links runs between them."""
STEP = 1.4
"""What a step of the control multiplies or divides that share by."""
_SURELY_ONE, _LEAST_IF_CLOSE, _CLOSE = 0.04, 0.018, 3.5
_PLANE_VALLEY = 1.2
_FEWEST = 10
KMEANS_SAMPLE = 20_000
_KMEANS_ROUNDS, _KMEANS_MOVES = 20, 5_000_000


def kmeans(z: np.ndarray, n: int, seed: int = 0, starts: int = 10) -> np.ndarray:
    """`n` round clusters, the best of `starts` tries. Large data makes its tries on a sample and then refines."""
    from sklearn.cluster import KMeans

    n = min(n, len(z))
    sample = z if len(z) <= KMEANS_SAMPLE else np.random.default_rng(seed).choice(z, KMEANS_SAMPLE, replace=False)
    fit = KMeans(n, n_init=starts, random_state=seed).fit(sample)
    if len(sample) < len(z):
        fit = KMeans(n, init=fit.cluster_centers_, n_init=1, max_iter=20).fit(z)
    return _largest_first(fit.labels_)


def kmeans_from(z: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """As many round clusters as there are `clusters`, from whose centres k-means starts."""
    z = z - z.mean(axis=0)
    for _ in range(np.clip(_KMEANS_MOVES // len(z), 1, _KMEANS_ROUNDS)):
        centres = boundaries.membership(clusters) @ z / np.bincount(clusters)[:, None].astype(np.float32)
        moved = (z @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        if not np.bincount(moved, minlength=len(centres)).all():
            break
        settled, clusters = (moved != clusters).mean() < 1e-3, moved
        if settled:
            break
    return _largest_first(clusters)


def leiden(
    cells: np.ndarray | Graph, coarseness: int = 0, seed: int = 0, components: np.ndarray | None = None
) -> np.ndarray:
    """Communities in the neighbour graph of these codes, of any shape and number. See `COARSENESS`.

    Leiden alone cuts large even populations in pieces before it parts small distinct ones. So it makes small pieces,
    and those with no real gap between them are joined. With the `components` of the graph's landmarks, close calls
    and the cells on each boundary are decided by those too.
    """
    graph = as_graph(cells, seed)
    pieces = _pieces(graph.links(), seed)
    if components is None:
        clusters = _joined(pieces, graph, SHARED_LINKS)
    else:
        clusters = _weighed(_joined(pieces, graph, _SURELY_ONE), graph, components)
    usual = _largest_first(graph.joined(clusters, majority(clusters[graph.anchors.indices])))
    return stepped(usual, graph, coarseness, seed)


def stepped(usual: np.ndarray, graph: Graph, coarseness: int, seed: int = 0) -> np.ndarray:
    """The `usual` clusters joined further, or cut up. The clusters of each step lie whole within the next coarser."""
    clusters, least = usual[graph.landmarks], SHARED_LINKS * STEP**-coarseness
    if coarseness >= 0:
        into = np.arange(usual.max() + 1)
        if coarseness:
            into[clusters] = len(into) + _joined(clusters, graph, least)
        return _largest_first(into[usual])
    links = graph.links().tocoo()
    links.data *= clusters[links.row] == clusters[links.col]
    links.eliminate_zeros()
    pieces = np.unique(_pieces(links.tocsr(), seed) * (usual.max() + 1) + clusters, return_inverse=True)[1]
    parts = _joined(pieces, graph, least, within=clusters)
    # A cell that is no landmark stays in its usual cluster, in the part of its nearest landmark there.
    anchors, own = graph.anchors.indices, usual[graph.others]
    nearest = anchors[np.arange(len(anchors)), (clusters[anchors] == own[:, None]).argmax(axis=1)]
    pairs = graph.joined(parts, parts[nearest]) * (usual.max() + 1) + usual
    return _largest_first(np.unique(pairs, return_inverse=True)[1])


def _pieces(links: sp.csr_matrix, seed: int) -> np.ndarray:
    from graspologic_native import leiden_csr

    if not links.nnz:
        return np.arange(links.shape[0])
    arrays = links.indptr.astype(np.int64), links.indices.astype(np.int32), links.data.astype(np.float64)
    _, found = leiden_csr(*arrays, links.shape[0], resolution=RESOLUTION, iterations=2, seed=seed)
    return np.array([found[cell] for cell in range(links.shape[0])])


class _Ties:
    """How closely each two groups of landmarks hang together, kept up to date as they are joined."""

    def __init__(self, groups: np.ndarray, graph: Graph) -> None:
        members = boundaries.membership(groups)
        self.sizes = np.bincount(groups)
        self.between = (members @ graph.mutual_links @ members.T).toarray()
        self.saddles, self.peaks = np.full(self.between.shape, np.inf), np.zeros(len(self.sizes))
        if graph.points.shape[1] <= 3:
            # In a plane few links cross any cut, so there a gap must also be emptier than the groups on either side.
            spacing, links = graph.near.distances.mean(axis=1) + 1e-9, graph.mutual_links.tocoo()
            widest = np.maximum(spacing[links.row], spacing[links.col])
            np.minimum.at(self.saddles, (groups[links.row], groups[links.col]), widest)
            self.peaks = pd.Series(spacing).groupby(groups).quantile(0.25).to_numpy(copy=True)

    def shares(self) -> np.ndarray:
        """The share of the smaller group's links that runs between them, or its like for a shallow gap in a plane."""
        volumes = self.between.sum(axis=1) + 1e-9
        filled = _PLANE_VALLEY * np.maximum.outer(self.peaks, self.peaks) / self.saddles
        return np.triu(np.maximum(self.between / np.minimum.outer(volumes, volumes), SHARED_LINKS * filled**4), 1)

    def join(self, keep: int, drop: int) -> None:
        for between, saddles in ((self.between, self.saddles), (self.between.T, self.saddles.T)):
            between[keep], between[drop] = between[keep] + between[drop], 0
            saddles[keep], saddles[drop] = np.minimum(saddles[keep], saddles[drop]), np.inf
        self.sizes[keep], self.sizes[drop] = self.sizes[keep] + self.sizes[drop], 0
        self.peaks[keep] = min(self.peaks[keep], self.peaks[drop])


def _joined(groups: np.ndarray, graph: Graph, least: float, within: np.ndarray | None = None) -> np.ndarray:
    """Joins the closest two until no share is `least`. It only joins `within` these clusters, and leaves no crumbs."""
    _, firsts, groups = np.unique(groups, return_index=True, return_inverse=True)
    ties, into = _Ties(groups, graph), np.arange(len(firsts))
    while True:
        shares = ties.shares()
        if within is not None:
            smaller = np.minimum.outer(ties.sizes, ties.sizes)
            shares += (smaller > 0) & (smaller < _FEWEST)
            shares = np.triu(shares * np.equal.outer(within[firsts], within[firsts]), 1)
        keep, drop = divmod(int(shares.argmax()), len(shares))
        if shares[keep, drop] < least:
            return into[groups]
        ties.join(keep, drop)
        into[into == drop] = keep


def _weighed(clusters: np.ndarray, graph: Graph, components: np.ndarray) -> np.ndarray:
    """Joins on, where each standard deviation between two clusters' components divides their share by e."""
    clusters = boundaries.settled(clusters, components, graph.mutual_links, 3)
    while True:
        shares = _Ties(clusters, graph).shares() * np.exp(_CLOSE - boundaries.separations(clusters, components))
        keep, drop = divmod(int(shares.argmax()), len(shares))
        if shares[keep, drop] < _LEAST_IF_CLOSE:
            return boundaries.settled(clusters, components, graph.mutual_links, 2)
        clusters = boundaries.settled(np.where(clusters == drop, keep, clusters), components, graph.mutual_links, 1)


def _largest_first(clusters: np.ndarray) -> np.ndarray:
    rank = np.argsort(np.argsort(-np.bincount(clusters), kind="stable"))
    return rank[clusters].astype(np.int32)
