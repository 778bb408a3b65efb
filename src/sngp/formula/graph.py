"""Walks over a formula's nodes. Each is a loop over positions, so depth costs no stack."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from typing import TypeGuard

from ..nodes import Apply, Constant, Node, Variable, Varying
from ..operators import OPERATORS, Operator

MAX_EXPONENT = 1_000_000
#: A formula whose tree has at most this many nodes prints as one expression.
MAX_PLAIN_SIZE = 500
#: Deeper lines would trouble readers and compilers alike.
MAX_LINE_DEPTH = 40


def builtin(operator: Operator) -> str | None:
    """The name of a built-in operator; None for a user's own, whatever it is called."""
    return operator.name if operator.function is None else None


def identity(node: Node) -> Hashable:
    """What makes nodes equal. As plain tuples they would not tell 0.0 from -0.0."""
    if isinstance(node, Apply):
        return node.operator.name, id(node.operator.function), node.operands  # a compiled function has no hash
    if isinstance(node, Constant):
        return node.value.hex(), node.free
    return node if isinstance(node, Varying) else node.column


def tidy(nodes: Sequence[Node], width: int) -> tuple[Node, ...]:
    """The nodes that the root needs, checked and in the same order, with equal ones merged."""
    kept: list[Node] = []
    moved: dict[int, int] = {}
    seen: dict[Hashable, int] = {}
    for position in _live(nodes):
        node = nodes[position]
        if isinstance(node, Apply):
            node = Apply(node.operator, tuple([moved[operand] for operand in node.operands]))
            _check(node, kept)
        elif isinstance(node, Constant):
            node = Constant(float(node.value), bool(node.free))
            if not math.isfinite(node.value):
                raise ValueError(f"a formula's constants must be finite, not {node.value}")
        elif isinstance(node, Variable | Varying):
            if node.column not in range(width):
                raise ValueError(f"node {position} reads column {node.column}, but there are {width} names")
            node = Variable(int(node.column)) if isinstance(node, Variable) else _checked_varying(node)
        else:
            raise TypeError(f"node {position} is a {type(node).__name__}, not a Variable, Constant or Apply")
        free = node.free if isinstance(node, Constant) else isinstance(node, Varying)
        moved[position] = len(kept) if free else seen.setdefault(identity(node), len(kept))
        if moved[position] == len(kept):
            kept.append(node)
    return tuple(kept)


def _checked_varying(node: Varying) -> Varying:
    values = tuple(map(float, node.values))
    if not (0 < len(values) == len(node.keys) and all(map(math.isfinite, values))):
        raise ValueError("a constant that varies needs a finite value for each level of its category")
    return Varying(int(node.column), node.keys, values, bool(node.anchored))


def is_linear(nodes: Sequence[Node], leaves: Container[int]) -> bool:
    """Whether the formula is linear in the leaves at these positions, all at once."""
    degrees: list[int] = []
    for position, node in enumerate(nodes):
        degree = int(position in leaves)
        if isinstance(node, Apply):
            a, b = degrees[node.operands[0]], degrees[node.operands[-1]]
            known = {"add": max(a, b), "sub": max(a, b), "neg": a, "mul": a + b, "div": a + 2 * b}
            degree = min(known.get(node.operator.name, 2 * (a + b)), 2)
        degrees.append(degree)
    return degrees[-1] <= 1


def _live(nodes: Sequence[Node]) -> list[int]:
    if not nodes:
        raise ValueError("a formula needs at least one node")
    live = {len(nodes) - 1}
    for position in range(len(nodes) - 1, -1, -1):
        if position in live and isinstance(node := nodes[position], Apply):
            for operand in node.operands:
                if not 0 <= operand < position:
                    raise ValueError(f"the operands of node {position} must be earlier nodes")
                live.add(operand)
    return sorted(live)


def _check(node: Apply, earlier: Sequence[Node]) -> None:
    operator, operands = node
    name = builtin(operator)
    if name is not None and name not in OPERATORS:
        raise ValueError(f"the operator {name!r} is not built in and has no function")
    if len(operands) != operator.arity:
        raise ValueError(f"{operator.name!r} takes {operator.arity} operand(s), not {len(operands)}")
    if name == "powi" and not is_whole_exponent(earlier[operands[1]]):
        raise ValueError(f"the exponent of powi must be a whole constant within ±{MAX_EXPONENT:,}")


def is_whole_exponent(node: Node) -> TypeGuard[Constant]:
    """Whether powi takes the node as its exponent."""
    return isinstance(node, Constant) and node.value.is_integer() and abs(node.value) <= MAX_EXPONENT


