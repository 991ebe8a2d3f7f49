"""The training run: DR-A with frames and checkpoints, then the rest of the pipeline.

Its results, each with a row for each of `run.cells`, are the arrays "codes", "map", "leiden" and "kmeans". Markers
and suggestions are stored by `study.markers`, and the folder "model" is for `DRA.load`. "factors" holds those of the
`candidates` in its params that it chose to correct for. Its events are "device"
(name), "trained" (seconds, step, total_steps, stopped_because) and, if the user cut it short, "stopped".
"""

import shutil
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from dra_core import atomic
from dra_core.errors import DraError
from dra_core.jobs import queue
from dra_core.jobs.execution import versions
from dra_core.jobs.kinds import Kind
from dra_core.methods import METHODS, embed
from dra_core.prepare.values import log_entries
from dra_core.progress import Progress, within
from dra_core.settings import AUTO, Settings
from dra_core.store import Workspace, frames
from dra_core.store.dataset import Dataset
from dra_core.store.filtering import passing_cells
from dra_core.store.fingerprints import fingerprint, partition
from dra_core.store.run import TRAINING, Run
from dra_core.study import batches, markers

if TYPE_CHECKING:
    from anndata import AnnData

    from dra_core.model import DRA, Frame

RESULTS = ("codes", "map", "leiden", "kmeans")
CHECKPOINT_SECONDS = 2.0
EDITION = 3
"""Raised when equal settings come to give another map, so that the one click does not reopen an older run."""


def estimate(cells: int, settings: Settings) -> float:
    """Rough seconds on one core for the whole run."""
    return METHODS["dra"].estimate_seconds(cells, settings) + 1 + 2e-4 * min(cells, 15_000) + 5e-5 * cells


def _candidates(dataset: Dataset, settings: Settings, method: str) -> list[str]:
    """The factors among which the job chooses. Baselines and the paper's presets are run as they were published."""
    ours = method == "dra" and settings.preprocessing != "paper"
    return batches.of_design(dataset) if settings.batch == AUTO and ours else []


def _inputs(dataset: Dataset, settings: Settings, cells: np.ndarray | None, method: str = "dra") -> str:
    """The fingerprint of a training on `cells`, or else on those that pass the filter."""
    factors = _candidates(dataset, settings, method) if settings.batch == AUTO else settings.factors
    groups = [partition(dataset.obs.get(factor)) for factor in factors]
    chosen = dataset.info.get("filter") if cells is None else np.unique(cells)
    return fingerprint(EDITION, method, settings if factors else settings.changed(batch=None), chosen, groups)


def finished(dataset: Dataset, settings: Settings, cells: np.ndarray | None = None) -> Run | None:
    """A run that has done just what `new` would do, to its end."""
    current = KIND.current(dataset, _inputs(dataset, settings, cells))
    return next((run for run in current if run.status.state == "done" and not run.events("stopped")), None)


def new(
    dataset: Dataset, settings: Settings, cells: np.ndarray | None = None, method: str = "dra", watched: bool = True
) -> Run:
    """A run that is not yet submitted, on the cells that pass the data set's filter or on `cells` (indices).

    The command line and Python may ask for another `method`. A run that is not `watched` keeps no frames.
    """
    params: dict[str, Any] = {"labels": dataset.labels, "method": method, "watched": watched}
    if settings.batch == AUTO:
        params["candidates"] = _candidates(dataset, settings, method)
    elif missing := [factor for factor in settings.factors if factor not in dataset.obs]:
        raise DraError(f"There is no cell column {missing[0]!r} to take the batches from.")
    return Workspace.of(dataset).new_run(
        KIND.name,
        dataset,
        settings.changed(batch=None) if settings.batch == AUTO else settings,
        params,
        cells,
        fingerprint=_inputs(dataset, settings, cells, method),
        estimate=estimate(dataset.n_cells if cells is None else len(cells), settings),
        reusable=True,
    )


def start(dataset: Dataset, settings: Settings, cells: np.ndarray | None = None) -> Run:
    """Queues a new run."""
    return queue.submit(new(dataset, settings, cells))


def continuation(run: Run, steps: int | None = None, device: str | None = None) -> Run:
    """The run, not yet submitted, that goes on from `run`, on another `device` if one is given.

    A run that failed or was cancelled goes on itself, from its last checkpoint. A finished one stays as it is and
    gets a successor, which completes a stopped training or else trains `steps` further (by default as long again).
    """
    settings = run.settings.changed(device=device or run.settings.device)
    if run.status.state != "done":
        if settings != run.settings:  # no run from the start would give what this one now gives
            run.save("run", run.about | {"settings": settings.model_dump(), "key": None, "fingerprint": None})
        return Run(run.folder)
    params = {"labels": run.dataset.labels, "continues": run.id, "steps": steps}
    seconds = estimate(len(run.cells), run.settings.changed(steps=steps) if steps else run.settings)
    inherited = {key: run.about[key] for key in ("filter", "subset")}
    return Workspace.of(run).new_run(KIND.name, run.dataset, settings, params, run.cells, estimate=seconds, **inherited)


