"""What each part of the model is for: one change at a time, judged on clusters, denoising and generated cells.

    python -m benchmarks.ablations DATA.h5ad... [--rows NAME...] [--preset paper] [-k 10] [--seeds 3] [--jobs 1]

A model learns from 80% of the molecules of 80% of the cells. The row `scvi` is scvi-tools, and takes minutes.
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from anndata import AnnData
from joblib import Parallel, delayed
from scipy.special import xlogy
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from benchmarks.quality import shuffled
from dra_core.analysis import clusters, scores
from dra_core.model import DRA
from dra_core.model.inputs import Vocabulary
from dra_core.settings import Settings, preset

KEPT = 0.8
ROWS: dict[str, dict[str, Any]] = {
    "none": {},
    "no D1": {"d1_weight": 0},
    "no D2": {"d2_weight": 0},
    "heavy discriminators": {"d1_weight": 100, "d2_weight": 100},
    "Wasserstein": {"distance": "wasserstein"},
    "almost no reconstruction": {"reconstruction_weight": 1e-6},
    "no rare-cell boost": {"rare_boost": 0},
    "no neighbours": {"neighbour_weight": 0},
}


class Fitted(NamedTuple):
    genes: list[str]
    codes: np.ndarray
    expected: np.ndarray
    prior: np.ndarray
    """Draws of the prior, as many as there are held-out cells."""
    generated: np.ndarray
    """Counts decoded from those."""


def by_dra(seen: AnnData, train: np.ndarray, settings: Settings) -> Fitted:
    model = DRA(settings)
    codes, prior = model.fit_transform(seen, train=train), model.draw_prior((~train).sum(), settings.seed)
    return Fitted(model.genes, codes, model.decode(codes), prior, model.draw(prior, settings.seed).round())


def by_scvi(seen: AnnData, train: np.ndarray, settings: Settings) -> Fitted:
    """With its defaults, on DR-A's genes so that the figures compare."""
    import scvi

    scvi.settings.seed = settings.seed
    genes = Vocabulary.learn(seen, np.flatnonzero(train), settings).genes
    scvi.model.SCVI.setup_anndata(learnt := seen[train, genes].copy())
    model, every = scvi.model.SCVI(learnt, n_latent=settings.k), seen[:, genes].copy()
    model.train(enable_progress_bar=False)
    prior = torch.randn((~train).sum(), settings.k)
    library = torch.full((len(prior), 1), float(np.log(learnt.X.sum(axis=1).mean())))
    generated = model.module.eval().generative(prior, library, torch.zeros_like(library))["px"].sample().numpy()
    expected = model.get_normalized_expression(every, return_numpy=True)
    return Fitted(genes, model.get_latent_representation(every), expected, prior.numpy(), generated)


def split(data: AnnData, seed: int) -> tuple[AnnData, AnnData, np.ndarray]:
    """The molecules to learn from, the others, and a mask of the cells to learn from."""
    rng, seen, unseen = np.random.default_rng(seed), data.copy(), data.copy()
    seen.X.data = rng.binomial(data.X.data.astype(int), KEPT).astype(np.float32)
    unseen.X.data -= seen.X.data
    seen.X.eliminate_zeros()
    return seen, unseen, rng.random(data.n_obs) < KEPT


def explained(expected: np.ndarray, unseen: np.ndarray) -> float:
    """The share of the Poisson deviance of unseen molecules that denoised values explain, beyond one mean profile."""

    def deviance(profiles: np.ndarray) -> float:
        means = profiles / profiles.sum(axis=1, keepdims=True) * unseen.sum(axis=1, keepdims=True)
        return float(xlogy(unseen, unseen / (means + 1e-9)).sum())

    return 1 - deviance(expected) / deviance(unseen.sum(axis=0, keepdims=True))


def told_apart(first: np.ndarray, second: np.ndarray) -> float:
    """The AUC of a fresh classifier, cross-validated: 0.5 if the two sets are alike, and 1 if it never errs."""
    sides = np.repeat([0, 1], [len(first), len(second)])
    judge = ExtraTreesClassifier(60, min_samples_leaf=3, random_state=0)
    return roc_auc_score(
        sides, cross_val_predict(judge, np.r_[first, second], sides, cv=3, method="predict_proba")[:, 1]
    )


def cells_told_apart(real: np.ndarray, generated: np.ndarray) -> float:
    """The same for counts, on 30 components, once every cell is thinned to one total so that depth says nothing."""
    rng, total = np.random.default_rng(0), int(np.quantile(real.sum(axis=1), 0.2))
    deep = [counts[counts.sum(axis=1) >= total].astype(int) for counts in (real, generated)]
    thinned = [
        np.log1p([rng.multivariate_hypergeometric(cell, total, method="count") for cell in cells]) for cells in deep
    ]
    points = PCA(30, random_state=0).fit_transform(np.concatenate(thinned))
    return told_apart(*np.split(points, [len(thinned[0])]))


def trial(path: Path, row: str, seed: int, args: argparse.Namespace) -> dict[str, Any]:
    data = shuffled(path)
    labels, data.obs = data.obs[args.labels], data.obs[[]]
    seen, unseen, train = split(data, seed)
    settings = preset(args.preset, args.k, seed=seed, **ROWS.get(row, {}))
    fit = (by_scvi if row == "scvi" else by_dra)(seen, train, settings)
    return {
        "row": row,
        "seed": seed,
        "nmi": scores.nmi(labels, clusters.kmeans(fit.codes, labels.nunique())),
        "recall": scores.recall(fit.codes, labels),
        "denoising": explained(fit.expected, unseen[:, fit.genes].X.toarray()),
        "codes told from prior": told_apart(fit.codes[~train], fit.prior),
        "cells told from real": cells_told_apart(seen[~train, fit.genes].X.toarray(), fit.generated),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--rows", nargs="+", choices=[*ROWS, "scvi"], default=list(ROWS))
    parser.add_argument("--preset", default="recommended")
    parser.add_argument("--labels", default="cell_type")
    for name, default in {"-k": 10, "--seeds": 3, "--jobs": 1}.items():
        parser.add_argument(name, type=int, default=default)
    args = parser.parse_args()
    trials = [(path, row, seed) for row in args.rows for path in args.paths for seed in range(args.seeds)]
    table = pd.DataFrame(Parallel(args.jobs)(delayed(trial)(*one, args) for one in trials))
    by_seed = table.groupby(["row", "seed"], sort=False).mean().groupby("row", sort=False)
    print(by_seed.agg(["mean", "std"]).round(3).to_string())


if __name__ == "__main__":
    main()
