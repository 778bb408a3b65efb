"""A tracker's error and constants over time, and their figure."""

from __future__ import annotations

import os
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from ..panels import GREY, INK, Axis, Layer, Panel, colour
from .state import KINDS, Change
from .tracker import Tracker

_POINTS = 4000
_HEIGHTS = (0.6, 0.6)
_WIDE_RATIO = 100  # of the largest constant to the usual one; beyond it their axis is logarithmic
_COLOURS = {"first": GREY, "refined": colour(5), "jump": colour(0), "new": colour(1), "return": colour(2)}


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
        from ..drawing import page

        return page([self.panels()], _HEIGHTS, [], [], path)

    def panels(self) -> list[Panel]:
        """What `plot` and a report draw: the errors and the constants against the row."""
        if not self.points:
            raise ValueError("there is nothing to plot: the tracker has not had a full batch of rows")
        rows, errors, noises = np.array([point[:3] for point in self.points], float).T
        changes = [change for change in self.changes if change.row >= rows[0]]
        rules = []
        for kind, label in KINDS.items():
            at = np.array([change.row for change in changes if change.kind == kind], float)
            rules.append(Layer("rules", at, at, _COLOURS[kind], label))
        above = [Layer("points", rows, errors, INK, "error of the forecast")]
        above.append(Layer("line", rows, noises, colour(4), "noise"))

        # A constant's curve ends at a change, since its place in the next formula may be another.
        breaks, below = np.searchsorted(rows, [change.row for change in changes]), []
        for place, own in enumerate(zip_longest(*(point.constants for point in self.points), fillvalue=np.nan)):
            x, y = np.insert(rows, breaks, np.nan), np.insert(own, breaks, np.nan)
            below += [Layer("line", x, y, colour(place)), Layer("points", x, y, colour(place))]
        sizes = [abs(value) for point in self.points for value in point.constants if value] or [1.0]
        scale = Axis("constants")
        if max(sizes) > _WIDE_RATIO * np.median(sizes):
            scale = Axis("constants", "symlog", 10 ** np.floor(np.log10(np.median(sizes))))
        error = Axis("root mean square", "log" if noises.max() > 0 else "linear")
        return [Panel.of(Axis("row"), error, rules + above), Panel.of(Axis("row"), scale, rules + below)]
