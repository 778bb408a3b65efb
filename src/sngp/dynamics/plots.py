"""A system's run against readings."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .. import drawing, typeset
from ..formula import Formula
from ..nodes import Constant
from ..panels import COLOURS, INK, Axis, Layer, Panel, colour
from ..search.budget import Budget
from ..views import MAX_POINTS, Pair, drawn_rows
from . import exports
from .layout import Layout
from .recording import Recording
from .shooting import Simulation, Trial, segments_of
from .smoothing import Smoothed
from .system import System
from .terms import Equation

_STEPS = 20
_HEIGHTS = (0.55, 0.2)  # of a state's panel, and of its residuals
_MOST_IN_A_COLUMN = 3
_STEPS_FOR_A_POINT = 4  # a line has at most so many for each reading that is shown


def plot(recording: Recording, formulas: Sequence[Formula], horizon: int, path: str | os.PathLike[str] | None) -> Any:
    run, layout = Run(recording, formulas, horizon), recording.layout
    columns = 1 if len(formulas) <= _MOST_IN_A_COLUMN else 2
    remarks = list(run.remarks(MAX_POINTS))
    return drawing.page(run.pairs(MAX_POINTS), _HEIGHTS, equations(layout, formulas), remarks, path, columns)


def equations(layout: Layout, formulas: Sequence[Formula]) -> list[typeset.Equation]:
    symbols, found = [typeset.symbol(name) for name in layout.names], []
    for state, (left, right) in enumerate(exports.sides(layout, formulas, symbols)):
        if not layout.discrete:  # a dot above a whole word is easily missed
            power = "^{2}" * (layout.order == 2)
            left = rf"\frac{{d{power}\,{symbols[state]}}}{{d\,{typeset.symbol(layout.time)}{power}}}"
        found.append(typeset.Equation.of(f"{layout.label(state)} = {formulas[state]}", f"{left} = {right}"))
    return found


class Run:
    """A system's simulation, whose starts alone are fitted to the readings."""

    def __init__(self, recording: Recording, formulas: Sequence[Formula], horizon: int) -> None:
        smoothed, segments = Smoothed(recording), segments_of(recording, horizon)
        budget = Budget(math.inf, time.perf_counter(), math.inf)
        trial = Trial(recording, segments, smoothed.curve.values, smoothed.deviations, budget)
        fixed = [Equation(_fixed(formula)) for formula in formulas]
        if (fit := trial.fit(fixed, _STEPS)) is None:  # draw it as far as it goes
            model = Simulation(trial, System(recording.layout, fixed))
            fit = model.at(model.parameters)
        self.recording, self.rows, self.starts = recording, trial.rows, np.sort(segments[0])
        self.predicted = np.full(recording.measured.shape, np.nan)
        self.predicted[self.rows] = fit.predicted[self.rows, : len(formulas)]
        self.runs = np.searchsorted(recording.edges, np.arange(len(recording.t)), "right") - 1

    def pairs(self, points: int) -> list[Pair]:
        """For each state, with a colour for each run and at most so many readings."""
        recording, found = self.recording, []
        t, shown, count = recording.t, drawn_rows(len(recording.t), points), len(recording.runs)
        along = Axis(recording.layout.time)
        for state, name in enumerate(recording.layout.states):
            measured, predicted = recording.measured[:, state], self.predicted[:, state]
            dots, lines, errors = [], [], []
            for place in range(min(count, len(COLOURS))):
                own = self.runs % len(COLOURS) == place
                rows, label = shown[own[shown]], f"run {place + 1}" if 1 < count <= len(COLOURS) else "readings"
                dots.append(Layer("points", t[rows], measured[rows], colour(place), label))
                errors.append(Layer("points", t[rows], (measured - predicted)[rows], colour(place)))
                rows = self.rows[own[self.rows]][:: math.ceil(len(self.rows) / points / _STEPS_FOR_A_POINT)]
                breaks = np.flatnonzero(np.diff(np.searchsorted(self.starts, rows, "right"))) + 1
                x, y = (np.insert(values[rows], breaks, np.nan) for values in (t, predicted))
                lines.append(Layer("line", x, y, INK if count == 1 else colour(place), "simulation"))
            residuals = Panel.of(along, Axis("residual"), errors).with_zero()
            found.append(Pair(Panel.of(along, Axis(name), dots + lines), residuals))
        return found

    def remarks(self, points: int) -> Iterator[str]:
        if len(self.starts) > len(self.recording.runs):
            yield "The line breaks where the simulation starts anew."
        if points < len(self.recording.t):
            yield f"A random {points:,} of the {len(self.recording.t):,} rows are shown."


def _fixed(formula: Formula) -> Formula:
    return Formula(
        [Constant(node.value) if isinstance(node, Constant) else node for node in formula.nodes], formula.names
    )
