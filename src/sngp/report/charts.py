"""Panels as JSON for the page's script. Scales and ticks are settled here, so that the script only draws."""

from __future__ import annotations

import base64
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ..panels import LONGEST_LABEL, LONGEST_LEVEL, MOST_LEVELS, Axis, Panel, legend, short

#: A place is 16 bits. So many steps span the axis, and half as many lie past each end. The script has the same numbers.
_STEPS, _MISSING = 32_000, 65_535
_TICKS, _DECADES = 8, 8
_PLAIN_EXPONENTS = range(-3, 6)
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Charts:
    """Packs panels. An array that several of them have, such as the rows' x, is kept once."""

    def __init__(self) -> None:
        #: The number of each, by its bytes in base 64.
        self.arrays: dict[str, int] = {}

    def stack(self, panels: Sequence[Panel]) -> list[dict[str, Any]]:
        return [self._panel(panel._replace(x=panels[0].x)) for panel in panels]

    def _panel(self, panel: Panel) -> dict[str, Any]:
        layers = [
            [kind, colour, self._array(panel.x, x), *(self._array(panel.y, values) for values in (y, *bounds))]
            for kind, x, y, colour, _, bounds in panel.layers
        ]
        return {"x": _axis(panel.x), "y": _axis(panel.y), "dot": panel.dot, "layers": layers}

    def _array(self, axis: Axis, values: np.ndarray) -> int:
        steps = np.round((np.clip(_shares(axis, values), -0.5, 1.5) + 0.5) * _STEPS)
        packed = base64.b64encode(np.nan_to_num(steps, nan=_MISSING).astype("<u2").tobytes()).decode()
        return self.arrays.setdefault(packed, len(self.arrays))


def keys(stacks: Sequence[Sequence[Panel]]) -> list[tuple[str, str, str]]:
    """The legend: each entry's label, kind and colour."""
    entries = legend([panel for stack in stacks for panel in stack])
    return [(short(label, LONGEST_LABEL), layer.kind, layer.colour) for label, layer in entries.items()]


@np.errstate(all="ignore")
def _shares(axis: Axis, values: np.ndarray) -> np.ndarray:
    low, high = axis.forward(np.array(axis.limits))
    return (axis.forward(values) - low) / (high - low)


@lru_cache(maxsize=256)
def _axis(axis: Axis) -> dict[str, Any]:
    values, labels, offset = _ticks(axis)
    places = _shares(axis, np.array(values, float)).round(4).tolist()
    ticks = [(place, label) for place, label in zip(places, labels, strict=True) if 0 <= place <= 1]
    label = short(axis.label, LONGEST_LABEL) + f" ({offset})" * bool(offset)
    return {"label": label, "ticks": ticks, "levels": bool(axis.levels)}


def _ticks(axis: Axis) -> tuple[Sequence[float], Sequence[str], str]:
    """Their values and labels; and for dates, what the labels have in common."""
    from matplotlib import dates, ticker

    low, high = axis.limits
    if axis.levels:
        levels = axis.levels if len(axis.levels) <= MOST_LEVELS else ()
        return range(len(levels)), [short(level, LONGEST_LEVEL) for level in levels], ""
    if axis.scale == "date":
        locator = dates.AutoDateLocator(minticks=_TICKS // 2, maxticks=2 * _TICKS)
        days, formatter = locator.tick_values(*dates.num2date([low, high])), dates.ConciseDateFormatter(locator)
        return list(days), formatter.format_ticks(list(days)), formatter.get_offset()
    if axis.scale == "linear":
        values = [*map(float, ticker.MaxNLocator(_TICKS, steps=[1, 2, 5, 10]).tick_values(low, high))]
        place = math.floor(math.log10(values[1] - values[0]) + 1e-3)  # a step of 0.1 may be 0.0999
        return values, [_number(value, place) for value in values], ""
    first = math.floor(math.log10(low if axis.scale == "log" else axis.threshold))
    exponents = range(first, math.ceil(math.log10(max(high, -low, 10.0**first))) + 1)
    factors = (1, 2, 5) if len(exponents) < _DECADES // 2 else (1,)
    pairs = [(k * 10.0**place, place) for place in exponents[:: 1 + len(exponents) // _DECADES] for k in factors]
    if axis.scale == "symlog":
        pairs = [*((-value, place) for value, place in reversed(pairs)), (0, 0), *pairs]
    return [value for value, _ in pairs], [_number(*pair) for pair in pairs], ""


def _number(value: float, place: int) -> str:
    """Down to the digit of 10**place."""
    if not (whole := round(value / 10.0**place)):
        return "0"
    exponent = place + len(str(abs(whole))) - 1
    if exponent in _PLAIN_EXPONENTS:
        return f"{value:.{max(-place, 0)}f}".replace("-", "−")
    mantissa = f"{whole / 10 ** (exponent - place):.15g}×".replace("-", "−").removeprefix("1×")
    return f"{mantissa}10{str(exponent).translate(_SUPERSCRIPTS)}"
