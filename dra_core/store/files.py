"""Stored arrays, tables and JSON values, which say so when they are damaged."""

import io
import json
import os
import re
import secrets
import shutil
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dra_core.atomic import appearing
from dra_core.errors import DraError
from dra_core.store import checksums

FORMAT = 1
"""The version of everything that docs/workspace.md describes."""

_BARE = "$value"
"""The key of a JSON value that is no object with keys, and so could not take a checksum."""

_NAME = re.compile(r"\w[\w.=,+-]*(/\w[\w.=,+-]*)*", re.ASCII)


class Damaged(DraError):
    """A stored file is missing or is not what was written."""


def new_id() -> str:
    """An id that sorts by age and cannot be guessed."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(5)}"


def inside(folder: Path, name: str) -> Path:
    """The path of `name`, which may have slashes but cannot leave the folder."""
    if not _NAME.fullmatch(name):
        raise DraError(f"{name!r} is not the name of anything stored.")
    return folder / name


def link(source: str | Path, target: str | Path) -> None:
    """Copies a stored file, without using space where that is safe: logs and locks alone are changed in place."""
    if Path(source).suffix not in (".jsonl", ".lock"):
        with suppress(OSError):  # not every file system has links
            return os.link(source, target)
    shutil.copyfile(source, target)


def size_of(path: Path | os.DirEntry[str]) -> int:
    """The bytes in a file or below a folder, in which a job may be at work."""
    try:
        if not path.is_dir():
            return path.stat().st_size
        with os.scandir(path) as entries:
            return sum(size_of(entry) for entry in entries)
    except FileNotFoundError:
        return 0


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Turns whatever a library raises on a damaged file into one message."""
    try:
        yield path
    except (DraError, MemoryError):
        raise
    except Exception as error:
        fault = "damaged" if path.exists() else "missing"
        raise Damaged(
            f"The stored file {path.name} is {fault}. Delete the run or data set that it belongs to under Storage, "
            "and make it again. Your other work is not affected."
        ) from error


def read_json(path: Path) -> Any:
    with reading(path):
        content = path.read_bytes()
        # Release 0.1.0 wrote neither a checksum nor a last line break.
        if content.endswith(b"\n") and not checksums.is_sealed(content[:-1]):
            raise ValueError("The checksum does not match.")
        value = json.loads(content)
        if isinstance(value, dict):
            value.pop("crc", None)
            return value.get(_BARE, value)
        return value


def write_json(path: Path, value: Any) -> None:
    keyed = value if isinstance(value, dict) and value else {_BARE: value}
    with appearing(path) as partial:
        partial.write_bytes(checksums.seal_object(json.dumps(keyed, indent=1, default=plain).encode()) + b"\n")


def plain(value: Any) -> Any:
    """Lets `json` write numpy's numbers and arrays."""
    return value.tolist()


def read_versioned(path: Path, *keys: str) -> dict[str, Any]:
    """A JSON description that has these keys and a format that this release can read."""
    with reading(path):
        value: dict[str, Any] = read_json(path)
        if value["format"] > FORMAT:
            raise DraError("This was stored by a newer release of DR-A Studio. Upgrade to open it.")
        return value | {key: value[key] for key in keys}


@dataclass(frozen=True)
class Stored:
    """A folder of named arrays, tables, JSON values and other files. A handle is only a path, so it can be sent."""

    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    def path(self, name: str) -> Path:
        """Where the file `name` is or would be. Names are ASCII letters, digits and `_.=,+-/`."""
        return inside(self.folder, name)

    def has(self, name: str) -> bool:
        """Whether an array, table, value or file of this name is there. What is there is whole."""
        return any(self.path(name + suffix).exists() for suffix in (".npz", ".parquet", ".json", ""))

    def save(self, name: str, result: Any) -> None:
        """Stores a numpy array, a pandas table or anything that JSON can hold."""
        if isinstance(result, np.ndarray):
            with appearing(self.path(f"{name}.npz")) as partial:
                np.savez(partial, array=result, allow_pickle=False)
        elif isinstance(result, pd.DataFrame):
            with appearing(self.path(f"{name}.parquet")) as partial:
                repeating = [str(name) for name, kind in result.dtypes.items() if kind.kind != "f"]
                content = result.to_parquet(write_page_checksum=True, use_dictionary=repeating)
                partial.write_bytes(checksums.seal_parquet(content))
        else:
            write_json(self.path(f"{name}.json"), result)

    def array(self, name: str) -> np.ndarray:
        with reading(self.path(f"{name}.npz")) as path, zipfile.ZipFile(path) as npz, npz.open("array.npy") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
            if file.read(1):  # the zip's checksum is compared only at the end
                raise ValueError("The array is longer than its header says.")
            return array

    def table(self, name: str, columns: list[str] | None = None) -> pd.DataFrame:
        with reading(self.path(f"{name}.parquet")) as path:
            checksums.check_parquet(content := path.read_bytes())
            return pd.read_parquet(io.BytesIO(content), columns=columns, page_checksum_verification=True)

    def value(self, name: str) -> Any:
        return read_json(self.path(f"{name}.json"))

    def size(self) -> int:
        """Bytes on disk."""
        return size_of(self.folder)
