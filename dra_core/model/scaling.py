"""From counts to the encoder's input and the decoder's target."""

import math

import numpy as np
import torch
from scipy.special import gammaln
from torch import Tensor, nn

from dra_core.model.inputs import Cells, Rows, dense_blocks
from dra_core.model.plan import SAMPLE
from dra_core.settings import Settings

_TOWARD_Z_SCORES = 0.75
_POWER_ROUNDS = 4
_SPARE_AXES = 16
_OCTAVES, _PER_OCTAVE = 6, 8
_DEPTHS = 2 ** np.linspace(-_OCTAVES, _OCTAVES, 2 * _OCTAVES * _PER_OCTAVE + 1)
"""As multiples of the typical depth."""


def _mean_root(rates: np.ndarray) -> np.ndarray:
    """The mean root of a Poisson count at each rate."""
    grid, counts = np.geomspace(1e-4, 100, 400), np.arange(1, 200)[:, None]
    chances = np.exp(counts * np.log(grid) - grid - gammaln(counts + 1))
    # Beyond the grid, on either side, the mean root keeps its ratio to this curve.
    rough = grid / np.sqrt(grid + 0.25)
    return np.interp(rates, grid, (np.sqrt(counts) * chances).sum(0) / rough) * rates / np.sqrt(rates + 0.25)


class Scaling(nn.Module):
    """Puts genes on a common scale: roots of depth-corrected counts, or z-scores of the paper's logs."""

    centre: Tensor
    weight: Tensor
    by_depth: Tensor
    """For each of `_DEPTHS`, the root that Poisson counts of each gene's mean would give. It is subtracted, since
    the mean of a root grows with depth even after the counts are scaled."""
    log_library: Tensor
    """That of a typical cell's target."""
    unit: Tensor
    """What takes the natural logs to the paper's target."""

    def __init__(self, genes: int, settings: Settings) -> None:
        super().__init__()
        self.paper = settings.preprocessing == "paper"
        self.register_buffer("centre", torch.zeros(genes))
        self.register_buffer("weight", torch.ones(genes))
        self.register_buffer("by_depth", torch.zeros(len(_DEPTHS), genes))
        self.register_buffer("log_library", torch.zeros(()))
        self.register_buffer("unit", torch.tensor(1 / math.log(2)))

    def learn(self, cells: Cells) -> Tensor:
        """Learns the scale from these cells, and gives the mean target of each gene."""
        count = min(len(cells), SAMPLE)
        if not self.paper:
            means = cells.counts.T @ cells.factors[:, 0].cpu().numpy() / len(cells)
            roots = _mean_root(np.outer(_DEPTHS, means)) / np.sqrt(_DEPTHS)[:, None]
            self.by_depth.copy_(torch.from_numpy(roots.astype(np.float32)))
        total, squares = torch.zeros(2, len(self.centre), device=cells.device)
        for rows in cells.all_rows(SAMPLE):
            values = self._compressed(rows)
            total += values.sum(0)
            squares += values.square_().sum(0)
        mean, mean_square = total / count, squares / count
        variance = mean_square - mean.square()
        # Short of full z-scores, so that genes seen in a cell or two do not drown the others. The paper has none such.
        power = 1 if self.paper else _TOWARD_Z_SCORES
        weight = torch.where(variance > 1e-6 * mean_square, variance ** (-power / 2), 0)
        self.weight.copy_(weight * (variance * weight.square()).mean().clamp(min=1e-12).rsqrt())
        self.centre.copy_(mean)
        profile = mean * self.unit if self.paper else torch.as_tensor(means, device=cells.device)
        self.log_library.copy_(profile.sum().log())
        return profile

    def _compressed(self, rows: Rows) -> Tensor:
        if self.paper:
            return rows.counts.log1p()
        roots = torch.mul(rows.counts, rows.factors).rsqrt_().reciprocal_()  # on zeros, sqrt is seven times slower
        depth = (_OCTAVES - rows.factors[:, 0].log2()).mul_(_PER_OCTAVE).round_().clamp_(0, len(_DEPTHS) - 1)
        return roots.sub_(self.by_depth[depth.long()])

    def forward(self, rows: Rows) -> Tensor:
        return self._compressed(rows).sub_(self.centre).mul_(self.weight)

    def target(self, counts: Tensor) -> Tensor:
        return counts.log1p().mul_(self.unit) if self.paper else counts


class Projection(nn.Module):
    """The leading principal components of the scaled genes, in units of the noise that lies beneath them."""

    axes: Tensor
    centre: Tensor
    signal: Tensor
    """Each component's variance above the noise, as a multiple of the noise."""

    def __init__(self, genes: int, components: int) -> None:
        super().__init__()
        self.register_buffer("axes", torch.zeros(genes, components))
        self.register_buffer("centre", torch.zeros(components))
        self.register_buffer("signal", torch.zeros(components))

    def learn(self, cells: Cells, scaling: Scaling) -> None:
        """Subspace iteration over blocks of cells, which are held in half precision."""
        count, (genes, wanted) = min(len(cells), SAMPLE), self.axes.shape
        used = max(min(wanted, count // 2, genes // 2), 1)
        spread = torch.randn(genes, min(used + _SPARE_AXES, genes))
        # One allocation goes back to the system afterwards, where many small ones would not.
        held = torch.empty(count, genes, dtype=torch.half, device=cells.device)
        blocks, mean = held.split(len(dense_blocks(count, genes)[0])), torch.zeros(genes, device=cells.device)
        for place, block in zip(blocks, map(scaling, cells.all_rows(SAMPLE)), strict=True):
            place.copy_(block)
            mean += block.sum(0) / count
        for _ in range(_POWER_ROUNDS):
            basis = torch.linalg.qr(spread).Q.to(cells.device)
            spread = torch.zeros_like(basis)
            for block in map(Tensor.float, blocks):
                spread.addmm_(block.T, block @ basis, alpha=1 / count)
            spread = (spread - torch.outer(mean, mean @ basis)).cpu()
        axes, variances, _ = torch.linalg.svd(spread, full_matrices=False)
        noise = torch.maximum(variances[used], 1e-5 * variances[0]).clamp(min=1e-12)
        self.axes[:, :used] = axes[:, :used] * noise.rsqrt()
        self.signal[:used] = (variances[:used] / noise - 1).clamp(min=1e-6)
        self.centre.copy_(mean @ self.axes)

    def forward(self, scaled: Tensor) -> Tensor:
        return torch.addmm(-self.centre, scaled, self.axes)

    def emphasis(self, power: float) -> Tensor:
        """Weights that give each component a spread of its signal's to this `power`, and all a mean square of 1."""
        spread = self.signal ** (power / 2)
        return spread * (spread.square().mean() * (self.signal + 1)).rsqrt()
