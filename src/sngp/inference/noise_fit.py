"""Fits the noise model together with the formula that it goes best with.

Each choice is made by description length, in units of deviance: that of the residuals, the formula and the noise.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._program import Program
from ..formula import Formula, graph
from . import _losses
from .correlation import longest_run
from .dataset import Rows
from .losses import robust_deviation
from .model import ParametricModel
from .noise import LEAST_TRUST, Noise, stabilised, student_fit
from .optimiser import refitted
from .prior import form_length
from .rounding import FINE, ROUNDED_LOSS, Digits, Rounding

#: An error below this share of y's deviation is the arithmetic's own, as is one below DOUBLE of y itself.
EXACT, DOUBLE = 1e-11, 4e-15

# What each part of the model must gain, so that plain noise is taken for another in about one table of a hundred.
_FLOOR_LENGTH, _TAILS_LENGTH = 6.0, 9.0
_FLOOR_PLACE = 4.0  # on top, for a floor that lies among the data
_DECADES = 30  # a y whose largest size is so many times its least is as likely to have proportional noise as not
#: A y of one sign over so many decades was measured down to its least value. A noise that drowns values, by being
#: more than _DROWNED of them, is misfit, and pays this for each factor of e.
_MANY_DECADES, _DROWNED, _DROWNING_LENGTH = 1e4, 0.1, 6.0
_OUTLIER_LENGTH = 10.0  # beside its value and its place; an outlier then lies some six deviations out
_OUTLIER_SHARE, _ROBUST_OUTLIER_SHARE = 0.15, 0.2  # the most; more are a part of the law
#: Where the user has weighed the rows, an outlier is this many times as far off as any row that stays, so that error
#: bars of a wrong size or shape make none. It is also so many of its own error bars off.
_GROSS_GAP, _GROSS_BARS = 3.0, 6.0
_TIED_SHARE = 1 / 3  # if so many rows have one y, a constant meets them exactly, and the others are no outliers
_TRUST_DEVIATIONS, _MOST_TRUST = 5, 1e30
_SKEWED_SCALE = 0.3  # proportional noise above this is skewed, which would pass for a heavy tail
_RARE = 100  # under heavy tails, an outlier is a row that they would bring in one of so many tables
_TAILS = (2.0, 4.0, 8.0)
_COARSE_FLOORS, _FINE_FLOORS = np.array([0.02, 0.2, 0.5, 0.8]), np.linspace(0.02, 1, 11)  # quantiles of |y|
_LEAST_FLOOR = 1e-60  # of the largest |y|, so that squared weights stay in range
_BELOW_ALL = 3  # the lowest floor is this factor under its quantile
_ZERO_WEIGHT = 4  # a low floor would win by the zeros of y alone, so it lies above so many other rows for each
SCREENING_ROWS = 400
_FAR_OUT = 8  # robust deviations
_FEW_ROWS, _SHORTEST = 50, 8
_MISFIT_CORRELATION = 0.5  # residuals that run together more than this are misfit: no tails, and no outliers
_MISFIT_SCALE = 0.1  # nor is a relative misfit above this any reason to give up the fit of the large values
#: Weights make a right formula's constants more exact, and a rough formula's squared error larger. So they must gain
#: this many times the share of the variance that the formula leaves, in deviance a row; or else _SURE_GAIN.
_GAIN_FOR_MISFIT, _SURE_GAIN = 2.0, 1.0
_ALTERNATIONS, _STEPS, _TOLERANCE = 3, 4, 1e-3
_SETTLED = 0.2  # the change in the noise's scale that ends the alternation
_NEAR_ROUNDING = 1e3  # last digits of y: a formula that is further off is not held against the rounding
_ROUNDING_WORST = 5.0  # deviations
_TINY = float(np.finfo(float).tiny)
_SPARE_ROWS = 2  # beyond the constants, without which a fit says nothing of the noise


class _Option(NamedTuple):
    length: float
    noise: Noise


@np.errstate(all="ignore")
def fit_noise(formulas: Sequence[Formula], rows: Rows, digits: Digits | None, least_gain: float = 0.0) -> Noise:
    """`digits` are y's. The rows are weighed only if that gains `least_gain` in deviance a row, at the least."""
    rows = rows._replace(sqrt_weights=np.ones(len(rows.y)))
    if len(rows.y) <= _FEW_ROWS and _spans_decades(rows.y):  # least squares has fitted the largest few rows alone
        relative = Noise(floor=float(np.abs(rows.y).min()), weighs=True)
        shortest = sorted(formulas, key=lambda formula: formula.size)[:_SHORTEST]
        formulas = [*formulas, *(_refitted(replace(relative, reference=formula), rows) for formula in shortest)]
    forms = {formula: form_length(formula) for formula in formulas}
    best, plain = _likeliest(forms, rows.take(slice(SCREENING_ROWS)), _COARSE_FLOORS)
    if best.noise.reference is None:
        return best.noise
    noise, plain_reference = best.noise, plain.noise.reference or best.noise.reference
    for _ in range(_ALTERNATIONS):
        formulas = [noise.reference or plain_reference, plain_reference]
        if not noise.is_plain:
            formulas.append(_refitted(replace(noise, weighs=True), rows))
            forms[formulas[-1]] = forms[formulas[0]]
        before = noise
        best, plain = _likeliest({formula: forms[formula] for formula in formulas}, rows, _FINE_FLOORS)
        noise = best.noise
        if noise.is_plain or math.isclose(noise.scale, before.scale, rel_tol=_SETTLED):
            break
    if (reference := noise.reference) is None:
        return noise
    # A law that is exact but for its outliers has beaten any longer formula that meets those too.
    target = stabilised(rows.y, noise.floor)
    is_exact_inside = noise.cutoff < math.inf and noise.scale <= EXACT * robust_deviation(target - np.median(target))
    if (
        digits is not None
        and not is_exact_inside
        and (rounded := _rounding([reference, *formulas], noise, rows, digits))
    ):
        return rounded
    predicted = Program(reference.nodes)(rows.X)
    inside = np.abs(noise.residuals(rows.y, predicted)) <= noise.cutoff
    unexplained = np.mean((rows.y - predicted)[inside] ** 2) / np.var(rows.y[inside])
    needed = max(least_gain, min(_SURE_GAIN, _GAIN_FOR_MISFIT * unexplained))
    weighs = not noise.is_plain and plain.length - best.length > needed * len(rows.y)
    return replace(noise, weighs=bool(weighs))


