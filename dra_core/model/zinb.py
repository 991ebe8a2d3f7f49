"""The zero-inflated negative binomial: its likelihood, the gradient in closed form, and draws."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import softplus


class _WithGradient(torch.autograd.Function):
    """A zero, to be added to a loss, whose gradient for each part is the one given."""

    @staticmethod
    def forward(context: Any, gradient: tuple[Tensor, ...], *parts: Tensor) -> Tensor:
        context.gradient = gradient
        return parts[0].new_zeros(())

    @staticmethod
    def backward(context: Any, *_: Tensor) -> tuple[Tensor | None, ...]:
        return None, *context.__dict__.pop("gradient")


class Zinb(NamedTuple):
    """A ZINB for each cell and gene, with mean = library x softmax(logits) before the extra zeros."""

    logits: Tensor
    """Cells by genes."""
    log_library: Tensor
    """Cells by 1."""
    log_theta: Tensor
    """Per gene. The variance is mean + mean² / theta."""
    zero_logit: Tensor
    """The log-odds of an extra zero: cells by genes, or 1 by genes."""

    def head(self, cells: int) -> "Zinb":
        return Zinb(self.logits[:cells], self.log_library[:cells], self.log_theta, self.zero_logit[:cells])

    def mean(self) -> Tensor:
        return self.logits.softmax(1) * self.log_library.exp()

    def expected(self) -> Tensor:
        """The mean with the extra zeros counted."""
        return self.mean() * torch.sigmoid(-self.zero_logit)

    def loss(self, counts: Tensor) -> Tensor:
        """Each cell's negative log-likelihood."""
        theta = self.log_theta.exp()
        log_odds = self.logits.log_softmax(1) + self.log_library - self.log_theta
        log_zero = -theta * softplus(log_odds)
        # The gamma functions are slow, and cancel where the count is zero.
        cell, gene = counts.nonzero(as_tuple=True)
        x = counts[cell, gene]
        counted = (x + theta[gene]).lgamma() - theta.lgamma()[gene] - (x + 1).lgamma()
        counted = counted - x * softplus(-log_odds[cell, gene]) + log_zero[cell, gene]
        each = torch.logaddexp(log_zero, self.zero_logit).index_put((cell, gene), counted)
        return softplus(self.zero_logit).sum(1) - each.sum(1)

    def training_loss(self, counts: Tensor, weight: float, theta_cells: int) -> Tensor:
        """A stand-in for `weight` times the mean `loss`, with the same gradient but no value: that is slow."""
        return _WithGradient.apply(self.gradient(counts, weight, theta_cells), *self)

    @torch.no_grad()
    def gradient(self, counts: Tensor, weight: float, theta_cells: int) -> "Zinb":
        """The gradient of `weight` times the mean `loss` for each parameter, at a small part of autograd's cost.

        Theta's part needs the slow digamma function, so it is estimated from the first `theta_cells` cells.
        """
        cells, theta = len(counts), self.log_theta.exp()
        share = self.logits.softmax(1)
        mean = share * self.log_library.exp()
        kept = torch.add(mean, theta).reciprocal_().mul_(theta)
        log_kept = kept.log()
        # The chance that an entry came from the negative binomial: 1 for a count, less for a zero.
        real = torch.addcmul(-self.zero_logit, log_kept, theta).sigmoid_()
        real = torch.maximum(real, counts.sign(), out=real)
        log_mean = mean.sub_(counts).mul_(kept).mul_(real)

        few = slice(theta_cells)
        curvature = (counts[few] + theta).digamma_().sub_(theta.digamma()).add_(log_kept[few])
        log_theta = -weight * (curvature.mul_(real[few]).mean(0) * theta + log_mean[few].mean(0))
        real = real.mean(0, keepdim=True) if len(self.zero_logit) == 1 else real
        zero_logit = (real - torch.sigmoid(-self.zero_logit)) * (weight / len(real))
        log_library = log_mean.mul_(weight / cells).sum(1, keepdim=True)
        return Zinb(log_mean.addcmul_(share, log_library, value=-1), log_library, log_theta, zero_logit)

    @torch.no_grad()
    def draw(self) -> Tensor:
        """Counts drawn at random."""
        if self.logits.is_mps:  # Apple's GPUs have no gamma sampler.
            return Zinb(*(part.cpu() for part in self)).draw().to(self.logits.device)
        theta = self.log_theta.exp().expand_as(self.logits)
        rate = torch._standard_gamma(theta) / theta * self.mean()
        rate *= torch.rand_like(rate) > self.zero_logit.sigmoid()
        # A model that has broken down is caught between steps; until then its rates must not stop the sampler.
        return torch.poisson(rate.nan_to_num_(0).clamp_(max=1e9))
