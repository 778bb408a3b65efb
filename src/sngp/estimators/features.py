"""Parts of a result's formulas that serve as features."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .._program import Program
from ..categories import CategoryName
from ..formula import Formula
from ..formula.graph import builtin
from ..nodes import Apply, Constant, Variable
from ..result import Result

_MAX_CORRELATION = 0.99
_ONES = Constant(1.0), Constant(-1.0)  # which only carry units


def terms(formula: Formula) -> list[Formula]:
    """The summands that depend on a column, from left to right. Each keeps its factor, but not a minus before it."""
    found, waiting = [], [len(formula.nodes) - 1]
    while waiting:
        node = formula.nodes[position := waiting.pop()]
        if isinstance(node, Apply) and builtin(node.operator) in ("add", "sub", "neg"):
            waiting += reversed(node.operands)
        elif isinstance(node, Apply) and builtin(node.operator) == "mul" and formula.nodes[node.operands[0]] in _ONES:
            waiting.append(node.operands[1])
        else:
            found.append(_part(formula, position))
    return [term for term in dict.fromkeys(found) if term.variables]


def distinct(result: Result, X: np.ndarray, count: int) -> list[Formula]:
    """Up to `count` features that are finite on these rows, and of which no two correlate above 0.99."""
    chosen: dict[Formula, np.ndarray] = {}
    for feature in _candidates(result, X):
        values, spread = _centred(feature, X)
        if spread and all(abs(values @ other) <= _MAX_CORRELATION * spread for other in chosen.values()):
            chosen[feature] = values / spread
        if len(chosen) == count:
            break
    return list(chosen)


def _candidates(result: Result, X: np.ndarray) -> Iterator[Formula]:
    """The pick's terms, the weightiest first; those of its neighbours in the front; its parts; the columns."""
    pick = result.formula
    for index in sorted(range(len(result.front)), key=lambda index: abs(index - result.pick)):
        yield from sorted(terms(result.formula_at(index)), key=lambda term: -_centred(term, X)[1])
    yield from (_part(pick, position) for position in reversed(range(len(pick.nodes) - 1)))
    quantities = (column for column, name in enumerate(pick.names) if not isinstance(name, CategoryName))
    yield from (Formula([Variable(column)], pick.names) for column in quantities)


def _part(formula: Formula, position: int) -> Formula:
    return Formula(formula.nodes[: position + 1], formula.names)


def _centred(feature: Formula, X: np.ndarray) -> tuple[np.ndarray, float]:
    """The values less their mean, and the norm of that. It is 0 for a feature that is constant or not finite."""
    with np.errstate(all="ignore"):
        values = Program(feature.nodes)(X)
        values -= values[0]  # exactly 0 for a constant, which the mean alone would not give
        values -= values.mean()
        spread = float(np.linalg.norm(values))
    return values, spread if spread < np.inf else 0.0
