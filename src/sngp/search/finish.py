"""From the search's front to the formulas that the user sees, and the pick among them."""

from __future__ import annotations

import math
import time
from typing import NamedTuple

from ..formula import Formula
from ..nodes import Apply, Constant
from .data import Data
from .measures import Fit, frailty, measure, refit, shortened
from .sample import Sample
from .state import ArchiveEntry, Search

_CONTENDERS = 4  # the likeliest picks
_ROWS_FOR_A_CONSTANT = 30_000  # tuning on so many leaves a loss within 1e-4 of the best
FEW_ROWS = 100
_CHI_SQUARE = 6  # that freeing a simple number must gain
_SECONDS_FOR_A_NODE_ROW = 1e-9  # on a slow machine; it only shares the time out


class Finished(NamedTuple):
    formula: Formula
    fit: Fit
    #: What the pick minimises.
    criterion: float


def polish_seconds(search: Search, data: Data) -> float:
    """About how long `finish` would take."""
    rows, costs = search.problem.sample.rows, [kept.cost for kept in search.ranked()]
    node_rows = sum(
        4e5 + 3 * cost**2 * rows + search.problem.sample.partial * data.count * (30 + 6 * cost) for cost in costs
    )
    return 1.5e-3 + node_rows * _SECONDS_FOR_A_NODE_ROW


def finish(
    search: Search, data: Data, names: tuple[str, ...], validation: Data | None, deadline: float
) -> tuple[list[Finished], int]:
    """The front, by rising size and falling loss, and the place of the pick."""
    sample = search.problem.sample
    finished = polish_all(search, _in_order(search), data, names, validation, deadline)
    if not finished:
        constant = Formula([Constant(sample.centre, True)], names)
        finished = [Finished(constant, measure(constant, data.blocks(), data.loss), 0)]
    return front_around(min(finished, key=lambda one: one.criterion), finished, sample)


def polish_all(
    search: Search,
    models: list[ArchiveEntry],
    data: Data,
    names: tuple[str, ...],
    validation: Data | None,
    deadline: float,
) -> list[Finished]:
    """The likeliest picks come first. Models that the deadline, or Ctrl-C, leaves no time for are left out."""
    sample, longest = search.problem.sample, 0.0
    finished: list[Finished] = []
    try:
        for kept in models:
            started = time.perf_counter()
            if finished and started + longest > deadline:
                break
            contends = len(finished) < _CONTENDERS and search.score(kept) < search.score(models[0]) + 20 * sample.price
            one = _polished(search, kept, contends, not finished, data, names, deadline)
            if validation is not None:
                held_out = measure(one.formula, validation.blocks(), data.loss).loss / sample.unit
                one = one._replace(criterion=math.log(max(held_out, sample.floor)) + kept.cost / validation.count)
            if one.fit.loss < math.inf:
                finished.append(one)
            longest = max(0.7 * longest, time.perf_counter() - started)
    except KeyboardInterrupt:
        if not finished:
            raise
    return finished


def front_around(pick: Finished, finished: list[Finished], sample: Sample) -> tuple[list[Finished], int]:
    """A formula stays if it beats all smaller ones. The pick stays in any case, at the cost of any that beat it."""
    front: list[Finished] = []
    for one in sorted(finished, key=lambda one: (one.formula.size, one.fit.loss)):
        smaller = one.formula.size < pick.formula.size
        if one is not pick and (one.formula.size == pick.formula.size or smaller == (one.fit.loss <= pick.fit.loss)):
            continue
        if not front or one is pick or (sample.floor * sample.unit < front[-1].fit.loss > one.fit.loss * (1 + 1e-9)):
            front.append(one)
    return front, next(place for place, one in enumerate(front) if one is pick)


def _in_order(search: Search) -> list[ArchiveEntry]:
    """The contenders; then the rest, so that any first few are spread over all sizes."""
    ranked = search.ranked()
    rest = sorted(ranked[_CONTENDERS:], key=lambda kept: kept.cost)
    return ranked[:_CONTENDERS] + [kept for _, kept in sorted((f"{i:08b}"[::-1], kept) for i, kept in enumerate(rest))]


