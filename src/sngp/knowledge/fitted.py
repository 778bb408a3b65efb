"""A template, fitted and judged."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable
from itertools import compress
from typing import Any

from ..formula import Formula
from ..job import result_of
from ..operators import Operator
from ..result import Entry, Result
from ..search.data import Data, Rows
from ..search.derivatives import Derivatives
from ..search.measures import measure, shortened
from ..search.uncertainty import assess
from .constraints import Constraints
from .descent import random_rows, solutions
from .templates import Template


def fit_template(
    text: str,
    bounds: Any,
    shape: Any,
    units: Any,
    operators: Iterable[Operator],
    data: Data,
    names: tuple[str, ...],
    seed: int,
    started: float,
    deadline: float,
) -> Result:
    template = Template(text, names, operators, bounds)
    constraints = Constraints(shape, units, data, names, lenient=True)
    formula = _best_fit(template, data, constraints, seed, deadline)
    measured, rows = measure(formula, data.blocks(), data.loss), random_rows(data, seed, 16_384)
    uncertainty = assess(formula, rows, data, measured.squared_error, data.count, searched=False)
    return result_of(
        [Entry(formula, measured.loss)],
        0,
        measured,
        data,
        started,
        algorithm="template",
        stop_reason="converged" if time.perf_counter() < deadline else "max_time",
        evaluations=0,
        history=(),
        uncertainty=uncertainty,
        constants=constraints.named_constants(formula, uncertainty, template.constants),
        notes=(*_doubts(template, formula, rows), *constraints.unproved(formula.nodes)),
    )


def _best_fit(template: Template, data: Data, constraints: Constraints, seed: int, deadline: float) -> Formula:
    """The best optimum that obeys the constraints."""
    objections = []
    for constants in solutions(template, data, seed, deadline):
        formula = template.formula(constants)
        short = shortened(Formula(constraints.bounded(formula.nodes), template.names), next(data.blocks(256)))
        if (template.low <= short.constants).all() and (short.constants <= template.high).all():
            formula = short
        if measure(formula, data.blocks(), data.loss).loss < math.inf:
            if (objection := constraints.objection(formula.nodes)) is None:
                return formula
            objections.append(f"the template fits best as {formula}, but {objection}")
    raise ValueError(
        objections[0] if objections else "no constants were found that make the template finite on all rows"
    )


def _doubts(template: Template, formula: Formula, rows: Rows) -> list[str]:
    """Notes on constants that may not be what the user meant, or whose standard errors mean little."""
    notes = [
        f"The constant {name!r} is at its bound, which its standard error ignores."
        for name, value, low, high in zip(
            template.constants, formula.constants, template.low, template.high, strict=True
        )
        if value in (low, high)
    ]
    if "e" in template.constants:
        notes.append("'e' was fitted like any other constant; write exp(...) for the exponential.")
    unused = {name.lower(): name for place, name in enumerate(template.names) if place not in template.columns}
    for name in template.constants:
        if name.lower() in unused:
            notes.append(f"{name!r} was fitted as a constant; the column is spelled {unused[name.lower()]!r}.")
    derivatives = Derivatives(formula)
    if loose := list(compress(template.constants, derivatives.determined(derivatives(rows.X)[1] * rows.roots).loose)):
        notes.append(f"The data do not determine {', '.join(map(repr, loose))}.")
    return notes
