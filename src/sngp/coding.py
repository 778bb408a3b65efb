"""Finds the categories in a user's table, and gives each its keys."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import frames
from .categories import CategoryName, number_in, repeats
from .checks import Names, column_labels, group_labels, refuse_lossy
from .dates import is_date

_GROUP = "group"
_LABEL_NAME = re.compile(
    r"(?:run|subject|patient|participant|animal|group|batch|block|plot|site|replicate|experiment|specimen|id)"
    r"(?:[ _.]?(?:id|no|nr|number))?|.+[ _.]id",
    re.IGNORECASE,
)


class Coded(NamedTuple):
    X: Any
    names: Sequence[str] | None
    #: The name of the category that holds the groups.
    group: str | None = None


def coded(X: Any, names: Sequence[str] | None = None, categorical: Any = None, groups: Any = None) -> Coded:
    """X with keys for its text, its categorical columns and those that are marked, and with a last column of the
    groups unless it has one. A table without any is returned as it is."""
    table = _columns(X, is_marked=categorical is not None or groups is not None)
    if table is None:
        return Coded(X, names)
    labels = list(column_labels(X, len(table.labels), names))
    columns = [frames.as_array(f"column {label!r} of X", table.column(label)) for label in table.labels]
    listed = categorical if isinstance(categorical, Iterable) and not isinstance(categorical, str) else [categorical]
    marked = {_place("categorical", one, labels) for one in listed if one is not None}
    group = None if groups is None else _group_column(groups, labels, columns)
    typed = {table.labels.index(label) for label in table.categorical()}
    for place, (name, column) in enumerate(zip(labels, columns, strict=True)):
        is_coded = isinstance(name, CategoryName)
        is_marked = place in marked or place == group
        if not is_coded and (is_marked or place in typed or _is_text(column)):
            cells = column.ravel().tolist()
            labels[place] = name = CategoryName.of(name, cells if is_marked or repeats(cells) else ())
            if is_marked and not name.levels:
                raise ValueError(f"column {name!r} holds no label")
        if isinstance(name, CategoryName):
            columns[place] = name.coded(column, may_be_coded=is_coded)
            if np.isnan(columns[place]).any():
                row = np.isnan(columns[place]).argmax()
                raise ValueError(f"column {name!r} has no label in row {row}; leave that row out or fill it")
    if not any(isinstance(name, CategoryName) for name in labels):
        return Coded(X, names)
    return Coded(dict(zip(labels, columns, strict=True)), Names(labels), None if group is None else str(labels[group]))


def numbered_labels(X: np.ndarray, names: Sequence[str]) -> dict[str, CategoryName]:
    """Whole numbers that repeat, under a name such as "run" or "subject", are labels."""
    found = {}
    for column, name in enumerate(names):
        if type(name) is str and _LABEL_NAME.fullmatch(name) and not (X[:, column] % 1).any():
            labels = X[:, column].tolist()
            if repeats(labels):
                found[name] = CategoryName.of(name, labels)
    return found


def _columns(X: Any, is_marked: bool) -> frames.Labelled | None:
    """None for a table of plain numbers in which nothing is marked, and for what the usual checks will refuse."""
    if (table := frames.labelled(X)) is not None:
        return table if is_marked or table.numbers() is None else None
    if not is_marked and getattr(getattr(X, "dtype", None), "kind", "O") in "fiub":
        return None
    if hasattr(X, "toarray"):
        return None
    refuse_lossy("X", X)
    try:
        array = frames.as_array("X", X)
    except ValueError:
        return None
    if array.ndim not in (1, 2) or not (is_marked or array.dtype.kind in "OUT"):
        return None
    columns = np.atleast_2d(array.T)
    return frames.Labelled(list(range(len(columns))), columns.__getitem__, len(array))


def _is_text(column: np.ndarray) -> bool:
    """Numbers among which a few cells are text are a mistake, and no category."""
    if column.dtype.kind not in "OUT" or column.ndim != 1:
        return False
    cells = [cell for cell in column.tolist() if frames.is_present(cell)]
    words = sum(isinstance(cell, str) and math.isnan(number_in(cell)) for cell in cells)
    return 2 * words > len(cells) and not is_date(cells[0])


def _place(option: str, column: Any, names: Sequence[str]) -> int:
    if isinstance(column, str) and column in names:
        return names.index(column)
    if isinstance(column, int | np.integer) and not isinstance(column, bool) and 0 <= column < len(names):
        return int(column)
    raise ValueError(
        f"{option} names {column!r:.60}, which is no column of X; it has {', '.join(map(repr, names[:12]))}"
    )


def _group_column(groups: Any, names: list[str], columns: list[np.ndarray]) -> int:
    """Labels are added to the table, unless it has them already."""
    if isinstance(groups, str):
        return _place("groups", groups, names)
    labels, name = group_labels(groups, len(columns[0]) if columns else 0), getattr(groups, "name", None)
    name = name if name and isinstance(name, str) else _GROUP
    if name in names and np.array_equal(columns[names.index(name)], labels):
        return names.index(name)
    while name in names:
        name += "_"
    names.append(name)
    columns.append(labels)
    return len(names) - 1
