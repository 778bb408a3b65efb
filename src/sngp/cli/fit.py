"""The `sngp fit` command."""

import json
import math
import re
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from .. import records
from . import options
from .options import Repeated
from .outputs import check_outputs, note, repeatable

if TYPE_CHECKING:
    from ..result import Result
    from ..tables import Table

EXAMPLE = Path(__file__).parents[1] / "examples" / "planets.csv"
_LOSS_HELP = "squared, absolute, huber, relative, logistic, poisson or max. By default the noise is fitted."


def fit(
    context: typer.Context,
    table: Annotated[Path | None, Argument(help="CSV, text, XLSX or Parquet; - is standard input.")] = None,
    example: Annotated[bool, Option("--example", help="Fit the planets' orbits instead of a table.")] = False,
    target: options.Target = None,
    inputs: options.Inputs = None,
    ignore: options.Ignore = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    sigma: Annotated[str | None, Option(metavar="COLUMN", help="The column with the target's error bars.")] = None,
    group: Annotated[str | None, Option(metavar="COLUMN", help="Constants may differ by this column.")] = None,
    categorical: Annotated[Repeated, Option(metavar="A,B", help="Columns of codes to take as categories.")] = None,
    max_time: Annotated[float | None, Option(help="Search for so many seconds, not for a fixed work.")] = None,
    max_evals: Annotated[int | None, Option(help="The budget of work. With it, a seed fixes the result.")] = None,
    max_size: options.MaxSize = None,
    operators: options.Operators = None,
    loss: Annotated[str | None, Option(help=_LOSS_HELP)] = None,
    tolerance: Annotated[float | None, Option(help="Pick the shortest formula with no error above this.")] = None,
    validation: Annotated[Path | None, Option("--validate", help="Choose the pick on this table's rows.")] = None,
    holdout: Annotated[float | None, Option(help="Report the error on this share of rows, which nothing sees.")] = None,
    holdout_from: Annotated[str, Option(help="Which rows those are: random, end, or whole groups.")] = "random",
    algorithm: Annotated[str, Option(help="hybrid, GP or a name such as SNGP_5_depthwise_moveLeft.")] = "hybrid",
    random_state: options.Seed = None,
    n_jobs: options.Jobs = -1,
    template: Annotated[str | None, Option(help="Your formula, such as 'a*x/(b + x)' or 'f(x)*g(t)'.")] = None,
    bounds: Annotated[Repeated, Option("--bound", metavar="NAME=LOW..HIGH", help="For --template. Repeatable.")] = None,
    start: Annotated[Repeated, Option(metavar="NAME=NUMBER", help="For --template: m=110. Repeatable.")] = None,
    shared: Annotated[Repeated, Option(metavar="A,B", help="For --template: constants that the groups share.")] = None,
    guesses: Annotated[Repeated, Option("--guess", metavar="FORMULA", help="To start from. Repeatable.")] = None,
    shape: Annotated[Repeated, Option(metavar="SHAPE", help="Such as 'rising in x on 0..10'. Repeatable.")] = None,
    units: Annotated[Repeated, Option("--unit", metavar="COLUMN=UNIT", help="Such as v=m/s. Repeatable.")] = None,
    costs: Annotated[Repeated, Option("--cost", metavar="OPERATOR=NUMBER", help="Such as sin=3. Repeatable.")] = None,
    bans: Annotated[
        Repeated, Option("--ban", metavar="OUTER=INNER", help="exp=exp,sin, or COLUMN=sin. Repeatable.")
    ] = None,
    require: Annotated[Repeated, Option(metavar="A,B", help="Columns that every formula must use.")] = None,
    max_constants: Annotated[int | None, Option(help="The most free constants in a formula.")] = None,
    exponents: Annotated[str | None, Option(metavar="LOW..HIGH", help="The range of the exponents.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    save: Annotated[Path | None, Option(help="Save the result to this file, for predict and export.")] = None,
    report: options.Report = None,
    plot: Annotated[Path | None, Option(help="Draw the equation, the fit and the residuals to this file.")] = None,
    tree: Annotated[bool, Option("--tree", help="With --plot: draw the front and the node tree instead.")] = False,
    checkpoint: Annotated[Path | None, Option(help="Keep the result so far here; go on from it if it exists.")] = None,
) -> None:
    """Find a formula for one column of a table in the others."""
    from .. import categories, display, fitting, progress
    from ..tables import read_table
    from ..tables.columns import places_of
    from ..tables.report import listing

    if example == (table is not None):
        raise ValueError("give either a table's file or --example")
    if tree and plot is None:
        raise ValueError("--tree goes with --plot")
    path = table or EXAMPLE
    check_outputs([path, *filter(None, [validation])], models=[save, checkpoint], plot=plot, report=report)
    command, random_state = repeatable(context.obj, random_state) if report else (None, random_state)
    unit_pairs = options.pairs("--unit", "COLUMN=UNIT", units)
    known: dict[str, Any] = {"template": template, "guesses": guesses, "shape": "; ".join(shape or ())}
    known |= {"bounds": options.bounds(bounds), "costs": options.costs(costs), "bans": options.bans(bans)}
    known["start"] = options.start(start)

    known["exponents"] = exponents and options.span("--exponents", exponents)
    named = {*options.listed(require)} | _mentioned(
        template or "", *guesses or (), *shape or (), *(repr(name) for name, _ in unit_pairs)
    )
    marked, reading = [*(categorical or ()), *filter(None, [group])], options.reading(inputs, ignore, sheet, encoding)
    data = read_table(str(path), target, include=named, sigma=sigma, categorical=marked, **reading)
    known |= {"groups": group and _column(group, data.names), "shared": options.listed(shared)}
    known["require"] = require and [data.names[j] for j in places_of(require, data.names)]
    known["units"] = _units(data, unit_pairs)
    found = categories.places(data.names).values()
    note(*data.notes, *(f"Column {name!r} is a category of {len(name.levels):,} levels" for name in found))
    known["validation"] = validation and _other_rows(validation, data, sheet, encoding)
    if checkpoint is not None and checkpoint.exists():
        note(f"Going on from {checkpoint}")
    with progress.shown() if sys.stderr.isatty() else nullcontext() as callback:
        result = fitting.fit(
            data.X,
            data.y,
            names=data.names,
            sigma=data.sigma,
            algorithm=algorithm,
            operators=operators,
            loss=loss,
            tolerance=tolerance,
            holdout=holdout,
            holdout_from=holdout_from,
            max_size=max_size,
            max_constants=max_constants,
            max_time=max_time,
            max_evals=max_evals,
            n_jobs=n_jobs,
            random_state=random_state,
            checkpoint=checkpoint,
            callback=callback,
            **{name: value for name, value in known.items() if value},
        )

    if as_json:  # otherwise the report holds them
        note(*result.notes)
    label = data.target if data.target.isidentifier() else repr(data.target)
    read = f"Read {len(data.y):,} rows. Target: {data.target!r}. Inputs: {listing(data.names)}"
    try:
        typer.echo(json.dumps(_summary(result, data)) if as_json else f"{read}\n\n{display.text(result, label)}")
    finally:  # a closed pipe must not cost the search
        if save is not None:
            result.save(save)
        if plot is not None:
            result.plot(data.X, data.y, path=plot, target=data.target, sigma=data.sigma, tree=tree)
        if report is not None:
            about: dict[str, Any] = {"command": command, "left_out": data.report.notes}
            result.report(report, data.X, data.y, target=data.target, sigma=data.sigma, **about)
    if result.stop_reason == "interrupted":
        raise typer.Exit(130)


def _other_rows(path: Path, data: "Table", sheet: str | None, encoding: str | None) -> tuple[Any, Any]:
    """The complete rows of another table with the same columns."""
    import numpy as np

    from ..tables import read_columns

    other = read_columns(str(path), [*data.names, data.target], sheet=sheet, encoding=encoding)
    complete = np.isfinite(other.X).all(axis=1)
    gaps = [f"{np.sum(~complete):,} rows with a missing cell were left out"] * (not complete.all())
    note(*(f"{path}: {text}" for text in (*other.notes, *gaps)))
    return other.X[complete, :-1], other.X[complete, -1]


def _mentioned(*texts: str) -> set[str]:
    """Whatever could be a column's name in formulas and shapes: a word, or text in quotation marks."""
    return {word or quoted for _, quoted, word in re.findall(r"""(['"])(.*?)\1|(\w+)""", " ".join(texts))}


def _column(name: str, names: list[str]) -> str:
    from ..tables.columns import place_of

    return names[place_of(name, names)]


def _units(data: "Table", given: list[tuple[str, str]]) -> dict[str, str]:
    """The units as sngp.fit takes them: the target is "y", or "target" if an input has that name."""
    key = "target" if "y" in data.names else "y"
    units = {name if name == key else _column(name, [*data.names, data.target]): unit for name, unit in given}
    return {key if name == data.target else name: unit for name, unit in units.items()}


def _summary(result: "Result", data: "Table") -> dict[str, Any]:
    dates = result.formula.dates
    return {
        "formula": str(result.formula),
        "r2": result.r2 if math.isfinite(result.r2) else None,
        "size": result.formula.size,
        "rows": result.rows,
        "columns": data.names,
        "target": data.target,
        **({"dates": {name: scale._asdict() for name, scale in dates.items()}} if dates else {}),
        **({"categories": levels} if (levels := result.formula.categories) else {}),
        **({"constants": records.encode(result.constants)} if result.constants else {}),
        **({"parts": records.encode(result.parts)} if result.parts else {}),
        **({"holdout": records.encode(result.holdout)} if result.holdout else {}),
    }
