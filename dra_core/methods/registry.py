"""What each embedding method is, what it cannot do and how long it takes. No heavy library is loaded here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pkgutil import resolve_name

from dra_core.model.plan import length
from dra_core.settings import Settings


@dataclass(frozen=True)
class Method:
    """One way from counts to K numbers per cell."""

    title: str
    summary: str
    function: str
    """`module:function` in this package. It takes `(data, settings, progress, train)`."""
    estimate_seconds: Callable[[int, Settings], float]
    """A rough time on one processor core for that many cells, good to a factor of about three."""
    plane_only: bool = False
    holds_out: bool = True
    """Whether it can place cells that it did not learn from."""
    variant_of: str | None = None

    @property
    def usual_k(self) -> int:
        """The K to use when none is asked for."""
        return 2 if self.plane_only else Settings().k

    def why_not(self, k: int) -> str | None:
        """The reason why it cannot give `k` dimensions, or None if it can."""
        if self.plane_only and k != 2:
            return f"{self.title} draws a flat map, so it gives K = 2 only."
        return None

    def warning(self, cells: int, settings: Settings) -> str | None:
        """What to say before it starts, if it would take long."""
        hours = self.estimate_seconds(cells, settings) / 3600
        return f"{self.title} may take about {hours:.1f} hours on these data." if hours > 0.5 else None

    def load(self) -> Callable:
        """Its function, with all the libraries that it needs."""
        return resolve_name(f"{__package__}.{self.function}")


def scvi_epochs(cells: int, settings: Settings) -> int:
    """The passes that scVI makes: the setting, or else the rule of scvi-tools."""
    return settings.epochs or max(1, min(400, round(400 * 20_000 / cells)))


def _pca_seconds(cells: int, settings: Settings) -> float:
    return 0.3 + cells * 1e-4


def _tsne_seconds(cells: int, settings: Settings) -> float:
    return _pca_seconds(cells, settings) + cells * 3.5e-3


def _umap_seconds(cells: int, settings: Settings) -> float:
    return _pca_seconds(cells, settings) + 8 + cells * (1e-3 + 3e-5 * settings.k)


def _zifa_seconds(cells: int, settings: Settings) -> float:
    return 0.5 + cells * settings.genes * (4e-7 + 2e-9 * settings.k**2)


def _saucie_seconds(cells: int, settings: Settings) -> float:
    per_step = 0.025 if settings.preprocessing == "paper" else 0.012
    return _pca_seconds(cells, settings) + per_step * (settings.steps or 1000)


def _scvi_seconds(cells: int, settings: Settings) -> float:
    return 10 + scvi_epochs(cells, settings) * cells * (4e-5 + 1.25e-7 * settings.genes)


def _dra_seconds(cells: int, settings: Settings) -> float:
    layers = settings.generator_layers
    outputs = settings.genes * (2 if settings.zero_inflation == "cell" else 1)
    weights = ((settings.components or settings.genes) + outputs) * layers[0] + 2 * sum(
        units**2 for units in layers[1:]
    )
    return 0.5 + cells * 1e-4 + length(cells, settings) * settings.batch_size * weights * 1.4e-10


def _dra_tsne_seconds(cells: int, settings: Settings) -> float:
    return _dra_seconds(cells, settings) + 1 + min(cells, 15_000) * 1e-3


_SCVI = Method("scVI", "A variational autoencoder for counts, run by scvi-tools.", "scvi:embed", _scvi_seconds)
_SAUCIE = Method("SAUCIE", "A plain autoencoder, reimplemented from its paper.", "saucie:embed", _saucie_seconds)

METHODS: dict[str, Method] = {
    "dra": Method("DR-A", "An adversarial variational autoencoder for counts.", "dra:embed", _dra_seconds),
    "pca": Method("PCA", "The straight directions in which cells differ most.", "pca:embed", _pca_seconds),
    "zifa": Method("ZIFA", "Factor analysis that expects weak genes to drop out.", "zifa:embed", _zifa_seconds),
    "scvi": _SCVI,
    "saucie": _SAUCIE,
    "tsne": Method(
        "t-SNE",
        "A flat map that keeps each cell beside its neighbours.",
        "tsne:embed",
        _tsne_seconds,
        plane_only=True,
        holds_out=False,
    ),
    "umap": Method(
        "UMAP", "A layout of the graph that links each cell to its neighbours.", "umap:embed", _umap_seconds
    ),
    "dra-tsne": Method(
        "DR-A + t-SNE",
        "DR-A at K = 10, drawn flat by t-SNE.",
        "dra_tsne:embed",
        _dra_tsne_seconds,
        plane_only=True,
        holds_out=False,
    ),
    # The paper tried a second size of each of these networks.
    "scvi-deep": replace(_SCVI, title="scVI, two layers", function="scvi:embed_deep", variant_of="scvi"),
    "saucie-small": replace(_SAUCIE, title="SAUCIE, half width", function="saucie:embed_small", variant_of="saucie"),
}
