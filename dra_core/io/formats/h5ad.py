"""AnnData, on disk or in memory, with the counts in X, raw or any layer."""

import re
import warnings
from functools import partial
from typing import Any

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import scipy.sparse as sp

from dra_core.io import limits, values
from dra_core.io.genes import as_text
from dra_core.io.part import Part, to_csr
from dra_core.io.report import Notes
from dra_core.progress import Progress, silent

_STEP = 2**23
_MEASURED = re.compile("(?i)^(?!X_).*(?:protein|adt|hto|antibod|counts)")


def read(file: h5py.Group, notes: Notes) -> Part:
    """Read the one matrix that is wanted, and leave the others, the graphs and `uns` on disk."""
    with warnings.catch_warnings(action="ignore"):  # about old layouts and repeated names, which are handled here
        if "encoding-type" not in file["obs"].attrs:  # from before anndata 0.7, which only its own reader knows
            limits.check_memory(file.file.id.get_filesize())
            return from_memory(ad.read_h5ad(file.file.filename), notes)
        stored = {"X": file.get("X"), "raw": file.get("raw/X")}
        stored |= {f"layer {name}": layer for name, layer in file.get("layers", {}).items()}
        stored = {name: node for name, node in stored.items() if node is not None and len(_shape(node)) == 2}
        for node in stored.values():
            limits.check_size(*_shape(node))
        name = values.pick([values.Candidate(n, _shape(m)[1], partial(_peek, m)) for n, m in stored.items()], notes)
        node = stored[name]
        matrix = to_csr(node if isinstance(node, h5py.Dataset) else _sparse(node, notes.progress), notes.progress)
        var = ad.io.read_elem(file["var"])
        if name == "raw":
            var = _with_columns_of(ad.io.read_elem(file["raw/var"]), var)
        obsm = {
            key: ad.io.read_elem(points) if isinstance(points, h5py.Dataset) or "_index" in points.attrs else None
            for key, points in file.get("obsm", {}).items()
        }
        own = ad.io.read_elem(file["uns/dra_values"]) if name == "X" and "uns/dra_values" in file else None
        return Part(matrix, ad.io.read_elem(file["obs"]), var, _embeddings(obsm, notes), name, own)


def _sparse(node: h5py.Group, progress: Progress = silent) -> sp.spmatrix:
    """Read straight into the final types: anndata's reader would hold a copy in the file's types too."""
    size = len(node["data"])
    limits.check_size(0, 0, size)
    index = np.int32 if size < 2**31 else np.int64
    data, indices = np.empty(size, np.float32), np.empty(size, index)
    for start in range(0, size, _STEP):
        progress(start / size, "Reading")
        data[start : start + _STEP] = node["data"][start : start + _STEP]
        indices[start : start + _STEP] = node["indices"][start : start + _STEP]
    build = {"csr_matrix": sp.csr_matrix, "csc_matrix": sp.csc_matrix}[_encoding(node)]
    return build((data, indices, node["indptr"][:].astype(index)), shape=_shape(node))


def _encoding(node: h5py.Group) -> str:
    return as_text(np.ravel(node.attrs["encoding-type"]))[0]


def from_memory(data: ad.AnnData, notes: Notes) -> Part:
    """The same from an object, which is left as it is."""
    data = data.to_memory() if data.isbacked else data
    held = {"X": data.X, "raw": data.raw.X if data.raw else None}
    held |= {f"layer {name}": layer for name, layer in data.layers.items() if name is not None}
    held = {name: matrix for name, matrix in held.items() if matrix is not None}
    name = values.pick(
        [values.Candidate(n, m.shape[1], partial(values.spread_rows, m)) for n, m in held.items()], notes
    )
    var = _with_columns_of(data.raw.var, data.var) if name == "raw" else data.var
    own = data.uns.get("dra_values") if name == "X" else None
    return Part(to_csr(held[name]), data.obs.copy(), var.copy(), _embeddings(dict(data.obsm), notes), name, own)


def _shape(node: h5py.Group | h5py.Dataset) -> tuple[int, ...]:
    return tuple(map(int, node.attrs.get("shape", ()) if isinstance(node, h5py.Group) else node.shape or ()))


def _peek(node: h5py.Group | h5py.Dataset) -> Any:
    if isinstance(node, h5py.Dataset):
        return node[: values.PEEK_CELLS]
    if _encoding(node) != "csr_matrix":
        return to_csr(_sparse(node))[: values.PEEK_CELLS]
    starts = node["indptr"][: values.PEEK_CELLS + 1]
    arrays = (node["data"][: starts[-1]], node["indices"][: starts[-1]], starts)
    return sp.csr_matrix(arrays, shape=(len(starts) - 1, _shape(node)[1]))


def _with_columns_of(raw: pd.DataFrame, var: pd.DataFrame) -> pd.DataFrame:
    """`raw`'s genes, with the symbols and other columns that only the main table has."""
    if "_index" in raw:  # SeuratDisk leaves the names in a column
        raw = raw.set_index("_index")
    return raw.assign(**{name: var[name] for name in var if name not in raw}) if raw.index.equals(var.index) else raw


def _embeddings(obsm: dict[str, Any], notes: Notes) -> dict[str, np.ndarray]:
    """The entries that are coordinates."""
    kept = {}
    for name, points in obsm.items():
        array = np.empty(0) if sp.issparse(points) else np.asarray(points)
        if array.ndim == 2 and array.shape[1] >= 2 and array.dtype.kind in "fiu" and not _MEASURED.search(name):
            kept[name] = array
        else:
            notes.set_aside(f"obsm['{name}'], which holds no coordinates")
    return kept
