"""A sparse matrix as a stream of small pieces, so that a sum over it needs little memory at any size."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

PIECE = 2**17
"""Entries at a time: few enough to stay in the processor's cache."""


class Entries(NamedTuple):
    """Some entries of a matrix, in any order. Those whose value is zero stand for nothing."""

    cells: np.ndarray
    genes: np.ndarray
    values: np.ndarray


def pieces(starts: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Cuts up the entries of lines that begin at `starts`, and gives each piece's span and the line of each entry."""
    for start in range(starts[0], starts[-1], PIECE):
        end = min(start + PIECE, starts[-1])
        first, last = np.searchsorted(starts, np.array([start, end - 1], starts.dtype), side="right") - 1
        lengths = np.diff(starts[first : last + 2].clip(start, end))
        yield slice(start, end), np.repeat(np.arange(first, last + 1), lengths)


def entries(matrix: sp.csr_matrix) -> Iterator[Entries]:
    """Those of a matrix in memory."""
    return (Entries(cells, matrix.indices[span], matrix.data[span]) for span, cells in pieces(matrix.indptr))