def _polished(
    search: Search,
    kept: ArchiveEntry,
    contends: bool,
    on_all: bool,
    data: Data,
    names: tuple[str, ...],
    deadline: float,
) -> Finished:
    sample, worker, rules = search.problem.sample, search.problem.worker(), search.problem.rules
    polished = ArchiveEntry(*worker.polish(kept.model, contends))
    formula = Formula(search.written(polished), names)
    if sample.partial and _rows_to_refit(formula, data, on_all, deadline) >= min(2 * sample.rows, data.count):
        loose = formula
        if _has_simple_numbers(formula):
            loose = Formula(search.written(ArchiveEntry(*worker.polish(kept.model, contends, True))), names)
        rows = max(_rows_to_refit(loose, data, on_all, deadline), min(2 * sample.rows, data.count))
        formula = _on_more_rows(formula, loose, data, rows)
    formula = shortened(formula, sample.head(), sample.rounding)
    criterion = search.score(polished) + sample.price * rules.constraint_cost(worker.written(polished.model))
    if criterion == math.inf or (rules.admits and not rules.admits(formula.nodes)):  # polished over the edge
        polished, formula, criterion = kept, Formula(search.written(kept), names), search.score(kept)
    fit = measure(formula, data.blocks(), data.loss)
    if sample.partial:  # the sample's loss may have been luck
        criterion += math.log(max(fit.loss / sample.unit, sample.floor) / max(polished.loss, sample.floor))
    elif sample.rows <= FEW_ROWS and polished.loss > sample.floor and sample.loss.is_squared:
        criterion += _frailty(formula, sample)
    return Finished(formula, fit, criterion)


def _frailty(formula: Formula, sample: Sample) -> float:
    """Under noise of one size or, if that is kinder, under noise relative to y."""
    rows = sample.head()
    plain = frailty(formula, rows)
    if not (plain and sample.may_be_relative):
        return plain
    rows = rows._replace(roots=sample.relative_roots)
    return min(plain, frailty(refit(formula, [rows], sample.loss).formula, rows))


def _has_simple_numbers(formula: Formula) -> bool:
    """Other than exponents and ±1."""
    nodes = formula.nodes
    powers = {one.operands[1] for one in nodes if isinstance(one, Apply) and one.operator.name in ("pow", "powi")}
    others = [one for position, one in enumerate(nodes) if isinstance(one, Constant) and position not in powers]
    return any(not one.free and abs(one.value) != 1 for one in others)


def _rows_to_refit(formula: Formula, data: Data, on_all: bool, deadline: float) -> int:
    """All rows, or enough of them, as far as the time allows."""
    count = len(formula.constants)
    seconds_a_row = _SECONDS_FOR_A_NODE_ROW * (formula.size + 10) * (count + 3) * _steps(data)
    affordable = (deadline - time.perf_counter()) / 3 / seconds_a_row
    return int(max(min(data.count, affordable, math.inf if on_all else _ROWS_FOR_A_CONSTANT * count), 0))


def _steps(data: Data) -> int:
    return 1 if data.loss.is_squared else 4


def _on_more_rows(snapped: Formula, loose: Formula, data: Data, rows: int) -> Formula:
    """Refit a formula. If these rows refute the simple numbers that the sample allowed, they are left free."""
    candidates = []
    for start in (snapped, loose) if len(loose.constants) > len(snapped.constants) else (snapped,):
        steps = [refit(start, data.blocks(rows), data.loss)]
        while len(steps) < _steps(data) and steps[-1].promise * rows > 1:  # still beyond the constants' errors
            steps.append(refit(steps[-1].formula, data.blocks(rows), data.loss))
        formula = steps[-1].formula
        loss = measure(formula, data.blocks(rows), data.loss).loss
        if not loss <= 1.001 * steps[0].before:  # the step has overshot
            return snapped
        candidates.append((loss * (1 + _CHI_SQUARE * len(formula.constants) / rows), formula))
    return min(candidates, key=lambda candidate: candidate[0])[1]
