"""How long each method takes on one processor core."""

from dra_core.model.plan import length, rounds_per_full_round
from dra_core.settings import Settings


def scvi_epochs(cells: int, settings: Settings) -> int:
    """The passes that scVI makes: the setting, or else the rule of scvi-tools."""
    return settings.epochs or max(1, min(400, round(400 * 20_000 / cells)))


def pca_seconds(cells: int, settings: Settings) -> float:
    return 0.3 + cells * 1e-4


def tsne_seconds(cells: int, settings: Settings) -> float:
    return pca_seconds(cells, settings) + cells * 3.5e-3


def umap_seconds(cells: int, settings: Settings) -> float:
    return pca_seconds(cells, settings) + 8 + cells * (1e-3 + 3e-5 * settings.k)


def zifa_seconds(cells: int, settings: Settings) -> float:
    return 0.5 + cells * settings.genes * (4e-7 + 2e-9 * settings.k**2)


def saucie_seconds(cells: int, settings: Settings) -> float:
    per_step = 0.025 if settings.preprocessing == "paper" else 0.012
    return pca_seconds(cells, settings) + per_step * (settings.steps or 1000)


def scvi_seconds(cells: int, settings: Settings) -> float:
    return 10 + scvi_epochs(cells, settings) * cells * (4e-5 + 1.25e-7 * settings.genes)


def dra_seconds(cells: int, settings: Settings) -> float:
    layers = settings.generator_layers
    outputs = settings.genes * (2 if settings.zero_inflation == "cell" else 1)
    weights = ((settings.components or settings.genes) + outputs) * layers[0] + 2 * sum(
        units**2 for units in layers[1:]
    )
    steps = length(cells, settings)
    decoding = steps / rounds_per_full_round(steps, settings) * settings.batch_size * weights * 1.4e-10
    return 0.3 + cells * 4e-5 + steps * 1.2e-3 + decoding


def dra_tsne_seconds(cells: int, settings: Settings) -> float:
    return dra_seconds(cells, settings) + 1 + min(cells, 15_000) * 1e-3
