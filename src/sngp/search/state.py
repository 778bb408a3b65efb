"""The state of a search, and the rounds that advance it."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ..formula.graph import tree_size
from ..nodes import Node
from ..operators import Operator
from ..workers import Map
from ._episodes import Worker, model_of
from ._grammar import Grammar
from .sample import Sample
from .tuning import Tuning

# A round is about a tenth of the work so far, in tasks of equal quota. Tasks grow to some milliseconds; after that
# they grow in number, which gives more workers something to do. Nothing here depends on how many there are.
_GROWTH = 0.1
_TASKS = (8, 512)
_QUOTA = (2_000, 250_000)
_ADDED_NODE = 1.25  # a product with a fixed 1 costs more than one with a free constant
_SHORTEST = 2.5  # an exact model of this cost cannot be bettered
_SHORTENING_WORK = 100  # times the cube of an exact model's cost


class ArchiveEntry(NamedTuple):
    """The best model of its cost."""

    #: With the singularity penalty and the constraints' cost.
    penalised_deviance: float
    loss: float
    cost: float
    model: bytes


class Rules(NamedTuple):
    """What a formula may look like."""

    operators: tuple[Operator, ...]
    max_size: int
    #: (outer, inner) pairs of operators' names: the inner may not stand inside the outer.
    bans: tuple[tuple[str, str], ...] = ()
    #: Asked, with the GIL, about each step of an episode and each model that is good enough to keep.
    admits: Callable[[Sequence[Node]], bool] | None = None
    #: Makes the small changes that a formula needs before it may be shown; None if that cannot be done.
    amends: Callable[[Sequence[Node]], Sequence[Node] | None] | None = None
    #: The search's odds and prices.
    tuning: Tuning = Tuning()

    def constraint_cost(self, nodes: Sequence[Node]) -> float:
        """What the amendments add to a formula's cost; infinite if it is not admitted."""
        amended = self.amends(nodes) if self.amends else nodes
        if amended is None or (self.admits and not self.admits(amended)):
            return math.inf
        return 0 if amended is nodes else _ADDED_NODE * (tree_size(amended) - tree_size(nodes))


@dataclass
class Problem:
    """All that a task needs and never changes."""

    sample: Sample
    rules: Rules
    _threads: threading.local = field(default_factory=threading.local, init=False, repr=False)

    def worker(self) -> Worker:
        """This thread's scratch."""
        if not hasattr(self._threads, "worker"):
            rules = self.rules
            grammar = Grammar(rules.operators, rules.bans, self.sample.positive, rules.max_size, rules.tuning)
            constraint_cost = rules.constraint_cost if rules.admits or rules.amends else None
            self._threads.worker = Worker(grammar, self.sample, constraint_cost, steers=bool(rules.admits))
        return self._threads.worker

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, (self.sample, self.rules)


def _task(problem: Problem, front: dict[int, ArchiveEntry], episode: bytes, seed: int, quota: float) -> tuple[Any, ...]:
    return problem.worker().run(front, episode, seed, quota)


