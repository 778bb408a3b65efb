"""What the estimators share: their parameters, a search for each target, and the views of its result."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, check_random_state, check_X_y, validate_data

from .. import categories, frames, progress
from ..categories import CategoryName
from ..checks import column_names, default_names, finite_table, positive_number, refuse_lossy
from ..coding import coded
from ..dates import DateName, is_date, scale_of
from ..fitting import fit
from ..formula import Formula, inputs
from ..operators import Operator
from ..result import Result

#: A place in the front, one for each front, or None for the pick.
Index = int | Sequence[int | None] | None

_MOMENT = 1e-3  # seconds for a search that has none left
_OWN = ("warm_start", "verbose")  # parameters that do not go to sngp.fit
_P = ParamSpec("_P")
_T = TypeVar("_T")


def all_or_nothing(method: Callable[_P, _T]) -> Callable[_P, _T]:
    """A fit that fails leaves the estimator as it was. Otherwise new columns' names could go with an old formula.

    After Ctrl-C it is fitted with the best so far, and raises the interrupt, so that no loop scores it as whole.
    """

    @wraps(method)
    def guarded(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        before = dict(vars(args[0]))
        try:
            fitted = method(*args, **kwargs)
        except BaseException:
            args[0].__dict__ = before
            raise
        if any(result.stop_reason == "interrupted" for result in vars(args[0])["results_"]):
            raise KeyboardInterrupt
        return fitted

    return guarded


@dataclass(kw_only=True, repr=False, eq=False)
class SymbolicEstimator(BaseEstimator):
    """The fields are scikit-learn's parameters. Those that are not None go to ``sngp.fit`` under the same name."""

    operators: str | Iterable[str | Operator | Callable[..., Any]] | None = None
    max_time: float | None = None
    max_evals: int | None = None
    max_size: int | None = None
    categorical: str | int | Iterable[str | int] | None = None
    guesses: Iterable[str | Formula] | None = None
    template: str | None = None
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None
    start: Mapping[str, float] | None = None
    shape: Any = None
    units: Mapping[str, Any] | None = None
    costs: Mapping[str, float] | None = None
    bans: Mapping[str, Any] | None = None
    require: str | Iterable[str] | None = None
    max_constants: int | None = None
    exponents: tuple[float | None, float | None] | None = None
    n_jobs: int | None = None
    random_state: Any = None
    warm_start: bool = False
    verbose: int = 0

    def _validated(self, X: Any, *y: Any, reset: bool = True, **options: Any) -> Any:
        """scikit-learn's checks of the input, after those of ``sngp.fit`` for what scikit-learn would lose."""
        for name, values in zip("Xy", (X, *y), strict=False):
            refuse_lossy(name, values)
        table = frames.labelled(X)
        has_labels = self.categorical is not None if reset else bool(categories.places(self._names))
        if table is None and not (has_labels or _may_hold_text(X)):
            checked = validate_data(self, X, *y, reset=reset, **options)
            self._names: tuple[str, ...] = default_names(self.n_features_in_) if reset else self._names
            return checked
        header = pandas.DataFrame(columns=table.labels) if table else X  # scikit-learn knows only some kinds of table
        validate_data(self, header, *y, reset=reset, skip_check_array=True)
        if not reset:  # scikit-learn has seen to it that the order is that of the fit
            columns = map(table.column, table.labels) if table else np.transpose(X)
            numbers = inputs.table(dict(zip(map(str, self._names), columns, strict=True)), self._names)
            X = dict(zip(self._names, numbers.T, strict=True))
        X, names, _ = coded(X, None, self.categorical) if reset else (X, None, None)
        rows = finite_table(X)
        self._names = column_names(X, rows.shape[1], names) if reset else self._names
        return check_X_y(rows, *y, estimator=self, **options) if y else rows

    def _search(self, X: np.ndarray, targets: Sequence[np.ndarray], **options: Any) -> None:
        """Set ``results_``, a result for each target. They share max_time, and Ctrl-C ends them all."""
        if (names := options.get("names")) is not None:
            names = column_names(X, X.shape[1], names)
            self._names = tuple(map(renamed, self._names, names))
        options = _given(self.get_params(deep=False) | options) | {"names": self._names, "n_jobs": self.n_jobs}
        options["categorical"] = None if self.categorical is None else ()  # they are coded already
        options["random_state"] = self._random_state()
        options = {name: value for name, value in options.items() if name not in _OWN}
        deadline = None if self.max_time is None else time.perf_counter() + positive_number("max_time", self.max_time)
        earlier = getattr(self, "results_", []) if self.warm_start else []
        if earlier and len(earlier) != len(targets):
            raise ValueError(f"warm_start needs as many targets as the last fit, {len(earlier)}, not {len(targets)}")
        results: list[Result] = []
        for place, y in enumerate(targets):
            if any(result.stop_reason == "interrupted" for result in results):
                options["max_time"] = _MOMENT
            elif deadline is not None:
                options["max_time"] = max((deadline - time.perf_counter()) / (len(targets) - place), _MOMENT)
            with progress.shown() if self.verbose else nullcontext() as callback:
                results.append(fit(X, y, warm_start=earlier[place] if earlier else None, callback=callback, **options))
            if self.verbose:
                print(results[-1], file=sys.stderr)
        self.results_ = results

    def _random_state(self) -> Any:
        """As in scikit-learn, None stands for NumPy's global generator."""
        return check_random_state(None) if self.random_state is None else self.random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "results_")

    def _each(self, view: Callable[[Result, int | None], Any], index: Index = None) -> Any:
        """A view of the only result, or a list with a view of each."""
        check_is_fitted(self)
        count = len(self.results_)
        places = list(index) if isinstance(index, Iterable) else [index] * count
        if len(places) != count:
            raise ValueError(f"index must be one number, or one for each of the {count} fronts")
        views = list(map(view, self.results_, places))
        return views if count > 1 else views[0]

    def _rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._validated(X, reset=False)

    def _values(self, X: Any, index: Index) -> np.ndarray:
        """A value for each row; with several formulas, a column for each."""
        rows = self._rows(X)
        return np.transpose(self._each(lambda result, place: result.predict(rows, place), index))

    @property
    def result_(self) -> Result | list[Result]:
        """The search's result, with uncertainty, plots and saving."""
        return self._each(lambda result, _: result)

    @property
    def formula_(self) -> Formula | list[Formula]:
        """The pick."""
        return self._each(Result.formula_at)

    @property
    def equations_(self) -> Any:
        """The front as a pandas frame: complexity, loss, score, equation and pick."""
        return self._each(lambda result, _: result.to_frame())

    def sympy(self, index: Index = None) -> Any:
        """A formula as a SymPy expression.

        Parameters
        ----------
        index : int or list of int, optional
            Its row of ``equations_``, or one for each front. By default it is the pick.
        """
        return self._each(lambda result, place: result.formula_at(place).sympy(), index)

    def latex(self, index: Index = None) -> str | list[str]:
        """A formula as LaTeX.

        Parameters
        ----------
        index : int or list of int, optional
            Its row of ``equations_``, or one for each front. By default it is the pick.
        """
        return self._each(lambda result, place: result.formula_at(place).latex(), index)


def renamed(old: str, new: str) -> str:
    """The new name, with the scale or the levels that the old one carries."""
    if isinstance(old, CategoryName):
        return CategoryName(new, old.levels)
    return DateName(new, scale) if (scale := scale_of(old)) else new


def _may_hold_text(X: Any) -> bool:
    """Whether the first row of an array or a list has a date or a label."""
    if isinstance(X, np.ndarray):
        return X.ndim == 2 and X.dtype.kind in "mMOUT" and any(map(_is_no_number, X[:1].flat))
    return isinstance(X, list) and any(isinstance(row, list | tuple) and any(map(_is_no_number, row)) for row in X[:1])


def _is_no_number(cell: Any) -> bool:
    return is_date(cell) or (isinstance(cell, str) and math.isnan(categories.number_in(cell)))


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
