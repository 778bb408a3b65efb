"""How many laws a method recovers within a time limit.

    python benchmarks/recovery.py benchmarks/laws.csv --method sngp --seconds 1

The file has the columns name, formula, variables, low and high. Where a folder of the file's name holds
<name>.csv, those rows are used (three quarters to fit, the rest to judge) and none are drawn.
"""

import argparse
import csv
import itertools
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import judge
import numpy as np
import records
import sympy
from methods import METHODS


class Problem(NamedTuple):
    name: str
    law: sympy.Expr
    X: np.ndarray
    y: np.ndarray
    fresh_X: np.ndarray
    fresh_y: np.ndarray


def problems(path: Path, noise: float = 0.0, seed: int = 0) -> Iterator[Problem]:
    for row in csv.DictReader(path.read_text().splitlines()):
        rng = np.random.default_rng([seed, zlib.crc32(row["name"].encode())])
        law = judge.read(row["formula"], row["variables"].split())
        given = path.with_suffix("") / f"{row['name']}.csv"
        if given.exists():
            table = rng.permutation(np.loadtxt(given, delimiter=",", skiprows=1))
            X, y, train = table[:, :-1], table[:, -1], len(table) * 3 // 4
            exact = judge.compiled(law, X)()
        else:
            low, high = (np.array(row[bound].split(), float) for bound in ("low", "high"))
            X, train = rng.uniform(low, high, (900, len(low))), 500
            y = exact = judge.compiled(law, X)()
        observed = y[:train] + noise * np.sqrt(np.mean(y[:train] ** 2)) * rng.standard_normal(train)
        yield Problem(row["name"], law, X[:train], observed, X[train:], exact[train:])


def score(
    path: Path,
    method: str,
    seconds: float,
    noise: float = 0.0,
    seed: int = 0,
    machine: str | None = None,
    every: int = 1,
) -> int:
    """Print the misses and a summary, and return the number of clean recoveries."""
    verdicts, walls = [], []
    for name, law, X, y, *fresh in itertools.islice(problems(path, noise, seed), 0, None, every):
        run = records.recorded(method, X, y, machine, problem=name, noise=noise, seconds=seconds, seed=seed)
        verdicts.append(judge.judge(run["formula"], law, *fresh, noisy=noise > 0))
        walls.append(run["wall"])
        if not verdicts[-1][1]:
            print(f"{'unclean' if verdicts[-1][0] else 'missed'} {name}: {run['formula'][:150]}", flush=True)
    recovered, clean = np.sum(verdicts, axis=0)
    print(
        f"{path.stem}, {method}, {seconds:g} s, noise {noise:g}: {recovered} recovered and {clean} clean of "
        f"{len(verdicts)}; median {np.median(walls):.3f} s, longest {max(walls):.3f} s"
    )
    return int(clean)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("laws", type=Path)
    parser.add_argument("--method", choices=METHODS, default="sngp")
    parser.add_argument("--seconds", type=float, default=1.0, help="0 is the default budget of sngp")
    parser.add_argument("--noise", type=float, default=0.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth law, from the first")
    args = parser.parse_args()
    score(args.laws, args.method, args.seconds, args.noise, args.seed, every=args.every)


if __name__ == "__main__":
    main()
