"""The pick among the fitted systems, its standard errors and rivals, and what the user should know."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from ..inference.digits import to_digits
from ..inference.optimiser import RANK_TOLERANCE
from ..inference.outcome import NamedConstant
from .discovery import Candidate, Discovery
from .exports import differences
from .result import RivalSystem
from .shooting import Fit, Simulation
from .system import Segments, System

_RULED_OUT, _MOST_RIVALS, _SAME_DEVIANCE = 16.0, 8, 0.05
_PROBES, _PROBE_ROWS = 8, 256  # starts that were not recorded, and how far they are run
_BEYOND = 0.5  # of a state's range, by which they may lie outside it
_PROBE_TOLERANCE, _PROBE_SHORT_STEP, _PROBE_STEPS = 1e-4, 1 / 16, 4
#: For a system that blows up from all of those starts. Few that anybody measures do.
_UNBOUNDED_LENGTH = 8.0
_CLOSE_RIVAL = 8.0
_PARTED, _OFTEN = 0.1, 0.25  # of a run's variance; and of the starts
_LOOSE = 0.01
_OF_ERROR = 0.05  # of a constant's error if all others were known: its last digit
_EXACT_SLACK, _EXACT_STEPS = 1e-3, 4
_EXACT_ERRORS, _LAST_DIGIT = 20, 1e-10  # an exact fit's errors are no noise, and so far exceed its standard errors
_LOOSE_DIGITS, _MOST_DIGITS = 8, 16
_POOR_FIT = 0.5  # R²
_FEW_ROWS_WORTH = 0.5


def conclude(discovery: Discovery) -> dict[str, Any]:
    """The fields of the result."""
    rivals = _distinct(discovery.candidates)
    runs = [_probed(rival.fit, rivals[0].fit) for rival in rivals] if len(rivals) > 1 else [np.zeros((1, 1, 1))]
    lengths = np.array([rival.length for rival in rivals])
    lengths += [_UNBOUNDED_LENGTH * np.isnan(run).any(axis=(1, 2)).mean() for run in runs]
    order = np.argsort(lengths, kind="stable").tolist()
    lengths -= lengths.min()
    weights = np.exp(-lengths / 2)
    fits = [_shortened(rivals[order[0]].fit), *(rivals[place].fit for place in order[1:])]
    pick, trial = fits[0], fits[0].trial
    system = System(trial.recording.layout, pick.equations)
    errors, loose = _standard_errors(pick)
    r2 = 1 - (pick.errors / trial.recording.spreads) ** 2
    close = [fit for fit, place in zip(fits, order, strict=True) if _parts(runs[order[0]], runs[place], lengths[place])]
    notes = list(_notes(pick, system, r2, loose, close))
    return {
        "formulas": pick.formulas,
        "standard_errors": tuple(tuple(errors[places].tolist()) for places in system.places),
        "constants": tuple(
            NamedConstant(label, value, error, None)
            for label, value, error in zip(system.labels, pick.constants.tolist(), errors.tolist(), strict=True)
            if label
        ),
        "rivals": tuple(
            RivalSystem(fit.formulas, float(weights[place] / weights.sum()))
            for fit, place in zip(fits, order, strict=True)
        ),
        "errors": tuple(pick.errors.tolist()),
        "r2": tuple(r2.tolist()),
        "start": tuple(pick.starts[0].tolist()),
        "rows": int(trial.segments.counts.sum()),
        "horizon": int(trial.segments.counts.max()),
        "interval": trial.recording.interval,
        "scales": tuple(trial.scales.tolist()),
        "notes": tuple(notes),
    }


def _distinct(candidates: Sequence[Candidate]) -> list[Candidate]:
    """One system can be written in many ways; the shortest stands for them."""
    found = [candidates[0]]
    for one in candidates[1:]:
        is_new = all(abs(one.fit.deviance - other.fit.deviance) > _SAME_DEVIANCE for other in found)
        if is_new and one.length < found[0].length + _RULED_OUT and len(found) < _MOST_RIVALS:
            found.append(one)
    return found


def _probed(fit: Fit, reference: Fit) -> np.ndarray:
    """Runs from starts around the reference's states, by start, row and measured state. None changes a state's sign."""
    trial, layout = fit.trial, fit.trial.recording.layout
    low, high = reference.states.min(axis=0), reference.states.max(axis=0)
    reach = _BEYOND * (high - low)
    below = np.where(low > 0, np.maximum(low - reach, low / 2), low - reach)
    above = np.where(high < 0, np.minimum(high + reach, high / 2), high + reach)
    shares = np.random.default_rng(0).permuted(np.tile(np.linspace(0, 1, _PROBES), (len(low), 1)), axis=1).T
    if layout.discrete:  # the lags are the same states, at rest
        shares = np.tile(shares[:, : len(layout.states)], layout.lags + 1)
    longest = trial.segments.counts.argmax()
    rows = min(int(trial.segments.counts[longest]), _PROBE_ROWS)
    system = System(layout, fit.equations)
    integrator = system.integrator(
        trial.recording.drive, Segments(trial.segments.first[longest, None], np.array([rows], np.intp)), trial.scales
    )
    limits = _PROBE_TOLERANCE, _PROBE_SHORT_STEP * trial.recording.interval, _PROBE_STEPS * _PROBE_ROWS
    runs = np.array(
        [integrator.run(start, system.constants[None], *limits)[0] for start in below + shares * (above - below)]
    )
    return np.where(np.isfinite(runs), runs, np.nan)[:, :, : len(layout.states)]


@np.errstate(all="ignore")
def _parts(run: np.ndarray, other: np.ndarray, length: float) -> bool:
    """Whether a rival that is about as likely goes elsewhere."""
    gaps = np.mean((run - other) ** 2, axis=1).sum(axis=1) / run.var(axis=1).sum(axis=1)
    one_fails = np.isnan(run).any(axis=(1, 2)) != np.isnan(other).any(axis=(1, 2))
    return bool(length < _CLOSE_RIVAL and np.mean((gaps > _PARTED) | one_fails) >= _OFTEN)


@np.errstate(all="ignore")
def _shortened(fit: Fit) -> Fit:
    """Without the digits that change no run. An exact fit is first made as exact as the integrator can."""
    if fit.is_exact:
        fit = replace(fit.trial, slack=_EXACT_SLACK).fit(fit.equations, _EXACT_STEPS, fit.starts) or fit
        attained = math.sqrt(np.sum(fit.residuals**2) / fit.trial.floors.sum())
        allowed = np.maximum(_EXACT_ERRORS * attained * _standard_errors(fit)[0], _LAST_DIGIT * np.abs(fit.constants))
    else:
        allowed = _OF_ERROR / np.linalg.norm(fit.standardised[: len(fit.constants)], axis=1)
    trial, short = fit.trial, list(map(_within, fit.constants.tolist(), allowed.tolist()))
    model = Simulation(trial, System(trial.recording.layout, fit.equations), fit.starts)
    parameters = np.clip(np.concatenate([short, model.parameters[len(short) :]]), model.low, model.high)
    shortened = model.at(parameters)
    return shortened if shortened.deviance < fit.deviance + 1 else fit


def _within(value: float, allowed: float) -> float:
    versions = (to_digits(value, digits) for digits in range(1 if allowed < math.inf else _LOOSE_DIGITS, _MOST_DIGITS))
    return next((version for version in versions if abs(version - value) <= allowed), value)


@np.errstate(all="ignore")
def _standard_errors(fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """Of the constants, with the starts unknown too; and whether each can move without changing the run."""
    count, rows = len(fit.constants), fit.trial.counts.sum()
    jacobian = np.nan_to_num(fit.standardised, posinf=0, neginf=0)
    scales = np.nan_to_num(1 / np.linalg.norm(jacobian, axis=1), posinf=0)
    _, sizes, directions = np.linalg.svd(jacobian.T * scales, full_matrices=False)
    known = sizes > math.sqrt(RANK_TOLERANCE)  # the derivatives are differences, and have half of the digits
    errors = np.linalg.norm(directions[known] / sizes[known, None], axis=0) * scales
    errors *= math.sqrt(rows / max(rows - known.sum() * rows / fit.trial.counted.sum(), 1))
    loose = np.abs(directions[~known]).max(axis=0, initial=0) > _LOOSE
    return np.where(loose, math.inf, errors)[:count], loose[:count]


def _notes(pick: Fit, system: System, r2: np.ndarray, loose: np.ndarray, close: Sequence[Fit]) -> Iterator[str]:
    trial, layout = pick.trial, system.layout
    if close:
        other = differences(layout, pick.formulas, close[0].formulas)
        subject = "One trajectory cannot" if len(trial.recording.runs) == 1 else "These runs do not"
        yield (
            f"{subject} settle the law: {other} fits about as well, and goes elsewhere from other starts. "
            "Record a run from another start."
        )
    if loose.any():
        named = [repr(label) for label in compress(system.labels, loose) if label]
        yield f"The readings do not determine {', '.join(named) or 'all of the constants'}."
    for label, value in zip(system.labels, pick.constants, strict=True):
        if label and value in trial.bounds[label]:
            yield f"The constant {label!r} is at its bound, which its standard error ignores."
    if poor := list(compress(layout.states, r2 < _POOR_FIT)):
        yield f"The simulation explains less than half of the variance of {', '.join(map(repr, poor))}."
    elif np.min(trial.worth) < _FEW_ROWS_WORTH:
        yield "The residuals run together, so the equations leave something out. The standard errors allow for that."
    if trial.segments.counts.max() < np.diff(trial.recording.edges).max():
        yield (
            f"The simulation starts anew every {trial.segments.counts.max():,} readings. The system may be chaotic, or "
            "the equations not exact enough to follow it further."
        )
