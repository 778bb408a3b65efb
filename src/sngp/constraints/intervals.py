"""Interval arithmetic on many boxes at once, by the kernels and what the operator table says of their shape.

An interval is an array of two rows, the low and the high ends, with a column for each box. NaN means unknown.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import product

import numpy as np

from .._program import Program
from ..formula import derivatives
from ..nodes import Apply, Constant, Node, Variable
from ..operators import OPERATORS, Breaks, Operator

_ADD, _MUL = OPERATORS["add"], OPERATORS["mul"]
_BATCH, _MAX_BOXES, _MAX_LEVELS = 128, 8192, 24


def can_bound(nodes: Sequence[Node]) -> bool:
    return all(node.operator.slopes for node in nodes if isinstance(node, Apply))


def values(nodes: Sequence[Node], columns: Sequence[np.ndarray], limits: bool = False) -> list[np.ndarray]:
    """Bounds of every node, which say something only of boxes where all are finite.

    With `limits`, for slopes, an end such as 0·∞ is taken as a limit, and the other ends bound it.
    """
    found: list[np.ndarray] = []
    for node in nodes:
        if isinstance(node, Apply):
            found.append(_apply(node.operator, [found[i] for i in node.operands], limits))
        else:
            found.append(np.full_like(columns[0], node.value) if isinstance(node, Constant) else columns[node.column])
    return found


def slope(nodes: Sequence[Node], bounds: Sequence[np.ndarray], column: int) -> np.ndarray:
    """Bounds of the root's derivative by a column, from the bounds of every node."""
    found: dict[int, np.ndarray] = {}
    for position, node in enumerate(nodes):
        if isinstance(node, Variable) and node.column == column:
            found[position] = np.ones_like(bounds[0])
        elif isinstance(node, Apply):
            operands = [bounds[i] for i in node.operands]
            terms = [
                _apply(_MUL, [values(derivatives.slope(node.operator, slot), operands, True)[-1], found[i]], True)
                if node.operator.slopes[slot] != "1"
                else found[i]
                for slot, i in enumerate(node.operands)
                if i in found
            ]
            if terms:
                found[position] = terms[0] if len(terms) == 1 else _apply(_ADD, terms, True)
    return found.get(len(nodes) - 1, np.zeros_like(bounds[0]))


def stays_within(bound: Callable[[np.ndarray], np.ndarray], box: np.ndarray, low: float, high: float) -> bool:
    """Whether the box, a row of ends for each side, can be cut into parts whose bounds all lie from low to high."""
    boxes = box[:, :, None]
    for level in range(min(8 * len(box), _MAX_LEVELS)):
        with np.errstate(all="ignore"):
            least, most = bound(boxes)
        boxes = boxes[:, :, ~((least >= low) & (most <= high))]
        count, side = boxes.shape[2], level % len(box)
        if not 0 < count <= _MAX_BOXES // 2 or (most < low).any() or (least > high).any():
            break
        pieces = max(2, round((_BATCH / count) ** (1 / len(box))))
        cuts = np.linspace(boxes[side, 0], boxes[side, 1], pieces + 1)
        boxes = np.tile(boxes, pieces)
        boxes[side] = cuts[:-1].ravel(), cuts[1:].ravel()
    return not boxes.size


def _apply(operator: Operator, operands: list[np.ndarray], limits: bool) -> np.ndarray:
    """Between its breaks an operator is monotone in each operand, so it is extreme at ends and at breaks."""
    points = [list(operand) for operand in operands]
    unknown = (operands[0][0] < operator.domain[0]) | (operands[0][1] > operator.domain[1])
    if operator.arity == 2 and unknown.any():  # a whole exponent takes any base
        unknown &= (operands[1][0] != operands[1][1]) | (operands[1][0] % 1 != 0)
    if (breaks := operator.breaks) is not None:
        low, high = operands[breaks.operand]
        points[breaks.operand] = [low + 0.0, -(0.0 - high)]  # a zero has the sign of its interval
        for point, inside in _breaks_in(breaks, low, high):
            points[breaks.operand].append(np.where(inside, point, low + 0.0))
            unknown |= inside & breaks.poles
    table = np.concatenate(list(product(*points)), axis=1)
    ends = _program(operator.name)(table.T).reshape(-1, len(unknown))
    least, most = (np.fmin, np.fmax) if limits else (np.minimum, np.maximum)
    return np.where(unknown, np.nan, [least.reduce(ends), most.reduce(ends)])


def _breaks_in(breaks: Breaks, low: np.ndarray, high: np.ndarray) -> list[tuple[np.ndarray | float, np.ndarray]]:
    """The first two breaks, which are as high and as low as any, and the boxes that hold them."""
    if breaks.period == math.inf:
        return [(breaks.first, (low < breaks.first) & (breaks.first < high))]
    margin = 1e-12 * (1 + abs(low))  # for the rounding of π
    first = breaks.first + breaks.period * np.ceil((low - margin - breaks.first) / breaks.period)
    return [(point, point <= high + margin) for point in (first, first + breaks.period)]


@cache
def _program(name: str) -> Program:
    operands = tuple(range(OPERATORS[name].arity))
    return Program([*map(Variable, operands), Apply(OPERATORS[name], operands)])
