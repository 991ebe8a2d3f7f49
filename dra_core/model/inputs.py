"""From a data set to dense rows of counts, a few cells at a time."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from torch import Tensor

from dra_core.errors import DraError
from dra_core.prepare.genes import choose_genes, informative_genes
from dra_core.prepare.values import as_counts, depths, size_factors, typical_depth
from dra_core.settings import Settings

if TYPE_CHECKING:
    from anndata import AnnData

_LEAST_OVERLAP = 0.5
MOST_BATCHES = 500
_DENSE_ENTRIES = 10**6
SPARSE_CELLS = 3_000
"""How many cells are copied at once with all their genes."""


def blocks(positions: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(positions, range(size, len(positions), size))


def dense_blocks(cells: int, genes: int) -> list[np.ndarray]:
    """The positions up to `cells`, in blocks small enough to be made dense."""
    return blocks(np.arange(cells), max(_DENSE_ENTRIES // genes, 1))


def batch_names(data: AnnData, factors: Sequence[str], cells: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Each cell's batch as text: its level of the one factor, or of several as a JSON list. Missing is a level."""
    for column in factors:
        if column not in data.obs:
            known = ", ".join(map(str, data.obs.columns)) or "none"
            raise DraError(f"There is no cell column {column!r} to take batches from. The columns are: {known}.")
    levels = [data.obs[column].iloc[cells].astype("string").fillna("").to_numpy(dtype=object) for column in factors]
    if len(levels) == 1:
        return levels[0]
    codes, batches = pd.MultiIndex.from_arrays(levels).factorize()
    return np.array([json.dumps(batch) for batch in batches], dtype=object)[codes]


@dataclass(frozen=True)
class Vocabulary:
    """What a model knows of the data it learnt from, and needs in order to read other data the same way."""

    genes: list[str]
    batches: list[str]
    depth: float
    """The median total of a cell over all genes."""

    @classmethod
    def learn(cls, data: AnnData, sample: np.ndarray, settings: Settings) -> Vocabulary:
        """Chooses genes from the cells at the positions `sample`."""
        counts, batches, codes = as_counts(data, sample), [], None
        if settings.factors:
            codes, names = pd.factorize(batch_names(data, settings.factors), sort=True)
            if len(names) > min(max(data.n_obs // 5, 2), MOST_BATCHES):
                raise DraError(
                    f"The column {' with '.join(map(repr, settings.factors))} has {len(names):,} different values "
                    f"for {data.n_obs:,} cells. A batch column names groups such as samples: {MOST_BATCHES} at most, "
                    "of five cells or more."
                )
            batches, codes = list(names) if len(names) > 1 else [], codes[sample]
        chosen = choose_genes(counts, data.var, settings, codes, informative_genes)
        return cls(list(data.var_names[chosen]), batches, typical_depth(depths(counts)))

    def levels(self, factors: int) -> np.ndarray:
        """Batches by factors: the number of each batch's level."""
        names = np.array([json.loads(batch) if factors > 1 else [batch] for batch in self.batches], dtype=object)
        return np.column_stack([pd.factorize(column)[0] for column in names.reshape(-1, max(factors, 1)).T])

    def find_genes(self, data: AnnData) -> np.ndarray:
        """Where each of the model's genes is in `data`, or -1."""
        found = data.var_names.get_indexer(self.genes)
        if (found >= 0).mean() < _LEAST_OVERLAP:
            raise DraError(
                f"Only {(found >= 0).sum():,} of the model's {len(found):,} genes are in this data, and half are "
                f"needed. The model has names like {', '.join(self.genes[:3])}; the data has "
                f"{', '.join(data.var_names[:3])}. Check the species, and symbols against ids."
            )
        return found


def _holds_its_own_counts(device: torch.device) -> bool:
    return device.type != "cpu"


class Rows(NamedTuple):
    """Some cells as dense tensors."""

    counts: Tensor
    factors: Tensor
    """Cells by 1: what brings each to the model's depth."""


class Cells:
    """The counts of some cells for the model's genes. They stay sparse, on a GPU too."""

    def __init__(
        self, data: AnnData, positions: np.ndarray, vocabulary: Vocabulary, settings: Settings, device: torch.device
    ) -> None:
        found = vocabulary.find_genes(data)
        present = np.flatnonzero(found >= 0)
        parts, totals = [], []
        for block in blocks(positions, SPARSE_CELLS):
            counts = as_counts(data, block)
            parts.append(counts[:, found[present]])
            totals.append(depths(counts))
        kept = sp.vstack(parts, format="csr")
        self.counts = sp.csr_matrix(
            (kept.data, present.astype(kept.indices.dtype)[kept.indices], kept.indptr), (len(positions), len(found))
        )
        self.device = device
        self.present = torch.as_tensor(found >= 0, device=device)
        self.factors = torch.as_tensor(size_factors(np.concatenate(totals), vocabulary.depth)[:, None], device=device)
        codes = np.full(len(positions), -1)
        if vocabulary.batches and all(column in data.obs for column in settings.factors):
            codes = pd.Index(vocabulary.batches).get_indexer(batch_names(data, settings.factors, positions))
        self.batches = torch.as_tensor(codes, device=device)
        """Each cell's place among the model's batches, or -1."""
        self._on_device = _holds_its_own_counts(device)
        if self._on_device:
            # Typed before they move: Apple's GPUs have no float64.
            self._starts = torch.as_tensor(self.counts.indptr.astype(np.int64), device=device)
            self._genes = torch.as_tensor(np.pad(self.counts.indices.astype(np.int32), (0, 1)), device=device)
            self._values = torch.as_tensor(np.pad(self.counts.data.astype(np.float32), (0, 1)), device=device)
            self._slots = torch.arange(np.diff(self.counts.indptr).max(), device=device)

    def __len__(self) -> int:
        return self.counts.shape[0]

    def rows(self, cells: Tensor | np.ndarray) -> Rows:
        cells = torch.as_tensor(cells, device=self.device)
        return Rows(self._dense(cells), self.factors[cells])

    def all_rows(self, first: int | None = None) -> Iterator[Rows]:
        """All the cells, or the `first` so many, a block at a time."""
        return map(self.rows, dense_blocks(min(first or len(self), len(self)), self.counts.shape[1]))

    def _dense(self, cells: Tensor) -> Tensor:
        if not self._on_device:
            return torch.from_numpy(self.counts[cells.numpy()].toarray())
        # Every row is read to the same length, as a CUDA graph needs; the surplus lands in a spare column.
        genes = self.counts.shape[1]
        entries = self._starts[cells, None] + self._slots
        surplus = entries >= self._starts[cells + 1, None]
        entries = entries.masked_fill(surplus, -1)
        columns = self._genes[entries].masked_fill(surplus, genes).long()
        dense = torch.zeros(len(cells), genes + 1, device=self.device)
        return dense.scatter_(1, columns, self._values[entries])[:, :genes]
