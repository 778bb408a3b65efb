"""Users' units as vectors of exponents, and back as text. Pint knows the names."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from ..extras import require
from ..formula.columns import column_of

_PURE = ("rad", "count")  # base units in Pint, and pure numbers in the SI
_MAX_LENGTH, _MAX_POWER = 100, 100
# Pint evaluates the numbers in a text. These pieces allow no number but a 1, or one small exponent at a time.
_POWER = r"(?:\*\*|\^)\s*+(?:-?\d\d?(?:\.\d{1,6})?|\(-?\d\d?(?:\.\d{1,6}|/[1-9]\d?)?\))|⁻?[⁰¹²³⁴-⁹]{1,2}"
_WORD = r"(?:[^\W\d⁰¹²³⁴-⁹]|[°%‰])(?:[^\W⁰¹²³⁴-⁹]|°)*+"
_SAFE = rf"(?:(?:{_WORD}|\))\s*+(?:{_POWER})?+(?![\d.])|(?:1(?![\w.])|[(/·]|\*(?!\s*\*))\s*+)*+"


class Units:
    """A row of exponents for each column, and a last one for y.

    A row has three parts: the base units; the logarithm of the unit's size in them, by which km and m are unlike; and
    the user's own names, which only come along for `text`.
    """

    def __init__(self, units: Any, names: Sequence[str]) -> None:
        if not isinstance(units, Mapping):
            raise ValueError("units must map each column's name, and 'y' for the target, to a unit such as 'm/s'")
        target = "target" if "y" in names else "y"
        for name in units:
            if name != target:
                column_of(name, names, f"units (where the target's key is {target!r})")
        if missing := [name for name in (*names, target) if name not in units]:
            label = f"the target, {target!r}" if missing[0] == target else repr(missing[0])
            raise ValueError(f"units has no unit for {label}; give '1' for a pure number")
        read = [_read(name, units[name]) for name in (*names, target)]
        self._bases = [*dict.fromkeys(key for base, _, _ in read for key in base)]
        self._names = [*dict.fromkeys(key for _, _, own in read for key in own)]
        #: The number of base units.
        self.rank = len(self._bases)
        self.rows = np.array(
            [
                [*(base.get(key, 0) for key in self._bases), size, *(own.get(key, 0) for key in self._names)]
                for base, size, own in read
            ],
            float,
        )

    def text(self, row: np.ndarray) -> str:
        """The shortest of: in the user's names, in base units, and in those times y's. A pure number's is empty."""
        texts = []
        for named in (row, 0 * row, self.rows[-1]):
            if abs(row[self.rank] - named[self.rank]) < 1e-9:
                powers = Counter(dict(zip(self._names, named[self.rank + 1 :], strict=True)))
                powers.update(dict(zip(self._bases, row - named, strict=False)))
                texts.append(_product(powers))
        return min(texts, key=len)


def _read(name: str, unit: Any) -> tuple[dict[str, float], float, dict[str, float]]:
    """The exponents of SI base units, the logarithm of the size, and the exponents of the units as named."""
    pint = require("pint", "units")
    try:
        if isinstance(unit, str):
            # Pint turns words such as "squared" into powers, which could then be stacked.
            spelled = re.search(r"\b(squared?|cubed|cubic|sq)\b", unit)
            if len(unit) > _MAX_LENGTH or spelled or not re.fullmatch(_SAFE, unit.strip()):
                raise ValueError("write a short product of units with small powers, such as 'kg*m/s^2'")
            unit = pint.get_application_registry().parse_units(unit)
        if not isinstance(unit, pint.Unit):
            raise ValueError("it must be text or a Pint unit")
        own = _exponents(unit)
        if not all(abs(power) <= _MAX_POWER for power in own.values()):
            raise ValueError(f"its powers must lie within ±{_MAX_POWER}")
        if any(unit._REGISTRY._units[key].is_logarithmic for key, _ in (1 * unit).unit_items()):
            raise ValueError("it is logarithmic; convert the column to a linear unit, or give '1' for a pure number")
        size, base = (1 * unit)._REGISTRY.get_base_units(unit, check_nonmult=False)
        return {key: power for key, power in _exponents(base).items() if key not in _PURE}, math.log(size), own
    except Exception as error:  # Pint's parser raises many kinds
        raise ValueError(f"cannot read the unit of {name!r}: {error or 'it is malformed'}") from None


def _exponents(unit: Any) -> dict[str, float]:
    quantity = 1 * unit
    return {quantity._REGISTRY.get_symbol(name): float(power) for name, power in quantity.unit_items()}


def _product(powers: Mapping[str, float]) -> str:
    def raised(symbol: str, power: float) -> str:
        fraction = Fraction(power).limit_denominator(6)
        if abs(power - fraction) > 1e-9:
            return f"{symbol}^{power:.6g}"
        return symbol if fraction == 1 else f"{symbol}^{fraction if fraction.denominator == 1 else f'({fraction})'}"

    above, below = (
        [raised(symbol, sign * power) for symbol, power in powers.items() if sign * power > 1e-9] for sign in (1, -1)
    )
    return "/".join(["*".join(above) or "1" * bool(below), *below])
