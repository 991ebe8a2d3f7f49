"""Adam on PyTorch's fused kernel. `torch.optim.Adam` would cost seconds of imports on first use."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

_USUAL: dict[str, Any] = {"beta1": 0.9, "beta2": 0.99, "weight_decay": 0, "eps": 1e-8, "amsgrad": False}


class Adam(nn.Module):
    """Its state is held as buffers, so that it moves, saves and loads with the networks."""

    def __init__(self, parameters: Iterable[nn.Parameter]) -> None:
        super().__init__()
        self.targets = list(parameters)
        for i, parameter in enumerate(self.targets):
            self.register_buffer(f"mean{i}", torch.zeros_like(parameter))
            self.register_buffer(f"square{i}", torch.zeros_like(parameter))
            self.register_buffer(f"count{i}", torch.zeros(()))

    @cached_property
    def _state(self) -> list[tuple[Tensor, ...]]:
        """Each parameter with its buffers. Looked up at the first step, when they are on their device."""
        return [
            (parameter.detach(), *(self.get_buffer(f"{name}{i}") for name in ("mean", "square", "count")))
            for i, parameter in enumerate(self.targets)
        ]

    def descend(self, loss: Tensor, rate: Tensor | float) -> None:
        self.step(torch.autograd.grad(loss, self.targets, allow_unused=True), rate)

    def step(self, slopes: Sequence[Tensor | None], rate: Tensor | float) -> None:
        """Moves the first parameters, for which these are the gradients."""
        found = zip(slopes, self._state, strict=False)
        moved = [(gradient.contiguous(), *state) for gradient, state in found if gradient is not None]
        gradients, parameters, means, squares, counts = zip(*moved, strict=True)
        torch._foreach_add_(counts, 1)
        torch._fused_adam_(parameters, gradients, means, squares, (), counts, lr=rate, maximize=False, **_USUAL)
