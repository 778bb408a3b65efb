"""What a search proposes: its front, the runners-up and the baselines, each polished."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ..constraints.kinds import ShapeConstraint, named_constants, of_kind
from ..constraints.limits import Limits
from ..constraints.protocol import objection
from ..curves.natural import natural, without_idle_offset
from ..formula import Formula, graph
from ..inference.evidence import Candidate
from ..inference.refinement import SECONDS_FOR_A_NODE_ROW, Proposal, Proposer
from ..nodes import Constant
from . import baselines
from .audit import Audit
from .state import ArchiveEntry, Search

_CONTENDERS = 4  # the likeliest picks, which are pruned as well
_PRUNED = 3  # of the best, from which shorter formulas are cut after an exact fit
_CONTENDING_COST = 20  # by which they may trail the best
_LINEAR_MARGIN = 30  # deviance
_RUNNERS_UP = (4, 32)  # the fewest and the most that are polished
_RUNNERS_UP_SHARE = 0.03  # of the search's own time
_SECONDS_FOR_WORK = 2.5e-7  # on the slow machine of SECONDS_FOR_A_NODE_ROW
# Of the time to conclude: the fixed part; and for a model, in nodes on a row, its Python, its polish and its refit.
_FIXED_SECONDS, _MODEL_NODE_ROWS, _POLISH_PASSES, _REFIT_NODES, _REFIT_PASSES = 3e-3, 6e5, 3, 30, 6
_FEW_ROWS = 100
_PAST_THE_ROWS = 0.1  # of a column's range
_NO_MORE_LOSS = 1 + 1e-9


class SearchProposer(Proposer):
    """It works on a copy of the search, which can therefore go on after a checkpoint."""

    searched = assessed = True

    def __init__(self, audit: Audit, stop_reason: str, notes: Sequence[str] = (), deadline: float = math.inf) -> None:
        self.search = search = replace(audit.search)
        self.stop_reason, self.notes = stop_reason, notes
        likelihood, sample = search.likelihood, search.problem.sample
        if stop_reason == "exact" and search.needs_front:  # it may have come in one step, past all shorter formulas
            for place in range(_PRUNED):
                search.adopt(baselines.without_a_part(search.written((ranked := search.ranked())[place % len(ranked)])))
        if stop_reason != "exact" or likelihood.noise.rounding:
            likelihood = audit.likeliest_noise(deadline)
            sample = sample.reweighted(likelihood, rounding_is_exact=False)  # or any snap within it would be free
            if not np.array_equal(sample.weights, search.problem.sample.weights) or likelihood.noise.rounding:
                references = [likelihood.noise.reference, *audit.references]
                search.move_to(likelihood, sample, [formula.nodes for formula in references if formula])
        super().__init__(likelihood)
        self.rules, self.structure = search.problem.rules, search.problem.rules.natural_structure
        self.costs = {operator.name: operator.cost for operator in self.rules.operators}
        self.region = self._region()

    def proposals(self) -> Iterator[Proposal]:
        limits = of_kind(self.rules.constraints, Limits)
        for proposal in self._proposals():
            if limits and limits.required and (nodes := limits.amended(proposal.formula.nodes)):
                # The term of a required column is not fitted yet.
                proposal = Proposal(Formula(nodes, proposal.formula.names), proposal.penalty, fitted=False)
            yield proposal

    def _proposals(self) -> Iterator[Proposal]:
        search, ranked = self.search, self.search.ranked()
        bar = search.score(ranked[0]) + _CONTENDING_COST * search.problem.sample.parsimony if ranked else math.inf
        for entry in ranked[:_CONTENDERS]:
            yield (proposal := self._polished(entry, search.score(entry) < bar))
            if (pruned := without_idle_offset(proposal.formula, *self.likelihood.rows[:2])) is not None:
                yield Proposal(pruned, proposal.penalty, fitted=False)
        if ranked:
            twins = baselines.twins(search.written(ranked[0]), self.likelihood.rows.X)
            yield from (self._polished(entry, prune=True) for entry in search.tuned(twins))
        if ranked and self.stop_reason != "exact":
            yield from (self._proposal(entry.model, 0.0) for entry in self._linear_models(ranked[0]))
        yield from map(self._polished, _spread_out(sorted(ranked[_CONTENDERS:], key=lambda entry: entry.cost)))
        yield from map(self._polished, _affordable_runners_up(search))
        if all(graph.columns(search.written(entry)) for entry in sorted(ranked, key=lambda entry: entry.cost)[:1]):
            constant = Formula([Constant(search.problem.sample.centre, True)], self.likelihood.data.names)
            yield Proposal(constant, fitted=self.likelihood.data.loss.is_squared and self._is_final)

    def knees(self, count: int) -> list[Formula]:
        """The models that gain most over the next cheaper one. Where the rows are a little off, the law is among them,
        and dearer ones follow the error."""
        pairs = pairwise(sorted(self.search.ranked(), key=lambda entry: entry.cost))
        steepest = sorted(pairs, key=lambda pair: pair[1].penalised_deviance - pair[0].penalised_deviance)
        return [self._polished(entry).formula for _, entry in steepest[:count]]

    def tidied(self, formula: Formula) -> Formula:
        """A phase may have left its turn."""
        plain = self._natural(formula)
        return plain if len(plain.constants) == len(formula.constants) else formula

    def admitted(self, formula: Formula) -> Formula | None:
        if (nodes := self.rules.amended(formula.nodes)) is None:
            return None
        if objection((self.structure, *self.rules.constraints), nodes) is not None:
            return None
        return formula if nodes is formula.nodes else Formula(nodes, formula.names)

    def account(self, front: Sequence[Candidate], pick: Candidate, errors: Sequence[float]) -> dict[str, Any]:
        search, constraints, notes = self.search, self.rules.constraints, list(self.notes)
        if constraints and not pick.is_exact and not any(one.formula.variables for one in front):
            notes.append("Within its budget, the search found no formula that complies and beats a constant.")
        lowest, perfect = front[-1].fit.loss, self.likelihood.data.perfect_loss
        history = [(work, loss) for work, loss, _ in search.history if loss > lowest * _NO_MORE_LOSS]
        reached = search.history[len(history)].work if len(history) < len(search.history) else int(search.work)
        return {
            "algorithm": "hybrid",
            "stop_reason": "settled" if self.stop_reason == "exact" and not pick.is_exact else self.stop_reason,
            "evaluations": int(search.work),
            "history": tuple((work, float(loss + perfect)) for work, loss in (*history, (reached, lowest))),
            "constants": named_constants(pick.formula, errors, constraints),
            "notes": tuple(notes),
        }

    @property
    def _is_final(self) -> bool:
        """The search's constants are, if it has seen all rows, with the weights and the loss that are listed."""
        data, noise = self.likelihood.data, self.likelihood.noise
        return not (self.likelihood.subset.partial or data.loss.named("max") or (noise.weighs and data.loss.robust))

    def _polished(self, entry: ArchiveEntry, prune: bool = False) -> Proposal:
        proposal = self._proposal(*self.search.problem.worker().polish(entry.model, prune))
        return proposal._replace(fallback=self.search.formula(entry)) if self.rules.constraints else proposal

    def _proposal(self, model: bytes, penalty: float) -> Proposal:
        formula = self.search.formula(model)
        plain = self._natural(formula)
        return Proposal(plain, penalty, self._is_final and len(plain.constants) == len(formula.constants))

    def _natural(self, formula: Formula) -> Formula:
        operators = {one.name: one for one in self.rules.operators}
        plain = natural(formula, self.likelihood.rows.X, operators, is_noisy=self.stop_reason != "exact")
        return plain if plain is formula or self.admitted(plain) is not None else formula

    def _linear_models(self, best: ArchiveEntry) -> list[ArchiveEntry]:
        """Those that the evidence might prefer, which asks far less of a linear term than the search does."""
        search, sample = self.search, self.search.problem.sample
        path = search.tuned(baselines.linear_path(self.likelihood.rows, self.rules.max_size))
        bar = search.score(best) + _LINEAR_MARGIN / sample.rows
        return [entry for entry in path if entry.penalised_deviance < bar]

    def _region(self) -> np.ndarray | None:
        shapes, X = of_kind(self.rules.constraints, ShapeConstraint), self.likelihood.rows.X
        if shapes is None or len(X) > _FEW_ROWS:
            return None
        beyond = np.maximum(X.min(0) - shapes.box[:, 0], shapes.box[:, 1] - X.max(0))
        return shapes.box if (beyond > _PAST_THE_ROWS * np.ptp(X, axis=0)).any() else None


