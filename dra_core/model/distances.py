"""The games that a discriminator plays against the generator. Its output f is high for real samples."""

import math
from typing import Protocol

import torch
from torch import Tensor, nn

_SQUARE_PENALTY = 0.01
_GRADIENT_PENALTY = 10.0
_LIMIT = 8.0


class Game(Protocol):
    def discriminator_loss(self, net: nn.Module, real: Tensor, fake: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and two means that can be averaged over steps and handed to `distance`."""

    def generator_loss(self, f_fake: Tensor) -> Tensor:
        """The part of the distance that the generator can lower."""

    def distance(self, real_mean: float, fake_mean: float) -> float: ...


def _log_mean_exp(x: Tensor) -> Tensor:
    return x.logsumexp(0) - math.log(len(x))


class Bhattacharyya:
    """BD(p, q) = max over f of -1/2 [log E_p exp(-f/2) + log E_q exp(f/2)], reached at f = log(p/q)."""

    def __init__(self, penalty: float = _SQUARE_PENALTY) -> None:
        self.penalty = penalty

    def discriminator_loss(self, net: nn.Module, real: Tensor, fake: Tensor) -> tuple[Tensor, Tensor]:
        f = net(torch.cat([real, fake]))
        logs = torch.stack([_log_mean_exp(-f[: len(real)] / 2), _log_mean_exp(f[len(real) :] / 2)])
        return logs.mean() + self.penalty * f.square().mean(), logs.detach().clamp(-30, 30).exp()

    def generator_loss(self, f_fake: Tensor) -> Tensor:
        # A soft limit steadies the game as a clamp would, but never leaves the generator without a gradient.
        return -_log_mean_exp(_LIMIT / 2 * torch.asinh(f_fake / _LIMIT)) / 2

    def distance(self, real_mean: float, fake_mean: float) -> float:
        return -math.log(real_mean * fake_mean) / 2


class Wasserstein:
    """W(p, q) = max over 1-Lipschitz f of E_p f - E_q f, with the gradient penalty of Gulrajani et al. (2017)."""

    def discriminator_loss(self, net: nn.Module, real: Tensor, fake: Tensor) -> tuple[Tensor, Tensor]:
        between = torch.lerp(real, fake, torch.rand_like(real[:, :1])).requires_grad_()
        (slope,) = torch.autograd.grad(net(between).sum(), between, create_graph=True)
        means = torch.stack([net(real).mean(), net(fake).mean()])
        return means[1] - means[0] + _GRADIENT_PENALTY * (slope.norm(dim=1) - 1).square().mean(), means.detach()

    def generator_loss(self, f_fake: Tensor) -> Tensor:
        return -f_fake.mean()

    def distance(self, real_mean: float, fake_mean: float) -> float:
        return real_mean - fake_mean


GAMES: dict[str, Game] = {"bhattacharyya": Bhattacharyya(), "wasserstein": Wasserstein()}
