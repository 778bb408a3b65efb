"""A result for people to read. Formulas keep all their digits, so that what is shown is the model."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from .dates import MIDNIGHT, TimeScale, date_at
from .formula import Formula, levels
from .formula import text as writing
from .formula.writer import digits
from .inference.digits import ERROR_DIGITS, last_place, to_digits
from .inference.outcome import NamedConstant, Outcome
from .inference.snapping import SnappedNumber

_STOPS = {
    "exact": "the fit is exact",
    "settled": "the answer had settled",
    "budget": "the budget of work is spent",
    "max_time": "the time is up",
    "target": "the target fitness is reached",
    "callback": "the callback asked for it",
    "converged": "the template is fitted",
    "interrupted": "it was interrupted",
    "running": "this is a checkpoint of a longer search",
}
_SURE = 0.9  # the weight of a pick that is not in doubt
_SHOWN_RIVALS, _SHOWN_LEVELS = 4, 30
WIDTH = 80
_LEAST_ROOM = 40
_SIGNS, _FACTORS = re.compile(r" [-+] |(?<=[,;]) "), re.compile(r"(?<!\*)[*/](?!\*)")
#: Where a formula that is too long breaks, in the order of choice. Each goes one level of parentheses deeper.
_BREAKS = (_SIGNS, _FACTORS) * 8 + (re.compile(r"(?<=\()|\)"),) * 40
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_FIXED_PLACES = (-6, 3)  # the last places of numbers that are written without an exponent
_PLAIN_DIGITS = 6  # of a constant that the rows do not determine


def probability(log_odds: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))


def quality(result: Outcome) -> str:
    """R² says nothing about a formula for the log-odds."""
    if result.loss_name == "logistic":
        return f"logistic loss {result.loss:.6g}"
    return f"R² {result.r2:.{12 if result.r2 > 0.99999 else 6}g}"


def text(result: Outcome, target: str = "y") -> str:
    """The front with the pick marked, and then what is known about the pick."""
    lines = [f"{'index':>7}{'size':>6}{result.loss_name + ' loss':>15}  formula"]
    for index, (formula, loss) in enumerate(result.front):
        start = f"{'>' if index == result.pick else ' '}{index:6}{formula.size:6}{loss:15.5g}  "
        lines.append(_with_formula(start, form_in(result, formula)))
    left = f"log-odds of {target}" if result.loss_name == "logistic" else target
    lines += ["", _with_formula(f"{left} = ", form(result.formula, result.constants))]
    lines += [f"where {line}" for line in time_scales(result.formula)]
    for part in result.parts:
        arguments = ", ".join(name if name.isidentifier() else repr(name) for name in part.arguments)
        lines.append(_with_formula(f"  {part.name}({arguments}) = ", part.text))
    lines += findings(result)
    known = result.uncertainty
    if result.formula.varies:
        shared = [_constant(one) for one in result.constants if one.category is None]
        lines += [*[_listed("Shared: ", shared or [""])] * bool(shared), *_by_level(result.constants)]
    elif constants := [*map(_constant, result.constants)] or (
        known and [*map(with_error, result.formula.constants, known.standard_errors)]
    ):
        lines.append(_listed("Constants: ", constants))
    if known is not None and known.snapped:
        lines.append(_listed("Simple numbers, if fitted: ", [*map(_snapped, known.snapped)]))
    lines += [*result.notes, *_rivals(result)]
    lines.append(stop(result))
    return "\n".join(map(_within_width, lines))


def time_scales(formula: Formula) -> list[str]:
    """How the formula counts each column of dates."""
    return [f"{name!r} is in {formula.dates[name]}" for name in formula.variables if name in formula.dates]


def findings(result: Outcome) -> list[str]:
    """How well the pick fits, and the noise about it."""
    lines = [f"On the {result.rows:,} fitted rows: {quality(result)}"]
    if result.chi2 is not None:
        lines[-1] += f", chi-square {result.chi2:.4g}"
    if result.loss_name == "max":
        lines[-1] += f", largest error {result.loss:.3g}"
    if (held := result.holdout) is not None:
        error = f"R² {held.r2:.6g}, error {held.error:.3g}"
        if result.loss_name == "logistic":
            error = f"logistic loss {held.loss:.4g}"
        lines.append(f"On the {held.rows:,} held-out rows: {error}")
    if (known := result.uncertainty) is not None:
        if result.noise:
            lines.append("Noise: " + "; ".join(map(known.in_words, result.noise)))
        lines.append(f"Expected error on new rows: {known.expected_error:.3g} (root mean square)")
    return lines


def stop(result: Outcome) -> str:
    return f"Stopped after {result.seconds:.2f} s: {_STOPS.get(result.stop_reason, result.stop_reason)}"


def with_error(value: float, error: float | None) -> str:
    """Such as 212.7 ± 6.9: the error has two digits, and the value ends where it does."""
    if error is None:
        return digits(value)
    if not 0 < error < math.inf:
        return f"{digits(to_digits(value, _PLAIN_DIGITS) if error else value)} ± {error:g}"
    place, error = last_place(error), to_digits(error, ERROR_DIGITS)
    short = round(value, -place) + 0.0  # no minus on a zero
    if _FIXED_PLACES[0] <= place <= _FIXED_PLACES[1] and short != value:
        return f"{short:.{max(-place, 0)}f} ± {error:.{max(-place, 0)}f}"
    return f"{digits(short)} ± {digits(error)}"


def form(formula: Formula, constants: Sequence[NamedConstant] = ()) -> str:
    """The text, with a name such as ``height[run]`` for each constant that varies. Without names they are lettered."""
    return writing.text(formula.nodes, formula.names, varying_names(formula, constants))


def form_in(result: Outcome, formula: Formula) -> str:
    """Of any of a result's formulas. The pick's constants have the same names wherever it is shown."""
    return form(formula, result.constants if formula == result.formula else ())


def varying_names(formula: Formula, constants: Sequence[NamedConstant] = ()) -> dict[int, str]:
    """By the positions of the constants that vary."""
    varying = levels.varying(formula.nodes)
    names = dict.fromkeys(str(one.name) for one in constants if one.category is not None)
    labels = names or (f"c{number}" for number in range(1, len(varying) + 1))
    return dict(zip(varying, labels, strict=True))


def level_tables(constants: Sequence[NamedConstant]) -> Iterator[list[Sequence[str]]]:
    """A table for each category: its header, and a row for each level."""
    for category in dict.fromkeys(one.category for one in constants if one.category is not None):
        own, columns = [one for one in constants if one.category == category], list[list[str]]()
        for _, same in groupby(own, lambda one: one.name):
            cells = list(same)
            title = f"{cells[0].name} ({cells[0].unit})" if cells[0].unit else str(cells[0].name)
            columns = columns or [[printable(category), *(printable(str(one.level)) for one in cells)]]
            columns.append([title, *(with_error(one.value, one.standard_error) for one in cells)])
        yield list(zip(*columns, strict=True))


def _by_level(constants: Sequence[NamedConstant]) -> Iterator[str]:
    for table in level_tables(constants):
        shown = table[: _SHOWN_LEVELS + 1]
        widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
        rows = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in shown]
        yield "\n".join(rows + [f"  and {len(table) - len(shown):,} more levels"] * (len(table) > len(shown)))


def printable(label: str) -> str:
    return label if label.isprintable() else repr(label)


def _with_formula(start: str, formula: str) -> str:
    """A long formula goes on below its own start. It breaks before a sign, and if it must before a factor."""
    room = max(WIDTH - len(start), _LEAST_ROOM)
    pieces = [formula]
    for places in _BREAKS:
        pieces = [part for piece in pieces for part in (_split(piece, places) if len(piece) > room else [piece])]
    return _filled(start, pieces, WIDTH - room)


def _split(text: str, places: re.Pattern[str]) -> list[str]:
    """At these places, but never within a quoted name; and outside any parentheses, if there are such places."""
    bare = re.sub(_QUOTED, lambda name: "_" * len(name[0]), text)
    depths = {
        one.start(): bare.count("(", 0, one.start()) - bare.count(")", 0, one.start())
        for one in places.finditer(bare, 1)
    }
    least = min(depths.values(), default=0)
    cuts = [0, *(start for start, depth in depths.items() if depth == least), len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]


def _listed(start: str, items: Sequence[str]) -> str:
    return _filled(start, [f"{item}, " for item in items[:-1]] + [items[-1]], len(start))


def _filled(start: str, pieces: Sequence[str], indent: int) -> str:
    lines = [start + pieces[0]]
    for piece in pieces[1:]:
        if len((lines[-1] + piece).rstrip()) > WIDTH:
            lines.append(" " * indent + piece.lstrip())
        else:
            lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def _within_width(line: str) -> str:
    if "\n" in line or len(line) <= WIDTH:
        return line
    return textwrap.fill(line, WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def _snapped(number: SnappedNumber) -> str:
    return (
        f"{'exponent ' * number.is_exponent}{number.value:.6g} → {with_error(number.estimate, number.standard_error)}"
    )


def _rivals(result: Outcome) -> Iterator[str]:
    if len(result.rivals) < 2 or result.rivals[0].weight >= _SURE:
        return
    yield "The pick is in doubt. The data cannot rule out:"
    for rival in result.rivals[:_SHOWN_RIVALS]:
        yield _with_formula(f"{rival.weight:7.0%}  ", form_in(result, rival.formula))
    yield from next_measurement(result)


def next_measurement(result: Outcome) -> Iterator[str]:
    if result.next_measurement:
        places = (_setting(name, value, result.formula.dates.get(name)) for name, value in result.next_measurement)
        yield "A new measurement would best tell them apart at " + ", ".join(places)


def _setting(name: str, value: float, scale: TimeScale | None) -> str:
    shown = f"{name if name.isidentifier() else repr(name)} = {value:.4g}"
    if scale is None:
        return shown
    return f"{shown} ({scale.unit if scale.origin == MIDNIGHT else date_at(scale, value)})"


def _constant(constant: NamedConstant) -> str:
    name = f"{constant.name} = " if constant.name else ""
    shown = f"{name}{with_error(constant.value, constant.standard_error)} {constant.unit or ''}".rstrip()
    return shown + "".join(f" ({one.name} {with_error(one.value, one.standard_error)})" for one in constant.derived)


def latex(result: Outcome) -> str:
    """The front as a typeset table, for notebooks."""
    rows = [r"& \text{index} & \text{size} & \text{loss} & \text{formula} \\ \hline"]
    for index, (formula, loss) in enumerate(result.front):
        mark = r"\blacktriangleright" * (index == result.pick)
        rows.append(rf"{mark} & {index} & {formula.size} & \text{{{loss:.5g}}} & \displaystyle {formula.latex()} \\")
    return " ".join([r"$$\begin{array}{rrrrl}", *rows, r"\end{array}$$"])
