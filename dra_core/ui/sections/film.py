"""A run's frames as plots: the forming map and the curves beside it."""

from itertools import pairwise

import numpy as np
import pandas as pd

from dra_core import plots
from dra_core.store import Dataset, Run
from dra_core.store.frames import MEASURES, Frames
from dra_core.study.cells import cells_of

CURVES = {
    "loss": ("Reconstruction loss", {"train_loss": "Training", "held_out_loss": "Held out"}),
    "nmi": ("Agreement with your labels (NMI)", {"nmi": ""}),
    "d1": ("D1: codes against the prior", {"latent_distance": ""}),
    "d2": ("D2: rebuilt against real cells", {"data_distance": ""}),
}
"""Each chart's title, and the legend's name for each of its columns."""

_LEAST_DISTANCE_SHOWN = 0.2
NO_FRAMES = Frames(np.zeros(0, int), pd.DataFrame(columns=[*MEASURES, "nmi"]), np.zeros((0, 0, 2)))


def chart(name: str, curves: pd.DataFrame) -> plots.Chart:
    """One of `CURVES`, on an axis that reaches to the planned end."""
    title, columns = CURVES[name]
    lines = [
        plots.Series("line", curves["step"], curves[column], legend)
        for column, legend in columns.items()
        if curves[column].notna().any()
    ]
    if not lines and len(curves) > 1:
        title += " (off)"
    end = int(curves["total_steps"].iloc[-1]) if len(curves) else 100
    y_range: tuple[float, float] | None = (0, 1) if name == "nmi" or not lines else None
    if lines and name in ("d1", "d2"):  # a distance that stays near zero must look flat, not be magnified into noise
        low, high = min(0, lines[0].y.min()), max(_LEAST_DISTANCE_SHOWN, lines[0].y.max())
        y_range = low - 0.05 * (high - low), high + 0.05 * (high - low)
    return plots.Chart(lines, title, "Step", x_range=(0, end), y_range=y_range)


def replay(dataset: Dataset, run: Run | None, frames: Frames, live: bool = False) -> plots.Replay:
    """All frames, or while `live` only the newest. Without any, the empty stage."""
    curves = frames.curves
    scored = curves["nmi"].notna().any() if len(frames) > 1 else dataset.labels is not None
    charts = [chart(name, curves) for name in CURVES if name != "nmi" or scored]
    if run is None or not len(frames):
        note = "Getting the cells ready" if live else "The map will form here"
        return plots.Replay(np.zeros((1, 0, 2)), [0], None, charts, [""], note, live=True)
    shown = slice(-1 if live else 0, None)
    steps, total = curves["step"].tolist()[shown], curves["total_steps"].iloc[-1]
    captions = [f"{'Live' if live else 'Replay'}: step {step:,} of {total:,}" for step in steps]
    points = steadied(frames.points) if run.settings.k > 2 else frames.points
    points, title = fitted(points[shown]), f"DR-A on {dataset.title}"
    return plots.Replay(points, steps, _colour(run, frames.cells), charts, captions, title, live=live)


def steadied(points: np.ndarray) -> np.ndarray:
    """Each frame of a sketch turned to match the one before, as its orientation means nothing."""
    frames = points - points.mean(axis=1, keepdims=True)
    for before, frame in pairwise(frames):
        left, _, right = np.linalg.svd(np.nan_to_num(frame.T @ before))
        frame[:] = frame @ left @ right
    return frames


def fitted(points: np.ndarray) -> np.ndarray:
    """The frames centred, and shrunk where they would not fit in the last, so that the finished map fills the view."""
    low, high = points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True)
    excess = ((high - low) / np.maximum(high[-1] - low[-1], 1e-9)).max(axis=2, keepdims=True)
    return (points - (low + high) / 2) / np.maximum(excess, 1)


def _colour(run: Run, cells: np.ndarray) -> plots.Groups | None:
    """By the labels, or else the batches, or else the clusters once they are found."""
    obs, every = run.dataset.obs, cells_of(run.dataset, None)
    for column in (run.dataset.labels, *run.settings.factors):
        if column in obs:
            return every.grouping(str(column)).take(cells)
    if run.has("leiden"):
        clusters = every.arranged["leiden"].on(plots.groups(run.array("leiden"), "Cluster"))
        return clusters.take(np.searchsorted(run.cells, cells))
    return None
