import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.neighbors import NearestNeighbors

from dra_core.analysis import scores


@pytest.mark.parametrize("seed", range(20))
def test_nmi_and_ari_match_scikit_learn_and_skip_missing_labels(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(rng.integers(1, 9), size=200)
    clusters = np.where(rng.random(200) < rng.random(), labels, rng.integers(rng.integers(1, 6), size=200))
    known = rng.random(200) < 0.9
    named = pd.Series([f"type {label}" for label in labels]).where(known)
    pair = labels[known], clusters[known]
    assert scores.nmi(named, clusters) == pytest.approx(metrics.normalized_mutual_info_score(*pair))
    assert scores.ari(named, clusters) == pytest.approx(metrics.adjusted_rand_score(*pair))
    assert scores.contingency(named, clusters).to_numpy().tolist() == pd.crosstab(named, clusters).to_numpy().tolist()


def test_without_any_label_there_is_no_score():
    labels, z = [None] * 30, np.zeros((30, 2))
    assert np.isnan([scores.nmi(labels, range(30)), scores.ari(labels, range(30)), scores.recall(z, labels)]).all()


def test_recall_weighs_each_type_alike():
    rng = np.random.default_rng(0)
    types = np.repeat([0, 1, 2, 3], [300, 60, 20, 5])
    z = rng.normal(size=(len(types), 3)) + types[:, None]
    near = NearestNeighbors(n_neighbors=15).fit(z).kneighbors(return_distance=False)
    votes = [np.bincount(row).argmax() for row in types[near]]
    assert scores.recall(z, types) == pytest.approx(
        metrics.recall_score(types, votes, labels=[0, 1, 2], average="macro")
    )


def test_mixing_does_not_blame_a_type_that_one_batch_lacks():
    rng = np.random.default_rng(0)
    types = np.repeat([0, 1], 400)
    batches = np.where(types == 1, 0, rng.integers(2, size=800))
    z = rng.normal(size=(800, 4)) + 20 * types[:, None]
    assert scores.mixing(z, batches, types) > 0.95
    assert scores.mixing(z, batches) < 0.75
    assert scores.mixing(z - 20 * batches[:, None], batches, types) == 0


def test_label_free_scores_tell_structure_from_noise():
    rng = np.random.default_rng(0)
    clusters = np.repeat([0, 1], 200)
    z = rng.normal(size=(400, 4)) + 9 * clusters[:, None]
    assert scores.silhouette(z, clusters) == pytest.approx(metrics.silhouette_score(z, clusters))
    assert scores.preservation(3 * z, z) > 0.99
    assert scores.preservation(rng.normal(size=(400, 2)), z) < 0.06
