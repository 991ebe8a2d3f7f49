"""Cell-cycle scores as Seurat and scanpy give them, and phases only where a score is beyond chance.

Those two call S or G2/M wherever a score is above zero, which in a resting tissue is true of most cells by chance.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from dra_core.prepare.entries import Entries

PHASES = ("G1", "S", "G2M")
FEWEST_GENES = 10
_DECOYS = 20


def cycle(values: Iterable[Entries], cells: int, means: np.ndarray, lists: Sequence[np.ndarray]) -> pd.DataFrame:
    """The scores "S" and "G2M" and the "phase", from log-normalised values and the columns of the two `lists`.

    A score is the mean of a list less that of decoy lists of other genes with like `means`. The decoys' own scores
    show what chance gives, and a phase is called where a score is likelier real than chance.
    """
    decoys = _decoys(means, lists)
    each, slots = len(decoys[0]) + 1, np.full(len(means), -1)
    for number, genes in enumerate(row for own, others in zip(lists, decoys, strict=True) for row in (own, *others)):
        slots[genes] = number
    sums = np.zeros(cells * 2 * each, np.float32)
    for piece in values:
        listed = np.flatnonzero(slots[piece.genes] >= 0)
        np.add.at(sums, piece.cells[listed] * 2 * each + slots[piece.genes[listed]], piece.values[listed])
    levels = sums.reshape(cells, 2, each)
    levels /= np.array([[len(genes)] for genes in lists], np.float32)
    control = levels[:, :, 1:].mean(axis=2, keepdims=True)
    levels -= control
    scores, chance = levels[:, :, 0], levels[:, :, 1:].max(axis=1) * each / max(each - 2, 1)
    cycling = scores.max(axis=1) >= _threshold(scores.max(axis=1), chance)
    phase = pd.Categorical.from_codes(cycling * (1 + scores.argmax(axis=1)), pd.Index(PHASES, dtype=object))
    return pd.DataFrame({"S": scores[:, 0], "G2M": scores[:, 1], "phase": phase})


def _decoys(means: np.ndarray, lists: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each list, decoys by genes: the other genes nearest in mean to each of its own. None is used twice."""
    genes, rng = np.concatenate(lists), np.random.default_rng(0)
    count = int(np.clip((np.isfinite(means).sum() - len(genes)) // (3 * len(genes)), 1, _DECOYS))
    free, found = np.log(np.nan_to_num(means, nan=np.inf) + 1e-4), np.zeros((count, len(genes)), int)
    wanted, free[genes] = free[genes], np.inf
    for place in np.argsort(-wanted):
        found[:, place] = rng.permutation(np.argpartition(np.abs(free - wanted[place]), count)[:count])
        free[found[:, place]] = np.inf
    return np.split(found, [len(lists[0])], axis=1)


def _threshold(scores: np.ndarray, chance: np.ndarray) -> float:
    """The positive score above which real calls most outnumber those that chance would give."""
    ranked = np.sort(scores[scores > 0])[::-1]
    expected = (chance.size - np.searchsorted(np.sort(chance, axis=None), ranked)) / chance.shape[1]
    gain = np.arange(1, len(ranked) + 1) - 2 * expected
    return float(ranked[gain.argmax()]) if gain.max(initial=0) > 0 else np.inf
