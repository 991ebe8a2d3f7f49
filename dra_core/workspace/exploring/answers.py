"""The queries of Explore. A resident worker answers them, and keeps the latest runs' graphs and models at hand."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from dra_core.analysis import clusters, gene_lists, marker_lists, markers, names
from dra_core.analysis.graph import Graph, neighbour_graph
from dra_core.workspace.dataset import Dataset
from dra_core.workspace.exploring.cells import cells_of
from dra_core.workspace.run import Run

if TYPE_CHECKING:
    from dra_core.model import DRA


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
    return markers.markers(run.dataset.log_entries(run.cells), groups, run.dataset.var.index)


def suggest(table: pd.DataFrame, lists: str) -> pd.DataFrame:
    """Names for the groups of a marker table, from the user's lists or, if those are empty, the bundled ones."""
    return names.suggest(table, marker_lists.parse(lists, table["gene"].cat.categories) if lists else None)


def compare(run: Run, first: np.ndarray, second: np.ndarray | None) -> pd.DataFrame:
    return markers.compare(run.dataset.log_entries(run.cells), first, second, run.dataset.var.index)


def list_score(dataset: Dataset, run: Run | None, genes: np.ndarray) -> np.ndarray:
    rows = cells_of(dataset, run).rows
    return gene_lists.score(dataset.log_entries(rows), len(rows), _gene_totals(dataset, run), genes)


@lru_cache(maxsize=8)
def _gene_totals(dataset: Dataset, run: Run | None) -> np.ndarray:
    return gene_lists.gene_totals(dataset.log_entries(cells_of(dataset, run).rows), dataset.n_genes)


def denoise(run: Run, gene: str) -> np.ndarray | None:
    """log1p of the counts that the model expects at median depth, or None if it was not trained on this gene."""
    trained = model(run)
    return np.log1p(trained.decode(run.array("codes"), [gene])[:, 0]) if gene in trained.genes else None
