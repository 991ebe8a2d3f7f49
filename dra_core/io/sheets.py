"""Label and metadata sheets: reading them, and joining them to cells by barcode or to samples by name."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from dra_core.errors import DraError
from dra_core.io import matching, naming
from dra_core.io.genes import as_text, distinct
from dra_core.io.report import Notes, some
from dra_core.io.text import MISSING, Table, split

_AXIS = re.compile(r"(?i)^(?:X_)?(umap|t-?sne|pca?|phate)[._ -]?\d+$")


class NoMatch(DraError):
    """A sheet names none of the cells."""


def fields_of(table: Table, first_line: int = 0) -> pd.DataFrame:
    """Every row from `first_line` on, as text in numbered columns. Short rows are filled with empty text."""
    with table.lines() as lines:
        texts = (text for number, text in lines if number >= first_line)
        if table.width == 1 and all(len(fields) == 1 for _, fields in table.head):
            return pd.DataFrame({0: pd.Series([text.strip(' "\t') for text in texts], dtype=object)})
        rows = [split(text, table.separator) for text in texts]
    width = max(table.width, *(len(fields) for number, fields in table.head if number >= first_line))
    if long := next((fields for fields in rows if any(fields[width:])), None):
        raise DraError(f"The row of {long[0][:40]} has more fields than the others. A name may hold the separator.")
    fields = pd.DataFrame(rows, dtype=object).iloc[:, :width].fillna("")
    return fields.loc[:, (fields != "").any()]


def typed(table: pd.DataFrame, keep: Collection[str] = ()) -> pd.DataFrame:
    """A table of text with numbers for the columns that hold only those, and with NA as missing."""
    table = table.copy()
    for place, name in enumerate(table):
        if name not in keep:
            table.isetitem(place, _typed(table.iloc[:, place]).to_numpy())
    return table


def _typed(column: pd.Series) -> pd.Series:
    column = column.astype(object).where(~column.isin(MISSING))
    present = pd.Series(column.dropna().unique(), dtype=object).astype(str)
    if present.empty or not present.str.fullmatch(r"[-+]?(?:0|[1-9]\d{0,14})(?:[.,]\d+)?(?:[eE][-+]?\d+)?").all():
        return column
    numbers = pd.to_numeric(present.str.replace(",", "."))
    if not numbers.is_unique and len(present) < 1000:  # clusters 1.1 and 1.10 are names
        return column
    return column.map(dict(zip(present, numbers, strict=True)))


def join(obs: pd.DataFrame, table: Table, notes: Notes) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """`obs` with the sheet's columns, and the coordinates that it holds. Cells that it leaves out get NaN."""
    header = _header_line(table)
    fields = fields_of(table, header[0])
    if len(header[1]) == table.width - 1:  # R leaves out the title of the row names
        fields.iloc[0] = ["", *fields.iloc[0, :-1]]
    key, rows, unsure = matching.match(obs, fields, naming.stem(table.file.name))
    matched = rows >= 0
    if not matched.any():
        seen = max((list(fields[column][1:]) for column in fields), key=lambda names: len(set(names)), default=[])
        cause = "Its barcodes occur in several samples: add a column that names the sample. " if unsure else ""
        raise NoMatch(
            f"{table.name}: none of its rows matches a cell. {cause}The sheet has {some(seen) or 'no rows'} "
            f"and the counts have {some(obs.index)}."
        )
    has_header = not (rows == 0).any()
    titles = [
        title if has_header and title else f"{naming.stem(table.file.name)} {at + 1}"
        for at, title in enumerate(fields.iloc[0])
    ]
    fields = fields.set_axis(distinct(as_text(pd.Index(titles))), axis=1)
    fields = fields.drop(columns=fields.columns[key])
    if fields.shape[1] == 0:
        raise NoMatch(f"{table.name}: it lists cells, but has no column of labels beside them.")
    joined = typed(
        fields.iloc[np.maximum(rows, 0)].set_axis(obs.index).where(pd.Series(matched, obs.index), "", axis=0)
    )
    notes.remark(
        f"{table.name}: {matched.sum():,} of {len(obs):,} cells matched."
        + ("" if matched.all() else " The others have no label, and are left out of scores.")
        + (
            f" {unsure:,} barcodes occur more than once, in the sheet or in the samples, and were not used."
            if unsure
            else ""
        )
    )
    axes: dict[str, list[str]] = {}
    for name in joined.select_dtypes("number"):
        if axis := _AXIS.match(name):
            axes.setdefault("X_" + axis[1].lower().replace("-", ""), []).append(name)
    coordinates = {key: joined[names].to_numpy(np.float32) for key, names in axes.items() if len(names) > 1}
    joined = joined.drop(columns=[name for key in coordinates for name in axes[key]])
    return _added(obs, joined, naming.stem(table.file.name), notes), coordinates


def _header_line(table: Table) -> tuple[int, list[str]]:
    """The first line that is no title, comment or row of group names."""
    filled = np.median([sum(map(bool, fields)) for _, fields in table.head[len(table.head) // 2 :]])
    return next(
        (
            (number, fields)
            for number, fields in table.head
            if len(fields) >= table.width - 1
            and all(fields[1 : int(filled) - 1])
            and (sum(map(bool, fields)) >= max(2, filled - 1) or _names_one_column(fields, table))
        ),
        table.head[0],
    )


def _names_one_column(fields: list[str], table: Table) -> bool:
    """Whether a line with one word is the header of a sheet with row names and one column, and not its title."""
    place = [row for _, row in table.head].index(fields)
    following = [row[0] for _, row in table.head[place + 1 : place + 2]]
    return table.width <= 2 and (
        not fields[0]
        or (
            len(fields) == 1
            and naming.gene_likeness(following) <= 0
            and any(map(str.isupper, "".join(following)))
            and not naming.gene_word("".join(following))
        )
    )


def _added(obs: pd.DataFrame, joined: pd.DataFrame, source: str, notes: Notes) -> pd.DataFrame:
    """No value is overwritten: a column fills the gaps in one of its name, or else gets a name of its own."""
    obs = obs.copy()
    for name, column in joined.items():
        if name in obs:
            both = obs[name].notna() & column.notna()
            if (as_text(obs[name][both]) != as_text(column[both])).any():
                name = distinct(pd.Index([*obs, f"{name} ({source})"], dtype=object))[-1]
            else:
                column = obs[name].astype(object).where(obs[name].notna(), column).infer_objects()
        obs[name] = column
        notes.report.sheet_columns.append(name)
    return obs
