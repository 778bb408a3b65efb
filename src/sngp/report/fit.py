"""The report of a fit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .. import display, typeset, views
from ..categories import CategoryName
from ..formula import Formula, levels
from ..formula.code import references
from ..inference.outcome import NamedConstant
from ..views import Sample, View
from .content import LANGUAGES, Content, Model, Table, constants_table, exports

if TYPE_CHECKING:
    from ..result import Result

#: Of a table with more, the residuals are shown against those that the formulas use, and the first of the others.
_MOST_COLUMNS = 24
_MOST_RIVALS = 10


def columns(result: Result) -> list[str]:
    """Those that the report shows the residuals against, or needs for a formula."""
    used = dict.fromkeys(name for formula, _ in result.front for name in formula.variables)
    others = [name for name in result.formula.names if name not in used]
    return [*used, *others[: max(_MOST_COLUMNS - len(used), 0)]]


def content(result: Result, sample: Sample | None, target: str) -> Content:
    rivals = result.rivals[:_MOST_RIVALS]
    losses = dict(result.front) | {rival.formula: rival.loss for rival in rivals}
    places, models = {formula: place for place, formula in enumerate(losses)}, []
    for place, (formula, loss) in enumerate(losses.items()):
        name = "Another formula of the front" if place < len(result.front) else "A rival"
        findings = [f"Size {formula.size}, {result.loss_name} loss {loss:.5g}. The pick has {result.loss:.5g}"]
        findings += ["Errors and a band are known for the pick only"] * (result.uncertainty is not None)
        if place == result.pick:
            alone = ["The search met no rival that comes close"] * (len(rivals) == 1 and len(result.front) > 1)
            name, findings = "The pick", [*display.findings(result), *alone, display.stop(result)]
        models.append(model(result, formula, sample, target, name, findings))
    texts = {one: display.form_in(result, one) for one in losses}
    tables = []
    if len(result.front) > 1:
        sizes = [(str(formula.size), f"{loss:.4g}", texts[formula]) for formula, loss in result.front]
        remark = "This is the front: the best formula of each size. Click one to see it."
        tables.append(Table("From short to accurate", ("Size", "Loss", "Formula"), sizes, remark, range(len(sizes))))
    if len(rivals) > 1:
        rows = [(f"{rival.weight:.0%}", texts[rival.formula]) for rival in rivals]
        remark = " ".join(["The data cannot rule these out.", *display.next_measurement(result)])
        tables.insert(0, Table("Rivals", ("Weight", "Formula"), rows, remark, [places[one.formula] for one in rivals]))
    shown, total = (len(sample.y), sample.total) if sample else (0, 0)
    front = views.front(result) if len(result.front) > 1 else None
    return Content(f"A formula for {target}", models, result.pick, shown, total, tables, front, result.notes)


def model(
    result: Result, formula: Formula, sample: Sample | None, target: str, name: str, findings: list[str]
) -> Model:
    equations = [typeset.equation(result, target, formula)]
    for part in result.parts if formula is result.formula else ():
        left = rf"{typeset.symbol(part.name)}({', '.join(map(typeset.symbol, part.arguments))})"
        try:
            equations.append(typeset.named(f"{part.name}({', '.join(part.arguments)})", left, part.formula, {}))
        except ValueError:  # it calls a user's own operator; the whole equation shows it
            continue
    cells = dict(zip(formula.names, references(formula.names, {}), strict=True))
    remark = "; ".join(f"{cells[name]} holds {name}" for name in formula.variables)
    copies = exports(formula.export, list(LANGUAGES), {"spreadsheet": remark})
    found = Model(name, equations, copies, [*display.time_scales(formula), *findings], list(_tables(result, formula)))
    if sample is None:
        return found
    if not set(formula.variables) <= set(sample.columns):
        return found._replace(caption="This formula uses a column that the report was not given.")
    view = View(result, sample, formula)
    stacks = view.pairs()
    drawn = view.shown_inputs
    others = [view.residuals(column) for column in sample.columns if column not in drawn][:_MOST_COLUMNS]
    caption = [*view.remarks()]
    if (count := len(formula.names)) > len(drawn) + len(others):
        caption.append(f"The residuals are shown against {len(drawn) + len(others)} of the {count:,} columns.")
    return found._replace(stacks=stacks, others=others, caption=" ".join(caption))


def _tables(result: Result, formula: Formula) -> Iterator[Table]:
    is_pick = formula is result.formula
    constants = result.constants if is_pick and result.constants else tuple(_varying(formula))
    known = result.uncertainty if is_pick else None
    if known and not constants:  # as in a file of format 1
        pairs = enumerate(zip(formula.constants, known.standard_errors, strict=True), 1)
        constants = tuple(NamedConstant(f"c{number}", value, error, None) for number, (value, error) in pairs)
    yield from constants_table([one for one in constants if one.category is None])
    for header, *rows in display.level_tables(constants):
        yield Table(f"Constants by {header[0]}", header, rows)
    if known and known.snapped:
        rows = [
            [f"{'exponent ' * one.is_exponent}{one.value:.6g}", display.with_error(one.estimate, one.standard_error)]
            for one in known.snapped
        ]
        yield Table("Simple numbers", ("Fixed at", "If fitted"), rows)


def _varying(formula: Formula) -> Iterator[NamedConstant]:
    """The values that the equation only names."""
    names = display.varying_names(formula)
    for position, node in levels.varying(formula.nodes).items():
        category = formula.names[node.column]
        assert isinstance(category, CategoryName)
        for level, value in zip(category.levels, node.values, strict=True):
            yield NamedConstant(names[position], value, None, None, (), category, level)
