import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from dra_core import methods, work
from dra_core.comparison import search, trial
from dra_core.comparison.plan import Plan
from dra_core.comparison.search import Search
from dra_core.errors import DraError
from dra_core.features.comparison import searches
from dra_core.features.comparison.fits import Comparison, last_plan
from dra_core.jobs import queue
from dra_core.prepare.qc import Filter
from dra_core.settings import Settings
from dra_core.store import Workspace
from dra_core.store.limits import Limits
from tests.support import simulated

PLAN = Plan(methods=("pca", "zifa", "tsne"), ks=(3,), seeds=2, labels="cell_type")


@pytest.fixture
def dataset(tmp_path):
    return Workspace.open(tmp_path).add_dataset(simulated(150, 80, batches=2, depth=200), "test", labels="cell_type")


@pytest.fixture
def fits(monkeypatch):
    """Runs each job as it is submitted, and lists the methods that were really fitted."""
    made, embed = [], methods.embed
    monkeypatch.setattr(queue, "submit", lambda run: work.execute(run.folder))
    monkeypatch.setattr(methods, "embed", lambda name, *rest: made.append(name) or embed(name, *rest))
    return made


def finished(dataset, plan):
    Comparison(dataset, plan).start()
    return Comparison(dataset, plan)


def states(comparison):
    return {result.entry.row: result.state for result in comparison.results()}


def test_scores_are_those_of_k_means_on_the_test_cells(dataset, fits):
    comparison = finished(dataset, Plan(methods=("pca",), ks=(2,), seeds=1, labels="cell_type", protocol="paper"))
    (run,), (result,) = comparison.runs(), comparison.results()
    test = run.array("scored")
    types = dataset.obs["cell_type"].iloc[run.cells[test]]
    clusters = KMeans(3, n_init=10, random_state=0).fit_predict(run.array("codes")[test])
    assert test.mean() == pytest.approx(0.2, abs=0.01)
    assert result.scores["nmi"] == pytest.approx(normalized_mutual_info_score(types, clusters))
    assert result.scores["ari"] == pytest.approx(adjusted_rand_score(types, clusters))


def test_finished_work_is_not_repeated_for_more_seeds_or_other_labels(dataset, fits):
    assert states(finished(dataset, PLAN)) == {"PCA": "done", "ZIFA": "done", "t-SNE": "not applicable"}
    assert len(fits) == 4
    finished(dataset, PLAN.model_copy(update={"seeds": 3}))
    assert len(fits) == 6
    unlabelled = finished(dataset, PLAN.model_copy(update={"labels": None}))
    assert len(fits) == 6
    assert set(unlabelled.results()[0].scores) == {"preservation", "silhouette", "seconds"}
    assert last_plan(dataset) == PLAN


def test_results_are_not_shown_for_edited_labels_or_another_filter(dataset, fits):
    before = finished(dataset, PLAN).results()[0].scores["nmi"]
    dataset.set_columns({"cell_type": np.random.default_rng(0).permutation(dataset.obs["cell_type"])})
    assert states(Comparison(dataset, PLAN))["PCA"] == "not run"
    assert finished(dataset, PLAN).results()[0].scores["nmi"] < 0.1 < before
    dataset.update(filter=Filter().model_dump())
    assert states(Comparison(dataset, PLAN))["PCA"] == "not run"


def test_batches_are_scored_for_mixing_and_unlabelled_cells_are_left_out(dataset, fits):
    dataset.set_columns({"cell_type": dataset.obs["cell_type"].where(np.arange(150) >= 30)})
    scores = finished(dataset, PLAN.model_copy(update={"batch": "batch"})).results()[0].scores
    assert set(scores) == {"nmi", "ari", "recall", "mixing", "seconds"}
    assert scores["mixing"] < 0.7 < scores["recall"]


def test_one_failure_does_not_stop_the_others_and_only_it_is_tried_again(dataset, fits):
    plan = Plan(methods=("pca", "saucie"), ks=(100,), seeds=1, labels="cell_type", changes={"steps": 2})
    comparison = finished(dataset, plan)
    assert states(comparison) == {"PCA": "failed", "SAUCIE": "done"}
    assert "too few cells or genes" in comparison.results()[0].note
    finished(dataset, plan)
    assert sorted(fits) == ["pca", "pca", "saucie"]
    assert len(Workspace.of(dataset).runs()) == 2


def test_a_damaged_result_is_shown_as_failed_and_made_again(dataset, fits):
    finished(dataset, PLAN).runs()[0].path("scores.json").write_text("{")
    assert Comparison(dataset, PLAN).results()[0].state == "failed"
    assert finished(dataset, PLAN).results()[0].state == "done"


