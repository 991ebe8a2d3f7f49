"""Seurat objects, SingleCellExperiments, matrices and data frames saved from R."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from dra_core.errors import DraError
from dra_core.io import naming, streams, values
from dra_core.io.cells import storable
from dra_core.io.combining import join_samples, spread_columns
from dra_core.io.formats.r_objects import R, parse
from dra_core.io.part import Part, named, to_csr
from dra_core.io.report import Notes, some

_NOT_RNA = re.compile("(?i)adt|hto|atac|peak|protein|antibod|cite|chromvar|activity|crispr|guide|prediction|^ab$")
_AS_SAMPLES = "(all, as samples)"
_ON_DISK = (
    "Its counts are not in the file: they are kept on disk by BPCells or HDF5Array, or were removed. "
    'In R, turn the counts into a "dgCMatrix" and save the object again.'
)


def read(path: Path, notes: Notes) -> Part:
    """Read the object, or the likeliest of those in a list."""
    with streams.opened(path, notes.progress) as stream:
        saved = parse(stream)
    if reader := _reader(saved):
        return reader(saved, notes)
    inside = {name: one for name, one in saved.items().items() if _reader(one)}
    if not inside:
        kind = some(saved["class"].strings()) or "plain list or vector"
        raise DraError(
            f"It holds an R object ({kind}) with no counts. Save a Seurat object, a SingleCellExperiment or a matrix."
        )
    likeliest = min(
        inside,
        key=lambda name: (
            _reader(inside[name]) not in (_seurat, _experiment),
            bool(_NOT_RNA.search(name)),
            not re.search("(?i)count|gene expression|rna|umi", name),
            _reader(inside[name]) is _frame,
        ),
    )
    # A list of whole objects is how SplitObject and most pipelines keep samples.
    samples = (
        len(inside) > 1 and saved.elements() and all(_reader(one) in (_seurat, _experiment) for one in inside.values())
    )
    options, why = [*([_AS_SAMPLES] if samples else []), *inside], f"It holds {some(list(inside), 8)}."
    name = notes.choose("object", "Which object holds the counts?", options, _AS_SAMPLES if samples else likeliest, why)
    if name == _AS_SAMPLES:
        return join_samples({name: _sample(name, one, notes) for name, one in inside.items()}, notes)
    if others := [other for other in inside if other != name]:
        notes.set_aside(f"other objects: {some(others, 8)}")
    return (_reader(inside[name]) or _matrix)(inside[name], notes)


def _sample(name: str, saved: R, notes: Notes) -> Part:
    notes = notes.about(f"{notes.source} {name}".strip())
    part = (_reader(saved) or _matrix)(saved, notes)
    part.values = values.settle(part, notes)
    part.obs = storable(part.obs).rename(columns={"sample": "sample_in_file"}).assign(sample=name)
    return part


def _reader(saved: R) -> Callable[[R, Notes], Part] | None:
    if saved["meta.data"] and (saved["assays"] or saved["raw.data"]):
        return _seurat
    if saved["colData"] and saved["assays"]:
        return _experiment
    if saved["assayData"] and saved["phenoData"]:
        return _expression_set
    if saved.is_a("data.frame"):
        return _frame
    return _matrix if saved.matrix() is not None else None


def _numbered(names: list[str], length: int) -> pd.Index:
    return pd.Index(names if len(names) == length else np.arange(1, length + 1).astype(str), dtype=object)


def _either_way(matrix: Any, rows: pd.DataFrame, columns: pd.DataFrame, notes: Notes) -> Part:
    if naming.genes_in_rows(rows.index, columns.index, notes, usual=True):
        return Part(to_csr(matrix.T), columns, rows)
    return Part(to_csr(matrix), rows, columns)


def _matrix(saved: R, notes: Notes) -> Part:
    matrix = saved.matrix()
    rows, columns = (
        named(_numbered(names, length)) for names, length in zip(saved.dimnames(), matrix.shape, strict=True)
    )
    return _either_way(matrix, rows, columns, notes)


def _frame(saved: R, notes: Notes) -> Part:
    table = saved.table(max((len(column.column()) for column in saved.elements()[:1]), default=0))
    numbers, words = table.select_dtypes("number"), table.select_dtypes(exclude="number")
    if numbers.shape[1] < max(2, 5 * (words.shape[1] - 1)):
        raise DraError(
            f"It looks like a sheet about cells (its columns are {some(table.columns, 5)}), not a count matrix. "
            "Open the counts, and add this as a CSV file."
        )
    if words.shape[1] and not saved.row_names():
        words = naming.by_content(words, of_genes=True)
    return _either_way(numbers.to_numpy(np.float32), words, named(numbers.columns), notes)


def _candidate(name: str, matrix: Any, genes: int, derived: bool = False) -> values.Candidate:
    return values.Candidate(name, genes, partial(values.spread_rows, matrix.T), derived)


def _seurat(saved: R, notes: Notes) -> Part:
    assays = saved["assays"].items() or {"RNA": saved}  # version 2 has no assays
    other = [name for name, assay in assays.items() if _NOT_RNA.search(name) or assay.is_a("ChromatinAssay")]
    if len(other) == len(assays):
        raise DraError(f"It holds no gene expression, only {some(other)}. Open the object with the RNA assay.")
    if other:
        notes.set_aside(f"assays that are not gene expression: {some(other, 8)}")
    layers = {
        f"{name} {layer}": (name, pieces)
        for name, assay in assays.items()
        if name not in other
        for layer, pieces in _layers(assay).items()
    }
    if not layers:
        raise DraError(_ON_DISK)
    has_rna = any(name.upper() == "RNA" for name in assays)
    candidates = [
        _candidate(
            key, pieces[0][0], len(pieces[0][1]), name.upper() != "RNA" if has_rna else name in ("SCT", "integrated")
        )
        for key, (name, pieces) in layers.items()
    ]
    chosen = values.pick(candidates, notes)
    assay, pieces = assays[layers[chosen][0]], layers[chosen][1]
    features = assay["features"].dimnames()[0]
    genes = pd.Index(features, dtype=object) if len(pieces) > 1 else pieces[0][1]
    blocks = [to_csr(matrix.T) for matrix, _, _ in pieces]
    if len(pieces) > 1:
        notes.remark(f"The {len(pieces)} split layers of {chosen} were joined.")
        blocks = [
            spread_columns(block, genes.get_indexer(piece[1]), len(genes))
            for block, piece in zip(blocks, pieces, strict=True)
        ]
    cells = pd.Index(np.concatenate([piece[2] for piece in pieces]), dtype=object)
    described = saved["meta.data"].table(len(saved["meta.data"].row_names()) or len(cells))
    identity = (saved["active.ident"] or saved["ident"]).column()
    if len(identity) == len(described) and len(set(identity)) > 1:
        described["active.ident"] = identity
    part = Part(
        blocks[0] if len(blocks) == 1 else sp.vstack(blocks, "csr"), named(cells), named(genes), matrix_name=chosen
    )
    if described.index.is_unique and cells.is_unique and cells.isin(described.index).any():
        order = cells.get_indexer(described.index.intersection(cells, sort=False))
        if not np.array_equal(order, np.arange(len(cells))):
            part.keep_cells(order)
        part.obs = described.loc[part.obs.index]
    elif len(described) == len(cells):
        part.obs = described.set_axis(cells)
    if len(features) in (0, len(genes)):
        part.var = (
            (assay["meta.features"] or assay["meta.data"] if assay is not saved else R(None))
            .table(len(genes))
            .set_axis(genes)
        )
    for name, reduction in (saved["reductions"] or saved["dr"]).items().items():
        points, names = reduction["cell.embeddings"].matrix(), reduction["cell.embeddings"].dimnames()[0]
        if points is not None and len(set(names)) == len(points):
            part.obsm[f"X_{name}"] = pd.DataFrame(points, index=names).reindex(part.obs.index).to_numpy()
    return part


def _layers(assay: R) -> dict[str, list[tuple[Any, pd.Index, pd.Index]]]:
    """An assay's matrices with their genes and cells. Version 5 may split each into a piece for each sample."""
    found: dict[str, list[tuple[Any, pd.Index, pd.Index]]] = {}
    slots = {name: assay[name] for name in ("counts", "raw.data", "data", "scale.data")}
    stored = assay["layers"].items() or slots
    for name, layer in stored.items():
        if (matrix := layer.matrix()) is None:
            continue
        names = [_members(assay[side], name) for side in ("features", "cells")] if assay["layers"] else layer.dimnames()
        whole = re.sub(r"^(counts|data|scale\.data)\..*", r"\1", name)
        piece = (matrix, _numbered(names[0], matrix.shape[0]), _numbered(names[1], matrix.shape[1]))
        overlapping = whole in stored or any(piece[2].isin(other[2]).any() for other in found.get(whole, []))
        found.setdefault(name if overlapping else whole, []).append(piece)
    return found


