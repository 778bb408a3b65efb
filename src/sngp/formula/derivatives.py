"""A formula's exact derivatives, as more nodes of its graph. The operator table gives each operator's own."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cache

from ..nodes import Apply, Constant, Node, Variable
from ..operators import OPERATORS, Operator
from . import graph, parser

# A central difference for an operator without slopes. Its error, of truncation and of rounding, is about 1e-10.
_STEP = "(1e-5*abs({0}) + 1e-9)"
_ONE = Constant(1.0)


def with_derivatives(nodes: Sequence[Node], leaves: Sequence[int]) -> tuple[list[Node], list[int]]:
    """The graph, extended by the root's derivative by the leaf at each of these positions; and where those stand.

    It goes from the root to the leaves, so the cost does not grow with their number.
    """
    extended = _Graph(nodes)
    wanted = set(leaves)
    for position, node in enumerate(nodes):
        if isinstance(node, Apply) and not wanted.isdisjoint(node.operands):
            wanted.add(position)
    adjoints = {len(nodes) - 1: extended.add(_ONE)}
    for position in sorted(wanted, reverse=True):
        if position not in adjoints or not isinstance(node := nodes[position], Apply):
            continue
        for slot, operand in enumerate(node.operands):
            if operand in wanted:
                part = extended.times(adjoints[position], extended.graft(slope(node.operator, slot), node.operands))
                adjoints[operand] = extended.plus(adjoints[operand], part) if operand in adjoints else part
    return extended.nodes, [adjoints[leaf] for leaf in leaves]


def slope(operator: Operator, slot: int) -> Sequence[Node]:
    """An operator's derivative by one operand, as a formula of the operands."""
    if operator.slopes:
        return _parsed(operator.slopes[slot])
    operands = list("ab"[: operator.arity])
    step = _STEP.format(operands[slot])
    up, down = (
        ", ".join([*operands[:slot], f"{operands[slot]} {sign} {step}", *operands[slot + 1 :]]) for sign in "+-"
    )
    return parser.parse(f"({operator.name}({up}) - {operator.name}({down}))/(2*{step})", ("a", "b"), (operator,))[0]


@cache
def _parsed(text: str) -> Sequence[Node]:
    return parser.parse(text, ("a", "b"), ())[0]


class _Graph:
    """A graph that grows, and holds no operation twice: the slope of exp(a) is the node that is there."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = list(nodes)
        self.known: dict[Hashable, int] = {
            graph.identity(node): position for position, node in enumerate(nodes) if isinstance(node, Apply)
        }

    def add(self, node: Node) -> int:
        position = self.known.setdefault(graph.identity(node), len(self.nodes))
        if position == len(self.nodes):
            self.nodes.append(node)
        return position

    def plus(self, a: int, b: int) -> int:
        return self.add(Apply(OPERATORS["add"], (a, b)))

    def times(self, a: int, b: int) -> int:
        if self.nodes[a] is _ONE or self.nodes[b] is _ONE:
            return b if self.nodes[a] is _ONE else a
        return self.add(Apply(OPERATORS["mul"], (a, b)))

    def graft(self, formula: Sequence[Node], columns: Sequence[int]) -> int:
        """Add a formula whose columns are the nodes at these positions."""
        moved: list[int] = []
        for node in formula:
            if isinstance(node, Apply):
                node = Apply(node.operator, tuple([moved[operand] for operand in node.operands]))
            moved.append(columns[node.column] if isinstance(node, Variable) else self.add(node))
        return moved[-1]
