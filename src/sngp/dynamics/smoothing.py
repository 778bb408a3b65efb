"""A smooth curve through the readings, and the size of their noise. It only serves to propose equations."""

from __future__ import annotations

import math
from functools import cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.interpolate import make_interp_spline
from scipy.linalg import LinAlgError, cho_solve_banded, cholesky_banded
from scipy.ndimage import gaussian_filter1d

from ..formula import Formula
from ..inference.dataset import Rows
from ..inference.noise import Noise
from ..inference.noise_fit import fit_noise
from ..nodes import Variable
from .recording import Recording, filled

_PENALISED = 3  # the derivative
_STRENGTHS = 10.0 ** np.arange(-3, 13, 1.0)
_LONG = 10_000  # rows, from which the likeliest strength is found by walking to it, and not by trying all
_ADAPTATIONS, _ADAPTATION_ROWS, _LEAST_ROUGHNESS = 3, 3.0, 1e-5
_ADAPTATION_LENGTH = 10.0  # the deviance that a penalty which varies along the run must gain
#: A state that loses more than this share of its spread is also tried with hardly any smoothing, and this noise.
_DOUBTFUL, _LIGHT_NOISE, _LIGHT_FLOOR = 0.2, 0.03, 0.5
_MISSING = 1e-8  # the weight of a reading that is only interpolated
_DEGREE = 5  # of the spline that gives the slopes
_NOISE_ROWS = 1024
_LEAST_FLOOR = 1e-4  # of the largest reading
_CROSSING = 0.5  # of a step's change: a reading that happens to lie near zero must not take all the weight
#: Of a state's spread. A smaller error is the integrator's own.
EXACT = 1e-6
_DRAWS = 12  # of noise, whose slopes give those of the readings their errors
_BIAS = 0.05  # of a slope's second difference: the error of a curve that bends between the readings
_PREDICTED = Formula([Variable(0)], ["predicted"])


class Curve(NamedTuple):
    """All states at each row, and their rates; in discrete time, their next values."""

    values: np.ndarray
    rates: np.ndarray


