"""Text tables and workbooks as numbered lines and fields, whatever the separator."""

import csv
import datetime
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

from charset_normalizer import from_bytes

from dra_core.errors import DraError
from dra_core.io import limits, streams
from dra_core.io.finding import File
from dra_core.progress import Progress, silent

Line = tuple[int, str]

NUMBER = re.compile(r"[-+]?(?:\d[\d.,'’\s]*|[.,]\d+)(?:[eE][-+]?\d+)?")
MISSING = frozenset(("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>"))

_HEAD_LINES, _HEAD_CHARACTERS = 200, 2**21
_LONGEST_LINE = 2**28
_NOTHING = re.compile(r"[\s,;|\"\x00\x1a]*$|```|\"?sep=.\"?\s*$")


@dataclass(frozen=True)
class Table:
    """A text file, or one sheet of a workbook, with its first lines split into fields."""

    file: File
    sheet: str | None
    separator: str
    head: list[tuple[int, list[str]]]

    @classmethod
    def of(cls, file: File, sheet: str | None = None) -> "Table":
        """Look at the first lines."""
        first, characters = [], 0
        with _lines(file, sheet) as lines:
            for line in islice(lines, _HEAD_LINES):
                first.append(line)
                if (characters := characters + len(line[1])) > _HEAD_CHARACTERS and len(first) >= 30:
                    break
        separator = _separator([text for _, text in first[len(first) // 2 :][-10:]])
        return cls(file, sheet, separator, [(number, split(text, separator)) for number, text in first])

    @property
    def name(self) -> str:
        """For messages."""
        return self.file.name if self.sheet is None else f"{self.file.name}, sheet {self.sheet}"

    @property
    def width(self) -> int:
        """How many fields the body's rows have."""
        widths = Counter(len(fields) for _, fields in self.head[len(self.head) // 2 :])
        return max(widths, key=lambda width: (widths[width], width), default=0)

    def lines(self, progress: Progress = silent) -> Any:
        """A context that gives every line that is not blank, with its number."""
        return _lines(self.file, self.sheet, progress)


def tables_in(file: File) -> list[Table]:
    """The file's table, or one for each sheet of a workbook that is not empty."""
    if file.kind == "text":
        tables = [Table.of(file)]
    else:
        with _workbook(file) as workbook:
            names = workbook.sheet_names
        tables = [Table.of(file, name) for name in names]
    return [table for table in tables if table.head]


def split(line: str, separator: str) -> list[str]:
    """A line's fields, without quotes or the spaces around them."""
    if separator == " ":
        line = line.strip().replace("\t", " ")
    if '"' not in line:
        return [field.strip() for field in line.split(None if separator == " " else separator)]
    try:
        return [field.strip() for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:  # a field of great length, because this is not the separator
        return [line]


def _separator(lines: list[str]) -> str:
    """The one that cuts the lines evenly and into most numbers. A tab where there is a single column."""

    def merit(separator: str) -> tuple[bool, int]:
        rows = [split(line[:20_000], separator) for line in lines]
        widths = Counter(len(split(line, separator)) for line in lines)
        width, often = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        numbers = sum(bool(NUMBER.fullmatch(field)) for row in rows for field in row)
        return width > 1 and 2 * often >= len(lines), numbers

    merits = {separator: merit(separator) for separator in "\t;,| "}
    others = max("\t;,|", key=merits.__getitem__)
    if merits[others][0]:  # names and labels have spaces, so those must find far more numbers
        return " " if merits[" "][0] and merits[" "][1] > 2 * (merits[others][1] + len(lines)) else others
    return " " if merits[" "][0] else "\t"


@contextmanager
def _lines(file: File, sheet: str | None, progress: Progress = silent) -> Iterator[Iterator[Line]]:
    if sheet is not None:
        with _workbook(file) as workbook:
            yield _filled(map(_as_line, workbook.get_sheet_by_name(sheet, load_merged_cells=False).iter_rows()))
        return
    with streams.opened(file.path) as stream:
        start = b"".join(stream.readlines(2**20)) if b"\n" in stream.peek()[: 2**17] else stream.read(2**17)
    guess = from_bytes(start + b"\0" * (start[:2] == b"\xff\xfe" and len(start) % 2), cp_isolation=_ENCODINGS).best()
    with streams.opened(file.path, progress) as stream:
        text = io.TextIOWrapper(stream, guess.encoding if guess else "utf_8", errors="replace")
        yield _filled(iter(lambda: text.readline(_LONGEST_LINE), ""))


_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def _filled(lines: Iterator[str]) -> Iterator[Line]:
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if len(line) >= _LONGEST_LINE:
            raise DraError(f"Line {number:,} does not end, so this is not a table.")
        if '"' in line and line.count('"') % 2 and re.search(r'(?:^|[,;\t|])"[^"]*$', line):
            for _, more in islice(numbered, 20):  # a line break inside quotes
                line = f"{line.rstrip()} {more}"
                if '"' in more:
                    break
        line = line.removeprefix("\ufeff")
        if not _NOTHING.match(line):
            yield number, line.rstrip("\n")


def _workbook(file: File) -> Any:
    from python_calamine import CalamineWorkbook

    limits.check_memory(30 * file.path.stat().st_size)
    with file.path.open("rb") as content:
        return closing(CalamineWorkbook.from_filelike(content))


def _as_line(cells: list[Any]) -> str:
    return "\t".join(map(_as_field, cells))


def _as_field(cell: Any) -> str:
    if isinstance(cell, float):
        # A fourth decimal keeps 1.234 from looking like a number with a thousands mark.
        return str(int(cell)) if cell.is_integer() else re.sub(r"(\.\d{3})$", r"\g<1>0", repr(cell))
    if isinstance(cell, datetime.date):
        return cell.isoformat()[:10]
    return '"' + " ".join(cell.split()).replace('"', '""') + '"' if isinstance(cell, str) and cell else str(cell)
