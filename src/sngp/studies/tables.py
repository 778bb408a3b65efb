"""A study's tables, as text, Markdown and LaTeX."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .published import Measures

if TYPE_CHECKING:
    from .results import Cell, Comparison

FORMATS = ("text", "markdown", "latex")
_HEADINGS = dict(zip(Measures._fields, ("fitness", "sample rate %", "solution rate %", "size"), strict=True))
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
)


def of_cells(problem: str, cells: Sequence[Cell], format: str) -> str:
    """Means with their 95% intervals, and the published figures where there are any."""
    with_paper = any(cell.published for cell in cells)
    rows = [["algorithm", "runs"], *([cell.algorithm, str(len(cell.trials))] for cell in cells)]
    for measure, heading in _HEADINGS.items():
        rows[0] += [heading] + ["paper"] * with_paper
        for row, cell in zip(rows[1:], cells, strict=True):
            published = f"{getattr(cell.published, measure):g}" if cell.published else ""
            row += [_estimate(cell, measure)] + [published] * with_paper
    rows[0] += ["seconds", "nodes evaluated"]
    for row, cell in zip(rows[1:], cells, strict=True):
        row += [f"{cell.mean('seconds'):.3f}", f"{cell.mean('evaluations'):,.0f}"]
    return render(problem, rows, format)


def of_comparisons(title: str, comparisons: Sequence[Comparison], format: str) -> str:
    rows = [["problem", "first", "second", "first mean", "second mean", "p", "significant"]]
    for found in comparisons:
        numbers = map(_number, (found.first_mean, found.second_mean, found.p_value))
        rows.append([found.problem, found.first, found.second, *numbers, "yes" if found.significant else "no"])
    return render(title, rows, format, labels=3)


def render(title: str, rows: Sequence[Sequence[str]], format: str, labels: int = 1) -> str:
    """The first row holds the headings. The first `labels` columns are aligned left, and the others right."""
    sides = "<" * labels + ">" * (len(rows[0]) - labels)
    if format == "latex":
        head, *body = (" & ".join(text.translate(_LATEX) for text in row) + r" \\" for row in rows)
        columns = sides.replace("<", "l").replace(">", "r")
        opening = [r"\begin{table}", rf"\caption{{{title.translate(_LATEX)}}}", rf"\begin{{tabular}}{{{columns}}}"]
        lines = [*opening, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}", r"\end{table}"]
    elif format == "markdown":
        head, *body = ("| " + " | ".join(text.replace("|", r"\|") for text in row) + " |" for row in rows)
        lines = [f"**{title}**", "", head, "|" + sides.replace("<", "---|").replace(">", "--:|"), *body]
    else:
        specs = [f"{side}{max(len(row[i]) for row in rows)}" for i, side in enumerate(sides)]
        lines = [title, *("  ".join(map(str.__format__, row, specs)) for row in rows)]
    return "\n".join(lines)


def _estimate(cell: Cell, measure: str) -> str:
    mean, (low, high) = cell.mean(measure), cell.interval(measure)
    if measure == "solution_rate":
        return f"{mean:.0f} ({low:.0f}-{high:.0f})"
    return _number(mean) if math.isnan(high) else f"{_number(mean)} ± {_number(high - mean, 2)}"


def _number(value: float, digits: int = 3) -> str:
    return f"{value:.0f}" if 10**digits - 0.5 <= value < 1e6 else f"{value:.{digits}g}"
