"""A whole analysis as one file: a data set, its names and its finished runs. docs/analysis.md has the format.

The file may come from anybody. It holds only arrays, tables and JSON, which are checked before anything is stored,
and the counts travel as plain arrays because an HDF5 file can point at other files.
"""

import errno
import json
import shutil
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from dra_core import atomic
from dra_core.errors import Cancelled, DraError
from dra_core.features import registry, training
from dra_core.features.importing.drafts import Draft
from dra_core.io import limits
from dra_core.jobs.kinds import Kind
from dra_core.prepare.entries import PIECE
from dra_core.prepare.qc import Filter
from dra_core.progress import Progress, silent, within
from dra_core.store import files
from dra_core.store.dataset import Dataset
from dra_core.store.run import Run
from dra_core.store.workspace import Workspace

if TYPE_CHECKING:
    from anndata import AnnData

SUFFIX = ".dra"
MANIFEST = "dra-analysis.json"
_KEPT = (".json", ".jsonl", ".npz", ".parquet", ".safetensors")
_KINDS = [name for name, kind in registry.KINDS.items() if kind.archived]
_COUNTS = ("data", "indices", "indptr")


def write_analysis(run: Run, path: Path, progress: Progress = silent) -> None:
    """Writes the data set of `run` with all its finished runs. The file opens at the training run `run`."""
    dataset = run.dataset
    runs = [one for one in Workspace.of(run).runs(dataset)[::-1] if one.kind in _KINDS and one.status.state == "done"]
    progress(0, "Reading the counts")
    counts = dataset.load().X
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(
            MANIFEST, json.dumps({"format": files.FORMAT, "runs": [one.id for one in runs], "opens": run.id})
        )
        for folder, stored in {"dataset": dataset, **{f"runs/{one.id}": one for one in runs}}.items():
            for file in atomic.files_in(stored.folder):
                if file.suffix in _KEPT and atomic.PARTIAL not in str(file):
                    archive.write(file, f"{folder}/{file.relative_to(stored.folder).as_posix()}")
        for number, name in enumerate(_COUNTS):
            progress(0.2 + 0.4 * number, "Packing the counts")
            with archive.open(f"counts/{name}.npy", "w", force_zip64=True) as member:
                np.save(member, _narrowed(getattr(counts, name)), allow_pickle=False)


def _narrowed(array: np.ndarray) -> np.ndarray:
    """In the smallest type that holds every value exactly, which leaves a third as much to compress."""
    largest = array.max(initial=0)
    if largest >= 2**16 or array.min(initial=0) < 0:
        return array
    small = array.astype(np.min_scalar_type(int(largest)))
    pieces = (slice(start, start + PIECE) for start in range(0, len(array), PIECE))
    return small if all(np.array_equal(small[piece], array[piece]) for piece in pieces) else array


def is_analysis(path: Path) -> bool:
    """Whether this is such a file, or claims to be by its name."""
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist() or path.suffix.lower() == SUFFIX
    except (OSError, zipfile.BadZipFile, NotImplementedError, UnicodeError):
        return path.suffix.lower() == SUFFIX and path.is_file()


def open_analysis(workspace: Workspace, path: Path, progress: Progress = silent) -> Run:
    """Adds the file's data set and runs to the workspace, and gives the run to show. A failure leaves nothing."""
    upload = workspace.scratch("uploads")
    folder = upload / f"{atomic.PARTIAL}analysis"  # so it is swept if this process is ended
    try:
        try:
            _unpack(workspace, path, folder, within(progress, 0, 0.6))
            progress(0.6, "Checking the analysis")
            manifest = files.read_versioned(folder / MANIFEST, "runs", "opens")
            source, runs = (
                Dataset(folder / "dataset"),
                [Run(files.inside(folder / "runs", id)) for id in manifest["runs"]],
            )
            data = _checked_data(source, folder / "counts")
            for run in runs:
                _check_run(run, source.n_cells)
            _require(any(run.id == manifest["opens"] and run.kind == training.KIND.name for run in runs))
        except Exception as error:
            if not _means_damage(error):
                raise
            raise DraError(
                f"{path.name} is not a whole DR-A Studio analysis: it is damaged or was cut short. Ask for it again."
            ) from error
        progress(0.7, "Storing the analysis")
        return _store(workspace, source, data, runs)[manifest["opens"]]
    finally:
        atomic.remove(upload)


def opening(draft: Draft, path: Path) -> Run:
    """A job, not yet submitted, for `open_analysis`. It is an import, like those of `importing.queued`."""
    return draft.workspace.new_run(KIND.name, params={"draft": draft.id, "path": str(path)})


def job(run: Run, progress: Progress) -> None:
    run.save("opened", {"run": open_analysis(Workspace.of(run), Path(run.params["path"]), progress).id})


