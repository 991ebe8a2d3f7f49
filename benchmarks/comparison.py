"""Times `dra compare` at K = 2 with every method but scVI, and ZIFA at K = 20.

python benchmarks/comparison.py zeisel.h5ad
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from dra_core.comparison.plan import MAIN_METHODS


def compare(source: Path, labels: str, *options: str) -> tuple[float, pd.DataFrame]:
    """The seconds of the whole command, and its table."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "dra_core.cli", "compare", str(source), "--labels", labels, "--out", out]
        start = time.perf_counter()
        subprocess.run([*command, "--no-qc", *options], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start, pd.read_csv(Path(out, "table.csv"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--labels", default="cell_type")
    parser.add_argument("--seeds", default="1")
    args = parser.parse_args()

    compare(args.source, args.labels, "--methods", "umap", "-k", "2", "--seeds", "1")  # fills the compilation cache
    quick = [name for name in MAIN_METHODS if name != "scvi"]
    seconds, lines = compare(args.source, args.labels, "--methods", *quick, "-k", "2", "--seeds", args.seeds)
    print(lines[["method", "nmi", "seconds"]].round(3).to_string(index=False))
    print(f"Every method but scVI at K = 2, the whole command: {seconds:.1f} s")
    seconds, lines = compare(args.source, args.labels, "--methods", "zifa", "-k", "20", "--seeds", "1")
    print(f"ZIFA at K = 20: {lines['seconds'][0]:.1f} s, and {seconds:.1f} s for the whole command")


if __name__ == "__main__":
    main()
