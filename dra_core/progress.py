"""The one callback through which long work reports progress and can be stopped."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Takes the share done, from 0 to 1, and what is being done. It may raise `Cancelled`."""


def silent(share: float, doing: str) -> None:
    """The callback for work that nobody watches."""


def within(progress: Progress, start: float, end: float) -> Progress:
    """A callback for a step that fills the span from `start` to `end` of the whole."""
    return lambda share, doing: progress(start + (end - start) * share, doing)
