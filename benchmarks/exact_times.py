"""The time to an exact fit, over all suites of exact laws.

    python benchmarks/exact_times.py FOLDER --seed 0

FOLDER has feynman.csv, strogatz.csv, srsd.csv, classics.csv and livermore2.csv. Each fit has two seconds, and a miss
counts as all of them. To compare two versions, run this under each at the same time.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import judge
import methods
import numpy as np
import recovery
import wide_ranges

SECONDS = 2.0
LIVERMORE_LARGEST = 100
HERE = Path(__file__).parent


def is_clean(text: str, problem: recovery.Problem) -> bool:
    return judge.judge(text, problem.law, problem.fresh_X, problem.fresh_y, noisy=False)[1]


def is_close(text: str, problem: wide_ranges.Problem) -> bool:
    return wide_ranges.recovered(text, problem, wide_ranges.VERDICTS["exact"])


def suites(folder: Path, seed: int) -> Iterator[tuple[str, Iterator[Any], Callable[[str, Any], bool]]]:
    own = [HERE / f"{name}.csv" for name in ("laws", "more_laws", "held_out_laws")]
    for path in (folder / "feynman.csv", folder / "strogatz.csv", *own):
        yield path.stem, recovery.problems(path, seed=seed), is_clean
    for path in (folder / "srsd.csv", folder / "classics.csv"):
        yield path.stem, wide_ranges.problems(path, "exact", seed), is_close
    for path in (folder / "livermore2.csv", HERE / "random_laws.csv"):
        yield path.stem, wide_ranges.problems(path, "exact", seed, LIVERMORE_LARGEST), is_close


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", help="the names of some suites")
    args = parser.parse_args()
    methods.run("sngp", np.eye(3), np.ones(3), SECONDS, 0)  # the imports are not timed
    logs = []
    for name, problems, is_recovered in suites(args.folder, args.seed):
        times, missed = [], []
        for problem in problems if name in (args.only or [name]) else ():
            started = time.perf_counter()
            text = methods.run("sngp", problem.X, problem.y, SECONDS, args.seed)
            times.append(min(time.perf_counter() - started, SECONDS))
            if not is_recovered(text, problem):
                times[-1] = SECONDS
                missed.append(problem.name)
        if times:
            logs += np.log(times).tolist()
            mean = 1e3 * np.exp(np.log(times).mean())
            print(f"{name}: {len(times) - len(missed)} of {len(times)}, {mean:.1f} ms; missed", *missed, flush=True)
    print(f"geometric mean of {len(logs)} fits: {1e3 * np.exp(np.mean(logs)):.1f} ms")


if __name__ == "__main__":
    main()
