"""Adam on PyTorch's fused kernel. `torch.optim.Adam` would cost seconds of imports on first use."""

from collections.abc import Iterable, Sequence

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

    def descend(self, outputs: Sequence[Tensor], slopes: Sequence[Tensor | None], rate: Tensor | float) -> None:
        """One step down a loss whose gradient for each of `outputs` is in `slopes`; None marks a loss itself."""
        for parameter in self.targets:
            parameter.grad = None
        torch.autograd.backward(outputs, slopes, inputs=self.targets)  # type: ignore[arg-type]
        moved = {i: parameter.grad for i, parameter in enumerate(self.targets) if parameter.grad is not None}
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
