"""Suggested cell-type names for clusters, from lists of marker genes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dra_core.analysis.gene_lists import locate
from dra_core.analysis.marker_lists import CellType, bundled

UNSURE = "unsure"
ENOUGH = 0.45
"""The least evidence on which a name is suggested."""
ENOUGH_FOR_SUBTYPE = 0.5
LEAD = 0.05
"""How far the best type must be ahead of the next."""
WELL_EXPRESSED = 0.2
UNMEASURED_WEIGHT = 0.5
"""A marker that the file lacks, or that no cluster shows, may only be too faint to see: it counts partly against."""


@dataclass(frozen=True)
class _Profiles:
    """Clusters by genes: the mean log-normalised value and the share of cells expressing."""

    genes: list[str]
    mean: np.ndarray
    share: np.ndarray

    def of(self, clusters: np.ndarray) -> "_Profiles":
        return _Profiles(self.genes, self.mean[clusters], self.share[clusters])


@dataclass(frozen=True)
class _Case:
    """The case for one type in one cluster."""

    kind: CellType
    evidence: float
    genes: list[str]


def suggest(markers: pd.DataFrame, lists: Sequence[CellType] | None = None) -> pd.DataFrame:
    """A name for each group of a table from `markers.markers`, or "unsure" where the evidence is weak or split.

    Without `lists`, the bundled ones of the genes' species are used: immune and vessel types always, and a tissue's
    own types only if the data holds two of its hallmarks. The columns are `group`, `name`, `lineage` (the broad
    type of which the name is a kind), `best_guess` (given even when unsure), `evidence` (0 to 1) and `genes`.
    """
    groups, genes = markers["group"].astype("category").cat, markers["gene"].astype("category").cat
    mean, share = np.zeros((2, len(groups.categories), len(genes.categories)), np.float32)
    mean[groups.codes, genes.codes], share[groups.codes, genes.codes] = markers["mean"], markers["share"]
    species = _species(genes.categories)
    offered = [kind for kinds in species for kind in kinds] if lists is None else lists
    wanted = list({gene for kind in offered for gene in kind.weights})
    columns = locate(wanted, genes.categories)
    found = [gene for gene, column in zip(wanted, columns, strict=True) if column >= 0]
    profiles = _Profiles(found, mean[:, columns[columns >= 0]], share[:, columns[columns >= 0]])

    kinds = _suited(species, profiles) if lists is None else lists
    broad = _cases([kind for kind in kinds if kind.parent is None], profiles, shared_credit=0.5)
    lineages = np.array([_winner(cases, ENOUGH) or UNSURE for cases in broad], object)
    names, best = lineages.copy(), [cases[0] for cases in broad]
    behind = [case.genes for case in best]
    for lineage in set(lineages):
        members = np.flatnonzero(lineages == lineage)
        if len(members) > 1 and (subtypes := [kind for kind in kinds if kind.parent == lineage]):
            for cluster, cases in zip(members, _cases(subtypes, profiles.of(members), shared_credit=0), strict=True):
                if subtype := _winner(cases, ENOUGH_FOR_SUBTYPE):
                    names[cluster], behind[cluster] = subtype, behind[cluster] + cases[0].genes
    return pd.DataFrame(
        {
            "group": groups.categories.astype(str),
            "name": names,
            "lineage": lineages,
            "best_guess": [case.kind.name if case.evidence > 0 else "" for case in best],
            "evidence": [round(case.evidence, 2) for case in best],
            "genes": [", ".join(dict.fromkeys(found)) for found in behind],
        }
    )


def _species(genes: pd.Index) -> list[list[CellType]]:
    """The bundled lists for these genes: human symbols are in capitals, a mouse's are not."""
    species = "Human" if sum(gene.isupper() for gene in genes) * 2 > len(genes) else "Mouse"
    return [kinds for title, kinds in bundled().items() if title.startswith(species)]


def _suited(lists: list[list[CellType]], profiles: _Profiles) -> list[CellType]:
    suited = []
    for kinds in lists:
        hallmarks = [kind for kind in kinds if kind.found == "hallmark"]
        seen = {_winner(cases, ENOUGH) for cases in _cases(hallmarks, profiles, shared_credit=0)} - {None}
        suited += [kind for kind in kinds if kind.found == "everywhere" or len(seen) >= 2]
    return suited


def _cases(kinds: Sequence[CellType], profiles: _Profiles, shared_credit: float) -> list[list[_Case]]:
    """For each cluster the case for every type, strongest first.

    A gene supports a cluster when enough of its cells express it, at a level near that of the highest cluster and
    well above that of the low ones. If all clusters express it alike, it earns only `shared_credit`, and
    the more clusters express it the less it weighs.
    """
    mean = profiles.mean
    level = np.minimum(1, 1.4 * mean / (mean.max(axis=0) + 1e-9)) * np.minimum(1, profiles.share / WELL_EXPRESSED)
    contrast = np.clip(1.5 * (1 - np.quantile(mean, 0.2, axis=0, method="lower") / (mean + 1e-9)), 0, 1)
    support = level * (shared_credit + (1 - shared_credit) * contrast)
    telling = (1 - 0.8 * (level > 0.6).mean(axis=0)) * np.maximum(level.max(axis=0), UNMEASURED_WEIGHT)
    rarity = dict(zip(profiles.genes, telling, strict=True))
    supports = (dict(zip(profiles.genes, row, strict=True)) for row in support)
    cases = [[_case(kind, row, rarity) for kind in kinds] for row in supports]
    return [sorted(row, key=lambda case: -case.evidence) for row in cases]


def _case(kind: CellType, support: dict[str, float], rarity: dict[str, float]) -> _Case:
    positive = [gene for gene, weight in kind.weights.items() if weight > 0]
    weights = {gene: weight * rarity.get(gene, UNMEASURED_WEIGHT) for gene, weight in kind.weights.items()}
    possible = sum(weights[gene] for gene in positive) or np.inf
    evidence = float(sum(weight * support.get(gene, 0) for gene, weight in weights.items()) / possible)
    genes = sorted((gene for gene in positive if support.get(gene, 0) >= 0.3), key=lambda gene: -support[gene])
    if len(genes) < min(2, len(positive)):
        evidence /= 2
    return _Case(kind, max(0.0, evidence), genes)


def _winner(cases: list[_Case], enough: float) -> str | None:
    if not cases:
        return None
    rival = next((case.evidence for case in cases if case.kind.name != cases[0].kind.name), 0)
    return cases[0].kind.name if cases[0].evidence >= max(enough, rival + LEAD) else None
