"""A process that does all that the app does to a workspace, until it is killed. It says what it has finished."""

import random
import sys
import threading
import zlib

import numpy as np
import psutil

from dra_core import io, work
from dra_core.features import importing, training
from dra_core.jobs import queue
from dra_core.settings import Settings
from dra_core.store import Workspace
from tests.running import until
from tests.support import simulated

SETTINGS = Settings(k=2, steps=8, genes=20, batch_size=8, generator_layers=(8,), neighbour_weight=0)
PRELOAD = [__name__, "dra_core.model.dra", "dra_core.features.training.pipeline", "sklearn.cluster", "scipy.stats"]
PRELOAD += ["pyarrow.parquet", "pyarrow.dataset", "dra_core.io.reading", "graspologic_native"]


class Here:
    """Runs jobs in this process, so that one kill takes the server's part and the worker's."""

    slots = 1

    def run(self, job):
        work.execute(job.run.folder)

    def close(self):
        """It has no worker to end."""


def digest(run):
    return zlib.crc32(b"".join(run.array(name).tobytes() for name in ("codes", "map", "leiden", "kmeans")))


def is_access(event, arguments, root):
    return event in ("open", "os.rename", "os.remove") and str(root) in str(arguments[0])


def die_after(root, accesses, delay):
    """Kills this process `delay` seconds after that many accesses to the workspace."""
    left = [accesses]

    def count(event, arguments):
        if is_access(event, arguments, root):
            left[0] -= 1
            if left[0] == 0:
                threading.Timer(delay, psutil.Process().kill).start() if delay else psutil.Process().kill()

    sys.addaudithook(count)


def live(root, seed, say):
    rng = random.Random(seed)
    training.runs.CHECKPOINT_SECONDS = 0
    die_after(root, rng.randint(1, 350), rng.choice([0, rng.random() / 200]))
    workspace, jobs_queue = Workspace.open(root), queue.Queue(Here())
    jobs_queue.recover(workspace)
    while True:
        if not workspace.datasets() or rng.random() < 0.15:
            say.send(("dataset", importing.add(workspace, io.tidy(simulated(40, 30)), "Small").id))
        dataset = rng.choice(workspace.datasets())
        unfinished = [run for run in workspace.runs() if run.status.state != "done"]
        run = unfinished[0] if unfinished else training.new(dataset, SETTINGS)
        jobs_queue.submit(run)
        for _ in range(rng.randint(0, 3)):
            name = f"name {rng.random()}"
            dataset.names.assign({name: np.array([rng.randrange(40)])})
            say.send(("name", dataset.id, name))
        until(lambda run=run: not run.status.active)
        assert run.status.state == "done", run.status
        say.send(("run", run.id, digest(run)))
