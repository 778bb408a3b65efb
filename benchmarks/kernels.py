"""The speed of a build: of its elementary functions, and of the search on a fixed budget of work.

    python benchmarks/kernels.py functions | search

Times are CPU time. To compare builds or versions, run it with each on PYTHONPATH.
"""

import argparse
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import recovery

import sngp
from sngp._program import Program
from sngp.nodes import Apply, Variable
from sngp.operators import OPERATORS

#: The operands of each function.
RANGES = {
    "exp": (-5, 5), "log": (0.1, 10), "pow": (0.1, 10), "sin": (-20, 20), "cos": (-20, 20), "tan": (-5, 5),
    "tanh": (-5, 5), "cbrt": (-5, 5), "arcsin": (-1, 1), "arccos": (-1, 1), "arctan": (-5, 5),
}  # fmt: skip
ROWS, REPEATS = 4096, 20
NOISE = 0.01  # so that no run ends early on an exact law


def nanoseconds(name: str) -> float:
    """For one value. The program repeats the function, so that the cost of the call hardly counts."""
    X = np.asfortranarray(np.random.default_rng(0).uniform(*RANGES[name], (ROWS, 2)))
    node = Apply(OPERATORS[name], (0, 1)[: OPERATORS[name].arity])
    program = Program([Variable(0), Variable(1), *[node] * REPEATS])
    return min(timeit.repeat(partial(program, X), timer=time.process_time, number=1, repeat=15)) / ROWS / REPEATS * 1e9


def functions() -> None:
    print("| ns a value | " + " | ".join(RANGES) + " |\n|---|" + "--:|" * len(RANGES))
    for instruction_set in sngp.instruction_sets():
        sngp.use_instruction_set(instruction_set)
        print(f"| {instruction_set} | " + " | ".join(f"{nanoseconds(name):.2f}" for name in RANGES) + " |")


def search(max_evals: int, seed: int) -> None:
    problems = list(recovery.problems(Path(__file__).with_name("laws.csv"), NOISE, seed))
    fit = partial(sngp.fit, max_evals=max_evals, n_jobs=1, random_state=seed)
    fit(problems[0].X, problems[0].y)  # for the lazy imports
    started = time.process_time()
    for problem in problems:
        fit(problem.X, problem.y)
    print(f"{sngp.instruction_set()}: {len(problems)} fits in {time.process_time() - started:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["functions", "search"])
    parser.add_argument("--max-evals", type=int, default=2_000_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--instruction-set", choices=sngp.instruction_sets(), default=sngp.instruction_set())
    options = parser.parse_args()
    sngp.use_instruction_set(options.instruction_set)
    if options.what == "functions":
        functions()
    else:
        search(options.max_evals, options.seed)


if __name__ == "__main__":
    main()
