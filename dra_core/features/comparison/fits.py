"""A comparison as stored runs: one queued job for each method, K and seed, shared by every plan that needs it."""

import time
from contextlib import suppress

import numpy as np
import pandas as pd

from dra_core.comparison import table
from dra_core.comparison.plan import MOST, Entry, Fit, Plan
from dra_core.comparison.table import Result, State
from dra_core.errors import DraError
from dra_core.jobs import queue
from dra_core.jobs.kinds import Kind
from dra_core.progress import Progress, within
from dra_core.store import Workspace
from dra_core.store.dataset import Dataset
from dra_core.store.fingerprints import fingerprint, partition
from dra_core.store.run import Run

_HOUR = 3600
_STATES: dict[str, State] = {
    "done": "done",
    "running": "running",
    "queued": "waiting",
    "failed": "failed",
    "cancelled": "not run",
}


class Comparison:
    """A plan on a data set, and the runs that were there for it when this was made."""

    def __init__(self, dataset: Dataset, plan: Plan) -> None:
        self.dataset, self.plan = dataset, plan
        check_columns(dataset.obs, plan.labels, plan.batch)
        self._filter = dataset.info.get("filter")
        self._columns = {
            "labels": plan.labels,
            "grouping": {
                "labels": grouping(dataset, plan.labels),
                "batch": grouping(dataset, plan.batch),
                "mixing": grouping(dataset, plan.batch or "sample"),
            },
        }
        # The newest wins, but a finished one before all others.
        stored = sorted(_fits(dataset).items(), key=lambda pair: (pair[0].status.state == "done", pair[0].id))
        self._runs = {_inputs(fit, run.about["filter"], run.params["grouping"]): run for run, fit in stored}

    def run(self, entry: Entry) -> Run | None:
        """The run that holds an entry's result, in whatever state, or else one finished with release 0.1's preset."""
        found = (self._runs.get(_inputs(fit, self._filter, self._columns["grouping"])) for fit in entry.fit.editions)
        return next(found) or next((run for run in found if run and run.status.state == "done"), None)

    def runs(self) -> list[Run]:
        """The plan's runs that exist."""
        return [run for entry in self.plan.entries() if (run := self.run(entry))]

    def results(self) -> list[Result]:
        """Where each entry stands, in the table's order."""
        return [self.result(entry) for entry in self.plan.entries()]

    def result(self, entry: Entry) -> Result:
        """Where one entry stands."""
        if entry.why_not:
            return Result(entry, "not applicable", entry.why_not)
        if (run := self.run(entry)) is None:
            return Result(entry, "not run")
        status = run.status
        try:
            scores = run.value("scores") if status.state == "done" else {}
        except DraError as error:
            return Result(entry, "failed", str(error))
        return Result(entry, _STATES[status.state], status.message, scores)

    def tables(self) -> dict[str, pd.DataFrame]:
        """What is saved as CSV: the summary as `table`, and a line for each fit as `seeds`."""
        results = self.results()
        tables = {"table": table.summary(results), "seeds": table.by_seed(results)}
        about = {"protocol": self.plan.protocol} | ({"source": source} if (source := self.provenance()) else {})
        return {name: lines.assign(**about) for name, lines in tables.items()}

    def missing(self) -> list[Entry]:
        """The entries that are neither done nor under way, quickest first."""
        entries = self.plan.in_order(self.dataset.n_cells)
        return [entry for entry in entries if self.result(entry).state in ("not run", "failed")]

    def seconds_left(self, entry: Entry) -> float:
        """How long the entry still needs on one core: by its own pace once it is under way, else as estimated."""
        status = run.status if (run := self.run(entry)) else None
        if status and status.state == "done":
            return 0
        if status and status.state == "running" and status.share > 0.1:
            return status.seconds * (1 - status.share) / status.share
        return entry.fit.estimate_seconds(self.dataset.n_cells)

    def warnings(self) -> list[str]:
        """A line for each method whose missing fits would take over an hour."""
        needs: dict[str, list[float]] = {}
        for entry in self.missing():
            needs.setdefault(entry.row, []).append(self.seconds_left(entry))
        return [
            f"{row} would take about {sum(fits) / _HOUR:,.1f} hours on one processor core ({len(fits)} to fit). "
            "The quicker methods run first."
            for row, fits in needs.items()
            if sum(fits) > _HOUR
        ]

    def provenance(self) -> str | None:
        """What to say about the results that came with the app or from an earlier release, if the plan has any."""
        stored = [(entry.fit, run) for entry in self.plan.entries() if (run := self.run(entry))]
        earlier = sum(_fit(run).key != fit.key for fit, run in stored)
        words = f"Made with the preset of release 0.1: {earlier} of these fits. Delete them under Storage to fit anew."
        return " ".join(filter(None, [self._bundled(), words if earlier else None])) or None

    def _bundled(self) -> str | None:
        runs = self.runs()
        if not (bundled := [run for run in runs if run.precomputed]):
            return None
        share = "these results" if len(bundled) == len(runs) else f"{len(bundled)} of these {len(runs)} fits"
        machine = bundled[0].about.get("hardware", "another machine")
        return f"Precomputed: {share} came with the app. Their seconds were taken on {machine}."

    def start(self) -> list[Result]:
        """Queues what is missing. Returns the entries that were refused, such as those too long for a server."""
        remember(self.dataset, self.plan)
        refused = []
        for entry in self.missing():
            try:
                queue.submit(self.add(entry))
            except DraError as error:
                refused.append(Result(entry, "failed", str(error)))
        return refused

    def add(self, entry: Entry) -> Run:
        """A new run for the entry, in the place of any that failed or was cancelled."""
        fit, workspace = entry.fit, Workspace.of(self.dataset)
        params = {"method": fit.method, "split": fit.split, **self._columns}
        estimate = fit.estimate_seconds(self.dataset.n_cells)
        run = workspace.new_run(
            KIND.name, self.dataset, fit.settings, params, estimate=estimate, background=True, reusable=True
        )
        if (old := self.run(entry)) and not old.has("codes"):
            workspace.delete(old)
        self._runs[_inputs(fit, self._filter, self._columns["grouping"])] = run
        return run


