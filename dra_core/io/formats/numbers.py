"""The body of a text table, block by block: numpy's parser where the numbers are plain, and ours where not."""

import re
import unicodedata
import warnings
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from dra_core.errors import DraError
from dra_core.io.formats.layout import Layout
from dra_core.io.report import Notes
from dra_core.io.text import MISSING, Line, split

_BLOCK_CHARACTERS = 2**22
_POINT, _COMMA = "a point", "a comma"
_ZEROS = "zeros"
_SWAP = str.maketrans(",.", ".,")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:[,'’ ]\d{3})+(?:\.\d*)?")
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


class Body:
    """Parses one table's lines. The decimal mark is settled by the first block that has a mark in a number."""

    def __init__(self, layout: Layout, notes: Notes) -> None:
        self._layout, self._notes = layout, notes
        self._separator = layout.table.separator
        self._mark: str | None = None
        self._blanks_are_zeros = False
        is_value = np.isin(np.arange(len(layout.titles)), layout.values)
        self._runs = [(bool(value), len(list(run))) for value, run in groupby(is_value)]

    def blocks(self, lines: Iterator[Line]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each block's columns of names, as text, and its values."""
        block: list[Line] = []
        characters = 0
        for line in lines:
            if line[0] >= self._layout.first_line and not (line[1].startswith("#") and self._separator not in line[1]):
                block.append(line)
                characters += len(line[1])
            if characters > _BLOCK_CHARACTERS:
                yield self._parse(block)
                block, characters = [], 0
        if block:
            yield self._parse(block)

    def _parse(self, block: list[Line]) -> tuple[np.ndarray, np.ndarray]:
        texts = [text for _, text in block]
        if self._mark is None:
            if whole := self._plain(texts, np.int32):
                return whole
            self._mark = self._find_mark(block)
        if self._mark != _COMMA:
            parsed = self._plain(texts, np.float32) if self._mark else None
        elif self._separator != "," and (parsed := self._plain([t.translate(_SWAP) for t in texts], np.float32)):
            parsed = np.vectorize(lambda name: name.translate(_SWAP), [object])(parsed[0]), parsed[1]
        else:
            parsed = None
        return parsed if parsed and np.isfinite(parsed[1]).all() else self._careful(block)

    def _plain(self, texts: list[str], number: type) -> tuple[np.ndarray, np.ndarray] | None:
        runs = [(str(at), number if is_value else object, (size,)) for at, (is_value, size) in enumerate(self._runs)]
        separator = None if self._separator == " " else self._separator
        try:
            with warnings.catch_warnings(action="error"):  # older numpy only warns as it cuts off a fraction
                rows = np.loadtxt(texts, np.dtype(runs), comments=None, delimiter=separator, quotechar='"', ndmin=1)
        except (ValueError, Warning):
            return None
        values = [rows[name] for name, kind, _ in runs if kind is number]
        others = np.hstack([np.empty((len(rows), 0), object), *(rows[n] for n, kind, _ in runs if kind is object)])
        places = np.setdiff1d(np.arange(len(self._layout.titles)), self._layout.values)
        return others[:, np.isin(places, self._layout.names)], np.hstack(values)

    def _fields(self, line: Line) -> list[str]:
        fields, width = split(line[1], self._separator), len(self._layout.titles)
        if any(fields[width:]) or len(fields) <= max(self._layout.values + self._layout.names):
            raise DraError(
                f"Line {line[0]:,} has {len(fields):,} fields where the others have {width:,}. The file may be cut "
                "short, or a name may hold the separator."
            )
        return fields

    def _find_mark(self, block: list[Line]) -> str | None:
        entries: set[str] = set()
        for fields in map(self._fields, block):
            entries.update(fields[place] for place in self._layout.values)
        marked = sorted(entry for entry in entries if re.search(r"\d[.,]|[.,]\d", entry))
        if not marked:
            return None
        for entry in marked:
            if not _EITHER.fullmatch(entry):
                last = max(".,", key=entry.rfind)
                return _POINT if (last == ".") == (entry.count(last) == 1) else _COMMA
        example = marked[0]
        if not any(entry.isdecimal() and int(entry) for entry in entries):
            return _POINT if "." in example else _COMMA  # counts in thousands would come with smaller ones
        why = f"{example} may be a fraction, or {re.sub('[.,]', '', example)} with a mark between its thousands."
        default = _POINT if self._separator == "," else None
        return self._notes.choose("decimal", "What is the decimal mark?", [_POINT, _COMMA], default, why)

    def _careful(self, block: list[Line]) -> tuple[np.ndarray, np.ndarray]:
        rows = [self._fields(line) for line in block]
        known: dict[str, float] = {}
        values = np.empty((len(rows), len(self._layout.values)), np.float32)
        for at, fields in enumerate(rows):
            for place in self._layout.values:
                if fields[place] not in known:
                    known[fields[place]] = self._number(fields[place], block[at][0], place, rows)
            values[at] = [known[fields[place]] for place in self._layout.values]
        return np.array([[fields[place] for place in self._layout.names] for fields in rows], object), values

    def _number(self, entry: str, line: int, place: int, rows: list[list[str]]) -> float:
        where = f"Line {line:,}, column {self._layout.titles[place][:40] or place + 1}"
        if not entry and not self._blanks_are_zeros:
            default = None if any(fields[at] == "0" for fields in rows for at in self._layout.values) else _ZEROS
            why = f"{where} is empty, and the table has {'no' if default else 'other'} zeros."
            answer = self._notes.choose("blanks", "What are empty fields?", [_ZEROS, "missing values"], default, why)
            self._blanks_are_zeros = answer == _ZEROS
        if not entry and self._blanks_are_zeros:
            return 0
        text = unicodedata.normalize("NFKC", entry)
        text = text.translate(_SWAP) if self._mark == _COMMA else text
        try:
            number = float(re.sub("[,'’ ]", "", text) if _GROUPED.fullmatch(text) else text.replace("_", "?"))
        except ValueError:
            number = np.nan
        if not abs(number) < np.finfo(np.float32).max:
            what = "a missing value" if entry in MISSING else "not a count"
            raise DraError(f"{where} holds '{entry[:40]}', which is {what}. Export the raw counts, with 0 for none.")
        return number