def _means_damage(error: Exception) -> bool:
    """Not so for a limit, a full disk or the user's cancelling, which have their own words."""
    ours = isinstance(error, DraError | Cancelled | MemoryError) and not isinstance(error, files.Damaged)
    return not ours and (isinstance(error, FileNotFoundError) or getattr(error, "errno", None) in (None, errno.EINVAL))


def _unpack(workspace: Workspace, path: Path, folder: Path, progress: Progress) -> None:
    with zipfile.ZipFile(path) as archive:
        limits.check_count(len(archive.infolist()), limits.MAX_FILES, "files")
        _check_index(archive)
        members = [member for member in archive.infolist() if member.filename.endswith((*_KEPT, ".npy"))]
        size = sum(member.file_size for member in members)
        limits.check_memory(size)
        workspace.check_room(size)
        done = 0
        for member in members:
            progress(done / max(size, 1), "Unpacking the analysis")
            file = Path(archive.extract(member, folder))
            done += member.file_size
            if file.suffix == ".npz":
                with zipfile.ZipFile(file) as inner:
                    _require(sum(array.file_size for array in inner.infolist()) <= member.file_size)


def _check_index(archive: zipfile.ZipFile) -> None:
    """A zip's index has no checksum, and a file that it misnames or skips would merely be left out."""
    for member in archive.infolist():
        _require(not member.comment)  # a wrong length of one would swallow the next entries
        archive.open(member).close()  # this compares the name with its copy before the content


def _checked_data(source: Dataset, folder: Path) -> "AnnData":
    from anndata import AnnData

    limits.check_size(source.n_cells, source.n_genes)
    values, indices, pointers = (np.load(folder / f"{name}.npy", allow_pickle=False) for name in _COUNTS)
    counts = sp.csr_matrix((values, indices, pointers), shape=(source.n_cells, source.n_genes), dtype=np.float32)
    counts.check_format(full_check=True)
    _require(np.isfinite(values).all() and values.min(initial=0) >= 0)
    data = AnnData(
        counts,
        obs=source.table("obs"),
        var=source.table("var"),
        obsm=source.obsm(np.arange(source.n_cells)),
        uns={"dra_values": source.values},
    )
    _require(source.values in ("counts", "normalised", "log") and data.var_names.is_unique)
    source.check_info()
    _require(isinstance(source.title, str) and source.labels in (None, *data.obs))
    _require(all(isinstance(name, str) for name in source.names.current().categories))
    Filter.model_validate(source.info.get("filter") or {})
    for feature in registry.FEATURES:
        feature.check(source)
    return data


def _check_run(run: Run, n_cells: int) -> None:
    _require(run.kind in _KINDS and run.status.state == "done")
    _require(isinstance(run.created, float) and isinstance(run.params, dict))
    if run.has("cells"):
        _require(run.cells.dtype.kind == "i" and (np.diff(run.cells, prepend=-1, append=n_cells) > 0).all())
    if run.kind == training.KIND.name:
        cells = len(run.cells)
        _require(run.array("codes").shape == (cells, run.settings.k) and run.array("map").shape == (cells, 2))
        for clusters in (run.array("leiden"), run.array("kmeans")):
            _require(clusters.shape == (cells,) and 0 <= clusters.min() <= clusters.max() < cells)
        for path in run.folder.glob("suggestions-*.parquet"):
            _require(len(run.table(path.stem)) == run.array("leiden").max() + 1)


def _require(condition: Any) -> None:
    if not condition:
        raise ValueError("The parts of the analysis do not fit together.")


def _store(workspace: Workspace, source: Dataset, data: "AnnData", runs: list[Run]) -> dict[str, Run]:
    """The stored runs by their ids in the file. They get new ones, so the same file can be opened twice."""
    ids = {run.id: files.new_id() for run in runs}

    def renamed(value: Any) -> Any:
        return ids.get(value, value) if isinstance(value, str) else value

    # Never stored as a bundled sample, whatever it claims: a shared server gives one visitor's runs on those to all.
    dataset = workspace.add_dataset(data, source.title)
    try:
        info = {key: value for key, value in source.info.items() if key not in ("title", "embeddings")}  # stored anew
        dataset.update(**{"-".join(map(renamed, key.split("-"))): value for key, value in info.items()})
        for file in (*source.folder.iterdir(), *source.folder.glob("sheets/*")):
            name = file.relative_to(source.folder).as_posix()
            if file.is_file() and file.suffix in _KEPT and not dataset.path(name).exists():
                with atomic.appearing(dataset.path(name)) as partial:
                    shutil.copyfile(file, partial)
        params = {run.id: {key: renamed(value) for key, value in run.params.items()} for run in runs}
        return {run.id: workspace.adopt_run(run.folder, dataset, ids[run.id], params=params[run.id]) for run in runs}
    except BaseException:
        workspace.delete(dataset)
        raise


KIND = Kind("opening", "Analyses being opened", job, archived=False)
