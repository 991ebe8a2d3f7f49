"""The rounds of training.

A full round is the paper's: two generator updates, then one for the discriminators. A light round is two updates of
the encoder alone, at about a sixth of the cost.
"""

import math
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from dra_core.model import plan
from dra_core.model.avae import Avae
from dra_core.model.devices import Repeated
from dra_core.model.distances import GAMES
from dra_core.model.inputs import Cells
from dra_core.model.partners import find_partners, neighbour_slope, rarity, read_out_slope, wall_slope
from dra_core.model.pools import POOLS, Pools
from dra_core.model.zinb import Zinb
from dra_core.settings import Settings

_DECODED = 0.5
_OWN_COUNTS = 0.35
_REPULSIONS = 1.6, 0.12
"""At the first step and at the last."""
_REPULSIONS_ON_A_MAP, _SLACK_ON_A_MAP = (1.1, 0.25), 0.35
_USUAL_DETECTED = 300
_D2_CELLS = 8
_THETA_CELLS = 4
_WARM_UP = 20
_READ_OUT_WEIGHT = 3.0
_REFITS = 6
_FADING = 0.6

Distances = tuple[float | None, float | None]


class Pass(NamedTuple):
    """A batch of cells on its way through the generator."""

    encoded: Tensor
    mean: Tensor
    log_variance: Tensor
    z: Tensor
    target: Tensor
    decoded: Zinb


