"""The lesson's numbers, and that its words are true of its stored experiments."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dra_core.analysis.count_fits import count_fits
from dra_core.analysis.scores import nmi
from dra_core.errors import DraError
from dra_core.io.samples import LABELS
from dra_core.lesson import material
from dra_core.lesson.experiments import experiments, shuffled
from tests.support import simulated


def test_the_fits_find_the_distribution_that_made_the_counts():
    rng = np.random.default_rng(0)
    depths = rng.lognormal(0, 0.4, 20_000)
    counts = rng.poisson(rng.gamma(3, 6 * depths / 3)) * (rng.random(len(depths)) > 0.3)
    poisson, binomial, zinb = count_fits(counts, depths)
    assert (zinb.rate, zinb.theta, zinb.extra_zeros) == pytest.approx((6, 3, 0.3), rel=0.06)
    assert zinb.aic(counts, depths) < binomial.aic(counts, depths) < poisson.aic(counts, depths)
    seen = np.bincount(counts.clip(max=15))
    assert stats.chisquare(seen, zinb.expected(depths, 15)).pvalue > 0.01
    assert stats.chisquare(seen, binomial.expected(depths, 15)).pvalue < 1e-6


def test_the_negative_binomial_agrees_with_scipy():
    counts = stats.nbinom.rvs(2, 0.3, size=2000, random_state=0)
    reference = stats.fit(stats.nbinom, counts, {"n": (1, 10)}).params
    fit = count_fits(counts, np.ones(len(counts)))[1]
    assert fit.log_chance(counts, 1).sum() == pytest.approx(stats.nbinom.logpmf(counts, *reference).sum(), abs=2)
    assert fit.rate == pytest.approx(counts.mean(), rel=1e-3)


def test_shuffling_keeps_each_genes_counts_and_breaks_their_links():
    data = simulated(600, 60)
    before = data.X.toarray()
    after = shuffled(data).X.toarray()
    np.testing.assert_array_equal(data.X.toarray(), before)
    np.testing.assert_array_equal(np.sort(after, axis=0), np.sort(before, axis=0))
    links = [np.abs(np.corrcoef(counts.T) - np.eye(60)).max() for counts in (before, after)]
    assert links[0] > 0.5 and links[1] < 0.2


def test_every_experiment_is_stored_for_the_samples_cells():
    assert material.results().keys() == experiments().keys()
    assert list(material.results()["cells"]["labels"]) == list(material.blood().obs[LABELS])
    assert len(material.plane().codes) == material.blood().n_obs


def test_step_1_the_zeros_of_gnly_are_cell_types():
    everywhere, among_nk = material.fit_gene(" gnly", None), material.fit_gene("GNLY", "NK")
    assert everywhere.seen[0] > 0.7 * everywhere.seen.sum() > 1.5 * everywhere.expected["Poisson"][0]
    assert among_nk.seen[0] < 0.1 * among_nk.seen.sum()
    assert everywhere.best != "Poisson"


def test_step_1_each_row_of_the_corner_is_a_cell_of_its_type():
    cells, data = material.results()["cells"], material.blood()
    for name, row in zip(cells["corner_types"], cells["corner"], strict=True):
        assert (data[data.obs[LABELS] == name, cells["corner_genes"]].X.toarray() == row).all(axis=1).any()


def test_step_1_refuses_what_cannot_be_fitted():
    with pytest.raises(DraError, match="no gene NOPE"):
        material.fit_gene("NOPE", None)
    with pytest.raises(DraError, match="nothing to fit"):
        material.fit_gene("FCER1A", "Megakaryocytes")


def test_step_2_pca_keeps_distances_and_the_others_keep_neighbours():
    pca, *others = (material.results()[name] for name in material.METHODS)
    for other in others:
        assert other["neighbours_kept"] > 2 * pca["neighbours_kept"]
        assert other["distances_kept"] < pca["distances_kept"] < 0.9


def test_step_4_the_critics_hardly_change_the_score():
    def score(*switches):
        return np.median([material.results()[material.switched(*switches, seed)]["nmi"] for seed in material.SEEDS])

    for prior, d1, d2 in product(material.PRIORS, (True, False), (True, False)):
        assert score(prior, d1, d2) < score(prior, False, False) + 0.03
        assert prior == "normal" or score(prior, d1, d2) > score(prior, False, False) - 0.03


def test_step_4_d1_pulls_the_codes_toward_the_round_cloud():
    def gap(d1):
        result = material.results()[material.switched("normal", d1, True)]
        return stats.wasserstein_distance(*(np.linalg.norm(result[name], axis=1) for name in ("codes", "prior")))

    assert gap(True) < 0.7 * gap(False)


def test_step_5_the_decoder_gives_each_type_its_markers():
    codes, labels = material.plane().codes, material.results()["cells"]["labels"]
    b, monocyte = (material.decode(*np.median(codes[labels == name], axis=0)) for name in ("B", "CD14 Monocytes"))
    assert b.loc["CD79A", "counts"] > 10 * monocyte.loc["CD79A", "counts"]
    assert monocyte.loc["LYZ", "counts"] > 10 * b.loc["LYZ", "counts"]


def test_step_5_the_walk_blends_its_two_types_and_meets_no_third():
    codes, labels, ends = material.plane().codes, material.results()["cells"]["labels"], material.clear_walk()
    places = np.linspace(*(np.median(codes[labels == name], axis=0) for name in ends), 11)
    decoded = [material.decode(*place).reindex(list(material.MARKERS)).dropna() for place in places]
    heights = pd.DataFrame([genes["counts"] / genes["peak"] for genes in decoded])
    assert tuple(material.MARKERS[gene] for gene in heights.iloc[[0, -1]].idxmax(axis=1)) == ends
    assert (heights.max() < heights.iloc[[0, -1]].max() + 0.25).all()


@pytest.mark.slow
def test_todays_model_still_bears_out_the_stored_experiments():
    """The other tests read the stored file. This one fails when the model has moved away from it."""
    stored, labels = material.results(), material.results()["cells"]["labels"]
    real, noise = experiments()["seed-0"](), experiments()["shuffled"]()
    assert nmi(stored["seed-0"]["clusters"], real["clusters"]) > 0.85
    assert nmi(labels, real["clusters"]) > 0.75
    assert noise["clusters"].max() == stored["shuffled"]["clusters"].max() == 0


def test_step_6_seeds_agree_on_real_data_and_noise_has_no_types():
    results, labels = material.results(), material.results()["cells"]["labels"]
    real = [results[f"seed-{seed}"]["clusters"] for seed in material.SEEDS]
    assert min(nmi(*pair) for pair in combinations([labels, *real], 2)) > 0.75
    assert nmi(labels, results["shuffled"]["forced"]) < 0.05
