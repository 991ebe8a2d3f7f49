"""Which row of a sheet belongs to which cell, however the barcodes were rewritten on the way."""

import re

import numpy as np
import pandas as pd

from dra_core.io.genes import as_text, plain
from dra_core.io.naming import BARCODE

_SAMPLE_TITLE = re.compile("sample|origident|library|batch|donor|patient|dataset")


def match(obs: pd.DataFrame, fields: pd.DataFrame, sheet_name: str) -> tuple[int, np.ndarray, int]:
    """The place of the sheet's key column, each cell's row or -1, and how many rows could not be told apart.

    `fields` is text, with the header, if any, as its first row.
    """
    names = _loose(obs.index)
    samples = _loose(obs["sample"]) if "sample" in obs else pd.Index([""] * len(obs))
    cores, rests = _parts(_loose(obs["barcode"]) if "barcode" in obs else names)
    cells = pd.DataFrame({"core": cores, "group": samples + "|" + rests, "sample": samples})
    titled = [place for place, title in enumerate(fields.iloc[0]) if _SAMPLE_TITLE.search(plain(title))]
    best, unsure = (0, np.full(len(obs), -1)), 0
    # Row numbers match cells that are only numbered too, so a column of words goes first.
    for place in sorted(range(fields.shape[1]), key=lambda place: fields.iloc[-1, place].isdecimal()):
        if 2 * fields.iloc[:50, place].nunique() < min(50, len(fields)) / 4:
            continue
        keys = _loose(fields.iloc[:, place])
        exact = _unique_rows(names, keys)
        rows, doubts = exact, int(keys[keys.duplicated(keep=False)].isin(names).sum())
        if (exact >= 0).sum() < 0.9 * min(len(obs), len(fields) - 1):
            sample_column = next((_loose(fields.iloc[:, at]) for at in titled if at != place), None)
            loose, doubts = _by_barcode(cells, keys, sample_column, _loose(pd.Index([sheet_name]))[0])
            rows = loose if (loose >= 0).sum() > 1.1 * (exact >= 0).sum() else exact
        if (rows >= 0).sum() > (best[1] >= 0).sum():
            best, unsure = (place, rows), doubts
        elif not (best[1] >= 0).any():
            unsure = max(unsure, doubts)
        if (best[1] >= 0).sum() > 0.5 * min(len(obs), len(fields)):
            break
    if not (best[1] >= 0).any() and "sample" in obs:  # a sheet with a row for each sample
        for place in range(fields.shape[1]):
            keys = _loose(fields.iloc[:, place])
            if keys.is_unique and keys.isin(samples).any():
                return place, keys.get_indexer(samples), 0
    return *best, unsure


def _loose(names: pd.Index | pd.Series) -> pd.Index:
    """R turns punctuation into points, and puts an X before a digit."""
    return as_text(names).str.replace(r"[\W_]", "_", regex=True).str.replace(r"^X(?=\d)", "", regex=True)


def _parts(names: pd.Index) -> tuple[pd.Index, pd.Index]:
    """Each name's barcode, and what stands around it. A name without a barcode only loses a final 1."""
    found = names.str.extract(f"^(.*?)({BARCODE})(.*)$").fillna("")
    cores = np.where(found[1] != "", found[1], names.str.replace(r"_1$", "", regex=True))
    return pd.Index(cores, dtype=object), pd.Index(found[0] + found[2], dtype=object)


def _unique_rows(cells: pd.Index, keys: pd.Index) -> np.ndarray:
    """Each cell's place in `keys`, or -1 where either side has its name twice."""
    places = np.flatnonzero(~keys.duplicated(keep=False) & (keys != ""))
    rows = np.append(places, -1)[keys[places].get_indexer(cells)]
    return np.where(cells.duplicated(keep=False), -1, rows)


def _by_barcode(
    cells: pd.DataFrame, keys: pd.Index, samples: pd.Index | None, sheet_name: str
) -> tuple[np.ndarray, int]:
    """Match on the bare barcode, within the sample that each group of rows belongs to."""
    cores, rests = _parts(keys)
    sheet = pd.DataFrame({"core": cores, "group": rests if samples is None else samples + "_" + rests})
    shared = sheet["core"].isin(cells["core"])
    sizes = sheet["group"][1:].value_counts()
    rows, claims = np.full(len(cells), -1), np.zeros(len(cells), int)
    cell_sizes = cells["group"].value_counts()
    for group, own in sheet[shared].groupby("group"):
        target = cells[cells["core"].isin(own["core"])]
        by_name = [name for name in target["sample"].unique() if name and f"_{name}_" in f"_{group}_"]
        by_name = by_name or [name for name in target["sample"].unique() if name and f"_{name}_" in f"_{sheet_name}_"]
        overlaps = target["group"].value_counts()
        if by_name:
            target = target[target["sample"] == max(by_name, key=len)]
        elif len(sizes) > 1:
            # Samples share a few barcodes by chance, so a group of rows needs far more than that.
            if overlaps.iloc[0] < 0.2 * min(sizes.get(group, 1), cell_sizes[overlaps.index[0]]):
                continue
            if overlaps.iloc[0] > 5 * overlaps.iloc[1:].sum():
                target = target[target["group"] == overlaps.index[0]]
        found = _unique_rows(pd.Index(target["core"]), pd.Index(own["core"]))
        rows[target.index[found >= 0]] = own.index[found[found >= 0]]
        claims[target.index[found >= 0]] += 1
    rows[claims > 1] = -1
    twice = sheet["core"].duplicated(keep=False) | sheet["core"].isin(cells["core"][cells["core"].duplicated()])
    return rows, int((shared & twice & ~sheet.index.isin(rows)).sum())
