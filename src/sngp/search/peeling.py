"""Searches for what is left of y once its outer layers are peeled off.

In `x + sqrt(u)`, a formula for u that is half right is undefined on some rows, and fits worse than a polynomial. So no
sequence of good steps leads there. But the front soon agrees on x, and (y - x)² is u itself, which is a table like any
other. Many such tables are tried for a moment each. Those that come closest to y go on, and are peeled in their turn.
"""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .._program import Program
from ..formula import graph
from ..inference.dataset import Dataset
from ..nodes import Node
from ..workers import Map
from . import hybrid
from .layers import FUNCTIONS, NEGATIVE, Consensus, Layer
from .relations import SPARE_ROWS, quotient, relation
from .state import ArchiveEntry, Search
from .tuning import INSIDE

_ROWS = 320
_LEAST_KEPT = 0.9  # the share of the rows on which the layers must come off
_MAX_LAYERS = 6
_SOME_LAW = 0.5  # the loss below which a front has something to agree on
_MAX_KEPT = 12  # searches that may go on
_LEADER_CHANCE = 0.5  # the best of them goes on; or else, with the same chance, the next
_MAX_OFFERING = 2  # of them, the best, offer their formulas to the main search
_MAX_VOTERS = 12  # of a front's formulas
_DRAWS = 3  # for layers that have not been tried
_START_WORK, _REVIEW_WORK, _ADOPT_WORK = 8_000, 1_000, 6_000  # in Python, in proportion to measured time
_RELATION_WORK, _MONOMIAL_WORK = 2_000, 1e-3  # the latter times the cube of the monomials
_MAX_MONOMIALS, _MORE_MONOMIALS = 640, 1.7  # the factor by which each attempt has more than the last
_DEGREES = (1, 2)  # of an equation, in y
_MAX_RELATED = 12  # columns: more would leave the monomials no degree
_TINY = 1e-12  # of y's usual size: a smaller error is rounding


@dataclass(eq=False)
class Inside:
    """A search for what lies inside some layers, the outermost first."""

    layers: tuple[Layer, ...]
    search: Search
    #: Of its best formula, with the layers put back: the mean log of the error in y, and a price on the cost.
    misfit: float = math.inf
    #: The same for the last formula that the main search was offered.
    offered: float = math.inf
    #: The most monomials among which an equation has been sought.
    monomials: int = 0
    _consensus: tuple[list[ArchiveEntry], Consensus] | None = field(default=None, repr=False)

    @property
    def can_be_peeled(self) -> bool:
        return len(self.layers) < _MAX_LAYERS and self.search.ranked()[0].loss < _SOME_LAW

    def whole(self, nodes: Sequence[Node]) -> Sequence[Node]:
        for layer in reversed(self.layers):
            nodes = layer.around(nodes)
        return nodes

    def consensus(self) -> Consensus:
        """Of formulas that are spread evenly along the front, the most accurate among them."""
        entries = sorted(self.search.ranked(), key=lambda entry: -entry.loss)
        stride = 1 + len(entries) // _MAX_VOTERS
        voters = entries[::-stride][::-1]
        if self._consensus is None or self._consensus[0] != voters:
            formulas = [self.search.written(entry) for entry in voters]
            self._consensus = voters, Consensus(formulas, self.search.problem.sample.y)
        return self._consensus[1]


