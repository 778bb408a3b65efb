"""The `sngp dynamics` command."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from . import options
from .options import Repeated
from .outputs import check_outputs, note, repeatable

if TYPE_CHECKING:
    from ..dynamics.result import Dynamics

_TEMPLATE_HELP = "An equation that you know, such as 'x=a*x - b*x*y'. Repeatable."


def dynamics(
    context: typer.Context,
    table: Annotated[Path, Argument(help="CSV, text, XLSX or Parquet; - is standard input.")],
    t: Annotated[str, Option("--time", metavar="COLUMN", help="The column with the times.")],
    states: Annotated[
        Repeated, Option(metavar="A,B", help="The states; by default all other columns of numbers.")
    ] = None,
    inputs: Annotated[Repeated, Option(metavar="A,B", help="Columns that drive the system, such as a voltage.")] = None,
    ignore: options.Ignore = None,
    groups: Annotated[str | None, Option("--group", metavar="COLUMN", help="It tells several runs apart.")] = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    use_time: Annotated[bool, Option("--use-time", help="Let the equations use the time itself.")] = False,
    order: Annotated[int, Option(help="2 finds accelerations, from positions alone.")] = 1,
    discrete: Annotated[bool, Option("--discrete", help="Find each state's next value, not its rate.")] = False,
    lags: Annotated[int | None, Option(help="With --discrete: the most steps to look back.")] = None,
    hold: Annotated[bool, Option("--hold", help="Inputs keep their values until the next reading.")] = False,
    template: Annotated[Repeated, Option(metavar="STATE=FORMULA", help=_TEMPLATE_HELP)] = None,
    bounds: Annotated[Repeated, Option("--bound", metavar="NAME=LOW..HIGH", help="For --template. Repeatable.")] = None,
    start: Annotated[Repeated, Option(metavar="NAME=NUMBER", help="For --template: k=0.5. Repeatable.")] = None,
    max_time: Annotated[float | None, Option(help="Search for so many seconds, not for a fixed work.")] = None,
    max_evals: Annotated[int | None, Option(help="The budget of work. With it, a seed fixes the result.")] = None,
    max_size: options.MaxSize = None,
    operators: options.Operators = None,
    random_state: options.Seed = None,
    n_jobs: options.Jobs = -1,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    save: Annotated[Path | None, Option(help="Save the result to this file, for export.")] = None,
    report: options.Report = None,
    plot: Annotated[Path | None, Option(help="Draw the simulated run against the readings to this file.")] = None,
) -> None:
    """Find the equations of motion behind a table of times and states."""
    from ..dynamics.fitting import fit_dynamics
    from ..tables.reading import read_series

    check_outputs([table], models=[save], plot=plot, report=report)
    command, random_state = repeatable(context.obj, random_state) if report else (None, random_state)
    known: dict[str, Any] = {"template": dict(options.pairs("--template", "STATE=FORMULA", template))}
    known |= {"bounds": options.bounds(bounds), "start": options.start(start)}
    data = read_series(str(table), t, states or (), inputs or (), ignore or (), groups, sheet, encoding)
    note(*data.notes)
    driving = data.inputs if data.input_names else None
    result = fit_dynamics(
        data.t,
        data.states,
        inputs=driving,
        groups=data.groups,
        names=data.names,
        input_names=data.input_names or None,
        time_name=data.time,
        use_time=use_time,
        order=order,
        discrete=discrete,
        lags=lags,
        hold=hold,
        operators=operators,
        max_size=max_size,
        max_time=max_time,
        max_evals=max_evals,
        n_jobs=n_jobs,
        random_state=random_state,
        **{name: value for name, value in known.items() if value},
    )
    try:
        print(json.dumps(_summary(result)) if as_json else result, flush=True)
    finally:  # a closed pipe must not cost the search
        if save is not None:
            result.save(save)
        if plot is not None:
            result.plot(data.t, data.states, driving, data.groups, plot)
        if report is not None:
            result.report(report, data.t, data.states, driving, data.groups, command=command, left_out=data.notes)
    if result.stop_reason == "interrupted":
        raise typer.Exit(130)


def _summary(result: "Dynamics") -> dict[str, Any]:
    saved = result.to_dict()
    formulas = dict(zip(result.layout.states, map(str, result.formulas), strict=True))
    return {"formulas": formulas} | {key: saved[key] for key in ("errors", "r2", "rows", "constants", "notes")}
