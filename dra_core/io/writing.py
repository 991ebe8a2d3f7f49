"""Writing HDF5 so that a full disk is an ordinary `OSError`. Left to meet one itself, the library crashes."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py

if TYPE_CHECKING:
    from anndata import AnnData


class _Uncomplaining(io.FileIO):
    """Keeps its first error to itself and writes no more, so that HDF5 can still close the file."""

    error: OSError | None = None

    def write(self, content: Any) -> int:
        left = memoryview(content).cast("B")
        while left and not self.error:
            left = left[self._attempt(super().write, left) :]
        return memoryview(content).nbytes

    def truncate(self, size: int | None = None) -> int:
        return self._attempt(super().truncate, size)

    def _attempt(self, act: Callable[[Any], int], argument: Any) -> int:
        try:
            return act(argument)
        except OSError as error:
            self.error = self.error or error.with_traceback(None)
            return 0


@contextmanager
def new_hdf5(path: Path, **options: Any) -> Iterator[h5py.File]:
    """An empty file. If it could not be written, that is raised at the end."""
    with _Uncomplaining(path, "w+") as raw:
        try:
            with h5py.File(raw, "w", **options) as file:
                yield file
        finally:
            if raw.error:
                raise raw.error


def write_h5ad(data: "AnnData", path: Path) -> None:
    """As anndata's own, for data without `raw` or graphs."""
    from anndata.io import write_elem

    data.strings_to_categoricals()
    with new_hdf5(path) as file:
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        for name in ("X", "obs", "var"):
            write_elem(file, name, getattr(data, name))
        for name in ("obsm", "layers", "uns"):  # newer anndata lists X among the layers, as None
            write_elem(file, name, {key: value for key, value in getattr(data, name).items() if key is not None})
