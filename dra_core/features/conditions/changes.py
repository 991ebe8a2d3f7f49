"""The job that compares every cell type between two conditions, by pseudobulk.

Each type's results are stored under the fingerprint of its own inputs, so they outlast changes to the other types.
"""

from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import scipy.sparse as sp

from dra_core.analysis import pathways
from dra_core.analysis.conditions import expression_changes
from dra_core.analysis.contrasts import Contrast
from dra_core.analysis.linear_models import Model
from dra_core.features.conditions import cell_types
from dra_core.jobs.kinds import Kind
from dra_core.jobs.machine import cores
from dra_core.prepare.values import as_counts
from dra_core.progress import Progress, within
from dra_core.store import Run, Workspace
from dra_core.store.counts import BLOCK
from dra_core.store.fingerprints import fingerprint
from dra_core.study import pathways as stored_sets
from dra_core.study.samples import sampling
from dra_core.study.view import View


@dataclass(frozen=True, eq=False)
class Question:
    """How one cell type changes from the control."""

    cell_type: str
    contrast: Contrast
    cells: np.ndarray
    """Those that are compared, as rows of the data set."""
    places: np.ndarray
    """For each of them its place among the contrast's samples."""
    are_counts: bool

    @property
    def possible(self) -> bool:
        return min(self.contrast.sides) > 0

    @property
    def tested(self) -> bool:
        return self.contrast.replicated and self.are_counts

    @property
    def title(self) -> str:
        return f"{self.cell_type}: {against(self.contrast.treated, self.contrast.control)}"

    @cached_property
    def key(self) -> str:
        """Which cells are compared, in which samples, on which side and allowing for what. Names are no input."""
        model = self.contrast.model
        sides = model.treated, model.blocks, model.covariates.round(6).tolist()
        return fingerprint(self.cells, self.places, *sides)[:20]


def against(treated: str, control: str) -> str:
    """For titles, and so for the names of files."""
    return f"{treated} against {control} (positive is higher in {treated})"


def conditions(view: View) -> list[str]:
    """Those that can be compared with the design's control."""
    return sampling(view.cells, view.design).conditions[1:] if view.design.compared else []


def questions(view: View, treated: str) -> list[Question]:
    """One for each type that has cells, whether or not it has enough."""
    return _questions(view, treated, cell_types.chosen(view))


@lru_cache(maxsize=256)
def _questions(view: View, treated: str, chosen: str) -> list[Question]:
    found, types, asked = sampling(view.cells, view.design), cell_types.of(view), []
    for code, (name, sizes) in enumerate(zip(types.names, cell_types.sizes(types, found.codes).T, strict=False)):
        if sizes.any():
            contrast = found.contrast(treated, sizes)
            places = np.full(len(sizes) + 1, -1)
            places[contrast.rows] = np.arange(len(contrast.rows))
            own = np.flatnonzero(types.codes == code)
            own = own[places[found.codes[own]] >= 0]
            cells = view.cells.rows[own], places[found.codes[own]]
            asked.append(Question(name, contrast, *cells, view.dataset.values == "counts"))
    return asked


def _inputs(view: View, treated: str) -> str:
    keys = sorted(asked.key for asked in questions(view, treated) if asked.possible)
    return fingerprint(keys, stored_sets.chosen(view.dataset))


def find(view: View, treated: str) -> Run | None:
    """The job that was started for the types, the design and the gene sets as they now stand, if any."""
    return KIND.find(view.dataset, _inputs(view, treated))


def new(view: View, treated: str) -> Run:
    """A job, not yet submitted, for every type that has enough cells."""
    dataset, tests, first = view.dataset, [], 0
    places = np.full(dataset.n_cells, -1, np.int32)
    for asked in (asked for asked in questions(view, treated) if asked.possible):
        model = asked.contrast.model
        places[asked.cells] = first + asked.places
        columns = {name: values.tolist() for name, values in vars(model).items()}
        tests.append({"key": asked.key, "first": first, "tested": asked.tested, "model": columns})
        first += len(model.treated)
    return Workspace.of(dataset).new_run(
        KIND.name,
        dataset,
        params={"gene_sets": stored_sets.chosen(dataset)},
        cells=np.flatnonzero(places >= 0),
        fingerprint=_inputs(view, treated),
        estimate=3 + len(view.cells.rows) / 20_000,
        inputs={"places": places[places >= 0], "tests": tests},
    )


def job(run: Run, progress: Progress) -> None:
    """Saves each type's "pathways-KEY", "sizes-KEY" and last "changes-KEY"; or "thin-KEY", for too few counts."""
    tests = [test for test in run.value("tests") if not run.has(f"changes-{test['key']}")]
    sums = _sums(run, within(progress, 0, 0.5))
    sets = stored_sets.sets_of(run.dataset, tuple(run.params["gene_sets"]))

    def answer(test: dict[str, Any]) -> None:
        model, key = Model(**{name: np.array(values) for name, values in test["model"].items()}), test["key"]
        found = expression_changes(sums[test["first"] :][: len(model.treated)], model, sets.genes, test["tested"])
        if found is None:
            run.save(f"thin-{key}", True)
            return
        run.save(f"pathways-{key}", pathways.enriched(sets, found.genes, found.z, found.residuals, model.df))
        run.save(f"sizes-{key}", found.sizes)
        run.save(f"changes-{key}", found.table)

    pool = ThreadPoolExecutor(cores())
    try:
        for number, done in enumerate(as_completed([pool.submit(answer, test) for test in tests])):
            done.result()
            progress(0.5 + 0.5 * (number + 1) / len(tests), "Comparing each cell type")
    finally:
        pool.shutdown(cancel_futures=True)


def _sums(run: Run, progress: Progress) -> np.ndarray:
    """The counts of each type in each sample, from one pass over the stored blocks of cells."""
    cells, places = run.cells, run.array("places")
    sums = np.zeros((places.max(initial=-1) + 1, run.dataset.n_genes), np.float32)
    for block in np.unique(cells // BLOCK):
        progress(block * BLOCK / run.dataset.n_cells, "Summing each sample's counts")
        own = cells // BLOCK == block
        rows, numbers = np.unique(places[own], return_inverse=True)
        summing = sp.csr_matrix((np.ones(len(numbers), np.float32), (numbers, np.arange(len(numbers)))))
        sums[rows] += (summing @ as_counts(run.dataset.load(cells[own]))).toarray()
    return sums


KIND = Kind("expression_changes", "Changes between conditions", job, ("statsmodels",))
