"""What the interfaces cost: import, a whole `sngp fit` process, and the estimator over sngp.fit.

python benchmarks/interfaces.py --repeats 11
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd

import sngp

SEARCH_SECONDS = 0.1


def process(*arguments: str) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def compare(title: str, ours: Callable[[], object], theirs: Callable[[], object], repeats: int) -> None:
    """Median wall times of runs that take turns, after one of each to warm the caches."""
    times: list[list[float]] = [[], []]
    for _ in range(1 + repeats):
        for run, own in zip((ours, theirs), times, strict=True):
            started = time.perf_counter()
            run()
            own.append(time.perf_counter() - started)
    a, b = (statistics.median(own[1:]) for own in times)
    print(f"{title}: {a * 1e3:.1f} ms against {b * 1e3:.1f} ms, {a / b:.3f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=11)
    repeats = parser.parse_args().repeats

    for line in "import sngp", "from sngp import fit":  # the first alone imports next to nothing
        compare(f"{line} / import numpy", process("-c", line), process("-c", "import numpy"), repeats)
    command = process("-m", "sngp", "fit", "--example", "--max-time", str(SEARCH_SECONDS))
    gplearn = process("-c", "from gplearn.genetic import SymbolicRegressor")
    compare("sngp fit --example / import gplearn's estimator", command, gplearn, repeats)

    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 3, (500, 4)), columns=list("abcd"))
    y = X.a * X.b + np.sin(X.c) + rng.normal(0, 0.1, 500)
    # Both get the same work: a limit on time would hide a part of the estimator's cost.
    options = {"max_evals": sngp.fit(X, y, max_time=SEARCH_SECONDS, random_state=0).evaluations, "random_state": 0}
    model = sngp.SNGPRegressor(**options)
    compare("SNGPRegressor.fit / sngp.fit", lambda: model.fit(X, y), lambda: sngp.fit(X, y, **options), repeats)


if __name__ == "__main__":
    main()
