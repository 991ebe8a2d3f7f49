"""AnnData, on disk or in memory, with the counts in X, raw or any layer."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import scipy.sparse as sp

from dra_core.io import limits, values
from dra_core.io.part import Part, to_csr
from dra_core.io.report import Notes


def read(path: Path, notes: Notes) -> Part:
    """Read the one matrix that is wanted, and leave the others, the graphs and `uns` on disk."""
    with h5py.File(path) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about old layouts and repeated names, which are handled here
        if "encoding-type" not in file["obs"].attrs:  # from before anndata 0.7, which only its own reader knows
            limits.check_memory(path.stat().st_size)
            return from_memory(ad.read_h5ad(path), notes)
        stored = {"X": file.get("X"), "raw": file.get("raw/X")}
        stored |= {f"layer {name}": layer for name, layer in file.get("layers", {}).items()}
        stored = {name: node for name, node in stored.items() if node is not None and len(_shape(node)) == 2}
        for node in stored.values():
            limits.check_size(*_shape(node))
        name = values.pick([values.Candidate(n, _shape(m)[1], partial(_peek, m)) for n, m in stored.items()], notes)
        node = stored[name]
        if isinstance(node, h5py.Group):
            limits.check_size(0, 0, len(node["data"]))
            node = ad.io.read_elem(node)
        var = ad.io.read_elem(file["var"])
        if name == "raw":
            var = _with_columns_of(ad.io.read_elem(file["raw/var"]), var)
        obsm = {key: ad.io.read_elem(points) for key, points in file.get("obsm", {}).items()}
        own = ad.io.read_elem(file["uns/dra_values"]) if name == "X" and "uns/dra_values" in file else None
        return Part(to_csr(node), ad.io.read_elem(file["obs"]), var, _embeddings(obsm, notes), name, own)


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
    if node.attrs["encoding-type"] == "csr_matrix":
        return ad.io.sparse_dataset(node)[: values.PEEK_CELLS]
    limits.check_size(0, 0, len(node["data"]))
    return ad.io.read_elem(node)[: values.PEEK_CELLS]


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
        if array.ndim == 2 and array.shape[1] >= 2 and array.dtype.kind in "fiu":
            kept[name] = array
        else:
            notes.set_aside(f"obsm['{name}'], which holds no coordinates")
    return kept
