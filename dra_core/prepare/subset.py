"""Leaving cells out of a large data set without holding it twice."""

import numpy as np
import scipy.sparse as sp
from anndata import AnnData

_BLOCK = 4096


def shrink(data: AnnData, keep: np.ndarray) -> AnnData:
    """The cells in the mask `keep`. They move up within the same memory, so `data` must not be used afterwards."""
    if keep.all():
        return data
    matrix, wanted, filled = data.X, np.flatnonzero(keep), 0
    for first in range(0, len(wanted), _BLOCK):
        rows = matrix[wanted[first : first + _BLOCK]]
        span = slice(filled, filled := filled + rows.nnz)
        matrix.data[span], matrix.indices[span] = rows.data, rows.indices
    pointers = np.concatenate([[0], np.cumsum(np.diff(matrix.indptr)[wanted])]).astype(matrix.indptr.dtype)
    parts = matrix.data[:filled], matrix.indices[:filled], pointers
    data.X = None
    kept = data[keep].copy()
    kept.X = sp.csr_matrix(parts, shape=kept.shape)
    return kept
