"""The columns of whatever users pass for a table, as NumPy arrays. narwhals reads the frames."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from .dates import DateReader, is_date


class Labelled(NamedTuple):
    """A table with labelled columns."""

    labels: list[Any]
    column: Callable[[Any], Any]
    #: None for a dict, whose columns may differ in length.
    rows: int | None
    #: Gives all columns at once if they are plainly numeric, and else None.
    numbers: Callable[[], np.ndarray | None] = lambda: None
    #: Gives the labels of the columns whose type says that they are categories.
    categorical: Callable[[], list[Any]] = list


def labelled(X: Any) -> Labelled | None:
    """A frame of any library, a dict of columns, or an array or table with named fields. Else None."""
    if isinstance(X, Mapping) and not hasattr(X, "toarray"):  # one of SciPy's sparse arrays is a dict
        return Labelled(list(X), X.__getitem__, None)
    if fields := getattr(type(X), "dtype", None) and getattr(X.dtype, "names", None):
        return Labelled(list(fields), X.__getitem__, len(X)) if np.ndim(X) else None
    if not hasattr(type(X), "columns"):
        return None
    import narwhals

    try:
        frame = narwhals.from_native(X, pass_through=True)
    except narwhals.exceptions.DuplicateError:
        labels = list(getattr(X, "column_names", X.columns))
        raise ValueError(f"two columns are named {max(labels, key=labels.count)!r}") from None
    if frame is X and not isinstance(X, narwhals.DataFrame):
        return None
    frame = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame

    def column(label: Any) -> Any:
        series = frame.get_column(label)
        if hasattr(getattr(series.to_native(), "dtype", None), "units"):  # pint-pandas
            return series.to_native().values.quantity
        exact = series.dtype in (narwhals.Boolean, narwhals.Decimal)  # with a gap, these would come as objects
        return (series.cast(narwhals.Float64) if exact else series).to_numpy()

    def numbers() -> np.ndarray | None:
        plain = all(dtype.is_float() or dtype.is_integer() for dtype in frame.schema.values())
        return array if plain and (array := frame.to_numpy()).dtype != object else None

    def categorical() -> list[Any]:
        return [label for label, dtype in frame.schema.items() if dtype in (narwhals.Categorical, narwhals.Enum)]

    return Labelled(frame.columns, column, len(frame), numbers, categorical)


def _parts(values: Any) -> Iterator[Any]:
    """The values, and the rows of a list. NumPy would drop the mask and the unit of each."""
    yield values
    if isinstance(values, list | tuple) and values and not isinstance(values[0], Number):
        yield from values


def is_masked(values: Any) -> bool:
    """Whether NumPy's or astropy's mask hides a value."""
    return any(np.ma.getmask(part).any() for part in _parts(values))


def refuse_units(name: str, values: Any) -> None:
    """Pint's, astropy's and unyt's quantities become bare numbers in NumPy, where 90 degrees is 90."""
    for part in _parts(values):
        kind = type(part)
        if hasattr(kind, "magnitude") or hasattr(kind, "to_value") or (hasattr(kind, "quantity") and part.unit):
            raise ValueError(f"{name} is a quantity with a unit; pass its plain numbers, and give the unit in `units`")


def as_array(name: str, values: Any) -> np.ndarray:
    """The values in the type that they came in. What is masked becomes NaN."""
    refuse_units(name, values)
    if is_masked(values):
        return np.ma.filled(np.ma.array(values, float), math.nan)
    if getattr(getattr(values, "dtype", None), "is_temporal", bool)():  # early Polars crashes in NumPy's hands
        return values.to_numpy()
    return np.asarray(values)


def moments(name: str, column: np.ndarray) -> np.ndarray | None:
    """The column as NumPy's dates or durations, if it holds dates or times in any form. Else None."""
    if column.dtype.kind in "mM":
        return column
    if column.dtype.kind not in "OUT" or not is_date(next(filter(is_present, column.flat), None)):
        return None
    read = DateReader(name)(column.ravel().tolist())
    for cell in filter(is_present, column.ravel()[np.isnat(read)]):
        raise ValueError(f"column {name!r} holds {str(cell)[:60]!r} among its dates")
    return read.reshape(column.shape)


def is_present(cell: Any) -> bool:
    return cell is not None and str(cell) not in ("", "nan", "NaT", "<NA>")
