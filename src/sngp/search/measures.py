"""A formula against rows: its loss and its best constants."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._program import Program
from ..formula import Formula
from .data import Loss, Rows
from .derivatives import Derivatives, inverse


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


def frailty(formula: Formula, rows: Rows) -> float:
    """How much more than usual the log of the squared error grows if each row is predicted from the others. It is large
    where a term rests on a row or two, and such terms tend to explode on new rows."""
    with np.errstate(all="ignore"):
        derivatives = Derivatives(formula)
        predicted, slopes = derivatives(rows.X)
        errors, slopes = (rows.y - predicted) * rows.roots, slopes * rows.roots
        leverage = np.minimum(np.sum((derivatives.determined(slopes).root @ slopes) ** 2, axis=0), 1 - 1e-4)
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