@np.errstate(all="ignore")
def fit_outliers(formulas: Sequence[Formula], rows: Rows) -> Noise:
    """Under a robust loss, a few wild rows would still hold most of the loss, and reward a spike for each."""
    noise = _likeliest({formula: form_length(formula) for formula in formulas}, rows, np.empty(0), robust=True)[0].noise
    return replace(noise, weighs=noise.cutoff < math.inf)


@np.errstate(all="ignore")
def fit_gross_outliers(
    formulas: Sequence[Formula], rows: Rows, scales: np.ndarray | float, are_bars: bool, least_gain: float = 0.0
) -> Noise:
    """For rows that the user has weighed. Their errors are taken to be in proportion to `scales`, by any factor."""
    y, forms = rows.y, {formula: form_length(formula) for formula in formulas}
    usual, most = float(np.median(scales)), _most_outliers(y, _OUTLIER_SHARE)
    noise = Noise()
    for _ in range(_ALTERNATIONS):
        formulas = list(forms)
        errors = np.array([y - Program(formula.nodes)(rows.X) for formula in formulas]) / scales
        constants = np.array([[len(formula.constants)] for formula in formulas])
        lengths = _lengths(y, y - usual * errors, constants, math.inf, most) + np.array([*forms.values()])[:, None]
        worst = np.sort(np.abs(errors))[:, ::-1][:, : most + 1]
        is_gross = worst[:, :-1] > np.maximum(_GROSS_GAP * worst[:, 1:], _GROSS_BARS * are_bars)
        is_gross &= lengths[:, 1:] < lengths[:, 0].min() - least_gain * len(y)
        lengths[:, 1:][~is_gross] = math.inf
        which, outliers = divmod(int(lengths.argmin()), most + 1)
        if lengths[which, outliers] == math.inf:
            break
        found = _described(0, Noise(formulas[which]), rows, y - errors[which], outliers, may_have_tails=False)
        if found is None or not outliers:
            return Noise(formulas[lengths[:, 0].argmin()])
        noise = replace(found.noise, weighs=True)
        forms[_refitted(noise, rows, scales)] = forms[formulas[which]]  # the worst rows may have hidden others
    return noise


def commonest(y: np.ndarray) -> tuple[float, int]:
    """The value that most rows have, and their number."""
    values, counts = np.unique(y, return_counts=True)
    return float(values[counts.argmax()]), int(counts.max())


