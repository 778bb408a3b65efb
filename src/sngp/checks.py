"""Checks of what users pass in. Each error names its cause.

An error about an option begins with that option's name, which the command line replaces with its flag.
"""

from __future__ import annotations

import math
import numbers
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import frames
from .categories import CategoryName
from .dates import DateName, TimeScale

MAX_COLUMNS = 100_000
#: A container's memory, in cgroup versions 2 and 1.
_CGROUP_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")
_BLOCK = 1 << 18  # cells: what a pass over a large table holds at a time


def whole_number(name: str, value: Any, low: int, high: float = math.inf) -> int:
    if not isinstance(value, numbers.Integral) or not low <= (number := int(value)) <= high:
        limits = f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
        raise ValueError(f"{name} must be a whole number {limits}, not {value!r}")
    return number


def positive_number(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a positive number, not {value!r}")
    return float(value)


def probability(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}")
    return float(value)


def one_of(name: str, value: Any, choices: Sequence[str]) -> str:
    if value not in choices:
        raise ValueError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")
    return value


def seed_words(random_state: Any, count: int) -> list[int]:
    """64-bit seeds from None, a whole number, a SeedSequence, a Generator or a RandomState."""
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        random_state = int.from_bytes(random_state.bytes(16))
    if not isinstance(random_state, np.random.SeedSequence):
        entropy = None if random_state is None else whole_number("random_state", random_state, 0)
        random_state = np.random.SeedSequence(entropy)
    return random_state.generate_state(count, np.uint64).tolist()


def check_memory(what: str, needed: int) -> None:
    """Refuse a job that needs more bytes than the machine, or the container, has."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")] if hasattr(os, "sysconf") else []
    for container in _CGROUP_LIMITS if needed > 1e8 else ():
        if container.exists() and (limit := container.read_text().strip()).isdigit():
            limits.append(int(limit))
    if limits and needed > 0.8 * min(limits):
        raise MemoryError(f"{what} need {needed / 1e9:,.1f} GB, and there are {min(limits) / 1e9:,.1f} GB of memory")


def row_blocks(X: np.ndarray) -> Iterator[slice]:
    step = max(1, _BLOCK // math.prod(X.shape[1:]))
    return (slice(start, start + step) for start in range(0, len(X), step))


def real_numbers(name: str, values: Any) -> np.ndarray:
    """The values as an array of real numbers. An array that already is one is not copied."""
    if (table := frames.labelled(values)) is not None:
        whole = table.numbers()
        return _stacked({label: table.column(label) for label in table.labels}, name) if whole is None else whole
    _refuse_wrapped(name, values)
    try:
        array = frames.as_array(name, values)
        if array.dtype.kind in "cmM":  # NumPy would convert these, to something else
            raise TypeError(f"its type is {array.dtype}")
        return array if array.dtype.kind in "fiub" else array.astype(float)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold real numbers only: {error}") from None


def refuse_lossy(name: str, values: Any) -> None:
    """Refuse values that would lose their mask or their unit in an array."""
    frames.refuse_units(name, values)
    if frames.is_masked(values):
        raise ValueError(f"{name} has masked values; leave those rows out")


def _refuse_wrapped(name: str, values: Any) -> None:
    if hasattr(values, "toarray"):
        raise ValueError(f"{name} is sparse; pass {name}.toarray()")
    refuse_lossy(name, values)


def _stacked(columns: dict[Any, Any], name: str) -> np.ndarray:
    arrays = [real_numbers(f"column {label!r} of {name}", column) for label, column in columns.items()]
    if len({array.shape for array in arrays}) > 1:
        raise ValueError(f"the columns of {name} differ in length: {sorted({array.size for array in arrays})}")
    return np.transpose(arrays)


def _counted_dates(X: Any) -> tuple[Any, dict[int, TimeScale]]:
    """X with its dates and times as numbers, and by their places the scales that those columns got."""
    if (table := frames.labelled(X)) is not None:
        if (whole := table.numbers()) is not None:
            return whole, {}
        columns = {label: table.column(label) for label in table.labels}
    else:
        _refuse_wrapped("X", X)
        try:
            array = frames.as_array("X", X)
        except ValueError:  # ragged, as `real_numbers` will say
            return X, {}
        if array.dtype.kind not in "mMOUT" or array.ndim not in (1, 2):
            return array, {}
        columns = dict(enumerate(np.atleast_2d(array.T)))
    scales = {}
    for place, (label, column) in enumerate(columns.items()):
        if (moments := frames.moments(label, frames.as_array(f"column {label!r} of X", column))) is not None:
            scales[place] = TimeScale.of(moments)
            columns[label] = scales[place].numbers(moments, label)
    return (columns if scales or table else X), scales


def _check_finite(name: str, array: np.ndarray, columns: Any = None) -> None:
    for rows in row_blocks(array):
        if not np.isfinite(array[rows]).all():
            row, *column = np.argwhere(~np.isfinite(array[rows]))[0].tolist()
            where = f", column {column[0] if columns is None else columns[column[0]]!r}" if column else ""
            kind = "NaN" if np.isnan(array[rows][row, *column]) else "infinity"
            raise ValueError(f"{name} holds {kind} in row {rows.start + row}{where}; leave that row out or fill it")


def row_values(name: str, values: Any, rows: int) -> np.ndarray:
    """One finite number for each row."""
    array = real_numbers(name, values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.shape != (rows,):
        raise ValueError(f"{name} must hold one number for each of the {rows:,} rows of X; its shape is {array.shape}")
    _check_finite(name, array)
    return array


def error_bars(sigma: Any, rows: int) -> np.ndarray:
    """One for each row, or one for all."""
    return row_values("sigma", np.broadcast_to(sigma, rows) if np.ndim(sigma) == 0 else sigma, rows)


def group_labels(groups: Any, rows: int) -> np.ndarray:
    labels = frames.as_array("groups", groups)
    if labels.shape != (rows,):
        raise ValueError(f"groups must hold a label for each of the {rows:,} rows of X; its shape is {labels.shape}")
    return labels.astype(str) if labels.dtype.kind in "mMS" else labels


def finite_table(X: Any) -> np.ndarray:
    """Rows and columns of finite numbers. A single column may come as a vector. `column_names` knows its dates."""
    columns = table.labels if (table := frames.labelled(X)) else None
    X = real_numbers("X", _counted_dates(X)[0])
    if X.ndim == 1:
        X = X[:, None]
    if X.ndim != 2:
        raise ValueError(f"X must be a table of rows and columns; its shape is {X.shape}")
    if X.size == 0:
        raise ValueError(f"X is empty: it has {X.shape[0]} rows and {X.shape[1]} columns")
    if X.shape[1] > MAX_COLUMNS:
        raise ValueError(f"X has {X.shape[1]:,} columns; the limit is {MAX_COLUMNS:,}")
    _check_finite("X", X, columns)
    return X


def training_arrays(X: Any, y: Any, sample_weight: Any = None) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Finite rows, targets and weights of matching shapes, each in the type of number that it came in."""
    X = finite_table(X)
    y = row_values("y", y, len(X))
    if sample_weight is not None:
        sample_weight = row_values("sample_weight", sample_weight, len(X))
        if sample_weight.min() < 0:
            raise ValueError(f"sample_weight is negative in row {sample_weight.argmin()}")
        if not sample_weight.any():
            raise ValueError("every weight in sample_weight is zero")
    return X, y, sample_weight


class Names(tuple[str, ...]):
    """Names that are known to be distinct. Each formula of a wide table would take long to check them again."""


def default_names(count: int) -> tuple[str, ...]:
    """The names of columns that have none."""
    return Names([f"x{column}" for column in range(count)])


def distinct_names(names: Iterable[Any]) -> tuple[str, ...]:
    """Columns' names as plain strings. A string alone is one name, and dates and categories keep what they carry."""
    if isinstance(names, Names):
        return names
    listed = [names] if isinstance(names, str) else names
    names = Names([name if isinstance(name, DateName | CategoryName) else str(name) for name in listed])
    if len(set(names)) < len(names):
        raise ValueError(f"two columns are named {Counter(names).most_common(1)[0][0]!r}")
    return names


def column_labels(X: Any, count: int, names: Sequence[str] | None = None) -> tuple[str, ...]:
    """The given names, else those of a frame or a series, else x0, x1 and so on."""
    if names is None:
        is_series = len(getattr(X, "shape", ())) == 1 and not hasattr(X, "dask")  # a Dask array's name is its key
        table = frames.labelled(X)
        own: list[Any] = table.labels if table else [getattr(X, "name", None) or None] * is_series
        names = own if any(isinstance(name, str) for name in own) else default_names(count)
    names = distinct_names(names)
    if len(names) != count:
        raise ValueError(f"there are {len(names)} names for {count} columns")
    return names


def column_names(X: Any, count: int, names: Sequence[str] | None = None) -> tuple[str, ...]:
    """The `column_labels`. Those of dates carry their scale."""
    names = column_labels(X, count, names)
    if scales := _counted_dates(X)[1]:
        return Names(DateName(name, scales[place]) if place in scales else name for place, name in enumerate(names))
    return names
