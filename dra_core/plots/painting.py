"""The cells of a saved map as one picture. matplotlib's own markers take many times as long."""

import numpy as np
from PIL import Image

_FINER = 2
"""Dots are painted this many times too large and then shrunk, which smooths their edges."""


def paint(places: np.ndarray, colours: np.ndarray, side: int, radius: float) -> np.ndarray:
    """A square RGBA picture of `side` pixels with a dot for each place. Later dots cover earlier ones.

    `places` are (x, y) as shares of the side, from the bottom left, and `colours` has a row of RGBA bytes for each.
    """
    side, radius = side * _FINER, max(radius * _FINER, 1)
    reach = int(radius)
    width = side + 2 * reach
    rows, columns = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    stamp = (rows * width + columns)[rows**2 + columns**2 <= radius**2]
    shown = np.flatnonzero(((places >= 0) & (places < 1)).all(axis=1)).astype(np.int32)
    x, y = (places[shown] * side).astype(np.intp).T + reach
    centres = (width - 1 - y) * width + x
    top = np.full(width * width, -1, np.int32)
    for offset in stamp:
        np.maximum.at(top, centres + offset, shown)
    pixels = np.append(np.ascontiguousarray(colours).view(np.uint32), np.uint32(0))
    picture = pixels[top.reshape(width, width)[reach:-reach, reach:-reach]].view(np.uint8).reshape(side, side, 4)
    return np.asarray(Image.fromarray(picture).reduce(_FINER))
