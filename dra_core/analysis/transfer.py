"""Placing new cells on a trained map, and naming them after the reference cells around them."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dra_core.analysis.graph import ANCHORS, NEIGHBOURS, choose_landmarks
from dra_core.analysis.layout import place
from dra_core.prepare.neighbours import Neighbours, nearest

UNLIKE = 2.2
"""How many times further from the reference than its own cells are from each other a cell must be to be unlike it."""
YARDSTICK_CELLS = 3_000
"""Distance is judged among this many reference cells, so that a larger reference is no stricter."""


def transfer(
    reference: np.ndarray, names: ArrayLike, points: np.ndarray, codes: np.ndarray, seed: int = 0
) -> pd.DataFrame:
    """For each new cell of `codes`, what the `reference` codes with their `names` and map `points` say of it.

    Both sets of codes come from one model. The columns are `name` (missing where the cells around have none),
    `confidence` (the share of its neighbours' votes, 0 to 1), `unlike` (it is far from anything in the reference,
    so its name means little), and its place on the map, `x` and `y`.
    """
    known = pd.Categorical(names)
    near = nearest(reference, NEIGHBOURS, codes)
    votes = known.codes[near.indices]
    weights = 1 / (near.distances + near.distances[:, :1] + 1e-6)
    support = np.stack([(weights * (votes == vote[:, None])).sum(axis=1) for vote in votes.T], axis=1)
    if reference.shape == points.shape and np.array_equal(reference, points):
        placed = codes
    else:
        placed = place(points, Neighbours(near.indices[:, :ANCHORS], near.distances[:, :ANCHORS]), seed)
    return pd.DataFrame(
        {
            "name": pd.Categorical.from_codes(votes[np.arange(len(votes)), support.argmax(axis=1)], known.categories),
            "confidence": np.minimum(1, support.max(axis=1) / weights.sum(axis=1)),
            "unlike": _remoteness(reference, codes, seed) > UNLIKE,
            "x": placed[:, 0],
            "y": placed[:, 1],
        }
    )


def _remoteness(reference: np.ndarray, codes: np.ndarray, seed: int) -> np.ndarray:
    """Each new cell's distance to its reference neighbours, over the distance that those have to theirs."""
    reference = reference[choose_landmarks(reference, YARDSTICK_CELLS, seed)]
    spacing = nearest(reference, NEIGHBOURS).distances.mean(axis=1)
    near = nearest(reference, NEIGHBOURS, codes)
    return near.distances.mean(axis=1) / (spacing[near.indices].mean(axis=1) + 1e-9)
