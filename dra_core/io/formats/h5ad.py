"""AnnData and MuData, on disk or in memory, with the counts in X, raw or any layer."""

import re
import warnings
from functools import partial
from typing import Any

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import scipy.sparse as sp

from dra_core.io import limits, modalities, values
from dra_core.io.genes import as_text, plain
from dra_core.io.part import Part, to_csr
from dra_core.io.report import Notes, some
from dra_core.progress import Progress, silent

_STEP = 2**21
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
            if isinstance(node, h5py.Dataset):  # only a sparse matrix can have so many empty droplets
                limits.check_count(len(node), limits.MAX_CELLS, "cells")
        name = values.pick([values.Candidate(n, _shape(m)[1], partial(_peek, m)) for n, m in stored.items()], notes)
        node = stored[name]
        matrix = to_csr(node if isinstance(node, h5py.Dataset) else _sparse(node, notes.progress), notes.progress)
        var = ad.io.read_elem(file["var"])
        if name == "raw":
            var = _with_columns_of(ad.io.read_elem(file["raw/var"]), var)
        own = ad.io.read_elem(file["uns/dra_values"]) if name == "X" and "uns/dra_values" in file else None
        part = Part(matrix, ad.io.read_elem(file["obs"]), var, matrix_name=name, values=own)
        part.ours = any(key.startswith("dra") for key in file.get("uns", ()))
        names = ad.io.read_elem(file["uns/protein_names"]) if "uns/protein_names" in file else ()
        return _with_obsm(part, _obsm(file), names, notes)


def read_mudata(file: h5py.File, notes: Notes) -> Part:
    """MuData has an AnnData for each kind of measurement, and cell columns and coordinates that are common to all."""
    names = list(file["mod"])
    of_genes = [name for name in names if not modalities.kind_named(name)]
    rna = next((name for name in of_genes if re.search("rna|gex|geneexpression", plain(name))), None)
    default = rna or (of_genes[0] if len(of_genes) == 1 else None)
    chosen = notes.choose("modality", "Which part holds the RNA counts?", names, default, f"It holds {some(names)}.")
    part = read(file["mod"][chosen], notes)
    for name in (name for name in names if name != chosen):
        if modalities.kind_named(name) == modalities.ANTIBODY:
            panel = read(file["mod"][name], Notes())
            modalities.add_antibodies(part, panel.matrix, panel.var.index, panel.obs.index, notes)
        else:
            notes.set_aside(f"the modality {name}")
    common = ad.io.read_elem(file["obs"]) if "obs" in file else part.obs
    if common.index.equals(part.obs.index):
        rows = np.arange(len(common))
    elif not common.index.is_unique or (rows := common.index.get_indexer(part.obs.index)).min() < 0:
        return part
    # MuData repeats each modality's own columns under its prefix.
    new = [title for title in common if title not in part.obs and title.removeprefix(f"{chosen}:") not in part.obs]
    part.obs = part.obs.assign(**{title: common[title].array[rows] for title in new})
    shared = {name: points for name, points in _obsm(file).items() if name not in names and name not in part.obsm}
    return _with_obsm(
        part, {name: np.asarray(one)[rows] for name, one in shared.items() if np.ndim(one) == 2}, (), notes
    )


def _obsm(file: h5py.Group) -> dict[str, Any]:
    """The arrays and tables. A sparse entry is a graph or another assay, and is read only if it has antibodies."""
    return {
        name: ad.io.read_elem(node)
        if isinstance(node, h5py.Dataset) or "_index" in node.attrs or _has_antibodies(name)
        else None
        for name, node in file.get("obsm", {}).items()
    }


def _sparse(node: h5py.Group, progress: Progress = silent) -> sp.spmatrix:
    """Read straight into the final types: anndata's reader would hold a copy in the file's types too."""
    size = len(node["data"])
    limits.check_size(0, 0, size)
    index = np.int32 if size < 2**31 else np.int64
    data, indices = np.empty(size, np.float32), np.empty(size, index)
    for start in range(0, size, _STEP):
        progress(start / size, "Reading")
        span = np.s_[start : start + _STEP]
        data[span] = node["data"][span]
        node["indices"].read_direct(indices, span, span)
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
    part = Part(to_csr(held[name]), data.obs.copy(), var.copy(), matrix_name=name, values=own)
    return _with_obsm(part, dict(data.obsm), data.uns.get("protein_names", ()), notes)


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


def _has_antibodies(name: str) -> bool:
    derived = re.search("(?i)umap|pca|tsne|latent|mask|clr|dsb", name)
    return modalities.kind_named(name) == modalities.ANTIBODY and not derived


def _with_obsm(part: Part, obsm: dict[str, Any], protein_names: Any, notes: Notes) -> Part:
    """Add the entries that are coordinates, and those of antibodies, whose names an array leaves to `uns`."""
    for name, entry in obsm.items():
        table = entry.select_dtypes("number") if isinstance(entry, pd.DataFrame) else None
        array = entry if sp.issparse(entry) else np.asarray(entry if table is None else table)
        numbers = array.ndim == 2 and array.dtype.kind in "fiu"
        if numbers and _has_antibodies(name) and array.shape[1] <= modalities.MOST_ANTIBODIES:
            titles = protein_names if table is None else table.columns
            titles = titles if len(titles) == array.shape[1] else [f"{name} {at + 1}" for at in range(array.shape[1])]
            modalities.add_antibodies(part, array, titles, None, notes)
        elif numbers and array.shape == entry.shape and array.shape[1] > 1 and _has_coordinates(name, array):
            part.obsm[name] = array
        else:
            notes.set_aside(f"obsm['{name}'], which holds no coordinates")
    return part


def _has_coordinates(name: str, array: Any) -> bool:
    return not sp.issparse(array) and not _MEASURED.search(name)
