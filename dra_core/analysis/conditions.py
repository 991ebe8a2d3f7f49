"""What differs between conditions: the make-up of each sample, and expression within a cell type.

The sample is the unit of replication. Cells of one sample are not independent, so they never make a p-value.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike

from dra_core.errors import DraError

LEAST_CELLS = 10
"""A sample with fewer of the chosen cells is left out."""
LEAST_COUNTS = 10
"""A gene needs this many counts in two samples (in one, without replicates) to be looked at."""
BLOCK = 20_000


@dataclass(frozen=True)
class Changes:
    """The outcome of `pseudobulk`."""

    table: pd.DataFrame
    """`gene`, `log2_fold_change`, `mean_treated` and `mean_control` (normalised counts per sample), clearest first.
    Only if `tested`, also `p_value` and `adjusted_p_value`."""
    tested: bool
    note: str
    """What was done, in plain words."""


def proportions(groups: ArrayLike, samples: ArrayLike, conditions: ArrayLike | None = None) -> pd.DataFrame:
    """The `cells` of each `group` in each `sample` (with its `condition`), and their `share` of that sample."""
    cells = pd.DataFrame({"sample": pd.Categorical(samples)})
    if conditions is not None:
        cells["condition"] = pd.Categorical(conditions)
    units = list(cells.columns)
    cells["group"] = pd.Categorical(groups)
    sizes = cells.groupby([*units, "group"], observed=True).size().unstack("group", fill_value=0)
    table = sizes.stack(future_stack=True).rename("cells").reset_index()
    return table.assign(share=table["cells"] / table.groupby(units, observed=True)["cells"].transform("sum"))


def pseudobulk(
    counts: sp.csr_matrix,
    cells: np.ndarray,
    samples: ArrayLike,
    conditions: ArrayLike,
    treated: str,
    control: str,
    genes: Sequence[str],
    *,
    are_counts: bool,
) -> Changes:
    """How expression in `cells` (a mask or row numbers) changes from the `control` condition to the `treated` one.

    Counts are summed per sample and tested with DESeq2's method, paired if every sample has both conditions.
    Without two samples on each side, or if the file held normalised values (`are_counts` is False), the changes
    are only described.
    """
    if treated == control:
        raise DraError("Choose two different conditions to compare.")
    design = pd.DataFrame({"sample": pd.Categorical(samples), "condition": pd.Categorical(conditions)})
    design = design.iloc[cells].dropna().astype(str)
    design = design[design["condition"].isin([treated, control])]
    units = {unit: rows.index.to_numpy() for unit, rows in design.groupby(["sample", "condition"])}
    few = sum(len(rows) < LEAST_CELLS for rows in units.values())
    units = {unit: rows for unit, rows in units.items() if len(rows) >= LEAST_CELLS}
    is_treated = np.array([condition == treated for _, condition in units], bool)
    sides = {treated: int(is_treated.sum()), control: int((~is_treated).sum())}
    for condition, n in sides.items():
        if not n:
            raise DraError(f"No sample of “{condition}” has {LEAST_CELLS} or more of these cells.")

    replicated = min(sides.values()) >= 2
    sums = np.stack([_summed(counts, rows) for rows in units.values()])
    tested = replicated and are_counts
    kept = (sums >= LEAST_COUNTS).sum(axis=0) >= (2 if replicated else 1)
    if not (sums[:, kept] > 0).all(axis=0).any():
        raise DraError("These cells have too few counts to compare. Choose more of them.")
    sums = sums[:, kept]
    scaled = sums / _size_factors(sums)[:, None]
    high, low = scaled[is_treated].mean(axis=0), scaled[~is_treated].mean(axis=0)
    table = pd.DataFrame({"gene": np.asarray(genes)[kept], "log2_fold_change": np.log2((high + 1) / (low + 1))})
    table = table.assign(mean_treated=high, mean_control=low)

    note = " against ".join(f"{n} sample{'s' * (n > 1)} of {condition}" for condition, n in sides.items())
    if tested:
        donors = pd.factorize(np.array([sample for sample, _ in units]))[0]
        paired = bool((np.bincount(donors) == 2).all())
        table = table.assign(**_deseq2(sums, is_treated, donors if paired else None))
        table = table.sort_values("p_value", kind="stable", ignore_index=True)
        note += f", summed per sample and tested with DESeq2's method{', paired by sample' * paired}."
    else:
        table = table.sort_values("log2_fold_change", key=lambda change: -change.abs(), ignore_index=True)
        why = "The values are normalised, not counts" if replicated else "Without replicates chance cannot be judged"
        note += f". {why}, so the changes are described and there are no p-values."
    if few:
        note += f" {few} sample{'s' * (few > 1)} with under {LEAST_CELLS} of these cells left out."
    return Changes(table, tested, note)


def _summed(counts: sp.csr_matrix, rows: np.ndarray) -> np.ndarray:
    blocks = (rows[start : start + BLOCK] for start in range(0, len(rows), BLOCK))
    return np.sum([np.ones(len(block)) @ counts[block] for block in blocks], axis=0)


def _size_factors(sums: np.ndarray) -> np.ndarray:
    from pydeseq2.preprocessing import deseq2_norm

    return deseq2_norm(sums)[1]


def _deseq2(sums: np.ndarray, is_treated: np.ndarray, donors: np.ndarray | None) -> dict[str, np.ndarray]:
    from pydeseq2.dds import DeseqDataSet
    from pydeseq2.default_inference import DefaultInference
    from pydeseq2.ds import DeseqStats

    design = pd.DataFrame({"side": np.where(is_treated, "treated", "control")}).rename(index=str)
    if donors is not None:
        design.insert(0, "donor", donors.astype(str))
    inference = DefaultInference(n_cpus=1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # few replicates are the usual case, and the note gives their number
        fit = DeseqDataSet(
            counts=pd.DataFrame(sums.round().astype(np.int64)).rename(index=str, columns=str),
            metadata=design,
            design="~" + " + ".join(design.columns),
            inference=inference,
            quiet=True,
        )
        fit.deseq2()
        test = DeseqStats(fit, contrast=["side", "treated", "control"], inference=inference, quiet=True)
        test.summary()
    names = {"log2_fold_change": "log2FoldChange", "p_value": "pvalue", "adjusted_p_value": "padj"}
    return {ours: test.results_df[theirs].to_numpy() for ours, theirs in names.items()}
