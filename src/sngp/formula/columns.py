"""Columns by name."""

from __future__ import annotations

from collections.abc import Sequence

from ..nodes import Node, Variable
from .formula import Formula


def column_of(name: str, names: Sequence[str], user: str) -> int:
    if name not in names:
        listed = ", ".join(map(repr, names[:12])) + ", ..." * (len(names) > 12)
        raise ValueError(f"{user} uses the column {name!r}, which X does not have; it has {listed}")
    return names.index(name)


def renamed(formula: Formula, names: Sequence[str], user: str) -> list[Node]:
    """A formula's nodes, with its columns found by name among these."""
    return [
        Variable(column_of(formula.names[node.column], names, user)) if isinstance(node, Variable) else node
        for node in formula.nodes
    ]
