"""Kills, a full disk, no memory and damaged files: a clear message, and nothing finished is lost."""

import errno
import itertools
import multiprocessing
import os
import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from dra_core import atomic, io, work
from dra_core.errors import OUT_OF_MEMORY, DraError
from dra_core.features import importing, training
from dra_core.features.training.runs import RESULTS
from dra_core.jobs import execution, queries, queue
from dra_core.jobs.worker import Died
from dra_core.store import Dataset, Run, Workspace, files, frames
from dra_core.store.workspace import fault
from tests.jobs import victim
from tests.running import gone, until
from tests.support import simulated
from tests.visitor import Visitor

ENDLESS = victim.SETTINGS.changed(steps=20_000)


@pytest.fixture
def dataset(workspace):
    return importing.add(workspace, io.tidy(simulated(40, 30)), "Small")


def finished(dataset):
    work.execute((run := training.new(dataset, victim.SETTINGS)).folder)
    assert run.status.state == "done", run.status.message
    return run


def everything(dataset, run):
    """All that a page or a job can read, freshly."""
    dataset, run = Dataset(dataset.folder), Run(run.folder)
    return [
        *(dataset.load().X.toarray(), dataset.genes(["gene3"]), dataset.totals(), dataset.table("obs")),
        *(run.array(name) for name in ("cells", "codes", "map", "leiden", "kmeans")),
        *(run.table(path.stem) for path in sorted(run.folder.glob("*.parquet"))),
    ]


@pytest.mark.slow
@pytest.mark.timeout(1800)  # without fork, each life imports torch anew
def test_fifty_kills_lose_nothing(workspace):
    forks = "forkserver" in multiprocessing.get_all_start_methods()  # it saves fifty imports of torch
    context = multiprocessing.get_context("forkserver" if forks else "spawn")
    if forks:
        context.set_forkserver_preload(victim.PRELOAD)
    said = []
    for seed in range(50):
        hear, say = context.Pipe(duplex=False)
        process = context.Process(target=victim.live, args=(workspace.root, seed, say))
        process.start()
        say.close()
        with suppress(EOFError, OSError):
            while True:
                said.append(hear.recv())
        process.join()
        assert process.exitcode not in (0, 1), "It ended by itself."

        assert not any(map(fault, workspace.all(Dataset) + workspace.all(Run)))
        for run in workspace.runs():
            assert len(frames.read(run)) <= 5 and not run.log.damaged()
            assert run.status.state != "done" or all(map(run.has, RESULTS))
            assert all(len(run.array(name)) == len(run.cells) for name in RESULTS[:4] if run.has(name))

    runs = [rest for what, *rest in said if what == "run"]
    assert len(runs) >= 10 and sum(len(run.events("running")) > 1 for run in workspace.runs()) >= 5
    for id, digest in runs:
        assert workspace.run(id).status.state == "done" and victim.digest(workspace.run(id)) == digest
    assert len({digest for _, digest in runs}) == 1, "A run that was killed and continued came out differently."
    assert all(workspace.dataset(rest[0]).load().shape == (40, 30) for what, *rest in said if what == "dataset")
    for id, name in (rest for what, *rest in said if what == "name"):
        assert any(name in entry["names"] for entry in workspace.dataset(id).names.log.read())


def continue_in_the_app(app, run):
    visitor = Visitor(app)
    screen = visitor.look("train", f"data={run.dataset.id}&run={run.id}")
    assert any(run.status.message in text.replace("\u200b", "") for text in screen.texts), screen.texts
    visitor.act({next(button.id for button in screen.of("button") if button.label.startswith("Continue")): True})
    until(lambda: run.status.state == "running")


def test_a_killed_worker_and_a_killed_server_show_as_failed_and_go_on(app):
    dataset = importing.add(app.workspace, io.tidy(simulated(40, 30)), "Small")
    kept, run = finished(dataset), training.new(dataset, ENDLESS)
    execution.end(run, "failed", "Not begun.")
    continue_in_the_app(app, run)
    until(lambda: run.has("model/model.safetensors"))
    next(w for w in app.workers() if any(run.id in file.path for file in w.open_files())).kill()
    until(lambda: run.status.state == "failed")
    assert "worker process was killed" in run.status.message

    seen = len(frames.log(run).read())
    continue_in_the_app(app, run)
    until(lambda: len(frames.log(run).read()) > seen)
    assert frames.log(run).read()[seen]["step"] > 0
    workers = app.workers()
    app.stop(kill=True)
    assert workers and all(map(gone, workers))

    app.start()
    assert run.status.state == "failed" and "closed" in run.status.message
    continue_in_the_app(app, run)
    run.stop()
    until(lambda: run.status.state == "done")
    assert kept.status.state == "done" and len(run.array("map")) == len(kept.array("map"))


