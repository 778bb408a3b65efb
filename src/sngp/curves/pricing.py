"""What whole blocks change in a formula's description length."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from .._program import Program
from ..nodes import Apply, Constant, Node, Variable
from ..operators import OPERATORS
from .forms import AXIS, NUMERATOR, PLACES, Match, matches

_SUMS = frozenset(("add", "sub"))
_PLAIN = _SUMS | {"mul", "div", "neg"}
_MOST_FOR_TERM = 8.0  # one that is lost in the noise has paid for less than its size
_JUMPS = ("step", "sign", "where", "where_not")
_REPEAT = 0.6  # the share of its length that a block saves if one of its kind came before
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
        if match is not None and inside[match.parts[AXIS]] <= _AXES:
            blocks.append(match)
            waiting += [match.parts[name] for name in (AXIS, NUMERATOR) if name in match.parts]
        elif isinstance(node, Apply) and node.operator.name in _PLAIN:
            operands = node.operands[:1] if node.operator.name == "div" else node.operands
            is_modulated = node.operator.name not in _SUMS and not isinstance(nodes[node.operands[0]], Constant)
            waiting += [i for i in operands if not (is_modulated and _is_sum(nodes[i]))]
    for _, position, parts in sorted(blocks, key=lambda block: block.position):
        has_numerator = NUMERATOR in parts
        bare[position] = (
            Apply(OPERATORS["mul"], (parts[NUMERATOR], parts[AXIS])) if has_numerator else bare[parts[AXIS]]
        )
    return bare, blocks


def repeats_credit(blocks: Sequence[Match]) -> float:
    """A curve that has one peak or one wave is likely to have more of the kind."""
    seen, credit = set(), 0.0
    for form, _, _ in blocks:
        kind = form.figures or form.text  # sines and cosines have the same
        credit += _REPEAT * form.length * (kind in seen)
        seen.add(kind)
    return credit


def _is_sum(node: Node) -> bool:
    return isinstance(node, Apply) and node.operator.name in _SUMS


def range_correction(nodes: Sequence[Node], X: np.ndarray, y: np.ndarray, breadth: float) -> float:
    """A constant pays for a normal prior, `breadth` times its own size. But a block lies among the rows, however far
    from 0 they are; and each term of a curve could have been as large as y varies, however small it is."""
    found = list(matches(nodes))
    peaks = Counter(form.text for form, _, parts in found if "centre" in parts)
    length = -2 * sum(math.lgamma(count + 1) for count in peaks.values())  # they could stand in any order
    for _, _, parts in found:
        for name in PLACES & parts.keys():
            place, axis = nodes[parts[name]], nodes[parts[AXIS]]
            if isinstance(place, Constant) and place.free and isinstance(axis, Variable):
                low, high = X[:, axis.column].min(), X[:, axis.column].max()
                if _width(nodes, parts) < (high - low) / len(y):  # in effect a jump
                    length += 2 * math.log(len(y))
                elif low < place.value < high:
                    length -= 2 * math.log(max(math.sqrt(math.tau) * breadth * abs(place.value) / (high - low), 1))
    for node in nodes:  # no derivative shows what the place of a jump takes: it is one of the gaps between the rows
        if isinstance(node, Apply) and node.operator.name in _JUMPS and _is_sum(nodes[node.operands[0]]):
            length += 2 * math.log(len(y))
    if (found or X.shape[1] == 1) and len(terms := _terms(nodes)) > 1:
        with np.errstate(all="ignore"):
            shares = abs(Program(nodes, terms)(X)).max(axis=1) / y.std()
            length += np.clip(np.nan_to_num(-2 * np.log(shares)), 0, _MOST_FOR_TERM).sum()
    return float(length)


def _width(nodes: Sequence[Node], parts: dict[str, int]) -> float:
    """Of a block that has a width or a rate."""
    for name, power in (("width", 1), ("rate", -1)):
        if name in parts and isinstance(number := nodes[parts[name]], Constant) and number.value:
            return abs(number.value) ** power
    return math.inf


def _terms(nodes: Sequence[Node]) -> list[int]:
    """Of the outermost sum, which is written from the left."""
    terms = [len(nodes) - 1]
    while _is_sum(node := nodes[terms[-1]]) and isinstance(node, Apply):
        terms[-1:] = node.operands[::-1]
    return terms


def offset_of(nodes: Sequence[Node]) -> tuple[float, int] | None:
    """The fitted number that the root adds, if there is one; and the position of what it is added to."""
    root = nodes[-1]
    for place, other in (root.operands, root.operands[::-1]) if _is_sum(root) and isinstance(root, Apply) else ():
        if isinstance(offset := nodes[place], Constant) and offset.free:
            return offset.value, other
    return None
