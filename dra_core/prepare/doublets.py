"""Flag droplets that hold two cells, by how many simulated doublets lie near each (Wolock, Lopez and Klein 2019).

scanpy's version makes the matrix dense, and its automatic threshold often flags nothing.
benchmarks/quality_control.py compares the two.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from dra_core.prepare.genes import variable_genes
from dra_core.prepare.neighbours import nearest
from dra_core.prepare.qc import FEWEST_FOR_DOUBLETS
from dra_core.prepare.values import as_counts, depths, size_factors, typical_depth
from dra_core.progress import Progress, silent

if TYPE_CHECKING:
    from anndata import AnnData

_MOST_CELLS = 20_000
"""A larger sample is scored in random parts of this size, so time and memory grow linearly."""
_MOST_AT_ONCE = 4
_GENES, _COMPONENTS, _SIMULATED_PER_CELL = 1500, 20, 2
_FLAGGED_ABOVE = 1 / 3
"""Under a half, because the score runs low: a real doublet has single cells among its neighbours by chance."""
_RATE_PER_CELL, _RATES = 8e-6, (0.06, 0.15)
"""10x Genomics expects 0.8% of doublets for each thousand cells. Other methods have a few percent at any size."""


def find(data: "AnnData", seed: int = 0, progress: Progress = silent) -> pd.DataFrame:
    """Each cell's `doublet_score`, from 0 to 1, and `doublet` flag, found within its own sample.

    Two cells of one type look like one cell, so only doublets of different types are found. Samples of under 50 cells
    get no score.
    """
    rng, counts = np.random.default_rng(seed), as_counts(data)
    scores = np.full(data.n_obs, np.nan, np.float32)
    samples = pd.factorize(data.obs["sample"])[0] if "sample" in data.obs else np.zeros(data.n_obs)
    parts: list[tuple[np.ndarray, float]] = []
    for sample in np.unique(samples):
        cells = rng.permutation(np.flatnonzero((samples == sample) & (np.diff(counts.indptr) > 0)))
        rate = float(np.clip(_RATE_PER_CELL * len(cells), *_RATES))
        if len(cells) >= FEWEST_FOR_DOUBLETS:
            parts += [(part, rate) for part in np.array_split(cells, 1 + len(cells) // _MOST_CELLS)]

    def score(part: tuple[np.ndarray, float], rng: np.random.Generator) -> None:
        scores[part[0]] = _scores(counts[part[0]], part[1], rng)

    progress(0, "Looking for doublets")
    with _side_by_side() as pool:
        for done, _ in enumerate(pool.map(score, parts, rng.spawn(len(parts))), 1):
            progress(done / len(parts), "Looking for doublets")
    return pd.DataFrame({"doublet_score": scores, "doublet": scores > _FLAGGED_ABOVE}, index=data.obs_names)


@contextmanager
def _side_by_side() -> Iterator[ThreadPoolExecutor]:
    """Threads for a few parts at a time, each on one core."""
    usual = torch.get_num_threads()
    pool = ThreadPoolExecutor(min(usual, _MOST_AT_ONCE), initializer=torch.set_num_threads, initargs=(1,))
    try:
        with threadpool_limits(1, "blas"):
            yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(usual)


def _scores(counts: sp.csr_matrix, rate: float, rng: np.random.Generator) -> np.ndarray:
    """The chance that each cell is a doublet, if a share `rate` of all are."""
    cells, totals = counts.shape[0], depths(counts)
    counts = counts[:, variable_genes(counts, _GENES)]
    if counts.shape[1] < 2:
        return np.full(cells, np.nan)
    first, second = rng.integers(cells, size=(2, _SIMULATED_PER_CELL * cells))
    factors = size_factors(np.r_[totals, totals[first] + totals[second]], typical_depth(totals))
    logged = (sp.diags(factors) @ sp.vstack([counts, counts[first] + counts[second]], "csr")).log1p()
    components = PCA(min(_COMPONENTS, counts.shape[1] - 1), svd_solver="arpack", random_state=0).fit(logged[:cells])
    points = components.transform(logged).astype(np.float32)
    near = nearest(points, int(np.clip(1.5 * np.sqrt(cells), 30, 100)), points[:cells]).indices[:, 1:]
    simulated = (near >= cells).sum(axis=1)
    odds = (simulated + 0.5) / (near.shape[1] - simulated + 0.5) / _SIMULATED_PER_CELL * rate
    return np.minimum(1, odds)
