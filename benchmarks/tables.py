"""Test R² on real tables, whose last column is the target.

python benchmarks/tables.py TABLE... --method sngp --seconds 5
"""

import argparse
from pathlib import Path

import judge
import numpy as np
import records
from methods import METHODS
from sklearn.ensemble import HistGradientBoostingRegressor


def split(path: Path, seed: int, rows: int = 10_000) -> tuple[np.ndarray, ...]:
    table = np.random.default_rng(seed).permutation(np.loadtxt(path, delimiter=",", skiprows=1))
    train = min(len(table) * 3 // 4, rows)
    return table[:train, :-1], table[:train, -1], table[train:, :-1], table[train:, -1]


def r2(y: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.nan_to_num(1 - np.mean((y - predicted) ** 2) / y.var(), nan=-np.inf, neginf=-np.inf))


def score(
    method: str, path: Path, seconds: float, seed: int, rows: int, machine: str | None = None
) -> tuple[float, float]:
    """The test R² and the size of one run."""
    X, y, test_X, test_y = split(path, seed, rows)
    if method == "boosting":
        return r2(test_y, HistGradientBoostingRegressor(random_state=seed).fit(X, y).predict(test_X)), np.nan
    if method == "hroch":  # it does better on standardised tables
        centre, spread = X.mean(0), np.where(X.std(0) > 0, X.std(0), 1)
        X, test_X = (X - centre) / spread, (test_X - centre) / spread
        y, test_y = (y - y.mean()) / y.std(), (test_y - y.mean()) / y.std()
    run = records.recorded(method, X, y, machine, problem=path.stem, rows=len(y), seconds=seconds, seed=seed)
    formula = judge.read(run["formula"], ())
    return r2(test_y, judge.compiled(formula, test_X)()), judge.size(formula)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--method", choices=[*METHODS, "boosting"], default="sngp")
    parser.add_argument("--seconds", type=float, default=5.0)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--runs-of", metavar="MACHINE", help="a folder of results/, whose runs of a peer serve")
    parser.add_argument("--rows", type=int, default=10_000, help="the most rows to train on")
    args = parser.parse_args()
    runs = []
    for path in args.tables:
        for seed in args.seeds:
            linear, _ = score("linear", path, args.seconds, seed, args.rows)
            runs.append((*score(args.method, path, args.seconds, seed, args.rows, args.runs_of), linear))
            print(f"{path.stem} {seed}: R² {runs[-1][0]:.3f}, size {runs[-1][1]}, linear {linear:.3f}", flush=True)
    scores, sizes, linear = np.transpose(runs)
    print(
        f"{args.method}, {args.seconds:g} s: mean R² {scores.clip(0).mean():.4f}, median size {np.median(sizes):g}; of "
        f"{len(runs)} runs, {np.sum(scores < linear - 0.05)} are 0.05 under linear and {np.sum(scores < -1)} below -1"
    )


if __name__ == "__main__":
    main()
