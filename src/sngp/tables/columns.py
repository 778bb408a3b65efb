"""Choose the target and the inputs among a table's columns."""

import re
import unicodedata
from collections.abc import Collection, Sequence

import numpy as np

from ..dates import from_numbers
from .layout import DATES, Layout
from .report import listing, quote

_IDENTIFIER = re.compile(r"#|unnamed: \d+|(?:.*[ _])?id|row(?:[ _]?(?:no|num|number|names?))?\.?")
_COUNTER = re.compile(r"(?:index|idx|no|nr|num|number|obs|observation|sample|record|run)\.?")
_HIDDEN, _ROW_NUMBERS = "hidden in the workbook", "row numbers"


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


class Roles:
    """What the user has said of the columns, by their places in the file. `chosen` decides the rest."""

    def __init__(
        self,
        layout: Layout,
        inputs: Sequence[str] | None,
        ignore: Sequence[str],
        target: str | None = None,
        sigma: str | None = None,
        mentioned: Collection[str] = (),
        categorical: Sequence[str] = (),
    ) -> None:
        self.layout, names = layout, layout.names
        self.target = None if target is None else readable(layout, place_of(target, names), False)
        self.sigma = None if sigma is None else readable(layout, place_of(sigma, names), False)
        self.ignored, self.marked = places_of(ignore, names), places_of(categorical, names)
        given = places_of(inputs or (), names)
        self.inputs = given and [*dict.fromkeys([*given, *self.marked])]
        used = self.check_distinct("input, target, error bars and ignored")
        #: Inputs besides the default ones.
        self.mentioned = [readable(layout, j) for j, name in enumerate(names) if name in mentioned and j not in used]

    def check_distinct(self, roles: str) -> list[int]:
        """The columns that have a role."""
        used = [j for j in (*(self.inputs or self.marked), self.target, self.sigma, *self.ignored) if j is not None]
        if twice := [j for j in used if used.count(j) > 1]:
            raise ValueError(f"column {quote(self.layout.names[twice[0]])} can be only one of {roles}")
        return used

    @property
    def wanted(self) -> set[int]:
        """The columns that may be used."""
        possible = [*self.inputs, *self.layout.marks, self.target] if self.inputs else range(len(self.layout.names))
        return {j for j in possible if j is not None and j not in self.ignored}

    def chosen(self, values: np.ndarray, categories: Collection[int] = ()) -> tuple[list[int], list[int]]:
        """The inputs, and the target with any error bars, judged on `values`. The others go into the report."""
        layout, names, report = self.layout, self.layout.names, self.layout.report
        numeric = dict(zip(layout.marks, values.T, strict=True))
        reasons = layout.unread | {j: why for j, column in numeric.items() if (why := _no_variable(layout, j, column))}
        reasons = {j: why for j, why in reasons.items() if j not in categories}
        for j in self.inputs:
            readable(layout, j, labels=categories)
        given = {*self.inputs, *self.mentioned, self.target, self.sigma}
        if empty := [names[j] for j in given if j is not None and reasons.get(j) == "empty"]:
            raise ValueError(f"column {quote(empty[0])} is empty")
        taken = {*self.inputs, self.target, self.sigma, *self.ignored}
        free = [j for j in range(len(names)) if j not in taken]
        targets = [j for j in free if j in numeric and j not in categories and reasons.get(j) in (None, _ROW_NUMBERS)]
        target = max(targets, key=lambda j: (j not in reasons, j), default=None) if self.target is None else self.target
        free = [j for j in free if j != target]
        quantities = (
            [j for j in free if (j not in reasons or j in self.mentioned) and j not in categories]
            or [j for j in free if reasons.get(j) == DATES]
            or [j for j in free if j in targets]
        )
        inputs = self.inputs or sorted([*quantities, *(j for j in free if j in categories)])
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
    return _ROW_NUMBERS if numbered and not (values % 1).any() else None