def test_a_run_with_damaged_settings_does_not_hide_the_others(dataset, fits):
    run = finished(dataset, PLAN).runs()[0]
    run.save("run", run.about | {"settings": {"k": "?"}})
    assert [result.state for result in Comparison(dataset, PLAN).results()[:2]] == ["not run", "done"]


@pytest.mark.parametrize("stored", [{"seeds": 10**9}, {"methods": ["nmf"]}, {"changes": {"steps": -1}}, "text"])
def test_a_stored_plan_that_cannot_run_gives_way_to_the_default(dataset, stored):
    dataset.update(comparison=stored)
    assert last_plan(dataset) == Plan(labels="cell_type")


def test_a_server_refuses_only_the_methods_that_are_too_long(tmp_path, fits):
    dataset = Workspace.open(tmp_path, Limits(job_minutes=0.1)).add_dataset(simulated(150, 80), "test")
    (refused,) = Comparison(dataset, Plan(methods=("pca", "scvi"), ks=(2,), seeds=1)).start()
    assert (refused.entry.row, fits) == ("scVI", ["pca"])
    assert "this server allows" in refused.note


def test_a_method_that_would_take_hours_says_so(dataset):
    (warning,) = Comparison(dataset, Plan(methods=("pca", "scvi"), changes={"epochs": 10_000})).warnings()
    assert warning.startswith("scVI would take about")
    assert Comparison(dataset, Plan()).warnings() == []


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"labels": "kind"}, "no cell column 'kind'"),
        ({"labels": "barcode"}, "holds no cell types"),
        ({"labels": "batch", "batch": "batch"}, "must not see the labels"),
    ],
)
def test_columns_that_cannot_serve_are_refused_at_once(dataset, columns, words):
    dataset.set_columns({"barcode": dataset.obs.index})
    with pytest.raises(DraError, match=words):
        Comparison(dataset, Plan(**columns))


SEARCH = Search(start=Settings(k=2, steps=4, batch_size=32), labels="cell_type", tries=3)


def test_a_search_chooses_on_validation_cells_and_never_learns_from_them_or_the_test_cells(monkeypatch):
    data, masks, embed = simulated(150, 80, depth=200), [], methods.embed
    monkeypatch.setattr(methods, "embed", lambda *given: masks.append(given[-1]) or embed(*given))
    test, validation = trial.parts(150, 0, search.SHARES)
    tries = list(search.run(data, SEARCH))
    data.obs.loc[test, "cell_type"] = np.random.default_rng(0).permutation(data.obs["cell_type"][test])
    again = list(search.run(data, SEARCH))

    assert all(np.array_equal(mask, ~test & ~validation) for mask in masks)
    assert [(one.settings, one.validation) for one in tries] == [(one.settings, one.validation) for one in again]
    assert [one.test for one in tries] != [one.test for one in again]
    assert search.winner(tries).validation == max(one.validation for one in tries)
    assert tries[0].settings == SEARCH.start
    assert len({one.settings for one in tries}) == 3
    assert all(set(one.settings.generator_layers) <= set(search.UNITS) for one in tries[1:])


def test_a_search_keeps_to_its_budget_and_a_larger_one_goes_on_from_it(dataset, fits):
    for budget, tried in [({"minutes": 0}, 1), ({"tries": 2}, 2), ({"tries": 3}, 3)]:
        run = searches.add(dataset, SEARCH.model_copy(update=budget))
        queue.submit(run)
        assert (run.status.state, len(searches.tries(run)), len(fits)) == ("done", tried, tried)


def test_dra_with_tsne_reuses_the_comparisons_dra(dataset, fits):
    comparison = finished(dataset, Plan(methods=("dra", "dra-tsne"), ks=(10,), seeds=1, changes={"steps": 8}))
    plan = comparison.plan.model_copy(update={"methods": ("dra-tsne",), "ks": (2,)})
    (run,) = finished(dataset, plan).runs()
    assert fits == ["dra"]
    np.testing.assert_array_equal(run.array("codes"), methods.embed("dra-tsne", run.load(), run.settings))


def test_a_fit_with_the_first_releases_preset_is_still_shown_and_called_so(dataset, fits):
    plan = Plan(methods=("dra",), ks=(10,), seeds=1, changes={"steps": 8})
    then = plan.changes | {"generator_layers": (128, 128), "learning_rate": 5e-3}
    earlier = finished(dataset, plan.model_copy(update={"changes": then}))
    now = Comparison(dataset, plan)
    assert now.runs() == earlier.runs() and not now.missing()
    assert "release 0.1" in now.provenance() and earlier.provenance() is None
