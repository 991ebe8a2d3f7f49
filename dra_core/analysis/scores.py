"""How good an embedding or a clustering is. Cells whose label is missing are left out.

`contingency`, `nmi` and `ari` need only numpy and pandas, so the web server may call them.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

NEIGHBOURS = 15
SAMPLE = 5_000
"""The most cells on which a score that compares all pairs is estimated."""


def contingency(rows: ArrayLike, columns: ArrayLike) -> pd.DataFrame:
    """How many cells each group of `rows` shares with each group of `columns`. Empty groups are left out."""
    first, second = pd.Categorical(rows), pd.Categorical(columns)
    shape = len(first.categories), len(second.categories)
    known = (first.codes >= 0) & (second.codes >= 0)
    pairs = first.codes[known].astype(np.int64) * shape[1] + second.codes[known]
    counts = np.bincount(pairs, minlength=shape[0] * shape[1]).reshape(shape)
    return pd.DataFrame(counts, first.categories, second.categories).loc[counts.any(axis=1), counts.any(axis=0)]


def nmi(labels: ArrayLike, clusters: ArrayLike) -> float:
    """Normalised mutual information (arithmetic mean): 1 when the groupings agree, 0 when they are unrelated."""
    rows, columns, both = _group_sizes(labels, clusters)
    if not len(both):
        return np.nan
    apart = _entropy(rows) + _entropy(columns)
    return max(0.0, 2 * (apart - _entropy(both)) / apart) if apart else 1.0


def ari(labels: ArrayLike, clusters: ArrayLike) -> float:
    """The adjusted Rand index: 1 when the groupings agree, about 0 for chance."""
    sizes = _group_sizes(labels, clusters)
    cells = float(sizes[2].sum())
    if cells < 2:
        return np.nan
    rows, columns, both = (float((size * (size - 1.0)).sum()) for size in sizes)
    chance, best = rows * columns / (cells * (cells - 1)), (rows + columns) / 2
    return (both - chance) / (best - chance) if best != chance else 1.0


def recall(z: np.ndarray, labels: ArrayLike) -> float:
    """The share of a type's cells whose 15 neighbours vote for it, averaged over types of 15 or more cells."""
    types = _codes(labels)
    z, types = z[types >= 0], types[types >= 0]
    sizes = np.bincount(types)
    if not (sizes >= NEIGHBOURS).any():
        return np.nan
    right = np.bincount(types, majority(types[_near(z)]) == types)
    return float((right[sizes >= NEIGHBOURS] / sizes[sizes >= NEIGHBOURS]).mean())


def mixing(z: np.ndarray, batches: ArrayLike, labels: ArrayLike | None = None) -> float:
    """The share of neighbours from other batches over the share expected: 1 is fully mixed.

    With labels it is worked out within each type and averaged, so a type that one batch lacks is no fault.
    """
    batch = _codes(batches)
    types = np.zeros_like(batch) if labels is None else _codes(labels)
    known = (batch >= 0) & (types >= 0)
    z, batch, types = z[known], batch[known], types[known]
    if len(z) < NEIGHBOURS:
        return np.nan
    foreign = (batch[_near(z)] != batch[:, None]).mean(axis=1)
    shares = []
    for kind in np.flatnonzero(np.bincount(types) >= NEIGHBOURS):
        members = types == kind
        if expected := 1 - ((np.bincount(batch[members]) / members.sum()) ** 2).sum():
            shares.append(min(1, foreign[members].mean() / expected))
    return float(np.mean(shares)) if shares else np.nan


def silhouette(z: np.ndarray, clusters: ArrayLike, seed: int = 0) -> float:
    """How much nearer cells are to their own cluster than to the next, from -1 to 1, on at most 5,000 cells."""
    from sklearn.metrics import silhouette_score

    groups = _codes(clusters)
    cells = np.random.default_rng(seed).permutation(np.flatnonzero(groups >= 0))[:SAMPLE]
    if not 1 < len(np.unique(groups[cells])) < len(cells):
        return np.nan
    return float(silhouette_score(z[cells], groups[cells]))


def preservation(z: np.ndarray, reference: np.ndarray, seed: int = 0) -> float:
    """The share of a cell's 15 neighbours in `reference` (such as 50 PCs) that `z` keeps, among at most 5,000 cells."""
    cells = np.random.default_rng(seed).permutation(len(z))[:SAMPLE]
    here, there = _near(z[cells]), _near(reference[cells])
    return float((here[:, :, None] == there[:, None, :]).any(axis=2).mean())


def majority(votes: np.ndarray) -> np.ndarray:
    """The commonest value in each row; the lowest of those that tie."""
    votes = np.sort(votes, axis=1)
    support = np.stack([(votes == column[:, None]).sum(axis=1, dtype=np.int16) for column in votes.T], axis=1)
    return votes[np.arange(len(votes)), support.argmax(axis=1)]


def _near(z: np.ndarray) -> np.ndarray:
    from dra_core.prepare.neighbours import nearest

    return nearest(z, min(NEIGHBOURS, len(z) - 1)).indices


def _codes(labels: ArrayLike) -> np.ndarray:
    return pd.factorize(pd.Categorical(labels))[0]


def _group_sizes(labels: ArrayLike, clusters: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sizes of the groups of each grouping and of their overlaps, without a table of all pairs."""
    first, second = _codes(labels), _codes(clusters)
    known = (first >= 0) & (second >= 0)
    first, second = first[known], second[known]
    both = np.unique(first * (second.max(initial=0) + 1) + second, return_counts=True)[1]
    return np.bincount(first), np.bincount(second), both


def _entropy(sizes: np.ndarray) -> float:
    shares = sizes[sizes > 0] / sizes.sum()
    return float(-(shares * np.log(shares)).sum())
