"""The parameters and attributes that the estimators share, described once."""

import inspect
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)

_SHARED = """\
operators : str or list, optional
    The operators that formulas may use, such as ``"+ - * / sqrt"``. A list may hold functions too.
max_time : float, optional
    Seconds for the whole fit, shared by all targets or classes. It replaces the default budget of work.
max_evals : int, optional
    The budget of work for each target or class. With it and no `max_time`, a seed fixes the result.
max_size : int, optional
    The most nodes in a printed formula.
categorical : list of str or int, optional
    Columns of codes to take as categories, as text and categorical columns are.
guesses, template, bounds, start, shape, units, costs, bans, require, max_constants, exponents : optional
    What you know of the formula, as `sngp.fit` takes it. It holds for every target or class.
n_jobs : int, optional
    Threads; -1 uses all cores. None follows ``joblib.parallel_config``.
random_state : int, SeedSequence, Generator or RandomState, optional
    A seed. None follows ``np.random.seed``.
warm_start : bool, default False
    Go on from the last fit's front, refitted to the new rows.
verbose : int, default 0
    If not 0, show progress and then the front, on standard error.

Attributes
----------
formula_ : Formula
    The pick.
equations_ : pandas.DataFrame
    The front.
result_ : Result
    The whole result, with uncertainty, plots and saving.
results_ : list of Result
    The results as a list, even if there is only one."""


def documented(estimator: _Class) -> _Class:
    """Put the shared text in place of ``{shared}`` in the class's docstring."""
    estimator.__doc__ = inspect.cleandoc(estimator.__doc__ or "").replace("{shared}", _SHARED)
    return estimator
