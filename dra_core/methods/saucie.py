"""A reimplementation of SAUCIE (Amodio and others 2019) as the DR-A paper uses it: with its regularisers off."""

from itertools import pairwise

import numpy as np
import torch
import torch._dynamo  # The optimiser would import it on first use, inside the timed fit.
from anndata import AnnData
from torch import nn

from dra_core.methods import inputs
from dra_core.progress import Progress
from dra_core.settings import Settings

STEPS = 1000
BATCH = 256
COMPONENTS = 100


def embed(
    data: AnnData,
    settings: Settings,
    progress: Progress,
    train: np.ndarray | None,
    widths: tuple[int, int, int] = (512, 256, 128),
) -> np.ndarray:
    """The middle layer of a squared-error autoencoder. Of the training settings it takes only `steps`."""
    points = inputs.points(data, settings, train, COMPONENTS).astype(np.float32, copy=False)
    learnt = inputs.rows(points, train)
    rng = np.random.default_rng(settings.seed)
    generator = torch.Generator().manual_seed(settings.seed)
    sizes = [points.shape[1], *widths, settings.k]
    encoder, decoder = _layers(sizes, generator), _layers(sizes[::-1], generator)
    encoder[3] = nn.Sigmoid()
    optimiser = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], lr=1e-3, fused=True)

    steps = settings.steps or STEPS
    for step in range(steps):
        if step % 20 == 0:
            progress(step / steps, "Training SAUCIE")
        batch = torch.from_numpy(learnt[rng.integers(len(learnt), size=BATCH)])
        optimiser.zero_grad()
        nn.functional.mse_loss(decoder(encoder(batch)), batch).backward()
        optimiser.step()

    with torch.no_grad():
        return torch.cat([encoder(block) for block in torch.from_numpy(points).split(4096)]).numpy()


def embed_small(data: AnnData, settings: Settings, progress: Progress, train: np.ndarray | None) -> np.ndarray:
    """The smaller of the two networks that the paper tried."""
    return embed(data, settings, progress, train, (256, 128, 64))


def _layers(sizes: list[int], generator: torch.Generator) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inward, outward in pairwise(sizes):
        linear = nn.Linear(inward, outward)
        nn.init.xavier_uniform_(linear.weight, generator=generator)
        nn.init.zeros_(linear.bias)
        layers += [linear, nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers[:-1])
