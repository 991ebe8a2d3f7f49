"""The genes that set a group of cells apart: scanpy's t-test, held to what sequencing depth cannot explain.

The mean of a log falls with depth, so Welch's test on log-normalised values finds most genes lower in shallow cells.
The mean of the normalised counts does not. A gene therefore gets the weaker of two tests, one on each scale.
Genes are ranked by the size of the effect, and where there are several samples, cells are compared within them.
"""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from dra_core.analysis.linear_models import adjusted, p_values
from dra_core.errors import DraError
from dra_core.prepare.entries import Entries

SCANPY_FIELDS = {
    "names": ("gene", "O"),
    "scores": ("effect", "float32"),
    "logfoldchanges": ("log2_fold_change", "float32"),
    "pvals": ("p_value", "float64"),
    "pvals_adj": ("adjusted_p_value", "float64"),
}
MOST_ROWS = 2_000_000
"""A table with more groups times genes than this leaves out the genes that no cell of a group expresses."""
_LEAST_WITHIN = 0.2
"""A group that nearly fills its samples, as sorted cells do, has too few others there to be compared with."""
_LOGS, _COUNTS, _LOG_SQUARES, _COUNT_SQUARES, _SEEN = range(5)


class _Side(NamedTuple):
    """The cells on one side of a test. Their weights give both sides the same mix of samples."""

    plain: np.ndarray
    """Per gene the means of: the logs, the normalised counts, the squares of both, and whether a cell expresses it."""
    weighted: np.ndarray
    """The first two, weighted."""
    step: float
    """What one count is worth once normalised, which is more in shallow cells. Weighted."""
    cells: float
    """As many unweighted cells as would give as precise a mean."""


def markers(
    values: Iterable[Entries], groups: ArrayLike, genes: Sequence[str], samples: ArrayLike | None = None
) -> pd.DataFrame:
    """Every gene in every group against the other cells of the same `samples`, each group's best markers first.

    `values` are log-normalised. A cell whose group is missing counts among the others. The columns are `group`
    (categorical text), `gene`, `effect` (by which they are ranked), `score` (the test statistic), `log2_fold_change`
    (of the mean normalised counts), `p_value`, `adjusted_p_value` (Benjamini-Hochberg), and as measured: the group's
    mean normalised count, `level`, its `mean` value and the `share` of its cells that express the gene, with
    `mean_rest` and `share_rest` for all other cells.
    """
    grouping = pd.Categorical(groups).remove_unused_categories()
    if grouping.categories.empty:
        raise DraError("No cell belongs to a group, so there are no markers to find.")
    index, count = pd.Index(genes), len(grouping.categories)
    numbers = np.where(grouping.codes < 0, count, grouping.codes.astype(np.intp))
    tables = []
    for own, rest in islice(_sides(values, numbers, _numbered(samples, len(numbers)), len(index)), count):
        table = _test(own, rest, index)
        tables.append(table[table["share"] > 0] if count * len(index) > MOST_ROWS else table)
    table = pd.concat(tables, ignore_index=True)
    codes = np.repeat(np.arange(count, dtype=np.int32), [len(part) for part in tables])
    table.insert(0, "group", pd.Categorical.from_codes(codes, grouping.categories.astype(str)))
    return table


def compare(
    values: Iterable[Entries], first: np.ndarray, second: np.ndarray | None, genes: Sequence[str]
) -> pd.DataFrame:
    """Every gene in the cells of the mask `first` against those of `second`, or against all the rest if that is None.

    A cell in both is left out of both. The columns are those of `markers` without `group`, and "rest" stands for
    the second selection.
    """
    sides = first + 2 * (~first if second is None else second)
    one, other = np.bincount(sides, minlength=3)[1:3]
    if min(one, other) < 2:
        raise DraError(
            f"A comparison needs at least 2 cells on each side that are not on the other; these have {one:,} "
            f"and {other:,}."
        )
    own, rest = (own for own, _ in islice(_sides(values, sides, _numbered(None, len(sides)), len(genes)), 1, 3))
    return _test(own, rest, pd.Index(genes))


def top(table: pd.DataFrame, n: int) -> pd.DataFrame:
    """The `n` best markers of each group in a table from `markers`, among the genes that the group raises."""
    best = table.groupby("group", observed=True).head(n)
    return best[best["score"] > 0].sort_values("group", kind="stable")