def seconds_to_conclude(search: Search) -> float:
    """About how long refining and selecting would take."""
    seconds = _FIXED_SECONDS + sum(_seconds(search, entry) for entry in search.ranked())
    return seconds + _RUNNERS_UP_SHARE * _SECONDS_FOR_WORK * search.work / 2


def _seconds(search: Search, entry: ArchiveEntry) -> float:
    likelihood = search.likelihood
    node_rows = _MODEL_NODE_ROWS + _POLISH_PASSES * entry.cost**2 * search.problem.sample.rows
    node_rows += likelihood.subset.partial * likelihood.data.count * (_REFIT_NODES + _REFIT_PASSES * entry.cost)
    return node_rows * SECONDS_FOR_A_NODE_ROW


def _affordable_runners_up(search: Search) -> Iterator[ArchiveEntry]:
    """Their share is counted in work, so that a seed still fixes the result."""
    seconds = _RUNNERS_UP_SHARE * _SECONDS_FOR_WORK * search.work
    for place, entry in enumerate(search.best_runners_up()[: _RUNNERS_UP[1]]):
        seconds -= _seconds(search, entry)
        if seconds < 0 and (place >= _RUNNERS_UP[0] or search.likelihood.subset.partial):
            return
        yield entry


def _spread_out(entries: list[ArchiveEntry]) -> list[ArchiveEntry]:
    """In an order in which any first few are spread over the whole list: every second one before the others."""
    return entries if len(entries) < 2 else _spread_out(entries[::2]) + _spread_out(entries[1::2])
