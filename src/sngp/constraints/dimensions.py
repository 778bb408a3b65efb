"""Dimensional analysis of a formula: the units that its numbers must carry, if any make it consistent."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .._program import Program
from ..formula.graph import free_constants, tidy
from ..nodes import Apply, Constant, Node, Variable
from ..operators import OPERATORS
from .units import Units

_ZERO = 1e-9


def eliminate(matrix: np.ndarray, unknowns: int) -> list[int]:
    """Gauss-Jordan elimination of the first columns, in place, the leftmost first. Returns each row's pivot column."""
    pivots: list[int] = []
    for column in range(unknowns):
        row = len(pivots)
        if row == len(matrix):
            break
        best = row + int(abs(matrix[row:, column]).argmax())
        if abs(matrix[best, column]) > _ZERO:
            pivot = matrix[best] / matrix[best, column]
            matrix[best] = matrix[row]
            matrix -= matrix[:, column, None] * pivot
            matrix[row] = pivot
            pivots.append(column)
    return pivots


def carried(nodes: Sequence[Node], units: Units) -> list[tuple[int, np.ndarray]] | None:
    """The positions of the numbers that must carry units, with those units; None if no choice is consistent."""
    numbers, matrix = _equations(nodes, units, [])
    count = len(numbers)
    pivots = eliminate(matrix, count)
    needed = ~(abs(matrix[:, count : count + units.rank + 1]).max(1) < _ZERO)
    if needed[len(pivots) :].any():
        return None
    return [(numbers[column], -matrix[row, count:]) for row, column in enumerate(pivots) if needed[row]]


def made_consistent(nodes: Sequence[Node], units: Units) -> Sequence[Node] | None:
    """With a factor of 1 wherever a unit must be carried and no number can: exp(-t) becomes exp(-1*t)."""
    spots = [(len(nodes), 0)] + [
        (position, slot)
        for position, node in reversed(list(enumerate(nodes)))
        if isinstance(node, Apply) and not _passes_factors(node)
        for slot in range(len(node.operands))
    ]
    numbers, matrix = _equations(nodes, units, spots)
    unsettled = matrix[len(eliminate(matrix, len(numbers))) :]
    _, effects, left, _ = np.hsplit(unsettled, np.cumsum([len(numbers), len(spots), units.rank + 1]))
    chosen = set()
    while np.linalg.norm(left) > _ZERO:  # each time, the factor that settles the most
        sizes = np.linalg.norm(effects, axis=0)
        gains = np.linalg.norm(effects.T @ left, axis=1) / np.where(sizes > _ZERO, sizes, np.inf)
        if gains[best := int(gains.round(9).argmax())] < _ZERO:
            return None
        direction = effects[:, best] / sizes[best]
        effects, left = (part - np.outer(direction, direction @ part) for part in (effects, left))
        chosen.add(spots[best])
    return tidy(_with_ones(nodes, chosen), len(units.rows)) if chosen else nodes


def _passes_factors(node: Apply) -> bool:
    """Whether a factor on an operand does no more than one on the result."""
    return len(node.operator.degrees) == len(node.operands) or node.operator.name == "powi"


def _with_ones(nodes: Sequence[Node], spots: set[tuple[int, int]]) -> list[Node]:
    amended: list[Node] = []
    moved: list[int] = []

    def times_one(position: int) -> int:
        node = amended[position]
        if isinstance(node, Apply) and node.operator.name == "neg":
            amended.append(Constant(-1.0))
            position = node.operands[0]
        else:
            amended.append(Constant(1.0))
        amended.append(Apply(OPERATORS["mul"], (len(amended) - 1, position)))
        return len(amended) - 1

    for position, node in enumerate(nodes):
        if isinstance(node, Apply):
            used = [times_one(moved[i]) if (position, k) in spots else moved[i] for k, i in enumerate(node.operands)]
            node = Apply(node.operator, tuple(used))
        moved.append(len(amended))
        amended.append(node)
    if (len(nodes), 0) in spots:
        times_one(moved[-1])
    return amended


def _equations(nodes: Sequence[Node], units: Units, spots: list[tuple[int, int]]) -> tuple[list[int], np.ndarray]:
    """The positions of the numbers, and rows that must come to nothing. Each has an exponent for each number's unknown
    unit, one for that of a factor at each spot (a position, and which of its operands), and then the known part.

    Free constants come first. A fixed number, which may stand in several places, is an unknown in each.
    """
    free = list(free_constants(nodes))
    uses = [i for node in nodes if isinstance(node, Apply) for i in node.operands] + [len(nodes) - 1]
    fixed = {
        i for i, node in enumerate(nodes) if isinstance(node, Constant) and not node.free and node.value != math.pi
    }
    numbers = free + [i for i in uses if i in fixed]
    count = len(numbers) + len(spots)
    unknowns, pure = np.eye(count, count + units.rows.shape[1]), np.zeros(count + units.rows.shape[1])
    unknown, factors = iter(unknowns), dict(zip(spots, unknowns[len(numbers) :], strict=True))
    rows: list[np.ndarray] = []
    equations = []

    def known(row: np.ndarray) -> np.ndarray:
        return np.concatenate([pure[:count], row])

    def use(position: int, spot: tuple[int, int]) -> np.ndarray:
        row = next(unknown) if position in fixed else rows[position]
        return row + factors[spot] if spot in factors else row

    own, constant = {i: next(unknown) for i in free}, set[int]()
    for position, node in enumerate(nodes):
        row = own.get(position, pure)
        if isinstance(node, Variable):
            row = known(units.rows[node.column])
        elif not isinstance(node, Apply) or constant.issuperset(node.operands):
            constant.add(position)
        if isinstance(node, Apply):
            operands, degrees = [use(i, (position, k)) for k, i in enumerate(node.operands)], node.operator.degrees
            if node.operator.name in ("pow", "powi") and node.operands[1] in constant:
                row = operands[0] * _value(nodes, node.operands[1])
                equations.append(operands[1])
            elif not degrees:
                equations += operands
            elif len(degrees) == 2:
                row = degrees[0] * operands[0] + degrees[1] * operands[1]
            else:
                row = degrees[0] * operands[0]
                equations += [operand - operands[0] for operand in operands[1:]]
        rows.append(row)
    return numbers, np.array([*equations, use(len(nodes) - 1, (len(nodes), 0)) - known(units.rows[-1])])


def _value(nodes: Sequence[Node], position: int) -> float:
    if isinstance(node := nodes[position], Constant):
        return node.value
    blank = [Constant(0) if isinstance(node, Variable) else node for node in nodes[: position + 1]]
    return float(Program(blank)(np.zeros((1, 1)))[0])
