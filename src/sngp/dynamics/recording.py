"""The readings, checked and laid out run after run."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .. import frames
from ..checks import column_labels, real_numbers
from .layout import Layout

MAX_READINGS = 200_000
FEWEST_READINGS = 8
_JITTER_ORDER = 3
_LARGEST = 1e100
#: In discrete time, a step this much longer than the usual one is a gap; one this much shorter is refused.
_UNEVEN = 1.5
#: Readings pile up at an end of their range if so many are there, and so many times those at any of the next values.
_FEWEST_PILED, _PILED, _NEXT_VALUES = 4, 2, 3


class Limit(NamedTuple):
    """A value that a state cannot pass, such as the brim of a tank."""

    #: "min" for one from above, and "max" for one from below.
    operator: str
    value: float


class Drive(NamedTuple):
    """What a run needs besides its start. From row r to the next takes `intervals[r]`, in which the columns that are no
    states go from `inputs[r]` up by `changes[r]`."""

    intervals: np.ndarray
    inputs: np.ndarray
    changes: np.ndarray

    @classmethod
    def of(cls, layout: Layout, t: np.ndarray, inputs: np.ndarray) -> Drive:
        """`inputs` come with their lags."""
        table = np.column_stack([inputs, *[t] * layout.uses_time])
        changes = np.diff(table, axis=0, append=table[-1:])
        changes[:, : inputs.shape[1]] *= not layout.hold
        return cls(np.diff(t, append=t[-1]), np.ascontiguousarray(table), np.ascontiguousarray(changes))


@dataclass(frozen=True, eq=False)
class Recording:
    layout: Layout
    t: np.ndarray
    #: Of the measured states, NaN where one is missing. In discrete time none is, and their lags stand beside them.
    readings: np.ndarray
    drive: Drive
    #: The first row of each run, and then the number of rows.
    edges: np.ndarray

    @classmethod
    def of(cls, layout: Layout, t: np.ndarray, X: np.ndarray, inputs: np.ndarray, groups: Any) -> Recording:
        if len(t) > MAX_READINGS:
            raise ValueError(f"t has {len(t):,} times, and the limit is {MAX_READINGS:,}; thin them or take a part")
        runs = runs_of(t, groups)
        if layout.discrete:
            runs = _even_runs(t, np.hstack([X, inputs]), runs)
            runs = [_with_lags(run, layout.lags) for run in runs if len(run) > layout.lags + 1]
        else:
            filled(t, X, runs, layout.states, layout.order + 1)
            inputs, runs = filled(t, inputs, runs, layout.inputs, 1), [run[:, None] for run in runs]
        rows = np.concatenate(runs or [np.empty((0, layout.lags + 1), int)])
        edges = np.cumsum([0, *map(len, runs)])
        counts = np.isfinite(X[rows[:, 0]]).sum(axis=0) - layout.discrete * len(runs)
        if counts.min() < FEWEST_READINGS:
            what = "steps" if layout.discrete else "readings"
            raise ValueError(
                f"too few readings: {layout.states[counts.argmin()]!r} has {counts.min()} {what} to fit, "
                f"and at least {FEWEST_READINGS} are needed"
            )
        readings, inputs = (table[rows].reshape(len(rows), -1) for table in (X, inputs))
        return cls(layout, t[rows[:, 0]], readings, Drive.of(layout, t[rows[:, 0]], inputs), edges)

    @property
    def measured(self) -> np.ndarray:
        return self.readings[:, : len(self.layout.states)]

    @cached_property
    def runs(self) -> list[slice]:
        return [slice(start, end) for start, end in pairwise(self.edges.tolist())]

    def spanning(self, steps: int) -> np.ndarray:
        """The rows whose run goes on for so many steps."""
        ends = np.repeat(self.edges[1:], np.diff(self.edges))
        return np.flatnonzero(np.arange(len(self.t)) + steps < ends)

    @cached_property
    def interval(self) -> float:
        """The usual time between two readings."""
        return float(np.median(self.drive.intervals[self.spanning(1)]))

    @cached_property
    def spreads(self) -> np.ndarray:
        """Of the measured states."""
        return sizes_of(self.measured)

    @cached_property
    def limits(self) -> list[tuple[Limit, ...]]:
        """For each state in discrete time, the ends of its range at which its readings pile up."""
        return [tuple(_limits(column)) if self.layout.discrete else () for column in self.measured.T]

    def free_steps(self, state: int) -> np.ndarray:
        """The rows from which a state moves on to a reading that no limit has cut short."""
        rows = self.spanning(1)
        free = rows[~np.isin(self.measured[rows + 1, state], [limit.value for limit in self.limits[state]])]
        return free if len(free) >= FEWEST_READINGS else rows

    @cached_property
    def jitter(self) -> np.ndarray:
        """A bound from above on each measured state's noise, from the differences of its readings."""
        changes = [np.diff(column[np.isfinite(column)], _JITTER_ORDER) for column in self.measured.T]
        return np.sqrt([np.mean(one**2) / math.comb(2 * _JITTER_ORDER, _JITTER_ORDER) for one in changes])