def _members(membership: R, layer: str) -> list[str]:
    names, layers = membership.dimnames()
    return list(np.array(names, dtype=object)[membership.matrix()[:, layers.index(layer)].astype(bool)])


def _experiment(saved: R, notes: Notes) -> Part:
    assays = saved["assays"]
    stored = (assays["data"] or assays.items().get(".->data") or assays.items().get("data") or assays).items()
    matrices = {name: matrix for name, assay in stored.items() if (matrix := assay.matrix()) is not None}
    if not matrices:
        raise DraError(_ON_DISK)
    name = values.pick([_candidate(name, matrix, matrix.shape[0]) for name, matrix in matrices.items()], notes)
    (genes, cells), (gene_names, cell_names) = matrices[name].shape, stored[name].dimnames()
    ranges = saved["rowRanges"]
    gene_names = (
        saved["NAMES"] or ranges["partitioning"]["NAMES"] or ranges["ranges"]["NAMES"]
    ).strings() or gene_names
    var = (ranges or saved)["elementMetadata"].table(genes).set_axis(_numbered(gene_names, genes))
    obs = saved["colData"].table(cells)
    cell_names = saved["colData"].row_names() or cell_names or list(obs.get("Barcode", []))
    internal = saved["int_colData"].items()
    if others := list(internal.get("altExps", R(None)).items()):
        notes.set_aside(f"alternative experiments: {some(others, 8)}")
    reductions = {
        key: points.matrix() for key, points in (internal.get("reducedDims") or saved["reducedDims"]).items().items()
    }
    obsm = {f"X_{key.lower()}": points for key, points in reductions.items() if isinstance(points, np.ndarray)}
    return Part(to_csr(matrices[name].T), obs.set_axis(_numbered(cell_names, cells)), var, obsm, name)


def _expression_set(saved: R, notes: Notes) -> Part:
    """Biobase's class, which Monocle 2 builds on."""
    stored = saved["assayData"].items()["exprs"]
    matrix = stored.matrix()
    var, obs = (
        saved[slot]["data"].table(length).set_axis(_numbered(names, length))
        for slot, names, length in zip(("featureData", "phenoData"), stored.dimnames(), matrix.shape, strict=True)
    )
    return Part(to_csr(matrix.T), obs, var)
