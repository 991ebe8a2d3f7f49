"""DR-A as one method among the others."""

import numpy as np
from anndata import AnnData

from dra_core.errors import DraError
from dra_core.model import DRA
from dra_core.progress import Progress, silent
from dra_core.settings import Settings


def embed(
    data: AnnData, settings: Settings, progress: Progress = silent, train: np.ndarray | None = None
) -> np.ndarray:
    model = DRA(settings)
    codes = model.fit_transform(data, train=train, progress=progress)
    if model.stopped_because:
        raise DraError(model.stopped_because)
    return codes
