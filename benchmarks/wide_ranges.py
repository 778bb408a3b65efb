"""Laws whose inputs span decades and both signs, as they are measured and stored.

    python benchmarks/wide_ranges.py srsd.csv --data float32 --seconds 2

The file has the columns name, formula, variables, low and high. It may have sampling (log, uniform or int), signs (pos,
neg or both), rows and grid_points. Each law gets 1,000 rows at most, and is judged on 2,000 fresh ones.
"""

import argparse
import csv
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import judge
import methods
import numpy as np
import sympy

ROWS, FRESH_ROWS = 1000, 2000
SINGLE = np.finfo(np.float32)


class Verdict(NamedTuple):
    """For a law of size s: at most factor·s + extra nodes, and this share of the rows within the error."""

    factor: int
    extra: int
    share: float
    relative_error: float


VERDICTS = {
    "exact": Verdict(2, 5, 0.99, 1e-6),
    "float32": Verdict(1, 4, 0.99, 1e-5),
    "noisy": Verdict(1, 4, 0.95, 0.01),
}


class Problem(NamedTuple):
    name: str
    law: sympy.Expr
    X: np.ndarray
    y: np.ndarray
    fresh_X: np.ndarray
    fresh_y: np.ndarray
    #: The columns that the law has; any others are idle.
    width: int


def column(rng: np.random.Generator, low: str, high: str, sampling: str, signs: str, count: int) -> np.ndarray:
    ends = float(low), float(high)
    if sampling == "log":
        values = np.exp(rng.uniform(*np.log(ends), count))
    else:
        values = rng.integers(*map(int, ends), count, endpoint=True) if sampling == "int" else rng.uniform(*ends, count)
    return values * rng.choice({"pos": [1.0], "neg": [-1.0], "both": [1.0, -1.0]}[signs], count)


def drawn_rows(
    rng: np.random.Generator, row: dict[str, str], law: sympy.Expr, count: int, largest: float
) -> np.ndarray:
    """Inputs at which the law has a value of a usual size."""
    width = len(row["low"].split())
    row = {"sampling": "uniform " * width, "signs": "pos " * width} | row
    columns = list(zip(*(row[key].split() for key in ("low", "high", "sampling", "signs")), strict=True))
    X = np.empty((0, width))
    while len(X) < count:
        drawn = np.column_stack([column(rng, *one, count) for one in columns])
        sizes = np.abs(judge.compiled(law, drawn)())
        X = np.vstack([X, drawn[(SINGLE.tiny <= sizes) & (sizes < largest)]])[:count]
    return X


def grid(row: dict[str, str]) -> np.ndarray:
    limits = zip(*(row[key].split() for key in ("low", "high", "grid_points")), strict=True)
    axes = [np.linspace(float(low), float(high), int(points)) for low, high, points in limits]
    return np.reshape(np.meshgrid(*axes), (len(axes), -1)).T


def problems(path: Path, data: str, seed: int, largest: float = SINGLE.max) -> Iterator[Problem]:
    for row in csv.DictReader(path.read_text().splitlines()):
        rng = np.random.default_rng([seed, zlib.crc32(row["name"].encode())])
        law, rows = judge.read(row["formula"], row["variables"].split()), min(int(row.get("rows", ROWS)), ROWS)
        X = drawn_rows(rng, row, law, rows + FRESH_ROWS, largest)
        if row.get("grid_points"):
            X = np.vstack([grid(row), X[rows:]])
        count, width = X.shape
        rows = count - FRESH_ROWS
        y = judge.compiled(law, X)()
        if data == "float32":
            idle = rng.integers(1, 4)
            X = np.hstack([X, 10 ** (rng.uniform(-30, 30, idle) + rng.uniform(-1, 1, (count, idle)))])
        seen_X, seen_y = X[:rows], y[:rows] * (1 + (data == "noisy") * 0.01 * rng.standard_normal(rows))
        if data == "float32":
            seen_X, seen_y = (part.astype(np.float32).astype(float) for part in (seen_X, seen_y))
        yield Problem(row["name"], law, seen_X, seen_y, X[rows:], y[rows:], width)


def recovered(text: str, problem: Problem, verdict: Verdict) -> bool:
    found = judge.read(text, ())
    if judge.size(found) > verdict.factor * judge.size(problem.law) + verdict.extra or found.has(sympy.zoo, sympy.nan):
        return False
    if any(int(symbol.name[1:]) >= problem.width for symbol in found.free_symbols):
        return False
    errors = np.abs(judge.compiled(found, problem.fresh_X)() / problem.fresh_y - 1)
    return bool(np.mean(errors <= verdict.relative_error) >= verdict.share)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("laws", type=Path)
    parser.add_argument("--data", choices=VERDICTS, default="exact")
    parser.add_argument("--method", choices=methods.METHODS, default="sngp")
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--largest", type=float, default=SINGLE.max, help="rows with a larger |y| are drawn again")
    args = parser.parse_args()
    verdicts, seconds = [], []
    for problem in problems(args.laws, args.data, args.seed, args.largest):
        started = time.perf_counter()
        text = methods.run(args.method, problem.X, problem.y, args.seconds, args.seed)
        seconds.append(time.perf_counter() - started)
        verdicts.append(recovered(text, problem, VERDICTS[args.data]))
        if not verdicts[-1]:
            print(f"missed {problem.name} after {seconds[-1]:.2f} s: {text[:150]}\n    for {problem.law}", flush=True)
    print(
        f"{args.laws.stem}, {args.data}, {args.method}, {args.seconds:g} s: {sum(verdicts)} of {len(verdicts)}; "
        f"median {np.median(seconds):.3f} s, longest {max(seconds):.3f} s"
    )


if __name__ == "__main__":
    main()
