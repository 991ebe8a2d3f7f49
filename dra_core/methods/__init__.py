"""The embedding methods behind one interface. A method's libraries are loaded only when it runs."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from dra_core.errors import DraError
from dra_core.methods.registry import METHODS, Method
from dra_core.progress import Progress, silent
from dra_core.settings import Settings

if TYPE_CHECKING:
    from anndata import AnnData

__all__ = ["METHODS", "Method", "embed", "find"]


def find(name: str) -> Method:
    """The method of that name."""
    if name not in METHODS:
        raise DraError(f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    return METHODS[name]


def embed(
    name: str, data: AnnData, settings: Settings, progress: Progress = silent, train: np.ndarray | None = None
) -> np.ndarray:
    """Every cell of `data` as `settings.k` numbers, by the method called `name`.

    `train` marks the only cells that genes, scaling, neighbours and weights may be learnt from. A method that
    cannot hold cells out still takes its genes from them, but then lays out all cells together.
    """
    method = find(name)
    if reason := method.why_not(settings.k):
        raise DraError(reason)
    progress(0, f"Starting {method.title}")
    codes = np.ascontiguousarray(method.load()(data, settings, progress, train), dtype=np.float32)
    if not np.isfinite(codes).all():
        raise DraError(f"{method.title} broke down on these data: some of its coordinates are not numbers.")
    progress(1, f"{method.title} is done")
    return codes
