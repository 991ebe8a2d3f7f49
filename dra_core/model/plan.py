"""Which cells a fit learns from, and for how long."""

import math
from typing import NamedTuple

import numpy as np

from dra_core.errors import DraError
from dra_core.settings import Settings

FEWEST_CELLS = 10
SAMPLE = 30_000
"""How many cells decide the genes and the principal components, and are trained on by default."""
_FEWEST_FRAMES, _MOST_FRAMES, _ROUNDS_PER_FRAME = 24, 60, 18
_FEWEST_FULL_ROUNDS, _MOST_APART = 25, 18
_ON_A_MAP = 2200


class Split(NamedTuple):
    """Positions of cells, in random order."""

    training: np.ndarray
    held_out: np.ndarray
    spare: np.ndarray
    """Those that may be learnt from, and are not in the sample."""


def split(cells: int, allowed: np.ndarray | None, settings: Settings) -> Split:
    """Holds out a random share, or with the mask `allowed` all other cells.

    A short training cannot visit every cell of a large set often enough to learn from it, so a random sample is
    taken. It grows with a length that the user sets.
    """
    if allowed is not None:
        if np.shape(allowed) != (cells,) or not np.isin(allowed, (0, 1)).all():
            raise DraError(f"train needs True or False, or 1 or 0, for each of the {cells:,} cells.")
        allowed = np.asarray(allowed, bool)
    order = np.random.default_rng(settings.seed).permutation(cells)
    out = ~allowed[order] if allowed is not None else np.arange(cells) < math.floor(cells * settings.held_out)
    if cells < FEWEST_CELLS or (~out).sum() < FEWEST_CELLS // 2:
        raise DraError(f"DR-A needs at least {FEWEST_CELLS} cells to learn from, and has {(~out).sum()}.")
    most = cells if settings.epochs else max(SAMPLE, (settings.steps or 0) * settings.batch_size // 10)
    return Split(order[~out][:most], order[out], order[~out][most:])


def length(cells: int, settings: Settings) -> int:
    """How many generator updates to make on this many training cells. Always even, as a round makes two."""
    if settings.steps:
        steps = settings.steps
    elif settings.epochs:
        steps = settings.epochs * math.ceil(cells / settings.batch_size)
    else:
        steps = round(600 * max(1, min(cells, SAMPLE) / 4000) ** 0.5)
        if settings.k <= 3:
            steps = max(round(1.5 * steps), _ON_A_MAP * _has_light_rounds(settings))
    return steps + steps % 2


def _has_light_rounds(settings: Settings) -> bool:
    """They serve where partners shape the codes, and have neither dropout nor a prior's pull."""
    return bool(settings.neighbour_weight) and not (
        settings.dropout or settings.kl_weight or settings.prior == "normal"
    )


def rounds_per_full_round(steps: int, settings: Settings) -> int:
    return min(max(steps // 2 // _FEWEST_FULL_ROUNDS, 1), _MOST_APART) if _has_light_rounds(settings) else 1


def rounds_per_frame(steps: int) -> int:
    frames = min(max(steps // (2 * _ROUNDS_PER_FRAME), _FEWEST_FRAMES), _MOST_FRAMES)
    return math.ceil(steps / 2 / frames)
