"""DR-A Studio from Python. The names here load on first use, so that `import dra_core` is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dra_core.api import DRA, DraError, analyze, embed, read

__all__ = ["DRA", "DraError", "analyze", "embed", "read"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module("dra_core.api"), name)
    raise AttributeError(f"module 'dra_core' has no attribute {name!r}")
