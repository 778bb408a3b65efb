"""The prior over forms, as a code length in units of deviance. It prefers what scientists write."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from ..curves.forms import AXIS, NUMERATOR, PLACES, Match, pattern
from ..curves.pricing import repeats_credit, without_blocks
from ..formula import Formula, graph, levels
from ..nodes import Apply, Constant, Node, Variable

# These were set on the benchmarks' noisy laws, tables and pure noise, with other seeds than those reported.
_OPERATOR = 2.9  # times its cost. A product with a number has none: it is a coefficient
_LEAF = 1.0  # a column or a number, before it is said which
#: A measured law has a coefficient on each term and inside each function. This is for one that is a simple number, such
#: as 1, which at a loose fit is mostly chance.
_SIMPLE_COEFFICIENT = 1.7
_DEPENDENCE, _DEPENDENCE_WIDTH = 1.0, 1.2  # for any formula that has a column; and times the log of the table's width
_SHORT, _SHORT_DISCOUNT = 8.0, 0.27  # a line or a power law is about as likely as a constant: so much length costs less
_REGRESSION = 0.5  # all of a linear regression but its columns: it is what anybody tries first
_SQUARE = 0.35  # the share of an operator's length that a square or a square root takes, as common as they are
_QUADRATURE = 4.0  # less, for the root of a sum of squares
_SQUARED_SUM = 2.0  # more, since the square of a sum imitates most gentle curves
#: For a column's root in a sum or a product with that column, or under a power or a function. Few laws have one, and of
#: the many such forms one will imitate any gentle curve with a constant less, as x*(sqrt(x) + a) does a*x**b.
#: Quotients are free of it: a ratio of powers is how a law passes from one regime to another.
_MIXED_ROOT = 8.0
_OTHER_POWER = 1.5  # for any other fixed exponent
_HIGH_POWER, _HIGHEST_USUAL = 5.0, 4  # on top, for an exponent above this
#: For a fitted exponent that is a whole or half number but for SYSTEMATIC, which nobody would write.
_NEARLY_SIMPLE = 10.0
#: Few measurements are free of systematic errors of this share.
SYSTEMATIC = 3e-4
_POWER_OF_SUM = 2.0  # beyond the square
_VARIABLE_EXPONENT = 6.0
_PI = 3.0
_FUNCTION = 1.6  # that is not algebraic
_WAVE = 1.5  # on top of that, since a wave can follow any few rows
_NESTED = 8.0  # a function inside another
_WAVE_IN_WAVE = 6.0  # on top of that; also for a wave's power beyond the square, and any power of a sum with one
_MOST_DUMMIES = 50  # of a regression that is weighed as one family
_SPREAD = 2.0  # how widely a constant varies between levels
_FITTED_WAVE = 4.0  # under a square or a root, if its frequency is fitted: it imitates a row of peaks
_BENT_AXIS = 7.0  # for a wave or a peak along a power, such as cos(x**2)

_WAVES = frozenset(("sin", "cos", "tan"))
_SUMS = frozenset(("add", "sub"))
_SQUARES = frozenset(("square",))
_POWERS = frozenset(("pow", "powi", "cube"))
_BENT = _POWERS | {"square", "sqrt"}
_ARITHMETIC = _SUMS | {"mul", "div", "pdiv", "neg"}
_ALGEBRAIC = _ARITHMETIC | _POWERS | {"square", "sqrt", "cbrt", "abs"}


class _Subtree(NamedTuple):
    length: float
    #: The functions in it.
    functions: frozenset[str] = frozenset()
    #: Each use of a column.
    columns: tuple[int, ...] = ()
    #: Its places for a coefficient, less the free constants that fill them.
    coefficients: int = 0
    #: The columns of which it takes a root, or another fixed power that is not whole.
    rooted: frozenset[int] = frozenset()


def form_length(formula: Formula, costs: Mapping[str, float] | None = None) -> float:
    """`costs` are the user's for the operators. What a free constant's value takes is counted with the evidence."""
    if formula.varies:
        return form_length(Formula(levels.typical(formula.nodes), formula.names), costs) + _scopes_length(formula)
    (nodes, blocks), subtrees = without_blocks(formula.nodes), list[_Subtree]()
    for node in nodes:
        if isinstance(node, Apply):
            subtrees.append(_applied(node, nodes, [subtrees[i] for i in node.operands], costs or {}))
        elif isinstance(node, Variable):
            subtrees.append(_Subtree(_LEAF, columns=(node.column,)))
        elif isinstance(node, Constant):
            subtrees.append(_Subtree(_LEAF + _number_length(node), coefficients=-node.free))
    length, _, columns, coefficients, _ = subtrees[-1]
    length += sum([_block_length(block, formula.nodes, costs or {}) for block in blocks]) - repeats_credit(blocks)
    length -= _SHORT_DISCOUNT * min(length, _SHORT)
    if columns:
        length += _DEPENDENCE + _DEPENDENCE_WIDTH * math.log(len(formula.names))
    return (
        length + _SIMPLE_COEFFICIENT * max(1 + coefficients, 0) + _columns_length(Counter(columns), len(formula.names))
    )


def regression_length(formula: Formula) -> float:
    """The same for the family of linear regressions on several columns; infinite for a formula that is none."""
    count, offsets = len(formula.variables), levels.varying(formula.nodes).values()
    dummies = sum(len(node.values) - 1 for node in offsets)
    if dummies > _MOST_DUMMIES:
        return math.inf
    fitted = len(formula.constants) - sum(node.anchored for node in offsets)
    if count < 2 or fitted != count - len(offsets) + 1 + dummies or not _is_linear(formula.nodes):
        return math.inf
    width = len(formula.names)  # few of many columns are a search's choice, as in any other formula
    return _REGRESSION + 2 * math.log(math.comb(width, count)) + 2 * math.log(width / count)


def _scopes_length(formula: Formula) -> float:
    """For each constant that varies: which it is, with which category, and how widely."""
    varying = levels.varying(formula.nodes).values()
    choices = len(graph.parameters(formula.nodes)) * len(formula.categories)
    return len(varying) * _SPREAD + 2 * math.log(math.comb(choices, len(varying)))


def _applied(node: Apply, nodes: Sequence[Node], operands: list[_Subtree], costs: Mapping[str, float]) -> _Subtree:
    name, first, last = node.operator.name, nodes[node.operands[0]], nodes[node.operands[-1]]
    functions = frozenset().union(*(operand.functions for operand in operands))
    coefficients = sum([operand.coefficients for operand in operands])
    length = _OPERATOR * costs.get(name, node.operator.cost)
    if name in (*_POWERS, "square", "sqrt") and _is_among(first, _SUMS) and _WAVES & functions:
        length += _WAVE_IN_WAVE
    if name not in _ALGEBRAIC:
        length += _FUNCTION + _NESTED * bool(functions)
        if name in _WAVES:
            length += _WAVE + _WAVE_IN_WAVE * bool(_WAVES & functions)
        functions, coefficients = functions | {name}, coefficients + node.operator.scaled
    elif name in _SUMS:
        coefficients += 1
    elif name in _POWERS:
        length += _WAVE_IN_WAVE * _is_among(first, _WAVES) + _POWER_OF_SUM * _is_among(first, _SUMS)
        if isinstance(last, Constant):
            length += _OTHER_POWER * (not last.free) + _HIGH_POWER * (abs(last.value) > _HIGHEST_USUAL)
            nearest = round(2 * last.value) / 2
            length += _NEARLY_SIMPLE * (last.free and math.isclose(last.value, nearest, rel_tol=SYSTEMATIC))
            coefficients += last.free  # an exponent fills no such place
        else:
            length += _VARIABLE_EXPONENT if operands[-1].columns and name != "cube" else _OTHER_POWER
    elif name in ("square", "sqrt"):
        length *= _SQUARE
        if isinstance(first, Apply) and first.operator.name in _SUMS:
            squares = sum([_is_among(nodes[i], _SQUARES) for i in first.operands])
            length += _SQUARED_SUM if name == "square" else -_QUADRATURE * bool(squares)
        length += _FITTED_WAVE * (_is_among(first, _WAVES) and coefficients <= 0)
    elif name == "neg" or (name in ("mul", "div") and isinstance(first if name == "mul" else last, Constant)):
        length = max(length - _OPERATOR, 0) + _LEAF * (name == "neg")
    columns = tuple(column for operand in operands for column in operand.columns)
    rooted = frozenset().union(*(operand.rooted for operand in operands))
    meets_itself = name != "div" and any(columns.count(column) > 1 for column in rooted)
    if meets_itself or (rooted and name not in _ARITHMETIC):
        length, rooted = length + _MIXED_ROOT, frozenset()
    elif name == "div":
        rooted = frozenset(column for column in rooted if columns.count(column) == 1)
    if _is_root(name, last) and len(operands[0].columns) == 1 and _is_shifted_column(first, nodes):
        rooted |= set(columns)
    return _Subtree(length + sum([operand.length for operand in operands]), functions, columns, coefficients, rooted)


def _is_shifted_column(node: Node, nodes: Sequence[Node]) -> bool:
    """Whether a node that holds one column is that column, with at most a number added."""
    if not isinstance(node, Apply):
        return True
    return node.operator.name in _SUMS and not any(isinstance(nodes[i], Apply) for i in node.operands)


def _is_root(name: str, exponent: Node) -> bool:
    if name == "pow" and isinstance(exponent, Constant):
        return not (exponent.free or exponent.value.is_integer())
    return name in ("sqrt", "cbrt")


def _block_length(block: Match, nodes: Sequence[Node], costs: Mapping[str, float]) -> float:
    """A whole block costs less than its nodes. Its simple numbers, and the user's costs, count as they do elsewhere."""
    operators = [node.operator for node in pattern(block.form)[0] if isinstance(node, Apply)]
    length = block.form.length + _OPERATOR * sum([costs.get(one.name, one.cost) - one.cost for one in operators])
    if _is_among(nodes[block.position], _WAVES) or not PLACES.isdisjoint(block.parts):
        length += _BENT_AXIS * _is_among(nodes[block.parts[AXIS]], _BENT)
    numbers = [nodes[part] for name, part in block.parts.items() if name not in (NUMERATOR, "origin")]
    simple = [number for number in numbers if isinstance(number, Constant) and not number.free]
    return length + sum([_SIMPLE_COEFFICIENT + _number_length(number) for number in simple])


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


def _is_among(node: Node, names: frozenset[str]) -> bool:
    return isinstance(node, Apply) and node.operator.name in names


def _is_linear(nodes: Sequence[Node]) -> bool:
    """Whether the formula is a sum of columns, each times a free constant, and perhaps numbers, which may vary."""

    def is_term(node: Node) -> bool:
        if not isinstance(node, Apply):
            return not isinstance(node, Variable)
        first, last = nodes[node.operands[0]], nodes[node.operands[-1]]
        if node.operator.name in _SUMS:
            return is_term(first) and is_term(last)
        return node.operator.name == "mul" and isinstance(first, Constant) and first.free and isinstance(last, Variable)

    return is_term(nodes[-1])
