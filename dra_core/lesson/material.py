"""What the lesson shows: stored results of real experiments on the blood sample, and two live queries."""

import json
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from dra_core.errors import DraError
from dra_core.features.importing import bundled
from dra_core.io.samples import LABELS, SAMPLES
from dra_core.prepare import qc
from dra_core.prepare.values import depths
from dra_core.settings import Settings, preset
from dra_core.store import frames

if TYPE_CHECKING:
    from anndata import AnnData

    from dra_core.model import DRA

FILE = "lesson.npz"
METHODS = ("pca", "tsne", "umap")
PRIORS = ("mixture", "normal")
SEEDS = (0, 1, 2)
MARKERS = {
    "MS4A1": "B",
    "CD79A": "B",
    "IL7R": "CD4 T",
    "CCL5": "CD8 T",
    "GNLY": "NK",
    "LYZ": "CD14 Monocytes",
    "S100A8": "CD14 Monocytes",
    "FCGR3A": "FCGR3A Monocytes",
    "FCER1A": "Dendritic",
    "PPBP": "Megakaryocytes",
}
"""Well-known genes of blood, and the label of the cells that they mark."""
HOUSEKEEPERS = ("ACTB", "GAPDH")
_MOST_BARS = 30


def switched(prior: str, d1: bool, d2: bool, seed: int = 0) -> str:
    """The name of the experiment with these discriminators on."""
    return f"{prior}-{'d1' if d1 else 'no'}-{'d2' if d2 else 'no'}-{seed}"


def switch_settings(prior: str, d1: bool, d2: bool, seed: int = 0) -> Settings:
    """The settings of that experiment: the recommended ones at K = 2, where the codes can be seen directly.

    At its usual weight D1 cannot visibly bend the codes toward the round prior, so there it gets the largest.
    """
    hard = {"d1_weight": 1000.0} if prior == "normal" else {}
    off = {name: 0.0 for name, on in (("d1_weight", d1), ("d2_weight", d2)) if not on}
    return preset(k=2, prior=prior, seed=seed).changed(**hard | off)


@cache
def results() -> dict[str, dict[str, Any]]:
    """For each experiment of `learning_experiments`, its arrays and figures by name. Do not change them."""
    with np.load(bundled.FOLDER / FILE) as file:
        found: dict[str, dict[str, Any]] = json.loads(file["figures"].item())
        for key in set(file) - {"figures"}:
            experiment, name = key.split(".")
            array = file[key]
            found[experiment][name] = array.astype(np.float32) if array.dtype == np.float16 else array
    return found


class Plane(NamedTuple):
    """The bundled run at K = 2."""

    codes: np.ndarray
    curves: pd.DataFrame


@cache
def plane() -> Plane:
    with bundled.unpacked(bundled.SHOWCASE, "runs") as runs:
        run = next(run for run in runs if run.settings.k == 2)
        return Plane(run.array("codes"), frames.read(run).curves)


@cache
def clear_walk() -> tuple[str, str]:
    """B cells, and the common type to which their straight way on the `plane` keeps furthest from any third type."""
    codes, labels = plane().codes, results()["cells"]["labels"]
    middles = {name: np.median(codes[labels == name], axis=0) for name in np.unique(labels)}

    def clearance(name: str) -> float:
        way = np.linspace(middles["B"], middles[name], 21)
        return min(np.linalg.norm(way - middles[third], axis=1).min() for third in middles.keys() - {"B", name})

    common = [str(name) for name in np.unique(labels) if name != "B" and (labels == name).sum() >= 100]
    return "B", max(common, key=clearance)


@cache
def blood() -> "AnnData":
    """The lesson's cells: those of the sample that pass the suggested quality filter. Not for pages."""
    data = SAMPLES[bundled.SHOWCASE].load()
    return data[qc.default_mask(data)].copy()


@dataclass(frozen=True)
class GeneFits:
    """Cells with 0, 1, 2... counts of a gene, as seen and as each distribution expects. The last takes all higher."""

    gene: str
    seen: np.ndarray
    expected: dict[str, np.ndarray]
    best: str
    """The simplest distribution whose AIC is within 2 of the lowest."""


def fit_gene(gene: str, cell_type: str | None) -> GeneFits:
    """A query: three distributions fitted to one gene, in all cells or in those of one type."""
    from dra_core.analysis.count_fits import count_fits

    data = blood()
    if not len(found := np.flatnonzero(data.var_names.str.upper() == gene.strip().upper())):
        raise DraError(f"The blood sample has no gene {gene}. Try a human gene symbol, such as CD3D.")
    cells = data.X if cell_type is None else data.X[(data.obs[LABELS] == cell_type).to_numpy()]
    counts, totals, gene = cells[:, found[0]].toarray().ravel().astype(int), depths(cells), data.var_names[found[0]]
    if not counts.any():
        raise DraError(f"None of these cells has a single count of {gene}, so there is nothing to fit.")
    most = int(np.clip(np.quantile(counts, 0.99) + 1, 4, max(_MOST_BARS, np.quantile(counts, 0.9))))
    fits = count_fits(counts, totals)
    misfits = np.array([fit.aic(counts, totals) for fit in fits])
    seen = np.bincount(counts.clip(max=most), minlength=most + 1)
    best = fits[int(np.argmax(misfits <= misfits.min() + 2))]
    return GeneFits(gene, seen, {fit.name: fit.expected(totals, most) for fit in fits}, best.name)


@cache
def _decoder() -> tuple["DRA", np.ndarray, np.ndarray]:
    """The model of `plane`, and each gene's mean and peak over the places where cells lie."""
    from dra_core.model import DRA

    with bundled.unpacked(bundled.SHOWCASE, "runs") as runs:
        model = DRA.load(next(run for run in runs if run.settings.k == 2).path("model"), "cpu")
    counts = model.decode(plane().codes)
    return model, counts.mean(axis=0), np.quantile(counts, 0.998, axis=0)


def decode(x: float, y: float) -> pd.DataFrame:
    """A query: for each gene its expected `counts` at a place in the plane, beside its `mean` and `peak` elsewhere."""
    model, mean, peak = _decoder()
    return pd.DataFrame({"counts": model.decode(np.array([[x, y]]))[0], "mean": mean, "peak": peak}, model.genes)