def is_signed_number(node: Node, nodes: Sequence[Node]) -> bool:
    """Whether the node negates a number. The text shows the two as one number, with the other sign."""
    if not (isinstance(node, Apply) and builtin(node.operator) == "neg"):
        return False
    return isinstance(number := nodes[node.operands[0]], Constant) and (number.free or number.value != math.pi)


def columns(nodes: Sequence[Node]) -> list[int]:
    """The columns that tidy nodes read, in rising order."""
    return sorted({node.column for node in nodes if isinstance(node, Variable | Varying)})


def summands(nodes: Sequence[Node]) -> list[int]:
    """The positions of the root's terms, whatever their signs."""
    found, waiting = [], [len(nodes) - 1]
    while waiting:
        if isinstance(node := nodes[at := waiting.pop()], Apply) and builtin(node.operator) in ("add", "sub"):
            waiting += reversed(node.operands)
        else:
            found.append(at)
    return found


def appended(nodes: Iterable[Node], offset: int) -> list[Node]:
    """The nodes, to stand after so many others."""
    return [
        Apply(node.operator, tuple([offset + operand for operand in node.operands]))
        if isinstance(node, Apply)
        else node
        for node in nodes
    ]


def applied(operator: Operator, *operands: Sequence[Node]) -> list[Node]:
    """An operator on whole formulas."""
    nodes, roots = list[Node](), []
    for operand in operands:
        nodes += appended(operand, len(nodes))
        roots.append(len(nodes) - 1)
    return [*nodes, Apply(operator, tuple(roots))]


def narrowed(nodes: Sequence[Node], used: Sequence[int]) -> list[Node]:
    """The same nodes, for a table of these columns alone."""
    places = {column: place for place, column in enumerate(used)}
    return [node if isinstance(node, Apply | Constant) else node._replace(column=places[node.column]) for node in nodes]


def free_constants(nodes: Sequence[Node]) -> dict[int, float]:
    """The value of each free constant, by its position."""
    return {position: node.value for position, node in enumerate(nodes) if isinstance(node, Constant) and node.free}


def parameters(nodes: Sequence[Node]) -> dict[int, tuple[float, ...]]:
    """The same with those that vary: a shared constant has one value, and these have one for each level."""
    return {
        position: node.values if isinstance(node, Varying) else (node.value,)
        for position, node in enumerate(nodes)
        if isinstance(node, Varying) or (isinstance(node, Constant) and node.free)
    }


def tree_size(nodes: Sequence[Node], named: Container[int] = ()) -> int:
    """The nodes in the text, over all its lines, if only the ``named`` positions get a line of their own."""
    sizes: list[int] = []
    total = 0
    for position, node in enumerate(nodes):
        size = 1
        # Capped, or a doubling graph would cost quadratic memory.
        if isinstance(node, Apply) and not is_signed_number(node, nodes):
            size = min(node.operator.forms.size + sum([sizes[operand] for operand in node.operands]), 1 << 62)
        if position in named:
            total, size = total + size, 1
        sizes.append(size)
    return total + sizes[-1]


def depth(nodes: Sequence[Node], flat: Container[str] = ()) -> int:
    """The most operators on any path from the root to a leaf, not counting the ``flat`` ones."""
    depths = [0] * len(nodes)
    for position, node in enumerate(nodes):
        if isinstance(node, Apply):
            depths[position] = (node.operator.name not in flat) + max(depths[operand] for operand in node.operands)
    return depths[-1]


def line_breaks(nodes: Sequence[Node], repeats: Callable[[Operator, int], int] = lambda operator, slot: 1) -> set[int]:
    """The positions to name so that no operation is written twice and no line is deep.

    ``repeats`` tells how often a language writes each operand of an operator.
    """
    uses = [0] * len(nodes)
    for node in nodes:
        if isinstance(node, Apply):
            for slot, operand in enumerate(node.operands):
                uses[operand] += repeats(node.operator, slot)
    named = set()
    depths = [0] * len(nodes)
    for position, node in enumerate(nodes[:-1]):
        if isinstance(node, Apply):
            depths[position] = 1 + max(depths[operand] for operand in node.operands)
            if uses[position] > 1 or depths[position] >= MAX_LINE_DEPTH:
                named.add(position)
                depths[position] = 0
    return named


def text_breaks(nodes: Sequence[Node]) -> set[int]:
    """The positions that the text names: none, unless one expression would be too long."""
    return line_breaks(nodes) if tree_size(nodes) > MAX_PLAIN_SIZE else set()