def deviations_of(readings: np.ndarray, predicted: np.ndarray, spread: float) -> np.ndarray:
    """The noise of each reading of a state, by the noise model that fits its residuals."""
    known = np.flatnonzero(np.isfinite(readings - predicted))
    predicted = np.where(np.isfinite(predicted), predicted, readings)
    few = known[:: 1 + len(known) // _NOISE_ROWS]
    growth, ones = np.ones(len(readings)), np.ones(len(few))
    if np.abs(readings - predicted)[known].max() > EXACT * spread:
        floor = fit_noise([_PREDICTED], Rows(predicted[few, None], readings[few], ones, ones, few), None).floor
        noise = Noise(floor=max(floor, _LEAST_FLOOR * np.abs(readings[known]).max()))
        sizes = np.hypot(predicted, _CROSSING * np.nan_to_num(np.gradient(predicted)))
        sizes = np.maximum(sizes, np.nan_to_num(np.abs(readings)) / 2)  # where the prediction is far too small
        growth = np.nan_to_num(noise.growth(sizes, sizes), nan=1)
    return np.maximum(growth * np.sqrt(np.mean(((readings - predicted) / growth)[known] ** 2)), EXACT * spread)


def differences(recording: Recording, order: int) -> sparse.csr_array:
    """Divided differences, a row for each of `recording.spanning(order)`, with time in usual intervals."""
    first = recording.spanning(order)
    rows = first + np.arange(order + 1)[:, None]
    t = (recording.t[rows] - recording.t[first]) / recording.interval
    entries = math.factorial(order) / np.array(
        [(own - np.delete(t, k, axis=0)).prod(axis=0) for k, own in enumerate(t)]
    )
    starts = np.arange(len(first) + 1) * (order + 1)
    return sparse.csr_array((entries.T.ravel(), rows.T.ravel(), starts), (len(first), len(recording.t)))


def roughness(recording: Recording, rates: np.ndarray) -> np.ndarray:
    """The squared second differences of a rate, spread over the rows that they come from."""
    second = differences(recording, 2)
    second.data[:] = np.tile([1, -2, 1], second.shape[0])
    return np.asarray(abs(second).T @ (second @ rates) ** 2 / 4)


class _Smoothed(NamedTuple):
    #: Minus twice the log of the restricted likelihood.
    length: float
    values: np.ndarray
    factor: np.ndarray
    weights: np.ndarray
    variance: float


class Smoother:
    """Whittaker's smoother for one state. Its strength is the likeliest, and gives way where the state turns fast."""

    def __init__(self, recording: Recording, state: int, lightly: bool = False) -> None:
        """`lightly` is for a state that may move too fast for its readings, and so look like noise."""
        self.recording, self._differences = recording, differences(recording, _PENALISED)
        readings, spread = recording.measured[:, state], recording.spreads[state]
        self.known = np.isfinite(readings)
        runs = [np.arange(run.start, run.stop) for run in recording.runs]
        self.readings = filled(recording.t, readings[:, None], runs, [""], 1)[:, 0]
        growth, stiffness = np.ones(len(readings)), np.ones(self._differences.shape[0])
        self._strengths = _STRENGTHS[:1] if lightly else _STRENGTHS
        #: Of the strength that was last the likeliest.
        self._place = len(self._strengths) // 2
        best = self._likeliest(self.readings, growth, stiffness)
        if lightly:
            growth = np.hypot(self.readings / spread, _LIGHT_FLOOR)
            best = best._replace(variance=(_LIGHT_NOISE * spread) ** 2)
        elif len(stiffness) > _PENALISED:
            for adaptation in range(_ADAPTATIONS):
                if adaptation < 2:  # by then the shape of the noise has settled
                    growth = deviations_of(readings, best.values, spread)
                    best = self._likeliest(self.readings, growth := growth / growth.mean(), stiffness)
                local = gaussian_filter1d((self._differences @ best.values) ** 2, _ADAPTATION_ROWS)
                trial = 1 / (local / (local.mean() or 1) + _LEAST_ROUGHNESS)
                adapted = self._likeliest(self.readings, growth, trial)
                if adapted.length > best.length - _ADAPTATION_LENGTH:
                    break
                best, stiffness = adapted, trial
        self._best, self._growth, self.values = best, growth, best.values
        self.deviations = np.maximum(growth * math.sqrt(best.variance), EXACT * spread)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Other values, or columns of them, smoothed as the readings were."""
        return np.asarray(cho_solve_banded((self._best.factor, False), (values.T * self._best.weights).T))

    def trend(self, residuals: np.ndarray) -> np.ndarray:
        """What is smooth in a simulation's residuals."""
        return self._likeliest(residuals, self._growth, np.ones(self._differences.shape[0])).values

    def slope_variances(self, slopes: np.ndarray) -> np.ndarray:
        """Of the highest derivative, from the noise and from the curve's bends."""
        draws = np.random.default_rng(0).normal(size=(len(slopes), _DRAWS)) * self.deviations[:, None]
        noise = np.mean(derivatives(self.recording, self(draws))[-1] ** 2, axis=1)
        variances = gaussian_filter1d(noise, 1) + _BIAS**2 * roughness(self.recording, slopes)
        return np.asarray(variances + np.median(variances) / 2)

    @np.errstate(all="ignore")
    def _likeliest(self, y: np.ndarray, growth: np.ndarray, stiffness: np.ndarray) -> _Smoothed:
        weights, matrix, count = np.where(self.known, growth**-2.0, _MISSING), self._differences, len(stiffness)
        rough = _Smoothed(math.inf, y, np.sqrt(weights)[None], weights, 0.0)
        if not count:
            return rough
        stiffness = stiffness / np.exp(np.log(stiffness).mean())
        penalty = matrix.T @ (matrix * stiffness[:, None])
        bands = np.array([np.pad(penalty.diagonal(k), (k, 0)) for k in range(_PENALISED, -1, -1)])
        freedom, centre = max(count - np.sum(~self.known), 1), y.mean()

        @cache
        def smoothed(place: int) -> _Smoothed:
            strength = self._strengths[place]
            system = strength * bands
            system[-1] += weights
            try:
                factor = cholesky_banded(system, check_finite=False)
            except LinAlgError:
                return rough
            values = centre + cho_solve_banded((factor, False), weights * (y - centre), check_finite=False)
            total = weights @ (y - values) ** 2 + strength * stiffness @ (matrix @ values) ** 2
            length = freedom * np.log(total) + 2 * np.log(factor[-1]).sum() - count * math.log(strength)
            return _Smoothed(length, values, factor, weights, total / freedom) if length < math.inf else rough

        places = range(len(self._strengths))
        reach = 1 if count > _LONG else len(places)
        while True:
            near = places[max(self._place - reach, 0) : self._place + reach + 1]
            sound = takewhile(lambda place: smoothed(place) is not rough, near)  # past a failure, all is rounding
            before, self._place = self._place, min(sound, key=lambda place: smoothed(place).length, default=near[0])
            if self._place == before:
                return smoothed(before)


class Smoothed:
    """What the readings alone say of all states. In discrete time nothing is smoothed."""

    def __init__(self, recording: Recording, smoothers: list[Smoother] | None = None) -> None:
        self.recording = recording
        if recording.layout.discrete:
            self.smoothers = []
            self.curve = Curve(recording.readings, np.roll(recording.readings, -1, axis=0))
            self.readings, self.deviations = recording.measured, recording.spreads * np.ones_like(recording.measured)
        else:
            self.smoothers = smoothers or [Smoother(recording, state) for state in range(len(recording.layout.states))]
            self.curve = curve_through(recording, np.transpose([one.values for one in self.smoothers]))
            #: With the gaps filled.
            self.readings = np.transpose([one.readings for one in self.smoothers])
            self.deviations = np.transpose([one.deviations for one in self.smoothers])

    def versions(self) -> list[Smoothed]:
        """Itself; and, if a state may have been smoothed away, another that keeps to its readings."""
        smoothers = [
            Smoother(self.recording, state, lightly=True)
            if np.std(one.readings - one.values) > _DOUBTFUL * spread
            else one
            for state, (one, spread) in enumerate(zip(self.smoothers, self.recording.spreads, strict=False))
        ]
        return [self] if smoothers == self.smoothers else [self, Smoothed(self.recording, smoothers)]


def derivatives(recording: Recording, values: np.ndarray) -> list[np.ndarray]:
    """Smooth values, and their derivatives up to the system's order."""
    found = [values, *(np.empty_like(values) for _ in range(recording.layout.order))]
    for run in recording.runs:
        t = recording.t[run] - recording.t[run.start]
        spline = make_interp_spline(t, values[run], _DEGREE if len(t) > _DEGREE else min(len(t) - 1, 3))
        for order in range(1, len(found)):
            found[order][run] = spline(t, order)
    return found


def curve_through(recording: Recording, values: np.ndarray) -> Curve:
    """From smooth values of the measured states."""
    found = derivatives(recording, values)
    return Curve(np.hstack(found[:-1]), np.hstack(found[1:]))