@np.errstate(all="ignore")
def far_out(rows: Rows, formula: Formula, count: int) -> np.ndarray:
    """The places of at most `count` rows each that are far from the formula, and from y's median."""
    found = []
    for errors in (rows.y - Program(formula.nodes)(rows.X), rows.y):
        errors = np.abs(errors - np.median(errors))
        worst = np.argsort(errors)[-count:]
        found.append(worst[errors[worst] > _FAR_OUT * robust_deviation(errors)])
    return np.union1d(*found)


def _spans_decades(y: np.ndarray, factor: float = _DECADES) -> bool:
    return bool(y.min() * y.max() > 0 and np.abs(y).max() > factor * np.abs(y).min())


def _most_outliers(y: np.ndarray, share: float) -> int:
    most, (tie, ties) = int(share * len(y)), commonest(y)
    if ties > _TIED_SHARE * len(y):  # rare events among zeros are the data themselves
        return min(most, 0 if tie == 0 else 2)
    return most


def _refitted(noise: Noise, rows: Rows, scales: np.ndarray | float = 1.0) -> Formula:
    assert noise.reference is not None
    weighted = rows.weighted(noise.weights(rows.X, rows.y, scales))
    return refitted(ParametricModel(noise.reference), lambda: [weighted], _losses.Loss(), _STEPS, _TOLERANCE)


def _likeliest(
    forms: Mapping[Formula, float], rows: Rows, quantiles: np.ndarray, robust: bool = False
) -> tuple[_Option, _Option]:
    """The best pair of a formula and a noise, and the best with plain noise. `forms` has each formula's length.

    A `robust` loss has its own tails."""
    y, count, formulas = rows.y, len(rows.y), list(forms)
    floors, tied = _floors(y, quantiles), commonest(y)[1] > _TIED_SHARE * count
    most = _most_outliers(y, _ROBUST_OUTLIER_SHARE if robust else _OUTLIER_SHARE)
    predictions = np.array([Program(formula.nodes)(rows.X) for formula in formulas])
    constants = np.array([[len(formula.constants)] for formula in formulas])
    lengths = np.array([_lengths(y, predictions, constants, floor, most) for floor in floors])
    lengths[1:] += _FLOOR_LENGTH * (not _spans_decades(y))
    lengths[2:] += _FLOOR_PLACE  # the lowest is as good as none
    lengths += np.array(list(forms.values()))[:, None]

    def option(floor: int, which: int, outliers: int) -> _Option | None:
        noise = Noise(formulas[which], floors[floor])
        return _described(
            lengths[floor, which, outliers], noise, rows, predictions[which], outliers, not (tied or robust)
        )

    simplest = int(lengths[0, :, 0].argmin())
    plain = _Option(lengths[0, simplest, 0], Noise(formulas[simplest]))
    if plain.length == math.inf:
        return _Option(math.inf, Noise()), _Option(math.inf, Noise())
    # Of each floor, the best formula with its best count of outliers, and the best without any.
    places = {(floor, *divmod(int(table.argmin()), most + 1)) for floor, table in enumerate(lengths)}
    places |= {(floor, int(table[:, 0].argmin()), 0) for floor, table in enumerate(lengths)}
    return next(filter(None, (option(*place) for place in sorted(places, key=lambda place: lengths[place])))), plain


def _floors(y: np.ndarray, quantiles: np.ndarray) -> list[float]:
    sizes = np.sort(np.abs(y[y != 0]))
    places = np.maximum(quantiles * (len(sizes) - 1), _ZERO_WEIGHT * (len(y) - len(sizes) - 1)).clip(_SPARE_ROWS)
    found = np.unique(sizes[places[places < len(sizes)].astype(int)])
    if len(found) and sizes.all() and len(sizes) >= len(y) - 1:
        found = np.append(found[0] / _BELOW_ALL, found)
    return [math.inf, *np.maximum(found, _LEAST_FLOOR * sizes.max(initial=0)).tolist()]


