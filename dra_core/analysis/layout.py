"""The 2-D map of an embedding."""

import warnings
from typing import Literal

import numpy as np

from dra_core.analysis.graph import MAP_NEIGHBOURS, NEIGHBOURS, Graph, as_graph
from dra_core.analysis.tsne import tsne
from dra_core.prepare.neighbours import Neighbours
from dra_core.progress import Progress, silent

Layout = Literal["tsne", "umap"]


def layout(
    cells: np.ndarray | Graph, method: Layout = "tsne", seed: int = 0, progress: Progress = silent
) -> np.ndarray:
    """Coordinates (cells, 2) for every cell, from the codes or their `neighbour_graph`.

    UMAP waits for numba to compile on its first use; t-SNE never does.
    """
    progress(0, "Drawing the map")
    graph = as_graph(cells, seed)
    start = _principal_plane(graph.points, seed)
    points = tsne(graph.links(MAP_NEIGHBOURS), start, progress) if method == "tsne" else _umap(graph, start, seed)
    return graph.joined(points, place(points, graph.anchors, seed))


def place(points: np.ndarray, anchors: Neighbours, seed: int = 0) -> np.ndarray:
    """Coordinates for further cells on the map `points`, among the neighbours that `anchors` names.

    Neighbours that lie far from the others on the map count little, so no cell lands in the gap between two clusters.
    """
    around = points[anchors.indices]
    centre = np.median(around, axis=1, keepdims=True)
    apart = ((around - centre) ** 2).sum(axis=2)
    reach = np.median(apart, axis=1, keepdims=True) + 1e-12
    likeness = ((anchors.distances[:, :1] + 1e-12) / (anchors.distances + 1e-12)) ** 2
    weights = likeness / (1 + apart / (4 * reach)) ** 3
    placed = np.einsum("ca,cad->cd", weights / weights.sum(axis=1, keepdims=True), around)
    scatter = np.sqrt(np.minimum(reach, np.median(reach) if len(reach) else 0)) / 3
    return (placed + np.random.default_rng(seed).normal(size=placed.shape) * scatter).astype(np.float32)


def _principal_plane(z: np.ndarray, seed: int) -> np.ndarray:
    """The first two principal components, small and slightly shaken: a start that keeps the overall arrangement."""
    z = z - z.mean(axis=0)
    plane = z @ np.linalg.eigh(z.T @ z)[1][:, :-3:-1]
    noise = np.random.default_rng(seed).normal(0, 0.01, (len(z), 2))
    return (0.1 * (plane / (plane[:, 0].std() or 1) + noise)).astype(np.float32)


def _umap(graph: Graph, start: np.ndarray, seed: int) -> np.ndarray:
    from umap import UMAP

    indices, distances = graph.near.for_umap(NEIGHBOURS)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about transform(), which is not used, and threads
        model = UMAP(
            indices.shape[1],
            min_dist=0.4,
            init=start,
            random_state=seed,
            precomputed_knn=(indices, distances),
            compatibility_layout=True,
        )
        return model.fit_transform(graph.points)
