"""Constants that depend on a category's level: plain formulas from those that have some."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import median

from ..nodes import Constant, Node, Varying


def varying(nodes: Sequence[Node]) -> dict[int, Varying]:
    """By their positions."""
    return {position: node for position, node in enumerate(nodes) if isinstance(node, Varying)}


def typical(nodes: Sequence[Node]) -> list[Node]:
    """The same nodes, with the median in the place of each constant that varies."""
    return [Constant(median(node.values), True) if isinstance(node, Varying) else node for node in nodes]


def at(nodes: Sequence[Node], levels: Mapping[int, int]) -> list[Node]:
    """The same nodes, where the categories in these columns are at the levels with these places."""
    return [
        Constant(node.values[levels[node.column]], True)
        if isinstance(node, Varying) and node.column in levels
        else node
        for node in nodes
    ]
