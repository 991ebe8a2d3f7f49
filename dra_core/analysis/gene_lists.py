"""A pasted list of genes: finding them in the file, and one score per cell for the whole list."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dra_core.prepare.entries import Entries

BINS = 25
_VERSION = re.compile(r"(?i)^(ENS\w+)\.\d+$")


class Match(NamedTuple):
    """The columns of the genes that the file has, in the order given, and the words that it does not have."""

    indices: np.ndarray
    missing: list[str]


def words(text: str) -> list[str]:
    """The distinct names in a list parted by spaces, commas, semicolons or lines, without quotes and brackets."""
    return list(dict.fromkeys(re.findall(r"[^\s,;|\"'“”‘’\[\]\ufeff]+", text)))


def locate(wanted: Sequence[str], genes: Sequence[str]) -> np.ndarray:
    """The column of each wanted gene, or -1. The exact spelling wins; otherwise case does not matter."""
    exact = {gene: column for column, gene in enumerate(genes)}
    loose = {gene.casefold(): column for gene, column in reversed(exact.items())}
    return np.array([exact.get(gene, loose.get(gene.casefold(), -1)) for gene in wanted], int)


def match(text: str, genes: Sequence[str], ids: Sequence[object] = ()) -> Match:
    """The genes that `text` names, by symbol or by one of their `ids`. An Ensembl id's version does not matter."""
    wanted = words(text)
    columns = locate(wanted, genes)
    if (columns < 0).any():
        by_id = locate(*([_VERSION.sub(r"\1", str(name)) for name in names] for names in (wanted, ids)))
        columns = np.where(columns < 0, by_id, columns)
    missing = [gene for gene, column in zip(wanted, columns, strict=True) if column < 0]
    return Match(np.array(list(dict.fromkeys(columns[columns >= 0])), int), missing)


def gene_totals(values: Iterable[Entries], genes: int) -> np.ndarray:
    """Each gene's sum over the cells."""
    return sum((np.bincount(piece.genes, piece.values, genes) for piece in values), np.zeros(genes))


def score(values: Iterable[Entries], cells: int, totals: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Each cell's mean log-normalised value of these genes, less that of other genes with like `gene_totals`.

    This is scanpy's `score_genes` with all the genes of a bin as controls, so it needs no random draw.
    """
    bins = np.searchsorted(np.sort(totals), totals) * BINS // len(totals)
    listed = np.isin(np.arange(len(totals)), indices)
    wanted, controls = (np.bincount(bins, chosen, BINS)[bins] for chosen in (listed, ~listed))
    weights = np.where(listed, 1, -wanted / np.maximum(controls, 1)) / listed.sum()
    scores = np.zeros(cells)
    for piece in values:
        np.add.at(scores, piece.cells, weights[piece.genes] * piece.values)
    return scores.astype(np.float32)
