"""Every kind of job, killed at a random moment. It takes minutes, so it runs only if DRA_KILLS says how many times."""

import multiprocessing
import os
import random
import shutil
import sys
import zipfile
from collections import Counter

import pandas as pd
import pytest

from dra_core import atomic, io, work
from dra_core.comparison.plan import Plan
from dra_core.comparison.search import Search
from dra_core.export import archives, exporting
from dra_core.features import doublets, importing, training, transfer
from dra_core.features.comparison import fits, searches
from dra_core.features.conditions import changes, released
from dra_core.features.importing import queued
from dra_core.features.importing.drafts import Draft
from dra_core.features.trajectory import runs as trajectories
from dra_core.features.trajectory.starts import selected
from dra_core.jobs import queue
from dra_core.settings import Settings
from dra_core.store import Dataset, Run, Workspace
from dra_core.store.workspace import fault
from dra_core.study import umap_layout
from dra_core.study.view import view_of
from tests.analysed import finished, study
from tests.jobs import victim
from tests.running import until

KILLS = int(os.environ.get("DRA_KILLS", "0"))
SETTINGS = Settings(k=4, steps=8, batch_size=32, generator_layers=(16,))


def compared(trained, _):
    comparison = fits.Comparison(trained.dataset, Plan(methods=("dra",), ks=(2,), seeds=1, changes={"steps": 4}))
    return comparison.add(comparison.missing()[0])


JOBS = {
    "import": lambda trained, files: queued.of_files(Draft.new(Workspace.of(trained)), [files / "cells.h5ad"], {}),
    "open": lambda trained, files: archives.opening(Draft.new(Workspace.of(trained)), files / "cells.dra"),
    "doublets": lambda trained, _: doublets.new(trained.dataset),
    "train": lambda trained, _: training.new(trained.dataset, SETTINGS.changed(seed=1)),
    "train further": lambda trained, _: training.continuation(trained, 8),
    "umap": lambda trained, _: umap_layout.new(trained),
    "conditions": lambda trained, _: changes.new(view_of(trained), "drug"),
    "trajectory": lambda trained, _: trajectories.new(trained, selected(trained.array("leiden") == 0), True),
    "place": lambda trained, _: transfer.new(trained, None, Workspace.of(trained).datasets()[0]),
    "compare": compared,
    "search": lambda trained, _: searches.add(trained.dataset, Search(start=SETTINGS, labels="cell_type", tries=1)),
    "export h5ad": lambda trained, _: exporting.new(trained, "h5ad"),
    "export analysis": lambda trained, _: exporting.new(trained, "analysis"),
}


def results(run):
    """What a finished job gave, without its times."""
    found = {path.name: run.array(path.stem).tobytes() for path in run.folder.glob("*.npz") if path.stem != "shown"}
    found |= {path.name: run.table(path.stem).to_csv() for path in run.folder.glob("*.parquet")}
    if run.kind == doublets.KIND.name:
        found["flags"] = run.dataset.table("doublets").to_csv()
    elif run.kind == searches.KIND.name:
        found["tries"] = [(one.validation, one.test) for one in searches.tries(run)]
    elif run.kind == queued.KIND.name:
        found["counts"] = Draft.current(Workspace.of(run)).dataset.load().X.toarray().tobytes()
    elif run.kind == archives.KIND.name:
        found["opened"] = victim.digest(Workspace.of(run).run(run.value("opened")["run"]))
    elif run.kind == exporting.KIND.name and (path := exporting.result(run)[0]).suffix == ".h5ad":
        found["cells"] = io.read(path).obs.to_csv()
    elif run.kind == exporting.KIND.name:
        with zipfile.ZipFile(path) as archive:
            found["members"] = archive.testzip(), sorted(archive.namelist())
    return found


def live(trained, files, job, accesses, delay):
    training.runs.CHECKPOINT_SECONDS = 0
    victim.die_after(Workspace.of(trained).root, accesses, delay)
    work.execute(JOBS[job](trained, files).folder)


def check_kept(before, after):
    """All that was stored is still there. Logs may have grown, and the cells may have gained columns."""
    for path in atomic.files_in(before):
        now = after / path.relative_to(before)
        if path.name == "obs.parquet":
            then = Dataset(path.parent).table("obs")
            pd.testing.assert_frame_equal(Dataset(now.parent).table("obs")[list(then)], then)
        elif path.suffix != ".lock":
            assert now.read_bytes()[: path.stat().st_size if path.suffix == ".jsonl" else None] == path.read_bytes()


@pytest.mark.skipif(not KILLS or sys.platform != "linux", reason="Set DRA_KILLS=1000 to run it, on Linux.")
@pytest.mark.timeout(0)
def test_kills_in_every_kind_of_job_lose_nothing(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.THREADING_LAYER", "workqueue")  # its OpenMP does not survive a fork
    monkeypatch.setenv("NUMBA_THREADING_LAYER", "workqueue")
    data = io.tidy(study(cells=240, genes=60))
    data.write_h5ad(tmp_path / "cells.h5ad")
    first = finished(training.new(importing.add(workspace, data, "Study"), SETTINGS.changed(steps=60)))
    view_of(first).naming.give({"Named": first.array("leiden") == 0}, "Name")
    importing.add(workspace, io.tidy(study(cells=60, genes=60)), "Other")
    archives.write_analysis(first, tmp_path / "cells.dra")

    def copied(name):
        root = shutil.copytree(workspace.root, tmp_path / "copies" / name)
        return Workspace.open(root).run(first.id)

    expected, accesses, kinds = {}, Counter(), {released.KIND.name}  # that kind is only read, never started
    sys.addaudithook(
        lambda event, given: victim.is_access(event, given, tmp_path / "copies") and accesses.update([job])
    )
    for job, new in JOBS.items():
        trained, accesses[job] = copied(job), 0
        run = finished(new(trained, tmp_path))
        count, expected[job] = accesses[job], results(run)
        accesses[job, "whole"] = count
        kinds.add(run.kind)
    assert kinds == set(work.KINDS) and all(expected.values())

    rng, killed, taken_up = random.Random(0), Counter(), Counter()
    while killed.total() < KILLS:
        job = min(JOBS, key=killed.__getitem__)
        trained = copied(f"{rng.random()}")
        moment = rng.randint(1, accesses[job, "whole"]), rng.choice([0, rng.random() / 200])
        process = multiprocessing.get_context("fork").Process(target=live, args=(trained, tmp_path, job, *moment))
        process.start()
        process.join()
        assert process.exitcode in (0, -9), (job, moment)
        killed[job] += process.exitcode == -9

        after = Workspace.open(Workspace.of(trained).root)
        jobs_queue = queue.Queue(victim.Here())
        jobs_queue.recover(after)
        assert not any(map(fault, after.all(Dataset) + after.all(Run))), (job, moment)
        # An analysis that was opened brings finished runs of its own.
        for run in (run for run in after.runs() if run.about["created"] != first.about["created"]):
            taken_up[job] += run.status.state != "done"
            jobs_queue.submit(run)
            until(lambda run=run: not run.status.active)
            assert run.status.state == "done", (job, moment, run.status.message)
            assert results(run) == expected[job], (job, moment)
        jobs_queue.close()
        check_kept(workspace.root, after.root)
        shutil.rmtree(after.root)
    print(f"Kills: {dict(killed)}. Jobs taken up again: {dict(taken_up)}.")
    assert all(taken_up[job] for job in JOBS)
