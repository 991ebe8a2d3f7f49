"""Choosing the genes that tell cells apart."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import xlogy
from skmisc.loess import loess

from dra_core.errors import DraError
from dra_core.prepare.entries import entries
from dra_core.prepare.families import left_out
from dra_core.prepare.values import depths
from dra_core.settings import Settings

Rule = Callable[[sp.csr_matrix, int, np.ndarray | None], np.ndarray]

_FEWEST_CELLS = 3
_VARIABLE_PER_DEVIANT = 6
_FEWEST_FOR_LOESS = 30
_FEWEST_FOR_A_BATCH = 30
"""Smaller batches say little of a gene's variance, and count as one."""


def choose_genes(
    counts: sp.csr_matrix,
    var: pd.DataFrame,
    settings: Settings,
    batches: np.ndarray | None = None,
    usual: Rule | None = None,
) -> np.ndarray:
    """The positions, in order, of the genes that these settings call for: the paper's, or else by the `usual` rule."""
    allowed = np.flatnonzero(~left_out(var, settings.leave_out))
    counts = counts[:, allowed] if settings.leave_out else counts
    if settings.preprocessing == "paper":
        chosen = highest_variance(counts, settings.genes)
    else:
        chosen = (usual or variable_genes)(counts, settings.genes, batches)
    if len(chosen) < 2:
        raise DraError("Fewer than two genes have counts that differ between cells, so there is nothing to map.")
    return allowed[chosen]


def informative_genes(counts: sp.csr_matrix, n: int, batches: np.ndarray | None = None) -> np.ndarray:
    """The positions, in order, of `n` genes: the most variable, and one in seven chosen by deviance.

    Variability for the mean passes over strongly expressed genes, whose small but well-measured shifts
    separate close types, such as the kinds of T cell. Deviance from a constant share finds those.
    """
    with ThreadPoolExecutor(1) as beside:
        deviance = beside.submit(_deviance, counts)
        ranks = np.minimum(_ranks(_variability(counts, batches)), _VARIABLE_PER_DEVIANT * _ranks(deviance.result()))
    return _top(-ranks, _detected(counts), n)


def highest_variance(counts: sp.csr_matrix, n: int) -> np.ndarray:
    """The positions, in order, of the `n` genes whose variance is highest for their mean. This is the paper's rule."""
    mean, variance = _moments(counts)
    return _top(variance / np.maximum(mean, 1e-12), variance > 0, n)


def variable_genes(counts: sp.csr_matrix, n: int, batches: np.ndarray | None = None) -> np.ndarray:
    """The positions, in order, of the `n` genes that vary most for their mean, by Seurat v3's measure.

    With `batches`, one code per cell, variation is measured within each batch and averaged, so that a gene
    is not chosen for telling batches apart. Genes seen in under three cells are passed over.
    """
    return _top(_variability(counts, batches), _detected(counts), n)


def _detected(counts: sp.csr_matrix) -> np.ndarray:
    seen = counts.getnnz(axis=0)
    return seen >= min(_FEWEST_CELLS, max(seen.max(), 1))


def _variability(counts: sp.csr_matrix, batches: np.ndarray | None) -> np.ndarray:
    groups = []
    if batches is not None:
        pooled = np.where(np.bincount(batches)[batches] < _FEWEST_FOR_A_BATCH, -1, batches)
        groups = [np.flatnonzero(pooled == code) for code in np.unique(pooled)]
    parts = (counts[group] for group in groups) if len(groups) > 1 else [counts]
    return np.asarray(sum((part.shape[0] - 1) * _standardised_variance(part) for part in parts))


def _deviance(counts: sp.csr_matrix) -> np.ndarray:
    """Half the Poisson deviance of each gene from having the same share of every cell (Townes et al. 2019)."""
    totals = depths(counts)
    sums = (counts.T @ np.column_stack([np.ones(len(totals)), np.log(totals.clip(min=1e-9))])).T
    own = sum(np.bincount(genes, x * np.log(x.clip(min=1e-9)), counts.shape[1]) for _, genes, x in entries(counts))
    return own - sums[1] - xlogy(sums[0], sums[0] / max(sums[0].sum(), 1e-9))


def _ranks(score: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(-score, kind="stable"))


def _top(score: np.ndarray, usable: np.ndarray, n: int) -> np.ndarray:
    order = np.argsort(-score, kind="stable")
    return np.sort(order[usable[order]][:n])


def _entries(counts: sp.csr_matrix) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The genes and values of each piece, in the types that the sums need."""
    return ((piece.genes.astype(np.intp), piece.values.astype(np.float64)) for piece in entries(counts))


def _sums(counts: sp.csr_matrix, ceiling: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    total, squares = np.zeros((2, counts.shape[1]))
    for genes, values in _entries(counts):
        if ceiling is not None:
            np.minimum(values, ceiling[genes], out=values)
        total += np.bincount(genes, values, len(total))
        squares += np.bincount(genes, np.square(values, out=values), len(total))
    return total, squares


def _moments(counts: sp.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    cells = counts.shape[0]
    total, squares = _sums(counts)
    return total / cells, np.maximum(squares - total**2 / cells, 0) / max(cells - 1, 1)


def _standardised_variance(counts: sp.csr_matrix) -> np.ndarray:
    cells = counts.shape[0]
    mean, variance = _moments(counts)
    varies = variance > 0
    expected = np.ones_like(variance)
    if varies.any():
        expected[varies] = 10 ** _trend(np.log10(mean[varies]), np.log10(variance[varies]))
    total, squares = _sums(counts, mean + np.sqrt(expected * cells))
    return varies * (cells * mean**2 + squares - 2 * total * mean) / (max(cells - 1, 1) * expected)


def _trend(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A smooth curve of y against x.

    Loess fails, and can crash, where a whole window of genes shares one mean, as in shallow or tiny data.
    So the window is widened past such ties, and a straight line serves where even that cannot work.
    """
    ties = np.sort(np.unique(x, return_counts=True)[1])
    span = max(0.3, 1.2 * ties[-4:].sum() / len(x))
    if len(x) < _FEWEST_FOR_LOESS or span > 1:
        line = np.column_stack([np.ones_like(x), x])
        return line @ np.linalg.lstsq(line, y)[0]
    curve = loess(x, y, span=span, degree=2)
    curve.fit()
    return np.asarray(curve.outputs.fitted_values)
