"""The commands that use a saved model: `sngp predict` and `sngp export`."""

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


def predict(
    model: Model,
    table: Annotated[str, Argument(help="A table with the formula's columns; - is standard input.")],
    index: Index = None,
    level: Annotated[
        float | None,
        Option("--interval", metavar="LEVEL", help="Add bounds that hold an observation this often, such as 0.95."),
    ] = None,
) -> None:
    """Print a prediction for each row of a table, as CSV."""
    import numpy as np

    from ..display import probability
    from ..result import Result
    from ..tables import read_columns

    saved, formula = _load(model, index)
    if level is not None and not (isinstance(saved, Result) and formula is saved.formula):
        raise ValueError("--interval is known only for the pick of a saved result")
    data = read_columns(table, formula.variables)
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
    print(",".join(columns))
    for start in range(0, len(data.X), _ROWS_AT_A_TIME):
        cells = (map(repr, column[start : start + _ROWS_AT_A_TIME].tolist()) for column in columns.values())
        print("\n".join(map(",".join, zip(*cells, strict=True))))
    sys.stdout.flush()


def export(
    model: Model,
    to: Annotated[str, Option(metavar="FORMAT", help="text, latex, sympy, python, c or spreadsheet.")] = "text",
    index: Index = None,
    cells: Annotated[
        options.Repeated,
        Option("--cell", metavar="COLUMN=CELL", help="Where a spreadsheet has a column: v=D2. Repeatable."),
    ] = None,
) -> None:
    """Print a saved model's formula in another language."""
    from ..formula import Formula

    _, formula = _load(model, index)
    places = dict(options.pairs("--cell", "COLUMN=CELL", cells))
    if to.lower() == "spreadsheet":
        print(formula.spreadsheet(places))
        for name in formula.variables:
            place = Formula.parse(repr(name), formula.names).spreadsheet(places)[1:]
            note(f"{place} must hold {name!r}" + "; --cell moves it" * (name not in places))
    elif places:
        raise ValueError("--cell goes with --to spreadsheet")
    else:
        print(formula.export(to).rstrip("\n"))


def _load(path: Path, index: int | None) -> tuple[Any, "Formula"]:
    """What the file holds, and the formula to use."""
    from ..loading import load
    from ..result import Result

    saved = load(path)
    if isinstance(saved, Result):
        return saved, saved.formula_at(index)
    if index is not None:
        raise ValueError(f"--index needs a result with a front, but {path} holds one formula")
    return saved, getattr(saved, "formula", saved)
