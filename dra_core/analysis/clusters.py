"""Groups of similar cells. Clusters are numbered from 0, largest first."""

import numpy as np
import scipy.sparse as sp

from dra_core.analysis.graph import Graph, as_graph
from dra_core.analysis.scores import majority

COARSENESS = range(-4, 5)
"""The steps of the coarser/finer control: 0 is the default, positive is coarser, negative is finer."""

RESOLUTION = 0.25
SHARED_LINKS = 0.019
"""Two communities are one cluster if this share of the smaller one's links runs between them."""
KMEANS_SAMPLE = 20_000


def kmeans(z: np.ndarray, n: int, seed: int = 0, starts: int = 10) -> np.ndarray:
    """`n` round clusters, the best of `starts` tries. Large data makes its tries on a sample and then refines."""
    from sklearn.cluster import KMeans

    n = min(n, len(z))
    sample = z if len(z) <= KMEANS_SAMPLE else np.random.default_rng(seed).choice(z, KMEANS_SAMPLE, replace=False)
    fit = KMeans(n, n_init=starts, random_state=seed).fit(sample)
    if len(sample) < len(z):
        fit = KMeans(n, init=fit.cluster_centers_, n_init=1, max_iter=20).fit(z)
    return _largest_first(fit.labels_)


def leiden_parameters(coarseness: float = 0) -> tuple[float, float]:
    """The resolution, and the share of links at which communities are joined, at a step of the control."""
    scale = 1.35**-coarseness
    return RESOLUTION * scale, SHARED_LINKS * scale


def leiden(cells: np.ndarray | Graph, coarseness: float = 0, seed: int = 0) -> np.ndarray:
    """Communities in the neighbour graph of these codes, of any shape and number. See `COARSENESS`.

    Leiden alone cuts large even populations in pieces before it parts small distinct ones. So communities with no
    real gap between them are joined again, and each cluster is then searched once more by itself.
    """
    graph = as_graph(cells, seed)
    links = graph.links()
    clusters = _communities(links, coarseness, seed)
    for members in [np.flatnonzero(clusters == cluster) for cluster in np.unique(clusters)]:
        if (inside := links[members][:, members]).nnz:
            clusters[members] = clusters.max() + 1 + _communities(inside, coarseness, seed)
    return _largest_first(graph.joined(clusters, majority(clusters[graph.anchors.indices])))


def _communities(links: sp.csr_matrix, coarseness: float, seed: int) -> np.ndarray:
    from graspologic_native import leiden_csr

    resolution, shared = leiden_parameters(coarseness)
    arrays = links.indptr.astype(np.int64), links.indices.astype(np.int32), links.data.astype(np.float64)
    _, found = leiden_csr(*arrays, links.shape[0], resolution=resolution, iterations=2, seed=seed)
    return _joined(np.array([found[cell] for cell in range(links.shape[0])]), links, shared)


def _joined(clusters: np.ndarray, links: sp.csr_matrix, shared: float) -> np.ndarray:
    members = sp.csr_matrix((np.ones(len(clusters)), (clusters, np.arange(len(clusters)))))
    between, into = (members @ links @ members.T).toarray(), np.arange(members.shape[0])
    while True:
        volumes = between.sum(axis=1) + 1e-9
        shares = np.triu(between / np.minimum.outer(volumes, volumes), 1)
        keep, drop = np.unravel_index(shares.argmax(), shares.shape)
        if shares[keep, drop] < shared:
            return into[clusters]
        for side in (between, between.T):
            side[keep] += side[drop]
            side[drop] = 0
        into[into == drop] = keep


def _largest_first(clusters: np.ndarray) -> np.ndarray:
    rank = np.argsort(np.argsort(-np.bincount(clusters), kind="stable"))
    return rank[clusters].astype(np.int32)
