"""The encoder, the decoder and the discriminators."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu_, pad

from dra_core.model.zinb import Zinb
from dra_core.settings import Settings

_LEAK = 0.2
_START_LOG_VARIANCE = -7.0
_START_ZERO_LOGIT = -3.0
_START_LOG_THETA = 1.6


def _hidden(widths: Sequence[int], dropout: float) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.LeakyReLU(_LEAK), *([nn.Dropout(dropout)] if dropout else [])]
    return layers


def perceptron(inputs: int, hidden: Sequence[int], outputs: int, dropout: float = 0) -> nn.Sequential:
    return nn.Sequential(*_hidden([inputs, *hidden], dropout), nn.Linear(hidden[-1], outputs))


@torch.no_grad()
def backpropagated(layers: nn.Sequential, inputs: Tensor, slope: Callable[[Tensor], Tensor]) -> list[Tensor]:
    """The gradients of a `perceptron` without dropout, from the `slope` of a loss in its outputs.

    In a network this small, autograd's bookkeeping takes as long as the arithmetic.
    """
    linear, seen = [layer for layer in layers if isinstance(layer, nn.Linear)], [inputs]
    for layer in linear[:-1]:
        seen.append(leaky_relu_(layer(seen[-1]), _LEAK))
    back = slope(linear[-1](seen[-1]))
    gradients: list[Tensor] = []
    for layer, entering in zip(linear[::-1], seen[::-1], strict=True):
        gradients[:0] = back.T @ entering, back.sum(0)
        if entering is not inputs:
            back = torch.ops.aten.leaky_relu_backward(back @ layer.weight, entering, _LEAK, True)
    return gradients


def discriminator(inputs: int, settings: Settings) -> nn.Module:
    """Gives one score per row."""
    return perceptron(inputs, settings.discriminator_layers, 1, settings.dropout).append(nn.Flatten(0))


class Encoder(nn.Module):
    """q(z|x): a diagonal Gaussian for each cell, and a correction to its log library size."""

    def __init__(self, features: int, batches: int, settings: Settings) -> None:
        super().__init__()
        self.k = settings.k
        self.layers = perceptron(features + batches, settings.generator_layers, 2 * self.k + 1, settings.dropout)

    def forward(self, features: Tensor, batches: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        mean, log_variance, log_library = self.layers(torch.cat([features, batches], dim=1)).split(self.k, dim=1)
        return mean, (log_variance + _START_LOG_VARIANCE).clamp(max=6), log_library

    def gradients(self, features: Tensor, batches: Tensor, slope: Callable[[Tensor], Tensor]) -> list[Tensor]:
        """Those of its parameters, from the `slope` of a loss in the means alone."""
        inputs, k = torch.cat([features, batches], dim=1), self.k
        return backpropagated(self.layers, inputs, lambda outputs: pad(slope(outputs[:, :k].contiguous()), (0, k + 1)))


class Decoder(nn.Module):
    """p(x|z): a ZINB over the genes."""

    def __init__(self, genes: int, batches: int, settings: Settings) -> None:
        super().__init__()
        widths = [settings.k + batches, *reversed(settings.generator_layers)]
        self.hidden = nn.Sequential(*_hidden(widths, settings.dropout))
        self.logits = nn.Linear(widths[-1], genes)
        self.zeros = nn.Linear(widths[-1], genes, bias=False) if settings.zero_inflation == "cell" else None
        self.zero_logit = nn.Parameter(torch.full((1, genes), _START_ZERO_LOGIT))
        self.log_theta = nn.Parameter(torch.full((genes,), _START_LOG_THETA))

    def forward(self, z: Tensor, batches: Tensor, log_library: Tensor) -> Zinb:
        hidden = self.hidden(torch.cat([z, batches], dim=1))
        zero_logit = self.zero_logit if self.zeros is None else self.zero_logit + self.zeros(hidden)
        return Zinb(self.logits(hidden), log_library, self.log_theta.clamp(-6, 8), zero_logit)
