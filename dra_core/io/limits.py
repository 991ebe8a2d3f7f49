"""The stated limits on size, checked from a file's header before its body is read."""

import errno

import psutil

from dra_core.errors import DraError

MAX_CELLS = 5_000_000
MAX_BARCODES = 50_000_000
"""Of an unfiltered matrix, before empty droplets are cut."""
MAX_GENES = 1_000_000
"""Peaks and antibodies count too."""
MAX_VALUES = 4_000_000_000
"""Values other than zero."""
MAX_DENSE_VALUES = 200_000_000_000
"""Zeros too, of a matrix that is stored with them."""
MAX_UNPACKED_BYTES = 200 * 2**30
MAX_FILES = 20_000
MAX_NESTING = 4
"""Archives inside archives."""

NOT_THE_FILES_FAULT = (errno.EACCES, errno.ENOENT, errno.ENOSPC, errno.EDQUOT)

_BYTES_PER_VALUE = 12  # a float32, its index, and room to work


def check_size(barcodes: int, genes: int, values: int = 0) -> None:
    """Refuse a matrix that is past a limit, or whose `values` other than zero cannot fit in memory."""
    check_count(barcodes, MAX_BARCODES, "barcodes")
    check_count(genes, MAX_GENES, "genes")
    check_count(values, MAX_VALUES, "values other than zero")
    check_memory(values * _BYTES_PER_VALUE)


def check_count(found: int, limit: int, things: str) -> None:
    """Refuse more `things` than `limit`."""
    if found > limit:
        raise DraError(f"It holds {found:,} {things}, and the limit is {limit:,}. Open a part of it.")


def check_memory(needed: int) -> None:
    """Refuse work that needs more bytes than are free."""
    free = psutil.virtual_memory().available
    if needed > free:
        raise DraError(
            f"Opening it needs about {needed / 2**30:,.1f} GiB of memory, and {free / 2**30:,.1f} GiB are free. "
            "Close other programs, open fewer samples, or use a larger computer."
        )
