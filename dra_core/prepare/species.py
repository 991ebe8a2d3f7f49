"""Whose genes a file holds, and what they are called today, whether it has symbols or only Ensembl ids."""

from collections.abc import Iterable
from functools import cache, lru_cache

import pandas as pd

from dra_core.resources import ASSETS

SPECIES = ("human", "mouse")
_ENOUGH_TO_GUESS = 3_000
_ID = r"(ENS[A-Z]*G\d{11})"
_GENOME = r"(?i)^(?:hg\d\d|grc[hm]\d\d|mm\d\d?)_+"
_RENAMED = (
    "IGJ=JCHAIN ELTD1=ADGRL4 GPR116=ADGRF5 GPR97=ADGRG3 GPR56=ADGRG1 GPR98=ADGRV1 EMR1=ADGRE1 DARC=ACKR1 ACPP=ACP3 "
    "GIF=CBLIF LOR=LORICRIN SEPT4=SEPTIN4 PIFO=CIMAP3 TDGF1=CRIPTO BTBD11=ABTB3 LRMP=IRAG2 C6ORF25=MPIG6B "
    "C19ORF59=MCEMP1 C19ORF77=SMIM24 GUCY1A3=GUCY1A1 TUSC5=TRARG1 LECT1=CNMD C4ORF22=CFAP299 C1ORF192=CFAP126 "
    "SEPP1=SELENOP FCRLS=FCRL2 CHI3L3=CHIL3 HBB-B1=HBB-BS HBB-B2=HBB-BT TCRG-C1=TRGC1"
)
"""Former symbols of marker genes, which older references still have."""


@cache
def known(species: str) -> pd.DataFrame:
    """The `id` and `symbol` of a species' genes and, for the mouse, the symbol of the `human` orthologue."""
    return pd.read_csv(ASSETS / "genes" / f"{species}.csv.gz", dtype=object, keep_default_na=False)


def guess(genes: Iterable[str], ids: Iterable[object] = ()) -> str:
    """The species that has more of these ids and exact symbols. Others' genes mostly pass for one of the two."""
    names, given = (values[:: 1 + len(values) // _ENOUGH_TO_GUESS] for values in (_text(genes), _text(ids)))
    names = names.str.replace(_GENOME, "", regex=True)
    found = pd.concat([names, _ids(names), _ids(given)])
    return max(SPECIES, key=lambda one: found.isin(known(one)["id"]).sum() + found.isin(known(one)["symbol"]).sum())


def symbols(genes: Iterable[str], ids: Iterable[object] = (), species: str | None = None) -> pd.Index:
    """Each gene's present symbol, by its id or else by its name in any case. One that is not known keeps its name."""
    return _symbols(tuple(genes), tuple(ids), species)


@lru_cache(maxsize=4)
def _symbols(genes: tuple[str, ...], ids: tuple[object, ...], species: str | None) -> pd.Index:
    if species is None:
        return _symbols(genes, ids, guess(genes, ids))
    names, given = _text(genes).str.replace(_GENOME, "", regex=True), _ids(ids)
    by_id, by_name = _spellings(species)
    found = _ids(names).map(by_id), given.reindex(names.index).map(by_id), names.str.upper().map(by_name)
    for better in reversed(found):
        names = names.where(better.isna(), better)
    return pd.Index(names, dtype=object)


@cache
def _spellings(species: str) -> tuple[pd.Series, pd.Series]:
    """The present symbols, by id and by name in capitals."""
    table = known(species)
    by_name = {symbol.upper(): symbol for symbol in table["symbol"].tolist()[::-1]}
    former = {old: by_name[new] for old, new in (pair.split("=") for pair in _RENAMED.split()) if new in by_name}
    return table["symbol"].set_axis(table["id"]), pd.Series(former | by_name, dtype=object)


def as_human(genes: Iterable[str], ids: Iterable[object] = (), species: str | None = None) -> pd.Index:
    """Each gene's human symbol, or that of its human orthologue, or the empty text. Several may have the same."""
    genes, ids = list(genes), list(ids)
    species = species or guess(genes, ids)
    own = symbols(genes, ids, species)
    if species == "human":
        return own
    orthologues = dict(zip(known("mouse")["symbol"], known("mouse")["human"], strict=True))
    return pd.Index([orthologues.get(gene, "") for gene in own], dtype=object)


def _text(values: Iterable[object]) -> pd.Series:
    return pd.Series([str(value) for value in values], dtype=object)


def _ids(values: Iterable[object]) -> pd.Series:
    """The Ensembl id in each, without its version or a genome's prefix."""
    return _text(values).str.extract(_ID, expand=False)
