"""A narrower search beside the main one: y over a monomial of its units, in the dimensionless groups."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from .._program import Program
from ..constraints.dimensions import eliminate
from ..constraints.units import Units
from ..inference.dataset import Dataset
from ..nodes import Apply, Constant, Node, Variable
from ..operators import OPERATORS
from . import hybrid
from .state import Search

_ROWS, _MAX_COLUMNS = 2048, 64
_AHEAD, _BEHIND = 6.0, 0.1  # work for each unit of the main search's, while the groups are promising and otherwise
_TRIAL = 30_000  # the work for which they are promising in any case
_CLOSE = 1e-4  # of a constant's loss: a law with a constant that has units seldom lets the groups come so close
_SHORT = 20  # the cost of an exact fit that is likely to be the law
_TIDYING = 0.2  # the main search's persistence, once the groups have sought a smaller fit


def monomials(units: Units) -> np.ndarray | None:
    """Rows of exponents of the columns: a basis of the dimensionless groups, and last a monomial with y's units."""
    count = len(units.rows) - 1
    matrix = units.rows[:, : units.rank].T.copy()
    pivots = eliminate(matrix, count)
    if not pivots or abs(matrix[len(pivots) :, count]).max(initial=0) > 1e-9:
        return None
    made = np.zeros((count + 1, count))  # each column, and y, from the pivot columns
    made[:, pivots] = matrix[: len(pivots)].T
    groups = np.delete(np.eye(count) - made[:-1], pivots, axis=0)
    for group in groups:  # whole exponents take negative columns too
        group *= math.lcm(*(Fraction(power).limit_denominator(6).denominator for power in group))
    powers = np.vstack([groups, made[-1]])
    return np.vectorize(lambda power: float(Fraction(power).limit_denominator(1000)))(powers)


class BuckinghamSearch:
    """Feeds the main search with what a search on the groups finds."""

    def __init__(self, main: Search, powers: np.ndarray) -> None:
        self.main, self.seen = main, set[bytes]()
        self.counted, self.credit = 0.0, 0.0
        #: The lowest of the groups' formulas, as the main search measures it.
        self.loss = math.inf
        self.nodes: list[Node] = [Variable(column) for column in range(powers.shape[1])]
        self.places = [self._monomial(row) for row in powers]
        X, y, *_ = main.likelihood.rows.take(slice(_ROWS))
        if _has_both_signs(Program(self.nodes)(X)) and not _has_both_signs(y):  # no group tells the monomial's sign
            self.nodes.append(Apply(OPERATORS["abs"], (self.places[-1],)))
            self.places[-1] += 1
        main.adopt([self._mapped([Constant(1.0, True)])])

    @classmethod
    def of(cls, main: Search, units: Units) -> BuckinghamSearch | None:
        powers = monomials(units) if len(units.rows) <= _MAX_COLUMNS else None
        return None if powers is None else cls(main, powers)

    @cached_property
    def search(self) -> Search | None:
        """Its rows are weighted so that its errors are those in y."""
        sample, rules = self.main.problem.sample, self.main.problem.rules
        X, y, sqrt_weights, *_ = self.main.likelihood.rows.take(slice(_ROWS))
        *groups, scale = (Program(self.nodes[: place + 1])(X) for place in self.places)
        with np.errstate(all="ignore"):
            table = np.column_stack([*groups, y / scale, (sqrt_weights * scale) ** 2])
        table = table[np.isfinite(table).all(1)]
        if not groups or len(table) <= len(y) / 2 or sample.loss.named("logistic"):
            return None
        try:
            data = Dataset(table[:, :-2], table[:, -2], table[:, -1], loss="squared")
        except ValueError:  # the quotient is too large or too small to square
            return None
        return hybrid.start(data, self.main.seed, rules._replace(constraints=()))

    def keep_pace(self, deadline: float, budget: float) -> None:
        """Catch up with the main search's last round. The work counts against its budget."""
        main = self.main
        if main.exact_cost < math.inf or (search := self.search) is None or search.is_finished:
            return
        self.credit += (main.work - self.counted) * (_AHEAD if self._promising(search) else _BEHIND)
        while not search.is_finished and main.work < budget and time.perf_counter() < deadline:
            if self.credit <= 0 and search.exact_cost > _SHORT:
                break
            before = search.work
            search.advance(deadline=deadline)
            self.credit, main.work = self.credit - (search.work - before), main.work + (search.work - before)
        self.counted = main.work
        fresh = [entry for entry in search.ranked() if entry.model not in self.seen]
        self.seen.update(entry.model for entry in fresh)
        self.loss = min(self.loss, main.adopt([self._mapped(search.written(entry)) for entry in fresh]))
        if search.is_finished and main.exact_cost < math.inf:
            main.persistence = _TIDYING

    def _promising(self, search: Search) -> bool:
        lowest = min((entry.loss for entry in self.main.front.values()), default=1)
        return search.work < _TRIAL or self.loss < max(2 * lowest, _CLOSE)

    def _mapped(self, nodes: Sequence[Node]) -> list[Node]:
        """A formula of the groups, times the monomial, as a formula of the columns."""
        mapped, places = list(self.nodes), []
        for node in nodes:
            places.append(self.places[node.column] if isinstance(node, Variable) else len(mapped))
            if not isinstance(node, Variable):
                moved = isinstance(node, Apply) and Apply(node.operator, tuple(places[i] for i in node.operands))
                mapped.append(moved or node)
        return [*mapped, Apply(OPERATORS["mul"], (places[-1], self.places[-1]))]

    def _monomial(self, powers: np.ndarray) -> int:
        """Add a product of powers to the nodes, and return its place."""
        self.nodes.append(Constant(1.0))
        for column in np.flatnonzero(powers).tolist():
            product = len(self.nodes) - 1
            power = Apply(OPERATORS["pow"], (column, product + 1))
            self.nodes += [Constant(float(powers[column])), power, Apply(OPERATORS["mul"], (product, product + 2))]
        return len(self.nodes) - 1


def _has_both_signs(values: np.ndarray) -> bool:
    return bool(values.min() < 0 < values.max())
