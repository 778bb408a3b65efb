"""sngp.fit_dynamics."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..checks import default_names, positive_number, seed_words, whole_number
from ..operators import Operator
from ..own import check_operator
from ..search.budget import Budget
from ..search.hybrid import DEFAULT_EVALS
from ..search.rules import DEFAULT_OPERATORS, Rules
from ..workers import job_count
from .conclusion import conclude
from .discovery import discovered
from .known import Known
from .layout import MAX_LAGS, Layout
from .recording import Recording, runs_of, table_of, times_of
from .result import Dynamics
from .terms import Grammar

_DEFAULT_LAGS = 3
_ROWS_FOR_A_LAG = 10  # of the usual run


def fit_dynamics(
    t: Any,
    X: Any,
    *,
    inputs: Any = None,
    groups: Any = None,
    use_time: bool = False,
    order: int = 1,
    discrete: bool = False,
    lags: int | None = None,
    hold: bool = False,
    template: Mapping[str, str] | str | None = None,
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    start: Mapping[str, float] | None = None,
    operators: str | Iterable[str | Operator | Callable[..., Any]] | None = None,
    max_size: int | None = None,
    max_time: float | None = None,
    max_evals: int | None = None,
    names: Sequence[str] | None = None,
    input_names: Sequence[str] | None = None,
    time_name: str = "t",
    n_jobs: int | None = 1,
    random_state: Any = None,
) -> Dynamics:
    """Find the equations of motion behind a recorded trajectory.

    Ctrl-C ends the search, and the best so far is returned.

    Parameters
    ----------
    t : array
        The times, rising within each run. They may be uneven.
    X : array, data frame or dict
        The readings, with a column for each state. They may be noisy, and NaN where one is missing.
    inputs : array, data frame or dict, optional
        What drives the system, such as a voltage, at the same times.
    groups : array, optional
        A label for each row. Each label is a run of the same system from a start of its own.
    use_time : bool, default False
        Whether the equations may use the time itself.
    order : {1, 2}, default 1
        With 2, X holds positions and the equations give accelerations. The velocity of ``x`` is named ``x_dot``.
    discrete : bool, default False
        Whether the equations give each state's next value. The value of ``x`` one step ago is named ``x_lag1``.
    lags : int, optional
        In discrete time, the most steps that an equation may look back. By default 3, or fewer for short runs.
    hold : bool, default False
        Whether an input keeps its value until the next reading. By default it moves there in a straight line.
    template : mapping or str, optional
        The equations that you know, by state, such as ``{"x": "a*x - b*x*y"}``. Their named constants are estimated,
        and shared where a name repeats. The other states' equations are searched for, and so is a term such as
        ``f(x, y)`` that is added to a template.
    bounds : mapping, optional
        For the templates' constants, such as ``{"b": (0, None)}``.
    start : mapping, optional
        Starting values for any of them.
    operators : str or list, optional
        The operators that equations may use, + and * among them. By default those of `sngp.fit`, and ``sign`` for dry
        friction.
    max_size : int, default 80
        The most nodes in an equation.
    max_time : float, optional
        Seconds for the whole fit. It replaces the default budget of work.
    max_evals : int, optional
        The budget of work, for searching and simulating. With it a seed fixes the result.
    names, input_names : list of str, optional
        By default a frame's own, or else x0, x1 and so on, and u0, u1 and so on.
    time_name : str, default "t"
        The name of the time in equations and plots.
    n_jobs : int, default 1
        Threads for the search; -1 uses all cores.
    random_state : int, SeedSequence, Generator or RandomState, optional
        A seed.

    Returns
    -------
    Dynamics

    Raises
    ------
    ValueError
        For bad input, with its cause: times that repeat or run backwards, say, or too few readings.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> t = np.linspace(0, 10, 100)
    >>> result = sngp.fit_dynamics(t, 5 / (1 + 49 * np.exp(-t)), names=["N"], random_state=0)
    >>> print(result.formulas[0])
    N - 0.2*N**2
    """
    started = time.perf_counter()
    seconds = math.inf if max_time is None else positive_number("max_time", max_time)
    work = DEFAULT_EVALS if max_time is None else math.inf
    budget = Budget(work if max_evals is None else whole_number("max_evals", max_evals, 1), started, started + seconds)
    job_count(n_jobs)
    times = times_of(t)
    states, names = table_of("X", X, len(times), names)
    driving, input_names = _inputs(inputs, len(times), input_names)
    if lags is None:
        usual = np.median([len(run) for run in runs_of(times, groups)]) if discrete else 0
        lags = min(_DEFAULT_LAGS, int(usual) // _ROWS_FOR_A_LAG)
    order, lags = whole_number("order", order, 1, 2), whole_number("lags", lags, 0, MAX_LAGS)
    layout = Layout(names, input_names, str(time_name), bool(use_time), order, bool(discrete), lags, bool(hold))
    recording, rules = Recording.of(layout, times, states, driving, groups), _rules(operators, max_size)
    known = Known(layout, rules, template, bounds, start)
    seed = seed_words(random_state, 1)[0]
    discovery, reason = discovered(recording, Grammar(layout, rules), known, budget, seed, n_jobs)
    fields = conclude(discovery)
    return Dynamics(
        layout, **fields, stop_reason=reason, evaluations=int(budget.work), seconds=time.perf_counter() - started
    )


def _inputs(inputs: Any, rows: int, names: Sequence[str] | None) -> tuple[np.ndarray, tuple[str, ...]]:
    if inputs is None:
        if names is not None:
            raise ValueError("input_names is given, but there are no inputs")
        return np.empty((rows, 0)), ()
    table, own = table_of("inputs", inputs, rows, names)
    is_unnamed = names is None and own == default_names(len(own))
    return table, tuple(f"u{place}" for place in range(len(own))) if is_unnamed else own


def _rules(operators: Any, max_size: int | None) -> Rules:
    rules = Rules.of((*DEFAULT_OPERATORS, "sign") if operators is None else operators, max_size)
    if not {"add", "mul"} <= {operator.name for operator in rules.operators}:
        raise ValueError("operators must include + and *, since an equation is a sum of terms with coefficients")
    for operator in rules.operators:
        if operator.function is not None:
            check_operator(operator)
    return rules
