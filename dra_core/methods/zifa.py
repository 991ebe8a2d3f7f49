"""Zero-inflated factor analysis (Pierson and Yau 2015), fitted by expectation and maximisation.

The model: z ~ N(0, I); x_j ~ N(a_j·z + m_j, s_j²); y_j is 0 with probability exp(-L x_j²) and x_j otherwise.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from anndata import AnnData
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_matrix
from sklearn.decomposition import FactorAnalysis
from sklearn.exceptions import ConvergenceWarning

from dra_core.errors import DraError
from dra_core.methods import inputs
from dra_core.progress import Progress, silent
from dra_core.settings import Settings

ROUNDS = 20
LEAST_DETECTED = 0.05
_LEAST_VARIANCE = 1e-4
_START_CELLS = 5000
_BLOCK_VALUES = 2**21


@dataclass(frozen=True)
class Factors:
    """The model's parameters."""

    weights: np.ndarray
    """Genes by K + 1: each gene's loadings a_j, then its mean m_j."""
    variances: np.ndarray
    decay: float
    """L: the larger it is, the sooner a rising gene stops dropping out."""


@dataclass(frozen=True)
class Sums:
    """What the M-step needs, summed over cells. With u = (z, 1), these are E[u u'], E[x_j u] and E[x_j²]."""

    outer: np.ndarray
    cross: np.ndarray
    squares: np.ndarray
    dropped_squares: float
    """The part of `squares` that comes from zeros, over all genes."""


def embed(data: AnnData, settings: Settings, progress: Progress, train: np.ndarray | None) -> np.ndarray:
    """Each cell's expected factors, from the genes that are seen in at least a twentieth of the cells."""
    values = inputs.log_values(data, settings, train)
    learnt = inputs.rows(values, train)
    seen = learnt.getnnz(axis=0) >= LEAST_DETECTED * learnt.shape[0]
    if min(seen.sum(), learnt.shape[0]) <= settings.k:
        raise DraError(
            f"ZIFA at K = {settings.k} needs more than {settings.k} cells, and as many genes that are seen in at "
            f"least {LEAST_DETECTED:.0%} of them. There are {learnt.shape[0]} cells and {seen.sum()} such genes."
        )
    factors = fit(learnt[:, seen], settings.k, settings.seed, progress)
    return np.concatenate([posterior(block, factors)[0] for block in _blocks(values[:, seen], settings.k)])


def fit(values: csr_matrix, k: int, seed: int, progress: Progress = silent) -> Factors:
    """The parameters after `ROUNDS` rounds from a plain factor analysis."""
    # Three digits of each non-zero value are enough for L, and leave a few thousand distinct ones.
    tally = np.bincount(values.data[values.data > 0].astype(np.float16).view(np.uint16))
    levels = np.flatnonzero(tally)
    seen = levels.astype(np.uint16).view(np.float16).astype(float), tally[levels]

    factors = _start(values, k, seed, seen)
    for done in range(ROUNDS):
        progress(done / ROUNDS, "Fitting ZIFA")
        sums = expectations(values, factors)
        weights = np.linalg.solve(sums.outer, sums.cross.T).T
        variances = (sums.squares - (weights * sums.cross).sum(axis=1)) / values.shape[0]
        factors = Factors(weights, np.maximum(variances, _LEAST_VARIANCE), _best_decay(sums.dropped_squares, *seen))
    return factors


def posterior(block: np.ndarray, factors: Factors) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance of z for each cell. A zero acts as a measured 0 of variance s_j² + 1 / (2 L)."""
    loadings, means = factors.weights[:, :-1], factors.weights[:, -1]
    k = loadings.shape[1]
    row, column = np.triu_indices(k)
    certainty = np.where(block == 0, 1 / (factors.variances + 0.5 / factors.decay), 1 / factors.variances)
    covariances = np.linalg.inv(np.eye(k) + _symmetric(certainty @ (loadings[:, row] * loadings[:, column]), k))
    return np.einsum("nij,nj->ni", covariances, (certainty * (block - means)) @ loadings), covariances


def expectations(values: csr_matrix, factors: Factors) -> Sums:
    """The E-step, for blocks of cells at once."""
    genes, size = factors.weights.shape
    row, column = np.triu_indices(size)
    outer, dropped_outer = np.zeros((size, size)), np.zeros((genes, len(row)))
    cross, squares = np.zeros((genes, size)), np.zeros(genes)
    for block in _blocks(values, size):
        codes, covariances = posterior(block, factors)
        u = np.column_stack([codes, np.ones(len(block))])
        moments = u[:, :, None] * u[:, None, :]
        moments[:, :-1, :-1] += covariances
        outer += moments.sum(axis=0)
        dropped_outer += (block == 0).astype(float).T @ moments[:, row, column]
        cross += block.T @ u
        squares += np.einsum("ng,ng->g", block, block)
    # Behind a zero, x_j given z is N(c_j w_j·u, c_j s_j²), so both of its sums follow from E[u u'] over the zeros.
    shrink = 1 / (1 + 2 * factors.decay * factors.variances)
    dropped = _symmetric(dropped_outer, size)
    shrunk = shrink[:, None] * factors.weights
    dropped_cross = np.einsum("gij,gj->gi", dropped, shrunk)
    dropped_squares = dropped[:, -1, -1] * shrink * factors.variances + (dropped_cross * shrunk).sum(axis=1)
    return Sums(outer, cross + dropped_cross, squares + dropped_squares, dropped_squares.sum())


def _start(values: csr_matrix, k: int, seed: int, seen: tuple[np.ndarray, np.ndarray]) -> Factors:
    cells, genes = values.shape
    some = values[np.random.default_rng(seed).permutation(cells)[:_START_CELLS]].toarray()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        plain = FactorAnalysis(k, max_iter=5, random_state=seed).fit(some)
    levels, counts = seen
    typical_square = np.average(levels**2, weights=counts)
    return Factors(
        np.column_stack([plain.components_.T, plain.mean_]).astype(float),
        np.maximum(plain.noise_variance_, _LEAST_VARIANCE).astype(float),
        _best_decay((cells * genes - counts.sum()) * typical_square, levels, counts),
    )


def _best_decay(dropped_squares: float, levels: np.ndarray, counts: np.ndarray) -> float:
    def cost(log_decay: float) -> float:
        decay = np.exp(log_decay)
        return decay * dropped_squares - counts @ np.log(-np.expm1(-decay * levels**2))

    return float(np.exp(minimize_scalar(cost, bounds=(-12, 12), method="bounded").x))


def _symmetric(triangles: np.ndarray, size: int) -> np.ndarray:
    row, column = np.triu_indices(size)
    full = np.empty((len(triangles), size, size))
    full[:, row, column] = full[:, column, row] = triangles
    return full


def _blocks(values: csr_matrix, k: int) -> Iterator[np.ndarray]:
    step = max(1, _BLOCK_VALUES // max(values.shape[1], k * k))
    for start in range(0, values.shape[0], step):
        yield values[start : start + step].toarray().astype(float)
