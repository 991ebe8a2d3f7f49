"""One linear model for many genes at once, with the moderated t-test of Smyth (2004)."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy import special


@dataclass(frozen=True, eq=False)
class Model:
    """Samples are compared within their `blocks`: a number for each donor, or 0 for all if they are not paired."""

    treated: np.ndarray
    blocks: np.ndarray
    covariates: np.ndarray
    """Samples by columns."""

    @property
    def columns(self) -> np.ndarray:
        return np.column_stack([self.treated, self.covariates]).astype(float)

    @property
    def df(self) -> int:
        """The degrees of freedom that are left to judge chance by."""
        return len(self.blocks) - len(set(self.blocks)) - self.columns.shape[1]

    def centred(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Less each block's weighted mean. This takes the place of a column for each donor, at a linear cost."""
        blocks = np.unique(self.blocks, return_inverse=True)[1]
        summing = sp.csr_matrix((np.ones(len(blocks)), (blocks, np.arange(len(blocks)))))
        return values - ((summing @ (weights * values)) / (summing @ weights))[blocks]


@dataclass(frozen=True, eq=False)
class Fit:
    change: np.ndarray
    """For each gene, treated less control."""
    leverage: np.ndarray
    """The variance of the change, as a multiple of the gene's own."""
    variance: np.ndarray
    residuals: np.ndarray
    """Samples by genes."""
    df: int


def fit(values: np.ndarray, model: Model, weights: np.ndarray | None = None) -> Fit:
    """Weighted least squares. `values` and `weights` are samples by genes."""
    weights = np.ones_like(values) if weights is None else weights
    y = model.centred(values, weights)
    x = np.stack([model.centred(column[:, None], weights).T for column in model.columns.T], axis=1)
    weighted = x * weights.T[:, None]
    inverse = np.linalg.inv(weighted @ x.swapaxes(1, 2))
    slopes = inverse @ (weighted @ y.T[:, :, None])
    residuals = y - (x * slopes).sum(axis=1).T
    variance = (weights * residuals**2).sum(axis=0) / model.df
    return Fit(slopes[:, 0, 0], inverse[:, 0, 0], variance, residuals, model.df)


def moderated_t(fitted: Fit, most_prior_df: float = np.inf) -> tuple[np.ndarray, float]:
    """Each gene's t, with its variance drawn toward that of the others, and the degrees of freedom."""
    df, variance = fitted.df, np.maximum(fitted.variance, 1e-5 * (np.median(fitted.variance) or 1))
    logs = np.log(variance) - special.digamma(df / 2) + np.log(df / 2)
    spread = logs.var(ddof=1) - special.polygamma(1, df / 2) if len(logs) > 1 else np.inf
    prior_df = min(2 * _inverse_trigamma(spread), most_prior_df)
    prior = np.exp(logs.mean() + special.digamma(prior_df / 2) - np.log(prior_df / 2))
    shrunk = (prior_df * prior + df * variance) / (prior_df + df)
    return fitted.change / np.sqrt(shrunk * fitted.leverage), min(df + prior_df, df * len(variance))


def _inverse_trigamma(value: float) -> float:
    grid = np.geomspace(1e6, 1e-3, 2_000)
    return float(np.exp(np.interp(np.log(max(value, 1e-9)), np.log(special.polygamma(1, grid)), np.log(grid))))


def p_values(t: np.ndarray, df: float | np.ndarray) -> np.ndarray:
    """Two-sided."""
    return 2 * special.stdtr(df, -np.abs(t))


def z_scores(t: np.ndarray, df: float) -> np.ndarray:
    """The normal deviates with the same p-values."""
    return -np.sign(t) * special.ndtri(np.maximum(p_values(t, df) / 2, 1e-300))


def adjusted(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's. Importing scipy.stats for it would cost the one click a tenth of its time."""
    order = np.argsort(p)[::-1]
    result = np.empty(len(p))
    result[order] = np.minimum.accumulate(np.asarray(p)[order] * len(p) / np.arange(len(p), 0, -1))
    return result
