"""A system's run against readings."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..canvas import canvas, literal
from ..formula import Formula
from ..nodes import Constant
from ..search.budget import Budget
from .recording import Recording
from .shooting import Simulation, Trial, segments_of
from .smoothing import Smoothed
from .system import System
from .terms import Equation

_STEPS = 20
_WIDTH, _ROW_HEIGHT = 8, 2.2  # inches


def plot(recording: Recording, formulas: Sequence[Formula], horizon: int, path: str | os.PathLike[str] | None) -> Any:
    """A panel for each state, and a colour for each run. The line breaks where the simulation starts anew."""
    smoothed, layout, segments = Smoothed(recording), recording.layout, segments_of(recording, horizon)
    budget = Budget(math.inf, time.perf_counter(), math.inf)
    trial = Trial(recording, segments, smoothed.curve.values, smoothed.deviations, budget)
    equations = [Equation(_fixed(formula)) for formula in formulas]
    if (fit := trial.fit(equations, _STEPS)) is None:  # draw it as far as it goes
        model = Simulation(trial, System(layout, equations))
        fit = model.at(model.parameters)
    count = len(layout.states)
    with canvas(path, count, 1, sharex=True, figsize=(_WIDTH, 1 + _ROW_HEIGHT * count)) as (figure, axes):
        runs = np.searchsorted(recording.edges, np.arange(len(recording.t)), "right") - 1
        colours = np.array([f"C{run}" for run in range(10)])[runs % 10]
        for state, panel in enumerate(axes[:, 0]):
            for colour in np.unique(colours):
                rows = colours == colour
                dots = panel.plot(recording.t[rows], recording.measured[rows, state], ".", color=colour, alpha=0.4)
            panel.set(ylabel=literal(layout.states[state]), ylim=panel.get_ylim())
            for first, rows in zip(*segments, strict=True):
                part = trial.rows[(first <= trial.rows) & (trial.rows < first + rows)]
                colour = colours[first] if len(recording.runs) > 1 else "black"
                line = panel.plot(recording.t[part], fit.predicted[part, state], color=colour, linewidth=1.2)
        axes[0, 0].legend([*dots, *line], ["readings", "simulation"])
        axes[-1, 0].set_xlabel(literal(layout.time))
    return figure


def _fixed(formula: Formula) -> Formula:
    return Formula(
        [Constant(node.value) if isinstance(node, Constant) else node for node in formula.nodes], formula.names
    )
