"""A data set's values on the scale that a step needs, so that nothing is normalised or logged twice."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

if TYPE_CHECKING:
    from anndata import AnnData


def as_counts(data: AnnData, cells: np.ndarray | None = None) -> sp.csr_matrix:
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


def log_normalised(data: AnnData, genes: np.ndarray | None = None, target: float | None = None) -> sp.csr_matrix:
    """log1p of counts brought to the `target` depth, or the median, for all genes or those at the positions `genes`.

    Depth is taken over all genes. Values that are normalised already are only logged, and logged ones are kept.
    """
    values = data.uns.get("dra_values", "counts")
    result = data.X.copy() if genes is None else data.X[:, genes]
    if values == "counts":
        totals = depths(data.X)
        result.data *= np.repeat(size_factors(totals, target or typical_depth(totals)), np.diff(result.indptr))
    if values != "log":
        np.log1p(result.data, out=result.data)
    return result
