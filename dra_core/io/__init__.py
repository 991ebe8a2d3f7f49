"""Files in: the one reader that the app, the command line and Python share.

`read` and `tidy` load on first use, so that the light modules of this package import without anndata.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dra_core.io.reading import read, tidy

__all__ = ["read", "tidy"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module("dra_core.io.reading"), name)
    raise AttributeError(name)
