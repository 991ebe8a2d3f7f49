"""Log-normalised values a few cells at a time, for data too large to hold twice."""

from types import SimpleNamespace

import numpy as np
import scipy.sparse as sp
from anndata import AnnData

from dra_core.prepare.values import depths, log_normalised, typical_depth


class LogRows:
    """Stands in for `log_normalised(data)` where only `shape` and `[cells]` are used, as in the marker tests."""

    def __init__(self, data: AnnData) -> None:
        self._data, self.shape = data, data.shape
        self._target = typical_depth(depths(data.X))

    def __getitem__(self, cells: np.ndarray) -> sp.csr_matrix:
        some = SimpleNamespace(X=self._data.X[cells], uns=self._data.uns)  # an AnnData would copy the gene table
        return log_normalised(some, target=self._target)
