"""The distributions that D1 matches the codes to."""

import torch
from torch import Tensor, nn

_COMPONENTS = 24
_MEMORY = 0.3


class Normal(nn.Module):
    """N(0, I), the paper's prior."""

    origin: Tensor

    def __init__(self, k: int) -> None:
        super().__init__()
        self.register_buffer("origin", torch.zeros(k))

    def follow(self, codes: Tensor) -> None:
        """This prior stays where it is."""

    def view(self, points: Tensor, codes: Tensor) -> Tensor:
        """The `points` as D1 sees them."""
        return points

    def draw(self, n: int) -> Tensor:
        return torch.randn_like(self.origin.expand(n, -1))


class Mixture(nn.Module):
    """Gaussians that follow the codes by running k-means."""

    moments: Tensor
    """For each Gaussian, running sums of 1, z and z² over its codes."""

    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k
        start = 0.01 * torch.randn(_COMPONENTS, k)
        self.register_buffer("moments", self._powers(start))

    @staticmethod
    def _powers(codes: Tensor) -> Tensor:
        return torch.cat([torch.ones_like(codes[:, :1]), codes, codes.square()], dim=1)

    def _parts(self) -> tuple[Tensor, Tensor, Tensor]:
        weight, total, squares = self.moments.split([1, self.k, self.k], dim=1)
        centre = total / weight
        return weight[:, 0], centre, (squares / weight - centre.square()).clamp(min=1e-8).sqrt()

    def follow(self, codes: Tensor) -> None:
        _, centres, _ = self._parts()
        home = torch.addmm(centres.square().sum(1, keepdim=True), centres, codes.T, alpha=-2).argmin(0)
        component = torch.arange(_COMPONENTS, device=codes.device)
        powers = self._powers(codes)
        self.moments.addmm_((component[:, None] == home).to(codes.dtype), powers, beta=_MEMORY)
        # A Gaussian that the codes have left behind drifts back to them.
        self.moments.add_(powers[component % len(codes)], alpha=0.01)

    def view(self, points: Tensor, codes: Tensor) -> Tensor:
        """The `points` as D1 sees them: relative to the `codes`, which could else flee a prior that follows them."""
        variance, centre = torch.var_mean(codes, dim=0)
        return (points - centre) * (variance.mean() + 1e-8).rsqrt()

    def draw(self, n: int) -> Tensor:
        weights, centres, spreads = self._parts()
        edges = weights.cumsum(0)
        chosen = (torch.rand(n, 1, device=edges.device) * edges[-1] > edges[:-1]).sum(1)
        return torch.addcmul(centres[chosen], spreads[chosen], torch.randn(n, self.k, device=edges.device))


PRIORS: dict[str, type[Normal] | type[Mixture]] = {"normal": Normal, "mixture": Mixture}
