"""Moving batches onto each other, one neighbourhood at a time, after the idea of Harmony (Korsunsky et al. 2019)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

_ROUNDS = 6
_CLUSTERING_STEPS = 3
_CLUSTERS = 100
_CELLS_PER_CLUSTER = 30
_SHARPNESS = 20.0
_DIVERSITY = 0.6
_RIDGE = 0.05


class Alignment(nn.Module):
    """Each round sorts cells into soft clusters and removes each batch's offset within each cluster.

    A batch is only moved toward batches that share its cluster, so a type that the others lack stays apart.
    The rounds are kept and replayed for new cells. Their last row, all zeros, serves cells of an unknown batch.
    """

    centres: Tensor
    leanings: Tensor
    """Added to a batch's log-odds for each cluster: toward those in which it is scarce."""
    offsets: Tensor

    def __init__(self, batches: int, components: int) -> None:
        super().__init__()
        rounds = _ROUNDS if batches else 0
        self.register_buffer("centres", torch.zeros(rounds, _CLUSTERS, components))
        self.register_buffer("leanings", torch.zeros(rounds, batches + 1, _CLUSTERS))
        self.register_buffer("offsets", torch.zeros(rounds, batches + 1, _CLUSTERS, components))

    def learn(self, points: Tensor, batches: Tensor, emphasis: Tensor) -> None:
        """`points` are in random order. `emphasis` weighs their components when they are compared."""
        used = min(max(len(points) // _CELLS_PER_CLUSTER, 2), _CLUSTERS)
        members = [(batches == batch).nonzero()[:, 0] for batch in range(self.offsets.shape[1] - 1)]
        shares = torch.tensor([[len(cells) / len(points)] for cells in members], device=points.device)
        moved, centres = points, normalize(points[:used] * emphasis)
        leanings = torch.zeros(len(members), used, device=points.device)
        self.leanings[:, :, used:] = -1e4
        for turn in range(len(self.centres)):
            directions = normalize(moved * emphasis)
            for _ in range(_CLUSTERING_STEPS):
                self.centres[turn, :used], self.leanings[turn, :-1, :used] = centres, leanings
                belonging = self._belonging(turn, directions, batches)[:, :used]
                centres = normalize(belonging.T @ directions)
                seen = torch.stack([belonging[cells].sum(0) for cells in members])
                expected = shares * seen.sum(0)
                leanings = leanings.lerp(_DIVERSITY * ((2 * expected + 1) / (seen + expected + 1)).log(), 0.75)
            # Ridge regression of the points on the batch, within each cluster, in closed form.
            means = torch.stack([belonging[cells].T @ points[cells] for cells in members]) / (seen[..., None] + 1e-6)
            ridge = (_RIDGE * expected + 0.1)[..., None]
            trust = seen[..., None] / (seen[..., None] + ridge)
            votes = trust * ridge + 1e-9
            self.offsets[turn, :-1, :used] = trust * (means - (votes * means).sum(0) / votes.sum(0))
            moved = self._moved(turn, points, directions, batches)

    def forward(self, points: Tensor, batches: Tensor, emphasis: Tensor) -> Tensor:
        moved = points
        for turn in range(len(self.centres)):
            moved = self._moved(turn, points, normalize(moved * emphasis), batches)
        return moved

    def _belonging(self, turn: int, directions: Tensor, batches: Tensor) -> Tensor:
        return torch.addmm(self.leanings[turn, batches], directions, self.centres[turn].T, alpha=_SHARPNESS).softmax(1)

    def _moved(self, turn: int, points: Tensor, directions: Tensor, batches: Tensor) -> Tensor:
        belonging, moved = self._belonging(turn, directions, batches), points.clone()
        for batch in batches.unique().tolist():
            cells = (batches == batch).nonzero()[:, 0]
            moved[cells] -= belonging[cells] @ self.offsets[turn, batch]
        return moved
