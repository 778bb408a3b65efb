"""What `sngp.fit_dynamics` returns."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import display, frames, records, storage
from ..checks import one_of, real_numbers
from ..formula import Formula
from ..formula import inputs as columns
from ..inference.outcome import NamedConstant
from . import exports
from .layout import Layout
from .recording import Drive, Recording, check_rising, filled, times_of
from .system import Segments, System
from .terms import Equation

_TOLERANCE, _SHORT_STEP = 1e-10, 1 / 512  # the second is of the usual interval
#: A run that needs more steps than this is stiff: for each usual interval or time asked for, beside those, and in all.
_STEPS_FOR_AN_INTERVAL, _SPARE_STEPS, _MOST_STEPS = 600, 20_000, 20_000_000
_SHOWN_RIVALS, _SHOWN_PROBABILITY = 3, 0.02


@dataclass(frozen=True)
class RivalSystem:
    """A system of equations that the readings do not rule out.

    Attributes
    ----------
    formulas : tuple of Formula
        One for each state.
    probability : float
        Its share of the evidence among the rivals.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> t = np.linspace(0, 4, 40)
    >>> sngp.fit_dynamics(t, 3 * np.exp(-0.7 * t), names=["c"], random_state=0).rivals[0].formulas
    (<Formula -0.7*c>,)
    """

    formulas: tuple[Formula, ...]
    probability: float


@dataclass(frozen=True, repr=False)
class Dynamics:
    """The equations of motion that `sngp.fit_dynamics` found. Print it for a report.

    Attributes
    ----------
    formulas : tuple of Formula
        For each state its rate, its acceleration with ``order=2``, or its next value in discrete time. All have the
        same columns: the states, their velocities or lags, the inputs, their lags, and the time.
    standard_errors : tuple of tuple of float
        For each formula, of its ``constants``.
    constants : tuple of NamedConstant
        Those of the templates.
    rivals : tuple of RivalSystem
        The systems that are not ruled out. The first is the pick.
    errors, r2 : tuple of float
        For each state, the root mean square error of the simulation against the readings; and its R².
    start : tuple of float
        The fitted states at the first time, and then their velocities or lags.
    rows : int
        The rows that were simulated.
    horizon : int
        The most rows that the simulation ran for without a new start.
    interval : float
        The usual time between two readings.
    scales : tuple of float
        The spread of each value of ``start``, against which the integrator measures its error.
    layout : Layout
        The names of the ``states``, the ``inputs`` and the ``time``; and ``order``, ``discrete`` and ``lags``.
    notes : tuple of str
        What to know before you trust the equations.
    stop_reason : str
        "exact", "converged", "budget", "max_time" or "interrupted".
    evaluations : int
        The work done, in the units of ``max_evals``.
    seconds : float

    Examples
    --------
    >>> import numpy as np, sngp
    >>> t = np.linspace(0, 4, 40)
    >>> sngp.fit_dynamics(t, 3 * np.exp(-0.7 * t), names=["c"], random_state=0)
    <Dynamics c' = -0.7*c>
    """

    layout: Layout
    formulas: tuple[Formula, ...]
    standard_errors: tuple[tuple[float, ...], ...]
    constants: tuple[NamedConstant, ...]
    rivals: tuple[RivalSystem, ...]
    errors: tuple[float, ...]
    r2: tuple[float, ...]
    start: tuple[float, ...]
    rows: int
    horizon: int
    interval: float
    scales: tuple[float, ...]
    notes: tuple[str, ...]
    stop_reason: str
    evaluations: int
    seconds: float

    def simulate(self, start: Any, t: Any, inputs: Any = None) -> np.ndarray:
        """Run the equations freely.

        Parameters
        ----------
        start : array
            The states at ``t[0]``; with ``order=2``, followed by their velocities. In discrete time it may be a table
            of the first few rows, from which the lags are taken. Before those, the system is taken to be at rest.
        t : array
            Rising times. In discrete time each is one step.
        inputs : array, data frame or dict, optional
            The inputs at those times, if the system has any.

        Returns
        -------
        array of shape (times, states)
            NaN, with a RuntimeWarning, from where the solution blows up or turns too stiff.

        Examples
        --------
        >>> import numpy as np, sngp
        >>> t = np.linspace(0, 4, 40)
        >>> result = sngp.fit_dynamics(t, 3 * np.exp(-t / 2), random_state=0)
        >>> result.simulate([1.0], [0, 2]).round(3).tolist()
        [[1.0], [0.368]]
        """
        layout, times = self.layout, times_of(t)
        check_rising(times, rows := np.arange(len(times)))
        table = filled(times, self._inputs(inputs, len(times)), [rows], layout.inputs, 1)
        past = np.maximum(rows[:, None] - np.arange(layout.lags + 1), 0)
        given = self._start(start, len(times))
        first = len(given) - 1
        system = self._system
        integrator = system.integrator(
            Drive.of(layout, times, table[past].reshape(len(times), -1)),
            Segments(np.array([first], np.intp), np.array([len(times) - first], np.intp)),
            np.array(self.scales),
        )
        steps = min(_STEPS_FOR_AN_INTERVAL * (len(times) + np.ptp(times) / self.interval) + _SPARE_STEPS, _MOST_STEPS)
        limits = _TOLERANCE, _SHORT_STEP * self.interval, int(steps)
        run = integrator.run(given[past[first]].ravel(), system.constants[None], *limits)[0]
        states = np.vstack([given[:first, : len(layout.states)], run[:, : len(layout.states)]])
        if not (finite := np.isfinite(states).all(axis=1)).all():
            states[finite.argmin() :] = np.nan
            message = (
                f"the solution blows up, leaves its domain or turns too stiff before t = {times[finite.argmin()]:g}"
            )
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return states

    def function(self, inputs: Any = None) -> Callable[[float, Any], np.ndarray]:
        """The system as ``f(t, y)``, for `scipy.integrate.solve_ivp`. With ``order=2``, y ends with the velocities.

        Parameters
        ----------
        inputs : callable or array, optional
            The inputs as a function of time, or their constant values.

        Returns
        -------
        callable

        Examples
        --------
        >>> import numpy as np, scipy.integrate, sngp
        >>> t = np.linspace(0, 4, 40)
        >>> result = sngp.fit_dynamics(t, 3 * np.exp(-t / 2), random_state=0)
        >>> print(scipy.integrate.solve_ivp(result.function(), (0, 2), [1.0]).y[0, -1].round(2))
        0.37
        """
        layout, system = self.layout, self._system
        if layout.discrete:
            raise ValueError("a system in discrete time has no rates; use simulate")
        self._check_has_inputs(inputs)

        def rates(t: float, y: Any) -> np.ndarray:
            now = () if inputs is None else np.ravel(inputs(t) if callable(inputs) else inputs)
            if np.shape(y) != (layout.size,) or len(now) != len(layout.inputs):
                raise ValueError(f"y must hold {_listed(layout.all_states)}, and the inputs {_listed(layout.inputs)}")
            return np.asarray(system.rates(np.array([[*y, *now, *[t] * layout.uses_time]], float))[0])

        return rates

    def export(self, format: str) -> str:
        """The whole system in another language.

        Parameters
        ----------
        format : {"text", "latex", "python", "c"}
            Python's is ``rates(t, y)`` for `scipy.integrate.solve_ivp`, with a third argument ``u`` if there are
            inputs. C's is ``rates(t, y, u, out)``. In discrete time both are named ``step``, and give the next y.

        Returns
        -------
        str
        """
        writers = exports.WRITERS
        return writers[one_of("format", str(format).lower(), tuple(writers))](self.layout, self.formulas)

    def latex(self) -> str:
        """The system as an ``aligned`` block for math mode."""
        return self.export("latex")

    def python(self) -> str:
        """The system as Python source; see `export`."""
        return self.export("python")

    def c(self) -> str:
        """The system as C99 source; see `export`."""
        return self.export("c")

    def plot(
        self, t: Any, X: Any, inputs: Any = None, groups: Any = None, path: str | os.PathLike[str] | None = None
    ) -> Any:
        """Draw the simulated run against readings, which may be new ones. Only the starts are fitted to them.

        Parameters
        ----------
        t, X, inputs, groups
            As for `sngp.fit_dynamics`.
        path : path, optional
            A file to save the figure to.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from .plots import plot

        return plot(self._recording(t, X, inputs, groups), self.formulas, self.horizon, path)

    def report(
        self,
        path: str | os.PathLike[str],
        t: Any = None,
        X: Any = None,
        inputs: Any = None,
        groups: Any = None,
        *,
        command: str | None = None,
        left_out: Sequence[str] | None = None,
    ) -> None:
        """Write one HTML file that shows the system and works offline. It holds up to 5,000 of the readings.

        Parameters
        ----------
        path : path
        t, X, inputs, groups : optional
            As for `plot`. Without them the report has no plots.
        command : str, optional
            The command or the code that repeats the work, for the reader to copy.
        left_out : list of str, optional
            What was left out of the table, such as the `notes` of `sngp.read_table`.
        """
        from ..report import page
        from .report import content

        if (t is None) != (X is None):
            raise ValueError("pass both t and X, or neither")
        page.write(path, content(self, None if t is None else self._recording(t, X, inputs, groups)), command, left_out)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result to a JSON file, atomically. `sngp.load` reads it.

        Parameters
        ----------
        path : path
        """
        storage.write(path, "dynamics", self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        """The result as plain JSON values."""
        return dict(records.encode(self))

    @classmethod
    def from_dict(cls, payload: Any) -> Dynamics:
        """The inverse of `to_dict`. Anything else raises ValueError.

        Parameters
        ----------
        payload : dict

        Returns
        -------
        Dynamics
        """
        layout = records.decode(Layout, payload.get("layout") if isinstance(payload, dict) else None, "layout", {})
        result: Dynamics = records.decode(cls, payload, "the system", {"names": list(layout.names)})
        each = (result.formulas, result.errors, result.r2, *(rival.formulas for rival in result.rivals))
        if not (
            all(len(values) == len(layout.states) for values in each)
            and [*map(len, result.standard_errors)] == [len(formula.constants) for formula in result.formulas]
            and len(result.start) == len(result.scales) == layout.size
            and all(0 < value < math.inf for value in (result.interval, result.horizon, *result.scales))
        ):
            raise ValueError("the saved system is damaged: its parts do not match")
        return result

    def __str__(self) -> str:
        return "\n".join(self._report())

    def __repr__(self) -> str:
        return f"<Dynamics {'; '.join(self.export('text').splitlines())}>"

    def _repr_latex_(self) -> str:
        return f"${self.latex()}$"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_system"}

    @cached_property
    def _system(self) -> System:
        return System(self.layout, [Equation(formula) for formula in self.formulas])

    def _report(self) -> Iterator[str]:
        layout = self.layout
        yield from (self.export("text"), "", f"Simulated against {self.rows:,} rows:")
        for name, error, r2 in zip(layout.states, self.errors, self.r2, strict=True):
            yield f"  {name!r}: RMS error {error:.3g}, R² {r2:.4f}"
        named = {constant.value for constant in self.constants}
        lines = [f"{one.name} = {display.with_error(one.value, one.standard_error)}" for one in self.constants]
        for state, (formula, errors) in enumerate(zip(self.formulas, self.standard_errors, strict=True)):
            if own := [
                display.with_error(*pair)
                for pair in zip(formula.constants, errors, strict=True)
                if pair[0] not in named
            ]:
                lines.append(f"in {layout.label(state)}: {', '.join(own)}")
        if lines and self.stop_reason != "exact" or self.constants:
            yield from ("Constants:", *(f"  {_printable(line)}" for line in lines))
        if rivals := [one for one in self.rivals[1 : 1 + _SHOWN_RIVALS] if one.probability > _SHOWN_PROBABILITY]:
            yield f"Rivals, where they differ; the pick has {self.rivals[0].probability:.0%} of the evidence:"
            for rival in rivals:
                yield f"  {rival.probability:.0%}  {exports.differences(layout, self.formulas, rival.formulas)}"
        yield from (f"Note: {_printable(note)}" for note in self.notes)

    def _recording(self, t: Any, X: Any, inputs: Any, groups: Any) -> Recording:
        times, states = times_of(t), columns.table(X, self.layout.states)
        if len(states) != len(times):
            raise ValueError(f"X must have a row for each of the {len(times):,} times, not {len(states):,}")
        return Recording.of(self.layout, times, states, self._inputs(inputs, len(times)), groups)

    def _check_has_inputs(self, inputs: Any) -> None:
        if (inputs is None) == bool(self.layout.inputs):
            raise ValueError(f"inputs must be {_listed(self.layout.inputs)}, as in the fit")

    def _inputs(self, inputs: Any, rows: int) -> np.ndarray:
        self._check_has_inputs(inputs)
        try:
            table = np.empty((rows, 0)) if inputs is None else columns.table(inputs, self.layout.inputs)
        except ValueError as error:
            raise ValueError(f"in inputs, {error}") from None
        if len(table) != rows:
            raise ValueError(f"inputs must have a row for each of the {rows:,} times, not {len(table):,}")
        return table

    def _start(self, start: Any, rows: int) -> np.ndarray:
        """As a table of the rows that are given."""
        layout = self.layout
        names = layout.states if layout.discrete else layout.all_states
        given = columns.table(start, names) if frames.labelled(start) else real_numbers("start", start).astype(float)
        if given.ndim < 2:
            given = given.reshape(-1, 1) if len(names) == 1 else given.reshape(1, -1)
        if given.shape[1:] != (len(names),) or not 0 < len(given) <= (rows if layout.discrete else 1):
            raise ValueError(f"start must hold {_listed(names)}; its shape is {np.shape(start)}")
        if not np.isfinite(given).all():
            raise ValueError("start must be finite")
        return given


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names)) or "none"


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]
