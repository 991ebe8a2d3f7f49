"""Matrix Market files with their lists of barcodes and genes: Cell Ranger, STARsolo, kallisto, alevin, Parse."""

import io
import os
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp

from dra_core.errors import DraError
from dra_core.io import limits, naming, streams
from dra_core.io.finding import File
from dra_core.io.genes import plain
from dra_core.io.part import Part, to_csr
from dra_core.io.report import Notes
from dra_core.io.sheets import fields_of, typed
from dra_core.io.text import Table

CELLS, GENES = "barcodes", "features"
_ROLES = {CELLS: r"barcode|cell|(?<![a-z])obs(?![a-z])", GENES: r"gene|feature|peak|(?<![a-z])var(?![a-z])"}
_TITLE = re.compile(
    r"x|v1|index|names?|ids?|symbols?|(?:gene|feature|cell|barcode|ensembl)s?(?:id|name|symbol|barcode)?s?"
)


@dataclass(frozen=True)
class Trio:
    """A matrix and the files that name its two sides."""

    matrix: File
    cells: File
    genes: File
    symbols: File | None
    """kallisto keeps the symbols apart from the ids."""


def role_of(file: File) -> str | None:
    """Whether a file's name says that it lists cells or genes. The last word that says so counts."""
    name = file.name.lower()
    places = {role: max((word.end() for word in re.finditer(words, name)), default=0) for role, words in _ROLES.items()}
    if re.search(r"(?<![a-z])(rows|cols|rownames|colnames)(?![a-z])", name) or not any(places.values()):
        return None
    return max(places, key=places.__getitem__)


def gather(matrix: File, near: list[File], others: list[File]) -> Trio:
    """Find a matrix's two lists among the text files `near` it, but not among those of the `others`."""
    own = naming.sample_words(matrix.shown)
    taken = {naming.sample_words(other.shown) for other in others} - {own, naming.sample_words(matrix.shown.parent)}
    near = [file for file in near if naming.sample_words(file.shown) not in taken]
    near.sort(
        key=lambda file: (
            naming.sample_words(file.shown) != own,
            role_of(file) is None,
            -len(os.path.commonprefix([file.name, matrix.name])),  # noqa: RUF071 - letters, not folders
            not re.search("barcode|feature", file.name.lower()),
            len(file.name),
        )
    )
    shape = _header(matrix)[:2]
    found = {}
    for role in _ROLES:
        usual = [file for file in near if role_of(file) == role and naming.sample_words(file.shown) == own]
        fitting = (file for file in near if file not in found.values() and _lists(file, role, shape))
        choice = usual[0] if len(usual) == 1 else next(fitting, usual[0] if usual else None)
        if choice is None:
            prefix = re.sub(r"(?i)(matrix)?\.mtx.*$", "", matrix.name)
            prefix += "." if prefix[-1:].isalnum() else ""
            also = f" (or {prefix}genes.tsv)" if role == GENES else ""
            raise DraError(
                f"{prefix}{role}.tsv{also} is missing from {matrix.shown.parent.name}. Add it beside the matrix."
            )
        found[role] = choice
    symbols = (file for file in near if file.name.startswith(naming.stem(found[GENES].name) + ".names."))
    return Trio(matrix, found[CELLS], found[GENES], next(symbols, None))


def _lists(file: File, role: str, shape: tuple[int, ...]) -> bool:
    if role_of(file) not in (role, None):
        return False
    with streams.blamed_on(file.name):
        table = Table.of(file)
        if not table.head or table.width > 200:
            return False
        likeness = naming.gene_likeness([fields[0] for _, fields in table.head])
        if role_of(file) is None and (likeness > 0.3) != (role == GENES):
            return False
        with table.lines() as lines:
            length = sum(1 for _ in lines)
    return length in shape or length - 1 in shape


def _header(file: File) -> tuple[int, ...]:
    """Rows, columns and entries."""
    with streams.blamed_on(file.name), streams.opened(file.path) as stream:
        stream.readline(2**16)
        lines = iter(lambda: stream.readline(2**16), b"")
        sizes = tuple(map(int, next(line for line in lines if line.strip() and not line.startswith(b"%")).split()))
        return sizes if len(sizes) == 3 else (sizes[0], sizes[1], sizes[0] * sizes[1])


