"""The report of a system of equations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ..formula import Formula
from ..inference.outcome import NamedConstant
from ..report.content import Content, Model, Table, constants_table, exports
from . import plots
from .exports import WRITERS, differences
from .layout import Layout
from .recording import Recording

if TYPE_CHECKING:
    from .result import Dynamics

_MOST_SYSTEMS = 4  # each is simulated anew
_FORMATS = ("latex", "python", "c")


def content(result: Dynamics, recording: Recording | None) -> Callable[[int], Content]:
    """As a function of the most rows to show."""
    layout, rivals = result.layout, result.rivals[:_MOST_SYSTEMS]
    systems = [result.formulas, *(rival.formulas for rival in rivals[1:])]
    runs = [plots.Run(recording, formulas, result.horizon) for formulas in systems] if recording else []
    models = [
        Model("A rival", plots.equations(layout, formulas), exports(partial(_export, layout, formulas), _FORMATS))
        for formulas in systems
    ]
    findings = [
        f"{name}, simulated against {result.rows:,} rows: RMS error {error:.3g}, R² {r2:.4f}"
        for name, error, r2 in zip(layout.states, result.errors, result.r2, strict=True)
    ]
    models[0] = models[0]._replace(name="The pick", findings=findings, tables=constants_table(_constants(result)))
    rows = [(f"{one.probability:.0%}", differences(layout, result.formulas, one.formulas)) for one in rivals]
    remark = "The readings cannot rule these out. Each is given where it differs from the pick. Click one to see it."
    tables = [Table("Rivals", ("Weight", "Formula"), rows, remark, range(len(rows)))] * (len(rows) > 1)
    if len(rows) == 1:
        findings.append("The search met no rival that comes close")
    title, total = f"Equations of motion for {', '.join(layout.states)}", len(recording.t) if recording else 0

    def within(points: int) -> Content:
        drawn = [
            model._replace(stacks=run.pairs(points), caption=" ".join(run.remarks(points)))
            for model, run in zip(models, runs, strict=False)
        ]
        return Content(title, drawn or models, 0, min(points, total), total, tables, None, result.notes, is_wide=True)

    return within


def _export(layout: Layout, formulas: Sequence[Formula], format: str) -> str:
    return WRITERS[format](layout, formulas)


def _constants(result: Dynamics) -> list[NamedConstant]:
    """Those of the templates, and then the others under their equation's name."""
    named = {constant.value for constant in result.constants}
    return [*result.constants] + [
        NamedConstant(f"in {result.layout.label(state)}", value, error, None)
        for state, (formula, errors) in enumerate(zip(result.formulas, result.standard_errors, strict=True))
        for value, error in zip(formula.constants, errors, strict=True)
        if value not in named
    ]
