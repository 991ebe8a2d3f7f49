"""Principal component analysis."""

import numpy as np
from anndata import AnnData

from dra_core.errors import DraError
from dra_core.methods import inputs
from dra_core.progress import Progress
from dra_core.settings import Settings


def embed(data: AnnData, settings: Settings, progress: Progress, train: np.ndarray | None) -> np.ndarray:
    """The first K components of the expression values."""
    progress(0.1, "Finding principal components")
    codes = inputs.components(data, settings, train, settings.k)
    if codes.shape[1] < settings.k:
        raise DraError(f"These data have too few cells or genes for {settings.k} principal components.")
    return codes
