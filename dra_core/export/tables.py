"""Tables as CSV that a spreadsheet opens with the right letters, and without running anything."""

import codecs
import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

# A spreadsheet set to another separator starts a new cell at a semicolon or a tab, quoted or not.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])""")


def inert(text: object) -> str:
    """The text with an apostrophe wherever a spreadsheet would see the start of a formula."""
    return _FORMULA.sub(r"\1'", str(text))


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Writes every row and column, but not the index. Numbers stay numbers, and missing values are empty."""
    columns = [pa.array(_inert_column(column), from_pandas=True) for _, column in table.items()]
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)  # without it Excel reads the file in the local code page
        pyarrow.csv.write_csv(pa.table(columns, names=[inert(name) for name in table.columns]), file)


def _inert_column(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    return column.astype("category").map(inert, na_action="ignore").astype("string")
