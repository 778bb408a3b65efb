"""One run of a study."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..fitting import fit
from ..formula import Formula
from ..paper import Algorithm
from .problems import Problem

TOLERANCE = 0.01  # the paper's: a sample is solved if its absolute error is below this


@dataclass(frozen=True)
class Trial:
    """One run of an algorithm on a problem, and the paper's measures of the formula that it returned."""

    problem: str
    algorithm: str
    run: int
    #: The random_state that repeats this run in sngp.fit.
    seed: int
    fitness: float
    #: In per cent; the solution rate of one run is 0 or 100.
    sample_rate: float
    solution_rate: float
    size: int
    seconds: float
    evaluations: int
    stop_reason: str
    formula: Formula
    #: (fitness evaluations, best fitness). It is empty for the default search, which minimises another loss.
    history: tuple[tuple[int, float], ...]


def run_trial(
    problem: Problem, label: str, algorithm: str | Algorithm, run: int, seed: int, *, max_time: float | None
) -> Trial:
    result = fit(problem.X, problem.y, algorithm=algorithm, max_time=max_time, names=problem.names, random_state=seed)
    with np.errstate(over="ignore"):
        errors = np.abs(result.formula(problem.X) - problem.y)
        fitness = float(np.where(np.isnan(errors), np.inf, errors).sum())
    solved = errors < TOLERANCE
    return Trial(
        problem=problem.name,
        algorithm=label,
        run=run,
        seed=seed,
        fitness=fitness,
        sample_rate=100 * float(solved.mean()),
        solution_rate=100 * float(solved.all()),
        size=result.paper_size,
        seconds=result.seconds,
        evaluations=result.evaluations,
        stop_reason=result.stop_reason,
        formula=result.formula,
        history=result.history if isinstance(algorithm, Algorithm) else (),
    )
