"""A tracker's error and constants over time, and their figure."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np

from ..canvas import canvas
from .state import KINDS, Change
from .tracker import Tracker

_POINTS = 4000


class Point(NamedTuple):
    row: int
    error: float | None
    noise: float | None
    constants: tuple[float, ...]


class Trace:
    """Call `record` after each update. As the record grows it is thinned, so that its memory is bounded."""

    def __init__(self) -> None:
        self.points: list[Point] = []
        self.changes: tuple[Change, ...] = ()
        self._calls, self._stride = 0, 1

    def record(self, tracker: Tracker) -> None:
        """Note the tracker's error, noise, constants and changes as they are now.

        Parameters
        ----------
        tracker : Tracker
        """
        if tracker.noise is None:
            return
        if self._calls % self._stride == 0:
            self.points.append(Point(tracker.rows, tracker.error, tracker.noise, tracker.formula.constants))
        if len(self.points) > _POINTS:
            self.points, self._stride = self.points[::2], 2 * self._stride
        self.changes, self._calls = tracker.changes, self._calls + 1

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """Draw the errors above the constants, with a line at each change. Returns the Matplotlib figure.

        Parameters
        ----------
        path : path, optional
            The figure is saved to this file, and not shown.
        """
        if not self.points:
            raise ValueError("there is nothing to plot: the tracker has not had a full batch of rows")
        with canvas(path, 2, 1, sharex=True, figsize=(10, 6)) as (figure, axes):
            self._draw(*axes.flat)
            figure.legend(loc="outside upper center", ncols=7, frameon=False)
        return figure

    def _draw(self, above: Any, below: Any) -> None:
        rows, errors, noises = np.array([point[:3] for point in self.points], float).T
        above.semilogy(rows, errors, ".-", color="black", linewidth=0.6, markersize=3, label="error of the forecast")
        above.semilogy(rows, noises, color="C1", label="noise")
        above.set(ylabel="root mean square")

        changes = [change for change in self.changes if change.row >= rows[0]]
        for (kind, label), colour in zip(KINDS.items(), ("grey", "silver", "C0", "C3", "C2"), strict=True):
            for count, row in enumerate(change.row for change in changes if change.kind == kind):
                above.axvline(row, color=colour, linestyle="--", linewidth=1, label=None if count else label)
                below.axvline(row, color=colour, linestyle="--", linewidth=1)

        # A constant's curve ends at a change, since its place in the next formula may be another.
        for span in np.split(np.arange(len(rows)), np.searchsorted(rows, [change.row for change in changes])):
            for place, values in enumerate(zip(*(self.points[i].constants for i in span), strict=False)):
                below.plot(rows[span], values, ".-", color=f"C{place}", markersize=3)
        sizes = [abs(value) for point in self.points for value in point.constants if value] or [1.0]
        if max(sizes) > 100 * np.median(sizes):
            below.set_yscale("symlog", linthresh=np.median(sizes))
        below.set(xlabel="row", ylabel="constants")
