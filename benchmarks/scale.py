"""Large tables, prediction, and two cores against one.

python benchmarks/scale.py rows | predict | cores
"""

import argparse
import time
import timeit
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import recovery

import sngp


def table(rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, (rows, 10))
    return X, 1.3 * X[:, 0] * np.sin(X[:, 1]) + 0.7 * X[:, 2] / (X[:, 3] + 2.1) + 0.1 * rng.normal(size=rows)


def rows() -> None:
    print("| Rows | Seconds, limit 2 | Data, MB | Peak beyond it, MB | Formulas | Pick |\n|---|---|---|---|---|---|")
    for count in (10**power for power in range(2, 8)):
        X, y = table(count)
        started = time.perf_counter()
        result = sngp.fit(X, y, max_time=2, random_state=0)
        seconds = time.perf_counter() - started
        tracemalloc.start()
        sngp.fit(X, y, max_time=2, random_state=0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"| {count:,} | {seconds:.2f} | {(X.nbytes + y.nbytes) / 1e6:.3g} | {peak / 1e6:.0f} | {len(result.front)} "
            f"| `{result.formula.rounded(3)}` |"
        )


def predict() -> None:
    for count, calls in ((1_000_000, 1), (1, 2000)):
        ratios = []
        for problem in recovery.problems(Path(__file__).with_name("laws.csv")):
            X = np.resize(problem.X, (count, problem.X.shape[1]))
            text, names = str(problem.law), [f"x{j}" for j in range(X.shape[1])]
            formula = sngp.Formula.parse(text, names)
            in_numpy = eval(f"lambda {', '.join(names)}: {text}", dict(vars(np)))
            theirs, ours = (
                min(timeit.repeat(call, number=calls, repeat=5))
                for call in (lambda f=in_numpy, X=X: f(*X.T), partial(formula, X))
            )
            ratios.append(theirs / ours)
        print(f"{count:,} rows: {np.median(ratios):.2f} times NumPy's speed (median; least {min(ratios):.2f})")


def cores() -> None:
    X, y = table(2000)
    seconds = [
        min(sngp.fit(X, y, max_evals=40_000_000, n_jobs=n_jobs, random_state=0).seconds for _ in range(2))
        for n_jobs in (1, 2)
    ]
    print(f"one thread {seconds[0]:.2f} s, two {seconds[1]:.2f} s: {seconds[0] / seconds[1]:.2f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["rows", "predict", "cores"])
    {"rows": rows, "predict": predict, "cores": cores}[parser.parse_args().measure]()
