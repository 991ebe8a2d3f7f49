"""What workers do while they wait, so that the user never waits for an import or a compiler."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager


def for_jobs() -> None:
    for module in ("anndata", "torch"):
        importlib.import_module(module)


def for_queries() -> None:
    for module in ("anndata", "dra_core.workspace"):
        importlib.import_module(module)


@contextmanager
def compiling() -> Iterator[None]:
    yield
