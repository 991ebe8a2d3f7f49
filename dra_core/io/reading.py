"""From paths, or an AnnData in memory, to one tidy data set."""

import os
from collections.abc import Iterable
from pathlib import Path

import anndata as ad

from dra_core.io import cells, genes, values
from dra_core.io.formats import h5ad
from dra_core.io.part import Part, row_sums
from dra_core.io.report import KEY, Choices, Notes
from dra_core.progress import Progress, silent

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def read(paths: Paths, choices: Choices | None = None, progress: Progress = silent) -> ad.AnnData:
    """Open files as one data set."""
    path = Path(paths) if isinstance(paths, str | os.PathLike) else Path(next(iter(paths)))
    notes = Notes(choices or Choices())
    return _finish(h5ad.read(path, notes), path.stem, notes)


def tidy(data: ad.AnnData, choices: Choices | None = None) -> ad.AnnData:
    """What `read` would give for this object."""
    notes = Notes(choices or Choices())
    return _finish(h5ad.from_memory(data, notes), "data", notes)


def _finish(part: Part, name: str, notes: Notes) -> ad.AnnData:
    genes.keep_expression(part, notes)
    kind = values.settle(part, notes)
    var = genes.make_distinct(cells.storable(genes.name_genes(part.var, notes)), notes)
    obs = cells.assign_samples(
        cells.storable(part.obs.set_axis(genes.distinct(genes.as_text(part.obs.index)))), name, notes
    )
    report = notes.report
    report.name, (report.cells, report.genes), report.total_counts = (
        name,
        part.matrix.shape,
        row_sums(part.matrix).sum(),
    )
    return ad.AnnData(part.matrix, obs, var, {"dra_values": kind, KEY: report.model_dump_json()}, obsm=part.obsm)
