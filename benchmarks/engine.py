"""Iterations a second of SNGP_5_depthwise_noMove on f2: the engine, against the same algorithm in plain Python.

    taskset -c 1 python benchmarks/engine.py

Times are CPU time. On many rows, runs are cut short, so both sides are timed on the start of a run.
"""

import argparse
import time
from random import Random

import numpy as np
import reference

from sngp import _kernels
from sngp.paper import SNGP
from sngp.studies.tables import render


def problem(rows: int) -> tuple[np.ndarray, np.ndarray]:
    x = np.linspace(-1, 1, rows, endpoint=False)
    return x[:, None], x**6 - 2 * x**4 + x**2


def engine(rows: int, seconds: float) -> float:
    """Seconds an iteration, over as many runs as fit."""
    iterations, spent, seed = 0, 0.0, 0
    while spent < seconds:
        climb = SNGP().start(*problem(rows), random_state=seed)
        started = time.process_time()
        climb.advance(SNGP().iterations, time.perf_counter() + seconds - spent)
        iterations, spent, seed = iterations + climb.iterations, spent + time.process_time() - started, seed + 1
        if climb.iterations < SNGP().iterations:
            break
    return spent / iterations


def baseline(rows: int, seconds: float, numpy: bool) -> float:
    random = Random(0)
    population = reference.Population(*problem(rows), reference.random_links(random, 2), numpy)
    climber, iterations, started = reference.Climber(population, random), 0, time.process_time()
    while time.process_time() - started < seconds:
        climber.iterate()
        iterations += 1
    return (time.process_time() - started) / iterations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[32, 100, 1000, 100_000], help="100,000 take 3 GB")
    parser.add_argument("--seconds", type=float, default=5, help="for each measurement")
    options = parser.parse_args()
    table = [["instruction set", "rows", "µs an iteration", "ns a row", "iterations a second"]]
    table[0] += ["pure Python, µs", "speed-up", "NumPy, µs", "speed-up"]
    for rows in options.rows:
        baselines = [baseline(rows, options.seconds, numpy) for numpy in (False, True)]
        for name in _kernels.instruction_sets():
            _kernels.use_instruction_set(name)
            own = engine(rows, options.seconds)
            table.append([name, f"{rows:,}", f"{own * 1e6:,.1f}", f"{own * 1e9 / rows:.0f}", f"{1 / own:,.0f}"])
            for other in baselines:
                table[-1] += [f"{other * 1e6:,.0f}", f"{other / own:,.0f}x"]
    print(render("SNGP_5_depthwise_noMove on f2", table, "markdown"))


if __name__ == "__main__":
    main()
