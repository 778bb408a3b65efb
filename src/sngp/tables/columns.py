"""Choose the target and the inputs among a table's columns."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..dates import from_numbers
from .layout import DATES, Layout
from .report import Report, listing, quote

_IDENTIFIER = re.compile(r"#|unnamed: \d+|(?:.*[ _])?id|row(?:[ _]?(?:no|num|number|names?))?\.?")
_COUNTER = re.compile(r"(?:index|idx|no|nr|num|number|obs|observation|sample|record|run)\.?")
_HIDDEN = "hidden in the workbook"


def place_of(name: str, names: Sequence[str], taken: Collection[str] = (), kind: str = "column") -> int:
    """The column of that name, in any letter case unless another name in `taken` has it exactly."""
    wanted = unicodedata.normalize("NFC", name.strip())
    found = [j for j, other in enumerate(names) if other == wanted] or [
        j for j, other in enumerate(names) if other.strip().casefold() == wanted.casefold() and other not in taken
    ]
    if not found:
        raise ValueError(f"there is no {kind} {quote(name)}; the {kind}s are {listing(names)}")
    if len(found) > 1:
        raise ValueError(f"{quote(name)} could be {listing([names[j] for j in found])}; give the exact name")
    return found[0]


def places_of(lists: str | Sequence[str], names: Sequence[str]) -> list[int]:
    """Each item is a name, or several with commas between them."""
    items = [lists] if isinstance(lists, str) else lists
    wanted = [name for item in items for name in ([item] if item in names else filter(str.strip, item.split(",")))]
    return list(dict.fromkeys(place_of(name, names, wanted) for name in wanted))


def readable(layout: Layout, column: int, dates: bool = True, labels: Collection[int] = ()) -> int:
    """`labels` are the columns that may hold text."""
    if column in layout.unread and column not in labels and not (dates and layout.unread[column] == DATES):
        raise ValueError(f"column {quote(layout.names[column])} does not hold numbers ({layout.unread[column]})")
    return column


class Roles(NamedTuple):
    """Columns by their places in the file. None leaves the choice to `chosen`."""

    inputs: list[int] | None
    target: int | None
    sigma: int | None
    ignored: list[int]
    #: Inputs besides the default ones.
    mentioned: list[int]
    #: Inputs that were named as categories.
    marked: list[int]

    @classmethod
    def named(
        cls,
        layout: Layout,
        inputs: Sequence[str] | None,
        ignore: Sequence[str],
        mentioned: Collection[str],
        *outputs: str | None,
        marked: Sequence[str] = (),
    ) -> "Roles":
        """`outputs` are the target and its error bars."""
        names = layout.names
        target, sigma = (None if name is None else readable(layout, place_of(name, names), False) for name in outputs)
        given = None if inputs is None else places_of(inputs, names)
        ignored, labels = places_of(ignore, names), places_of(marked, names)
        given = given and [*dict.fromkeys([*given, *labels])]
        used = [j for j in (*(given or labels), target, sigma, *ignored) if j is not None]
        if twice := [names[j] for j in sorted(set(used)) if used.count(j) > 1]:
            raise ValueError(f"column {quote(twice[0])} can be only one of input, target, error bars and ignored")
        others = [readable(layout, j) for j, name in enumerate(names) if name in mentioned and j not in used]
        return cls(given, target, sigma, ignored, others, labels)

    def chosen(
        self, layout: Layout, values: np.ndarray, report: Report, categories: Collection[int] = ()
    ) -> tuple[list[int], list[int]]:
        """The inputs, and the target with any error bars, judged on `values`. The others go into the report."""
        names, numeric = layout.names, dict(zip(layout.marks, values.T, strict=True))
        reasons = layout.unread | {j: why for j, column in numeric.items() if (why := _no_variable(layout, j, column))}
        reasons = {j: why for j, why in reasons.items() if j not in categories}
        for j in self.inputs or ():
            readable(layout, j, labels=categories)
        given = {*(self.inputs or ()), *self.mentioned, self.target, self.sigma}
        if empty := [names[j] for j in given if j is not None and reasons.get(j) == "empty"]:
            raise ValueError(f"column {quote(empty[0])} is empty")
        taken = {*(self.inputs or ()), self.target, self.sigma, *self.ignored}
        free = [j for j in range(len(names)) if j not in taken]
        targets = [
            j for j in free if j in numeric and j not in categories and reasons.get(j) not in ("empty", DATES, _HIDDEN)
        ]
        target = max(targets, key=lambda j: (j not in reasons, j), default=None) if self.target is None else self.target
        free = [j for j in free if j != target]
        inputs = self.inputs or (
            [j for j in free if (j not in reasons or j in self.mentioned) and j not in categories]
            or [j for j in free if reasons.get(j) == DATES]
            or [j for j in free if j in targets]
        )
        inputs = self.inputs or sorted([*inputs, *(j for j in free if j in categories)])
        if target is None or not inputs:
            others = "".join(f"; {quote(names[j])}: {reasons[j]}" for j in sorted(reasons)[:5])
            raise ValueError(f"a fit needs two columns of numbers, an input and the target{others}")
        left_out = [j for j in free if j in reasons and j not in inputs and (layout.labels[j] or reasons[j] != "empty")]
        report.columns = {names[j]: reasons[j] for j in left_out if not self.inputs or reasons[j] == _HIDDEN}
        if self.target is None and max([*left_out, *categories], default=0) > target:
            report.remarks.append(f"The target is {quote(names[target])}, the last column of numbers")
        return inputs, [target] if self.sigma is None else [target, self.sigma]


def _no_variable(layout: Layout, column: int, values: np.ndarray) -> str | None:
    """Why a numeric column is none. Counting alone is not enough: t, x and n often run 0, 1, 2, ..."""
    name = layout.names[column].casefold()
    if np.isnan(values[:1]).all() and np.isnan(values).all():  # the first row mostly saves a pass
        return "empty"
    if column in layout.hidden:
        return _HIDDEN
    if from_numbers(values, name) is not None:
        return DATES
    unlabelled = column == 0 and not layout.labels[0] and any(layout.labels)
    if not (unlabelled or _IDENTIFIER.fullmatch(name) or _COUNTER.fullmatch(name)):
        return None
    values = values[~np.isnan(values)]
    numbered = (np.diff(values) == 1).all() if _COUNTER.fullmatch(name) else len(np.unique(values)) == len(values)
    return "row numbers" if numbered and not (values % 1).any() else None
