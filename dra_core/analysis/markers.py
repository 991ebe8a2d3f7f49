"""The genes that set a group of cells apart: Welch's t-test on log-normalised values, as scanpy's default."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike

from dra_core.errors import DraError

BLOCK = 2_000
SCANPY_FIELDS = {
    "names": ("gene", "O"),
    "scores": ("score", "float32"),
    "logfoldchanges": ("log2_fold_change", "float32"),
    "pvals": ("p_value", "float64"),
    "pvals_adj": ("adjusted_p_value", "float64"),
}


def markers(values: sp.csr_matrix, groups: ArrayLike, genes: Sequence[str]) -> pd.DataFrame:
    """Every gene in every group against all other cells, each group's best markers first.

    `values` is `prepare.values.log_normalised(data)`. A cell whose group is missing counts among the others.
    The columns are `group` (categorical text), `gene`, `score` (the t statistic), `log2_fold_change`, `p_value`,
    `adjusted_p_value` (Benjamini-Hochberg), and the `mean` value and the `share` of cells expressing the gene,
    with `mean_rest` and `share_rest` for the other cells.
    """
    grouping = pd.Categorical(groups).remove_unused_categories()
    members = [np.flatnonzero(grouping.codes == code) for code in range(-1, len(grouping.categories))]
    if len(members) == 1:
        raise DraError("No cell belongs to a group, so there are no markers to find.")
    sums = [_sums(values, cells) for cells in members]
    total, index = np.sum(sums, axis=0), pd.Index(genes)
    tables = [
        _test(own, len(cells), total - own, len(grouping) - len(cells), index)
        for own, cells in zip(sums[1:], members[1:], strict=True)
    ]
    table = pd.concat(tables, ignore_index=True)
    codes = np.repeat(np.arange(len(tables)), len(index))
    table.insert(0, "group", pd.Categorical.from_codes(codes, grouping.categories.astype(str)))
    return table


def compare(values: sp.csr_matrix, first: np.ndarray, second: np.ndarray | None, genes: Sequence[str]) -> pd.DataFrame:
    """Every gene in the cells `first` against the cells `second`, or against all the rest if that is None.

    Selections are masks or row numbers; a cell in both is left out of both. The columns are those of `markers`
    without `group`, and "rest" stands for the second selection.
    """
    cells = np.arange(values.shape[0])
    one = cells[first]
    other = np.setdiff1d(cells, one) if second is None else cells[second]
    one, other = np.setdiff1d(one, other), np.setdiff1d(other, one)
    if min(len(one), len(other)) < 2:
        raise DraError(
            f"A comparison needs at least 2 cells on each side that are not on the other; these have {len(one):,} "
            f"and {len(other):,}."
        )
    return _test(_sums(values, one), len(one), _sums(values, other), len(other), pd.Index(genes))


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


def _sums(values: sp.csr_matrix, cells: np.ndarray) -> np.ndarray:
    """Per gene over these cells: the sum, the sum of squares, and how many express it."""
    sums = np.zeros((3, values.shape[1]))
    for start in range(0, len(cells), BLOCK):
        block = values[cells[start : start + BLOCK]].T
        ones, logged = np.ones(block.shape[1]), block.data.astype(np.float64)
        for row, term in zip(sums, (logged, logged * logged, (logged != 0).astype(np.float64)), strict=True):
            block.data = term
            row += block @ ones
    return sums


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
