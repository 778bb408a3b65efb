"""A system's constants and starts, fitted by multiple shooting; and its description length."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..formula import Formula
from ..inference import _losses
from ..inference.correlation import longest_run
from ..inference.dataset import Rows
from ..inference.evidence import constant_lengths
from ..inference.model import units_of
from ..inference.optimiser import minimise
from ..search.budget import Budget
from .recording import Recording, sizes_of
from .smoothing import EXACT, deviations_of
from .system import Segments, System
from .terms import Equation

_MOST_STARTS = 96  # numbers that are fitted for the segments' starts
MOST_ROWS = 32_000  # that are simulated
_MOST_CELLS, _USUAL_CONSTANTS, _FEWEST_KEPT = 100_000, 10, 16  # of a Jacobian; the last are rows of a segment
_ROWS_FOR_A_START = 2  # for each state of it: a shorter segment starts from its readings
_NUDGE = 1e-7  # of a constant, for its derivative
_OF_NOISE, _TOLERANCES = 3e-3, (1e-8, 1e-5)  # the integrator's error in a step
_QUIET = 0.2  # the share of the rows whose noise may be less than that which the error is held against
#: A step may be rough below this share of the usual interval, or of the time in which a state crosses its spread.
_SHORT_STEP, _SHORT_OF_MOTION = 1 / 64, 1 / 100
_LONGEST_SHORT = 1.5  # intervals: no step is longer than one
_STEPS_FOR_A_ROW, _SPARE_STEPS = 12, 400  # a system that needs more is stiff, and loses
_DAMPING, _NEGLIGIBLE = 1e-6, 0.02  # the second is a gain in chi-square
#: What a state's readings are worth at the least, however their residuals run together; and while structure is left.
_FEWEST_ROWS, _STRUCTURE_ROWS = 20, 150
_MISFIT = 10.0  # times the most that the noise can be: of such an error, each segment is one reading
# Work, as the search counts it: of a simulation's Python, a kernel's call, a node on a lane, and a Jacobian's cell.
_RUN_WORK, _CALL_WORK, _LANE_WORK, _CELL_WORK = 4000, 0.03, 0.002, 0.15
_ORDER = 5  # of the integrator
_STAGE_CALLS = 6  # for each state, beside the program's own


def segments_of(recording: Recording, length: int, most_rows: int = MOST_ROWS) -> Segments:
    """Of about this many rows. Of a very long record, or of very many runs, they are an evenly spread part."""
    length = min(length, most_rows)
    cuts = [
        np.linspace(run.start, run.stop, max(round((run.stop - run.start) / length), 1) + 1) for run in recording.runs
    ]
    first, ends = (np.concatenate([cut[part] for cut in cuts]).astype(np.intp) for part in (slice(-1), slice(1, None)))
    most = max(most_rows * len(first) // len(recording.t), 1)
    if _fits_starts(recording, ends - first):
        most = min(most, max(_MOST_STARTS // recording.layout.size, 2))
    kept = np.linspace(0, len(first) - 1, min(most, len(first))).round().astype(int)
    return Segments(first[kept], (ends - first)[kept])


def _fits_starts(recording: Recording, counts: np.ndarray) -> bool:
    layout = recording.layout
    return bool(counts.mean() > _ROWS_FOR_A_START * (layout.size / len(layout.states) + layout.discrete))


@dataclass(frozen=True, eq=False)
class Trial:
    """The terms on which systems are compared."""

    recording: Recording
    segments: Segments
    #: A guess at all states in each row, from which the segments start.
    guide: np.ndarray
    #: Of the noise, for each row and measured state.
    deviations: np.ndarray
    budget: Budget
    bounds: Mapping[str, np.ndarray] = field(default_factory=dict)
    #: What each state's readings are worth, as a share of their number.
    worth: np.ndarray | float = 1.0
    #: A factor on the integrator's tolerance.
    slack: float = 1.0

    @cached_property
    def thinned(self) -> tuple[np.ndarray, Segments]:
        """The simulated rows that are compared with the readings, and the segments among those. Of a long record they
        are every so manieth."""
        parameters = _USUAL_CONSTANTS + self.fits_starts * len(self.segments.first) * len(self.scales)
        cells = self.segments.counts.sum() * self.deviations.shape[1] * parameters
        stride = int(min(1 + cells // _MOST_CELLS, max(self.segments.counts.min() // _FEWEST_KEPT, 1)))
        counts = -(-self.segments.counts // stride)
        kept = [place + stride * np.arange(count) for place, count in zip(self.segments.places, counts, strict=True)]
        return np.concatenate(kept), Segments(np.cumsum(counts) - counts, counts)

    @cached_property
    def rows(self) -> np.ndarray:
        return np.asarray(self.segments.rows[self.thinned[0]])

    @cached_property
    def fits_starts(self) -> bool:
        return _fits_starts(self.recording, self.segments.counts)

    @cached_property
    def counted(self) -> np.ndarray:
        """The readings of `rows` that a simulation predicts."""
        counted = np.isfinite(self.recording.measured[self.rows])
        counted[self.thinned[1].first] &= self.fits_starts
        return counted

    @cached_property
    def counts(self) -> np.ndarray:
        """The independent readings that each state's are worth."""
        return np.asarray(self.counted.sum(axis=0) * self.worth)

    @cached_property
    def table(self) -> Rows:
        """The readings, row after row, for the optimiser."""
        shares = self.counts / np.maximum(self.counted.sum(axis=0), 1)
        weights = (self.counted * np.sqrt(shares) / self.deviations[self.rows]).ravel()
        return Rows(
            np.empty((0, 0)), np.nan_to_num(self.recording.measured[self.rows]).ravel(), weights, weights, weights
        )

    @cached_property
    def floors(self) -> np.ndarray:
        """For each state, the weighted squares of errors that are the integrator's own."""
        weights = self.table.sqrt_weights.reshape(self.counted.shape)
        return np.asarray(np.sum((weights * EXACT * self.recording.spreads) ** 2, axis=0))

    @cached_property
    def scales(self) -> np.ndarray:
        return sizes_of(self.guide)

    @cached_property
    def tolerance(self) -> float:
        noise = np.min(np.quantile(self.deviations, _QUIET, axis=0) / self.recording.spreads)
        return self.slack * float(np.clip(_OF_NOISE * noise, *_TOLERANCES))

    @cached_property
    def short_step(self) -> float:
        rows, interval = self.recording.spanning(1), self.recording.interval
        rates = (self.guide[rows + 1] - self.guide[rows]) / self.recording.drive.intervals[rows, None] / self.scales
        fastest = np.sqrt(np.mean(rates**2, axis=0)).max()
        return float(
            np.clip(_SHORT_OF_MOTION / fastest if fastest else 0, _SHORT_STEP * interval, _LONGEST_SHORT * interval)
        )

    def fit(self, equations: Sequence[Equation], steps: int, starts: np.ndarray | None = None) -> Fit | None:
        """After so many steps of the optimiser. None if the system blows up or is stiff."""
        model = Simulation(self, System(self.recording.layout, equations), starts)
        parameters = model.parameters[None]
        if not np.isfinite(model.values(self.table.X, parameters)).all():
            return None
        tolerance, deadline = _NEGLIGIBLE / self.counts.sum(), self.budget.deadline
        optima = minimise(
            model, lambda: [self.table], _losses.Loss(), parameters, steps, tolerance, deadline, first_damping=_DAMPING
        )
        return model.at(optima.constants[0], bool(optima.converged[0]))


