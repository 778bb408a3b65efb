"""Dimensional analysis of a formula: the units that its numbers must carry, if any make it consistent."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .._program import Program
from ..nodes import Apply, Constant, Node, Variable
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
    """The positions of the numbers that must carry units, with those units; None if no choice is consistent.

    Free constants take units first. A fixed number, which may stand in several places, is an unknown in each.
    """
    free = [i for i, node in enumerate(nodes) if isinstance(node, Constant) and node.free]
    uses = [i for node in nodes if isinstance(node, Apply) for i in node.operands] + [len(nodes) - 1]
    fixed = {
        i for i, node in enumerate(nodes) if isinstance(node, Constant) and not node.free and node.value != math.pi
    }
    numbers = free + [i for i in uses if i in fixed]
    count = len(numbers)
    # A node's unit is a row: its exponent of each number's unknown unit, and then the known part.
    unknown = iter(np.eye(count, count + units.rows.shape[1]))
    pure = np.zeros(count + units.rows.shape[1])
    rows: list[np.ndarray] = []
    equations = []

    def known(row: np.ndarray) -> np.ndarray:
        return np.concatenate([pure[:count], row])

    def use(position: int) -> np.ndarray:
        return next(unknown) if position in fixed else rows[position]

    own, constant = {i: next(unknown) for i in free}, set[int]()
    for position, node in enumerate(nodes):
        row = own.get(position, pure)
        if isinstance(node, Variable):
            row = known(units.rows[node.column])
        elif isinstance(node, Constant) or constant.issuperset(node.operands):
            constant.add(position)
        if isinstance(node, Apply):
            operands, degrees = [use(i) for i in node.operands], node.operator.degrees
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
    matrix = np.array([*equations, use(len(nodes) - 1) - known(units.rows[-1])])
    pivots, physical = eliminate(matrix, count), slice(count, count + units.rank + 1)
    needed = ~(abs(matrix[:, physical]).max(1) < _ZERO)
    if needed[len(pivots) :].any():
        return None
    return [(numbers[column], -matrix[row, count:]) for row, column in enumerate(pivots) if needed[row]]


def _value(nodes: Sequence[Node], position: int) -> float:
    if isinstance(node := nodes[position], Constant):
        return node.value
    blank = [Constant(0) if isinstance(node, Variable) else node for node in nodes[: position + 1]]
    return float(Program(blank)(np.zeros((1, 1)))[0])