def as_scanpy(table: pd.DataFrame, groupby: str) -> dict[str, Any]:
    """A table from `markers` as scanpy keeps it in `uns["rank_genes_groups"]`, for the cell column `groupby`."""
    groups = dict(iter(table.groupby("group", observed=True)))
    shortest = min(map(len, groups.values()))
    result: dict[str, Any] = {
        "params": {
            "groupby": groupby,
            "reference": "rest",
            "method": "t-test",
            "use_raw": False,
            "corr_method": "benjamini-hochberg",
        }
    }
    for field, (column, dtype) in SCANPY_FIELDS.items():
        arrays = [rows[column].to_numpy(dtype)[:shortest] for rows in groups.values()]
        result[field] = np.rec.fromarrays(arrays, dtype=[(group, dtype) for group in groups])
    return result


def _numbered(samples: ArrayLike | None, cells: int) -> np.ndarray:
    return np.zeros(cells, np.intp) if samples is None else pd.factorize(pd.Series(samples), use_na_sentinel=False)[0]


def _sides(
    values: Iterable[Entries], groups: np.ndarray, samples: np.ndarray, width: int
) -> Iterator[tuple[_Side, _Side]]:
    """Each numbered group and the other cells, from one pass over the values.

    The weights are Mantel and Haenszel's: in each sample, a side's cells weigh as much as the other side's share of it.
    """
    sizes = np.zeros((groups.max() + 1, samples.max() + 1))
    np.add.at(sizes, (groups, samples), 1)
    others, overall = sizes.sum(axis=0) - sizes, sizes.sum(axis=1, keepdims=True) / len(groups)
    shares = sizes / sizes.sum(axis=0)
    enough = (others * shares).sum(axis=1) > _LEAST_WITHIN * (others * overall).sum(axis=1)
    shares = np.where(enough[:, None], shares, overall)

    several = sizes.shape[1] > 1
    by_group, of_samples, smallest = _sums(values, groups, samples, shares, width)
    total = by_group[:5].sum(axis=1, dtype=np.float64)
    by_sample = of_samples.reshape(2, -1, width) if several else total[:2, None]
    steps = np.zeros(sizes.shape)
    np.add.at(steps, (groups, samples), np.nan_to_num(smallest, posinf=0))

    for group, share in enumerate(shares):
        own = by_group[:, group].astype(np.float64)
        scaled = own[5:] if several else own[:2] * share
        yield (
            _side(own[:5], own[:2] - scaled, steps[group], sizes[group], 1 - share),
            _side(total - own[:5], share @ by_sample - scaled, steps.sum(axis=0) - steps[group], others[group], share),
        )


