"""Options that several commands have, and those whose values are pairs."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

Target = Annotated[str | None, Option(metavar="COLUMN", help="The column to predict; by default the last.")]
MaxSize = Annotated[int | None, Option(help="The most nodes in a formula.")]
Operators = Annotated[str | None, Option(help="The operators to use, such as '+ - * / sqrt'.")]
Seed = Annotated[int | None, Option("--seed", help="A seed for the search.")]
Jobs = Annotated[int, Option("--jobs", help="Threads; -1 uses all cores.")]
Report = Annotated[Path | None, Option(help="Write a report to this HTML file. It holds a sample of the rows.")]
Repeated = list[str] | None
Inputs = Annotated[Repeated, Option(metavar="A,B", help="The only columns to use as inputs; they may hold dates.")]
Ignore = Annotated[Repeated, Option(metavar="A,B", help="Columns to leave out.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The encoding of a text file, such as cp1251.")]


def reading(inputs: Repeated, ignore: Repeated, sheet: str | None, encoding: str | None) -> dict[str, Any]:
    """The options of a command that reads a table, as `sngp.tables` takes them."""
    return {"inputs": inputs or None, "ignore": ignore or (), "sheet": sheet, "encoding": encoding}


def listed(values: Repeated) -> list[str]:
    """Each value may hold several names, with commas between them."""
    return [name.strip() for value in values or () for name in value.split(",")]


def pairs(option: str, form: str, values: Repeated) -> list[tuple[str, str]]:
    """Each NAME=VALUE, split at its last "=", since a column's name may hold one."""
    found = []
    for text in values or ():
        name, _, value = (part.strip() for part in text.rpartition("="))
        if not name or not value:
            raise ValueError(f"{option} takes {form}, not {text!r}")
        found.append((name, value))
    return found


def costs(values: Repeated) -> dict[str, float]:
    return {name: _number("--cost", value) for name, value in pairs("--cost", "OPERATOR=NUMBER", values)}


def bounds(values: Repeated) -> dict[str, tuple[float | None, ...]]:
    return {name: span("--bound", text) for name, text in pairs("--bound", "NAME=LOW..HIGH", values)}


def span(option: str, text: str) -> tuple[float | None, ...]:
    if len(ends := text.split("..")) != 2:
        raise ValueError(f"{option} takes a range such as 0..10 or 0.., not {text!r}")
    return tuple(_number(option, end) if end else None for end in ends)


def start(values: Repeated) -> dict[str, float]:
    return {name: _number("--start", value) for name, value in pairs("--start", "NAME=NUMBER", values)}


def bans(values: Repeated) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for outer, inner in pairs("--ban", "OUTER=INNER", values):
        found.setdefault(outer, []).extend(inner.replace(",", " ").split())
    return found


def _number(option: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"in {option}, {text!r} is not a number") from None
