"""Finding the cells of a large set that a random sample does not stand for, so that rare types are learnt too."""

import numpy as np
import torch
from torch import Tensor

from dra_core.model.plan import Split
from dra_core.prepare.neighbours import rough_centres
from dra_core.settings import Settings

_WORTH_IT = 2
_KINDS = 100
_ODD_SHARE, _MOST_OF_SAMPLE = 0.006, 0.2


def worthwhile(split: Split, settings: Settings) -> bool:
    """Whether the sample leaves out so many cells that a type could be missing from it."""
    return settings.rare_boost > 0 and len(split.spare) >= _WORTH_IT * len(split.training)


def with_odd_cells(split: Split, directions: Tensor) -> np.ndarray:
    """The sample, in which some cells give way to the spare ones that lie furthest from any kind of cell in it.

    `directions` has a unit vector for every cell.
    """
    kinds = rough_centres(directions[split.training], _KINDS)
    oddness = torch.cat([torch.cdist(block, kinds).amin(1) for block in directions.split(10_000)]).numpy()
    count = int(min(_ODD_SHARE * len(split.spare), _MOST_OF_SAMPLE * len(split.training)))
    odd = split.spare[np.argsort(-oddness[split.spare], kind="stable")[:count]]
    return np.random.default_rng(0).permutation(np.concatenate([split.training[count:], odd]))
