"""Groups of similar cells. Clusters are numbered from 0, largest first."""

import numpy as np

from dra_core.analysis.graph import Graph, as_graph
from dra_core.analysis.scores import majority

COARSENESS = range(-4, 5)
"""The steps of the coarser/finer control: 0 is the default, positive is coarser, negative is finer."""

RESOLUTION = 0.25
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


def resolution(coarseness: float = 0) -> float:
    """Leiden's resolution at a step of the control. Each step coarser halves it."""
    return RESOLUTION * 2.0**-coarseness


def leiden(cells: np.ndarray | Graph, coarseness: float = 0, seed: int = 0) -> np.ndarray:
    """Communities in the neighbour graph of these codes, of any shape and number. See `COARSENESS`."""
    from graspologic_native import leiden_csr

    graph = as_graph(cells, seed)
    links = graph.links()
    arrays = links.indptr.astype(np.int64), links.indices.astype(np.int32), links.data.astype(np.float64)
    _, found = leiden_csr(*arrays, links.shape[0], resolution=resolution(coarseness), iterations=2, seed=seed)
    clusters = np.array([found[cell] for cell in range(links.shape[0])], np.int32)
    return _largest_first(graph.joined(clusters, majority(clusters[graph.anchors.indices])))


def _largest_first(clusters: np.ndarray) -> np.ndarray:
    rank = np.argsort(np.argsort(-np.bincount(clusters), kind="stable"))
    return rank[clusters].astype(np.int32)
