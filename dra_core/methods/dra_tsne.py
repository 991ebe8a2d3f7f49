"""The paper's two steps: DR-A at K = 10, then t-SNE of its codes."""

import numpy as np
from anndata import AnnData

from dra_core.analysis.layout import layout
from dra_core.methods import dra
from dra_core.progress import Progress, within
from dra_core.settings import Settings, preset

INNER_K = 10


def embed(data: AnnData, settings: Settings, progress: Progress, train: np.ndarray | None) -> np.ndarray:
    """The map that Explore draws. DR-A learns from `train` alone; t-SNE lays out all cells."""
    codes = dra.embed(data, inner_settings(settings), within(progress, 0, 0.7), train)
    return flat(codes, settings, within(progress, 0.7, 1))


def flat(codes: np.ndarray, settings: Settings, progress: Progress) -> np.ndarray:
    return layout(codes, "tsne", settings.seed, progress)


def inner_settings(settings: Settings) -> Settings:
    """The same preset at K = 10, with whatever the user changed in it."""
    untouched = preset(settings.preset, settings.k)
    changes = {name: value for name, value in settings if value != getattr(untouched, name)}
    return preset(settings.preset, INNER_K, **changes)
