"""From paths, or an AnnData in memory, to one tidy data set."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd

from dra_core.errors import DraError
from dra_core.io import cells, droplets, finding, genes, limits, sheets, sources, streams, values
from dra_core.io.archives import Room
from dra_core.io.combining import join_samples
from dra_core.io.formats import h5ad
from dra_core.io.part import Part, row_sums
from dra_core.io.report import KEY, Choices, Notes, Report
from dra_core.io.text import Table, tables_in
from dra_core.progress import Progress, silent, within

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def read(
    paths: Paths,
    choices: Choices | None = None,
    progress: Progress = silent,
    *,
    scratch: Path | None = None,
    room: int = limits.MAX_UNPACKED_BYTES,
) -> ad.AnnData:
    """Open files, folders and archives as one data set: cells by all genes, as sparse float32.

    Several matrices become samples, and sheets about the cells are joined by barcode. `Report.of` the result says
    what was understood, and `choices` changes any guess in it. Archives are unpacked under `scratch`, or the system's
    folder for temporary files, up to `room` bytes, and are gone afterwards.
    """
    notes = Notes(choices or Choices())
    with _found(paths, scratch, room, within(progress, 0, 0.1)) as files:
        found, tables = sources.sort_out(files, notes)
        ends = 0.1 + 0.8 * np.cumsum([0, *(source.size for source in found.values())]) / sum(
            source.size for source in found.values()
        )
        parts = {}
        for number, (name, source) in enumerate(found.items()):
            step = sources.named_progress(within(progress, ends[number], ends[number + 1]), source.shown.name)
            about = notes.about(name if len(found) > 1 else "", step)
            with streams.blamed_on(
                source.shown.name if len(found) == 1 or name in source.shown.name else f"{name}/{source.shown.name}"
            ):
                parts[name] = part = _settled(source.read(about), about, source)
                if len(found) > 1:
                    part.obs = cells.assign_samples(part.obs, name, about)
            notes.report.sources.append(source.shown.name)
        progress(0.9, "Putting it together")
        whole = parts.popitem()[1] if len(parts) == 1 else join_samples(parts, notes)
        return _finished(whole, tables, notes, has_samples=len(found) > 1)


def tidy(data: ad.AnnData, choices: Choices | None = None) -> ad.AnnData:
    """What `read` would give for this object, with the same cells in the same order. The object is left as it is."""
    notes = Notes(choices or Choices(), Report(name="data"))
    part = h5ad.from_memory(data, notes)
    if not (part.matrix.has_canonical_format and part.matrix.data.all()):
        part.matrix = part.matrix.copy()
    return _finished(_settled(part, notes), [], notes, has_samples=False)


def read_sheets(obs: pd.DataFrame, paths: Paths, scratch: Path | None = None) -> tuple[pd.DataFrame, Report]:
    """`obs` with the columns of some label sheets, and a report of how many cells they matched."""
    notes = Notes()
    with _found(paths, scratch, 2**30, silent) as files:
        for file in files:
            with streams.blamed_on(file.name):
                if file.kind not in ("text", "workbook") or not (tables := tables_in(file)):
                    raise DraError("It is not a table. Give a CSV, TSV or Excel sheet with a column of barcodes.")
                obs = sheets.join(obs, max(tables, key=lambda table: len(table.head)), notes)[0]
    return cells.storable(obs), notes.report


@contextmanager
def _found(paths: Paths, scratch: Path | None, room: int, progress: Progress) -> Iterator[list[finding.File]]:
    listed = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    with tempfile.TemporaryDirectory(prefix="dra-", dir=scratch, ignore_cleanup_errors=True) as folder:
        yield finding.find(listed, Room(Path(folder), room), progress)


def _settled(part: Part, notes: Notes, source: sources.Source | None = None) -> Part:
    """One matrix with only its genes and cells, its values known and its names as text.

    Only a matrix from a `source` loses its empty droplets.
    """
    if not all(part.matrix.shape):
        raise DraError(
            f"The matrix is empty: it has {part.matrix.shape[0]:,} cells and {part.matrix.shape[1]:,} genes."
        )
    limits.check_size(*part.matrix.shape)
    genes.keep_expression(part, notes)
    part.matrix.sum_duplicates()
    if not part.matrix.data.all():
        part.matrix.eliminate_zeros()
    part.values = values.settle(part, notes)
    totals = row_sums(part.matrix)
    notes.report.cells += len(totals)
    notes.report.total_counts += float(totals.sum())
    if source and part.values == values.COUNTS:
        droplets.cut_empty(part, totals, notes, source.named_raw)
    part.obs = cells.storable(part.obs.set_axis(genes.as_text(part.obs.index)))
    part.var = genes.name_genes(part.var, notes)
    return part


def _finished(part: Part, tables: list[Table], notes: Notes, has_samples: bool) -> ad.AnnData:
    limits.check_count(len(part.obs), limits.MAX_CELLS, "cells")
    if not part.matrix.nnz:
        raise DraError("The matrix holds only zeros.")
    if repeated := part.obs.index.duplicated().sum():
        notes.remark(f"{repeated:,} cell names occur more than once. They stay different cells, with -1, -2 and so on.")
        part.obs = part.obs.assign(barcode=part.obs.get("barcode", part.obs.index)).set_axis(
            genes.distinct(part.obs.index)
        )
    # A sheet may say which sample a cell is from, or may have a row for each of those samples.
    waiting = [table for table in tables if _join(part, table, notes)]
    if not has_samples:
        part.obs = cells.assign_samples(cells.storable(part.obs), notes.report.name, notes)
    for table in waiting:
        if refusal := _join(part, table, notes):
            if table.file.given and table.sheet is None:
                raise refusal
            notes.set_aside(str(refusal))
    obs = cells.storable(part.obs)
    obs = obs.assign(**cells.sheet_columns(obs, obs["sample"], notes.choices.samples))
    var = cells.storable(genes.make_distinct(part.var, notes))
    part.matrix.sort_indices()
    notes.report.genes = len(var)
    obsm = {name.replace("/", "_"): points for name, points in part.obsm.items() if points.shape[1] > 1}
    return ad.AnnData(
        part.matrix, obs, var, {"dra_values": part.values, KEY: notes.report.model_dump_json()}, obsm=obsm
    )


def _join(part: Part, table: Table, notes: Notes) -> DraError | None:
    """Join a sheet, or say why it could not be."""
    try:
        with streams.blamed_on(table.name):
            part.obs, coordinates = sheets.join(part.obs, table, notes)
    except DraError as refusal:
        return refusal
    part.obsm = coordinates | part.obsm
    return None
