"""Finds a formula's columns in whatever the user passes, and hands them over as blocks of float64."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..checks import default_names, real_numbers

if TYPE_CHECKING:
    from numpy.typing import NDArray

_BLOCK_ROWS = 16384


def select(X: Any, names: tuple[str, ...], used: Sequence[int]) -> tuple[dict[str, NDArray[Any]], int]:
    """The used columns by name, unconverted, and the number of rows."""
    if isinstance(X, Mapping) or hasattr(X, "columns"):
        return _by_name(X, names, used)
    table = _array(X)
    if table.ndim == 1 and len(names) <= 1:
        table = table[:, None]
    if table.ndim != 2 or (names and table.shape[1] != len(names)):
        raise ValueError(f"X must have shape (rows, {len(names)}), not {table.shape}")
    return {names[column]: table[:, column] for column in used}, len(table)


def _array(values: Any) -> NDArray[Any]:
    """What is masked counts as missing."""
    return np.ma.filled(values.astype(float), np.nan) if isinstance(values, np.ma.MaskedArray) else np.asarray(values)


def _by_name(X: Any, names: tuple[str, ...], used: Sequence[int]) -> tuple[dict[str, NDArray[Any]], int]:
    keys = list(X if isinstance(X, Mapping) else X.columns)
    labels = [str(key) for key in keys]
    unnamed = len(keys) == len(names) and set(labels).isdisjoint(names) and names == default_names(len(names))
    if unnamed and not isinstance(X, Mapping):  # fitted on an array, so only the order can match
        labels = list(names)
    wanted = [names[column] for column in used]
    if missing := [name for name in wanted if name not in labels]:
        raise ValueError(f"X has no column {', '.join(map(repr, missing))}")
    found = {name: _array(X[keys[labels.index(name)]]) for name in wanted}
    for name, column in found.items():
        if labels.count(name) > 1:
            raise ValueError(f"X has more than one column {name!r}")
        if column.ndim > 1:
            raise ValueError(f"column {name!r} must be one-dimensional, not of shape {column.shape}")
    if not isinstance(X, Mapping):
        return found, len(X)
    lengths = {len(column) for column in found.values() if column.ndim}
    if len(lengths) > 1:
        raise ValueError(f"the columns of X differ in length: {sorted(lengths)}")
    rows = lengths.pop() if lengths else max((np.size(X[key]) for key in keys), default=1)
    return {name: np.broadcast_to(column, rows) for name, column in found.items()}, rows


def blocks(columns: Mapping[str, NDArray[Any]], rows: int) -> Iterator[tuple[slice, NDArray[np.float64]]]:
    """Each range of rows with its values, in one buffer that the next block overwrites."""
    buffer = np.empty((min(rows, _BLOCK_ROWS), len(columns)), order="F")
    for start in range(0, rows, _BLOCK_ROWS):
        span, block = slice(start, start + _BLOCK_ROWS), buffer[: rows - start]
        for index, (name, column) in enumerate(columns.items()):
            block[:, index] = real_numbers(f"column {name!r}", column[span])
        yield span, block
