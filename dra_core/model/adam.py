"""Adam on PyTorch's fused kernel. `torch.optim.Adam` would cost seconds of imports on first use."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim.adam import adam


class Adam(nn.Module):
    """Its state is held as buffers, so that it moves, saves and loads with the networks."""

    def __init__(self, parameters: Iterable[nn.Parameter]) -> None:
        super().__init__()
        self.targets = list(parameters)
        for i, parameter in enumerate(self.targets):
            self.register_buffer(f"mean{i}", torch.zeros_like(parameter))
            self.register_buffer(f"square{i}", torch.zeros_like(parameter))
            self.register_buffer(f"count{i}", torch.zeros(()))

    def descend(self, loss: Tensor, rate: Tensor | float) -> None:
        gradients = torch.autograd.grad(loss, self.targets, allow_unused=True)
        moved = {i: gradient.contiguous() for i, gradient in enumerate(gradients) if gradient is not None}
        means, squares, counts = ([getattr(self, f"{name}{i}") for i in moved] for name in ("mean", "square", "count"))
        with torch.no_grad():
            adam(
                [self.targets[i] for i in moved],
                list(moved.values()),
                means,
                squares,
                [],
                counts,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.99,
                lr=rate,
                weight_decay=0,
                eps=1e-8,
                maximize=False,
            )
