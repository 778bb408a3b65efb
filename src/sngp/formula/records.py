"""A formula as plain JSON values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..dates import decode_names, encode_names
from ..nodes import Apply, Constant, Node, Variable
from ..operators import OPERATORS
from .graph import builtin


def encode(nodes: Sequence[Node], names: Sequence[str]) -> dict[str, Any]:
    return encode_names(names) | {"nodes": [_record(node) for node in nodes]}


def decode(payload: object) -> tuple[list[Node], list[str]]:
    match payload:
        case {"names": list(), "nodes": list(records)}:
            return [_node(position, record) for position, record in enumerate(records)], decode_names(payload)
    raise ValueError("it needs a list of names and a list of nodes")


def _record(node: Node) -> list[Any]:
    if isinstance(node, Variable):
        return ["variable", node.column]
    if isinstance(node, Constant):
        return ["constant", node.value, node.free]
    if builtin(node.operator) is None:
        raise ValueError(f"cannot save the operator {node.operator.name!r}: a saved file holds no code; use pickle")
    return [node.operator.name, *node.operands]


def _node(position: int, record: object) -> Node:
    match record:
        case ["variable", int(column)]:
            return Variable(column)
        case ["constant", float(value) | int(value), bool(free)]:
            return Constant(value, free)
        case [str(name), int(a)] if name in OPERATORS:
            return Apply(OPERATORS[name], (a,))
        case [str(name), int(a), int(b)] if name in OPERATORS:
            return Apply(OPERATORS[name], (a, b))
    raise ValueError(f"node {position} is not a variable, a constant or a known operator")
