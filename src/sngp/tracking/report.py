"""The report of a tracker."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..curves.names import roles
from ..formula import Formula
from ..formula.graph import free_constants
from ..inference.outcome import Entry, NamedConstant
from ..panels import Panel
from ..report import fit
from ..report.content import Content, Table, constants_table
from ..result import Result
from ..views import Sample
from .state import KINDS, State
from .window import Window

_MOST_CHANGES = 200


def content(state: State, course: Sequence[Panel], target: str, points: int) -> Content:
    """`course` has the panels of a trace, if there is one."""
    assert state.course is not None
    formula, drifting = state.course.formula, state.course.drifting
    rows = Window(state.batches[-1:] if drifting else state.batches)  # earlier rows had other constants
    front = (Entry(formula, state.course.noise**2),)
    result = Result(front, 0, "tracker", "running", "squared", np.nan, len(rows.y), 0, 0, (), formula.size)
    sample = Sample.of(result, rows.X, rows.y, target=target, wanted=fit.columns(result), size=points)
    findings = [f"After {state.rows:,} rows, the noise is {state.course.noise:.3g}"]
    if state.error is not None:
        findings.append(f"Error of the forecast for the last batch: {state.error:.3g} (root mean square)")
    findings += ["The constants are drifting; these are the values expected next"] * drifting
    model = fit.model(result, formula, sample, target, "The latest formula", findings)
    caption = f"The data are the latest {len(rows.y):,} rows that the tracker remembers. {model.caption}"
    model = model._replace(tables=constants_table(_constants(formula)), caption=caption, course=course)
    changes = [(f"{one.row:,}", KINDS[one.kind], str(one.after.rounded(4))) for one in reversed(state.changes)]
    table = Table("Changes", ("Row", "Change", "Formula"), changes[:_MOST_CHANGES], "The latest first, to four digits.")
    return Content(f"A changing formula for {target}", [model], 0, len(sample.y), state.rows, [table])


def _constants(formula: Formula) -> list[NamedConstant]:
    values = free_constants(formula.nodes)
    return [NamedConstant(role.name, values[at], None, None) for at, role in roles(formula.nodes).items()]