@dataclass
class Search:
    """A search between two rounds. It can be pickled, and then goes on as it would have."""

    problem: Problem
    seed: int
    rounds: int = 0
    work: float = 0.0
    front: dict[int, ArchiveEntry] = field(default_factory=dict)
    #: The episodes that the last round left unfinished, one a task.
    episodes: list[bytes] = field(default_factory=list)
    #: (work, mean loss) at each round that lowered the loss.
    history: list[tuple[int, float]] = field(default_factory=list)
    #: The work at which the smallest exact model was found.
    exact_at: float = math.inf
    #: A factor on the work that is then spent on seeking a smaller one.
    persistence: float = 1.0

    def adopt(self, formulas: Iterable[Sequence[Node]], loosen: bool = False) -> float:
        """Tune formulas on this search's rows, and offer them to the front. Returns the lowest of their losses."""
        changes, lowest = self.problem.worker().adopt(self.front, formulas, loosen)
        self._merge(changes)
        return lowest

    def tuned(self, formulas: Iterable[Sequence[Node]]) -> list[ArchiveEntry]:
        """Those of the formulas that the rules allow, tuned on this search's rows."""
        worker = self.problem.worker()
        return [ArchiveEntry(*values) for nodes in formulas for values in worker.adopt({}, [nodes])[0].values()]

    def advance(self, spread: Map = map, at_most: float = math.inf, deadline: float = math.inf) -> None:
        """Run a round of at most about this much work. Past the deadline, its remaining tasks are dropped."""
        work = min(_GROWTH * self.work, at_most)
        tasks = int(min(max(work / _QUOTA[1] // _TASKS[0], 1) * _TASKS[0], _TASKS[1]))
        quota = min(max(work / tasks, _QUOTA[0]), _QUOTA[1], at_most / tasks)
        seeds = np.random.SeedSequence([self.seed, self.rounds]).generate_state(tasks, np.uint64).tolist()
        self.episodes += [b""] * (tasks - len(self.episodes))
        self.rounds += 1
        results = spread(_task, repeat(self.problem), repeat(dict(self.front)), self.episodes[:], seeds, repeat(quota))
        for task, (changes, episode, done) in enumerate(results):
            self.episodes[task] = episode
            self.work += done
            self._merge(changes)
            if time.perf_counter() > deadline:
                break

    def move_to(self, sample: Sample, formulas: Iterable[Sequence[Node]] = ()) -> None:
        """Go on with other rows or weights. The front, and these formulas, are fitted to them."""
        formulas = [*formulas, *map(self.written, self.ranked())]
        self.problem = Problem(sample, self.problem.rules)
        self.front, self.episodes, self.exact_at = {}, [], math.inf
        self.adopt(formulas)

    def drop(self, entry: ArchiveEntry) -> None:
        """Take a model off the front, and out of the history."""
        self.front = {slot: other for slot, other in self.front.items() if other is not entry}
        lowest = min((other.loss for other in self.front.values()), default=math.inf) * self.problem.sample.unit
        if entry.loss * self.problem.sample.unit < lowest:
            self.history = [(work, loss) for work, loss in self.history if loss > lowest]
            if self.front:
                self.history.append((int(self.work), lowest))

    def visited(self) -> list[bytes]:
        """The models of the front, and those at which the episodes stand."""
        return [*(entry.model for entry in self.front.values()), *filter(None, map(model_of, self.episodes))]

    def written(self, entry: ArchiveEntry) -> Sequence[Node]:
        nodes, amends = self.problem.worker().written(entry.model), self.problem.rules.amends
        return (amends and amends(nodes)) or nodes

    def score(self, entry: ArchiveEntry) -> float:
        """What the pick minimises."""
        return entry.penalised_deviance + self.problem.sample.price * entry.cost

    def ranked(self) -> list[ArchiveEntry]:
        """The models that beat all cheaper ones, the best for its cost first."""
        useful: list[ArchiveEntry] = []
        for _, entry in sorted(self.front.items()):
            if not useful or entry.penalised_deviance < useful[-1].penalised_deviance:
                useful.append(entry)
        return sorted(useful, key=self.score)

    @property
    def exact_cost(self) -> float:
        """The cost of the smallest model that fits exactly."""
        floor = self.problem.sample.floor
        return min((entry.cost for entry in self.front.values() if entry.loss <= floor), default=math.inf)

    @property
    def settled(self) -> bool:
        """After an exact fit the search goes on for a smaller one: the longer, the larger the fit is."""
        cost = self.exact_cost
        further = self.exact_at / 2 + _SHORTENING_WORK * cost**3
        return cost <= _SHORTEST or self.work >= self.exact_at + self.persistence * further

    def _merge(self, changes: dict[int, tuple[Any, ...]]) -> None:
        for slot, values in changes.items():
            entry, rival = ArchiveEntry(*values), self.front.get(slot)
            if rival is None or (entry.penalised_deviance, entry.cost) < (rival.penalised_deviance, rival.cost):
                if entry.loss <= self.problem.sample.floor and entry.cost < self.exact_cost:
                    self.exact_at = self.work
                self.front[slot] = entry
                if not self.history or entry.loss * self.problem.sample.unit < self.history[-1][1]:
                    self.history.append((int(self.work), entry.loss * self.problem.sample.unit))
