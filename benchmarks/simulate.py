"""Simulates a large set from a real one, for figures on time and memory only.

    python -m benchmarks.simulate SOURCE.h5ad CELLS OUT.h5ad [--within cell_type batch]

A simulated cell keeps each molecule of two real cells of one group with chance 1/2, so depth and sparsity stay real.
"""

import argparse

import anndata as ad
import numpy as np
import scipy.sparse as sp


def simulate(source: ad.AnnData, cells: int, within: list[str], seed: int = 0) -> ad.AnnData:
    rng = np.random.default_rng(seed)
    groups = source.obs.groupby(within, observed=True, dropna=False).ngroup().to_numpy()
    order, sizes = np.argsort(groups), np.bincount(groups)
    mothers = rng.integers(source.n_obs, size=cells)
    fathers = order[(sizes.cumsum() - sizes)[groups[mothers]] + rng.integers(sizes[groups[mothers]])]
    counts, parts = sp.csr_matrix(source.X, dtype=np.int32), []
    for some in np.array_split(np.arange(cells), cells // 10_000 + 1):
        pooled = counts[mothers[some]] + counts[fathers[some]]
        pooled.data[:] = rng.binomial(pooled.data, 0.5)
        pooled.eliminate_zeros()
        parts.append(pooled.copy())
    obs = source.obs[within].iloc[mothers].set_axis([f"simulated{i}" for i in range(cells)])
    return ad.AnnData(sp.vstack(parts, format="csr"), obs=obs, var=source.var)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source")
    parser.add_argument("cells", type=int)
    parser.add_argument("out")
    parser.add_argument("--within", nargs="+", default=["cell_type"])
    args = parser.parse_args()
    simulate(ad.read_h5ad(args.source), args.cells, args.within).write_h5ad(args.out)


if __name__ == "__main__":
    main()
