"""The prior over forms, as a code length in units of deviance. It prefers what scientists write."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction

from ..formula import Formula
from ..formula.graph import builtin
from ..nodes import Apply, Constant, Node, Variable

_OPERATOR = 2.6  # times its cost
#: A measured law has a coefficient on each term and inside each function, so that place is paid for in any case. A 1
#: there then gains only what the constant's value would have taken.
_COEFFICIENT = 2.0
_LEAF = 0.8  # a column or a number, before it is said which
_SHORT, _SHORT_DISCOUNT = 8.0, 0.6  # a line or a power law is about as likely as a constant: so much length costs less
_LINEAR_TERM = 1.0  # for all of a term k*x but its column and its constant: it is what anybody tries first
_FREE_EXPONENT = 2.0
_HIGH_POWER, _HIGHEST_USUAL = 5.0, 4  # for an exponent above this
_POWER_OF_SUM = 3.0  # beyond the square
_PI = 3.0
_NESTED = 3.0  # a function inside another
_WAVE_IN_WAVE = 6.0  # on top of that; also for a wave's power beyond the square
_WAVES = frozenset(("sin", "cos", "tan"))
_SUMS = frozenset(("add", "sub"))
_POWERS = frozenset(("pow", "powi", "cube"))
_ALGEBRAIC = frozenset(("add", "sub", "mul", "div", "pdiv", "neg", "square", "sqrt", "cbrt", "abs", *_POWERS))


def form_length(formula: Formula, costs: Mapping[str, float] | None = None) -> float:
    """`costs` are the user's for the operators. What a free constant's value takes is counted with the evidence."""
    nodes = formula.nodes
    lengths: list[float] = []
    inside: list[frozenset[str]] = []  # the functions in each subtree
    uses: list[Counter[int]] = []
    for node in nodes:
        if not isinstance(node, Apply):
            lengths.append(_LEAF + (_number_length(node) if isinstance(node, Constant) else 0))
            inside.append(frozenset())
            uses.append(Counter([node.column] if isinstance(node, Variable) else []))
            continue
        name, below = node.operator.name, frozenset().union(*(inside[i] for i in node.operands))
        length = _operator_length(node, nodes, below, costs or {}) + sum([lengths[i] for i in node.operands])
        lengths.append(length)
        inside.append(below if name in _ALGEBRAIC else below | {name})
        uses.append(sum((uses[i] for i in node.operands), Counter()))
    length = lengths[-1] - (_OPERATOR + _COEFFICIENT + 2 * _LEAF - _LINEAR_TERM) * max(_linear_terms(nodes) - 1, 0)
    return length - _SHORT_DISCOUNT * min(length, _SHORT) + _columns_length(uses[-1], len(formula.names))


def _operator_length(node: Apply, nodes: tuple[Node, ...], below: frozenset[str], costs: Mapping[str, float]) -> float:
    """`below` holds the functions in its operands."""
    name, first, last = node.operator.name, nodes[node.operands[0]], nodes[node.operands[-1]]
    length = _OPERATOR * costs.get(name, node.operator.cost)
    if name not in _ALGEBRAIC:
        return length + _COEFFICIENT + _NESTED * bool(below) + _WAVE_IN_WAVE * (name in _WAVES and bool(_WAVES & below))
    if name in _SUMS:
        return length + _COEFFICIENT * (not isinstance(first, Constant) and not isinstance(last, Constant))
    if name in _POWERS:
        length += _FREE_EXPONENT * _is_free(last) + _HIGH_POWER * (
            isinstance(last, Constant) and last.value > _HIGHEST_USUAL
        )
        return length + _WAVE_IN_WAVE * _is_among(first, _WAVES) + _POWER_OF_SUM * _is_among(first, _SUMS)
    is_coefficient = name == "neg" or (
        name in ("mul", "div") and isinstance(first if name == "mul" else last, Constant)
    )
    return max(length - _OPERATOR, 0) + _LEAF * (name == "neg") if is_coefficient else length


def _columns_length(uses: Counter[int], width: int) -> float:
    """Which of the table's columns are used, and which of those stands at each further place."""
    if not uses:
        return 0.0
    return 2 * (math.log(math.comb(width, len(uses))) + (uses.total() - len(uses)) * math.log(len(uses)))


def _number_length(number: Constant) -> float:
    if number.free:
        return 0.0
    if abs(number.value) == math.pi:
        return _PI
    fraction = Fraction(number.value).limit_denominator()
    return 2 * math.log(max(abs(fraction.numerator), 1) * fraction.denominator)


def _is_free(node: Node) -> bool:
    return isinstance(node, Constant) and node.free


def _is_among(node: Node, names: frozenset[str]) -> bool:
    return isinstance(node, Apply) and node.operator.name in names


def _linear_terms(nodes: tuple[Node, ...]) -> int:
    """The terms of the outermost sum that are a free constant times a column."""
    count, waiting = 0, [nodes[-1]]
    while waiting:
        if isinstance(node := waiting.pop(), Apply):
            operands = [nodes[i] for i in node.operands]
            if builtin(node.operator) in _SUMS:
                waiting += operands
            elif builtin(node.operator) == "mul":
                count += _is_free(operands[0]) and isinstance(operands[1], Variable)
    return count
