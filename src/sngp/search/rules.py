"""What the search may write."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..checks import whole_number
from ..constraints import protocol
from ..constraints.protocol import Constraint
from ..constraints.structure import Structure, banned, priced
from ..formula.graph import tree_size
from ..nodes import Node
from ..operators import OPERATORS, Operator, resolve
from .tuning import Tuning

DEFAULT_OPERATORS = tuple(operator for operator in OPERATORS.values() if operator.by_default)
DEFAULT_MAX_SIZE = 80
#: Where the user has set no limit, a formula may grow to this as its blocks are given their natural parameters.
_DEFAULT_NATURAL_SIZE = 110
MAX_SIZE = 150
_ADDED_NODE = 1.25  # a product with a fixed 1 costs more than one with a free constant


class Rules(NamedTuple):
    operators: tuple[Operator, ...]
    max_size: int
    #: (outer, inner) pairs of operators' names: the inner may not stand inside the outer.
    bans: tuple[tuple[str, str], ...] = ()
    #: Those that the compiled writer does not keep. They are asked with the GIL.
    constraints: tuple[Constraint, ...] = ()
    #: The search's odds and prices.
    tuning: Tuning = Tuning()
    #: The nodes past `max_size` that a formula may have in its natural form.
    spare_size: int = 0

    @classmethod
    def of(cls, operators: Any = None, max_size: int | None = None, costs: Any = None, bans: Any = None) -> Rules:
        """From a user's options."""
        chosen = DEFAULT_OPERATORS if operators is None else resolve(operators)
        return cls(
            chosen if costs is None else priced(chosen, costs),
            DEFAULT_MAX_SIZE if max_size is None else whole_number("max_size", max_size, 1, MAX_SIZE),
            () if bans is None else banned(chosen, bans),
            spare_size=_DEFAULT_NATURAL_SIZE - DEFAULT_MAX_SIZE if max_size is None else 0,
        )

    @property
    def structure(self) -> Structure:
        return Structure(self.operators, self.max_size, self.bans)

    @property
    def natural_structure(self) -> Structure:
        """What a formula that the search has written must keep to once it is rewritten."""
        return Structure(self.operators, self.max_size + self.spare_size, self.bans)

    def amended(self, nodes: Sequence[Node]) -> Sequence[Node] | None:
        """Of a formula that the writer has written, and whose structure is therefore right unless it is changed."""
        amended = protocol.amended(self.constraints, nodes)
        return amended if amended is nodes or amended is None else self.structure.amended(amended)

    def constraint_cost(self, nodes: Sequence[Node]) -> float:
        """What the amendments add to a formula's cost; infinite if it is refused."""
        if (amended := self.amended(nodes)) is None:
            return math.inf
        return 0 if amended is nodes else _ADDED_NODE * (tree_size(amended) - tree_size(nodes))
