"""Quotients divided out, for interval arithmetic.

It takes the two u of u/(1 + u) for unrelated, and so cannot show on a wide range what is plain from 1 - 1/(1 + u).
"""

from __future__ import annotations

from collections.abc import Sequence

from ..formula import graph
from ..nodes import Apply, Constant, Node, Variable
from ..operators import OPERATORS


def divided_out(nodes: Sequence[Node], column: int, width: int) -> tuple[Node, ...]:
    """The same function, with each (a·u + b)/(c·u + d) as a/c + (b - d·a/c)/(c·u + d), for any u of the column."""
    found: list[Node] = [Constant(0.0), Constant(1.0)]
    zero, one = range(len(found))
    #: For each node, the positions at and below it that depend on the column.
    below: list[frozenset[int]] = [frozenset(), frozenset()]

    def added(node: Node) -> int:
        parts = frozenset().union(*(below[i] for i in node.operands)) if isinstance(node, Apply) else frozenset()
        depends = parts or (isinstance(node, Variable) and node.column == column)
        below.append(parts | {len(found)} if depends else parts)
        found.append(node)
        return len(found) - 1

    def applied(name: str, *operands: int) -> int:
        return added(Apply(OPERATORS[name], operands))

    def line(position: int, u: int, known: dict[int, tuple[int, int]]) -> tuple[int, int]:
        """The slope and the offset of a node that is linear in u."""
        if position not in known:
            node = found[position]
            if not (isinstance(node, Apply) and u in below[position]):
                return zero, position
            name, lines = node.operator.name, [line(i, u, known) for i in node.operands]
            slopes, offsets = zip(*lines, strict=True)
            if name in ("mul", "div"):  # one operand is a factor that has no u
                slopes = tuple(offset if slope == zero else slope for slope, offset in lines)
            known[position] = applied(name, *slopes), applied(name, *offsets)
        return known[position]

    def quotient(top: int, bottom: int) -> int:
        u = max(below[top] & below[bottom], default=None)
        if u is None or not all(graph.is_linear(found[: part + 1], {u}) for part in (top, bottom)):
            return applied("div", top, bottom)
        (a, b), (c, d) = (line(part, u, {u: (one, zero)}) for part in (top, bottom))
        level = applied("div", a, c)
        return applied("add", level, applied("div", applied("sub", b, applied("mul", d, level)), bottom))

    moved: list[int] = []
    for node in nodes:
        if isinstance(node, Apply):
            operands = tuple(moved[i] for i in node.operands)
            is_quotient = graph.builtin(node.operator) == "div"
            moved.append(quotient(*operands) if is_quotient else added(Apply(node.operator, operands)))
        else:
            moved.append(added(node))
    return graph.tidy(found, width)
