"""Text and codes as inputs. A category's column holds a key for each row: its label if that is a number, and else the
place of its label among the levels."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from . import dates, frames

Label = str | int | float

MAX_LEVELS = 100_000
#: Text is a category if its levels have so many rows on average. Otherwise it holds names or identifiers.
ROWS_FOR_A_LEVEL = 3
_WHOLE = 2**53  # from here on, a float does not tell whole numbers apart
_LISTED = 8


class CategoryName(str):
    """The name of a category. It carries the levels, so that no formula over these names can lose them.

    One without levels stands for a column of names, which keeps its place in the table and is never used.
    """

    #: All text or all numbers, in rising order.
    levels: tuple[Label, ...]

    def __new__(cls, name: str, levels: Iterable[Label]) -> Self:
        made = super().__new__(cls, name)
        made.levels = tuple(levels)
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        return CategoryName, (str(self), self.levels)

    @classmethod
    def of(cls, name: str, labels: Iterable[Any]) -> CategoryName:
        """With the distinct labels as its levels. They are numbers if each is a number, and another than the rest."""
        distinct = {label for label in labels if frames.is_present(label)}
        if len(distinct) > MAX_LEVELS:
            raise ValueError(f"column {name!r} has {len(distinct):,} levels; the limit is {MAX_LEVELS:,}")
        numbers = set(map(number_in, distinct))
        if len(numbers) == len(distinct) and all(abs(number) < _WHOLE for number in numbers):
            return cls(name, [int(number) if number.is_integer() else number for number in sorted(numbers)])
        return cls(name, sorted(set(map(str, distinct))))

    @property
    def is_text(self) -> bool:
        return bool(self.levels) and isinstance(self.levels[0], str)

    @cached_property
    def keys(self) -> tuple[float, ...]:
        return tuple(map(float, range(len(self.levels)) if self.is_text else self.levels))

    @property
    def legend(self) -> str:
        """What a table of numbers must hold."""
        if not self.is_text:
            return "one of " + ", ".join(map(repr, self.levels))
        return ", ".join(f"{place} for {level!r}" for place, level in enumerate(self.levels))

    def coded(self, labels: np.ndarray, may_be_coded: bool = False) -> np.ndarray:
        """The labels' keys, with NaN for a missing one. An unknown label is refused."""
        if not self.levels:
            return np.zeros(labels.shape)
        if labels.dtype.kind in "fiu" and (may_be_coded or not self.is_text):
            cells = labels[~(np.isin(labels, self.keys) | np.isnan(labels))].tolist()
            if not cells:
                return labels
        else:
            cells = labels.ravel().tolist()
        keys, read = dict(zip(self.levels, self.keys, strict=True)), str if self.is_text else number_in
        found = {cell: keys.get(read(cell), math.nan) for cell in dict.fromkeys(cells)}
        for cell in (cell for cell, key in found.items() if key != key and frames.is_present(cell)):
            known = ", ".join(map(repr, self.levels[:_LISTED])) + ", ..." * (len(self.levels) > _LISTED)
            raise ValueError(f"column {self!r} holds {cell!r:.60}, which the fit has not seen; its levels are {known}")
        return np.array([found[cell] for cell in cells]).reshape(labels.shape)


def number_in(label: Any) -> float:
    """NaN for a label that is none."""
    try:
        return float(label)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def repeats(labels: Iterable[Any]) -> bool:
    """Whether text is a category, and not a name for each row or one for all. It may come as a `Counter`."""
    counts = [count for label, count in Counter(labels).items() if frames.is_present(label)]
    return 1 < len(counts) <= min(sum(counts) / ROWS_FOR_A_LEVEL, MAX_LEVELS)


def places(names: Sequence[str]) -> dict[int, CategoryName]:
    """The categories among these names, by their columns."""
    if CategoryName not in set(map(type, names)):  # quick for a wide table
        return {}
    return {column: name for column, name in enumerate(names) if isinstance(name, CategoryName)}


def encode_names(names: Sequence[str]) -> dict[str, Any]:
    """The part of a saved record that describes the columns."""
    levels = {str(name): list(name.levels) for name in places(names).values()}
    return dates.encode_names(names) | ({"categories": levels} if levels else {})


def decode_names(record: Any) -> list[str]:
    """The inverse of `encode_names`."""
    names, levels = dates.decode_names(record), record.get("categories", {})
    if not isinstance(levels, dict) or not set(levels) <= set(names):
        raise ValueError("its categories do not belong to its columns")
    return [CategoryName(name, checked_levels(levels[name])) if name in levels else name for name in names]


def checked_levels(levels: object) -> list[Label]:
    if isinstance(levels, list):
        are_numbers = all(type(level) in (int, float) and abs(level) < _WHOLE for level in levels)
        if (are_numbers or all(type(level) is str for level in levels)) and levels == sorted(set(levels)):
            return levels
    raise ValueError("a category's levels must be distinct, in rising order, and all text or all numbers")
