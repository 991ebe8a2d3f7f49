"""Time and memory to open a gzipped dense table of simulated counts, beside pandas.

    python benchmarks/dense_table.py [--genes 20000] [--cells 20000] [--depth 1] [--keep FILE.csv.gz] [--no-pandas]

Each reader runs in a process of its own, imports included. About a tenth of the values are not zero, as in
droplet data, and with `--depth 8` about a third.
"""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

PANDAS = """
import json, sys, pandas, scipy.sparse
matrix = scipy.sparse.csr_matrix(pandas.read_csv(sys.argv[1], index_col=0).to_numpy().T)
print(json.dumps({"cells": matrix.shape[0], "genes": matrix.shape[1], "total_counts": int(matrix.sum())}))
"""


def write(path: Path, genes: int, cells: int, depth: float) -> None:
    rng, words = np.random.default_rng(0), np.array([str(count) for count in range(1000)], dtype=object)
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.write(",".join(["gene", *(f"cell{number}" for number in range(cells))]) + "\n")
        for number, mean in enumerate(depth * rng.lognormal(-3.3, 1.8, genes)):
            file.write(f"ENSG{number:011}," + ",".join(words[np.minimum(rng.poisson(mean, cells), 999)]) + "\n")


def measure(name: str, command: list[str]) -> None:
    start, peak, cpu = time.perf_counter(), 0, 0.0
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak, cpu = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
            time.sleep(0.02)
        seen = json.loads(process.stdout.read())
    print(
        f"{name}: {time.perf_counter() - start:.1f} s, {cpu:.1f} CPU s, {peak / 2**30:.2f} GiB at most; "
        f"{seen['genes']:,} genes, {seen['cells']:,} cells, {seen['total_counts']:,.0f} counts"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--genes", type=int, default=20_000)
    parser.add_argument("--cells", type=int, default=20_000)
    parser.add_argument("--depth", type=float, default=1)
    parser.add_argument("--keep", type=Path, help="write the table here, or use it if it is there")
    parser.add_argument("--no-pandas", action="store_true", help="pandas needs about 7 GiB at the full size")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = args.keep or Path(folder, "table.csv.gz")
        if not path.exists():
            write(path, args.genes, args.cells, args.depth)
        measure("dra inspect", [sys.executable, "-m", "dra_core.cli", "inspect", str(path), "--json"])
        if not args.no_pandas:
            measure("pandas.read_csv", [sys.executable, "-c", PANDAS, str(path)])


if __name__ == "__main__":
    main()