class Simulation:
    """The segments' runs as a model for the optimiser. Its parameters are the constants, and then the starts."""

    def __init__(self, trial: Trial, system: System, starts: np.ndarray | None = None) -> None:
        self.trial, self.system = trial, system
        self.starts = trial.guide[trial.segments.first] if starts is None else starts
        self.parameters = np.concatenate([system.constants, self.starts.ravel() if trial.fits_starts else []])
        self.count = len(self.parameters)
        self.low, self.high = np.outer([-np.inf, np.inf], np.ones(self.count))
        for place, label in enumerate(system.labels):
            self.low[place], self.high[place] = trial.bounds.get(label or "", (-np.inf, np.inf))
        #: A copy is run for each constant, and for each state of the starts.
        self._copies = 1 + len(system.constants) + trial.fits_starts * len(trial.scales)
        self._integrator = system.integrator(trial.recording.drive, trial.segments, trial.scales, self._copies)
        self._runs: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}

    def values(self, X: np.ndarray, constants: np.ndarray) -> np.ndarray:
        return self._run(constants.ravel())[0][None, :, : self.trial.counted.shape[1]].reshape(1, -1)

    def jacobian(self, X: np.ndarray, constants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slopes, count, segments = self._run(constants.ravel())[1], len(self.system.constants), self.trial.thinned[1]
        slopes = slopes[:, :, : self.trial.counted.shape[1]]
        jacobian = np.zeros((self.count, *slopes.shape[1:]))
        jacobian[:count] = slopes[:count]
        size = len(slopes) - count
        for segment, (place, rows) in enumerate(zip(*segments, strict=True) if size else ()):
            own = slice(count + segment * size, count + (segment + 1) * size)
            jacobian[own, place : place + rows] = slopes[count:, place : place + rows]
        self.trial.budget.work += _CELL_WORK * jacobian.size
        return self.values(X, constants), jacobian.reshape(self.count, 1, slopes.shape[1] * slopes.shape[2])

    @np.errstate(all="ignore")
    def at(self, parameters: np.ndarray, converged: bool = False) -> Fit:
        trial, count = self.trial, len(self.system.constants)
        predicted, jacobian = self.jacobian(trial.table.X, parameters)
        states, slopes = self._run(parameters)
        growth = np.abs(slopes[count:] * trial.scales[: len(slopes) - count, None, None] / trial.scales).max(initial=1)
        residuals = (trial.table.y - predicted[0]) * trial.table.sqrt_weights
        return Fit(
            trial,
            self.system.equations_with(parameters[:count]),
            parameters[:count],
            states,
            residuals.reshape(trial.counted.shape),
            jacobian[:, 0] * trial.table.sqrt_weights,
            float(growth),
            converged,
        )

    @np.errstate(all="ignore")
    def _run(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """All states in each row; and their derivatives by each constant, and by each state of the row's own start."""
        if (key := parameters.tobytes()) in self._runs:
            return self._runs[key]
        trial, count, integrator = self.trial, len(self.system.constants), self._integrator
        sizes = np.maximum(np.abs(parameters[:count]), np.abs(units_of(self.system.constants)))
        nudges = _NUDGE * np.concatenate([sizes, trial.scales])
        moves = np.eye(self._copies, len(nudges), -1) * nudges
        starts = parameters[count:].reshape(self.starts.shape) if trial.fits_starts else self.starts
        before = integrator.evaluations
        runs = integrator.run(
            starts + moves[:, None, count:],
            parameters[:count] + moves[:, :count],
            trial.tolerance,
            trial.short_step,
            int((_STEPS_FOR_A_ROW * trial.segments.counts.max() + _SPARE_STEPS) / trial.slack ** (1 / _ORDER)),
        )[:, trial.thinned[0]]
        calls = (integrator.evaluations - before) * (self.system.size + _STAGE_CALLS * len(trial.scales))
        trial.budget.work += _RUN_WORK + calls * (_CALL_WORK + _LANE_WORK * self._copies * len(starts))
        slopes = (runs[1:] - runs[0]) / nudges[: self._copies - 1, None, None]
        slopes[~np.isfinite(slopes)] = 0
        self._runs = dict([*self._runs.items()][-1:]) | {key: (runs[0], slopes)}
        return self._runs[key]


@dataclass(frozen=True, eq=False)
class Fit:
    trial: Trial
    equations: tuple[Equation, ...]
    constants: np.ndarray
    #: All states, in the trial's rows.
    states: np.ndarray
    #: These two are weighted. The Jacobian has a row for each constant, and then for the starts.
    residuals: np.ndarray
    jacobian: np.ndarray
    #: The most that an error in a start grows by.
    growth: float
    converged: bool

    @property
    def formulas(self) -> tuple[Formula, ...]:
        return tuple(equation.limited for equation in self.equations)

    @property
    def starts(self) -> np.ndarray:
        return self.states[self.trial.thinned[1].first]

    @cached_property
    def variances(self) -> np.ndarray:
        """Of each state's weighted residuals."""
        with np.errstate(over="ignore"):
            return np.maximum(np.sum(self.residuals**2, axis=0), self.trial.floors) / self.trial.counts

    @property
    def is_exact(self) -> bool:
        return bool((self.variances <= self.trial.floors / self.trial.counts).all())

    @cached_property
    def deviance(self) -> float:
        return float(self.trial.counts @ np.log(self.variances))

    @cached_property
    def standardised(self) -> np.ndarray:
        """The Jacobian in units of each state's noise."""
        return np.asarray(self.jacobian / np.tile(np.sqrt(self.variances), len(self.residuals)))

    @cached_property
    def units(self) -> np.ndarray:
        """The plausible range of each parameter: a constant's own size, and a state's spread."""
        starts = np.tile(self.trial.scales, len(self.starts) * self.trial.fits_starts)
        return np.concatenate([np.abs(units_of(self.constants)), starts])

    @cached_property
    @np.errstate(all="ignore")
    def length(self) -> float:
        """Of the residuals, the constants and the starts."""
        if not np.isfinite(scaled := self.standardised * self.units[:, None]).all():
            return math.inf
        return self.deviance + float(constant_lengths(np.linalg.svd(scaled.T, compute_uv=False), 1.0).sum())

    @cached_property
    def predicted(self) -> np.ndarray:
        """All states in each row of the record; NaN in those that no segment covers."""
        predicted = np.full(self.trial.guide.shape, np.nan)
        predicted[self.trial.rows] = self.states
        return predicted

    @cached_property
    def errors(self) -> np.ndarray:
        """The root mean square of each state's residuals."""
        trial = self.trial
        errors = trial.recording.measured[trial.rows] - self.states[:, : trial.counted.shape[1]]
        with np.errstate(over="ignore"):
            return np.sqrt(np.sum(errors**2, axis=0, where=trial.counted) / np.maximum(trial.counted.sum(axis=0), 1))

    @property
    def surprise(self) -> float:
        """The length for each reading, in terms that do not depend on the trial's segments and weights."""
        spreads = self.trial.recording.spreads
        fitted = (self.length - self.deviance) / self.trial.counts.sum()
        return float(2 * np.log(np.maximum(self.errors / spreads, EXACT)).mean() + fitted)

    @property
    def unbiased_variances(self) -> np.ndarray:
        """Of a reading, in units of its deviation, allowing for what was fitted."""
        counted = self.trial.counted.sum()
        return np.asarray(self.variances * counted / max(counted - len(self.jacobian), 1))

    def structure_length(self, structure: float) -> float:
        """What errors above this share of a spread add, since against those the readings are worth more."""
        trial = self.trial
        more = np.maximum(np.minimum(trial.counted.sum(axis=0), _STRUCTURE_ROWS) - trial.counts, 0)
        return float(2 * more @ np.log(np.maximum(self.errors / (structure * trial.recording.spreads), 1)))

    def noise(self, structure: float) -> tuple[np.ndarray, np.ndarray]:
        """The deviations and the worth that the residuals show. Above this share of a spread they are structure."""
        recording, deviations, worth = self.trial.recording, [], []
        for state, counted in enumerate(self.trial.counted.T):
            rows, readings = self.trial.rows[counted], recording.measured[:, state]
            predicted = np.full(len(readings), np.nan)
            predicted[rows] = self.predicted[rows, state]
            is_misfit = self.errors[state] > max(_MISFIT * recording.jitter[state], EXACT * recording.spreads[state])
            if is_misfit:  # which says nothing of how the noise grows
                deviations.append(np.full(len(readings), self.errors[state]))
            else:
                deviations.append(deviations_of(readings, predicted, recording.spreads[state]))
            residuals = (readings - predicted)[rows] / deviations[-1][rows]
            run = longest_run(residuals, predicted[rows], Rows(rows, rows, rows, rows, rows), ())
            fewest = _STRUCTURE_ROWS if self.errors[state] > structure * recording.spreads[state] else _FEWEST_ROWS
            count = len(rows) / run.length
            if is_misfit:
                count = min(count, len(self.starts))
            worth.append(1 if self.is_exact else min(max(count, fewest) / len(rows), 1))
        return np.transpose(deviations), np.array(worth)
