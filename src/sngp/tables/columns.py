"""Choose the target and the inputs among a table's columns."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .layout import Layout
from .report import Report, listing, quote

_IDENTIFIER = re.compile(r"#|unnamed: \d+|__index_level_\d+__|(?:.*[ _])?id|row(?:[ _]?(?:no|num|number|names?))?\.?")
_COUNTER = re.compile(r"(?:index|idx|no|nr|num|number|obs|observation|sample|record|run)\.?")


def place_of(name: str, names: Sequence[str], taken: Sequence[str] = ()) -> int:
    """The column of that name, in any letter case unless another name in `taken` has it exactly."""
    wanted = unicodedata.normalize("NFC", name.strip())
    found = [j for j, other in enumerate(names) if other == wanted] or [
        j for j, other in enumerate(names) if other.casefold() == wanted.casefold() and other not in taken
    ]
    if not found:
        raise ValueError(f"there is no column {quote(name)}; the columns are {listing(names)}")
    if len(found) > 1:
        raise ValueError(f"{quote(name)} could be {listing([names[j] for j in found])}; give the exact name")
    return found[0]


def find(layout: Layout, name: str, taken: Sequence[str] = ()) -> int:
    """The place of a column that holds numbers."""
    if (column := place_of(name, layout.names, taken)) in layout.unread:
        raise ValueError(f"column {quote(name)} does not hold numbers ({layout.unread[column]})")
    return column


def _empty(values: NDArray[np.float64]) -> bool:
    return bool(np.isnan(values[:1]).all() and np.isnan(values).all())  # the first row mostly saves a pass


def _bookkeeping(layout: Layout, column: int, values: NDArray[np.float64]) -> str | None:
    """Why a numeric column is no variable. Counting alone is not enough: t, x and n often run 0, 1, 2, ..."""
    name = layout.names[column].casefold()
    unlabelled = column == 0 and not layout.named[0] and any(layout.named)
    if not (unlabelled or name in ("date", "datum") or _IDENTIFIER.fullmatch(name) or _COUNTER.fullmatch(name)):
        return None
    values = values[~np.isnan(values)]
    if (values % 1).any():
        return None
    if name in ("date", "datum"):
        return "dates or times"
    if _COUNTER.fullmatch(name):
        return "row numbers" if (np.diff(values) == 1).all() else None
    return "row numbers" if len(np.unique(values)) == len(values) else None


def choose(layout: Layout, values: NDArray[np.float64], target: str | None, report: Report) -> tuple[list[int], int]:
    """The inputs and the target, judged on `values`. The other columns go into the report."""
    numeric = dict(zip(layout.marks, values.T, strict=True))
    reasons = layout.unread | {j: "empty" for j, column in numeric.items() if _empty(column)}
    usable = [j for j in numeric if j not in reasons]
    if target is not None:
        output = find(layout, target)
        if output in reasons:
            raise ValueError(f"column {quote(target)} is empty")
    if len(usable) < 2:
        others = "".join(f"; {quote(layout.names[j])}: {reasons[j]}" for j in sorted(reasons)[:5])
        raise ValueError(f"a fit needs two columns of numbers, an input and the target; found {len(usable)}{others}")
    extra = {j: reason for j in usable if (reason := _bookkeeping(layout, j, numeric[j]))}
    if target is None:
        output = max(usable, key=lambda j: (j not in extra, j))
    inputs = [j for j in usable if j != output]
    inputs = [j for j in inputs if j not in extra] or inputs
    reasons |= {j: reason for j, reason in extra.items() if j != output and j not in inputs}
    reasons = {j: reason for j, reason in sorted(reasons.items()) if layout.named[j] or reason != "empty"}
    report.columns = {layout.names[j]: reason for j, reason in reasons.items()}
    if target is None and max(reasons, default=0) > output:
        report.remarks.append(f"The target is {quote(layout.names[output])}, the last column of numbers")
    return inputs, output