def at_work(dataset: Dataset) -> dict[Run, Fit]:
    """The data set's fits that wait or run, whichever plan asked for them."""
    return {run: fit for run, fit in _fits(dataset).items() if run.status.active}


def cancel(dataset: Dataset) -> None:
    """Abandons all of those, the waiting ones first so that none of them starts."""
    for run in sorted(at_work(dataset), key=lambda run: run.status.state == "running"):
        run.cancel()


def last_plan(dataset: Dataset) -> Plan:
    """The plan last made for the data set, with its present labels. At first, the default with any bundled seeds."""
    if stored := dataset.info.get("comparison"):
        with suppress(ValueError, TypeError, DraError):  # it may have come in a colleague's file
            plan = Plan.model_validate(stored | {"labels": dataset.labels})
            plan.entries()
            return plan
    seeds = {fit.settings.seed for run, fit in _fits(dataset).items() if run.precomputed}
    return Plan(labels=dataset.labels, seeds=min(len(seeds), MOST) or Plan().seeds)


def remember(dataset: Dataset, plan: Plan) -> None:
    """Keeps a plan for `last_plan`."""
    dataset.update(comparison=plan.model_dump())


def check_columns(obs: pd.DataFrame, labels: str | None, batch: str | None) -> None:
    """Refuses columns that cannot serve, before any time is spent."""
    for column in (labels, batch):
        if column is not None and column not in obs:
            raise DraError(f"There is no cell column {column!r}. The columns are: {', '.join(obs.columns)}.")
    if labels is None:
        return
    if labels == batch:
        raise DraError(f"{labels!r} cannot be both the labels and the batch: the methods must not see the labels.")
    if not 2 <= (kinds := obs[labels].nunique()) <= min(1000, len(obs) / 2):
        raise DraError(f"{labels!r} has {kinds:,} different values in {len(obs):,} cells, so it holds no cell types.")


def grouping(dataset: Dataset, column: str | None) -> str | None:
    """A digest of how a column groups the cells, so that results are not reused once it has been edited."""
    return partition(dataset.obs.get(column))


def _fit(run: Run) -> Fit:
    return Fit(method=run.params["method"], settings=run.settings, split=run.params["split"])


def _fits(dataset: Dataset) -> dict[Run, Fit]:
    """The data set's stored fits. One whose description is damaged counts as not made."""
    fits = {}
    for run in Workspace.of(dataset).runs(dataset, KIND.name):
        with suppress(DraError):
            fits[run] = _fit(run)
    return fits


def _inputs(fit: Fit, cell_filter: object, columns: object) -> str:
    return fingerprint(fit.key, cell_filter, columns)


def job(run: Run, progress: Progress) -> None:
    """Stores `codes` for all its cells, their `clusters`, the mask `scored` and `scores`. No fit is made twice."""
    from dra_core.comparison import trial

    data, fit = run.load(), _fit(run)
    fitting = within(progress, 0, 0.97)
    codes, seconds = _earlier_codes(run, fit) or _drawn_flat(run, fit, fitting) or trial.timed_codes(data, fit, fitting)
    scored = trial.scored_cells(fit, data.n_obs)
    run.save("timing", {"seconds": seconds})
    run.save("scored", scored)
    run.save("codes", codes)
    progress(0.97, "Scoring")
    run.save("clusters", trial.label_free_clusters(codes, fit.settings.seed))
    run.save("scores", trial.measure(data, codes, scored, run.params["labels"], fit.settings) | {"seconds": seconds})


def _drawn_flat(run: Run, fit: Fit, progress: Progress) -> tuple[np.ndarray, float] | None:
    """DR-A + t-SNE from the comparison's own DR-A, if that is done. The seconds are those of both steps."""
    if fit.method != "dra-tsne":
        return None
    from dra_core.methods import dra_tsne

    inner = Fit(method="dra", settings=dra_tsne.inner_settings(fit.settings), split=fit.split)
    if (earlier := _earlier_codes(run, inner)) is None:
        return None
    start = time.perf_counter()
    return dra_tsne.flat(earlier[0], fit.settings, progress), earlier[1] + time.perf_counter() - start


def _earlier_codes(run: Run, asked: Fit) -> tuple[np.ndarray, float] | None:
    """From this run before it was cut short, or from the same fit scored against other labels on this machine."""

    def key(one: Run, fit: Fit) -> str:
        return _inputs(fit, one.about["filter"], one.params["grouping"]["batch"])

    wanted = key(run, asked)
    for other, fit in _fits(run.dataset).items():
        with suppress(DraError):  # damaged, or deleted meanwhile
            usable = key(other, fit) == wanted and other.has("codes") and not other.precomputed
            if usable and np.array_equal(other.cells, run.cells):
                return other.array("codes"), other.value("timing")["seconds"]
    return None


KIND = Kind(
    "comparing", "Fits of the comparison", job, ("torch", "scikit-learn", "scvi-tools", "openTSNE", "umap-learn")
)
