"""The queries of Explore. A resident worker answers them, and keeps the latest run's values and model at hand."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy.sparse as sp

from dra_core.analysis import clusters, gene_lists, marker_lists, markers, names
from dra_core.analysis.graph import Graph, neighbour_graph
from dra_core.prepare.rows import LogRows
from dra_core.workspace.dataset import Dataset
from dra_core.workspace.run import Run

if TYPE_CHECKING:
    from dra_core.model import DRA


@lru_cache(maxsize=1)
def _values(source: Run | Dataset) -> sp.csr_matrix:
    """`log_normalised`, written over the loaded matrix block by block so that it is never held twice."""
    data = source.load()
    logged, starts = LogRows(data), data.X.indptr
    for block in np.array_split(np.arange(data.n_obs), 1 + data.n_obs // 5_000):
        data.X.data[starts[block[0]] : starts[block[-1] + 1]] = logged[block].data
    return data.X


@lru_cache(maxsize=2)
def _graph(run: Run) -> Graph:
    return neighbour_graph(run.array("codes"), run.settings.seed)


@lru_cache(maxsize=2)
def model(run: Run) -> "DRA":
    """The run's trained model."""
    from dra_core.model import DRA

    return DRA.load(run.path("model"))


def recluster(run: Run, method: str, level: int) -> np.ndarray:
    """Leiden clusters at a coarseness, or a number of k-means clusters."""
    if method == "leiden":
        return clusters.leiden(_graph(run), level, run.settings.seed)
    return clusters.kmeans(run.array("codes"), level, run.settings.seed)


def find_markers(run: Run, groups: np.ndarray) -> pd.DataFrame:
    return markers.markers(_values(run), groups, run.dataset.var.index)


def suggest(table: pd.DataFrame, lists: str) -> pd.DataFrame:
    """Names for the groups of a marker table, from the user's lists or, if those are empty, the bundled ones."""
    return names.suggest(table, marker_lists.parse(lists, table["gene"].cat.categories) if lists else None)


def compare(run: Run, first: np.ndarray, second: np.ndarray | None) -> pd.DataFrame:
    return markers.compare(_values(run), first, second, run.dataset.var.index)


def list_score(source: Run | Dataset, genes: np.ndarray) -> np.ndarray:
    return gene_lists.score(_values(source), genes)


def denoise(run: Run, gene: str) -> np.ndarray | None:
    """log1p of the counts that the model expects at median depth, or None if it was not trained on this gene."""
    trained = model(run)
    return np.log1p(trained.decode(run.array("codes"), [gene])[:, 0]) if gene in trained.genes else None
