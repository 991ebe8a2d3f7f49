"""A stored data set: counts that never change, cell columns, the user's choices about it, and its cells' names."""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from filelock import FileLock

from dra_core.errors import DraError
from dra_core.io.report import ANTIBODIES
from dra_core.prepare.entries import Entries
from dra_core.prepare.values import LogScale, as_counts, depths
from dra_core.store import counts
from dra_core.store.files import FORMAT, Damaged, Stored, new_id, read_versioned, reading
from dra_core.store.log import Log
from dra_core.store.names import Names

if TYPE_CHECKING:
    from anndata import AnnData


class Dataset(Stored):
    """All but `load` is quick enough for a page. Cells are everywhere numbered by their row here."""

    @cached_property
    def about(self) -> dict[str, Any]:
        """What was fixed at import."""
        return read_versioned(self.path("dataset.json"), "cells", "genes", "values", "sample", "embeddings", "created")

    @property
    def n_cells(self) -> int:
        return self.about["cells"]

    @property
    def n_genes(self) -> int:
        return self.about["genes"]

    @property
    def values(self) -> str:
        """What the matrix holds: "counts", "normalised" or "log"."""
        return self.about["values"]

    @property
    def sample(self) -> str | None:
        """The name of the bundled sample that this is, if it is one."""
        return self.about["sample"]

    @property
    def info(self) -> dict[str, Any]:
        """The choices that can change, such as "title", "labels" and "filter"."""
        merged: dict[str, Any] = {}
        for entry in self._info.read():
            merged |= entry.get("values", {})
        return merged

    def update(self, **changes: Any) -> None:
        """Changes entries of `info`, which may be anything that JSON can hold."""
        self._info.append({"event": "changed", "values": changes})

    def check_info(self) -> None:
        """Refuses while one of the user's choices may have been lost without their knowing."""
        if self._info.damaged():
            raise Damaged(
                "The stored file info.jsonl is damaged, so a choice about this data set may be lost. "
                "See the notice at the top of the app."
            )

    @property
    def _info(self) -> Log:
        return Log(self.path("info.jsonl"))

    @property
    def title(self) -> str:
        return self.info.get("title", "Untitled")

    @property
    def labels(self) -> str | None:
        """The cell column that holds known cell types, if any."""
        return self.info.get("labels")

    @property
    def names(self) -> Names:
        return Names(Log(self.path("names.jsonl")), self.n_cells)

    @property
    def obs(self) -> pd.DataFrame:
        """The cell columns. The table is shared between callers: copy it before changing it."""
        return self._shared_table("obs")

    @property
    def var(self) -> pd.DataFrame:
        """The gene columns, indexed by gene name and shared like `obs`."""
        return self._shared_table("var")

    def _shared_table(self, name: str) -> pd.DataFrame:
        return _table(self, name, self._changed(name))

    def _changed(self, name: str) -> int:
        with reading(self.path(f"{name}.parquet")) as path:
            return path.stat().st_mtime_ns

    @property
    def columns_changed(self) -> int:
        """When the cell columns last changed, so that nothing cached outlives them."""
        return self._changed("obs")

    def lock(self) -> FileLock:
        """Hold this to read and then change `info` or the columns as one act."""
        return self._info.lock()

    def set_columns(self, columns: dict[str, Any]) -> None:
        """Adds or replaces cell columns, each with a value for every cell. None removes a column."""
        with self.lock():
            removed = [name for name, column in columns.items() if column is None]
            self.save("obs", _storable(self.table("obs").assign(**columns).drop(columns=removed)))

    @property
    def _embedding_files(self) -> dict[str, str | int]:
        imported = {name: number for number, name in enumerate(self.about["embeddings"])}
        return {name: file for name, file in (imported | self.info.get("embeddings", {})).items() if file is not None}

    @property
    def embeddings(self) -> list[str]:
        """The names of the embeddings that came with the file or with a sheet."""
        return list(self._embedding_files)

    def embedding(self, name: str) -> np.ndarray:
        return self.array(f"embeddings/{self._embedding_files[name]}")

    def set_embedding(self, name: str, points: np.ndarray | None) -> None:
        """Adds an embedding with a row for every cell. None removes one."""
        with self.lock():
            file = None if points is None else new_id()
            if file:
                self.save(f"embeddings/{file}", np.asarray(points, np.float32))
            self.update(embeddings=self.info.get("embeddings", {}) | {name: file})

    @property
    def antibodies(self) -> pd.DataFrame | None:
        """The raw counts of any antibodies, NaN in cells that were not stained. Shared like `obs`."""
        return self._shared_table(ANTIBODIES) if self.has(ANTIBODIES) else None

    def obsm(self, cells: np.ndarray) -> dict[str, Any]:
        """The embeddings and antibodies of these cells, as AnnData holds them."""
        found: dict[str, Any] = {name: self.embedding(name)[cells] for name in self.embeddings}
        return found if self.antibodies is None else found | {ANTIBODIES: self.antibodies.iloc[cells]}

    @property
    def _counts(self) -> counts.OnDisk | counts.InMemory:
        return counts.HELD.get(self.folder) or counts.OnDisk(self.path(counts.FILE))

    def hold(self, matrix: sp.csr_matrix, rows: np.ndarray) -> None:
        """Answers from `matrix`, which has the cells `rows`, in place of the stored one. No other cell can be read."""
        counts.HELD[self.folder] = counts.InMemory(matrix, rows, self.n_cells)

    def totals(self) -> np.ndarray:
        """Each cell's sum over all genes, on a linear scale."""
        return self.array("totals")

    def log_scale(self, cells: np.ndarray) -> LogScale:
        """What log-normalises the cells with these indices."""
        return LogScale(self.values, self.totals()[cells])

    def log_entries(self, cells: np.ndarray) -> Iterator[Entries]:
        """The log-normalised values of the cells with these rising indices, from the disk. Not for pages."""
        return self.log_scale(cells).over(self._counts.entries(cells))

    def genes(self, names: Sequence[str]) -> np.ndarray:
        """The stored values of these genes, dense, cells by genes."""
        found = self.var.index.get_indexer(pd.Index(names))
        if (found < 0).any():
            raise DraError(f"This data set has no gene {names[int(found.argmin())]}.")
        return self._counts.genes(found.tolist())

    def load(self, cells: np.ndarray | None = None) -> "AnnData":
        """All cells, or those with these rising indices, with all genes. For jobs and queries only."""
        from anndata import AnnData

        wanted = np.arange(self.n_cells) if cells is None else cells
        return AnnData(
            self._counts.cells(wanted),
            obs=self.obs.iloc[wanted].copy(),
            var=self.var.copy(),
            obsm=self.obsm(wanted),
            uns={"dra_values": self.values},
        )


