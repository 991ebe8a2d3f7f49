"""The genes that set a group of cells apart: Welch's t-test on log-normalised values, as scanpy's default."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dra_core.errors import DraError
from dra_core.prepare.entries import Entries

SCANPY_FIELDS = {
    "names": ("gene", "O"),
    "scores": ("score", "float32"),
    "logfoldchanges": ("log2_fold_change", "float32"),
    "pvals": ("p_value", "float64"),
    "pvals_adj": ("adjusted_p_value", "float64"),
}


def markers(values: Iterable[Entries], groups: ArrayLike, genes: Sequence[str]) -> pd.DataFrame:
    """Every gene in every group against all other cells, each group's best markers first.

    `values` are log-normalised. A cell whose group is missing counts among the others.
    The columns are `group` (categorical text), `gene`, `score` (the t statistic), `log2_fold_change`, `p_value`,
    `adjusted_p_value` (Benjamini-Hochberg), and the `mean` value and the `share` of cells expressing the gene,
    with `mean_rest` and `share_rest` for the other cells.
    """
    grouping = pd.Categorical(groups).remove_unused_categories()
    if grouping.categories.empty:
        raise DraError("No cell belongs to a group, so there are no markers to find.")
    numbers = grouping.codes.astype(np.intp) + 1
    sums, sizes = _sums(values, numbers, len(genes)), np.bincount(numbers)
    total, index = sums.sum(axis=0), pd.Index(genes)
    tables = [
        _test(own, cells, total - own, len(grouping) - cells, index)
        for own, cells in zip(sums[1:], sizes[1:], strict=True)
    ]
    table = pd.concat(tables, ignore_index=True)
    codes = np.repeat(np.arange(len(tables)), len(index))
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
    sums = _sums(values, sides, len(genes))
    return _test(sums[1], one, sums[2], other, pd.Index(genes))


def top(table: pd.DataFrame, n: int) -> pd.DataFrame:
    """The `n` best markers of each group in a table from `markers`, among the genes that the group raises.

    Genes that are clearly on here and off elsewhere come first: by score alone, ribosomal genes crowd them out.
    """
    raised = table[table["score"] > 0]
    telling = (raised["share"] - raised["share_rest"] >= 0.2) & (raised["adjusted_p_value"] < 0.05)
    best = pd.concat([part.groupby("group", observed=True).head(n) for part in (raised[telling], raised[~telling])])
    return best.groupby("group", observed=True).head(n).sort_values("group", kind="stable")


def as_scanpy(table: pd.DataFrame, groupby: str) -> dict[str, Any]:
    """A table from `markers` as scanpy keeps it in `uns["rank_genes_groups"]`, for the cell column `groupby`."""
    groups = dict(iter(table.groupby("group", observed=True)))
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
        arrays = [rows[column].to_numpy(dtype) for rows in groups.values()]
        result[field] = np.rec.fromarrays(arrays, dtype=[(group, dtype) for group in groups])
    return result


def _sums(values: Iterable[Entries], groups: np.ndarray, width: int) -> np.ndarray:
    """For each numbered group, per gene: the sum, the sum of squares, and how many cells express it."""
    sums, starts = np.zeros((3, (groups.max() + 1) * width)), groups * width
    for cells, genes, found in values:
        places, logged = starts[cells] + genes, found.astype(np.float64)
        for row, term in zip(sums, (logged, logged * logged, (found != 0).astype(np.float64)), strict=True):
            np.add.at(row, places, term)
    return sums.reshape(3, -1, width).swapaxes(0, 1)


def _test(own: np.ndarray, cells: int, rest: np.ndarray, others: int, genes: pd.Index) -> pd.DataFrame:
    from scipy import stats

    (mean, deviation, share), (mean_rest, deviation_rest, share_rest) = _moments(own, cells), _moments(rest, others)
    with np.errstate(divide="ignore", invalid="ignore"):
        score, p = stats.ttest_ind_from_stats(
            mean, deviation, cells, mean_rest, deviation_rest, others, equal_var=False
        )
    untestable = np.isnan(score) | (min(cells, others) < 2)
    score, p = np.where(untestable, 0, score), np.where(untestable, 1, p)
    columns = {
        "gene": pd.Categorical.from_codes(np.arange(len(genes)), genes),
        "score": score.astype(np.float32),
        "log2_fold_change": np.log2((np.expm1(mean) + 1e-9) / (np.expm1(mean_rest) + 1e-9)).astype(np.float32),
        "p_value": p,
        "adjusted_p_value": stats.false_discovery_control(p),
        "mean": mean.astype(np.float32),
        "mean_rest": mean_rest.astype(np.float32),
        "share": share.astype(np.float32),
        "share_rest": share_rest.astype(np.float32),
    }
    return pd.DataFrame(columns).sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _moments(sums: np.ndarray, cells: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # The rest is found by subtraction, which leaves rounding dust on genes that it does not express.
    mean, square, share = np.where(sums[2] > 0, sums, 0) / max(cells, 1)
    return mean, np.sqrt(np.maximum(square - mean**2, 0) * cells / max(cells - 1, 1)), share
