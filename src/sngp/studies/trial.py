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
    """One run of an algorithm on a problem, and the paper's measures of the formula that it returned.

    Attributes
    ----------
    problem, algorithm : str
        Their names in the study.
    run : int
        Its number, from 0.
    seed : int
        The random_state that repeats this run in `sngp.fit`.
    fitness : float
        The sum of absolute errors.
    sample_rate : float
        The per cent of the rows whose error is below 0.01.
    solution_rate : float
        100 if that holds of all rows, or else 0.
    size : int
        The result's `paper_size`.
    seconds, evaluations, stop_reason, formula
        As in `Result`.
    history : tuple of (int, float)
        Fitness evaluations and the best fitness. It is empty for the default search, which minimises another loss.
    """

    problem: str
    algorithm: str
    run: int
    seed: int
    fitness: float
    sample_rate: float
    solution_rate: float
    size: int
    seconds: float
    evaluations: int
    stop_reason: str
    formula: Formula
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
