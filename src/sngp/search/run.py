"""A fit by the default search, under way: the user's knowledge, callback and checkpoints around its rounds."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

from ..constraints.kinds import ShapeConstraint, UnitConstraint, of_kind
from ..constraints.protocol import objection
from ..inference.dataset import Dataset
from ..nodes import Constant, Node, Variable
from ..progress import Progress
from ..workers import Map
from . import guesses as guessing
from . import hybrid
from .audit import Audit
from .buckingham import BuckinghamSearch
from .pace import Pace
from .peeling import Peeler
from .proposer import SearchProposer
from .rules import Rules

_FIRST_COLUMNS = 12  # are tried as formulas, where the constraints refuse the best constant
_CALLBACK_SECONDS = 0.05
_CHECKPOINT_SECONDS = 5.0
_CHECKPOINT_SHARE = 0.1  # of the time
_PROOF_SECONDS, _PROOF_SHARE = 0.2, 0.1  # that are left for the proofs of shapes, at most


class Run:
    """The search asks the constraints' quick test. Proofs are for its likeliest pick after each round."""

    def __init__(
        self,
        data: Dataset,
        seed: int,
        rules: Rules,
        known: Sequence[Sequence[Node]],
        guesses: Any,
        started: float,
        deadline: float,
        budget: float,
    ) -> None:
        self.started, self.deadline, self.budget = started, deadline, budget
        self.search = search = hybrid.start(data, seed, rules, known)
        self.shapes = of_kind(rules.constraints, ShapeConstraint)
        units = of_kind(rules.constraints, UnitConstraint)
        if self.shapes is not None and not search.front:  # the best constant lies outside the bounds
            level = search.problem.sample.centre
            for region in self.shapes.regions:
                level = min(max(level, region.shape.low), region.shape.high)
            search.adopt([[Constant(level)]])
        if rules.constraints and not search.front:  # a free constant may be one too many
            search.adopt(
                [[Constant(1.0)], *([Variable(column)] for column in range(min(len(data.names), _FIRST_COLUMNS)))]
            )
        self.notes = [] if guesses is None else guessing.offer(guesses, search, deadline)
        self.audit = Audit(search)
        self.pace, self.peeler = Pace(search), Peeler(search)
        self.buckingham = None if units is None else BuckinghamSearch.of(search, units.units)
        self._prove_best()

    def propose(
        self,
        n_jobs: int | None,
        callback: Callable[[Progress], object] | None,
        checkpoint: Callable[[SearchProposer, float], object] | None,
        may_settle: bool = False,
    ) -> SearchProposer:
        """`checkpoint` is called now and then with the proposals so far, and a deadline. With `may_settle`, the budget
        is only a limit."""
        next_call = next_save = self.started
        proof_seconds = min(_PROOF_SHARE * (self.deadline - self.started), _PROOF_SECONDS) if self.shapes else 0
        end = self.deadline - proof_seconds

        def after_round(spread: Map) -> object:
            nonlocal next_call, next_save
            if self.buckingham is not None:
                self.buckingham.keep_pace(end, self.budget)
            self.peeler.keep_pace(self.pace.peeling_share, spread, end, self.budget)
            self._prove_best()
            now = time.perf_counter()
            if checkpoint is not None and self.search.front and now >= next_save:
                until = min(now + _CHECKPOINT_SHARE * (now - self.started), self.deadline)
                checkpoint(SearchProposer(self.audit, "running", self.notes), until)
                next_save = now + _CHECKPOINT_SECONDS + (time.perf_counter() - now) / _CHECKPOINT_SHARE
            if callback is None or not self.search.front or now < next_call:
                return False
            next_call = now + _CALLBACK_SECONDS
            return callback(self._progress(now - self.started))

        reason = hybrid.run(
            self.audit, self.budget, end, n_jobs, after_round, lambda: may_settle and self.pace.has_settled
        )
        return SearchProposer(self.audit, reason, self.notes, self.deadline)

    def _progress(self, seconds: float) -> Progress:
        search, best = self.search, self.search.ranked()[0]
        fraction = max(search.work / self.budget, seconds / (self.deadline - self.started))
        loss = best.loss * search.problem.sample.unit + search.likelihood.data.perfect_loss
        return Progress(seconds, int(search.work), min(fraction, 1), search.formula(best), loss)

    def _prove_best(self) -> None:
        """Take models off the front until the likeliest pick holds."""
        search, constraints = self.search, self.search.problem.rules.constraints
        while constraints and search.front and objection(constraints, search.written(best := search.ranked()[0])):
            search.drop(best)
