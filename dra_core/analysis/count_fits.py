"""Poisson, negative binomial and zero-inflated negative binomial fits to one gene's counts."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

_LOG_THETA = (-7.0, 12.0)
_ZERO_LOGIT = (-15.0, 10.0)


@dataclass(frozen=True)
class CountFit:
    """A distribution in which a cell's mean is `rate` times its depth."""

    name: str
    rate: float
    theta: float | None = None
    """The variance is mean + mean² / theta. None is the Poisson."""
    extra_zeros: float | None = None
    """The share of cells that are zero whatever their mean."""

    def log_chance(self, counts: np.ndarray, depths: np.ndarray) -> np.ndarray:
        """The log probability of each count in a cell of that depth."""
        mean = self.rate * depths
        if self.theta is None:
            return stats.poisson.logpmf(counts, mean)
        plain = stats.nbinom.logpmf(counts, self.theta, self.theta / (self.theta + mean))
        if self.extra_zeros is None:
            return plain
        kept = plain + np.log1p(-self.extra_zeros)
        return np.where(counts == 0, np.logaddexp(kept, np.log(self.extra_zeros)), kept)

    def expected(self, depths: np.ndarray, most: int) -> np.ndarray:
        """How many of these cells it expects to have 0, 1, ... and last `most` or more counts."""
        cells = np.exp(self.log_chance(np.arange(most)[:, None], depths)).sum(axis=1)
        return np.append(cells, max(0, len(depths) - cells.sum()))

    def aic(self, counts: np.ndarray, depths: np.ndarray) -> float:
        """Akaike's criterion: the misfit plus a charge for each parameter. Lower is better."""
        parameters = 1 + (self.theta is not None) + (self.extra_zeros is not None)
        return float(2 * parameters - 2 * self.log_chance(counts, depths).sum())


def count_fits(counts: np.ndarray, depths: np.ndarray) -> list[CountFit]:
    """The three distributions at their maximum likelihood. `counts` are whole numbers, not all zero."""
    counts, depths = counts.astype(float), depths.astype(float)
    poisson = CountFit("Poisson", counts.sum() / depths.sum())

    def described(x: np.ndarray) -> CountFit:
        if len(x) == 2:
            return CountFit("Negative binomial", *np.exp(x))
        return CountFit("ZINB", np.exp(x[0]), np.exp(x[1]), special.expit(x[2]))

    def best(*starts: list[float]) -> np.ndarray:
        bounds = [(np.log(poisson.rate) - 10, np.log(poisson.rate) + 10), _LOG_THETA, _ZERO_LOGIT][: len(starts[0])]
        tries = [optimize.minimize(lambda x: described(x).aic(counts, depths), x, bounds=bounds) for x in starts]
        return min(tries, key=lambda found: found.fun).x

    plain = best([np.log(poisson.rate), 0])
    # The zeros may be all chance or all extra, and either can be a local best.
    seen = counts > 0
    all_extra = [np.log(counts.sum() / depths[seen].sum()), 1, np.clip(special.logit(1 - seen.mean()), *_ZERO_LOGIT)]
    return [poisson, described(plain), described(best([*plain, _ZERO_LOGIT[0]], all_extra))]
