"""The marker genes of any grouping of a run's cells, and the names that they suggest for its clusters.

Those of its own Leiden clusters are stored with the run under the fingerprint of their inputs, so a change of the
samples, the method or the bundled knowledge makes new ones.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Self

import numpy as np
import pandas as pd

from dra_core import plots
from dra_core.analysis import cell_types, marker_lists, markers, names
from dra_core.prepare import species
from dra_core.prepare.entries import Entries
from dra_core.store import Dataset, Run
from dra_core.store.fingerprints import fingerprint, partition
from dra_core.study.cells import Cells, cells_of, stored
from dra_core.study.clusters import Clustering
from dra_core.study.design import design_of

EDITION = 2
"""Raised when the same cells come to give other markers or names."""


@dataclass(frozen=True)
class Knowledge:
    """What names are suggested from. A species or tissues that the user has not given are guessed."""

    lists: str = ""
    """The user's own marker lists as they typed them, in place of the bundled tree."""
    species: str | None = None
    tissues: tuple[str, ...] | None = None

    @classmethod
    def chosen(cls, dataset: Dataset) -> Self:
        info = dataset.info
        return cls(info.get("marker_lists", ""), info.get("species"), tuple(info.get("tissues") or ()) or None)


def samples_of(dataset: Dataset) -> str | None:
    """The column within whose groups cells are compared."""
    design = design_of(dataset)
    return design.sample or design.donor or design.batch or design.condition


def of_groups(cells: Cells, groups: plots.Groups) -> pd.DataFrame:
    """The table of `analysis.markers.markers`. A change of names alone reuses it."""
    canonical, first_cells = _canonical(groups.codes)
    table = _of_partition(cells, samples_of(cells.dataset), canonical.tobytes())
    named = table["group"].cat.rename_categories([groups.names[code] for code in groups.codes[first_cells]])
    return table.assign(group=named.cat.set_categories(groups.names))


@lru_cache(maxsize=64)
def suggestions(cells: Cells, clustering: Clustering, knowledge: Knowledge, samples: str | None) -> pd.DataFrame:
    """A row of `analysis.names.suggest` for each cluster, in order."""
    run, (canonical, first_cells) = clustering.run, _canonical(clustering.numbers)

    def make() -> pd.DataFrame:
        table = _of_partition(cells, samples, canonical.tobytes())
        return cells.ask(suggest, run.dataset, table, np.bincount(canonical), knowledge)

    usual = knowledge == Knowledge() and _are_leiden(run, canonical)
    table = _kept(run, _suggestions_name(run, samples), make) if usual else make()
    clusters = clustering.numbers[first_cells]
    return table.assign(group=clusters.astype(str)).iloc[np.argsort(clusters)].reset_index(drop=True)


def work_out(run: Run, values: Iterable[Entries]) -> None:
    """Stores the markers and suggestions of a run's own clusters, from its cells' log-normalised `values`."""
    samples, groups = samples_of(run.dataset), _canonical(run.array("leiden"))[0]
    if run.has(name := markers_name(run, samples)):
        table = run.table(name)
    else:
        run.save(name, table := find(run, groups, samples, values))
    if not run.has(suggested := _suggestions_name(run, samples)):
        run.save(suggested, suggest(run.dataset, table, np.bincount(groups), Knowledge()))


def markers_name(run: Run, samples: str | None) -> str:
    return "markers-" + fingerprint(EDITION, partition(_samples(run, samples)))[:12]


def _suggestions_name(run: Run, samples: str | None) -> str:
    return "suggestions-" + fingerprint(markers_name(run, samples), _bundled())[:12]


@cache
def _bundled() -> str:
    return fingerprint(cell_types.FILE.read_text(encoding="utf-8"))


def _samples(run: Run, column: str | None) -> pd.Series | None:
    return run.dataset.obs[column].iloc[cells_of(run.dataset, run).rows] if column else None


def _kept(run: Run, name: str, make: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    if run.has(name):
        return run.table(name)
    table = make()
    with suppress(OSError):  # a full disk must not hide the map
        run.save(name, table)
    return table


def _canonical(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Groups numbered in the order of their first cells, and those cells."""
    canonical = pd.factorize(codes)[0].astype(np.int32)
    highest_so_far = np.maximum.accumulate(canonical)
    return canonical, np.flatnonzero(np.diff(highest_so_far, prepend=-1))


def _are_leiden(run: Run, canonical: np.ndarray) -> bool:
    return np.array_equal(canonical, _canonical(stored(run, "leiden"))[0])


@lru_cache(maxsize=8)
def _of_partition(cells: Cells, samples: str | None, canonical: bytes) -> pd.DataFrame:
    run, groups = cells.run, np.frombuffer(canonical, np.int32)
    assert run is not None

    def make() -> pd.DataFrame:
        return cells.ask(find, run, groups, samples)

    return _kept(run, markers_name(run, samples), make) if _are_leiden(run, groups) else make()


def find(run: Run, groups: np.ndarray, samples: str | None, values: Iterable[Entries] | None = None) -> pd.DataFrame:
    """A query: each group against the other cells of its samples."""
    values = run.dataset.log_entries(run.cells) if values is None else values
    return markers.markers(values, groups, run.dataset.var.index, _samples(run, samples))


def compare(run: Run, first: np.ndarray, second: np.ndarray | None) -> pd.DataFrame:
    """A query: the cells of one mask against those of another, or against the rest."""
    return markers.compare(run.dataset.log_entries(run.cells), first, second, run.dataset.var.index)


def suggest(dataset: Dataset, table: pd.DataFrame, sizes: np.ndarray, knowledge: Knowledge) -> pd.DataFrame:
    """A query: names for the groups of a marker table."""
    lists = marker_lists.parse(knowledge.lists, spellings(dataset)) if knowledge.lists else None
    ids = dataset.var.get("gene_id", ())
    return names.suggest(table, sizes, ids, species=knowledge.species, tissues=knowledge.tissues, lists=lists)


def spellings(dataset: Dataset) -> list[str]:
    """The names by which a user's list can mean a gene: the file's own, and today's symbols."""
    genes = dataset.var.index
    return [*genes, *species.symbols(genes, dataset.var.get("gene_id", ()))]
