"""A system in LaTeX, Python and C. Each equation is written by its formula's own export."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..formula import Formula, text
from ..nodes import Variable
from .layout import Layout
from .terms import Equation

_RIVAL_DIGITS = 3


def plain(layout: Layout, formulas: Sequence[Formula]) -> str:
    return "\n".join(f"{layout.label(state)} = {formula}" for state, formula in enumerate(formulas))


def differences(layout: Layout, pick: Sequence[Formula], rival: Sequence[Formula]) -> str:
    """The rival's equations whose form is not the pick's, with short numbers."""
    pairs = enumerate(zip(pick, rival, strict=True))
    changed = ((state, b) for state, (a, b) in pairs if Equation(a).form != Equation(b).form)
    return "; ".join(f"{layout.label(state)} = {formula.rounded(_RIVAL_DIGITS)}" for state, formula in changed)


def latex(layout: Layout, formulas: Sequence[Formula]) -> str:
    symbols = [Formula([Variable(column)], layout.names).latex() for column in range(len(layout.names))]
    rows = [f"{left} &= {right}" for left, right in sides(layout, formulas, symbols)]
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"


def sides(layout: Layout, formulas: Sequence[Formula], symbols: list[str]) -> Iterator[tuple[str, str]]:
    """Of each equation in LaTeX, given a symbol for each column."""
    count = len(layout.states)
    shown = symbols.copy()
    if layout.order == 2:
        shown[count : 2 * count] = [rf"\dot{{{symbol}}}" for symbol in symbols[:count]]
    for start, width in ((0, count), (layout.size, len(layout.inputs))) if layout.discrete else ():
        for place in range(width * (layout.lags + 1)):
            lag, own = divmod(place, width)
            shown[start + place] = symbols[start + own] + (f"[k-{lag}]" if lag else "[k]")
    for symbol, formula in zip(symbols, formulas, strict=False):
        left = f"{symbol}[k+1]" if layout.discrete else rf"\{'d' * layout.order}ot{{{symbol}}}"
        yield left, text.latex(formula.nodes, layout.names, shown)


def python(layout: Layout, formulas: Sequence[Formula]) -> str:
    """`rates(t, y, u)` or `step(t, y, u)`."""
    parts = [
        f"def _equation{place}" + formula.python().partition("def formula")[2]
        for place, formula in enumerate(layout.completed(formulas))
    ]
    calls = ", ".join(f"_equation{place}(X)[0]" for place in range(layout.size))
    row = ["*y", *["*numpy.atleast_1d(u(t) if callable(u) else u)"] * bool(layout.inputs), *["t"] * layout.uses_time]
    body = [*_legend(layout, "#"), f"X = [[{', '.join(row)}]]", f"return numpy.array([{calls}])"]
    head = f"def {_name(layout)}(t, y{', u' * bool(layout.inputs)}):\n"
    return "\n\n".join(["import numpy\n", *parts, head + "".join(f"    {line}\n" for line in body)])


def c(layout: Layout, formulas: Sequence[Formula]) -> str:
    parts = [
        f"static double equation{place}" + formula.c().partition("double formula")[2]
        for place, formula in enumerate(layout.completed(formulas))
    ]
    row = [f"y[{place}]" for place in range(layout.size)]
    row += [*(f"u[{place}]" for place in range(len(_driving(layout)))), *["t"] * layout.uses_time]
    body = [*_legend(layout, "//"), *["(void)t;"] * (not layout.uses_time), *["(void)u;"] * (not layout.inputs)]
    body += [f"const double x[] = {{{', '.join(row)}}};"]
    body += [f"out[{place}] = equation{place}(x);" for place in range(layout.size)]
    head = f"void {_name(layout)}(double t, const double *y, const double *u, double *out)\n{{\n"
    return "\n".join(["#include <math.h>\n", *parts, head + "".join(f"    {line}\n" for line in body) + "}\n"])


def _name(layout: Layout) -> str:
    return "step" if layout.discrete else "rates"


def _driving(layout: Layout) -> tuple[str, ...]:
    return layout.names[layout.size : len(layout.names) - layout.uses_time]


def _legend(layout: Layout, comment: str) -> list[str]:
    held = (("y", layout.all_states), ("u", _driving(layout)))
    return [f"{comment} {array} holds {', '.join(map(repr, names))}" for array, names in held if names]


WRITERS = {"text": plain, "latex": latex, "python": python, "c": c}
