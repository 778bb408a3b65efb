"""What each constant of a formula is to a scientist, and the figures that follow from it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..formula.graph import free_constants
from ..nodes import Apply, Constant, Node, Variable
from .forms import AXIS, NUMERATOR, Figure, matches


class Role(NamedTuple):
    name: str
    figures: tuple[Figure, ...] = ()


def roles(nodes: Sequence[Node]) -> dict[int, Role]:
    """For each free constant, by its position. Names that would repeat are numbered."""
    users = {operand: i for i, node in enumerate(nodes) if isinstance(node, Apply) for operand in node.operands}
    found: dict[int, Role] = {}
    for form, position, parts in matches(nodes):
        if (height := _coefficient(nodes, position, users)) is not None:
            found.setdefault(height, Role(form.height))
        for name, part in parts.items():
            if name not in (AXIS, NUMERATOR):
                found[part] = Role(name, tuple(_figures(form.figures, name, nodes[part], nodes[parts[AXIS]])))
    listed = {i: found.get(i) or Role(_plain_name(nodes, i, users)) for i in free_constants(nodes)}
    totals, seen = Counter(role.name for role in listed.values()), Counter[str]()
    for position, role in listed.items():
        seen[role.name] += 1
        if totals[role.name] > 1:
            listed[position] = role._replace(name=f"{role.name}_{seen[role.name]}")
    return listed


def _figures(figures: tuple[Figure, ...], name: str, constant: Node, axis: Node) -> Iterator[Figure]:
    """Along anything but a column, a period or a width would be in no unit of the user's."""
    if isinstance(axis, Variable) and isinstance(constant, Constant) and constant.value:
        yield from (figure for figure in figures if figure.constant == name and figure.sign * constant.value >= 0)


def _coefficient(nodes: Sequence[Node], position: int, users: dict[int, int]) -> int | None:
    """The number at the head of the product that a node is a factor of."""
    while position in users and _operator(nodes[users[position]]) in ("mul", "div"):
        position = users[position]
    while isinstance(node := nodes[position], Apply) and node.operator.name in ("mul", "div"):
        position = node.operands[0]
    return position if isinstance(node, Constant) else None


def _plain_name(nodes: Sequence[Node], position: int, users: dict[int, int]) -> str:
    if position not in users:
        return "offset"
    user = nodes[users[position]]
    assert isinstance(user, Apply)
    name, other = user.operator.name, nodes[user.operands[-1]]
    if name in ("add", "sub"):
        return "offset" if _is_outermost(nodes, position, users) else "shift"
    if name == "mul" and isinstance(other, Variable) and _is_outermost(nodes, users[position], users):
        return "slope"
    if name == "pow" and user.operands[1] == position:
        return "exponent"
    return "limit" if name in ("min", "max") else "coefficient"


def _is_outermost(nodes: Sequence[Node], position: int, users: dict[int, int]) -> bool:
    while position in users and _operator(nodes[users[position]]) in ("add", "sub"):
        position = users[position]
    return position not in users


def _operator(node: Node) -> str | None:
    return node.operator.name if isinstance(node, Apply) else None