class Trainer:
    """A round draws its own cells and keeps its own count on the device, so that CUDA can replay it as a graph."""

    def __init__(self, net: Avae, settings: Settings, cells: Cells, steps: int) -> None:
        self.net, self.settings, self.cells, self.steps = net, settings, cells, steps
        self.game = GAMES[settings.distance]
        self.apart = plan.rounds_per_full_round(steps, settings)
        self.is_map = settings.k <= 3
        device = cells.device
        self.components = net.components(cells)
        self.input_weights = net.input_weights()
        directions = net.directions(self.components)
        self.partners = None
        if settings.neighbour_weight:
            self.partners = find_partners(directions, net.levels[cells.batches] if net.has_batches else None)
        # Summed on the CPU, where the sum is the same every time.
        odds = (rarity(directions) ** settings.rare_boost).cpu()
        self.edges = (odds.cumsum(0)[:-1] / odds.sum()).to(device)
        # The likelihood grows with the genes that a cell shows; with that evened out, one weight suits any depth.
        evenness = 1 if net.scaling.paper else _USUAL_DETECTED * len(cells) / max(cells.counts.nnz, 1)
        self.reconstruction_weight = settings.reconstruction_weight * evenness
        self.clock = torch.zeros((), device=device)
        self.tallies, self.tallied = torch.zeros(2, 2, device=device), 0.0
        self.alike = self.components * net.likeness()
        self.batches = net.one_hot[cells.batches]
        self.pools = None
        if self.partners is not None and not net.scaling.paper:
            centres = torch.searchsorted(self.edges, self._uniform(POOLS))
            self.pools = Pools(net, cells, self._features(centres), self.partners, centres)
        self._full, self._light = Repeated(self._full_round, device), Repeated(self._light_round, device)

    @property
    def products(self) -> int:
        """About how many multiplications a pass through the generator takes."""
        encoder, decoder = (sum(map(Tensor.numel, part.parameters())) for part in (self.net.encoder, self.net.decoder))
        decoded = 1 if self.partners is None else _DECODED / 2
        return int(self.settings.batch_size * (encoder + decoded * decoder))

    def run(self, step: int, rounds: int) -> Distances:
        """Trains on from `step`, and gives D1's and D2's estimates of their distances over the latest rounds."""
        self.clock.fill_(step)
        self.tallies *= _FADING
        self.net.train()
        turns = range(step // 2, step // 2 + rounds)
        full = [turn for turn in turns if turn % self.apart == 0] or [turns[0]]
        for turn in turns:
            (self._full if turn in full else self._light)()
        self.net.eval()
        if self.pools and _REFITS * (step + 2 * rounds) // self.steps > _REFITS * step // self.steps:
            self.pools.refit(self.settings.learning_rate)
        self.tallied = _FADING * self.tallied + len(full)
        latent, data = (self.tallies / self.tallied).tolist()
        return (
            self.game.distance(*latent) if self.settings.d1_weight else None,
            self.game.distance(*data) if self.settings.d2_weight else None,
        )

    def _uniform(self, n: int) -> Tensor:
        return torch.rand(n, device=self.cells.device)

    def _choose(self) -> tuple[Tensor, Tensor]:
        """The cells to encode, and those whose counts the first of them must reconstruct."""
        size = self.settings.batch_size // (1 if self.partners is None else 2)
        cells = torch.searchsorted(self.edges, self._uniform(size))
        if self.partners is None:
            return cells, cells
        partners = self.partners[cells, torch.randint_like(cells, self.partners.shape[1])]
        # Decoding is the costly part, so only some cells are decoded. Most must reconstruct their partner:
        # what the two share is type, not noise.
        decoded = max(int(size * _DECODED), 4)
        own = round(decoded * _OWN_COUNTS)
        return torch.cat([cells, partners]), torch.cat([cells[:own], partners[own:decoded]])

    def _features(self, cells: Tensor) -> Tensor:
        if self.settings.components:
            return self.components.index_select(0, cells)
        return self.net.scaling(self.cells.rows(cells))

    def _input(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        """What the encoder is given of these cells, with noise."""
        features = self._features(cells)
        if self.settings.input_noise:
            features = features.add_(torch.randn_like(features), alpha=self.settings.input_noise)
        return features.mul_(self.input_weights), self.batches.index_select(0, cells)

    def forward(self) -> Pass:
        net, cells = self.net, self.cells
        encoded, wanted = self._choose()
        mean, log_variance, correction = net.encoder(*self._input(encoded))
        z, own = torch.addcmul(mean, (log_variance / 2).exp(), torch.randn_like(mean)), slice(len(wanted))
        target = net.scaling.target(cells.rows(wanted).counts)
        decoded = net.decoder(z[own], self.batches[wanted], net.log_library(target, correction[own]))
        return Pass(encoded, mean, log_variance, z, target, decoded)

    def real_and_fake(self, batch: Pass) -> tuple[Tensor, Tensor]:
        """Some real cells and their reconstructions, as D2 sees them."""
        if self.net.scaling.paper:
            return batch.target, batch.decoded.mean()
        # A mean is told from noisy counts at a glance, so D2 sees a draw, and the gradient passes through the mean.
        few = batch.decoded.head(_D2_CELLS)
        smooth = few.expected().log1p()
        return batch.target[:_D2_CELLS].log1p(), smooth + (few.draw().log1p() - smooth).detach()

    def d1_term(self, z: Tensor) -> Tensor:
        return self.settings.d1_weight * self.game.generator_loss(self.net.d1(self.net.prior.view(z, z)))

    def d2_term(self, fake: Tensor) -> Tensor:
        return self.settings.d2_weight * self.game.generator_loss(self.net.d2(fake))

    def _schedule(self) -> tuple[Tensor, Tensor]:
        """This round's learning rate and repulsion. Clusters first spread out to sort themselves, then tighten."""
        self.clock += 2
        done = self.clock / self.steps
        rate = self.settings.learning_rate * (self.clock / _WARM_UP).clamp(max=1)
        if self.settings.schedule == "cosine":
            rate = rate * (0.51 + 0.49 * torch.cos(math.pi * done))
        first, last = _REPULSIONS_ON_A_MAP if self.is_map else _REPULSIONS
        return rate, first * (last / first) ** done

    def _generator_loss(self, batch: Pass, repulsion: Tensor) -> Tensor:
        """Every term but D2's."""
        settings = self.settings
        loss = batch.decoded.training_loss(batch.target, self.reconstruction_weight, _THETA_CELLS)
        if settings.d1_weight:
            loss = loss + self.d1_term(batch.z)
        if settings.kl_weight:
            divergence = batch.mean.square() + batch.log_variance.exp() - batch.log_variance - 1
            loss = loss + settings.kl_weight / 2 * divergence.sum(1).mean()
        if settings.neighbour_weight:
            loss = loss + (batch.mean * self._partner_slope(batch.encoded, batch.mean.detach(), repulsion)).sum()
        return loss

    def _partner_slope(self, pairs: Tensor, codes: Tensor, repulsion: Tensor) -> Tensor:
        """The gradient of the terms that need no decoder."""
        slope, weight = neighbour_slope(codes, repulsion, _SLACK_ON_A_MAP * self.is_map), self.settings.neighbour_weight
        if self.is_map:
            return weight * slope.addcmul_(wall_slope(codes), repulsion)
        kept = read_out_slope(codes, self.alike.index_select(0, pairs.roll(len(pairs) // 2)))
        return slope.mul_(weight).add_(kept, alpha=_READ_OUT_WEIGHT * self.settings.reconstruction_weight)

    @torch.inference_mode()
    def _light_round(self) -> None:
        rate, repulsion = self._schedule()
        for _ in range(2):
            pairs = self._choose()[0]
            slope = partial(self._partner_slope, pairs, repulsion=repulsion)
            self.net.generator_adam.step(self.net.encoder.gradients(*self._input(pairs), slope), rate)

    def _full_round(self) -> None:
        net, (rate, repulsion) = self.net, self._schedule()
        net.generator_adam.descend(self._generator_loss(self.forward(), repulsion), rate)

        batch, contests = self.forward(), []
        loss = self._generator_loss(batch, repulsion)
        if self.settings.d2_weight:
            # Drawing counts is slow, so D2 joins the second update only, and then learns from the same draws.
            real, fake = self.real_and_fake(batch)
            loss = loss + self.d2_term(fake)
            contests.append((1, net.d2, real, fake.detach()))
        net.generator_adam.descend(loss, rate)

        codes = batch.z.detach()
        net.prior.follow(codes)
        if self.settings.d1_weight:
            drawn, coded = net.prior.view(torch.stack([net.prior.draw(len(codes)), codes]), codes)
            contests.append((0, net.d1, drawn, coded))
        losses = []
        for which, judge, real, fake in contests:
            loss, means = self.game.discriminator_loss(judge, real, fake)
            self.tallies[which] += means
            losses.append(loss)
        if losses:
            net.discriminator_adam.descend(torch.stack(losses).sum(), rate)