def _lengths(y: np.ndarray, predictions: np.ndarray, constants: np.ndarray, floor: float, most: int) -> np.ndarray:
    """For each formula and each count of outliers, the length of y under normal noise on the stabilised scale.

    A constant takes the place of one row, which is then known only as well as without a formula. An outlier is written
    out within y's range."""
    count, target = len(y), stabilised(y, floor)
    squares, ordered = np.sort((target - stabilised(predictions, floor)) ** 2), np.sort(target)  # NaN comes last
    outliers = np.arange(most + 1)
    spare = count - outliers - constants
    spread = min(target.var(), (ordered[count - 1 - most // 2] - ordered[most // 2]) ** 2 or np.inf)
    exact = max(EXACT**2 * spread, (DOUBLE * ordered[count // 2]) ** 2, _TINY)
    variances = np.maximum(squares.cumsum(axis=1)[:, ::-1][:, : most + 1] / spare, exact)
    each = (
        np.log((ordered[-1] - ordered[0]) ** 2 / (2 * math.pi * math.e))
        + _OUTLIER_LENGTH
        + 2 * np.log(count / outliers[1:])
    )
    lengths = spare * np.log(variances) + constants * np.log(count * np.maximum(spread, variances))
    lengths[:, 1:] += each.cumsum()
    if floor < math.inf:
        lengths += 2 * np.log(np.hypot(floor, y)).sum()
    if count <= _FEW_ROWS and _spans_decades(y, _MANY_DECADES):
        least = np.log(variances) / 2 + (0 if floor == math.inf else math.log(floor))  # the log of the noise at y = 0
        lengths += _DROWNING_LENGTH * np.maximum(least[..., None] - np.log(_DROWNED * np.abs(y)), 0).sum(axis=-1)
    usable = (spare >= np.maximum(_SPARE_ROWS, 2 * outliers)) & np.isfinite(squares[:, -1:]) & np.isfinite(lengths)
    return np.where(usable, lengths, np.inf)


def _described(
    length: float, noise: Noise, rows: Rows, predicted: np.ndarray, outliers: int, may_have_tails: bool
) -> _Option | None:
    """The noise with its scale, its cutoff and its tails; None if what it takes for noise is the formula's misfit."""
    assert noise.reference is not None
    residuals = noise.residuals(rows.y, predicted)
    order = np.argsort(np.abs(residuals))
    inside, outside = np.split(residuals[order], [len(order) - outliers])
    scale, normal = student_fit(inside, math.inf)
    run = longest_run(residuals, predicted, rows, graph.columns(noise.reference.nodes) or range(rows.X.shape[1]))
    misfit = run.correlation > _MISFIT_CORRELATION
    if misfit and noise.floor < math.inf and scale > _MISFIT_SCALE:
        return None
    if outliers:
        if misfit and np.ptp(rows.y[order[-outliers:]]) > 0:  # but a run of one value is a code for a gap
            return None
        noise = replace(
            noise, cutoff=math.sqrt(abs(outside[0])) * math.sqrt(max(abs(inside[-1]), EXACT * abs(outside[0])))
        )
    if noise.floor < math.inf:
        noise = replace(noise, trust=float(np.clip(np.exp(_TRUST_DEVIATIONS * scale), LEAST_TRUST, _MOST_TRUST)))
        may_have_tails &= scale < _SKEWED_SCALE
    if may_have_tails and not misfit and scale > _NEAR_ROUNDING * EXACT * stabilised(rows.y, noise.floor).std():
        gain = len(inside) * (normal - min(student_fit(inside, tails)[1] for tails in _TAILS)) - _TAILS_LENGTH
        if gain > 0:
            return _Option(length - gain, _with_tails(noise, residuals))
    return _Option(length, replace(noise, scale=scale))


def _with_tails(noise: Noise, residuals: np.ndarray) -> Noise:
    """What would be outliers under normal noise is then mostly the ends of the tails, and tells how heavy they are."""
    tails = min(_TAILS, key=lambda tails: student_fit(residuals, tails)[1])
    scale = student_fit(residuals, tails)[0]
    cutoff = max(noise.cutoff, scale * math.sqrt(tails) * (_RARE * len(residuals)) ** (1 / tails))
    return replace(noise, scale=scale, tails=tails, cutoff=cutoff if abs(residuals).max() > cutoff else math.inf)


def _rounding(formulas: Sequence[Formula], noise: Noise, rows: Rows, digits: Digits) -> Noise | None:
    """Rounding as the noise, if one of the formulas is exact to the stored digits."""
    X, y = rows.X, rows.y
    for formula in dict.fromkeys(formulas):
        spare = len(y) - len(formula.constants)
        if spare <= _SPARE_ROWS or not np.median(abs(Program(formula.nodes)(X) - y) / digits.steps(y)) < _NEAR_ROUNDING:
            continue
        rounding = Rounding.of(digits, X, graph.columns(formula.nodes))
        rounded = Noise(formula, noise.floor, rounding=rounding, weighs=True)
        formula = _refitted(rounded, rows)
        deviations = rounding.deviations(formula, X, y)
        errors = np.abs(Program(formula.nodes)(X) - y) / deviations
        tame = np.median(deviations) <= FINE * y.std()  # a formula that is steep enough would excuse any error
        if tame and errors.max() < _ROUNDING_WORST and errors @ errors < ROUNDED_LOSS * spare:
            return replace(rounded, reference=formula)
    return None
