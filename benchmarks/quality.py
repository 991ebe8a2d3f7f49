"""Quality and time of DR-A beside scvi-tools, PCA, UMAP and Harmony.

    python -m benchmarks.quality DATA.h5ad... [-k 10] [--batch COLUMN] [--seeds 3] [--rows NAME...]

Cells are shuffled and their labels hidden. Seconds run from counts in memory to the embedding, without imports.
Harmony runs only with `--batch`, on 30 components, and needs the `benchmarks` extra. `--jobs` spreads the fits
over one-thread processes, for quality figures only.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from joblib import Parallel, delayed
from sklearn.cluster import KMeans

from dra_core import io, methods
from dra_core.analysis import scores
from dra_core.settings import Settings, preset

PEERS = ("dra", "pca", "umap", "harmony", "scvi")


def shuffled(path: Path) -> AnnData:
    data = io.read(path)
    return data[np.random.default_rng(0).permutation(data.n_obs)].copy()


def harmony(data: AnnData, settings: Settings) -> np.ndarray:
    import harmonypy

    components = methods.embed("pca", data, settings.changed(k=30))
    z = np.asarray(
        harmonypy.run_harmony(components, data.obs, settings.batch, verbose=False, random_state=settings.seed).Z_corr
    )
    return z if len(z) == data.n_obs else z.T


def trial(path: Path, row: str, seed: int, args: argparse.Namespace) -> dict[str, Any]:
    data = shuffled(path)
    hidden = AnnData(data.X, obs=data.obs[[args.batch] if args.batch else []], var=data.var, uns=data.uns)
    settings = preset(k=args.k, seed=seed, batch=args.batch, device=args.device)
    methods.find("pca" if row == "harmony" else row).load()
    start = time.perf_counter()
    z = harmony(hidden, settings) if row == "harmony" else methods.embed(row, hidden, settings)
    seconds, labels = time.perf_counter() - start, data.obs[args.labels]
    clusters = KMeans(labels.nunique(), n_init=10, random_state=0).fit_predict(z)
    found = {"row": row, "set": path.stem, "seed": seed, "nmi": scores.nmi(labels, clusters)}
    found["recall"] = scores.recall(z, labels)
    if args.batch:
        found["mixing"] = scores.mixing(z, data.obs[args.batch], labels)
    return found | {"seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("-k", type=int, default=10)
    parser.add_argument("--labels", default="cell_type")
    parser.add_argument("--batch")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--rows", nargs="+", choices=PEERS)
    args = parser.parse_args()
    rows = args.rows or [row for row in PEERS if args.batch or row != "harmony"]
    trials = [(path, row, seed) for row in rows for path in args.paths for seed in range(args.seeds)]
    table = pd.DataFrame(Parallel(args.jobs)(delayed(trial)(*one, args) for one in trials))
    print("NMI", table.pivot_table("nmi", "row", "set", sort=False).round(3).to_string(), sep="\n", end="\n\n")
    by_seed = table.drop(columns="set").groupby(["row", "seed"], sort=False).mean().groupby("row", sort=False)
    print(by_seed.mean().assign(nmi_sd_over_seeds=by_seed["nmi"].std()).round(3).to_string())


if __name__ == "__main__":
    main()
