"""Numbers that are no data: rows that sum up other rows, and codes that stand for a missing value."""

import re
from enum import IntFlag
from typing import Any

import numpy as np

#: A label only says where to look: "Average" may be a grade, and "Total" a firm. The numbers decide.
_SUM_LABEL = re.compile(r"(?im)total[se]?\b|\b(sums?|summe|somme|suma|overall)\b|^all\b|gesamt")
LABEL = re.compile(_SUM_LABEL.pattern + r"|\b(mean|average|avg|median|mittelwert|std|stdev|sd|count|min|max)(imum)?\b")
_STATISTICS: Any = (np.mean, np.median, np.min, np.max, np.std, lambda column: np.std(column, ddof=1), len)
_CODES = [-99, -99.9, -99.99, -999, -999.25, -999.9, -999.99, -9999, -9999.9, -99999, 999.9, 9999, 99999, 999999]
_FOOTER_ROWS = 5
_LARGEST_GROUP = 1000  # rows above a subtotal
_FEWEST_ROWS = 3  # that a statistic can be told from chance on
_ROUNDING = 1e-3  # relative
_STANDS_OUT = 2.5  # times the largest row; in a series that doubles, each row is nearly the sum of those before
_FAR_BELOW, _FAR_ABOVE = 3, 20  # times the range of the other values


class Kind(IntFlag):
    """What a row is."""

    #: No part of the table, such as a blank line, a comment or a total.
    NONE = 0
    #: It only holds a place among the predictions: an empty row of cells, or a remark.
    GAP = 1
    DATA = 2
    #: Data, unless the numbers bear its label out.
    SUM = DATA | 4
    STATISTIC = DATA | 8


def kind_of(label: str) -> Kind:
    return Kind.DATA if not LABEL.search(label) else Kind.SUM if _SUM_LABEL.search(label) else Kind.STATISTIC


def find_totals(values: np.ndarray, kinds: np.ndarray, first: int = 0) -> list[int]:
    """The rows from `first` on that sum up all others, or their group. `kinds` are those of these rows."""
    sums, statistics = ({*(first + np.flatnonzero(kinds == kind)).tolist()} for kind in (Kind.SUM, Kind.STATISTIC))
    ends = {row for row in (0, *range(len(values) - _FOOTER_ROWS, len(values))) if first <= row < len(values)}
    if len(values) > _LARGEST_GROUP:  # a sum of so many rows stands out from the first, which mostly saves a pass
        usual = np.fmax.reduce(abs(values[1 : _LARGEST_GROUP - _FOOTER_ROWS]))
        ends = {row for row in ends if row in sums | statistics or (abs(values[row]) > _STANDS_OUT * usual).any()}
    found, data, start = _statistics(values, sorted(statistics), sums), np.ones(len(values), bool), 0
    data[found] = False
    for row in sorted((ends | sums | _spikes(values, first)) - set(found)):
        group = slice(max(start, row - _LARGEST_GROUP), row) if row else slice(1, None)
        spans = [group, slice(row)] if row in ends and group.start else [group]
        if any(_is_sum(values[row], values[span], data[span], row in sums) for span in spans):
            found.append(row)
            data[row], start = False, row + 1
    return sorted(found)


def _spikes(values: np.ndarray, first: int) -> set[int]:
    """In a small table, the rows far beyond both neighbours, as a subtotal without a label is."""
    size = abs(values) if len(values) <= _LARGEST_GROUP and not first else values[:0]
    return set((1 + np.flatnonzero((size[1:-1] > _STANDS_OUT * np.fmax(size[:-2], size[2:])).any(axis=1))).tolist())


def _statistics(values: np.ndarray, rows: list[int], sums: set[int]) -> list[int]:
    """These rows, if each is a mean or the like of those above it, down to the end. Else they are a category."""
    data, start = np.ones(len(values), bool), 0
    data[[*rows, *sums]] = False
    if not rows or np.isfinite(values[rows[-1] :][data[rows[-1] :]]).any(axis=1).sum() > 1:  # a sum may follow
        return []
    for row in rows:
        if not any(_is_statistic(values[row], values[top:row][data[top:row]]) for top in (start, 0)):
            return []
        start = row + 1 if data[row + 1 : row + 2].any() else start
    return rows


def _is_sum(row: np.ndarray, rows: np.ndarray, data: np.ndarray, labelled: bool) -> bool:
    """Without a label it takes two columns, and one of them far beyond its rows or alike to many digits."""
    rows = np.nan_to_num(rows[data])
    total, known = rows.sum(axis=0), np.count_nonzero(~np.isnan(row))
    alike = _alike(row, total, labelled)
    if labelled:
        telling = (alike | _alike(row, total / max(len(rows), 1)))[np.nan_to_num(row) != 0]
        share = 1 if len(rows) == 1 else 0.5  # two rows of data often have a year or a dose in common
        return bool(alike[row != 0].any() and telling.sum() >= share * len(telling))
    if len(rows) < _FEWEST_ROWS or alike.sum() < max(2, known / 2):
        return False
    exact = (abs(row - total) < _ROUNDING**2 * abs(row)) * (row != row.round(1))[alike].any()
    largest = abs(rows).max(axis=0)
    exact &= ~_alike(abs(row), 2 * largest, coarse=False)  # a series that doubles or halves
    return bool((alike & (abs(row) > _STANDS_OUT * largest)).any() or exact.sum() == known)


def _is_statistic(row: np.ndarray, rows: np.ndarray) -> bool:
    columns = [(value, column[~np.isnan(column)]) for value, column in zip(row, rows.T, strict=True) if value == value]
    return len(rows) >= _FEWEST_ROWS and any(
        2 * sum(bool(len(column) > 1 and _alike(value, statistic(column))) for value, column in columns) > len(columns)
        for statistic in _STATISTICS
    )


def _alike(written: np.ndarray, exact: np.ndarray, coarse: bool = True) -> np.ndarray:
    rounded = [written == np.round(exact, decimals) for decimals in range(4 if coarse else 0)]
    return np.any([abs(written - exact) <= _ROUNDING * abs(exact), *rounded], axis=0)


def find_codes(column: np.ndarray) -> tuple[np.ndarray, bool]:
    """The rows with a code such as -999, and whether that is certain.

    It is if they lie far from the column's other values, or if several are the only ones below zero. One may be a loss.
    """
    coded = np.isin(column, _CODES)
    others = column[~coded & ~np.isnan(column)]
    if len(others) <= _FEWEST_ROWS:
        return np.empty(0, int), False
    low, high = others.min(), others.max()
    far = coded & ((column < low - _FAR_BELOW * (high - low)) | (column > high + _FAR_ABOVE * (high - low)))
    rows = np.flatnonzero(far | (coded & (column < 0) & (low >= 0)))
    return rows, len(rows) > 1 or far.any()


def may_hold_codes(values: np.ndarray) -> np.ndarray:
    """The columns in which a code is the least or the greatest value."""
    ends = [extreme.reduce(values, initial=np.nan) for extreme in (np.fmin, np.fmax)]
    return np.flatnonzero(np.isin(ends, _CODES).any(axis=0))
