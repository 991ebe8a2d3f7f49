import subprocess
import sys

import numpy as np
import pytest
import scanpy as sc
import scipy.sparse as sp
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA

from dra_core import methods
from dra_core.analysis.clusters import kmeans
from dra_core.analysis.scores import nmi
from dra_core.comparison.plan import MAIN_METHODS
from dra_core.errors import Cancelled, DraError
from dra_core.methods import METHODS, inputs
from dra_core.methods.dra_tsne import inner_settings
from dra_core.settings import Settings, preset
from tests.support import simulated

HOLDING_OUT = [name for name in MAIN_METHODS if METHODS[name].holds_out]


def quick(name, **changes):
    length = {"epochs": 20} if name.startswith("scvi") else {"steps": 60}
    return Settings(k=2, **length | changes)


@pytest.fixture(scope="module")
def data():
    return simulated(cells=240, genes=150)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.slow
def test_every_method_separates_the_types_and_reports_progress(name, data):
    before, shares = data.X.copy(), []

    codes = methods.embed(name, data, quick(name), lambda share, doing: shares.append(share))

    assert (codes.shape, codes.dtype) == ((240, 2), np.float32)
    assert nmi(data.obs["cell_type"], kmeans(codes, 3)) > 0.9
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    assert 0 < shares[len(shares) // 2] < 1
    assert (before != data.X).nnz == 0


@pytest.mark.parametrize("name", MAIN_METHODS)
def test_every_method_can_be_cancelled_part_way(name, data):
    def cancel(share, doing):
        assert share < 1
        if share >= 0.1:
            raise Cancelled

    with pytest.raises(Cancelled):
        methods.embed(name, data, quick(name), cancel)


@pytest.mark.parametrize("preprocessing", ["usual", "paper"])
@pytest.mark.parametrize("name", HOLDING_OUT)
@pytest.mark.slow
def test_held_out_cells_have_no_say_in_the_fit(name, preprocessing, data):
    train = np.arange(240) < 200
    other = data.copy()
    other.X = sp.vstack([data.X[train], simulated(cells=40, genes=150, seed=5, depth=9000).X], format="csr")
    settings = quick(
        name, preprocessing=preprocessing, genes=60, **({"epochs": 2} if name == "scvi" else {"steps": 10})
    )

    first, second = (methods.embed(name, cells, settings, train=train) for cells in (data, other))

    np.testing.assert_allclose(first[train], second[train], atol=1e-5)
    assert not np.allclose(first[~train], second[~train], atol=1e-3)


def test_the_usual_components_are_those_of_scanpy(data):
    reference = sc.AnnData(data.X.toarray())
    sc.pp.normalize_total(reference, target_sum=1e4)
    sc.pp.log1p(reference)
    sc.pp.scale(reference, max_value=10)
    sc.pp.pca(reference, 5)
    assert subspace_angles(inputs.components(data, Settings(), None, 5), reference.obsm["X_pca"]).max() < 0.02


def test_the_papers_components_are_those_of_log2_counts_of_the_genes_of_highest_variance(data):
    counts = data.X.toarray()
    genes = (counts.var(axis=0) / counts.mean(axis=0).clip(min=1e-9)).argsort()[-30:]
    reference = PCA(4, svd_solver="full").fit_transform(np.log2(1 + counts[:, genes]))
    codes = methods.embed("pca", data, Settings(k=4, genes=30, preprocessing="paper"))
    np.testing.assert_allclose(np.abs(codes), np.abs(reference), atol=2e-3)


@pytest.mark.parametrize("name", ["pca", "zifa", "scvi", "saucie", "tsne"])
def test_few_cells_an_empty_one_and_a_lone_batch_are_handled(name):
    data = simulated(cells=24, genes=40, batches=2)
    data.X = data.X.multiply(np.arange(24)[:, None] > 0).astype(np.float32).tocsr()
    data.obs["batch"] = [*data.obs["batch"][:-2], None, "only held out"]
    settings = Settings(k=2, steps=5, epochs=2, batch="batch")
    assert np.isfinite(methods.embed(name, data, settings, train=np.arange(24) < 20)).all()


@pytest.mark.parametrize(
    ("name", "cells", "k", "words"),
    [
        ("tsne", 50, 10, "K = 2 only"),
        ("dra-tsne", 50, 20, "K = 2 only"),
        ("pca", 12, 20, "too few cells"),
        ("saucie", 5, 2, "at least 10 cells"),
        ("umap", 12, 2, "more than 15 cells"),
        ("nmf", 50, 2, "no method"),
    ],
)
def test_what_cannot_run_says_why(name, cells, k, words):
    with pytest.raises(DraError, match=words):
        methods.embed(name, simulated(cells=cells), Settings(k=k))


def test_dra_with_tsne_trains_the_ten_dimensional_network_with_the_users_changes():
    assert inner_settings(preset("recommended", 2, seed=4, steps=9)) == preset("recommended", 10, seed=4, steps=9)
    assert inner_settings(preset("paper:macosko", 2)) == preset("paper:macosko", 10)


@pytest.mark.slow
def test_planning_a_comparison_loads_no_heavy_library():
    code = (
        "import sys, dra_core.work, dra_core.io.paper_sets;"
        "print(*{'torch', 'sklearn', 'scanpy', 'umap', 'numba', 'scvi', 'optuna'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
