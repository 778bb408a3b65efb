"""Fit a form whose constants move from batch to batch, and forecast them.

The constants' path is a sum of basis curves with standard normal coefficients. Each kind of motion is one such basis,
and the marginal likelihood of the linearised model chooses among them. The same number compares forms.
"""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ..formula import Formula
from ..inference.model import ParametricModel
from .window import Window, middle

# Usual sizes of motion, as shares of a constant's value a batch.
_TRENDS = ((1e-3,), (1e-2, 1e-4), (5e-2, 2e-3, 1e-4))  # the coefficients of t, t² and t³
_TURN = 3e-3  # the steps of a rate that itself walks at random
_WALKS = (1e-2, 1e-1)  # the steps of a random walk
# Costs are deviances: -2 log probability.
_MOTION_COST = 5.0
_NODE_COST = 4.0
_CONVERGED = 1.0
_ITERATIONS = 8
_STEEPEST = 1e9  # of y's magnitude: a row that a constant moves by more is at a pole


class Course(NamedTuple):
    """A form, fitted to a window."""

    #: With the constants forecast for the next batch.
    formula: Formula
    #: The constants: a row for each batch, and then the forecast.
    path: np.ndarray
    #: The deviation of the errors in a usual batch.
    noise: float
    drifting: bool
    #: Of the errors, the constants and the form together. The lower, the better.
    cost: float


class _Fit:
    """How well a path explains the rows."""

    def __init__(self, model: ParametricModel, window: Window, path: np.ndarray) -> None:
        self.path, self.predicted = path, model.values(window.X, path[window.times])
        self.errors = window.errors(self.predicted)
        self.clipped = window.clipped(self.errors)
        own = window.variances(self.clipped)
        self.noise = math.sqrt(middle(own))
        # A batch that is noisier than most counts for less. One that is quieter was lucky.
        self.variances = np.maximum(own, self.noise**2)
        self.deviance = float(window.sizes @ (np.log(self.variances) + own / self.variances))


@np.errstate(all="ignore")
def follow(formula: Formula, window: Window, start: np.ndarray | None = None) -> Course:
    """Gauss-Newton steps from the formula's own constants, or from `start`, which has a row for each batch."""
    model = ParametricModel(formula)
    start = np.tile(formula.constants, (len(window.sizes), 1)) if start is None else start
    fit, prior, drifting = _Fit(model, window, np.vstack([start, start[-1:]])), 0.0, False
    cost = math.inf if formula.constants else fit.deviance
    for _ in range(_ITERATIONS if formula.constants else 0):
        path, prior, motion = _step(model, window, fit)
        trial = _Fit(model, window, path)
        for _ in range(4):
            if trial.deviance < fit.deviance + prior:
                break
            trial = _Fit(model, window, (fit.path + trial.path) / 2)  # the linear model led too far
        else:
            cost = fit.deviance + prior
            break
        fit, before, cost, drifting = trial, cost, trial.deviance + prior, motion
        if abs(cost - before) < _CONVERGED:
            break
    forecast = formula.with_constants(fit.path[-1].tolist())
    return Course(forecast, fit.path, fit.noise, drifting, cost + _NODE_COST * formula.size)


@np.errstate(all="ignore")
def brought_forward(course: Course, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """The targets as they would be at the last batch, without outliers; and each row's weight."""
    model = ParametricModel(course.formula)
    fit = _Fit(model, window, course.path)
    y = model.values(window.X, course.path[-2:-1]) + fit.clipped
    usable = np.isfinite(fit.predicted) & (np.abs(y) < 1e150)
    return np.where(usable, y, window.y), (fit.noise**2 / fit.variances)[window.times]


def _step(model: ParametricModel, window: Window, fit: _Fit) -> tuple[np.ndarray, float, bool]:
    """The best path of the linearised model, what its freedom costs, and whether it moves."""
    centre, units = fit.path.mean(0), np.abs(fit.path).max(0)
    units[units == 0] = 1
    trust = np.where(fit.errors == fit.clipped, 1, fit.clipped / fit.errors)
    sqrt_weights = trust / np.sqrt(fit.variances)[window.times]
    slopes = model.jacobian(window.X, fit.path[window.times])[1].T * units
    slopes = np.where(np.abs(slopes) < _STEEPEST * window.magnitude, slopes, 0) * sqrt_weights[:, None]
    normals = window.sums(slopes[:, :, None] * slopes[:, None, :])
    gradients = window.sums(slopes * (sqrt_weights * fit.errors)[:, None])
    present = (fit.path[:-1] - centre) / units
    pulls = gradients + np.einsum("bij,bj->bi", normals, present)

    options = []
    for basis, products in _motions(len(normals)):
        curves, count = basis.shape[1], len(units)
        normal = (products @ normals.reshape(len(normals), -1)).reshape(curves, curves, count, count)
        normal = normal.transpose(0, 2, 1, 3).reshape(curves * count, -1)
        np.fill_diagonal(normal, normal.diagonal() * (1 + 1e-11) + 1)  # the prior, and enough to outweigh rounding
        coefficients = np.linalg.solve(normal, (basis[:-1].T @ pulls).ravel())
        path = basis @ coefficients.reshape(curves, count)
        move = path[:-1] - present
        misfit = np.vdot(move, np.einsum("bij,bj->bi", normals, move) - 2 * gradients)
        prior = float(coefficients @ coefficients + np.linalg.slogdet(normal)[1]) + _MOTION_COST * (curves > 1)
        options.append((misfit + prior, centre + units * path, prior, curves > 1))
    return min(options, key=lambda option: option[0])[1:]


@cache
def _motions(batches: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each motion's curves over the batches and the next; and their products in pairs. The first stands still."""
    t = np.arange(batches + 1)[:, None]
    trends = [(t - batches / 2) ** np.arange(1, len(sizes) + 1) * sizes for sizes in _TRENDS]
    walks = [step * (t > np.arange(batches - 1)) for step in _WALKS]
    turns = np.hstack([trends[1][:, :1], _TURN * np.maximum(t - np.arange(1, batches - 1), 0)])
    moving = [*trends, turns, *walks] if batches > 1 else []
    bases = [np.hstack([np.ones(t.shape), curves]) for curves in (t[:, :0], *moving)]
    return [(basis, np.einsum("bi,bj->ijb", basis[:-1], basis[:-1]).reshape(-1, batches)) for basis in bases]
