"""What whole blocks change in a formula's description length."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..nodes import Apply, Constant, Node, Variable
from ..operators import OPERATORS
from .forms import AXIS, NUMERATOR, PLACES, Match, matches

_PLAIN = frozenset(("add", "sub", "mul", "div", "neg"))
_AXES = _PLAIN | {"log", "square", "sqrt", "max"}


def without_blocks(nodes: Sequence[Node]) -> tuple[list[Node], list[Match]]:
    """The formula with each block's axis in its place, and those blocks.

    A block counts only as a term or a factor, and on a plain axis. Elsewhere it is as unusual as its nodes.
    """
    found, bare = list(matches(nodes)), list(nodes)
    if not found:
        return bare, []
    inside: list[frozenset[str]] = []
    for node in nodes:
        own, operands = ([node.operator.name], node.operands) if isinstance(node, Apply) else ([], ())
        inside.append(frozenset(own).union(*(inside[i] for i in operands)))
    blocks, waiting, at = [], [len(nodes) - 1], {match.position: match for match in found}
    seen = set()
    while waiting:
        if (position := waiting.pop()) in seen:
            continue
        seen.add(position)
        node, match = nodes[position], at.get(position)
        if match is not None and inside[axis := match.parts[AXIS]] <= _AXES:
            above = [match.parts[NUMERATOR]] if NUMERATOR in match.parts else []
            bare[position] = Apply(OPERATORS["mul"], (*above, axis)) if above else nodes[axis]
            blocks.append(match)
            waiting += above
        elif isinstance(node, Apply) and node.operator.name in _PLAIN:
            waiting += node.operands[:1] if node.operator.name == "div" else node.operands
    return bare, blocks


def place_credit(nodes: Sequence[Node], X: np.ndarray) -> float:
    """A constant pays for a range of its own size. But a block lies among the rows, however far from 0 they are."""
    credit = 0.0
    for _, _, parts in matches(nodes):
        for name in PLACES & parts.keys():
            place, axis = nodes[parts[name]], nodes[parts[AXIS]]
            if isinstance(place, Constant) and place.free and isinstance(axis, Variable):
                low, high = X[:, axis.column].min(), X[:, axis.column].max()
                if low < place.value < high and abs(place.value) > high - low:
                    credit += 2 * math.log(abs(place.value) / (high - low))
    return credit
