"""How many systems of differential equations are found from one noisy run.

    python benchmarks/dynamics.py odebench.csv benchmarks/systems.csv --noise 0 0.01 0.05 --method sngp

A system is integrated from `start` over 0..10, and 150 even points are kept, each value times 1 + noise·N(0, 1). It is
reconstructed if the printed equations follow the true run with a variance-weighted R² above 0.9, and it generalises if
they do so from `other_start`. systems.csv was written by a language model, with made-up constants.
"""

import argparse
import csv
import time
import warnings
import zlib
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import sympy
from scipy.integrate import solve_ivp

import sngp

TIMES = np.linspace(0, 10, 150)
MOST_CALLS = 200_000
DEGREES, THRESHOLDS = (1, 2, 3), (0.003, 0.01, 0.03, 0.1, 0.3)


def function_of(texts: list[str]) -> Callable:
    return sympy.lambdify([sympy.symbols(f"x:{len(texts)}")], [sympy.sympify(text) for text in texts])


def run(function: Callable, start: np.ndarray, tolerance: float = 1e-11, most_calls: int = MOST_CALLS) -> np.ndarray:
    """NaN if it fails."""
    calls = iter(range(most_calls))

    def rates(_: float, y: np.ndarray) -> np.ndarray:
        if next(calls, None) is None or not np.isfinite(values := np.array(function(y), float)).all():
            raise OverflowError
        return values

    try:
        found = solve_ivp(rates, TIMES[[0, -1]], start, "LSODA", TIMES, rtol=tolerance, atol=tolerance / 100).y.T
    except (OverflowError, ZeroDivisionError, TypeError):
        found = np.empty(0)
    return found if len(found) == len(TIMES) else np.full((len(TIMES), len(start)), np.nan)


def follows(found: np.ndarray, true: np.ndarray) -> bool:
    return bool(np.sum((found - true) ** 2) < 0.1 * np.sum((true - true.mean(axis=0)) ** 2))


def by_sngp(X: np.ndarray, seed: int, budget: dict) -> list[str]:
    return [str(formula) for formula in sngp.fit_dynamics(TIMES, X, random_state=seed, **budget).formulas]


def by_pysindy(X: np.ndarray, seed: int, weak: bool) -> list[str]:
    """Polynomials of each degree, under each threshold and way of differencing, picked by BIC on the simulated run."""
    import pysindy

    found = {}
    for degree in DEGREES:
        powers = pysindy.PolynomialLibrary(degree).fit(X).powers_
        np.random.seed(seed)  # noqa: NPY002, since PySINDy draws its test functions from it
        library = pysindy.PolynomialLibrary(degree)
        if weak:
            library = pysindy.WeakPDELibrary(function_library=library, spatiotemporal_grid=TIMES, K=200)
        methods = (pysindy.FiniteDifference(), pysindy.SmoothedFiniteDifference())
        targets = [library.convert_u_dot_integral(X)] if weak else [method(X, TIMES) for method in methods]
        columns = library.fit_transform(X)
        for slopes, threshold in product(targets, THRESHOLDS):
            matrix = pysindy.STLSQ(threshold).fit(np.asarray(columns), np.asarray(slopes)).coef_
            simulated = run(lambda y, m=matrix, p=powers: m @ np.prod(y**p, axis=1), X[0], 1e-6, MOST_CALLS // 50)
            bic = X.size * np.log(np.mean((simulated - X) ** 2)) + np.count_nonzero(matrix) * np.log(X.size)
            terms = ["*".join(f"x{i}**{power}" for i, power in enumerate(row)) for row in powers]
            texts = [" + ".join(f"{c!r}*{term}" for c, term in zip(row, terms, strict=True)) for row in matrix.tolist()]
            found[np.nan_to_num(bic, nan=np.inf)] = texts
    return found[min(found)]


def score(path: Path, noise: float, args: argparse.Namespace) -> None:
    """Print the misses and a summary."""
    budget = {"max_evals": int(args.evals)} if args.evals else {"max_time": args.seconds}
    verdicts, seconds = [], []
    for row in list(csv.DictReader(path.read_text().splitlines()))[args.first :: args.every]:
        if args.only and row["name"] not in args.only:
            continue
        law, starts = function_of(row["rates"].split(";")), [row[key].split() for key in ("start", "other_start")]
        true = [run(law, np.array(start, float)) for start in starts]
        rng = np.random.default_rng([args.seed, zlib.crc32(row["name"].encode())])
        X, started = true[0] * (1 + noise * rng.standard_normal(true[0].shape)), time.perf_counter()
        texts = (
            by_sngp(X, args.seed, budget) if args.method == "sngp" else by_pysindy(X, args.seed, "weak" in args.method)
        )
        seconds.append(time.perf_counter() - started)
        found = function_of(texts)
        verdicts.append([follows(run(found, one[0]), one) for one in true])
        if args.verbose or (not all(verdicts[-1]) and args.method == "sngp"):
            marks = "R" * verdicts[-1][0] + "G" * verdicts[-1][1]
            print(f"{marks:2} {row['name']} {seconds[-1]:.1f} s: {'; '.join(texts)[:240]}", flush=True)
    reconstructed, generalises = np.sum(verdicts, axis=0)
    print(
        f"{args.method}, {path.stem}, noise {noise:g}: of {len(verdicts)}, {reconstructed} reconstructed and "
        f"{generalises} generalise; median {np.median(seconds):.2f} s, most {max(seconds):.2f} s",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("systems", type=Path, nargs="+")
    parser.add_argument("--method", choices=["sngp", "pysindy", "pysindy-weak"], default="sngp")
    parser.add_argument("--noise", type=float, nargs="+", default=[0, 0.01, 0.05])
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--evals", type=float, help="a budget of work, in place of the seconds")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME")
    parser.add_argument("--first", type=int, default=0, help="the place of the first system")
    parser.add_argument("--every", type=int, default=1, help="take every so manieth system")
    parser.add_argument("--verbose", action="store_true", help="print the successes too")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for path in args.systems:
        for noise in args.noise:
            score(path, noise, args)


if __name__ == "__main__":
    main()
