"""What templates, shapes and units gain, on the laws of a file.

python benchmarks/knowledge.py benchmarks/laws.csv --parts templates shapes units
"""

import argparse
import csv
import time
import warnings
from pathlib import Path

import judge
import numpy as np
from recovery import problems
from scipy.optimize import curve_fit
from scipy.stats import gmean

import sngp
from sngp.nodes import Apply, Constant, Variable
from sngp.operators import OPERATORS

ROWS, REPEATS = 15, 4
#: By law: the columns' units, and last the target's.
UNITS = dict(csv.reader(Path(__file__).with_name("units.csv").read_text().splitlines()))


def as_template(law: sngp.Formula) -> tuple[str, list[float]]:
    """The law with a name for each of its numbers, but for 1, pi and whole exponents; and those numbers."""
    nodes, width, numbers = list(law.nodes), len(law.names), []
    whole = {node.operands[1] for node in nodes if isinstance(node, Apply) and node.operator.name == "powi"}
    for position, node in enumerate(nodes):
        if isinstance(node, Constant) and node.value not in (1, np.pi) and position not in whole:
            nodes[position] = Variable(width + len(numbers))
            numbers.append(node.value)
    if not numbers:
        nodes += [Variable(width), Apply(OPERATORS["mul"], (len(nodes), len(nodes) - 1))]
    numbers = numbers or [1.0]
    return str(sngp.Formula(nodes, [f"x{j}" for j in range(width + len(numbers))])), numbers


def templates(path: Path, seed: int, max_evals: int) -> None:
    """A fit counts if its loss is no higher than that of the true constants."""
    rows = csv.DictReader(path.read_text().splitlines())
    wins = []
    for row, (name, _, X, y, *_) in zip(rows, problems(path, 0.01, seed), strict=True):
        text, truth = as_template(sngp.Formula.parse(row["formula"], row["variables"].split()))
        general = sngp.Formula.parse(text, [f"x{j}" for j in range(X.shape[1] + len(truth))])

        def model(X: np.ndarray, *constants: float, general: sngp.Formula = general) -> np.ndarray:
            return general(np.column_stack([X, np.tile(constants, (len(X), 1))]))

        try:
            theirs = np.mean((model(X, *curve_fit(model, X, y, np.ones(len(truth)))[0]) - y) ** 2)
        except RuntimeError:
            theirs = np.inf
        ours = sngp.fit(X, y, template=text, random_state=seed).loss
        wins.append(np.array([ours, theirs]) <= np.mean((model(X, *truth) - y) ** 2) * (1 + 1e-6))
        if not wins[-1][0]:
            print(f"missed {name}")
    print("templates: sngp fits {} and curve_fit from ones {}".format(*np.sum(wins, axis=0)), f"of {len(wins)}")


def shapes(path: Path, seed: int, max_evals: int) -> None:
    """15 rows with 5% noise from the start of a one-column law's range; the error is on the rest of the range."""
    for share in (0.5, 0.3):
        errors = []
        for law, (*_, X, y) in enumerate(problems(path, 0, seed)):
            order = np.argsort(X[:, 0])
            x, y = X[order, 0], y[order]
            if X.shape[1] == 1 and len(set(np.sign(np.diff(y)))) == 1:
                errors += [errors_outside(x, y, share, [seed, law, repeat], max_evals) for repeat in range(REPEATS)]
        capped = np.clip(np.nan_to_num(errors, nan=100), 0.01, 100)
        ratios = [np.divide(*average) for average in (capped.mean(0), np.median(capped, 0), gmean(capped))]
        print(
            f"shapes, rows from {share:.0%} of the range, {len(errors)} fits: error with over without",
            "{:.2f} by the mean, {:.2f} by the median, {:.2f} by the geometric mean;".format(*ratios),
            "undefined or wild: {} with, {} without".format(*(capped > 10).sum(0)),
        )


def errors_outside(x: np.ndarray, y: np.ndarray, share: float, seeds: list[int], max_evals: int) -> list[float]:
    """With the direction and the sign declared, and without; in units of y's deviation."""
    direction = {"rising" if y[-1] > y[0] else "falling": "x0"}
    shape = sngp.Shape(**direction, low=0 if y.min() > 0 else -np.inf, on={"x0": (x[0], x[-1])})
    rng, seen = np.random.default_rng(seeds), int(share * len(x))
    rows = rng.choice(seen, ROWS, replace=False)
    observed = y[rows] + 0.05 * np.sqrt(np.mean(y[rows] ** 2)) * rng.standard_normal(ROWS)
    fits = [sngp.fit(x[rows], observed, shape=one, max_evals=max_evals, random_state=seeds[0]) for one in (shape, None)]
    return [np.sqrt(np.mean((fit.formula(x[seen:]) - y[seen:]) ** 2)) / y.std() for fit in fits]


def units(path: Path, seed: int, max_evals: int) -> None:
    """CPU time to the end of an exact fit. A miss costs the whole budget."""
    sngp.fit([1, 2], [1, 2], units={"x0": "m", "y": "m"}, max_evals=1)  # Pint loads its definitions once
    runs = []
    for name, law, X, y, *fresh in problems(path, 0, seed):
        if name not in UNITS:
            continue
        given = dict(zip([*(f"x{j}" for j in range(X.shape[1])), "y"], UNITS[name].split(), strict=True))
        for repeat in range(REPEATS):
            runs.append([])
            for option in (given, None):
                started = time.process_time()
                found = sngp.fit(X, y, units=option, max_evals=4 * max_evals, random_state=REPEATS * seed + repeat)
                seconds = time.process_time() - started
                runs[-1].append((seconds, judge.judge(str(found.formula), law, *fresh, noisy=False)[0]))
        print("{}: {:.3f} s with, {:.3f} s without".format(name, *np.mean(runs[-REPEATS:], axis=0)[:, 0]))
    seconds, hits = np.transpose(runs)
    print(
        f"units: {hits[0].sum():.0f} recovered with and {hits[1].sum():.0f} without, of {len(runs)}; time with over "
        f"without: {seconds[0].sum() / seconds[1].sum():.2f} in all, "
        f"{gmean(seconds[0] / seconds[1]):.2f} by the geometric mean"
    )


def main() -> None:
    parts = {part.__name__: part for part in (templates, shapes, units)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("laws", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--max-evals", type=int, default=2_000_000, help="for shapes; units get four times as much")
    args = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        for name in args.parts:
            parts[name](args.laws, args.seed, args.max_evals)


if __name__ == "__main__":
    main()