def test_a_disk_that_fills_at_any_write_is_named_and_the_run_goes_on_later(dataset, monkeypatch):
    expected, real = victim.digest(finished(dataset)), atomic.flush
    for fails_at in itertools.count():
        run, calls = training.new(dataset, victim.SETTINGS), itertools.count()

        def flush(path, calls=calls, fails_at=fails_at):
            if next(calls) >= fails_at:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            real(path)

        with monkeypatch.context() as patch:
            patch.setattr(atomic, "flush", flush)
            work.execute(run.folder)
        if run.status.state == "done":
            break
        assert "disk is full" in run.status.message and not list(run.folder.rglob(atomic.PARTIAL + "*"))
        run.record("queued")
        work.execute(run.folder)
        assert victim.digest(run) == expected
    assert fails_at >= len(RESULTS)


CRAMPED = """
import resource, sys
from pathlib import Path
from dra_core.io.writing import write_h5ad
from dra_core.store.counts import write_counts
from tests.support import simulated

data, path = simulated(300, 200), Path(sys.argv[1])
for write in (lambda: write_counts(path, data.X), lambda: write_h5ad(data, path)):
    for room in (0, 3_000, 30_000, 200_000, 10_000_000):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        try:
            write()
            print("written")
        except OSError as error:
            print(error.errno)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a limit on file size.")
@pytest.mark.slow
def test_hdf5_survives_a_write_that_the_system_refuses(tmp_path):
    ended = subprocess.run([sys.executable, "-c", CRAMPED, tmp_path / "a.h5"], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert ended.stdout.split() == ([str(errno.EFBIG)] * 4 + ["written"]) * 2


def test_a_full_disk_refuses_new_work_at_once(dataset, monkeypatch):
    usage = shutil.disk_usage(dataset.folder)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(DraError, match="disk is full"):
        training.new(dataset, victim.SETTINGS)


def test_running_out_of_memory_is_named(dataset, monkeypatch):
    import torch

    for greedy in (np.ones, torch.ones):
        monkeypatch.setattr(Run, "load", lambda run, greedy=greedy: greedy(2**55))
        work.execute((run := training.new(dataset, victim.SETTINGS)).folder)
        assert (run.status.state, run.status.message) == ("failed", OUT_OF_MEMORY)


@pytest.mark.slow
def test_a_query_that_fails_or_dies_leaves_the_next_unharmed():
    try:
        with pytest.raises(DraError, match="not enough memory"):
            queries.ask(np.ones, 2**55)
        with pytest.raises(Died, match="exit code 3"):
            queries.ask(os._exit, 3)
        assert queries.ask(print, "noise on the pipe") is None
        assert queries.ask(np.arange, 3).tolist() == [0, 1, 2]
    finally:
        queries.close()


def test_a_damaged_file_gives_a_message_or_the_right_answer(dataset):
    run = finished(dataset)
    right, rng, noticed = everything(dataset, run), np.random.default_rng(0), 0
    for path in sorted(atomic.files_in(Workspace.of(dataset).root)):
        if path.suffix not in (".npz", ".parquet", ".h5"):
            continue
        whole = path.read_bytes()
        spot = int(rng.integers(len(whole) - 8))
        for broken in (whole[: len(whole) // 2], whole[:spot] + b"\xff" * 8 + whole[spot + 8 :]):
            path.write_bytes(broken)
            try:
                for got, expected in zip(everything(dataset, run), right, strict=True):
                    assert pd.DataFrame(got).equals(pd.DataFrame(expected)), path.name
            except files.Damaged as error:
                noticed += path.name in str(error)
        path.write_bytes(whole)
    assert noticed >= 15


def test_a_damaged_description_hides_only_its_own_run(dataset):
    sound, broken, logless = finished(dataset), finished(dataset), finished(dataset)
    broken.path("run.json").write_text('{"format": 1, "ki')
    logless.log.path.write_bytes(b"\0" * 100 + b"\n")
    workspace = Workspace.open(Workspace.of(dataset).root)
    with queue.working(work.execute) as jobs_queue:
        jobs_queue.recover(workspace)
    assert workspace.runs() == [logless, sound] and "run.json is damaged" in fault(Run(broken.folder))
    assert logless.status.state == "failed" and "damaged" in logless.status.message
    workspace.delete(broken)
    assert workspace.all(Run) == [logless, sound]