@lru_cache(maxsize=16)
def _table(dataset: Dataset, name: str, changed: int) -> pd.DataFrame:
    return dataset.table(name)


def _storable(table: pd.DataFrame) -> pd.DataFrame:
    """Parquet wants one type in a column, and only brings back categories that are text."""
    table = table.rename(columns=str)
    for name, column in table.items():
        if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.inferred_type == "string":
            continue
        if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.astype(str).is_unique:
            table[name] = column.cat.rename_categories(str)
        elif not pd.api.types.is_numeric_dtype(column):
            table[name] = column.astype(object).map(str, na_action="ignore").astype("category")
    return table


def write_dataset(folder: Path, data: "AnnData", sample: str | None, info: dict[str, Any]) -> None:
    """Fills a new folder with all but the matrix."""
    folder.mkdir()
    dataset, values = Dataset(folder), data.uns["dra_values"]
    dataset.save("obs", _storable(data.obs))
    dataset.save("var", _storable(data.var))
    blocks = (as_counts(data, slice(first, first + counts.BLOCK)) for first in range(0, data.n_obs, counts.BLOCK))
    dataset.save("totals", np.concatenate([depths(block) for block in (blocks if values == "log" else [data.X])]))
    embeddings = [name for name in data.obsm if name != ANTIBODIES]
    if ANTIBODIES in data.obsm:
        dataset.save(
            ANTIBODIES, pd.DataFrame(data.obsm[ANTIBODIES], data.obs_names, dtype=np.float32).rename(columns=str)
        )
    for number, name in enumerate(embeddings):
        dataset.save(f"embeddings/{number}", np.asarray(data.obsm[name], np.float32))
    dataset.update(**info)
    about = {"cells": data.n_obs, "genes": data.n_vars, "values": values, "embeddings": embeddings}
    dataset.save("dataset", {"format": FORMAT, "created": time.time(), "sample": sample} | about)
