"""Shapes as users declare them."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..formula.columns import column_of

_MAX_LENGTH = 10_000
_NUMBER = r"[-+]?(?:\d++(?:\.\d++)?|\.\d++)(?:e[-+]?\d++)?"
_NAME = r"""(?:'[^']*+'|"[^"]*+"|[^\s,'"]++)"""
_RANGE = rf"(?:({_NAME}) )?({_NUMBER}) ?\.\. ?({_NUMBER})"
_CLAUSE = (
    rf"(?:(?:(?P<up>rising|increasing)|(?P<down>falling|decreasing))(?: in (?P<name>{_NAME}))?"
    rf"|(?P<positive>positive)|(?P<negative>negative)|above (?P<above>{_NUMBER})|below (?P<below>{_NUMBER})"
    rf"|between (?P<low>{_NUMBER}) and (?P<high>{_NUMBER}))(?: on (?P<ranges>.+))?"
)
_EXAMPLES = "'rising in x on 0..10', 'falling in t', 'positive' or 'between 0 and 1 on x 0..10, t -1..1'"


@dataclass(frozen=True, kw_only=True)
class Shape:
    """What holds of a formula wherever the columns lie in the ranges `on`.

    Parameters
    ----------
    rising : str, optional
        A column in which the formula never falls.
    falling : str, optional
        A column in which the formula never rises.
    low, high : float, optional
        Bounds of the formula's value.
    on : mapping, optional
        Ranges by column. One that is not named has the range that other shapes state for it, or else the data's.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> x = np.linspace(1, 5, 50)
    >>> shape = sngp.Shape(rising="x", on={"x": (0, 10)})
    >>> sngp.fit(x, 3 * x**2, names=["x"], shape=shape, random_state=0).formula
    <Formula 3*x**2>
    """

    rising: str | None = None
    falling: str | None = None
    low: float = -math.inf
    high: float = math.inf
    on: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not _ordered((self.low, self.high)):
            raise ValueError(f"a shape's bounds must be numbers in rising order, not {self.low!r} and {self.high!r}")
        if not isinstance(self.on, Mapping):
            raise ValueError(f"a shape's ranges must be a mapping such as {{'x': (0, 10)}}, not {self.on!r}")
        for name, ends in self.on.items():
            if not (_ordered(ends) and math.isfinite(ends[1] - ends[0])):
                raise ValueError(f"the range of {name!r} must be two finite numbers in rising order, not {ends!r}")

    def __str__(self) -> str:
        words = [f"{word} in {name!r}" for word in ("rising", "falling") if (name := getattr(self, word)) is not None]
        words += [f"{word} {end:g}" for word, end in (("above", self.low), ("below", self.high)) if math.isfinite(end)]
        ranges = ", ".join(f"{name!r} {low:g}..{high:g}" for name, (low, high) in self.on.items())
        return (" and ".join(words) or "finite") + (ranges and f" on {ranges}")


def read(shape: Any, names: Sequence[str]) -> list[Shape]:
    """Shapes from text, from a Shape, or from a list of either."""
    shapes = []
    for part in shape if isinstance(shape, Iterable) and not isinstance(shape, str | Mapping) else [shape]:
        if isinstance(part, Shape):
            shapes.append(part)
        elif isinstance(part, str) and len(part) <= _MAX_LENGTH:
            shapes += [_parsed(" ".join(clause.split()), names) for clause in part.split(";") if clause.strip()]
        else:
            raise ValueError(f"shape must be a Shape, or a short text such as {_EXAMPLES}")
    for one in shapes:
        for name in (one.rising, one.falling, *one.on):
            if name is not None:
                column_of(name, names, "shape")
    return shapes


def _ordered(ends: Any) -> bool:
    pair = isinstance(ends, tuple | list) and len(ends) == 2 and all(isinstance(end, numbers.Real) for end in ends)
    return pair and ends[0] < ends[1]


def _parsed(clause: str, names: Sequence[str]) -> Shape:
    match = re.fullmatch(_CLAUSE, clause, re.IGNORECASE)
    ranges = (match and match["ranges"]) or ""
    if match is None or (ranges and not re.fullmatch(rf"{_RANGE}(?:, ?{_RANGE})*+", ranges, re.IGNORECASE)):
        raise ValueError(f"cannot read the shape {clause[:80]!r}; write it like {_EXAMPLES}")

    def column(name: str | None) -> str:
        name = name or match["name"]
        if not name and len(names) > 1:
            raise ValueError(f"the shape {clause[:80]!r} must say which column it means, like {_EXAMPLES}")
        return names[0] if not name else name[1:-1] if name[0] in "'\"" else name

    return Shape(
        rising=column(None) if match["up"] else None,
        falling=column(None) if match["down"] else None,
        low=float(match["low"] or match["above"] or (0 if match["positive"] else -math.inf)),
        high=float(match["high"] or match["below"] or (0 if match["negative"] else math.inf)),
        on={
            column(name): (float(low), float(high))
            for name, low, high in re.findall(rf"(?:^|, ?){_RANGE}", ranges, re.IGNORECASE)
        },
    )
