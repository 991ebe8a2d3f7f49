"""What a watcher of the training is shown."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Frame:
    """The state of training after `step` generator updates. Losses are negative log-likelihoods per cell."""

    step: int
    total_steps: int
    seconds: float
    """Spent on training so far, over all sittings."""
    train_loss: float
    held_out_loss: float | None
    latent_distance: float | None
    """D1's estimate of the distance from the codes to the prior. None before the first step, or with D1 off."""
    data_distance: float | None
    """D2's estimate of the distance from the reconstructions to the real cells."""
    cells: np.ndarray
    """The positions of the cells shown, the same in every frame."""
    codes: np.ndarray
    points: np.ndarray
    """A 2-D sketch of `codes` that moves smoothly from frame to frame. At K = 2 it is the codes."""
