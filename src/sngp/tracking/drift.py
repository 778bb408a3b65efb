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
from ..inference import _losses
from ..inference.dataset import Rows
from ..inference.model import ParametricModel, units_of
from ..inference.optimiser import minimise
from ..inference.prior import form_length
from .window import Window

# Usual sizes of motion, as shares of a constant's value a batch.
_TRENDS = ((1e-3,), (1e-2, 1e-4), (5e-2, 2e-3, 1e-4))  # the coefficients of t, t² and t³
_TURN = 3e-3  # the steps of a rate that itself walks at random
_WALKS = (1e-2, 1e-1)  # the steps of a random walk
# Costs are deviances: -2 log probability.
_MOTION_COST = 5.0
_FORM_DOUBT = 1.7  # on the form's length: a tracker tries forms on the same rows many times over
_CONVERGED = 1.0
_ROUNDS, _STEPS = 4, 6  # of choosing the motion and the weights; and of the optimiser, in each
_STEEPEST = 1e9  # of y's magnitude: a row that a constant moves by more is at a pole


class DriftFit(NamedTuple):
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
        self.noise = window.noise(self.errors)


class _Motion:
    """A formula whose constants follow a sum of curves. The parameters are the curves' coefficients.

    Its rows are the window's and then one for each coefficient, which holds that near 0 as its prior does."""

    def __init__(self, model: ParametricModel, window: Window, path: np.ndarray, basis: np.ndarray) -> None:
        self.model, self.window, self.basis = model, window, basis
        self.centre, self.units = _scales(path)
        self.count = basis.shape[1] * model.count
        self.low, self.high = np.full(self.count, -np.inf), np.full(self.count, np.inf)

    def path(self, coefficients: np.ndarray) -> np.ndarray:
        return self.centre + self.units * (self.basis @ coefficients.reshape(-1, self.basis.shape[1], self.model.count))

    def rows(self, sqrt_weights: np.ndarray) -> Rows:
        y, sqrt_weights = np.append(self.window.y, np.zeros(self.count)), np.append(sqrt_weights, np.ones(self.count))
        return Rows(self.window.X, y, sqrt_weights, sqrt_weights**2, np.arange(len(y)))

    def values(self, X: np.ndarray, constants: np.ndarray) -> np.ndarray:
        return self._with_prior(self.model.values(X, self.path(constants)[:, self.window.times]), constants)

    def jacobian(self, X: np.ndarray, constants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        predicted, slopes = self.model.jacobian(X, self.path(constants)[:, self.window.times])
        slopes = self.basis[self.window.times].T[:, None, None] * _tamed(
            slopes * self.units[:, None, None], self.window
        )
        prior = np.broadcast_to(np.eye(self.count)[:, None], (self.count, len(constants), self.count))
        slopes = np.concatenate([slopes.reshape(self.count, len(constants), -1), prior], axis=-1)
        return self._with_prior(predicted, constants), slopes

    def _with_prior(self, predicted: np.ndarray, constants: np.ndarray) -> np.ndarray:
        return np.hstack([self.window.y - self.window.errors(predicted), constants[:, 0]])


@np.errstate(all="ignore")
def follow(formula: Formula, window: Window, start: np.ndarray | None = None) -> DriftFit:
    """From the formula's own constants, or from `start`, which has a row for each batch."""
    model = ParametricModel(formula)
    start = np.tile(formula.constants, (len(window.sizes), 1)) if start is None else start
    fit, drifting = _Fit(model, window, np.vstack([start, start[-1:]])), False
    cost = math.inf if formula.constants else fit.noise.deviance
    for _ in range(_ROUNDS if formula.constants else 0):
        basis, coefficients, prior, expected = _likeliest_motion(model, window, fit)
        motion = _Motion(model, window, fit.path, basis)
        trial = _Fit(model, window, motion.path(coefficients)[0])
        if not abs(_misfit(trial, fit) - expected) < _CONVERGED:  # the formula is not linear over this step
            present = np.linalg.lstsq(basis, (fit.path - motion.centre) / motion.units)[0].ravel()
            rows, starts = [motion.rows(fit.noise.sqrt_weights)], np.array([coefficients, present])
            optima = minimise(motion, rows.copy, _losses.Loss(), starts, _STEPS, _CONVERGED / len(window.y))
            trial = _Fit(model, window, motion.path(optima.constants[optima.losses.argmin()])[0])
        if not trial.noise.deviance < fit.noise.deviance + prior:
            cost = fit.noise.deviance + prior
            break
        fit, before, cost, drifting = trial, cost, trial.noise.deviance + prior, basis.shape[1] > 1
        if abs(cost - before) < _CONVERGED:
            break
    forecast = formula.with_constants(fit.path[-1].tolist())
    return DriftFit(forecast, fit.path, fit.noise.scale, drifting, cost + _FORM_DOUBT * form_length(formula))


@np.errstate(all="ignore")
def brought_forward(course: DriftFit, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """The targets as they would be at the last batch, without outliers; and each row's weight."""
    model = ParametricModel(course.formula)
    fit = _Fit(model, window, course.path)
    y = model.values(window.X, course.path[-2:-1]) + fit.noise.clipped
    usable = np.isfinite(fit.predicted) & (np.abs(y) < 1e150)
    return np.where(usable, y, window.y), fit.noise.scale**2 / fit.noise.variances


def _misfit(trial: _Fit, fit: _Fit) -> float:
    """How the sum of squares changes from a fit to a trial, under the fit's weights."""
    return float(fit.noise.sqrt_weights**2 @ (trial.errors**2 - fit.errors**2))


def _scales(path: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each constant's centre, and the size that its motion is measured in."""
    return path.mean(0), units_of(np.abs(path).max(0))


def _tamed(slopes: np.ndarray, window: Window) -> np.ndarray:
    return np.where(np.abs(slopes) < _STEEPEST * window.magnitude, slopes, 0)


def _likeliest_motion(model: ParametricModel, window: Window, fit: _Fit) -> tuple[np.ndarray, np.ndarray, float, float]:
    """By the evidence of the linearised model: the curves, their coefficients, what their freedom costs, and the
    change in the sum of squares that they promise."""
    (centre, units), sqrt_weights = _scales(fit.path), fit.noise.sqrt_weights
    slopes = _tamed(model.jacobian(window.X, fit.path[window.times])[1].T * units, window) * sqrt_weights[:, None]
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
        options.append((basis, coefficients, prior, float(misfit)))
    return min(options, key=lambda option: option[2] + option[3])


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
