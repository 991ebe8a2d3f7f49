"""Bringing data into a workspace. These run in a query worker or on the command line, never in a page."""

from typing import TYPE_CHECKING

from dra_core.io import cells
from dra_core.io.report import KEY, Report
from dra_core.io.samples import SAMPLES
from dra_core.prepare import qc
from dra_core.workspace.dataset import Dataset
from dra_core.workspace.filtering import MEASURES
from dra_core.workspace.store import Workspace

if TYPE_CHECKING:
    from anndata import AnnData


def add(
    workspace: Workspace, data: "AnnData", title: str | None = None, sample: str | None = None, filtered: bool = True
) -> Dataset:
    """Store what `io.read` gave, with its report, its likely labels and the suggested filter, or one that keeps all."""
    report = Report.of(data) if KEY in data.uns else Report()
    measures = qc.compute(data)
    dataset = workspace.add_dataset(
        data,
        title or report.name or "Untitled",
        sample,
        labels=cells.likely_labels(data.obs),
        filter=(qc.suggest(measures) if filtered else qc.Filter()).model_dump(),
    )
    dataset.save(MEASURES, measures.reset_index(drop=True))
    dataset.save("report", report.model_dump())
    return dataset


def add_sample(workspace: Workspace, name: str) -> Dataset:
    """The workspace's copy of a bundled sample, made if need be."""
    present = next((dataset for dataset in workspace.datasets() if dataset.sample == name), None)
    return present or add(workspace, SAMPLES[name].load(), SAMPLES[name].title, name)
