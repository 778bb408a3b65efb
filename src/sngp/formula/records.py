"""A formula as plain JSON values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..categories import CategoryName, decode_names, encode_names
from ..nodes import Apply, Constant, Node, Variable, Varying
from ..operators import OPERATORS
from .graph import builtin


def encode(nodes: Sequence[Node], names: Sequence[str]) -> dict[str, Any]:
    return encode_names(names) | {"nodes": [_record(node) for node in nodes]}


def decode(payload: object) -> tuple[list[Node], list[str]]:
    match payload:
        case {"names": list(), "nodes": list(records)}:
            names = decode_names(payload)
            return [_node(position, record, names) for position, record in enumerate(records)], names
    raise ValueError("it needs a list of names and a list of nodes")


def _record(node: Node) -> list[Any]:
    if isinstance(node, Variable):
        return ["variable", node.column]
    if isinstance(node, Constant):
        return ["constant", node.value, node.free]
    if isinstance(node, Varying):
        return ["varying", node.column, list(node.values), node.anchored]
    if builtin(node.operator) is None:
        raise ValueError(f"cannot save the operator {node.operator.name!r}: a saved file holds no code; use pickle")
    return [node.operator.name, *node.operands]


def _node(position: int, record: object, names: Sequence[str]) -> Node:
    match record:
        case ["variable", int(column)]:
            return Variable(column)
        case ["constant", float(value) | int(value), bool(free)]:
            return Constant(value, free)
        case ["varying", int(column), list(values), bool(anchored)] if 0 <= column < len(names):
            if isinstance(name := names[column], CategoryName) and all(type(one) in (int, float) for one in values):
                return Varying(column, name.keys, tuple(values), anchored)
        case [str(name), int(a)] if name in OPERATORS:
            return Apply(OPERATORS[name], (a,))
        case [str(name), int(a), int(b)] if name in OPERATORS:
            return Apply(OPERATORS[name], (a, b))
    raise ValueError(f"node {position} is not a variable, a constant or a known operator")
