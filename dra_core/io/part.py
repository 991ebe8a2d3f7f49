"""One matrix as a reader found it, and the conversion that every reader shares."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from dra_core.errors import DraError
from dra_core.io import limits
from dra_core.progress import Progress, silent

_BLOCK_VALUES = 2**24


@dataclass
class Part:
    """Cells by genes, with what the file says about each. Names need not be unique yet."""

    matrix: sp.csr_matrix
    obs: pd.DataFrame
    var: pd.DataFrame
    obsm: dict[str, np.ndarray] = field(default_factory=dict)
    matrix_name: str = ""
    """What the file calls the matrix, which may say what its values are."""
    values: str | None = None
    """Set where the file was written by this program, and says so itself."""

    def __post_init__(self) -> None:
        if self.matrix.shape != (len(self.obs), len(self.var)):
            raise DraError(
                f"The matrix has {self.matrix.shape[0]:,} cells and {self.matrix.shape[1]:,} genes, but there are "
                f"names for {len(self.obs):,} cells and {len(self.var):,} genes."
            )

    def keep_cells(self, kept: np.ndarray) -> None:
        """Drop the cells that the mask `kept` leaves out."""
        self.matrix, self.obs = self.matrix[kept], self.obs[kept]
        self.obsm = {name: points[kept] for name, points in self.obsm.items()}

    def keep_genes(self, kept: np.ndarray) -> None:
        """Drop the genes that the mask `kept` leaves out."""
        self.matrix, self.var = self.matrix[:, kept], self.var[kept]


def named(names: Any, **columns: Any) -> pd.DataFrame:
    """A table of cells or genes under their names."""
    return pd.DataFrame({key: np.asarray(column) for key, column in columns.items()}, index=pd.Index(names))


def to_csr(matrix: Any, progress: Progress = silent) -> sp.csr_matrix:
    """Any matrix as CSR float32. A dense one, in memory or on disk, goes by blocks of rows and is never whole."""
    if sp.issparse(matrix):
        if matrix.format in ("csr", "csc"):
            matrix.check_format()  # a bad index would otherwise crash the process
        return sp.csr_matrix(matrix.astype(np.float32, copy=False))
    rows, columns = matrix.shape
    limits.check_count(rows * columns, limits.MAX_DENSE_VALUES, "values")
    step = max(1, _BLOCK_VALUES // max(columns, 1))
    blocks = Blocks(columns)
    for start in range(0, rows, step):
        progress(start / rows, "Reading")
        blocks.add(np.asarray(matrix[start : start + step]), min(1, (start + step) / rows))
    return blocks.joined()


class Blocks:
    """Gathers dense blocks of rows into one sparse matrix, and refuses early when the whole will not fit."""

    def __init__(self, columns: int) -> None:
        self._blocks = [sp.csr_matrix((0, columns), dtype=np.float32)]
        self._values = 0

    def add(self, block: np.ndarray, share_read: float) -> None:
        """Append rows. `share_read` is how much of the whole has been added with them."""
        present = block != 0
        starts = np.concatenate([[0], np.cumsum(present.sum(axis=1))])
        places = np.flatnonzero(present)
        values = block.ravel()[places].astype(np.float32)
        self._blocks.append(sp.csr_matrix((values, places % max(block.shape[1], 1), starts), shape=block.shape))
        self._values += len(values)
        limits.check_size(0, 0, int(self._values / max(share_read, 0.05)) - self._values // 2)

    def joined(self) -> sp.csr_matrix:
        """All the rows. The blocks are let go."""
        blocks, self._blocks = self._blocks, []
        return sp.vstack(blocks, format="csr")


def row_sums(matrix: sp.csr_matrix) -> np.ndarray:
    """Each row's total in float64, without a float64 copy of the whole matrix."""
    sums = np.zeros(matrix.shape[0])
    filled = np.flatnonzero(np.diff(matrix.indptr))
    for rows in np.array_split(filled, 1 + matrix.nnz // _BLOCK_VALUES):
        if len(rows):
            start, end = matrix.indptr[rows[0]], matrix.indptr[rows[-1] + 1]
            sums[rows] = np.add.reduceat(matrix.data[start:end], matrix.indptr[rows] - start, dtype=np.float64)
    return sums