class _AsReal(io.RawIOBase):
    """The file with its values declared real. Many declare integers and hold fractions, which would be cut off."""

    def __init__(self, stream: io.BufferedReader) -> None:
        words = stream.readline().lower().replace(b"integer", b"real").split()[1:]
        self._streams = [io.BytesIO(b" ".join([b"%%MatrixMarket", *words]) + b"\n"), stream, io.BytesIO(b"\n")]

    def read(self, size: int = -1) -> bytes:
        return next((block for stream in self._streams if (block := stream.read(size))), b"")


def read(trio: Trio, notes: Notes) -> Part:
    """Read the three files. The lengths of the lists tell which way the matrix lies."""
    rows, columns, entries = _header(trio.matrix)
    limits.check_size(max(rows, columns), min(rows, columns), entries)
    limits.check_memory(28 * entries)
    obs, var = _listed(trio.cells, (columns, rows), CELLS), _listed(trio.genes, (rows, columns), GENES)
    if {len(obs), len(var)} != {rows, columns}:
        raise DraError(
            f"The matrix is {rows:,} by {columns:,}, but {trio.genes.name} lists {len(var):,} genes and "
            f"{trio.cells.name} {len(obs):,} barcodes. They are not of one sample, or one is cut short."
        )
    if trio.symbols:
        var = var.assign(gene_id=var.index).set_axis(_listed(trio.symbols, (len(var),), GENES).index)
    in_rows = len(var) == rows
    if rows == columns:
        cells_first = (
            re.search("cells_x|quants_mat|^DGE|count_matrix", trio.matrix.name) or ".barcodes.txt" in trio.cells.name
        )
        options = [naming.GENES_IN_ROWS, naming.GENES_IN_COLUMNS]
        why = "There are as many genes as cells, so it is taken to lie as the program that names files so writes it."
        in_rows = (
            notes.choose("orientation", "Which way does the matrix lie?", options, options[bool(cells_first)], why)
            == options[0]
        )
    with streams.opened(trio.matrix.path, notes.progress) as stream:
        matrix = scipy.io.mmread(_AsReal(stream))
    if sp.issparse(matrix):
        matrix.data = matrix.data.astype(np.float32)
    return Part(to_csr(matrix.T if in_rows else matrix), obs, var, matrix_name=trio.matrix.name)


def _listed(file: File, lengths: tuple[int, ...], role: str) -> pd.DataFrame:
    """A list of cells or genes under their names. A first row is a header if it says so, or is one too many."""
    with streams.blamed_on(file.name):
        table = Table.of(file)
        if not table.head:
            raise DraError("The file is empty.")
        fields = fields_of(table)
    first = [str(field) for field in fields.iloc[0]]
    short = len(table.head[0][1]) == table.width - 1 and len(fields) - 1 in lengths
    titled = short or not first[0] or any(_TITLE.fullmatch(plain(field)) for field in first[:2])
    if len(fields) - 1 in lengths and (titled or len(fields) not in lengths):
        titles = ["", *first[:-1]] if short else first
        fields = fields[1:].set_axis([title or f"column {at + 1}" for at, title in enumerate(titles)], axis=1)
    elif role == GENES and table.width > 1 and not _is_numbered(fields):
        titles = ["gene_id", "symbol", "feature_type", *(f"column {at + 1}" for at in range(3, table.width))]
        if fields.iloc[:, 1].isin(["Gene Expression"]).any():
            titles.remove("symbol")
        fields = fields.set_axis([*titles, "last"][: table.width], axis=1)
        return fields.set_index("symbol" if "symbol" in fields else "gene_id")
    else:
        fields = fields.set_axis([f"column {at + 1}" for at in range(fields.shape[1])], axis=1)
    if fields.shape[1] == 1:
        return fields.set_index(fields.columns[0])
    return typed(naming.by_content(fields, of_genes=role == GENES), keep=("gene_id",))


def _is_numbered(fields: pd.DataFrame) -> bool:
    return len(fields) > 1 and list(fields.iloc[:3, 0]) in (list("012")[: len(fields)], list("123")[: len(fields)])
