"""DR-A: the networks, their likelihood and distances, and the loop that trains them."""

from typing import TYPE_CHECKING, Any

from dra_core.model.frame import Frame

if TYPE_CHECKING:
    from dra_core.model.dra import DRA

__all__ = ["DRA", "Frame"]


def __getattr__(name: str) -> Any:
    # The web server reads frames and verdicts from this package, and must not load torch.
    if name == "DRA":
        from dra_core.model.dra import DRA

        return DRA
    raise AttributeError(name)
