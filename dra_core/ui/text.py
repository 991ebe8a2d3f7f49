"""Users' text stays text. Streamlit renders Markdown in nearly every label, so theirs goes through here first."""

import re

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit finds links, emoji and arrows after escapes are undone, so an invisible space must part them.
_JOINTS = re.compile(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)|(?<=[-<>~])(?=[->=])", re.IGNORECASE)


def plain(text: object) -> str:
    """Markdown that shows as exactly this text, on one line. For labels, titles, captions, messages and options."""
    parted = _JOINTS.sub("\u200b", " ".join(str(text).split()))
    return _PUNCTUATION.sub(r"\\\g<0>", parted)


def count(number: int, noun: str) -> str:
    """Such as "1 cell" or "3,005 cells"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """Such as "8 s", "3 min" or "1.5 h"."""
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def size(bytes_: int) -> str:
    """Such as "0.2 MB" or "3.1 GB"."""
    return f"{bytes_ / 1e9:,.1f} GB" if bytes_ >= 1e9 else f"{max(bytes_ / 1e6, 0.1 * (bytes_ > 0)):,.1f} MB"
