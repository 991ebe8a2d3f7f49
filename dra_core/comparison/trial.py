"""Making one fit and scoring it."""

import time

import numpy as np
import pandas as pd
from anndata import AnnData

from dra_core import methods
from dra_core.analysis import scores
from dra_core.analysis.clusters import kmeans
from dra_core.comparison.plan import Fit
from dra_core.errors import DraError
from dra_core.methods.inputs import points
from dra_core.progress import Progress, silent
from dra_core.settings import Settings

TEST_SHARE = 0.2
MOST_SCORED = 100_000
"""Of more cells, a random sample is scored."""


def parts(cells: int, seed: int, shares: tuple[float, ...] = (TEST_SHARE,)) -> list[np.ndarray]:
    """Masks of random, separate parts of the cells, one for each share. The first is the same whatever follows it."""
    place = np.random.default_rng(seed).permutation(cells) / cells
    ends = np.cumsum(shares)
    return [(place >= start) & (place < end) for start, end in zip([0, *ends], ends, strict=False)]


def scored_cells(fit: Fit, cells: int) -> np.ndarray:
    """The mask of the cells that the fit is judged on."""
    return parts(cells, fit.settings.seed)[0] if fit.split else np.ones(cells, bool)


def timed_codes(data: AnnData, fit: Fit, progress: Progress = silent) -> tuple[np.ndarray, float]:
    """The codes of all cells and the seconds that they took, with preprocessing and without imports."""
    methods.find(fit.method).load()
    train = ~scored_cells(fit, data.n_obs) if fit.split else None
    start = time.perf_counter()
    codes = methods.embed(fit.method, data, fit.settings, progress, train)
    return codes, time.perf_counter() - start


def label_free_clusters(codes: np.ndarray, seed: int) -> np.ndarray:
    """Ten k-means clusters: the same number for every method, as nothing says how many types there are."""
    return kmeans(codes, 10, seed)


def measure(data: AnnData, codes: np.ndarray, cells: np.ndarray, labels: str | None, settings: Settings) -> dict:
    """The scores of the `cells` (a mask): against the column `labels`, or else those that need none.

    Mixing is measured between the batches of `settings`, or else between samples. A score that cannot be worked
    out, such as recall when every type is tiny, is left out.
    """
    seed, types = settings.seed, None
    cells = cells.copy()
    cells[np.random.default_rng(seed).permutation(np.flatnonzero(cells))[MOST_SCORED:]] = False
    if labels is None:
        z = codes[cells]
        some = np.sort(np.random.default_rng(seed).permutation(np.flatnonzero(cells))[: scores.SAMPLE])
        found = {
            "preservation": scores.preservation(codes[some], points(data[some].copy(), Settings(), None), seed),
            "silhouette": scores.silhouette(z, label_free_clusters(z, seed), seed),
        }
    else:
        column = data.obs[labels]
        cells = cells & column.notna().to_numpy()
        z, types = codes[cells], pd.Categorical(column[cells])
        if column[cells].nunique() < 2:
            raise DraError(f"The scored cells have fewer than two different labels in {labels!r}.")
        clusters = kmeans(z, column.nunique(), seed)
        found = {
            "nmi": scores.nmi(types, clusters),
            "ari": scores.ari(types, clusters),
            "recall": scores.recall(z, types),
        }
    batches = data.obs.get(next(iter(settings.factors), "sample"))
    if batches is not None and batches.nunique() > 1:
        found["mixing"] = scores.mixing(z, batches[cells], types)
    return {name: float(value) for name, value in found.items() if np.isfinite(value)}
