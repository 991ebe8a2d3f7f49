import numpy as np
import pytest
import scipy.sparse as sp

from dra_core.analysis.conditions import proportions, pseudobulk
from dra_core.errors import DraError

GENES, CELLS = 400, 40


def changes(conditions, planted=0, samples=None, donor_spread=0.0, are_counts=True, cells=None):
    """Samples that vary by 20% per gene, in which treatment raises the first `planted` genes fourfold."""
    rng = np.random.default_rng(0)
    samples = np.arange(len(conditions)) if samples is None else np.array(samples)
    treated = np.array(conditions) == "drug"
    rates = rng.lognormal(0.5, 1, GENES) * rng.gamma(25, 1 / 25, (len(conditions), GENES))
    rates *= rng.lognormal(0, donor_spread, (len(conditions), GENES))[samples] * np.where(treated, 2, 1)[:, None]
    rates[treated, :planted] *= 4
    counts = sp.csr_matrix(rng.poisson(np.repeat(rates, CELLS, axis=0)), dtype="f4")
    cells = np.ones(counts.shape[0], bool) if cells is None else cells
    design = np.repeat(samples, CELLS), np.repeat(conditions, CELLS)
    return pseudobulk(counts, cells, *design, "drug", "none", np.arange(GENES), are_counts=are_counts)


def test_planted_changes_are_found():
    result = changes(["drug", "none"] * 2, planted=20)
    found = result.table[result.table["adjusted_p_value"] < 0.05]
    assert result.tested
    assert (found["gene"] < 20).sum() >= 18
    assert (found["gene"] >= 20).sum() <= 4
    assert found["log2_fold_change"].median() == pytest.approx(2, abs=0.25)


def test_without_changes_few_genes_have_small_p_values():
    assert (changes(["drug", "none"] * 2).table["p_value"] < 0.05).mean() < 0.08


def test_samples_that_hold_both_conditions_are_paired():
    result = changes(["drug", "none"] * 3, planted=20, samples=[0, 0, 1, 1, 2, 2], donor_spread=1)
    assert "paired" in result.note
    assert (result.table["gene"][:20] < 20).sum() >= 18


@pytest.mark.parametrize(
    ("conditions", "are_counts", "why"),
    [(["drug", "none", "none"], True, "Without replicates"), (["drug", "none"] * 2, False, "normalised")],
)
def test_changes_that_cannot_be_tested_are_only_described(conditions, are_counts, why):
    result = changes(conditions, planted=20, are_counts=are_counts)
    assert not result.tested
    assert why in result.note
    assert list(result.table) == ["gene", "log2_fold_change", "mean_treated", "mean_control"]
    assert (result.table["gene"][:20] < 20).sum() >= 18


def test_a_sample_with_a_few_cells_is_no_replicate():
    result = changes(["drug", "none"] * 2, cells=np.arange(CELLS - 5, 4 * CELLS))
    assert not result.tested
    assert "1 sample with under 10" in result.note
    with pytest.raises(DraError, match="No sample of “drug”"):
        changes(["drug", "none"], cells=np.arange(CELLS - 5, 2 * CELLS))


def test_proportions_list_absent_groups_as_zero():
    table = proportions(list("TTTBT"), list("aaaab"), ["none"] * 4 + ["drug"])
    assert table.to_numpy().tolist() == [
        ["a", "none", "B", 1, 0.25],
        ["a", "none", "T", 3, 0.75],
        ["b", "drug", "B", 0, 0.0],
        ["b", "drug", "T", 1, 1.0],
    ]
