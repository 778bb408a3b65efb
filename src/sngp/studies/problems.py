"""The paper's five problems, and a user's own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..checks import column_names, one_of, training_arrays


class Problem:
    """Rows to fit, under a name.

    Parameters
    ----------
    name : str
    X, y, names
        As in `sngp.fit`.
    """

    def __init__(self, name: str, X: Any, y: Any, names: Sequence[str] | None = None) -> None:
        self.name = str(name)
        self.X, self.y, _ = training_arrays(X, y)
        self.names = column_names(X, self.X.shape[1], names)

    def __repr__(self) -> str:
        return f"<Problem {self.name}: {self.X.shape[0]} rows of {', '.join(self.names)}>"


def _sampled(name: str, function: Callable[..., np.ndarray], low: float, high: float, *counts: int) -> Problem:
    """Equidistant samples, so many along each axis, with the upper end left out."""
    axes = [np.linspace(low, high, count, endpoint=False) for count in counts]
    columns = [grid.ravel() for grid in np.meshgrid(*axes, indexing="ij")]
    problem = Problem(name, np.column_stack(columns), function(*columns))
    problem.X.flags.writeable = problem.y.flags.writeable = False
    return problem


PROBLEMS = {
    problem.name: problem
    for problem in (
        _sampled("f1", lambda x: 4 * x**4 - 3 * x**3 + 2 * x**2 - x, 0, 1, 32),
        _sampled("f2", lambda x: x**6 - 2 * x**4 + x**2, -1, 1, 100),
        _sampled("f3", lambda x: x**6 - 2.6 * x**4 + 1.7 * x**2, -1, 1, 100),
        _sampled("f4", lambda x: x**6 - 2.6 * x**4 + 1.7 * x**2 - x, -1.4, 1.4, 100),
        _sampled("f5", lambda a, b: ((a - 3) ** 4 + (b - 3) ** 3 - (b - 3)) / ((b - 2) ** 4 + 10), 0.05, 6.05, 10, 10),
    )
}


def resolve_problem(problem: str | Problem) -> Problem:
    if not isinstance(problem, str | Problem):
        raise ValueError(f"a problem is a name such as 'f1' or a Problem(name, X, y), not {type(problem).__name__}")
    return PROBLEMS[one_of("problem", problem.lower(), tuple(PROBLEMS))] if isinstance(problem, str) else problem
