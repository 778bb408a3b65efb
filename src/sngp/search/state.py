"""The state of a search, and the rounds that advance it."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from ..formula import Formula
from ..inference.likelihood import Likelihood
from ..nodes import Apply, Constant, Node, Variable
from ..workers import Map
from ._episodes import Worker
from ._front import FRONT_SLOTS
from ._grammar import Grammar
from .rules import Rules
from .sample import Sample

# A round is about a tenth of the work so far, in tasks of equal quota. Tasks grow to some milliseconds; after that
# they grow in number, which gives more workers something to do. Nothing here depends on how many there are.
_GROWTH = 0.1
_MIN_TASKS, _MAX_TASKS = 8, 512
_MIN_QUOTA, _MAX_QUOTA = 2_000, 250_000
_SHORTEST = 2.5  # no formula is shorter than one of this cost
_DEAREST = 15  # in the work for a front: a user's high cost does not make a short formula any longer
_GAIN = 4  # of deviance
_STALLED = 2  # times the work at the last gain
#: An operator's excess, where that is not 1. A product of whole powers has one way to be written.
_EXCESS = {"mul": 0, "div": 0, "neg": 0, "square": 0, "cube": 0, "powi": 0, "add": 0.5, "sub": 0.5, "sqrt": 0.5}


class ArchiveEntry(NamedTuple):
    """The best model of its cost."""

    #: With the singularity penalty and the constraints' cost.
    penalised_deviance: float
    loss: float
    cost: float
    model: bytes


class Improvement(NamedTuple):
    """A model that had the lowest loss so far."""

    work: int
    loss: float
    model: bytes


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
            constraint_cost = rules.constraint_cost if rules.constraints else None
            steers = any(constraint.steers for constraint in rules.constraints)
            self._threads.worker = Worker(grammar, self.sample, constraint_cost, steers)
        return self._threads.worker

    def __reduce__(self) -> tuple[Any, ...]:
        return Problem, (self.sample, self.rules)


def _task(problem: Problem, *arguments: Any) -> tuple[Any, ...]:
    return problem.worker().run(*arguments)


def excess(nodes: Sequence[Node]) -> float:
    """The parts that a shorter form might do without: further uses of a column, further numbers, sums and functions."""
    uses = [nodes[i] for node in nodes if isinstance(node, Apply) for i in node.operands]
    variables = [node.column for node in uses if isinstance(node, Variable)]
    numbers = sum(isinstance(node, Constant) and node.free for node in uses)
    operators = sum(_EXCESS.get(node.operator.name, 1) for node in nodes if isinstance(node, Apply))
    return len(variables) - len(set(variables)) + max(numbers - 1, 0) + operators


@dataclass
class Search:
    """A search between two rounds. It can be pickled, and then goes on as it would have."""

    problem: Problem
    #: What the problem's sample was made from.
    likelihood: Likelihood
    seed: int
    rounds: int = 0
    work: float = 0.0
    front: dict[int, ArchiveEntry] = field(default_factory=dict)
    #: Models that were nearly as good as the best.
    runners_up: dict[int, ArchiveEntry] = field(default_factory=dict)
    #: The episodes that the last round left unfinished, one a task.
    episodes: list[bytes] = field(default_factory=list)
    history: list[Improvement] = field(default_factory=list)
    #: The best score when it last fell by more than chance, and the work then.
    gained_to: float = math.inf
    gained_at: float = 0.0
    #: The work at which the smallest exact model was found.
    exact_at: float = math.inf
    #: And the further work that is then spent on seeking a smaller one.
    shortening: float = 0.0
    #: A factor on that work.
    persistence: float = 1.0
    #: Whether the formulas that are shorter than an exact one matter too. They then get work of their own.
    needs_front: bool = True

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
        """Run a round of at most about this much work. Its remaining tasks are dropped past the deadline, and
        once an exact fit is first found, or is short enough."""
        work = min(_GROWTH * self.work, at_most)
        tasks = int(min(max(work / _MAX_QUOTA // _MIN_TASKS, 1) * _MIN_TASKS, _MAX_TASKS))
        quota = min(max(work / tasks, _MIN_QUOTA), _MAX_QUOTA, at_most / tasks)
        seeds = np.random.SeedSequence([self.seed, self.rounds]).generate_state(tasks, np.uint64).tolist()
        self.episodes += [b""] * (tasks - len(self.episodes))
        self.rounds += 1
        archive, stage = self.front | self.runners_up, self._stage
        shared = repeat(quota), repeat(self.is_stalled)
        results = spread(_task, repeat(self.problem), repeat(archive), self.episodes[:], seeds, *shared)
        for task, (changes, episode, done) in enumerate(results):
            self.episodes[task] = episode
            self.work += done
            self._merge(changes)
            if time.perf_counter() > deadline or self._stage > stage:
                break

    def move_to(self, likelihood: Likelihood, sample: Sample, formulas: Iterable[Sequence[Node]] = ()) -> None:
        """Go on with other rows or weights. The front, and these formulas, are fitted to them."""
        formulas = [*formulas, *map(self.written, self.ranked()), *map(self.written, self.best_runners_up())]
        self.problem, self.likelihood = Problem(sample, self.problem.rules), likelihood
        self.front, self.runners_up, self.episodes, self.exact_at = {}, {}, [], math.inf
        self.gained_to, gained_at = math.inf, self.gained_at
        earlier, self.history = self.history, []
        for work, _, model in earlier:
            self._record(Improvement(work, self.problem.worker().loss(model) * sample.unit, model))
        self.adopt(formulas)
        self.gained_at = gained_at

    def drop(self, entry: ArchiveEntry) -> None:
        """Take a model off the front."""
        self.front = {slot: other for slot, other in self.front.items() if other is not entry}

    def written(self, entry: ArchiveEntry | bytes) -> Sequence[Node]:
        nodes = self.problem.worker().written(entry if isinstance(entry, bytes) else entry.model)
        return self.problem.rules.amended(nodes) or nodes

    def formula(self, entry: ArchiveEntry | bytes) -> Formula:
        return Formula(self.written(entry), self.likelihood.data.names)

    def score(self, entry: ArchiveEntry) -> float:
        """The search's quick stand-in for the description length, a row."""
        return entry.penalised_deviance + self.problem.sample.parsimony * entry.cost

    def best_runners_up(self) -> list[ArchiveEntry]:
        """The distinct models that are nearly as good as the best and do not beat all cheaper ones, the best first."""
        if not (ranked := self.ranked()):
            return []
        rows, margin = self.problem.sample.rows, self.problem.rules.tuning.runner_up_margin
        entries = sorted([*self.front.values(), *self.runners_up.values()], key=self.score)
        seen, found = {round(rows * entry.penalised_deviance, 1) for entry in ranked}, []
        for entry in entries:
            key = round(rows * entry.penalised_deviance, 1)
            if key not in seen and self.score(entry) < self.score(ranked[0]) + margin / rows:
                seen.add(key)
                found.append(entry)
        return found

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
    def is_stalled(self) -> bool:
        """Whether refining has long gained nothing. A measured table gains slowly, and has no law to explore for."""
        return self.work > _STALLED * self.gained_at and not self.problem.sample.is_measured

    @property
    def is_finished(self) -> bool:
        """After an exact fit the search goes on for a smaller one: the longer, the more there might be to save."""
        return self.work >= self.exact_at + self.persistence * self.shortening

    @property
    def _stage(self) -> int:
        """Seeking an exact fit, shortening it, or done."""
        return (self.exact_at < math.inf) + self.is_finished

    def _merge(self, changes: dict[int, tuple[Any, ...]]) -> None:
        for slot, values in changes.items():
            entry = ArchiveEntry(*values)
            if slot >= FRONT_SLOTS:
                self.runners_up[slot] = min(self.runners_up.get(slot, entry), entry, key=self.score)
                continue
            holder = self.front.get(slot)
            if holder is None or (entry.penalised_deviance, entry.cost) < (holder.penalised_deviance, holder.cost):
                if entry.loss <= self.problem.sample.floor and entry.cost < self.exact_cost:
                    self.exact_at, self.shortening = self.work, self._shortening_work(entry)
                self.front[slot] = entry
                if self.score(entry) < self.gained_to - _GAIN / self.problem.sample.rows:
                    self.gained_to, self.gained_at = self.score(entry), self.work
                self._record(Improvement(int(self.work), entry.loss * self.problem.sample.unit, entry.model))

    def _shortening_work(self, entry: ArchiveEntry) -> float:
        tuning, parts = self.problem.rules.tuning, excess(self.problem.worker().written(entry.model))
        work = min(tuning.shortening_share * parts, 1) * self.work / 2
        work += tuning.shortening_work * parts * (1 + (parts / tuning.long_excess) ** 2)
        if self.needs_front and entry.cost > _SHORTEST:
            work += tuning.front_work * min(entry.cost, _DEAREST) ** 3
        return work

    def _record(self, improvement: Improvement) -> None:
        if improvement.loss < (self.history[-1].loss if self.history else math.inf):
            self.history.append(improvement)
