"""A run as the user has arranged it: the chosen clusters, their markers and suggestions, and the names given."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from dra_core import plots
from dra_core.analysis.names import UNSURE
from dra_core.workspace.exploring.cells import ANSWERS, Ask, Cells, cells_of, here, stored
from dra_core.workspace.run import Run

METHODS = {"leiden": "Leiden", "kmeans": "k-means"}


def view_of(run: Run, ask: Ask = here) -> "View":
    """The finished run with the user's present choices and names."""
    info = run.dataset.info
    chosen = info.get(f"clusters-{run.id}", {})
    choices = chosen.get("method", "leiden"), chosen.get("coarseness", 0), chosen.get("count")
    return _view(
        run, cells_of(run.dataset, run, ask), *choices, info.get("marker_lists", ""), run.dataset.names.version
    )


@dataclass(frozen=True)
class View:
    """It never changes: after `choose` or an edit of the names, `view_of` gives a new one."""

    run: Run
    cells: Cells
    method: str
    coarseness: int
    count: int | None
    """The number of k-means clusters; None is as many as the run's own Leiden clusters."""
    lists: str
    """The user's own marker lists as they typed them, or nothing for the bundled ones."""
    edits: int

    @property
    def ask(self) -> Ask:
        return self.cells.ask

    @property
    def labels(self) -> str | None:
        """The cell column of known cell types, if any."""
        return self.cells.labels

    def choose(self, **changes: Any) -> None:
        """Stores another `method`, `coarseness` or `count` for this run."""
        chosen = {"method": self.method, "coarseness": self.coarseness, "count": self.count} | changes
        self.run.dataset.update(**{f"clusters-{self.run.id}": chosen})

    def using(self, method: str) -> "View":
        """The same view by the other kind of clusters."""
        return _view(*vars(replace(self, method=method)).values())

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each cell's cluster."""
        level = self.coarseness if self.method == "leiden" else self.count
        name = f"{self.method}={level}" if level else self.method
        if level and not self.run.has(name):
            self.run.save(name, self.ask(f"{ANSWERS}:recluster", self.run, self.method, level))
        return stored(self.run, name)

    @cached_property
    def suggestions(self) -> pd.DataFrame:
        """A row of `analysis.names.suggest` for each cluster, in order."""
        return _suggestions(self.run, self.ask, self.numbers.astype(np.int32).tobytes(), self.lists)

    @cached_property
    def given(self) -> pd.Categorical:
        """The name that the user has given to each cell, or NaN."""
        return self.run.dataset.names.current()[self.cells.rows]

    @cached_property
    def cluster_names(self) -> list[str]:
        """For each cluster the name that more than half of its cells have, or nothing."""
        width = len(self.given.categories) + 1
        pairs = self.numbers.astype(np.int64) * width + self.given.codes + 1
        shared = np.bincount(pairs, minlength=(self.numbers.max() + 1) * width).reshape(-1, width)
        names = ["", *self.given.categories]
        return [names[row.argmax()] if 2 * row.max() > row.sum() else "" for row in shared]

    @cached_property
    def _guesses(self) -> list[str]:
        return [f"{number}: {name}{'?' * (name != UNSURE)}" for number, name in enumerate(self.suggestions["name"])]

    @cached_property
    def numbered(self) -> plots.Groups:
        """The clusters by number, with their given names. This needs no markers, so it is quick at any size."""
        names = [f"{number}: {name}" if name else str(number) for number, name in enumerate(self.cluster_names)]
        return plots.Groups(self.numbers, tuple(names), plots.palette(len(names)), f"{METHODS[self.method]} clusters")

    @cached_property
    def clusters(self) -> plots.Groups:
        """The same, where a cluster with no name has the suggested one and a question mark."""
        each = zip(self.cluster_names, self.numbered.names, self._guesses, strict=True)
        return replace(self.numbered, names=tuple(known if name else guess for name, known, guess in each))

    @cached_property
    def types(self) -> plots.Groups:
        """Each cell's given name or, where it has none, its cluster. They are listed in the order of the clusters."""
        given = list(self.given.categories)
        places = {name: place for place, name in enumerate(dict.fromkeys([*given, *self._guesses]))}
        of_cluster = np.array([places[guess] for guess in self._guesses])
        codes = np.where(self.given.codes >= 0, self.given.codes, of_cluster[self.numbers])
        sizes = np.bincount(codes, minlength=len(places))
        present = np.flatnonzero(sizes)
        order = present[np.argsort(np.bincount(codes, self.numbers)[present] / sizes[present], kind="stable")]
        renumbered = np.zeros(len(places), np.int32)
        renumbered[order] = np.arange(len(order))
        names = [list(places)[place] for place in order]
        colours = self._colours(given, [name for name in names if name not in given])
        return plots.Groups(renumbered[codes], tuple(names), tuple(colours[name] for name in names), "Cell types")

    def _colours(self, given: list[str], guessed: list[str]) -> dict[str, str]:
        """A name takes the colour of the same label, or else the one its cells had when it was given, if it is free."""
        dataset, wishes = self.run.dataset, list[tuple[str, str]]()
        if self.labels and self.labels in dataset.obs:
            known = self.cells.grouping(self.labels)
            wishes += zip(known.names, known.colours, strict=True)
        wishes += [*dataset.info.get("colours", {}).items(), *zip(self._guesses, self.clusters.colours, strict=True)]
        colours: dict[str, str] = {}
        for name, colour in wishes:
            if name in given + guessed and name not in colours and colour not in colours.values():
                colours[name] = colour
        spare = plots.palette(2 * len(given + guessed))
        free = iter([*(colour for colour in spare if colour not in colours.values()), *spare])
        return {name: colours.get(name) or next(free) for name in given + guessed}

    def name(self, names: Mapping[str, np.ndarray], note: str) -> None:
        """Gives each name to a mask of the run's cells, as one step for undo. The empty name takes names away."""
        dataset = self.run.dataset
        colours = {
            name: self.types.colours[np.bincount(self.types.codes[mask]).argmax()]
            for name, mask in names.items()
            if name and name not in self.given.categories and mask.any()
        }
        older = {name: colour for name, colour in dataset.info.get("colours", {}).items() if name not in colours}
        dataset.update(colours=older | colours)
        dataset.names.assign({name: self.cells.rows[mask] for name, mask in names.items()}, note)

    def unaccepted(self) -> dict[str, np.ndarray]:
        """The suggested names, each with the cells that would get it: those of its clusters that have no name yet."""
        suggested = self.suggestions["name"].to_numpy()
        wanted = {name: (suggested == name)[self.numbers] & (self.given.codes < 0) for name in dict.fromkeys(suggested)}
        return {name: mask for name, mask in wanted.items() if name != UNSURE and mask.any()}

    def markers(self, groups: plots.Groups) -> pd.DataFrame:
        """The table of `analysis.markers.markers` for `clusters` or `types`. A change of names alone reuses it."""
        partition, firsts = _canonical(groups.codes)
        table = _markers(self.run, self.ask, partition.tobytes())
        named = table["group"].cat.rename_categories([groups.names[code] for code in groups.codes[firsts]])
        return table.assign(group=named.cat.set_categories(groups.names))


