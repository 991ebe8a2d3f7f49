import numpy as np
import pytest

from dra_core.settings import Settings
from dra_core.workspace import condition_changes, importing, jobs, training
from dra_core.workspace.exploring.view import view_of
from tests.support import simulated

AWKWARD = ["=1+1", "<img src=x onerror=alert(1)>", "**bold** [link](x) $a$ β"]


@pytest.fixture(scope="session")
def analysed():
    """Makes a finished, named run with one comparison of conditions, whose texts all look like markup or formulas."""

    def analyse(workspace):
        data = simulated(cells=240, genes=120)
        data.var_names = ["=gene", "<b>gene</b>", *data.var_names[2:]]
        data.obs["sample"] = data.obs["condition"] = np.repeat(["@before", "-after"], 120)
        data.obs["leiden"] = data.obs["dose/day"] = np.arange(240) / 7
        data.obsm["X_tsne"] = np.zeros((240, 2))
        dataset = importing.add(workspace, data, "<i>My</i> ../cells")
        run = training.new(dataset, Settings(steps=40, k=4, generator_layers=(32,), batch_size=64, seed=3))
        jobs.execute(run.folder)
        types = data.obs["cell_type"].cat.codes.to_numpy()[run.cells]
        view_of(run).name({name: types == code for code, name in enumerate(AWKWARD)}, "Name")
        asked = condition_changes.Question(AWKWARD[0], "sample", "condition", "-after", "@before")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(condition_changes.queue, "submit", lambda job: jobs.execute(job.folder))
            condition_changes.start(dataset, asked, run.cells[types == 0])
        return run

    analyse.names = AWKWARD
    return analyse
