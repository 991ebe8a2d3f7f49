"""A data set's values on the scale that a step needs, so that nothing is normalised or logged twice."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from dra_core.prepare.entries import Entries, entries, pieces

if TYPE_CHECKING:
    from anndata import AnnData


def as_counts(data: AnnData, cells: np.ndarray | slice | None = None) -> sp.csr_matrix:
    """X, or its rows `cells`, on a linear scale: the log is undone for logged values, and others are kept."""
    values = data.X if cells is None else data.X[cells]
    return values.expm1() if data.uns.get("dra_values") == "log" else values


def depths(counts: sp.csr_matrix) -> np.ndarray:
    """Each cell's total."""
    return counts @ np.ones(counts.shape[1], dtype=np.float32)


def typical_depth(totals: np.ndarray) -> float:
    """The median total of the cells that have any counts."""
    return float(np.median(totals[totals > 0])) if totals.any() else 1.0


def size_factors(totals: np.ndarray, target: float) -> np.ndarray:
    """What each cell is multiplied by to reach the `target` total. An empty cell stays empty."""
    return (target / np.where(totals > 0, totals, target)).astype(np.float32)


class LogScale:
    """Takes a data set's values to log1p of counts at the `target` depth, or else the median of `totals`.

    `kind` is what they are. Values that are normalised already are only logged, and logged ones are kept.
    """

    def __init__(self, kind: str, totals: np.ndarray, target: float | None = None) -> None:
        self._factors = size_factors(totals, target or typical_depth(totals)) if kind == "counts" else None
        self._logged = kind == "log"

    def __call__(self, values: np.ndarray, cells: np.ndarray | slice = slice(None)) -> np.ndarray:
        """`cells` says whose each value is."""
        scaled = values if self._factors is None else values * self._factors[cells]
        return scaled if self._logged else np.log(1 + scaled)  # numpy's log1p can be several times slower

    def over(self, stream: Iterable[Entries]) -> Iterator[Entries]:
        return (Entries(cells, genes, self(values, cells)) for cells, genes, values in stream)


def _log_scale(data: AnnData, target: float | None = None) -> LogScale:
    return LogScale(data.uns.get("dra_values", "counts"), depths(data.X), target)


def log_entries(data: AnnData) -> Iterator[Entries]:
    """X on the `LogScale`, a piece at a time."""
    return _log_scale(data).over(entries(data.X))


def log_normalised(data: AnnData, genes: np.ndarray | None = None, target: float | None = None) -> sp.csr_matrix:
    """X on the `LogScale`, whose depth is taken over all genes, for the genes at the positions `genes`.

    Without `genes`, the result shares its indices with X.
    """
    scale, counts = _log_scale(data, target), data.X if genes is None else data.X[:, genes]
    logged = np.empty(counts.nnz, np.float32)
    for span, cells in pieces(counts.indptr):
        logged[span] = scale(counts.data[span], cells)
    return sp.csr_matrix((logged, counts.indices, counts.indptr), counts.shape)