def _sums(
    values: Iterable[Entries], groups: np.ndarray, samples: np.ndarray, shares: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each group's sums as in `_Side`, each sample's of the logs and the counts, and each cell's smallest count.

    With several samples, the logs and the counts times the group's share of the sample follow the other five.
    The two scales are summed on two cores.
    """
    several = shares.shape[1] > 1
    precision: Any = np.float32 if len(shares) * width > MOST_ROWS else np.float64
    sums = np.zeros((5 + 2 * several, len(shares) * width), precision)
    of_samples, smallest = np.zeros((2, shares.shape[1] * width)), np.full(len(groups), np.inf, np.float32)
    share_of_cell, first_place = shares[groups, samples].astype(precision), groups * width

    def add(scale: int, found: np.ndarray, piece: Entries, places: np.ndarray) -> None:
        term = found.astype(precision)
        np.add.at(sums[scale], places, term)
        if several:
            np.add.at(sums[5 + scale], places, term * share_of_cell[piece.cells])
            np.add.at(of_samples[scale], samples[piece.cells] * width + piece.genes, found.astype(np.float64))
        np.add.at(sums[_LOG_SQUARES + scale], places, np.square(term, out=term))

    def add_counts(piece: Entries, places: np.ndarray) -> None:
        add(_COUNTS, counts := np.exp(piece.values) - 1, piece, places)  # expm1 is five times slower
        np.minimum.at(smallest, piece.cells, np.where(counts != 0, counts.astype(np.float32), np.float32(np.inf)))

    with ThreadPoolExecutor(1) as beside:
        counted = None
        for piece in values:
            places = first_place[piece.cells] + piece.genes
            earlier, counted = counted, beside.submit(add_counts, piece, places)
            add(_LOGS, piece.values, piece, places)
            np.add.at(sums[_SEEN], places, (piece.values != 0).astype(precision))
            if earlier:
                earlier.result()
    if counted:
        counted.result()
    return sums.reshape(len(sums), -1, width), of_samples, smallest.astype(np.float64)


def _side(plain: np.ndarray, weighted: np.ndarray, steps: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> _Side:
    """From sums over its cells, and for each sample its cells' summed steps, their number and their weight."""
    # The rest is found by subtraction, which leaves rounding dust on genes that it does not express.
    plain, weighted = (np.where(plain[_SEEN] > 0, sums, 0) for sums in (plain, weighted))
    whole = sizes @ weights or 1
    cells = whole**2 / (sizes @ weights**2 or 1)
    return _Side(plain / max(sizes.sum(), 1), weighted / whole, steps @ weights / whole, round(cells, 6))


def _test(own: _Side, rest: _Side, genes: pd.Index) -> pd.DataFrame:
    (mean, level), (mean_rest, level_rest) = own.weighted, rest.weighted
    fold = (level.clip(min=0) + 1e-9) / (level_rest.clip(min=0) + 1e-9)
    with np.errstate(divide="ignore", invalid="ignore"):
        t, freedom = _welch(own, rest)
        z = (level - level_rest) / _standard_error(own, rest)
        agreed = (t * z > 0) & (min(own.cells, rest.cells) >= 2)
        score = np.where(agreed, np.where(abs(t) < abs(z), t, z), 0)
    p = np.ones(len(genes))
    p[agreed] = np.maximum(p_values(t[agreed], freedom[agreed]), 2 * ndtr(-abs(z[agreed])))
    columns = {
        "effect": _effect(mean - mean_rest, fold, score),
        "score": score,
        "log2_fold_change": np.log2(fold),
        "p_value": p,
        "adjusted_p_value": adjusted(p),
        "level": own.plain[_COUNTS],
        "mean": own.plain[_LOGS],
        "mean_rest": rest.plain[_LOGS],
        "share": own.plain[_SEEN],
        "share_rest": rest.plain[_SEEN],
    }
    order = np.lexsort([-score, -columns["effect"]])
    ordered = {name: row[order].astype(float if "p_value" in name else np.float32) for name, row in columns.items()}
    return pd.DataFrame({"gene": pd.Categorical.from_codes(order, genes)} | ordered)


def _effect(difference: np.ndarray, fold: np.ndarray, score: np.ndarray) -> np.ndarray:
    """The difference in mean log, less one standard error, times the part of the higher level that the lower lacks.

    A hormone of which every cell has a trace scores as an on-or-off gene does, and a ribosomal gene does not.
    """
    return difference * (1 - 1 / np.maximum(abs(score), 1)) * (1 - np.minimum(fold, 1 / fold))


def _welch(own: _Side, rest: _Side) -> tuple[np.ndarray, np.ndarray]:
    """Welch's t for the logs, and its degrees of freedom."""
    freedoms = np.array([[own.cells - 1], [rest.cells - 1]])
    variances = np.array([side.plain[_LOG_SQUARES] - side.plain[_LOGS] ** 2 for side in (own, rest)]).clip(min=0)
    errors = variances / np.maximum(freedoms, 1)
    freedom = errors.sum(axis=0) ** 2 / (errors**2 / freedoms).sum(axis=0)
    return (own.weighted[_LOGS] - rest.weighted[_LOGS]) / np.sqrt(errors.sum(axis=0)), np.nan_to_num(freedom, nan=1)


def _standard_error(own: _Side, rest: _Side) -> np.ndarray:
    """Of the difference in mean normalised count, if the sides differ only in depth and so in their Poisson noise."""
    mix = np.array([own.cells, rest.cells]) / (own.cells + rest.cells)
    level, square = (mix @ [own.plain[row], rest.plain[row]] for row in (_COUNTS, _COUNT_SQUARES))
    beyond_poisson = np.maximum(square - level**2 - level * (mix @ [own.step, rest.step]), 0)
    return np.sqrt(sum((beyond_poisson + level * side.step) / side.cells for side in (own, rest)))
