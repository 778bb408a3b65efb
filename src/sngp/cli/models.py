"""The commands that use a saved model: `sngp predict` and `sngp export`."""

import csv
import math
import re
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from . import options
from .outputs import note

if TYPE_CHECKING:
    from ..formula import Formula

Model = Annotated[Path, Argument(help="A file that --save or --checkpoint wrote.")]
Index = Annotated[int | None, Option(help="Use this formula of the front, not the pick.")]

_ROWS_AT_A_TIME = 10_000
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
#: Before a sign that starts no number. Where lists are separated by semicolons, a cell starts after each of those too.
_FORMULA_START = re.compile(r"(?:^|(?<=[;\t\n]))(?=[\s\"]*(?:[=@＝＠＋－]|[-+](?![\d.,' ]*(?:[eEdD][-+]?\d+)?%?$)))")


def predict(
    model: Model,
    table: Annotated[str, Argument(help="A table with the formula's columns; - is standard input.")],
    index: Index = None,
    level: Annotated[
        float | None,
        Option("--interval", metavar="LEVEL", help="Add bounds that hold an observation this often, such as 0.95."),
    ] = None,
    append: Annotated[bool, Option("--append", help="Print the table's own columns before the predictions.")] = False,
    inputs: Annotated[options.Repeated, Option(metavar="A,B", help="The only columns for --append to print.")] = None,
    ignore: Annotated[options.Repeated, Option(metavar="A,B", help="Columns for --append to leave out.")] = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
) -> None:
    """Print a prediction for each row of a table, as CSV."""
    import numpy as np

    from ..display import probability
    from ..result import Result
    from ..tables import read_columns
    from ..tables.layout import unique

    if _is_system(saved := _saved(model)):
        raise ValueError(f"{model} holds equations of motion; run them in Python, with sngp.load(...).simulate")
    formula = _formula(saved, model, index)
    if level is not None and not (isinstance(saved, Result) and formula is saved.formula):
        raise ValueError("--interval is known only for the pick of a saved result")
    data = read_columns(table, formula.variables, text=append, sheet=sheet, encoding=encoding)
    own = _appended(data.text, inputs, ignore) if append else {}
    note(*data.notes)
    X = dict(zip(data.names, data.X.T, strict=True)) or {"": range(len(data.X))}  # a constant uses no column
    with warnings.catch_warnings(action="ignore"):
        columns = {"predicted": formula(X)}
        bounds = None if level is None else saved.interval(X, level)
    missing = np.isnan(data.X).any(axis=1)
    undefined = ~np.isfinite(columns["predicted"]) & ~missing
    for rows, cause in ((missing, "a cell is missing in"), (undefined, "the formula is NaN or infinite on")):
        if rows.any():
            warnings.warn(f"{cause} {rows.sum()} of {len(data.X)} rows", stacklevel=1)
    if isinstance(saved, Result) and saved.loss_name == "logistic":
        columns = {"log_odds": columns["predicted"], "probability": probability(columns["predicted"])}
    if bounds is not None:
        columns["lower"], columns["upper"] = bounds
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*map(_inert, own), *unique([*own, *columns])[len(own) :]])
    for start in range(0, len(data.X), _ROWS_AT_A_TIME):
        rows = slice(start, start + _ROWS_AT_A_TIME)
        cells = [map(_inert, column[rows]) for column in own.values()]
        writer.writerows(zip(*cells, *(column[rows].tolist() for column in columns.values()), strict=True))
    sys.stdout.flush()


def _appended(text: dict[str, Any], inputs: options.Repeated, ignore: options.Repeated) -> dict[str, Any]:
    from ..tables.columns import places_of

    names = list(text)
    shown, hidden = places_of(inputs or names, names), places_of(ignore or (), names)
    return {names[j]: text[names[j]] for j in shown if j not in hidden}


def _inert(cell: str) -> str:
    """The cell such that a spreadsheet runs no formula in it, and a terminal no escape."""
    if not cell.isprintable():
        cell = _CONTROL.sub(lambda found: repr(found[0])[1:-1], cell)
    return _FORMULA_START.sub("'", cell)


def export(
    model: Model,
    to: Annotated[str, Option(metavar="FORMAT", help="text, latex, sympy, python, c or spreadsheet.")] = "text",
    index: Index = None,
    cells: Annotated[
        options.Repeated,
        Option("--cell", metavar="COLUMN=CELL", help="Where a spreadsheet has a column: v=D2. Repeatable."),
    ] = None,
    digits: Annotated[
        str | None, Option(metavar="N", help="Round the constants to N digits, or with 'auto' by their errors.")
    ] = None,
) -> None:
    """Print a saved model's formula in another language."""
    from .. import categories
    from ..formula.code import references

    if _is_system(saved := _saved(model)):
        if index is not None or cells or digits is not None:
            raise ValueError("a system of equations is exported whole; it takes no --index, --cell or --digits")
        print(saved.export(to).rstrip("\n"))
        return
    formula = _formula(saved, model, index)
    if digits is not None:
        formula = _rounded(saved, formula, digits)
    places = dict(options.pairs("--cell", "COLUMN=CELL", cells))
    if to.lower() == "spreadsheet":
        print(formula.spreadsheet(places))
        for name, place in zip(formula.names, references(formula.names, places), strict=True):
            if name in formula.variables:
                note(f"{place} must hold {name!r}" + "; --cell moves it" * (name not in places))
    elif places:
        raise ValueError("--cell goes with --to spreadsheet")
    else:
        print(formula.export(to).rstrip("\n"))
        note(*(f"Column {name!r} is in {scale}" for name, scale in formula.dates.items() if name in formula.variables))
        if to.lower() == "sympy":
            note(*(f"Column {name!r} holds {name.legend}" for name in categories.places(formula.variables).values()))


def _rounded(saved: Any, formula: "Formula", digits: str) -> "Formula":
    from ..result import Result

    if not (digits == "auto" or (digits.isdecimal() and int(digits) > 0)):
        raise ValueError(f"--digits must be a whole number from 1 up, or auto; not {digits!r}")
    count = None if digits == "auto" else int(digits)
    if isinstance(saved, Result) and formula is saved.formula and saved.uncertainty is not None:
        short, before = saved.rounded(count), saved.uncertainty.expected_error
        after = "unknown" if math.isnan(short.expected_error) else f"{short.expected_error:.3g}"
        note(f"Expected error on new rows: {after}; with all digits, {before:.3g}")
        return short.formula
    if count is None:
        raise ValueError("--digits auto needs standard errors, which only the pick of a saved result has")
    note("The constants were rounded and not refitted, since this formula has no standard errors; check its fit")
    return formula.rounded(count)


def _saved(path: Path) -> Any:
    from ..loading import load

    return load(path)


def _is_system(saved: Any) -> bool:
    return hasattr(saved, "simulate")


def _formula(saved: Any, path: Path, index: int | None) -> "Formula":
    """The one to use, of what the file holds."""
    from ..result import Result

    if isinstance(saved, Result):
        return saved.formula_at(index)
    if index is not None:
        raise ValueError(f"--index needs a result with a front, but {path} holds one formula")
    return getattr(saved, "formula", saved)
