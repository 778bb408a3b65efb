"""The default search, under the user's shapes and units and from the user's guesses."""

from __future__ import annotations

import copy
import math
import time
from dataclasses import dataclass, field, replace
from typing import Any

from ..job import Job
from ..nodes import Constant
from ..result import Result
from ..search.finish import Finished, front_around
from ..search.state import Problem
from .consensus import Consensus
from .constraints import Constraints
from .groups import Groups
from .guesses import offer

_PROOF_SECONDS = 0.2


@dataclass
class InformedJob(Job):
    """The search asks only the quick test. Proofs are for its likeliest pick after each round, and for the front."""

    constraints: Constraints
    guesses: Any
    notes: list[str] = field(init=False)
    groups: Groups | None = field(init=False)
    consensus: Consensus | None = field(init=False)

    def __post_init__(self) -> None:
        search, constraints = self.search, self.constraints
        level = search.problem.sample.centre
        for region in constraints.regions:  # the best constant may lie outside the bounds
            level = min(max(level, region.shape.low), region.shape.high)
        if not search.front:
            search.adopt([[Constant(level)]])
        self.notes = [] if self.guesses is None else offer(self.guesses, search, self.data, constraints, self.deadline)
        self.groups = None if constraints.units is None else Groups.of(search, constraints.units)
        self.consensus = None if self.validation else Consensus.where_needed(search, constraints.regions)
        self._prune(1)

    def search_deadline(self) -> float:
        return self.deadline - min(
            0.1 * (self.deadline - self.started), _PROOF_SECONDS * bool(self.constraints.regions)
        )

    def between_rounds(self, deadline: float) -> None:
        if self.groups is not None:
            self.groups.keep_pace(deadline, self.budget)
        if self.consensus is not None:
            self.consensus.gather()
        if self.constraints.regions:
            self._prune(1)

    def finished(self, deadline: float) -> tuple[list[Finished], int]:
        front, pick = super().finished(deadline)
        if not all(self.constraints.holds(one.formula.nodes) for one in front):  # the constant of last resort
            raise ValueError("no formula that complies was found, not even a constant")
        if self.consensus is not None and self.search.exact_cost == math.inf:
            for one in self.consensus.ranked(self.data, self.names, deadline):
                if self.constraints.holds(one.formula.nodes):
                    return front_around(one, [*front, one], self.search.problem.sample)
                if time.perf_counter() > deadline:
                    break
        return front, pick

    def result(self, stop_reason: str, deadline: float) -> Result:
        constraints, notes, problem = self.constraints, list(self.notes), self.search.problem
        if constraints.regions:  # no polish may undo a proof
            problem = Problem(problem.sample, problem.rules._replace(admits=constraints.holds))
        strict = copy.copy(self)  # after a checkpoint the search goes on as it was
        strict.search = replace(self.search, problem=problem)
        strict._prune(None, min(deadline, self.deadline))
        result = Job.result(strict, stop_reason, deadline)
        constrained = constraints.regions or constraints.units
        if constrained and stop_reason != "exact" and not any(formula.variables for formula, _ in result.front):
            notes.append("Within its budget, the search found no formula that complies and beats a constant.")
        named = () if constraints.units is None else constraints.named_constants(result.formula, result.uncertainty)
        return replace(result, constants=named, notes=tuple(notes))

    def _prune(self, count: int | None, deadline: float = math.inf) -> None:
        """Take models off the front until the `count` likeliest picks hold. Past the deadline, none more is proved."""
        search, held = self.search, set[bytes]()
        while doubtful := [kept for kept in search.ranked()[:count] if kept.model not in held]:
            if (not held or time.perf_counter() < deadline) and self.constraints.holds(search.written(doubtful[0])):
                held.add(doubtful[0].model)
            else:
                search.drop(doubtful[0])