def _limits(readings: np.ndarray) -> Iterator[Limit]:
    values, counts = np.unique(readings, return_counts=True)
    for operator, inwards in (("max", 1), ("min", -1)) if len(values) > _NEXT_VALUES else ():
        piled, *following = counts[::inwards][: 1 + _NEXT_VALUES]
        if piled >= max(_FEWEST_PILED, _PILED * max(following)):
            yield Limit(operator, float(values[::inwards][0]))


def sizes_of(table: np.ndarray) -> np.ndarray:
    """Each column's deviation; or, if it does not vary, a stand-in that is not 0."""
    largest = np.nanmax(np.abs(table), axis=0)
    varies = np.nanmax(table, axis=0) > np.nanmin(table, axis=0)
    return np.where(varies, np.nanstd(table, axis=0), np.where(largest > 0, largest, 1))


def _with_lags(run: np.ndarray, lags: int) -> np.ndarray:
    """The rows that have so many before them, each with those."""
    return np.column_stack([np.roll(run, lag) for lag in range(lags + 1)])[lags:]


def table_of(name: str, values: Any, rows: int, names: Sequence[str] | None) -> tuple[np.ndarray, tuple[str, ...]]:
    """A table with a row for each time, and its columns' names. A missing reading is NaN."""
    table = real_numbers(name, values).astype(float)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or len(table) != rows or not table.shape[1]:
        raise ValueError(f"{name} must have a row for each of the {rows:,} times; its shape is {table.shape}")
    if (np.abs(table) > _LARGEST).any():
        row = np.argwhere(np.abs(table) > _LARGEST)[0, 0]
        raise ValueError(f"{name} holds infinity, or a number beyond 1e100, in row {row}")
    return table, tuple(column_labels(values, table.shape[1], names))


def times_of(t: Any) -> np.ndarray:
    if frames.as_array("t", t).dtype.kind in "mM":
        raise ValueError(
            "t must be numbers, in the unit of time that the rates should have; it holds dates or durations"
        )
    times = real_numbers("t", t).astype(float)
    if times.ndim != 1 or not len(times):
        raise ValueError(f"t must be a list of times; its shape is {times.shape}")
    if not (finite := np.abs(times) < _LARGEST).all():
        raise ValueError(f"t is missing or infinite in row {finite.argmin()}")
    return times


def check_rising(t: np.ndarray, rows: np.ndarray, advice: str = "") -> None:
    if len(wrong := np.flatnonzero(np.diff(t[rows]) <= 0)):
        before, row = rows[wrong[0] : wrong[0] + 2]
        fault = f"repeat {t[row]:g}" if t[row] == t[before] else f"run backwards, from {t[before]:g} to {t[row]:g},"
        raise ValueError(f"the times {fault} in row {row}{advice}")


def runs_of(t: np.ndarray, groups: Any) -> list[np.ndarray]:
    """The rows of each group, in order of appearance."""
    members: dict[Any, list[int]] = {}
    labels = [0] * len(t) if groups is None else np.asarray(groups, object).tolist()
    if np.shape(labels) != t.shape:
        raise ValueError(f"groups must hold a label for each of the {len(t):,} times")
    for row, label in enumerate(labels):
        if label is None or (label != label) is not False:  # NaN, or pandas' NA
            raise ValueError(f"groups has no label in row {row}")
        members.setdefault(label, []).append(row)
    runs = [np.array(rows) for rows in members.values()]
    for run in runs:
        check_rising(t, run, "; sort them, or tell several runs apart with groups" * (groups is None))
    return runs


def filled(t: np.ndarray, table: np.ndarray, runs: list[np.ndarray], names: Sequence[str], fewest: int) -> np.ndarray:
    """With straight lines across the gaps. Each run must have so many readings in each column."""
    table = table.copy()
    for run in runs:
        for column, name in enumerate(names):
            known = run[np.isfinite(table[run, column])]
            if len(known) < fewest:
                raise ValueError(
                    f"too few readings: the run that starts in row {run[0]} has {len(known)} of {name!r}, "
                    f"and needs {fewest}"
                )
            table[run, column] = np.interp(t[run], t[known], table[known, column])
    return table


def _even_runs(t: np.ndarray, table: np.ndarray, runs: list[np.ndarray]) -> list[np.ndarray]:
    """For discrete time: the stretches in which no step and no reading is missing."""
    steps = np.concatenate([np.diff(t[run]) for run in runs])
    if not len(steps):
        return []
    usual = np.median(steps)
    if steps.min() * _UNEVEN < usual:
        raise ValueError(f"discrete time needs even steps, but most are {usual:g} and one is {steps.min():g}")
    complete = [run[np.isfinite(table[run]).all(axis=1)] for run in runs]
    return [part for run in complete for part in np.split(run, 1 + np.flatnonzero(np.diff(t[run]) > _UNEVEN * usual))]
