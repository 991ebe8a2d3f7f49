"""How right the one click's answers are, and how long its steps take. Labels are hidden until the scoring.

analysis.py clusters DATA.h5ad...    Leiden's NMI, and how many cells get a suggested name
analysis.py scanpy DATA.h5ad...      the same NMI by scanpy's default route (needs igraph)
analysis.py transfer DATA.h5ad       names moved from a random 80% of the cells to the rest
analysis.py speed DATA.h5ad...       seconds for each step after training, beside openTSNE
"""

import argparse
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd

import dra_core
from dra_core import io
from dra_core.analysis import scores
from dra_core.analysis.names import UNSURE
from dra_core.analysis.transfer import transfer
from dra_core.features.training import pipeline
from dra_core.model import DRA
from dra_core.prepare import qc
from dra_core.settings import preset

Rows = Iterator[tuple[str, dict[str, Any]]]
LINEAGES = {
    "dendritic": r"dendritic|\bp?DC\b",
    "monocyte": r"Mono",
    "NK": r"\bNK\b|Natural killer",
    "B": r"\bB\b",
    "T": r"\bT\b|MAIT",
}
ENDOCRINE = ("alpha", "beta", "gamma", "delta", "epsilon")


def hidden(path: Path, args: argparse.Namespace) -> tuple[ad.AnnData, pd.Series]:
    """The cells in random order with no column but their batch, and their labels."""
    data = ad.read_h5ad(path)
    data = data[np.random.default_rng(0).permutation(data.n_obs)].copy()
    data.obs_names = [f"cell{number}" for number in range(data.n_obs)]
    labels = data.obs[args.labels].astype(str)
    data.obs, data.uns = data.obs[["batch"] if args.batch else []], {}
    return io.tidy(data), labels


def lineage(name: str) -> str:
    return next((lineage for lineage, pattern in LINEAGES.items() if re.search(pattern, name)), "other")


def clusters(args: argparse.Namespace) -> Rows:
    for path in args.paths:
        data, labels = hidden(path, args)
        data = data[qc.default_mask(data)].copy()
        labels = labels[data.obs_names]
        for seed in range(args.seeds):
            dra_core.analyze(analysed := data.copy(), seed=seed, batch="batch" if args.batch else None)
            obs = analysed.obs
            names, truth = obs["suggested_name"].astype(str), labels.map(lineage)
            row = {"nmi": scores.nmi(labels, obs["leiden"]), "clusters": obs["leiden"].nunique()}
            row |= {"named": (names != UNSURE).mean()}
            if (blood := truth != "other").mean() > 0.5:
                row["right lineage"] = (blood & (names.map(lineage) == truth)).mean()
            if (
                endocrine := labels.isin(ENDOCRINE).groupby(obs["leiden"], observed=True).transform("mean") > 0.5
            ).any():
                row["endocrine unsure"] = (names[endocrine] == UNSURE).mean()
            yield path.stem, row


def scanpy(args: argparse.Namespace) -> Rows:
    import scanpy as sc

    for path in args.paths:
        data, labels = hidden(path, args)
        sc.pp.normalize_total(data)
        sc.pp.log1p(data)
        sc.pp.highly_variable_genes(data, n_top_genes=2000, batch_key="batch" if args.batch else None)
        sc.pp.pca(data, svd_solver="covariance_eigh")
        sc.pp.neighbors(data, transformer="sklearn")
        for seed in range(args.seeds):
            sc.tl.leiden(data, flavor="igraph", n_iterations=2, random_state=seed)
            yield path.stem, {"nmi": scores.nmi(labels, data.obs["leiden"]), "clusters": data.obs["leiden"].nunique()}


def transferred(args: argparse.Namespace) -> Rows:
    data, labels = hidden(args.paths[0], args)
    for seed in range(args.seeds):
        new = np.random.default_rng(seed).permutation(data.n_obs) >= 0.8 * data.n_obs
        for left_out in (None, *args.leave_out):
            reference = ~new & (labels != left_out).to_numpy()
            codes = DRA(preset(seed=seed)).fit(data[reference].copy()).transform(data)
            placed = transfer(codes[reference], labels[reference], codes[reference, :2], codes[new], seed)
            truth = labels[new].to_numpy()
            known = truth != left_out
            row = {"right": (placed["name"].astype(str) == truth)[known].mean()}
            row |= {"known marked unlike": placed["unlike"][known].mean()}
            row |= {"left out marked unlike": placed["unlike"][~known].mean()}
            yield f"without {left_out}" if left_out else "all types", row


def speed(args: argparse.Namespace) -> Rows:
    import openTSNE

    for path in args.paths:
        data = io.read(path)
        codes = DRA(preset()).fit(data).transform(data)
        ready, results, start = {}, {}, time.perf_counter()

        def keep(name: str, result: np.ndarray, ready: dict = ready, results: dict = results) -> None:
            ready[name], results[name] = time.perf_counter(), result

        with pipeline.interpreted(data, codes, 0, keep):
            pass
        row, last = {f"until {name}": at - start for name, at in ready.items()}, time.perf_counter()
        if data.n_obs <= 30_000:
            theirs = np.array(openTSNE.TSNE(n_jobs=-1, random_state=0).fit(codes))
            row["openTSNE"] = time.perf_counter() - last
            row |= {"neighbours kept": scores.preservation(results["map"], codes)}
            row |= {"by openTSNE": scores.preservation(theirs, codes)}
        yield path.stem, row


def main() -> None:
    studies = {"clusters": clusters, "scanpy": scanpy, "transfer": transferred, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--labels", default="cell_type")
    parser.add_argument("--batch", action="store_true", help="correct for the cell column batch")
    parser.add_argument("--leave-out", nargs="*", default=["B"], help="the types to keep out of the reference in turn")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    names, rows = zip(*studies[args.study](args), strict=True)
    runs = pd.DataFrame(rows).groupby(np.array(names), sort=False)
    for title, table in {"Mean over seeds": runs.mean(), "Lowest": runs.min()}.items():
        print(title, table.round(3).to_string(na_rep=""), sep="\n")


if __name__ == "__main__":
    main()
