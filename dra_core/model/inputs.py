"""From a data set to the dense rows that the networks take, a few cells at a time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from dra_core.errors import DraError
from dra_core.prepare.genes import choose_genes
from dra_core.prepare.values import as_counts, depths, size_factors, typical_depth
from dra_core.settings import Settings

if TYPE_CHECKING:
    from anndata import AnnData

_LEAST_OVERLAP = 0.5


def batch_names(data: AnnData, column: str) -> np.ndarray:
    """Each cell's batch as text. Cells without one form a batch of their own."""
    if column not in data.obs:
        known = ", ".join(map(str, data.obs.columns)) or "none"
        raise DraError(f"There is no cell column {column!r} to take batches from. The columns are: {known}.")
    return data.obs[column].astype("string").fillna("").to_numpy(dtype=object)


@dataclass(frozen=True)
class Vocabulary:
    """What a model knows of the data it learnt from, and needs in order to read other data the same way."""

    genes: list[str]
    batches: list[str]
    depth: float
    """The median total of a cell over all genes."""

    @classmethod
    def learn(cls, data: AnnData, settings: Settings) -> Vocabulary:
        counts = as_counts(data)
        codes, batches = pd.factorize(batch_names(data, settings.batch), sort=True) if settings.batch else (None, [])
        if len(batches) > max(data.n_obs // 5, 2):
            raise DraError(
                f"The column {settings.batch!r} has {len(batches):,} different values for {data.n_obs:,} cells. "
                "A batch column names a few groups, such as samples."
            )
        chosen = choose_genes(counts, settings, codes)
        return cls(
            list(data.var_names[chosen]), list(batches) if len(batches) > 1 else [], typical_depth(depths(counts))
        )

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


class Rows(NamedTuple):
    """Some cells as dense tensors."""

    counts: Tensor
    factors: Tensor
    """Cells by 1: what brings each to the model's depth."""
    batches: Tensor | None
    """One-hot. A batch that the model has not seen is an even blend of those it has."""


class Cells:
    """A data set's counts for the model's genes. They stay sparse, on a GPU too."""

    def __init__(self, data: AnnData, vocabulary: Vocabulary, settings: Settings, device: torch.device) -> None:
        counts, found = as_counts(data), vocabulary.find_genes(data)
        present = np.flatnonzero(found >= 0)
        kept = counts[:, found[present]]
        self.counts = sp.csr_matrix(
            (kept.data, present.astype(kept.indices.dtype)[kept.indices], kept.indptr), (data.n_obs, len(found))
        )
        self.device = device
        self.present = torch.as_tensor(found >= 0, device=device)
        self.factors = torch.as_tensor(size_factors(depths(counts), vocabulary.depth)[:, None], device=device)
        self.batch_codes = np.full(data.n_obs, -1)
        if vocabulary.batches and settings.batch in data.obs:
            self.batch_codes = pd.Index(vocabulary.batches).get_indexer(batch_names(data, settings.batch))
        self._batch_codes = torch.as_tensor(self.batch_codes, device=device)
        self._batch_rows = batch_rows(len(vocabulary.batches), device)
        if device.type != "cpu":
            self._starts = torch.as_tensor(self.counts.indptr, device=device).long()
            self._genes = torch.as_tensor(np.append(self.counts.indices, 0), device=device).int()
            self._values = torch.as_tensor(np.append(self.counts.data, 0), device=device).float()
            self._slots = torch.arange(np.diff(self.counts.indptr).max(), device=device)

    def __len__(self) -> int:
        return self.counts.shape[0]

    def rows(self, cells: Tensor | np.ndarray) -> Rows:
        cells = torch.as_tensor(cells, device=self.device)
        batches = None if self._batch_rows is None else self._batch_rows[self._batch_codes[cells]]
        return Rows(self._dense(cells), self.factors[cells], batches)

    def _dense(self, cells: Tensor) -> Tensor:
        if self.device.type == "cpu":
            return torch.from_numpy(self.counts[cells.numpy()].toarray())
        # Every row is read to the same length, as a CUDA graph needs; the surplus lands in a spare column.
        genes = self.counts.shape[1]
        entries = self._starts[cells, None] + self._slots
        surplus = entries >= self._starts[cells + 1, None]
        entries = entries.masked_fill(surplus, -1)
        columns = self._genes[entries].masked_fill(surplus, genes).long()
        dense = torch.zeros(len(cells), genes + 1, device=self.device)
        return dense.scatter_(1, columns, self._values[entries])[:, :genes]


def batch_rows(batches: int, device: torch.device) -> Tensor | None:
    """A one-hot row for each batch, and last their mean. None for a model without batches."""
    return torch.cat([torch.eye(batches), torch.full((1, batches), 1 / batches)]).to(device) if batches else None


class Scaling(nn.Module):
    """Turns counts into the encoder's input and the decoder's target."""

    centre: Tensor
    weight: Tensor
    log_library: Tensor
    """That of a typical cell."""

    def __init__(self, genes: int, settings: Settings) -> None:
        super().__init__()
        self.paper = settings.preprocessing == "paper"
        self.register_buffer("centre", torch.zeros(genes))
        self.register_buffer("weight", torch.ones(genes))
        self.register_buffer("log_library", torch.zeros(()))

    def learn(self, rows: Rows) -> None:
        logged = self.logged(rows)
        if self.paper:
            self.weight.fill_(1 / logged.max())
        else:
            self.centre.copy_(logged.mean(0))
            variance = logged.var(0)
            # Dividing by the root of the deviation is half-way to z-scores: strong genes keep some of their lead.
            self.weight.copy_(torch.where(variance > 0, variance**-0.25, 0))
            self.weight.div_((variance * self.weight.square()).mean().sqrt().clamp(min=1e-6))
        totals = self.target(rows.counts).sum(1) * (1 if self.paper else rows.factors[:, 0])
        self.log_library.copy_(totals.mean().clamp(min=1e-3).log())

    def logged(self, rows: Rows) -> Tensor:
        return rows.counts.log1p() if self.paper else torch.mul(rows.counts, rows.factors).log1p_()

    def forward(self, rows: Rows, weight: Tensor | None = None) -> Tensor:
        return self.logged(rows).sub_(self.centre).mul_(self.weight if weight is None else weight)

    def target(self, counts: Tensor) -> Tensor:
        """Raw counts, or the paper's log counts as a fraction of the largest."""
        return counts.log1p().mul_(self.weight) if self.paper else counts
