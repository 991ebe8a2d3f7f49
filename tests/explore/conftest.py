import pytest

from dra_core.settings import Settings
from dra_core.workspace import jobs, training


@pytest.fixture(scope="session")
def train():
    """`train(dataset, cells=None, **settings)` gives a quick finished run."""

    def trained(dataset, cells=None, **changes):
        run = training.new(dataset, Settings(**{"steps": 150, "k": 2, "batch_size": 64} | changes), cells)
        jobs.execute(run.folder)
        assert run.status.state == "done", run.status.message
        return run

    return trained
