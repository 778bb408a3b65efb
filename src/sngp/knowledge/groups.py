"""A narrower search beside the main one: y over a monomial of its units, in the dimensionless groups."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from .._program import Program
from ..nodes import Apply, Constant, Node, Variable
from ..operators import OPERATORS
from ..search import hybrid
from ..search.data import Data
from ..search.state import Search
from .dimensions import eliminate
from .units import Units

_ROWS, _MAX_COLUMNS = 2048, 64
#: Work for each unit of the main search's, while the groups explain y about as well as it does, and otherwise.
_AHEAD, _BEHIND = 3.0, 0.1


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


class Groups:
    """Feeds the main search with what a search on the groups finds."""

    def __init__(self, main: Search, units: Units) -> None:
        self.main, self.search, self.seen = main, None, set[bytes]()
        self.own_work, self.credit = 0.0, 0.0
        powers = monomials(units) if len(units.rows) <= _MAX_COLUMNS else None
        if powers is None:
            return
        self.nodes: list[Node] = [Variable(column) for column in range(powers.shape[1])]
        self.places = [self._monomial(row) for row in powers]
        main.adopt([self._mapped([Constant(1.0, True)])])
        X, y, roots, shares = main.problem.sample.head(_ROWS)
        *groups, scale = (Program(self.nodes[: place + 1])(X) for place in self.places)
        with np.errstate(all="ignore"):
            table = np.column_stack([*groups, y / scale, (roots * scale) ** 2])
        table = table[np.isfinite(table).all(1)]
        if groups and len(table) > len(y) / 2 and main.problem.sample.loss.kind != "logistic":
            try:
                data = Data(table[:, :-2], table[:, -2], table[:, -1])
            except ValueError:  # the quotient is too large or too small to square
                return
            self.unit = table[:, -1].mean() / shares.mean()
            self.search = hybrid.start(data, main.seed, main.problem.rules._replace(admits=None))

    def keep_pace(self, deadline: float, budget: float) -> None:
        """Catch up with the main search's last round. The work counts against its budget."""
        main, search = self.main, self.search
        if search is None or main.exact_cost < math.inf:
            return
        self.credit += (main.work - self.own_work) * (_AHEAD if self._promising(search) else _BEHIND)
        before, self.credit = search.work, min(self.credit, budget - main.work)
        while search.work - before < self.credit and search.work < 1.5 * search.exact_at + 20_000:
            if time.perf_counter() > deadline:
                break
            search.advance(deadline=deadline)
        self.credit -= search.work - before
        self.own_work = main.work = main.work + search.work - before
        fresh = [kept for kept in search.ranked() if kept.model not in self.seen]
        self.seen.update(kept.model for kept in fresh)
        main.adopt([self._mapped(search.written(kept)) for kept in fresh])

    def _promising(self, search: Search) -> bool:
        """Both losses are mean squares of y's errors, up to the scale of the weights."""
        return not self.main.history or search.history[-1][1] * self.unit < 2 * self.main.history[-1][1]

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
