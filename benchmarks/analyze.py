"""The time and peak memory of `dra analyze`, counted over all its processes.

    python -m benchmarks.analyze DATA.h5ad... [--beside "COMMAND"] [--labels COLUMN] [--batch none]

`--beside` is another program, which gets each file as its last argument and is measured in the same way.
"""

import argparse
import shlex
import sys
import tempfile
from pathlib import Path

import anndata as ad

from benchmarks import usage
from dra_core.analysis.clusters import kmeans
from dra_core.analysis.scores import nmi


def measure(command: list[str]) -> str:
    """Runs a command, and gives its seconds, processor seconds and peak GiB as cells of a table."""
    used = usage.run(command)[0]
    return f"{used.seconds:.1f} | {used.processor_seconds:.1f} | {used.gib:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--beside", type=shlex.split)
    parser.add_argument("--labels", default="cell_type", help="the column for the NMI of k-means, if it is there")
    parser.add_argument("--batch", default="auto")
    args = parser.parse_args()
    print("| Data | Program | Seconds | Processor seconds | Peak GiB | NMI |\n|---|---|---|---|---|---|")
    for path in args.paths:
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "out.h5ad")
            options = "--out", str(out), "--batch", args.batch
            figures = measure([sys.executable, "-m", "dra_core.cli", "analyze", str(path), *options])
            result = ad.read_h5ad(out, backed="r")
            labels, codes = result.obs.get(args.labels), result.obsm["X_dra"]
            result.file.close()
        score = "" if labels is None else f"{nmi(labels, kmeans(codes, labels.nunique())):.3f}"
        print(f"| {path.stem}, {len(codes):,} cells | dra analyze | {figures} | {score} |", flush=True)
        if args.beside:
            print(
                f"| {path.stem} | {Path(args.beside[-1]).stem} | {measure([*args.beside, str(path)])} | |", flush=True
            )


if __name__ == "__main__":
    main()
