"""The end of every fit: refine what was proposed, select, and say how far the pick can be trusted."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from .._program import Program
from ..formula import graph
from .correlation import Run
from .dataset import Dataset
from .evidence import SOLE_SUPPORT, Candidate
from .likelihood import measure
from .noise import Noise
from .outcome import Entry, Holdout, Rival
from .refinement import Proposer, refine
from .selection import TEMPERATURE, Selection, select, weights_of
from .transfer import on_new_levels
from .uncertainty import Uncertainty, estimate, expected_error

_LEAST_WEIGHT = 0.01  # of a rival that is listed, or mixed into the intervals
_LOOSENED_SHARE = 0.5  # of the pick's weight in the intervals, for its form with the simple numbers free
_TRIAL_POINTS = 512
_REACH = 0.25  # of each column's range: how far past the rows a new measurement is sought
_LISTED_ROWS = 8
_ROWS_FOR_SUPPORT = 4  # for each constant; with fewer, it is no news that a row matters much


@dataclass(frozen=True)
class Checks:
    """What the user asked of the pick."""

    #: Rows that choose it.
    validation: Dataset | None = None
    #: Rows that it is only measured on.
    holdout: Dataset | None = None
    tolerance: float | None = None
    #: The column of the groups, if those that are held out are whole.
    whole_groups: int | None = None


def conclude(
    proposer: Proposer, started: float, deadline: float = math.inf, checks: Checks = Checks()
) -> dict[str, Any]:
    """The fields of an `Outcome`."""
    candidates = refine(proposer, deadline)
    if not candidates:
        raise ValueError("no formula that complies was found, not even a constant")
    selection = select(candidates, proposer, deadline, checks.validation, checks.tolerance)
    pick, likelihood = selection.pick, proposer.likelihood
    data, run = likelihood.data, likelihood.run(pick.formula)
    uncertainty = _uncertainty(selection, run, proposer.searched) if proposer.assessed else None
    own = proposer.account(selection.front, pick, uncertainty.standard_errors if uncertainty else ())
    likely = weights_of(selection.rivals)[1:] >= _LEAST_WEIGHT
    rivals = [selection.rivals[0], *compress(selection.rivals[1:], likely.tolist())]
    weights, outliers = weights_of(rivals).tolist(), likelihood.outliers()
    reweighted = likelihood.noise.weighs and data.fits_noise
    fields = {
        "front": tuple(Entry(one.formula, one.fit.loss + data.perfect_loss) for one in selection.front),
        "pick": selection.front.index(pick),
        "loss_name": "weighted" if reweighted else data.loss.name,
        "r2": math.nan if data.loss.named("logistic") else pick.fit.r2,
        "rows": data.count - len(outliers) * data.drops_outliers,
        "paper_size": pick.formula.distinct_nodes,
        "uncertainty": uncertainty,
        "chi2": None if data.sigma is None else pick.fit.squared_error * pick.fit.weight * data.heaviest,
        "rivals": tuple(
            Rival(one.formula, one.fit.loss + data.perfect_loss, weight)
            for (one, _), weight in zip(rivals, weights, strict=True)
        ),
        "next_measurement": _next_measurement([one for one, _ in rivals], weights, uncertainty),
        "noise": _noise_found(pick, run, outliers) if data.fits_noise else (),
        "outliers": tuple(outliers),
        "holdout": checks.holdout and _held_out(pick, checks.holdout, checks.whole_groups),
        "noise_model": likelihood.noise if reweighted else Noise(),
    }
    notes = (*own.get("notes", ()), *_notes(pick, run, outliers, checks.tolerance, proposer.searched))
    return fields | own | {"notes": notes, "seconds": time.perf_counter() - started}


def _uncertainty(selection: Selection, run: Run, searched: bool) -> Uncertainty | None:
    pick, loose = selection.pick, selection.loosened
    if (own := estimate(pick, run)) is None:
        return None
    weights = weights_of(selection.rivals, TEMPERATURE).tolist()
    others = [
        (estimate(one, run), weight)
        for (one, _), weight in zip(selection.rivals[1:], weights[1:], strict=True)
        if weight >= _LEAST_WEIGHT
    ]
    alternatives = [found.alternative(weight) for found, weight in others if found]
    error, errors = expected_error(pick, alternatives, searched), own.standard_errors
    if loose is not None:
        alternatives.append(loose.estimate.alternative(_LOOSENED_SHARE * weights[0]))
        shifts = np.delete(loose.estimate.candidate.formula.constants, loose.places) - pick.formula.constants
        errors = np.maximum(errors, np.hypot(np.delete(loose.estimate.standard_errors, loose.places), shifts))
    return Uncertainty(
        expected_error=error,
        **asdict(own.scatter),
        degrees_of_freedom=own.degrees_of_freedom,
        covariance_root=own.alternative(1).covariance_root,
        standard_errors=tuple(errors.tolist()),
        snapped=loose.numbers if loose else (),
        alternatives=tuple(alternatives),
    )


@np.errstate(all="ignore")
def _next_measurement(
    rivals: Sequence[Candidate], weights: Sequence[float], uncertainty: Uncertainty | None
) -> tuple[tuple[str, float], ...]:
    """The inputs at which the rivals differ most against the noise: among the rows, or a little past them."""
    if len(rivals) < 2 or any(one.formula.varies for one in rivals):
        return ()
    X, names = rivals[0].likelihood.rows.X, rivals[0].formula.names
    columns = sorted({column for one in rivals for column in graph.columns(one.formula.nodes)})
    least, most = X[:, columns].min(0), X[:, columns].max(0)
    low, high = least - _REACH * (most - least), most + _REACH * (most - least)
    low = np.where((least >= 0) & (low <= 0), least * (1 - _REACH), low)  # a column of one sign keeps it
    high = np.where((most <= 0) & (high >= 0), most * (1 - _REACH), high)
    points = np.random.default_rng(0).uniform(low, high, (_TRIAL_POINTS, len(columns)))
    values = np.array([Program(graph.narrowed(one.formula.nodes, columns))(points) for one in rivals])
    noise = 1 if uncertainty is None or not uncertainty.noise else uncertainty.variance(values[0])
    # A wild rival must not decide alone, so each counts by the log of its distance from the pick.
    gaps = np.nan_to_num(weights @ np.log1p((values - values[0]) ** 2 / noise), posinf=0)
    best = points[gaps.argmax()].tolist()
    return tuple((names[column], value) for column, value in zip(columns, best, strict=True))


def _noise_found(pick: Candidate, run: Run, outliers: Sequence[int]) -> tuple[str, ...]:
    noise = pick.likelihood.noise if pick.formula.variables else replace(pick.likelihood.noise, floor=math.inf)
    kinds = ["rounding"] if pick.is_exact else noise.kinds
    return (*kinds, *["correlated"] * (run.length > 1), *["outliers"] * bool(outliers))


def _held_out(pick: Candidate, rows: Dataset, groups: int | None) -> Holdout:
    blocks = ((block, np.ones(len(block.y))) for block in rows.blocks())
    fit = measure(pick.formula, blocks, rows.loss) if groups is None else on_new_levels(pick.formula, groups, rows)
    error, r2 = (math.nan, math.nan) if rows.loss.named("logistic") else (math.sqrt(fit.squared_error), fit.r2)
    return Holdout(rows.count, fit.loss + rows.perfect_loss, error, r2)


def _notes(pick: Candidate, run: Run, outliers: list[int], tolerance: float | None, searched: bool) -> Iterator[str]:
    likelihood = pick.likelihood
    if outliers:
        effect = "were left out of the fit" if likelihood.data.drops_outliers else "did not count in the pick"
        yield f"These rows lie far from the others' law, and {effect}: {_listed(outliers, likelihood.data)}."
    if searched and (lone := _sole_supports(pick)):
        yield f"A constant rests on each of these rows alone: {_listed(lone, likelihood.data)}."
    if run.length > 1 and tolerance is None:
        order = "in the order of the rows" if run.column is None else f"along {pick.formula.names[run.column]!r}"
        yield (
            f"The residuals run together {order} (correlation {run.correlation:.4g}), so the form misses something "
            "or the noise drifts. The standard errors allow for it."
        )
    if tolerance is not None and pick.fit.largest_error > tolerance:
        yield (
            f"No formula was found within the tolerance of {tolerance:g}. "
            f"The pick is the nearest, with a largest error of {pick.fit.largest_error:.3g}."
        )


def _sole_supports(pick: Candidate) -> list[int]:
    rows = pick.likelihood.rows
    if pick.is_exact or pick.formula.varies or len(rows.y) < _ROWS_FOR_SUPPORT * len(pick.formula.constants):
        return []
    return sorted(rows.numbers[pick.linearisation.leverage > SOLE_SUPPORT].tolist())


def _listed(rows: Sequence[int], data: Dataset) -> str:
    shown = ", ".join(f"{row} (y = {float(data.y[row]):.6g})" for row in rows[:_LISTED_ROWS])
    more = f" and {len(rows) - _LISTED_ROWS:,} more" * (len(rows) > _LISTED_ROWS)
    return f"{shown}{more}, counting from 0"
