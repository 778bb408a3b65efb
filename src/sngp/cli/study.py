"""The `sngp study` command."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from . import options
from .outputs import check_outputs, note

if TYPE_CHECKING:
    from ..studies import Problem


def study(
    problem: Annotated[
        list[str] | None, Option(help="f1 to f5, or a table's file. Repeat it for several.", show_default="f1 to f5")
    ] = None,
    algorithm: Annotated[
        list[str] | None, Option(help="An algorithm's name. Repeat it for several.", show_default="the paper's ten")
    ] = None,
    target: options.Target = None,
    inputs: options.Inputs = None,
    ignore: options.Ignore = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    runs: Annotated[int, Option(help="Runs of each algorithm on each problem.")] = 100,
    max_time: Annotated[float | None, Option(help="The most seconds for one run.")] = None,
    n_jobs: options.Jobs = -1,
    random_state: Annotated[
        int, Option("--seed", help="The same seed gives the same study, with any number of jobs.")
    ] = 0,
    compare: Annotated[
        list[str] | None, Option(help="Test this algorithm's fitness against the others'. Repeat it to name a pair.")
    ] = None,
    test: Annotated[str, Option(help="The test for --compare: t or rank.")] = "t",
    holm: Annotated[bool, Option("--holm", help="Correct --compare for the number of tests.")] = False,
    format: Annotated[str, Option(help="The tables' form: text, markdown or latex.")] = "text",
    as_json: Annotated[bool, Option("--json", help="Print a JSON list, an object for each cell.")] = False,
    csv: Annotated[Path | None, Option(help="Write a row for each run to this file.")] = None,
    plot: Annotated[Path | None, Option(help="Draw convergence and the spread of fitness to this file.")] = None,
) -> None:
    """Compare algorithms over many runs. With no options it reproduces the paper's Tables 1-5."""
    from .. import studies
    from ..checks import one_of
    from ..studies import statistics, tables
    from ..studies.running import labelled

    # Mistakes are caught here, before the runs and not after them.
    one_of("format", format, tables.FORMATS)
    one_of("test", test, statistics.TESTS)
    algorithms = dict(labelled(algorithm or studies.ALGORITHMS))
    compared = [one_of("--compare", label, list(algorithms)) for label, _ in labelled(compare)] if compare else []
    if compared and as_json:
        raise ValueError("--compare prints a table, so it cannot go with --json")
    check_outputs(map(Path, problem or ()), files=[csv], plot=plot)

    reading = options.reading(inputs, ignore, sheet, encoding)
    problems = [_problem(name, target, reading) for name in problem or studies.PROBLEMS]
    found = studies.study(problems, algorithms, runs=runs, max_time=max_time, n_jobs=n_jobs, random_state=random_state)
    typer.echo(json.dumps(found.summary(), indent=2) if as_json else found.table(format))
    if csv is not None:
        found.to_csv(csv)
    if plot is not None and found.cells:
        found.plot(plot)
    if compared and {cell.algorithm for cell in found.cells}.issuperset(compared):
        title = f"Fitness, by the {test} test" + (" with Holm's correction" if holm else "")
        typer.echo("\n" + tables.of_comparisons(title, found.compare(*compared, test=test, holm=holm), format))
    if found.interrupted:
        note("Interrupted: only the finished runs are counted.")
        raise typer.Exit(130)


def _problem(name: str, target: str | None, reading: dict[str, Any]) -> "Problem":
    from ..studies import PROBLEMS, Problem

    if name.lower() in PROBLEMS:
        return PROBLEMS[name.lower()]
    if name != "-" and not Path(name).exists():
        raise ValueError(f"unknown problem {name!r}; choose from {', '.join(PROBLEMS)}, or name a table's file")

    from ..tables import read_table

    table = read_table(name, target, **reading)
    note(*(f"{name}: {text}" for text in table.notes))
    return Problem(Path(name).stem, table.X, table.y, table.names)
