"""What workers do while they wait, so that the user never waits for an import or a compiler."""

import importlib
import os
import sys
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from dra_core.errors import DraError
from dra_core.jobs.worker import Worker
from dra_core.settings import Settings
from dra_core.store import files
from dra_core.store.workspace import Workspace

_QUIET_SECONDS = 20


def for_jobs() -> None:
    """Runs the whole pipeline on a few random cells, which loads every library that it needs."""
    import scipy.sparse as sp
    from anndata import AnnData

    from dra_core import methods
    from dra_core.features.training import pipeline
    from dra_core.jobs import execution
    from dra_core.model.devices import present

    with suppress(OSError):
        _noted("devices", "torch").parent.mkdir(parents=True, exist_ok=True)
        files.write_json(_noted("devices", "torch"), present())
    execution.versions()
    for module in ("dra_core.work", "pyarrow.parquet", "pyarrow.dataset", "scipy.stats"):
        importlib.import_module(module)
    rng = np.random.default_rng(0)
    counts = sp.csr_matrix(rng.poisson(rng.gamma(1, 1, (40, 80)) * rng.gamma(2, 1, 80)), dtype=np.float32)
    data = AnnData(counts)
    codes = methods.embed("dra", data, Settings(steps=2, genes=40, batch_size=8))
    with pipeline.interpreted(data, codes, 0, lambda name, result: None):
        pass


def devices() -> list[str]:
    """The kinds of device that a job worker last found. The web server cannot ask PyTorch itself."""
    try:
        return files.read_json(_noted("devices", "torch"))
    except DraError:
        return ["cpu"]


@cache
def _noted(what: str, *packages: str) -> Path:
    """A file for what holds as long as this installation has these packages."""
    installation = [sys.prefix, *map(metadata.version, packages)]
    return user_cache_path("dra-studio", appauthor=False) / f"{what}-{zlib.crc32(repr(installation).encode()):x}"


def for_queries() -> None:
    for module in ("dra_core.work", "dra_core.io.reading", "pyarrow.dataset"):
        importlib.import_module(module)


def stock_samples(stock: Workspace) -> None:
    """Prepares the bundled samples, which a class opens all at once."""
    from dra_core.features.importing.datasets import add_sample
    from dra_core.io.samples import SAMPLES

    for name in SAMPLES:
        add_sample(stock, name)


def compile_umap() -> None:
    """Has numba compile what UMAP uses into the lasting cache."""
    from dra_core.analysis.layout import layout

    layout(np.random.default_rng(0).normal(size=(100, 5)), "umap")


@contextmanager
def compiling() -> Iterator[None]:
    """Fills the cache once for each installation, a while after the start and with only the time that is spare."""
    done = _noted("compiled", "numba", "umap-learn", "pynndescent")
    closing, workers = threading.Event(), []

    def work() -> None:
        if closing.wait(_QUIET_SECONDS) or done.exists():
            return
        workers.append(worker := Worker(1))
        worker.give_way(wholly=True)
        with suppress(DraError, OSError):  # UMAP then compiles when it is first used, and says so
            worker.call(compile_umap)
            done.parent.mkdir(parents=True, exist_ok=True)
            done.touch()
        worker.kill()

    if "DRA_NO_WARMING" not in os.environ:
        threading.Thread(target=work, daemon=True).start()
    try:
        yield
    finally:
        closing.set()
        for worker in workers:
            worker.kill()
