"""The weak form of one equation: a linear map from its right side, along a curve, to differences of the raw readings.

A difference of order n is the integral of the nth derivative against a B-spline, so no reading is differentiated. The
rows are then made independent, given the noise of the readings and a drift for the curve's own errors.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.linalg import eigh

from .._program import Program
from ..formula import Formula
from ..inference import _losses
from ..inference.dataset import Rows
from ..inference.evidence import constant_lengths
from ..inference.model import ParametricModel, units_of
from ..inference.optimiser import minimise
from .recording import Recording
from .smoothing import EXACT, Curve, differences, roughness
from .subsets import Linear, beside

_GAUSS = 0.5 + np.array([-0.5, 0.5]) / math.sqrt(3)  # the points of each interval, as shares of it
_MOST_TESTS, _MOST_STEPS = 200, 4000
_TESTS_OF_LONG, _ROWS_FOR_A_TEST = 400, 10  # a long record gets more
_MISSING = 1e3  # the deviation of a reading that is only interpolated, against the others'
_DRIFTS = 10.0 ** np.arange(-2, 8.5, 0.5)  # that are tried, in units of the noise of the best-measured row
_MISFIT, _MISFIT_ROWS = 10.0, 40  # errors of so many times the noise are smooth, and worth only so many rows
_RIDGE, _EVEN_DRIFT = 1e-12, 0.01
_STEPS, _TOLERANCE, _DAMPING = 5, 1e-3, 1e-5


def points_along(recording: Recording, curve: Curve) -> np.ndarray:
    """The layout's columns where the integrals are sampled, by Hermite's cubics between the rows."""
    rows, drive = recording.spanning(1), recording.drive
    s, h = _GAUSS[:, None, None], drive.intervals[rows, None]
    states = curve.values[rows] + s**2 * (3 - 2 * s) * (curve.values[rows + 1] - curve.values[rows])
    states += h * s * (1 - s) * ((1 - s) * curve.rates[rows] - s * curve.rates[rows + 1])
    table = np.concatenate([states, drive.inputs[rows] + s * drive.changes[rows]], axis=2)
    return np.asfortranarray(table.reshape(-1, table.shape[2]))


class WeakForm:
    """In discrete time it is the error one step ahead."""

    def __init__(
        self, recording: Recording, state: int, readings: np.ndarray, deviations: np.ndarray, curve: Curve
    ) -> None:
        """`readings` are the state's, with its gaps filled."""
        self.state, self._sizes = state, np.zeros(1)
        if recording.layout.discrete:
            rows = recording.free_steps(state)
            rows = rows[:: 1 + len(rows) // _MOST_STEPS] + 1
            self.points = np.hstack([curve.values, recording.drive.inputs])[rows - 1]
            self._integrals = sparse.eye_array(len(rows))
            self._turn, self._target = sparse.diags_array(1 / deviations[rows]), readings[rows] / deviations[rows]
        else:
            self.points = points_along(recording, curve)
            changes, self._integrals = _tests(recording)
            noise = changes * np.where(np.isfinite(recording.measured[:, state]), 1, _MISSING) * deviations
            rough = roughness(recording, curve.rates[:, recording.layout.subject(state)])[recording.spanning(1)]
            rough = rough / (rough.mean() or 1)
            drift = self._integrals * np.tile(np.sqrt(rough + np.median(rough) + _EVEN_DRIFT), len(_GAUSS))
            of_noise, of_drift = (noise @ noise.T).toarray(), (drift @ drift.T).toarray()
            sizes, turn = eigh(of_drift, of_noise + _RIDGE * np.diag(of_noise.diagonal()), check_finite=False)
            self._sizes, self._turn = np.maximum(sizes / sizes.max(), 0), turn.T
            self._target = self._turn @ (changes @ readings)
        self.count, self._known = len(self._target), np.empty(0)
        #: What the rows are worth.
        self._worth = self.count
        self._weigh(_DRIFTS[len(_DRIFTS) // 4])

    @np.errstate(all="ignore")
    def subtract(self, known: Formula) -> None:
        """Leave only the rest of the equation to find. The known part's constants adjust to each choice of terms."""
        model = _Mapped(known, self)
        values, jacobian = model.jacobian(self.points, model.constants)
        self._target, self._known = self._target - np.nan_to_num(values), jacobian

    def mapped(self, values: np.ndarray) -> np.ndarray:
        """From values at the points, which are the last axis, to rows."""
        columns = values.reshape(-1, values.shape[-1]).T
        return np.asarray(self._turn @ (self._integrals @ columns)).T.reshape(*values.shape[:-1], -1)

    def adapt(self, values: np.ndarray) -> None:
        """Take the drift that is likeliest, if the right side has these values."""
        variances = 1 + _DRIFTS[:, None] * self._sizes
        with np.errstate(all="ignore"):
            squares = np.sum((self._target - self.mapped(values)) ** 2 / variances, axis=1)
            best = np.argmin(self.count * np.log(squares) + np.log(variances).sum(axis=1))
        self._weigh(_DRIFTS[best])
        is_misfit = np.median(variances[best]) * squares[best] > _MISFIT**2 * self.count and len(self._sizes) > 1
        self._worth = min(self.count, _MISFIT_ROWS) if is_misfit else self.count

    @np.errstate(all="ignore")
    def linear(self, values: np.ndarray) -> Linear:
        """For terms with these values."""
        table = (np.vstack([self.mapped(values), self._target]) * self._weights).T
        if len(self._known):
            table = beside(table, (self._known * self._weights).T)
        return Linear(table[:, :-1], table[:, -1], self._worth, self._floor)

    @np.errstate(all="ignore")
    def fitted(self, formula: Formula) -> tuple[Formula, float]:
        """With its best constants; and the length of the residuals and of those constants."""
        model = _Mapped(formula, self)
        rows = Rows(self.points, self._target, self._weights, self._weights, self._weights)
        optima = minimise(
            model, lambda: [rows], _losses.Loss(), model.constants, _STEPS, _TOLERANCE, first_damping=_DAMPING
        )
        if not (squares := optima.losses[0] + self._floor) < math.inf:
            return formula, math.inf
        jacobian = model.jacobian(self.points, optima.constants)[1] * units_of(optima.constants).T * self._weights
        stiffness = np.linalg.svd(np.nan_to_num(jacobian, posinf=0, neginf=0), compute_uv=False)
        length = self._worth * math.log(squares) + constant_lengths(stiffness, self._worth / squares).sum()
        return formula.with_constants(optima.constants[0]), float(length)

    def _weigh(self, drift: float) -> None:
        self._weights = np.ones(self.count) / np.sqrt(1 + drift * self._sizes)
        self._floor = EXACT**2 * (float(np.sum((self._target * self._weights) ** 2)) or 1)


class _Mapped(ParametricModel):
    def __init__(self, formula: Formula, form: WeakForm) -> None:
        super().__init__(formula)
        self.form = form

    def _run(self, program: Program, X: np.ndarray, constants: np.ndarray) -> np.ndarray:
        values = super()._run(program, X, constants)
        values[1:][~np.isfinite(values[1:])] = 0
        return self.form.mapped(values)


def _tests(recording: Recording) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The maps from the readings and from the points, to the two sides of each test."""
    order, unit, steps = recording.layout.order, recording.interval, recording.spanning(1)
    first, h = recording.spanning(order), recording.drive.intervals
    # Of each interval that a test covers, the kernel's height at the points.
    heights = [np.ones(2)] if order == 1 else [_GAUSS, 1 - _GAUSS]
    widths = (recording.t[first + order] - recording.t[first]) / unit / order
    entries, places = [], []
    for offset, height in enumerate(heights):
        for point in range(len(_GAUSS)):
            entries.append(height[point] * h[first + offset] / 2 * unit ** (order - 1))
            places.append(point * len(steps) + np.searchsorted(steps, first + offset))
    tests = np.tile(np.arange(len(first)), len(entries))
    shape = len(first), len(_GAUSS) * len(steps)
    integrals = sparse.csr_array((np.concatenate(entries), (tests, np.concatenate(places))), shape)
    changes = sparse.csr_array(differences(recording, order) * widths[:, None])
    if len(first) <= _MOST_TESTS:
        return changes, integrals
    count = min(max(_MOST_TESTS, len(first) // _ROWS_FOR_A_TEST), _TESTS_OF_LONG, len(first) // 2)
    knots = np.concatenate([[0] * 3, np.linspace(0, 1, count + 2), [1] * 3])
    bumps = BSpline.design_matrix(np.linspace(0, 1, len(first)), knots, 3).T[2:-2]
    return bumps @ changes, bumps @ integrals
