"""What a report says, as plain data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ..display import with_error
from ..inference.outcome import NamedConstant
from ..panels import Panel
from ..typeset import Equation

#: The formats that a reader can copy, with their buttons' names.
LANGUAGES = {"latex": "LaTeX", "python": "Python", "c": "C", "spreadsheet": "Spreadsheet"}


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    remark: str = ""
    #: If its rows can be clicked, the place of each one's model. Their last cell is then a formula.
    models: Sequence[int] = ()


class Export(NamedTuple):
    language: str
    #: Empty if there is none; the remark then says why.
    code: str
    remark: str = ""


class Model(NamedTuple):
    """A formula, or a system of them, that the reader can choose to look at."""

    name: str
    equations: Sequence[Equation]
    exports: Sequence[Export]
    findings: Sequence[str] = ()
    tables: Sequence[Table] = ()
    #: The panels of a stack share their x axis. Those after the first are residuals, and are drawn lower.
    stacks: Sequence[Sequence[Panel]] = ()
    #: Residuals against the columns that have no stack.
    others: Sequence[Panel] = ()
    caption: str = ""
    #: Of a tracker: panels over time, which share their x axis.
    course: Sequence[Panel] = ()


class Content(NamedTuple):
    title: str
    models: Sequence[Model]
    pick: int
    #: How many of the user's rows the plots hold, and of how many.
    shown: int
    total: int
    #: Beside the models.
    tables: Sequence[Table] = ()
    front: Panel | None = None
    notes: Sequence[str] = ()
    #: Whether each stack takes the page's width, as a long record should.
    is_wide: bool = False


def exports(export: Callable[[str], str], formats: Sequence[str], remarks: Mapping[str, str] = {}) -> list[Export]:
    found = []
    for format in formats:
        try:
            found.append(Export(LANGUAGES[format], export(format), remarks.get(format, "")))
        except ValueError as error:  # such as a user's operator that has no form in this language
            found.append(Export(LANGUAGES[format], "", str(error)))
    return found


def constants_table(constants: Sequence[NamedConstant]) -> list[Table]:
    """One table, or none without constants. It has no column that would be empty."""
    if not constants:
        return []
    rows = [
        (
            one.name or "fixed",
            with_error(one.value, one.standard_error),
            one.unit or "",
            "; ".join(f"{each.name} {with_error(each.value, each.standard_error)}" for each in one.derived),
        )
        for one in constants
    ]
    has_errors = any(one.standard_error is not None for one in constants)
    header = ("Name", "Value" + " ± standard error" * has_errors, "Unit", "Derived")
    kept = [column for column in range(len(header)) if any(row[column] for row in rows)]
    return [Table("Constants", [header[j] for j in kept], [[row[j] for j in kept] for row in rows])]