_view = lru_cache(maxsize=32)(View)


def _canonical(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Groups numbered in the order of their first cells, and those cells."""
    partition = pd.factorize(codes)[0].astype(np.int32)
    return partition, np.flatnonzero(np.diff(np.maximum.accumulate(partition), prepend=-1))


@lru_cache(maxsize=16)
def _markers(run: Run, ask: Ask, partition: bytes) -> pd.DataFrame:
    groups, leiden = np.frombuffer(partition, np.int32), stored(run, "leiden")
    own, firsts = _canonical(leiden)
    if not np.array_equal(groups, own):
        return ask(f"{ANSWERS}:find_markers", run, groups)
    table = run.table("markers")
    return table.assign(group=table["group"].cat.reorder_categories(leiden[firsts].astype(str)))


@lru_cache(maxsize=64)
def _suggestions(run: Run, ask: Ask, clusters: bytes, lists: str) -> pd.DataFrame:
    numbers = np.frombuffer(clusters, np.int32)
    if not lists and np.array_equal(numbers, stored(run, "leiden")):
        return run.table("suggestions")
    partition, firsts = _canonical(numbers)
    table = ask(f"{ANSWERS}:suggest", _markers(run, ask, partition.tobytes()), lists)
    return table.assign(group=numbers[firsts].astype(str)).iloc[np.argsort(numbers[firsts])].reset_index(drop=True)
