"""The training run, in this process."""

import numpy as np
import pytest

from dra_core import io, methods, work
from dra_core.errors import Cancelled
from dra_core.features import importing, training
from dra_core.features.training import pipeline
from dra_core.features.training.runs import RESULTS
from dra_core.model import DRA, devices
from dra_core.settings import AUTO, Settings
from dra_core.store import Workspace, frames
from dra_core.study import batches
from tests.analysed import train
from tests.support import simulated

QUICK = Settings(steps=24, genes=60, batch_size=32, generator_layers=(16,))


@pytest.fixture
def dataset(workspace):
    data = simulated(120, 80)
    data.X.data[: data.X.indptr[1]] = 0  # an empty cell, for the filter
    data.X.eliminate_zeros()
    return importing.add(workspace, io.tidy(data), "Small")


def at_half(action):
    """A progress callback that acts once, half way through training."""
    waiting = [action]
    return lambda share, doing: waiting and share > pipeline.TRAINING_SHARE / 2 and waiting.pop()()


def finished(run, progress=lambda share, doing: None):
    work.execute(run.folder, progress)
    assert run.status.state == "done", run.status.message
    return run


def test_a_run_stores_what_the_pipeline_gives_for_the_cells_that_pass(dataset):
    run = finished(training.new(dataset, QUICK))
    assert run.cells.tolist() == list(range(1, 120)) and run.about["filter"] == dataset.info["filter"]
    data = dataset.load(run.cells)
    np.testing.assert_array_equal(run.array("codes"), methods.embed("dra", data, QUICK))
    direct, model = {}, DRA.load(run.path("model"))
    with pipeline.interpreted(data, run.array("codes"), QUICK.seed, direct.__setitem__, model=model):
        assert "leiden" in direct
    for name in ("map", "leiden"):
        np.testing.assert_array_equal(run.array(name), direct[name])
    assert all(map(run.has, RESULTS)) and "torch" in run.events("running")[0]["versions"]

    seen = frames.read(run)
    assert seen.curves["step"].iloc[[0, -1]].tolist() == [0, 24] and seen.curves["nmi"].between(0, 1).all()
    assert seen.points.shape == (len(seen), 119, 2) and seen.cells.tolist() == run.cells.tolist()


def test_labels_change_the_nmi_and_nothing_else(dataset):
    with_labels = finished(training.new(dataset, QUICK))
    dataset.update(labels=None)
    without = finished(training.new(dataset, QUICK))
    assert frames.read(without).curves["nmi"].isna().all()
    for name in ("codes", "kmeans", "leiden"):
        np.testing.assert_array_equal(with_labels.array(name), without.array(name))


def test_a_subset_at_k_2_is_its_own_map(dataset):
    run = finished(training.new(dataset, QUICK.changed(k=2), np.array([90, *range(10, 60)])))
    assert run.cells.tolist() == [*range(10, 60), 90]
    np.testing.assert_array_equal(run.array("map"), run.array("codes"))


def test_stop_keeps_and_continuing_completes_in_a_new_run(dataset):
    run = training.new(dataset, QUICK)
    finished(run, at_half(run.stop))
    step, codes = run.events("trained")[0]["step"], run.array("codes")
    assert 0 < step < 24 and run.events("stopped") and all(map(run.has, RESULTS))

    completed = finished(training.continuation(run))
    longer = finished(training.continuation(completed, 10))
    assert frames.read(longer).curves["step"].tolist()[:13] == list(range(0, 26, 2))
    assert [later.events("trained")[0]["step"] for later in (completed, longer)] == [24, 34]
    np.testing.assert_array_equal(run.array("codes"), codes)


def cancel():
    raise Cancelled


@pytest.mark.parametrize("damage", [False, True])
def test_a_run_cut_short_goes_on_to_the_same_result(dataset, monkeypatch, damage):
    whole = finished(training.new(dataset, QUICK))
    monkeypatch.setattr(training.runs, "CHECKPOINT_SECONDS", -1)
    run = training.new(dataset, QUICK)
    work.execute(run.folder, at_half(cancel))
    assert run.status.state == "cancelled" and run.has("model") and not run.has("codes")
    if damage:
        run.path("model/model.safetensors").write_bytes(b"rubble")
    run.record("queued")
    finished(training.continuation(run))
    assert sum(entry["step"] == 0 for entry in frames.log(run).read()) == 1 + damage
    assert frames.read(run).curves["step"].tolist() == frames.read(whole).curves["step"].tolist()
    np.testing.assert_allclose(run.array("codes"), whole.array("codes"), atol=1e-4)


def test_a_run_that_cannot_work_says_why(dataset):
    run = training.new(dataset, QUICK, np.arange(1, 4))
    work.execute(run.folder)
    assert run.status.state == "failed" and "at least 10 cells" in run.status.message


def test_a_corrected_run_is_not_reopened_once_its_samples_are_merged(workspace):
    dataset = importing.add(workspace, simulated(90, 40, batches=3))
    run, batches = train(dataset, steps=4, batch="batch"), dataset.obs["batch"]
    dataset.set_columns({"batch": batches.cat.rename_categories(str.upper).array})
    assert training.finished(dataset, run.settings) == run
    dataset.set_columns({"batch": (batches == "batch 0").astype(str).array})
    assert training.finished(dataset, run.settings) is None


def test_continuing_takes_up_another_device(dataset, monkeypatch):
    monkeypatch.setattr(devices, "present", lambda: ["cpu"])
    failed = training.new(dataset, QUICK.changed(device="cuda"))
    work.execute(failed.folder)
    assert "no cuda device" in failed.status.message
    again = training.continuation(failed, device="cpu")
    again.record("queued")
    assert finished(again) == failed and again.settings == QUICK.changed(device="cpu")

    again.save("run", again.about | {"settings": failed.settings.model_dump()})  # as in a colleague's file
    longer = finished(training.continuation(Workspace.of(dataset).run(again.id), 4, "auto"))
    assert (longer.settings.device, longer.last("trained")["step"]) == ("auto", 28)


def test_the_one_click_weighs_the_design_but_never_time_or_the_labels(workspace):
    data = simulated(400, 150, batches=2)
    data.obs = data.obs.rename(columns={"batch": "donor"}).assign(
        timepoint=["0h", "6h"] * 200, lane=["a"] * 200 + ["b"] * 200
    )
    dataset, asked = importing.add(workspace, io.tidy(data)), QUICK.changed(batch=AUTO)
    run = finished(training.new(dataset, asked))
    assert len(run.params["candidates"]) == 2 and "lane" in run.params["candidates"]
    (chosen,) = run.settings.factors
    assert dataset.obs[chosen].tolist() == data.obs["donor"].tolist()
    assert training.finished(dataset, asked) == run and training.finished(dataset, QUICK) is None
    one_type = np.flatnonzero(data.obs["cell_type"] == "type 0")
    assert finished(training.new(dataset, batches.asked(run), one_type)).settings.factors == (chosen,)
