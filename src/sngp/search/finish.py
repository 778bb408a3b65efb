"""From the search's front to the formulas that the user sees, and the pick among them."""

from __future__ import annotations

import math
import time
from typing import NamedTuple

from ..formula import Formula
from ..nodes import Constant
from .data import Data
from .measures import Fit, measure, refitted, shortened
from .state import Search

_ROWS_FOR_A_CONSTANT = 30_000  # tuning on so many leaves a loss within 1e-4 of the best
_CONTENDERS = 4
_SECONDS_FOR_A_NODE_ROW = 1e-9


class Finished(NamedTuple):
    formula: Formula
    fit: Fit
    #: What the pick minimises.
    criterion: float


def polish_seconds(search: Search, data: Data) -> float:
    """About how long `finish` would take."""
    rows, models = search.problem.sample.rows, search.ranked()
    on_sample = sum(4e-4 + 3e-9 * kept.cost**2 * rows / 2 for kept in models)
    return 1e-3 + on_sample + (data.count > rows) * sum(data.count * (8 + 2 * kept.cost) * 2e-9 for kept in models)


def finish(
    search: Search, data: Data, names: tuple[str, ...], validation: Data | None, deadline: float
) -> tuple[list[Finished], int]:
    """The front, by rising size and falling loss, and the place of the pick. The likeliest picks are polished first,
    and models that the deadline leaves no time for are left out."""
    sample, finished, longest = search.problem.sample, [], 0.0
    worker, admits = search.problem.worker(), search.problem.rules.admits
    for kept in _in_order(search):
        started = time.perf_counter()
        if finished and started + longest > deadline:
            break
        merit, loss, cost, model = worker.polish(kept.model, len(finished) < _CONTENDERS)
        formula = Formula(worker.written(model), names)
        if data.count > sample.rows:
            affordable = (deadline - time.perf_counter()) / (_SECONDS_FOR_A_NODE_ROW * 3 * (formula.size + 10))
            wanted = data.count if not finished else _ROWS_FOR_A_CONSTANT * len(formula.constants)
            rows = int(min(wanted, affordable / (len(formula.constants) + 1)))
            if rows > 2 * sample.rows or rows == data.count:
                formula = _on_more_rows(formula, data, rows, search)
        formula = shortened(formula, sample.head(256))
        if admits and not admits(formula.nodes):  # the polish took it over the edge
            merit, loss, cost, model = kept
            formula = Formula(worker.written(model), names)
        fit = measure(formula, data.blocks(), data.loss)
        if data.count > sample.rows:  # the sample's loss may have been luck
            merit += math.log(max(fit.loss / sample.unit, sample.floor) / max(loss, sample.floor))
        criterion = merit + sample.price * cost
        if validation is not None:
            held_out = measure(formula, validation.blocks(), data.loss).loss / sample.unit
            criterion = math.log(max(held_out, sample.floor)) + cost / max(validation.count, sample.rows)
        if fit.loss < math.inf:
            finished.append(Finished(formula, fit, criterion))
        longest = max(0.7 * longest, time.perf_counter() - started)
    if not finished:
        constant = Formula([Constant(sample.centre, True)], names)
        finished.append(Finished(constant, measure(constant, data.blocks(), data.loss), 0))
    return _front(finished, sample.floor * sample.unit)


def _in_order(search: Search) -> list:
    """The likeliest picks; then the rest so that any first few are spread over all sizes."""
    ranked = search.ranked()
    rest = sorted(ranked[_CONTENDERS:], key=lambda kept: kept.cost)
    return ranked[:_CONTENDERS] + [kept for _, kept in sorted((f"{i:08b}"[::-1], kept) for i, kept in enumerate(rest))]


def _on_more_rows(formula: Formula, data: Data, rows: int, search: Search) -> Formula:
    """Refit on more rows than the sample, unless the step fails on a part of them."""
    moved = refitted(formula, data.blocks(rows), data.loss)
    before, after = (measure(f, data.blocks(min(rows, 4 * search.problem.sample.rows)), data.loss) for f in (formula, moved))
    return moved if after.loss <= before.loss * 1.001 else formula


def _front(finished: list[Finished], exact: float) -> tuple[list[Finished], int]:
    """A formula stays if it beats all smaller ones. The pick stays in any case, at the cost of any that beat it."""
    pick = min(finished, key=lambda one: one.criterion)
    front: list[Finished] = []
    for one in sorted(finished, key=lambda one: (one.formula.size, one.fit.loss)):
        smaller = one.formula.size < pick.formula.size
        if one is not pick and (one.formula.size == pick.formula.size or smaller == (one.fit.loss <= pick.fit.loss)):
            continue
        if not front or one is pick or (exact < front[-1].fit.loss > one.fit.loss * (1 + 1e-9)):
            front.append(one)
    return front, next(place for place, one in enumerate(front) if one is pick)
