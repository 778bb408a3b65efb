"""Finds a formula's columns in whatever the user passes, and hands them over as blocks of float64."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import dates, frames
from ..categories import CategoryName
from ..checks import default_names, group_labels, real_numbers

if TYPE_CHECKING:
    from collections.abc import Mapping

    from numpy.typing import NDArray

_BLOCK_ROWS = 16384


def select(X: Any, names: Sequence[str], used: Sequence[int]) -> tuple[dict[str, NDArray[Any]], int]:
    """The used columns by name, and the number of rows. Dates and labels become numbers; all else is unconverted.

    Labelled columns are matched by name, and others by position. In an array, a column of dates may be counted already.
    """
    if (given := frames.labelled(X)) is not None:
        return _by_name(given, tuple(names), used)
    array = frames.as_array("X", X)
    if array.ndim == 1 and len(names) <= 1:
        array = array[:, None]
    if array.ndim != 2 or (names and array.shape[1] != len(names)):
        raise ValueError(f"X must have shape (rows, {len(names)}), not {array.shape}")
    return {names[j]: _counted(names[j], array[:, j], may_be_counted=True) for j in used}, len(array)


def table(X: Any, names: Sequence[str]) -> NDArray[np.float64]:
    """All of these columns, in their order."""
    columns, rows = select(X, names, range(len(names)))
    whole = np.empty((rows, len(names)))
    for span, block in blocks(columns, rows):
        whole[span] = block
    return whole


def with_groups(X: Any, names: Sequence[str], group: str | None, groups: Any) -> Any:
    """X with these labels, or this one label, in the column of the groups. An array need not have that column."""
    if groups is None:
        return X
    if group is None:
        raise ValueError("groups were given, but the fit had none")
    name, others = names[names.index(group)], [other for other in names if other != group]
    if (given := frames.labelled(X)) is not None and not {*map(str, given.labels)}.isdisjoint(names):
        columns = {label: given.column(label) for label in given.labels if str(label) != group}
        rows = given.rows or max(map(np.size, columns.values()), default=np.size(groups))
    else:
        array = frames.as_array("X", X)
        if array.ndim == 2 and array.shape[1] == len(names):
            array = np.delete(array, names.index(group), axis=1)
        columns, rows = select(array, others, range(len(others)))
    assert isinstance(name, CategoryName)
    return columns | {name: name.coded(group_labels(np.full(rows, groups) if np.ndim(groups) == 0 else groups, rows))}


def _by_name(X: frames.Labelled, names: tuple[str, ...], used: Sequence[int]) -> tuple[dict[str, NDArray[Any]], int]:
    keys = {str(key): key for key in X.labels}
    if len(keys) < len(X.labels):
        raise ValueError(f"two columns are named {next(str(key) for key in X.labels if keys[str(key)] != key)!r}")
    unnamed = len(keys) == len(names) and keys.keys().isdisjoint(names) and names == default_names(len(names))
    if unnamed and X.rows is not None:  # fitted on an array, so only the order can match
        keys = dict(zip(names, X.labels, strict=True))
    wanted = [names[column] for column in used]
    if missing := [name for name in wanted if name not in keys]:
        raise ValueError(f"X has no column {', '.join(map(repr, missing))}")
    found = {}
    for name in wanted:
        column = frames.as_array(f"column {name!r}", X.column(keys[name]))
        if column.ndim > 1:
            raise ValueError(f"column {name!r} must be one-dimensional, not of shape {column.shape}")
        found[name] = _counted(name, column, may_be_counted=_is_alike(keys[name], name))
    if X.rows is not None:
        return found, X.rows
    lengths = {len(column) for column in found.values() if column.ndim}
    if len(lengths) > 1:
        raise ValueError(f"the columns of X differ in length: {sorted(lengths)}")
    rows = lengths.pop() if lengths else max((np.size(X.column(key)) for key in X.labels), default=1)
    return {name: np.broadcast_to(column, rows) for name, column in found.items()}, rows


def _is_alike(label: Any, name: str) -> bool:
    """Whether a column's own label says that its numbers are those which this name takes."""
    return dates.scale_of(label) == dates.scale_of(name) and getattr(label, "levels", ()) == getattr(name, "levels", ())


def _counted(name: str, column: NDArray[Any], may_be_counted: bool) -> NDArray[Any]:
    """A column of dates on the scale that its name carries, or a category's keys. Any other is left as it is."""
    if isinstance(name, CategoryName):
        return name.coded(column, may_be_counted)
    if (scale := dates.scale_of(name)) is None:
        return column
    if (moments := frames.moments(name, column)) is None:
        if may_be_counted:
            return column
        numbers = real_numbers(f"column {name!r}", column).astype(float).ravel()
        if (moments := dates.from_numbers(numbers, name, known=True)) is None:
            raise ValueError(f"column {name!r} must hold dates or times, as it did in the fit")
    return scale.numbers(moments, name).reshape(column.shape)


def blocks(columns: Mapping[str, NDArray[Any]], rows: int) -> Iterator[tuple[slice, NDArray[np.float64]]]:
    """Each range of rows with its values, in one buffer that the next block overwrites."""
    buffer = np.empty((min(rows, _BLOCK_ROWS), len(columns)), order="F")
    for start in range(0, rows, _BLOCK_ROWS):
        span, block = slice(start, start + _BLOCK_ROWS), buffer[: rows - start]
        for index, (name, column) in enumerate(columns.items()):
            block[:, index] = real_numbers(f"column {name!r}", column[span])
        yield span, block
