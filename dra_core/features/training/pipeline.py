"""From an embedding to a map and clusters. The app, `dra analyze` and Python all run this."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from dra_core.analysis import clusters
from dra_core.analysis.graph import neighbour_graph
from dra_core.analysis.layout import layout
from dra_core.progress import Progress, silent

if TYPE_CHECKING:
    from anndata import AnnData

    from dra_core.model import DRA

Keep = Callable[[str, np.ndarray], object]

TRAINING_SHARE = 0.65
"""About how much of the whole time goes into the embedding."""


@contextmanager
def interpreted(
    data: "AnnData", codes: np.ndarray, seed: int, keep: Keep, progress: Progress = silent, model: "DRA | None" = None
) -> Iterator[None]:
    """Hands `keep` each result with its name: the clusters before the block, and the map by the end of it.

    The map is drawn on another core meanwhile. The `model` that made the codes has a say in the clusters'
    boundaries, if it read components.
    """
    progress(0, "Finding clusters")
    graph = neighbour_graph(codes, seed)
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as beside:
        drawing = beside.submit(lambda: keep("map", codes if codes.shape[1] == 2 else layout(graph, "tsne", seed)))
        components = model.directions(data, graph.landmarks) if model and model.settings.components else None
        keep("leiden", leiden := clusters.leiden(graph, seed=seed, components=components))
        keep("kmeans", clusters.kmeans_from(codes, leiden))
        yield
        progress(0.9, "Drawing the map")
        drawing.result()
