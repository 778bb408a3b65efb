"""The Tracker class."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import sngp

from .. import frames, storage
from ..checks import column_names, distinct_names, positive_number, refuse_lossy, seed_words, whole_number
from ..dates import decode_names, encode_names, is_date, scale_of
from ..formula import Formula, inputs
from ..inference.dataset import Dataset
from ..inference.noise import middle
from ..nodes import Constant
from ..operators import OPERATORS, Operator
from ..own import check_operator
from ..search.rules import Rules
from . import records
from .learning import learn
from .seeking import Seeker
from .state import Change, State
from .window import Batch

DEFAULT_EVALS = 150_000
MIN_BATCH = 20
MAX_BATCH = 200
_SEARCH_SHARE = 0.85  # of max_time; the rest is for judging what the search found


class Tracker:
    """Follows a formula for y in the columns of X, as rows arrive and the law behind them changes.

    Parameters
    ----------
    max_evals : int, optional
        The search's budget of work in one update. With it a seed fixes every result.
    max_time : float, optional
        Seconds for one update. It replaces the default budget of work.
    operators : str or list, optional
        The operators that formulas may use, such as ``"+ - * / sqrt"``.
    max_size : int, optional
        The most nodes in a printed formula.
    names : list of str, optional
        The columns' names. By default those of the first frame or dict, or else x0, x1 and so on.
    random_state : int, SeedSequence, Generator or RandomState, optional
        A seed.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> x = np.linspace(1, 5, 50)
    >>> tracker = sngp.Tracker(names=["x"], random_state=0)
    >>> tracker.update(x, 3 * x**2).kind
    'first'
    >>> tracker.predict([2.0]).round(6).tolist()
    [12.0]
    """

    def __init__(
        self,
        *,
        max_evals: int | None = None,
        max_time: float | None = None,
        operators: str | Iterable[str | Operator] | None = None,
        max_size: int | None = None,
        names: Sequence[str] | None = None,
        random_state: Any = None,
    ) -> None:
        self._max_evals = None if max_evals is None else whole_number("max_evals", max_evals, 1)
        self._max_time = None if max_time is None else positive_number("max_time", max_time)
        self._rules = Rules.of(operators, max_size)
        for operator in self._rules.operators:
            if operator.function is not None:
                check_operator(operator)
        self._names = None if names is None else distinct_names(names)
        self._seed = seed_words(random_state, 1)[0]
        self._state: State | None = None

    def update(self, X: Any, y: Any) -> Change | None:
        """Learn from a batch, or from one row and its number. Returns the change that this made, if any.

        Rows wait until there are 20. If the rows are refused, or the call is interrupted, the tracker is as it was.

        Parameters
        ----------
        X : array, list of rows, data frame or dict of columns
            A batch, or one row. Of more than 200 rows, 200 are taken at even steps.
        y : array or float
            One number for each row.
        """
        deadline = time.perf_counter() + _SEARCH_SHARE * (self._max_time or math.inf)
        names, rows = self._checked(X, y)
        before = self._state or State(names, Batch(np.empty((0, len(names))), np.empty(0)))
        if (count := len(rows.y)) > MAX_BATCH:
            rows = rows.take(np.linspace(0, count - 1, MAX_BATCH).astype(int))
        batch = Batch(*(np.concatenate(parts, dtype=float) for parts in zip(before.waiting, rows, strict=True)))
        state = replace(before, waiting=batch, rows=before.rows + count)
        if len(batch.y) >= MIN_BATCH:
            budget = self._max_evals or (math.inf if self._max_time else DEFAULT_EVALS)
            seek = Seeker(names, self._rules, self._seed + state.rows, budget, deadline)
            state = learn(replace(state, waiting=batch.take(slice(0))), batch, seek)
        self._state, self._names = state, names
        return None if state.changes is before.changes else state.changes[-1]

    def predict(self, X: Any) -> np.ndarray:
        """The formula's value for each row.

        Parameters
        ----------
        X : array, list of rows, data frame or dict of columns
            A table, or one row.
        """
        formula = self.formula
        if np.ndim(X) == 1 and len(formula.names) > 1:
            return formula(self._labelled(X) or [X])
        return formula([X] if np.isscalar(X) or is_date(X) else X)

    @property
    def formula(self) -> Formula:
        """The law, with the constants expected in the next batch. Until the first batch is full, the median of y."""
        if self._state is None:
            raise ValueError("the tracker has no formula yet: give it rows with update(X, y)")
        if self._state.course is None:
            return Formula([Constant(middle(self._state.waiting.y), True)], self._state.names)
        return self._state.course.formula

    @property
    def names(self) -> tuple[str, ...] | None:
        """The columns' names, once they are known."""
        return self._names

    @property
    def changes(self) -> tuple[Change, ...]:
        """The last thousand changes, oldest first."""
        return self._state.changes if self._state else ()

    @property
    def rows(self) -> int:
        """How many rows the tracker has been given."""
        return self._state.rows if self._state else 0

    @property
    def error(self) -> float | None:
        """The root mean square error on the last batch, as predicted before it was learnt. None until the second."""
        return self._state.error if self._state else None

    @property
    def noise(self) -> float | None:
        """The deviation of the recent rows about the law, without outliers. None until the first batch."""
        return self._state.course.noise if self._state and self._state.course else None

    @property
    def drifting(self) -> bool:
        """Whether the constants have been moving."""
        return bool(self._state and self._state.course and self._state.course.drifting)

    def report(
        self,
        path: str | os.PathLike[str],
        trace: sngp.tracking.Trace | None = None,
        *,
        target: str = "y",
        command: str | None = None,
        left_out: Sequence[str] | None = None,
    ) -> None:
        """Write one HTML file with the formula, its changes and the latest rows. It works offline.

        Parameters
        ----------
        path : path
        trace : Trace, optional
            With it, the report also shows the error and the constants over time.
        target : str, default "y"
            y's name in the equation and on the axes.
        command : str, optional
            The command or the code that repeats the work, for the reader to copy.
        left_out : list of str, optional
            What was left out of the table, such as the `notes` of `sngp.read_table`.
        """
        from ..report import page
        from .report import content

        if self._state is None or self._state.course is None:
            raise ValueError("there is nothing to report: the tracker has not had a full batch of rows")
        course = trace.panels() if trace and trace.points else []
        page.write(path, partial(content, self._state, course, target), command, left_out)

    def to_dict(self) -> dict[str, Any]:
        """The tracker as plain JSON values."""
        for operator in self._rules.operators:
            if OPERATORS.get(operator.name) != operator:
                raise ValueError(f"cannot save the operator {operator.name!r}: a saved file holds no code; use pickle")
        options = {
            "max_evals": self._max_evals,
            "max_time": self._max_time,
            "operators": [operator.name for operator in self._rules.operators],
            "max_size": self._rules.max_size,
        } | (encode_names(self._names) if self._names else {"names": None})
        return {"options": options, "seed": self._seed, "state": self._state and records.encode(self._state)}

    @classmethod
    def from_dict(cls, payload: Any) -> Tracker:
        """The inverse of `to_dict`.

        Parameters
        ----------
        payload : dict
            What `to_dict` gave. Anything else raises ValueError.
        """
        try:
            options = dict(payload["options"])
            options["names"] = options.get("names") and decode_names(options)
            options.pop("dates", None)
            tracker = cls(**options)
            tracker._seed = whole_number("seed", payload["seed"], 0)
            if payload["state"] is not None:
                tracker._state = records.decode(payload["state"])
                tracker._names = tracker._state.names
        except (ValueError, TypeError, LookupError, OverflowError) as error:
            raise ValueError(f"the saved tracker is damaged: {error}") from None
        return tracker

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tracker to a JSON file, atomically.

        Parameters
        ----------
        path : path
        """
        storage.write(path, "tracker", self.to_dict())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Tracker:
        """Read a saved tracker. It goes on as the one that was saved would have.

        Parameters
        ----------
        path : path
        """
        return storage.load(path, {"tracker": cls.from_dict})

    def __repr__(self) -> str:
        return f"<Tracker {self.formula}; {self.rows:,} rows>" if self._state else "<Tracker without rows>"

    def _labelled(self, row: Any) -> dict[Any, Any] | None:
        """One row as a dict, if it has labels that name columns, as a frame's row does."""
        labels = row.keys() if hasattr(row, "keys") else ()
        named = any(isinstance(label, str) and (self._names is None or label in self._names) for label in labels)
        return dict(row) if named else None

    def _checked(self, X: Any, y: Any) -> tuple[tuple[str, ...], Batch]:
        """The names, and the rows with their columns in that order."""
        names = self._names
        if np.ndim(y) == 0 and not isinstance(X, Mapping) and np.ndim(X) < 2:
            refuse_lossy("X", X)
            X = self._labelled(X) or np.reshape(X, (1, -1))
        table, by_name = frames.labelled(X), self._state is not None
        # The first frame is renamed by `names`, unless it already has some of them. It says which columns hold dates.
        if table and not by_name and (by_name := isinstance(X, Mapping) or bool(set(names or ()) & set(table.labels))):
            given = {label: table.column(label) for label in table.labels if not names or str(label) in names}
            own = {name: name for name in column_names(given, len(given), list(given))}
            names = tuple(name if scale_of(name) else own.get(name, name) for name in names or own)
        if names and ((table and by_name) or any(map(scale_of, names))):
            refuse_lossy("X", X)
            X = dict(zip(names, inputs.table(X, names).T, strict=True))
        data = Dataset(X, [y] if np.ndim(y) == 0 else y)
        if names is not None and len(names) != data.X.shape[1]:
            raise ValueError(f"X has {data.X.shape[1]} columns, but the tracker has {len(names)}")
        return column_names(X, data.X.shape[1], names), Batch(data.X, data.y)
