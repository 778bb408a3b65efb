"""How many measured curves the search recovers, and how many of those show their parameters.

    python benchmarks/lab_curves.py benchmarks/lab_curves.csv benchmarks/field_curves.csv --seconds 2

Each curve has 500 uniform rows, with noise of 2% of y's deviation. Only clean recoveries count. One shows its
parameters if each number in the file's column `shows` stands in the printed text within 10%, signs aside.
Both lists were written by a language model, with made-up constants.
"""

import argparse
import csv
import re
from pathlib import Path

import judge
import numpy as np
from recovery import problems

import sngp

NOISE = 0.02
NEAR = 0.1


def shows(text: str, wanted: list[float]) -> bool:
    printed = np.array(re.findall(r"(?<![\w.])\d+\.?\d*(?:e[-+]?\d+)?", text), float)
    return all(np.any(abs(printed - number) <= NEAR * number) for number in wanted)


def score(path: Path, seed: int, only: list[str], verbose: bool, **budget: float) -> None:
    """Print the misses and a summary."""
    wanted = {row["name"]: row["shows"].split() for row in csv.DictReader(path.read_text().splitlines())}
    verdicts = []
    for name, law, X, y, *fresh in problems(path, seed=seed):
        if only and name not in only:
            continue
        observed = y + NOISE * y.std() * np.random.default_rng(seed).standard_normal(len(y))
        text = str(sngp.fit(X, observed, random_state=seed, **budget).formula)
        clean = judge.judge(text, law, *fresh, noisy=True)[1]
        shown = clean and shows(text, [float(number) for number in wanted[name]])
        verdicts.append((clean, shown))
        if verbose or not shown:
            print(f"{'shown' if shown else 'hidden' if clean else 'missed'} {name}: {text[:200]}", flush=True)
    if verdicts:
        recovered, shown = np.sum(verdicts, axis=0)
        print(f"{path.stem}, seed {seed}: {recovered} of {len(verdicts)} recovered, and {shown} show their parameters")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("curves", type=Path, nargs="+")
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--evals", type=float, help="a budget of work, in place of the seconds")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME")
    parser.add_argument("--verbose", action="store_true", help="print the recoveries too")
    args = parser.parse_args()
    budget = {"max_evals": int(args.evals)} if args.evals else {"max_time": args.seconds}
    for path in args.curves:
        score(path, args.seed, args.only, args.verbose, **budget)


if __name__ == "__main__":
    main()
