"""The job that flags doublets. The flags belong to the data set, so that any later filter can use them."""

from dra_core.progress import Progress
from dra_core.workspace import queue
from dra_core.workspace.dataset import Dataset
from dra_core.workspace.filtering import DOUBLETS, measures
from dra_core.workspace.run import Run

KIND = "doublets"


def start(dataset: Dataset) -> Run:
    """Queue the search."""
    return queue.submit(dataset.workspace.new_run(KIND, dataset, estimate=2 + 5e-4 * dataset.n_cells))


def job(run: Run, progress: Progress) -> None:
    from dra_core.prepare import doublets

    dataset = run.dataset
    data = dataset.load()
    data.obs["sample"] = measures(dataset)[
        "sample"
    ].array  # droplets are shared within a library, whatever its name now
    found = doublets.find(data, progress=progress).reset_index(drop=True)
    columns = {"doublet_score": found["doublet_score"].array, "predicted_doublet": found["doublet"].array}
    dataset.set_columns({f"{name}_dra" if name in dataset.obs else name: values for name, values in columns.items()})
    dataset.save(DOUBLETS, found)
