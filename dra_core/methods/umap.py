"""UMAP (McInnes, Healy and Melville 2018), run by umap-learn on every cell."""

import io
import re
import warnings

import numpy as np
from anndata import AnnData
from umap import UMAP

from dra_core.errors import DraError
from dra_core.methods import inputs
from dra_core.prepare.neighbours import nearest
from dra_core.progress import Progress, within
from dra_core.settings import Settings

NEIGHBOURS = 15


def embed(data: AnnData, settings: Settings, progress: Progress, train: np.ndarray | None) -> np.ndarray:
    """A layout of the training cells' neighbour graph. Other cells are then placed in it."""
    points = inputs.points(data, settings, train)
    learnt = inputs.rows(points, train)
    if len(learnt) <= max(NEIGHBOURS, settings.k + 1):
        raise DraError(f"UMAP at K = {settings.k} needs more than {max(NEIGHBOURS, settings.k + 1)} cells.")
    progress(0.05, "Preparing UMAP, which takes a few minutes the first time")
    model = UMAP(
        NEIGHBOURS,
        settings.k,
        random_state=settings.seed,
        compatibility_layout=True,
        tqdm_kwds={"disable": False, "bar_format": "{percentage:.0f}%", "file": _Bar(within(progress, 0.1, 1))},
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about threads, and about transform()
        if train is None:
            # Our search needs no compiling. Placing further cells needs UMAP's own.
            near = nearest(points, NEIGHBOURS - 1).for_umap(NEIGHBOURS - 1)
            return model.set_params(precomputed_knn=near).fit_transform(points)
        codes = np.empty((len(points), settings.k), np.float32)
        codes[train] = model.fit_transform(learnt)
        if not train.all():
            codes[~train] = model.transform(points[~train])
        return codes


class _Bar(io.StringIO):
    """Passes on what UMAP writes to its progress bar, the only hook that it has."""

    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self._progress, self._share = progress, 0.0

    def write(self, text: str) -> int:
        found = re.search(r"(\d+)%", text)  # it also writes cursor moves when another bar is open
        if found and (share := int(found[1]) / 100) > self._share:
            self._share = share
            self._progress(share, "Laying out the cells by UMAP")
        return len(text)
