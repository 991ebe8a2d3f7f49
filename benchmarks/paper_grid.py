"""The paper's own way to a score: networks from its grid, of which the best on the test cells is reported.

    python -m benchmarks.paper_grid DATA.h5ad [-k 2 10 20] [--tries 8]

The first network is Table 3's, and the others are drawn at random. Choosing on the test cells flatters the result.
"""

import argparse
from pathlib import Path

import numpy as np

from dra_core import io
from dra_core.comparison import trial
from dra_core.comparison.plan import KS, Fit
from dra_core.comparison.search import MOST_LAYERS, UNITS
from dra_core.settings import preset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path", type=Path)
    parser.add_argument("-k", nargs="+", type=int, default=KS)
    parser.add_argument("--tries", type=int, default=8)
    parser.add_argument("--labels", default="cell_type")
    args = parser.parse_args()
    data, rng = io.read(args.path), np.random.default_rng(0)

    def layers() -> list[int]:
        return sorted(rng.choice(UNITS, rng.integers(1, MOST_LAYERS + 1)).tolist(), reverse=True)

    for k in args.k:
        found = []
        for number in range(args.tries):
            drawn = {"generator_layers": layers(), "discriminator_layers": layers()}
            drawn["learning_rate"] = float(rng.choice([5e-4, 1e-3, 2e-3]))
            fit = Fit(method="dra", settings=preset("paper", k, **(drawn if number else {})), split=True)
            codes, tested = trial.timed_codes(data, fit)[0], trial.scored_cells(fit, data.n_obs)
            found.append(trial.measure(data, codes, tested, args.labels, fit.settings)["nmi"])
            print(f"K = {k}, {drawn if number else 'Table 3'}: {found[-1]:.3f}", flush=True)
        print(f"K = {k}, the best of {args.tries} on the test cells: {max(found):.3f}")


if __name__ == "__main__":
    main()
