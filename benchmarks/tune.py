"""Which way each of the search's odds and prices should move.

    python benchmarks/tune.py benchmarks/laws.csv benchmarks/more_laws.csv --trials 400

Each trial multiplies every field of search/tuning.py by a random factor, and searches every law's exact rows within a
budget of work. Its score is the mean log of the work to an exact fit, a miss counting twice the budget. A regression of
the scores on the factors gives each field's slope. It takes a few trials a field; confirm a change on other laws.
"""

import argparse
from pathlib import Path

import numpy as np
from recovery import problems

from sngp.inference.dataset import Dataset
from sngp.search import hybrid
from sngp.search.rules import Rules
from sngp.search.tuning import Tuning


def scaled(value: float | tuple, factor: float) -> float | tuple:
    if isinstance(value, tuple):
        return tuple(part * factor for part in value)
    return round(value * factor) if isinstance(value, int) else value * factor


def work_to_fit(data: Dataset, tuning: Tuning, seed: int, budget: float) -> float:
    search = hybrid.start(data, seed, Rules.of()._replace(tuning=tuning))
    while search.exact_cost == np.inf and search.work < budget:
        search.advance()
    return max(search.work, 1) if search.exact_cost < np.inf else 2 * budget


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("laws", type=Path, nargs="+")
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--budget", type=float, default=1e6)
    parser.add_argument("--spread", type=float, default=0.3, help="the deviation of a factor's logarithm")
    parser.add_argument("--seed", type=int, default=1000)
    args = parser.parse_args()
    tables = [Dataset(problem.X, problem.y) for path in args.laws for problem in problems(path, seed=args.seed)]
    shifts = np.random.default_rng(args.seed).normal(0, args.spread, (args.trials, len(Tuning._fields)))
    scores = []
    for seed, shift in enumerate(shifts, args.seed):
        tuning = Tuning(*map(scaled, Tuning(), np.exp(shift)))
        work = np.array([work_to_fit(data, tuning, seed, args.budget) for data in tables])
        scores.append(np.log(work).mean())
        print(f"seed {seed}: {np.sum(work < 2 * args.budget)} of {len(work)} fitted, work {np.exp(scores[-1]):.0f}")
    slopes = np.linalg.lstsq(shifts - shifts.mean(0), scores - np.mean(scores), rcond=None)[0]
    print(f"d log(work) / d log(field), each within about ±{np.std(scores) / args.spread / args.trials**0.5:.3f}:")
    for j in np.argsort(-abs(slopes)):
        print(f"{slopes[j]:+.3f} {Tuning._fields[j]} = {Tuning()[j]}")


if __name__ == "__main__":
    main()