def continue_run(run: Run, steps: int | None = None, device: str | None = None) -> Run:
    """Queues the `continuation` of a run."""
    return queue.submit(continuation(run, steps, device))


def job(run: Run, progress: Progress) -> None:
    from dra_core.features.training import pipeline

    progress(0, "Reading the cells")
    data = run.load()
    if run.params.get("candidates") and not run.has("factors"):
        progress(0, "Looking for sample effects")
        run.save("factors", {"chosen": _shared_factors(run, data)})
    if not run.has("codes"):
        run.save("codes", _embed(run, data, within(progress, 0, pipeline.TRAINING_SHARE)))
    rest = within(progress, pipeline.TRAINING_SHARE, 1)
    model = _load(run) if run.method == "dra" else None

    def keep(name: str, result: np.ndarray) -> None:
        if not run.has(name):
            run.save(name, result)

    with pipeline.interpreted(data, run.array("codes"), run.settings.seed, keep, rest, model):
        rest(0.4, "Finding marker genes and names")
        markers.work_out(run, log_entries(data))


def _shared_factors(run: Run, data: "AnnData") -> list[str]:
    """Chosen cells are often of one type, and so are judged by the data set that they come from."""
    from dra_core.analysis import factors

    judged = data
    if run.about.get("subset"):
        passing = np.random.default_rng(0).permutation(passing_cells(run.dataset, run.about["filter"]))
        judged = run.dataset.load(np.sort(passing[: factors.SAMPLE]))
    present = [name for name in run.params["candidates"] if name in data.obs]
    return factors.usable(data, factors.shared(judged, factors.usable(data, present)))


def _embed(run: Run, data: "AnnData", progress: Progress) -> np.ndarray:
    if (method := run.method) == "dra":
        return _train(run, data, progress)
    run.record("versions", versions=versions(METHODS[method].packages))
    return embed(method, data, run.settings, progress)


def _train(run: Run, data: "AnnData", progress: Progress) -> np.ndarray:
    folder = run.path("model")
    if run.events("trained"):
        return _load(run).transform(data)
    model = _starting_point(run)
    run.record("device", name=model.device_name)
    record = frames.Recorder(run, data.obs.get(run.params.get("labels")))
    due = time.monotonic() + CHECKPOINT_SECONDS

    def watch(frame: "Frame") -> bool:
        nonlocal due
        record(frame)
        if (now := time.monotonic()) > due and frame.step:
            model.save(folder)
            due = time.monotonic() + max(CHECKPOINT_SECONDS, 50 * (time.monotonic() - now))
        return run.stopping

    if model.total_steps and model.step >= model.total_steps:
        codes = model.transform(data)
    else:
        codes = model.fit_transform(data, watch if run.params.get("watched", True) else None, progress=progress)
    model.save(folder)
    atomic.flush(folder)
    if model.step < model.total_steps and not model.stopped_because:
        run.record("stopped")
    ending = {name: getattr(model, name) for name in ("seconds", "step", "total_steps", "stopped_because")}
    run.record("trained", **ending)
    return codes


def _load(run: Run) -> "DRA":
    from dra_core.model import DRA

    return DRA.load(run.path("model"), run.settings.device)


def _starting_point(run: Run) -> "DRA":
    """The run's own checkpoint, or else the model of the run that it continues, or else a new one."""
    from dra_core.model import DRA

    with suppress(DraError):  # without a sound checkpoint it starts again, and arrives at the same place
        return _load(run)
    if "continues" not in run.params:
        return DRA(run.settings)
    if (earlier := Workspace.of(run).run(run.params["continues"])) is None:
        raise DraError("The run that this one continues has been deleted.")
    model = DRA.load(earlier.path("model"), run.settings.device)
    for name in ("shown.npz", frames.log(run).path.name):
        with atomic.appearing(run.path(name)) as partial:
            shutil.copyfile(earlier.path(name), partial)
    return model.extend(run.params["steps"]) if model.step >= model.total_steps else model


KIND = Kind(TRAINING, "Training runs", job, ("torch", "scikit-learn", "scikit-misc", "graspologic-native"))
