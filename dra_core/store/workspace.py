"""The handle through which all stored things are reached. A shared server gives each visitor their own."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import lru_cache
from importlib import metadata
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from dra_core import atomic
from dra_core.errors import DraError
from dra_core.settings import Settings
from dra_core.store import counts, files, fingerprints
from dra_core.store.dataset import Dataset, write_dataset
from dra_core.store.limits import MB, Limits
from dra_core.store.run import Run

if TYPE_CHECKING:
    from anndata import AnnData

Kept = TypeVar("Kept", Dataset, Run)
_EXPORT_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def open(cls, root: Path, limits: Limits | None = None, stock: Path | None = None) -> Self:
        """The workspace in a folder, made if need be. With `limits` it is a visitor's on a shared server.

        `stock` is a workspace in which the server prepares each bundled sample once, for all visitors.
        """
        workspace = cls(root.expanduser().resolve())
        workspace.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        about = {"format": files.FORMAT, "limits": limits and asdict(limits), "stock": stock and str(stock)}
        try:
            current = workspace._about == about
        except files.Damaged:
            current = False
        if not current:
            files.write_json(workspace.root / "workspace.json", about)
        return workspace

    @classmethod
    def of(cls, stored: Dataset | Run) -> Self:
        """The workspace that holds a data set or a run."""
        return cls(stored.folder.parents[1])

    @property
    def _about(self) -> dict[str, Any]:
        return files.read_versioned(self.root / "workspace.json", "limits")

    @property
    def limits(self) -> Limits | None:
        """None on the user's own machine. A workspace with limits must never open the server's paths."""
        limits = self._about["limits"]
        return Limits(**limits) if limits else None

    @property
    def stock(self) -> "Workspace | None":
        folder = self._about.get("stock")
        return Workspace.open(Path(folder)) if folder else None

    def check_room(self, more: int = 0) -> None:
        """Refuses when `more` bytes would not fit on the disk or in the visitor's share of it."""
        if (limits := self.limits) and files.size_of(self.root) + more > limits.disk_mb * MB:
            raise DraError(
                f"That would take you past your {limits.disk_mb:,} MB on this server. "
                "Delete a run or data set under Storage, then try again."
            )
        if more + 5 * MB > shutil.disk_usage(self.root).free:
            raise DraError("The disk is full. Delete a run or data set under Storage, then try again.")

    def datasets(self) -> list[Dataset]:
        """The readable data sets, newest first."""
        return [dataset for dataset in self.all(Dataset) if fault(dataset) is None]

    def runs(self, dataset: Dataset | None = None, kind: str | None = None) -> list[Run]:
        """The readable runs, of one data set and kind if these are given: newest first, bundled ones last."""
        found = [
            run
            for run in self.all(Run)
            if fault(run) is None and kind in (None, run.kind) and (not dataset or run.about["dataset"] == dataset.id)
        ]
        return sorted(found, key=lambda run: run.precomputed)

    def all(self, what: type[Kept]) -> list[Kept]:
        """Every data set or every run, damaged ones too, newest first."""
        shelf = self._shelf(what)
        ids = sorted(filter(str.isalnum, os.listdir(shelf)), reverse=True) if shelf.is_dir() else []  # noqa: PTH208
        described = what.__name__.lower()
        return [_handle(described, f"{shelf}/{id}", _stamp(f"{shelf}/{id}/{described}.json")) for id in ids]

    def dataset(self, id: str | None) -> Dataset | None:
        """The data set with this id, if this workspace has it. The id may be any text from outside."""
        return self._find(Dataset, id)

    def run(self, id: str | None) -> Run | None:
        """The run with this id, if this workspace has it. The id may be any text from outside."""
        return self._find(Run, id)

    def _find(self, what: type[Kept], id: str | None) -> Kept | None:
        if not (id and id.isascii() and id.isalnum() and len(id) < 100):
            return None
        found = what(self._shelf(what) / id)
        return None if fault(found) else found

    def _shelf(self, what: type[Kept]) -> Path:
        return self.root / ("datasets" if what is Dataset else "runs")

    def free_title(self, title: str, own: Dataset | None = None) -> str:
        """`title`, with a number if another data set than `own` has it."""
        taken = set()
        for dataset in self.datasets():
            with suppress(DraError):  # a damaged one has no title
                taken |= {dataset.title} if dataset != own else set()
        return next(one for one in chain([title], (f"{title} ({n})" for n in count(2))) if one not in taken)

    def add_dataset(
        self, data: "AnnData", title: str, sample: str | None = None, in_memory: bool = False, **info: Any
    ) -> Dataset:
        """Stores data as `io.read` gives it. `sample` names the bundled sample that it is; `info` starts its info.

        With `in_memory` the matrix is not written, so only this process can use it, until the data set is deleted.
        """
        if (limits := self.limits) and data.n_obs > limits.cells:
            raise DraError(f"This server takes up to {limits.cells:,} cells in a data set; this has {data.n_obs:,}.")
        self.check_room(0 if in_memory else 6 * data.X.nnz)
        dataset = Dataset(self._shelf(Dataset) / files.new_id())
        with atomic.appearing(dataset.folder) as partial:
            write_dataset(partial, data, sample, {"title": self.free_title(title)} | info)
            if not in_memory:
                counts.write_counts(partial / counts.FILE, data.X)
        if in_memory:
            dataset.hold(data.X, np.arange(data.n_obs))
        return dataset

    def new_run(
        self,
        kind: str,
        dataset: Dataset | None = None,
        settings: Settings | None = None,
        params: dict[str, Any] | None = None,
        cells: np.ndarray | None = None,
        *,
        fingerprint: str | None = None,
        estimate: float = 0,
        background: bool = False,
        reusable: bool = False,
        inputs: dict[str, Any] | None = None,
        **inherited: Any,
    ) -> Run:
        """A run that waits for `queue.submit`, or for `work.execute` in this process.

        It records the data set's present quality filter. `cells` (indices) are used in place of the filter.
        `fingerprint` is that of its inputs, by which `Kind.find` finds it for as long as they stay the same.
        `estimate` is its seconds on one core. A `background` run is one of many, which share the cores and wait
        behind the rest. A `reusable` run depends on nothing but its arguments and the label and batch columns:
        it gets a `key`, and a shared server computes equal keys once. `inputs` are stored with it, by name, before
        it appears. `inherited` overrides its description.
        """
        self.check_room()
        if dataset:
            dataset.check_info()
        if (limits := self.limits) and estimate > limits.job_minutes * 60:
            raise DraError(
                f"This would take about {estimate / 60:,.0f} minutes, and this server allows {limits.job_minutes:g} "
                "for one job. Choose fewer cells or shorter training, or run DR-A Studio on your own machine."
            )
        about = {
            "format": files.FORMAT,
            "kind": kind,
            "created": time.time(),
            "dataset": dataset and dataset.id,
            "settings": (settings or Settings()).model_dump(),
            "params": params or {},
            "filter": dataset and dataset.info.get("filter"),
            "subset": cells is not None,
            "fingerprint": fingerprint,
        } | inherited
        about |= {"key": _key(about, dataset, cells) if reusable and dataset else None}
        with self._adding_run() as (partial, run):
            partial.save("run", about | {"estimate": estimate, "background": background})
            if cells is not None:
                partial.save("cells", np.unique(cells).astype(np.int32))
            for name, value in (inputs or {}).items():
                partial.save(name, value)
            partial.record("queued")
        return run

    def adopt_run(self, source: Path, dataset: Dataset, id: str | None = None, **about: Any) -> Run:
        """Copies a finished run's folder from elsewhere, as a run of `dataset`. `about` changes its description.

        A fixed `id`, of lower-case letters and digits, makes a link to it work in every workspace that has it.
        """
        if Run(source).status.state != "done":
            raise DraError("Only a finished run can be copied.")
        self.check_room(files.size_of(source))
        with self._adding_run(id) as (partial, run):
            atomic.remove(run.folder)  # a damaged earlier copy
            shutil.copytree(source, partial.folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
            partial.save("run", Run(source).about | {"dataset": dataset.id, "key": None} | about)
        return run

    def share(self, source: Dataset) -> Dataset:
        """Takes in another workspace's data set and its runs. Files that are never changed in place are linked."""
        self.check_room(source.size())
        for stored in (source, *Workspace.of(source).runs(source)):
            if not (folder := self.root / stored.folder.relative_to(Workspace.of(source).root)).exists():
                with atomic.appearing(folder, durable=stored is source) as partial:
                    shutil.copytree(stored.folder, partial, copy_function=files.link)
        return Dataset(self._shelf(Dataset) / source.id)

    @contextmanager
    def _adding_run(self, id: str | None = None) -> Iterator[tuple[Run, Run]]:
        run = Run(files.inside(self._shelf(Run), id or files.new_id()))
        with atomic.appearing(run.folder) as partial:
            partial.mkdir()
            yield Run(partial), run

    def delete(self, stored: Dataset | Run) -> None:
        """Deletes a run, or a data set with its names and runs. A job at work on it ends."""
        runs = self.runs(stored) if isinstance(stored, Dataset) else [stored]
        counts.HELD.pop(stored.folder, None)
        for run in runs:
            with suppress(OSError):  # deleting must work on a full disk
                run.cancel()
        try:
            for doomed in (*runs, stored):
                atomic.remove(doomed.folder)
        except PermissionError:  # Windows keeps what a process has open
            raise DraError("A job is still using this. It is being ended: try again in a few seconds.") from None

    def sweep(self) -> None:
        """Deletes what ended processes left half-written or unpacked. Inside a run, its own job does that."""
        for within in (".", "runs", "datasets/**", "scratch/**"):
            atomic.sweep(self.root, within)

    def scratch(self, purpose: str) -> Path:
        """A new folder under "uploads" or "exports", for files that can be made again. Storage can clear these."""
        for old in self.root.glob("scratch/exports/[0-9a-z]*"):
            with suppress(OSError):  # another tab may be at the same work
                if time.time() - old.stat().st_mtime > _EXPORT_SECONDS:
                    atomic.remove(old)
        self.check_room()
        folder = files.inside(self.root / "scratch", purpose) / files.new_id()
        folder.mkdir(parents=True)
        return folder


@lru_cache(maxsize=20_000)
def _handle(what: str, folder: str, stamp: object) -> Any:
    """Every page lists every run, so a handle and its parsed description are kept while the file stays the same."""
    return (Run if what == "run" else Dataset)(Path(folder))


def _stamp(path: str) -> tuple[int, int, int] | None:
    try:
        stat = os.stat(path)  # noqa: PTH116 (pathlib takes several times as long)
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns


def _key(about: dict[str, Any], dataset: Dataset, cells: np.ndarray | None) -> str:
    """Equal for runs that must give equal results, even in two visitors' copies of a sample."""
    source = metadata.version("dra-studio"), dataset.sample or dataset.id
    asked = {name: about[name] for name in ("kind", "settings", "params", "filter", "fingerprint")}
    # With their names, which a saved model keeps. The quality filter works on each sample apart.
    factors = *Settings(batch=about["settings"]["batch"]).factors, *about["params"].get("candidates", ())
    columns = [dataset.obs.get(name) for name in ("sample", dataset.labels, *factors)]
    return fingerprints.fingerprint(source, asked, columns, None if cells is None else np.unique(cells))


def fault(stored: Dataset | Run) -> str | None:
    """Why a data set or run cannot be opened, or None if it can."""
    try:
        _ = stored.settings if isinstance(stored, Run) else stored.about
    except DraError as error:
        return str(error)
    return None
