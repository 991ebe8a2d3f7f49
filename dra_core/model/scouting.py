"""Finding the cells of a large set that a random sample does not stand for, so that rare types are learnt too."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from dra_core.model.avae import Avae
from dra_core.model.inputs import SPARSE_CELLS, Cells, Vocabulary, blocks
from dra_core.model.plan import Split
from dra_core.prepare.neighbours import rough_centres
from dra_core.progress import Progress
from dra_core.settings import Settings

if TYPE_CHECKING:
    from anndata import AnnData

_WORTH_IT = 3
"""How many times larger than its sample a set is searched."""
_USUAL_CELLS = 6000
_KINDS = 50
_ODD_SHARE, _MOST_OF_SAMPLE = 0.015, 0.3


@torch.no_grad()
def with_odd_cells(data: AnnData, split: Split, settings: Settings, progress: Progress) -> np.ndarray:
    """The training cells, in random order, some of which give way to the oddest of the spare ones."""
    training, spare, cpu = split.training, split.spare, torch.device("cpu")
    if not settings.rare_boost or len(training) + len(spare) < _WORTH_IT * len(training):
        return training
    plain, usual = settings.changed(batch=None), training[:_USUAL_CELLS]
    vocabulary = Vocabulary.learn(data, usual, plain)
    net, cells = Avae(vocabulary, plain), Cells(data, usual, vocabulary, plain, cpu)
    net.start_from(cells)
    oddness, spare, found = _Oddness(net, net.projected(cells)), np.sort(spare), []
    for block in blocks(spare, SPARSE_CELLS):
        progress(0, "Looking for rare cells")
        found.append(oddness(net.projected(Cells(data, block, vocabulary, plain, cpu))))
    places = torch.cat(found).argsort(0, descending=True).argsort(0).amin(1).numpy()
    odd = spare[np.argsort(places, kind="stable")[: int(min(_ODD_SHARE * len(spare), _MOST_OF_SAMPLE * len(training)))]]
    return np.random.default_rng(settings.seed).permutation(np.concatenate([training[: -len(odd) or None], odd]))


class _Oddness:
    """Mahalanobis distances from the nearest kind of the usual cells: of a cell's direction, and of its components."""

    def __init__(self, net: Avae, usual: Tensor) -> None:
        self.net, self.centres = net, rough_centres(net.directions(usual), _KINDS)
        kinds, views = self._seen(usual)
        members = torch.nn.functional.one_hot(kinds, len(self.centres)).float().T
        self.means = members @ views / members.sum(1, keepdim=True).clamp(min=1)
        apart = views - self.means[:, kinds]
        self.precision = torch.linalg.pinv(apart.mT @ apart, hermitian=True)

    def _seen(self, components: Tensor) -> tuple[Tensor, Tensor]:
        directions = self.net.directions(components)
        return torch.cdist(directions, self.centres).argmin(1), torch.stack([directions, components])

    def __call__(self, components: Tensor) -> Tensor:
        """Cells by the two distances."""
        kinds, views = self._seen(components)
        apart = views - self.means[:, kinds]
        return (apart @ self.precision * apart).sum(2).T
