"""How many digits a table was stored with, and the error that this leaves in a formula's fit."""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import Decimal, DecimalTuple

import numpy as np

from ..formula import Formula
from .model import ParametricModel

_ROWS, _ENDS = 48, 8  # that tell how a column was stored. The least have the most decimals, and the largest most digits
_NUDGE = 1e-12  # or log(1000)/log(10) would fall short of 3
_ALL_DIGITS = 13  # so many are as good as a double's own
_SINGLE_BITS = 23  # one less than it has, for the arithmetic that was done in it too
_SINGLE_DIGITS = (7, 9)  # that a single holds for sure, and that its shortest text may take
#: A last digit worth more than this share of a column's deviation is a count, a level or a code, and no rounding.
FINE = 5e-3
#: The most that the mean square of rounding errors comes to, in units of their variance.
ROUNDED_LOSS = 1.6


@dataclass(frozen=True)
class Digits:
    """A column holds so many significant digits in a base, and none that is worth less than `step`."""

    base: int
    count: int
    step: float = 0.0

    @classmethod
    def of(cls, column: np.ndarray) -> Digits | None:
        """None for a column that has all the digits of a double, or too few to be rounded."""
        values = np.sort(np.abs(column[column != 0]))
        values = np.concatenate([values[:: 1 + len(values) // _ROWS], values[:_ENDS], values[-_ENDS:]])
        with np.errstate(over="ignore"):
            single = values.astype(np.float32)
        is_single = bool((single == values).all())
        if not len(values) or (not is_single and len(_decimal(values[-1]).digits) >= _ALL_DIGITS):
            return None
        decimals = [_decimal(value) for value in values.tolist()]
        count = max(len(decimal.digits) for decimal in decimals)
        found = cls(10, count, 10.0 ** min(int(decimal.exponent) for decimal in decimals))
        if count > _SINGLE_DIGITS[0] and (
            is_single or (count <= _SINGLE_DIGITS[1] and (single.astype(str).astype(float) == values).all())
        ):
            found = cls(2, _SINGLE_BITS)
        return found if found.base == 2 or count < _ALL_DIGITS else None

    def steps(self, values: np.ndarray) -> np.ndarray:
        """What each value's last digit is worth."""
        with np.errstate(divide="ignore"):
            place = np.floor(np.log(np.abs(values)) / math.log(self.base) + _NUDGE)
        return np.maximum(float(self.base) ** (place - self.count + 1), self.step)

    def is_fine(self, column: np.ndarray) -> bool:
        return bool(np.median(self.steps(column[:_ROWS])) <= FINE * column.std())

    def stored_like(self, other: Digits) -> bool:
        """Whether it has the other's digits or decimals. An input with fewer was set to its values, and not rounded."""
        return self.base == 2 or (other.base == 10 and (self.count >= other.count or self.step <= other.step))


@dataclass(frozen=True)
class Rounding:
    """The digits of y, and of those of a formula's columns that were rounded as y was."""

    target: Digits
    #: One for each column that the formula uses.
    inputs: tuple[Digits | None, ...]

    @classmethod
    def of(cls, target: Digits, X: np.ndarray, columns: list[int]) -> Rounding:
        def rounded(column: np.ndarray) -> Digits | None:
            digits = Digits.of(column)
            return digits if digits and digits.is_fine(column) and digits.stored_like(target) else None

        return cls(target, tuple(rounded(X[:, column]) for column in columns))

    @np.errstate(all="ignore")
    def deviations(self, formula: Formula, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Of each row's error: y's rounding, and that of the inputs carried through the formula's slopes."""
        model, steps = ParametricModel(formula), self.target.steps(y)
        for column, digits, slope in zip(model.columns, self.inputs, model.slopes(X)[1], strict=True):
            if digits is not None:
                steps = np.hypot(steps, slope * digits.steps(X[:, column]))
        return np.maximum(steps, steps.min(initial=np.inf, where=steps > 0)) / math.sqrt(12)  # a zero has no last digit


def target_digits(y: np.ndarray) -> Digits | None:
    digits = Digits.of(y)
    return digits if digits and digits.is_fine(y) else None


def _decimal(value: float) -> DecimalTuple:
    """Without the last digits of a double, which arithmetic may have touched."""
    return Decimal(f"{value:.14g}").normalize().as_tuple()
