"""A formula against rows: its loss, its derivatives and its best constants."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._program import Program
from ..formula import Formula
from ..formula.graph import free_constants
from ..nodes import Constant
from .data import Loss, Rows


class Fit(NamedTuple):
    """Weighted means over rows."""

    loss: float
    squared_error: float
    variance: float  # of y
    weight: float  # the sum of the rows' shares


def measure(formula: Formula, blocks: Iterable[Rows], loss: Loss) -> Fit:
    """The loss is infinite if a prediction is not finite."""
    program, compiled, sums, centre = Program(formula.nodes), loss.compiled(), np.zeros(5), None
    with np.errstate(all="ignore"):
        for X, y, roots, shares in blocks:
            predicted, centre = program(X), np.median(y[:99]) if centre is None else centre
            errors, deviations = y - predicted, y - centre
            weighted = shares * deviations
            sums += (
                compiled.rows(predicted, y, roots)[0],
                np.einsum("i,i,i", shares, errors, errors),
                np.einsum("i,i", weighted, deviations),
                weighted.sum(),
                shares.sum(),
            )
        mean_loss, squared_error, second, first, _ = (sums / sums[-1]).tolist()
    return Fit(mean_loss if mean_loss < math.inf else math.inf, squared_error, second - first**2, float(sums[-1]))


class Derivatives:
    """A formula's values, with their derivatives by each free constant in units of that constant."""

    def __init__(self, formula: Formula) -> None:
        nodes = formula.nodes
        self.units = np.array([value or 1.0 for value in formula.constants])
        free = free_constants(nodes).items()
        moved = [(*nodes[:i], Constant(value + 1e-8 * (value or 1)), *nodes[i + 1 :]) for i, value in free]
        self._programs = [Program(variant) for variant in (nodes, *moved)]

    def __call__(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = np.array([program(X) for program in self._programs])
        slopes = values[1:]
        with np.errstate(all="ignore"):
            slopes -= values[0]
            slopes *= 1e8
        slopes[~np.isfinite(slopes)] = 0
        return values[0], slopes


def inverse(normal: np.ndarray) -> np.ndarray:
    """The pseudo-inverse of JᵀJ, whatever the scales of J's columns."""
    with np.errstate(all="ignore"):
        scales = np.sqrt(normal.diagonal())
        scales = np.outer(*[np.where((scales > 0) & (scales < np.inf), 1 / scales, 0)] * 2)
        return np.linalg.pinv(np.nan_to_num(normal * scales), 1e-13, hermitian=True) * scales


def frailty(formula: Formula, rows: Rows) -> float:
    """How much more than usual the log of the squared error grows if each row is predicted from the others. It is large
    where a term rests on a row or two, and such terms tend to explode on new rows."""
    with np.errstate(all="ignore"):
        predicted, slopes = Derivatives(formula)(rows.X)
        errors, slopes = (rows.y - predicted) * rows.roots, slopes * rows.roots
        leverage = np.minimum(np.sum(slopes * (inverse(slopes @ slopes.T) @ slopes), axis=0), 1 - 1e-4)
        growth = np.sum((errors / (1 - leverage)) ** 2) / np.sum(errors**2) * (1 - leverage.mean()) ** 2
        return float(np.log(growth)) if growth > 1 else 0.0


class Refit(NamedTuple):
    formula: Formula
    #: The mean loss before the step, and the share of it that the step should gain.
    before: float
    promise: float


@np.errstate(all="ignore")
def refit(formula: Formula, blocks: Iterable[Rows], loss: Loss) -> Refit:
    """One Gauss-Newton step, which is enough for constants that were tuned on a sample of these rows."""
    derivatives, compiled, count = Derivatives(formula), loss.compiled(), len(formula.constants)
    normal, gradient, sums = np.zeros((count, count)), np.zeros(count), np.zeros(2)
    for X, y, roots, shares in blocks:
        predicted, slopes = derivatives(X)
        total, residuals, weights = compiled.rows(predicted, y, roots)
        sums += total, shares.sum()
        slopes *= weights
        normal += slopes @ slopes.T
        gradient += slopes @ residuals
    step = inverse(normal) @ gradient
    constants = formula.constants + derivatives.units * step
    moved = formula.with_constants(constants.tolist()) if np.isfinite(constants).all() else formula
    return Refit(moved, sums[0] / sums[1], step @ gradient / sums[0])


def shortened(formula: Formula, rows: Rows, rounding: float = 0.0) -> Formula:
    """The formula with as few digits as make no difference against its own error, or against `rounding`."""
    if not formula.constants:
        return formula
    with np.errstate(all="ignore"):
        predicted = Program(formula.nodes)(rows.X)
        error, weight = np.linalg.norm(rows.roots * (predicted - rows.y)), np.linalg.norm(rows.roots)
        allowed = max(1e-4 * error, 0.02 * rounding * weight)
        for digits in (6, 8, 12):
            short = formula.with_constants(float(f"{value:.{digits}g}") for value in formula.constants)
            if np.linalg.norm(rows.roots * (Program(short.nodes)(rows.X) - predicted)) <= allowed:
                return short
    return formula
