"""Fewer digits for a formula's constants: as few as change nothing, or as few as the user asks for."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..formula import Formula
from .dataset import Rows
from .likelihood import exact_errors
from .model import ParametricModel, units_of
from .uncertainty import Uncertainty

_DIGITS = (6, 8, 10, 12, 14)
_OF_ERROR, _OF_ROUNDING = 1e-4, 0.02  # what fewer digits may change: of the formula's error, and of no error
_TRIAL_ROWS = 256
ERROR_DIGITS = 2  # that a standard error is given to


@dataclass(frozen=True)
class Rounded:
    """A formula with short numbers.

    Attributes
    ----------
    formula : Formula
    expected_error : float
        The root mean square error to expect on new rows, as `Uncertainty.expected_error` is the pick's. What the
        rounding adds is estimated to first order. It is NaN if the result cannot tell.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> x = np.linspace(1, 5, 50)
    >>> sngp.fit(x, 2.3712 * x, names=["x"], template="k*x").rounded(2).formula
    <Formula 2.4*x>
    """

    formula: Formula
    expected_error: float


def to_digits(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def last_place(error: float) -> int:
    """The power of ten that a number with this standard error is given to."""
    return math.floor(math.log10(to_digits(error, ERROR_DIGITS))) + 1 - ERROR_DIGITS


@np.errstate(all="ignore")
def shortened(formula: Formula, rows: Rows) -> Formula:
    """The formula with as few digits as make no difference against its own error."""
    if not formula.constants:
        return formula
    model = ParametricModel(formula)
    versions = np.array([[to_digits(value, digits) for value in formula.constants] for digits in _DIGITS])
    harmless = _harmless(model, versions, rows)
    if (
        not harmless[0] and model.count > 1 and not model.scopes
    ):  # one constant that needs many digits need not give them to all
        alone = np.where(np.eye(model.count, dtype=bool), versions[:, None], formula.constants)
        fine = _harmless(model, alone.reshape(-1, model.count), rows.take(slice(_TRIAL_ROWS))).reshape(len(alone), -1)
        mixed = np.where(fine.any(0), versions[fine.argmax(0), range(model.count)], formula.constants)
        if _harmless(model, mixed[None], rows, model.count)[0]:
            return formula.with_constants(mixed)
    return formula.with_constants(versions[harmless.argmax()]) if harmless.any() else formula


def _harmless(model: ParametricModel, versions: np.ndarray, rows: Rows, allowances: int = 1) -> np.ndarray:
    values = model.values(rows.X, np.vstack([model.constants, versions])[:, None])
    errors = np.vstack([values[0] - rows.y, exact_errors(rows), values[1:] - values[0]])
    error, rounding, *changes = np.linalg.norm(errors * rows.sqrt_weights, axis=1)
    return np.array(changes) <= allowances * max(_OF_ERROR * error, _OF_ROUNDING * rounding)


def rounded(formula: Formula, known: Uncertainty, digits: int | None) -> Rounded:
    """To so many digits, or by the standard errors. The constants are rounded one by one, the best determined first,
    and each time the others are refitted to make up for it. Their covariance says how, so no rows are needed."""
    if formula.varies:  # the covariance between levels is not kept, so each is rounded alone
        pairs = zip(formula.constants, known.standard_errors, strict=True)
        alone = [round(value, -last_place(error)) if 0 < error < math.inf else value for value, error in pairs]
        return Rounded(formula.rounded(digits) if digits else formula.with_constants(alone), math.nan)
    values, waiting, chi_square = np.array(formula.constants), list(range(len(formula.constants))), 0.0
    root = np.reshape(known.covariance_root, (len(values), len(values))) * units_of(values)
    while waiting:
        errors = np.linalg.norm(root, axis=0)
        waiting.remove(which := min(waiting, key=lambda i: errors[i] / abs(values[i] or 1)))
        value, error = float(values[which]), float(errors[which])
        short = to_digits(value, digits) if digits else round(value, -last_place(error)) if error else value
        if error:
            along = root[:, which] @ root / error**2
            values[waiting] += (short - value) * along[waiting]
            root -= np.outer(root[:, which], along)
        chi_square += ((short - value) / error) ** 2 if error else math.nan if short != value else 0
        values[which] = short
    growth = math.sqrt(1 + chi_square / (known.degrees_of_freedom + len(values)))
    return Rounded(formula.with_constants(values), known.expected_error * growth)