class Peeler:
    """Feeds the main search. The work counts against its budget."""

    def __init__(self, main: Search) -> None:
        self.main, self.tuning = main, main.problem.rules.tuning
        self.outermost = Inside((), main)
        self.insides: list[Inside] = []
        self.tried: set[bytes] = set()
        self.rng = np.random.default_rng([main.seed, 1])
        #: The main search's work that has earned credit so far.
        self.counted = self.tuning.peeling_delay
        #: The work that is owed to new searches, and to those that may go on.
        self.credit = {"new": 0.0, "promising": 0.0}
        #: Layers that are yet to be tried, the next first.
        self.waiting: list[tuple[Layer, ...]] = []
        self.X, self.y, *_ = main.likelihood.subset.rows.take(slice(_ROWS))
        self.rules = main.problem.rules._replace(constraints=(), tuning=self.tuning._replace(**INSIDE))
        self.largest, self.tiny = abs(self.y).max(), _TINY * float(np.median(abs(self.y)) or 1)
        chosen = {operator.name for operator in self.rules.operators}
        self.functions = [layers for layers in FUNCTIONS if all(layer.operator in chosen for layer in layers)]

    def keep_pace(self, share: float, spread: Map, deadline: float, budget: float) -> None:
        """Catch up with the main search, to this share of the work. What there is no use for goes back to it."""
        main = self.main
        self._seek_relation(self.outermost, deadline, budget)
        earned = max(main.work - self.counted, 0) * share / (1 - share)
        self.credit["new"] += self.tuning.new_peels * earned
        self.credit["promising"] += (1 - self.tuning.new_peels) * earned
        for way, choose in (("new", self._new), ("promising", self._promising)):
            while self.credit[way] > _START_WORK and main.exact_cost == math.inf and main.work < budget:
                before = main.work
                if time.perf_counter() > deadline or (inside := choose()) is None:
                    self.credit[way] = 0
                    break
                self._advance(inside, spread, deadline, budget)
                self.credit[way] -= main.work - before
        self.counted = max(main.work, self.counted)

    def _handicap(self, inside: Inside) -> float:
        return inside.misfit + self.tuning.peeling_fatigue * math.log(inside.search.work)

    def _leader(self) -> Inside | None:
        """One of the best for the work that they have had."""
        self.insides.sort(key=self._handicap)
        del self.insides[_MAX_KEPT:]
        return self.insides[min(self.rng.geometric(_LEADER_CHANCE), len(self.insides)) - 1] if self.insides else None

    def _promising(self) -> Inside | None:
        if not self.main.front:  # no model has passed the constraints' proofs
            return None
        self._review(self.outermost)
        leader = self._leader()
        return leader if leader and self._handicap(leader) < self._handicap(self.outermost) else None

    def _new(self) -> Inside | None:
        """Each part that may be certain is tried with every function in turn."""
        for _ in range(_DRAWS):
            while self.waiting:
                if (inside := self._start(self.waiting.pop(0))) is not None:
                    self.insides.append(inside)
                    return inside
            self._draw_layers()
        return None

    def _draw_layers(self) -> None:
        rng, tuning, outer = self.rng, self.tuning, self._leader()
        if not (outer and outer.can_be_peeled and rng.random() < tuning.deeper_peel):
            outer = self.outermost
        certain = outer.consensus().a_product(rng) if rng.random() < tuning.peel_product else None
        certain = certain or (outer.consensus().a_sum(rng) if rng.random() < tuning.peel_sum else None)
        if certain is not None:
            self.waiting = [(*outer.layers, certain, *function) for function in self.functions]
        elif not outer.layers:
            self.waiting = [function for function in self.functions if function]

    @np.errstate(all="ignore")
    def _start(self, drawn: Sequence[Layer]) -> Inside | None:
        layers, y = list[Layer](), self.y
        for layer in drawn:
            if layer.operator in ("sqrt", "exp") and np.median(y) < 0:
                layers, y = [*layers, NEGATIVE], -y
            layers, y = [*layers, layer], layer.undone(y, self.X)
        kept = np.isfinite(y)
        key = np.frexp(y)[0].astype(np.float16).tobytes()  # the leading digits, which nearly equal targets share
        if kept.mean() < _LEAST_KEPT or key in self.tried:
            return None
        self.tried.add(key)
        sizes = abs(y[kept])
        try:  # under these weights no few rows hold all the loss
            data = Dataset(self.X[kept], y[kept], (1 + sizes / (np.median(sizes) or 1)) ** -2, loss="squared")
        except ValueError:  # too large or too small to square
            return None
        self.main.work += _START_WORK
        search = hybrid.start(data, int(self.rng.integers(2**63)), self.rules)
        search.needs_front = False
        return Inside(tuple(layers), search)

    def _advance(self, inside: Inside, spread: Map, deadline: float, budget: float) -> None:
        search, before = inside.search, inside.search.work
        goal = max(self.tuning.peeling_growth * before, self.tuning.first_peeling_work)
        limit = before + budget - self.main.work
        while search.work < goal:
            search.advance(spread, max(limit - search.work, 1), deadline)
            if search.is_finished or search.work >= limit or time.perf_counter() > deadline:
                break
        self.main.work += search.work - before
        self._seek_relation(inside, deadline, budget)
        whole = self._review(inside)
        if search.is_finished:
            self.insides.remove(inside)
        rank = sum(other.misfit < inside.misfit for other in self.insides)
        has_gained = inside.misfit < inside.offered - self.tuning.peeling_gain
        if has_gained and (rank < _MAX_OFFERING or search.is_finished):
            inside.offered = inside.misfit
            self.main.adopt([whole])
            self.main.work += _ADOPT_WORK

    def _seek_relation(self, inside: Inside, deadline: float, budget: float) -> None:
        """Among ever more monomials, as the search's work pays for them."""
        search = inside.search
        X, y, *_ = search.likelihood.subset.rows
        work = min(search.work * self.tuning.relation_share, (budget - self.main.work) / len(_DEGREES))
        affordable = (max(work - _RELATION_WORK, 0) / _MONOMIAL_WORK) ** (1 / 3)
        most = min(len(y) - SPARE_ROWS, _MAX_MONOMIALS)
        monomials = int(min(affordable, most))
        is_due = monomials >= min(_MORE_MONOMIALS * inside.monomials, most) and monomials > inside.monomials
        if not is_due or X.shape[1] > _MAX_RELATED or search.exact_cost < math.inf:
            return
        inside.monomials = monomials
        for degree in _DEGREES:
            if time.perf_counter() > deadline:
                return
            self.main.work += _RELATION_WORK + _MONOMIAL_WORK * monomials**3
            match relation(X, y, degree, monomials):
                case [above, below]:  # below·y + above = 0
                    search.adopt([quotient(above, below, -1)])
                    return
                case [_, linear, square]:  # y lies a root away from the middle of the two solutions
                    middle = Layer("add", tuple(quotient(linear, square, -0.5)))
                    urgent = [(*inside.layers, middle, Layer("sqrt")), (*inside.layers, middle)]
                    self.waiting = urgent + self.waiting
                    self.credit["new"] += len(urgent) * self.tuning.first_peeling_work

    @np.errstate(all="ignore")
    def _review(self, inside: Inside) -> Sequence[Node]:
        """Set its misfit, and return the whole formula that has it."""
        whole = inside.whole(inside.search.written(inside.search.ranked()[0]))
        errors = np.fmin(abs(Program(whole)(self.X) - self.y), self.largest) + self.tiny
        inside.misfit = float(np.log(errors).mean()) + self.tuning.peeling_parsimony * graph.tree_size(whole)
        self.main.work += _REVIEW_WORK
        return whole
