"""What the decoder, the prior and the discriminators are for, each as one measure."""


import numpy as np
from anndata import AnnData
from scipy.special import xlogy
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

KEPT = 0.8
"""The share of the cells, and of each one's molecules, that a model learns from."""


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
