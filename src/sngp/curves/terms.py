"""A formula as a sum of products, in which blocks are easy to see; and the way back to nodes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from ..nodes import Apply, Constant, Node, Variable
from ..operators import OPERATORS, Operator
from .forms import AXIS, FORMS, NUMERATOR, pattern

ZERO, ONE, MINUS_ONE = Constant(0.0), Constant(1.0), Constant(-1.0)
_POWERS = {"square": 2.0, "cube": 3.0, "sqrt": 0.5}
_MAX_DEGREE = 4  # of a sum that is multiplied out
_MAX_SIMPLE = 100  # the parts of a fraction that is spelled
_ROUNDING = 1e-13
_HALF = 0.5  # alone it is a decimal, and as a factor /2
_DECIMAL = 1000  # a fraction whose denominator divides this reads best as a decimal


class Call(NamedTuple):
    name: str
    arguments: tuple[Sum, ...]


class Block(NamedTuple):
    """A row of `FORMS`; of one that has a numerator, the divisor alone."""

    form: str
    axis: Sum
    constants: tuple[tuple[str, Constant], ...]


class Term(NamedTuple):
    scale: Constant
    factors: tuple[Factor, ...] = ()


class Sum(NamedTuple):
    terms: tuple[Term, ...]


class Factor(NamedTuple):
    base: Variable | Call | Block | Sum
    exponent: Constant = ONE


#: Exact, so that a narrow peak far from zero keeps its width; and whether a fitted number went into it.
Coefficient = tuple[Fraction, bool]


def times(a: Constant, b: Constant) -> Constant:
    return Constant(a.value * b.value, a.free or b.free)


def plus(a: Constant, b: Constant) -> Constant:
    return Constant(a.value + b.value, a.free or b.free)


def negated(number: Constant) -> Constant:
    return times(number, MINUS_ONE)


def alone(*factors: Factor) -> Sum:
    return Sum((Term(ONE, factors),))


def product(*terms: Term) -> Term:
    """Equal bases with fixed exponents are merged."""
    factors: list[Factor] = []
    for base, exponent in (factor for term in terms for factor in term.factors):
        twin = next((one for one in factors if one.base == base and not (one.exponent.free or exponent.free)), None)
        if twin is not None:
            factors.remove(twin)
            exponent = plus(exponent, twin.exponent)
        if exponent.value:
            factors.append(Factor(base, exponent))
    return Term(reduce(times, (term.scale for term in terms)), tuple(factors))


def total(terms: Iterable[Term]) -> Sum:
    """Like terms are merged."""
    scales: dict[tuple[Factor, ...], Constant] = {}
    for scale, factors in terms:
        scales[factors] = plus(scales.get(factors, ZERO), scale)
    return Sum(tuple(Term(scale, factors) for factors, scale in scales.items() if scale.value) or (Term(ZERO),))


def scaled(whole: Sum, scale: Constant) -> Sum:
    return Sum(tuple(Term(times(scale, term.scale), term.factors) for term in whole.terms))


def as_term(whole: Sum) -> Term:
    return whole.terms[0] if len(whole.terms) == 1 else Term(ONE, (Factor(whole),))


def inverse(term: Term) -> Term:
    factors = tuple(Factor(base, negated(exponent)) for base, exponent in term.factors)
    return Term(Constant(1 / term.scale.value, term.scale.free), factors)


def count_free(part: object) -> int:
    if isinstance(part, Constant):
        return part.free
    return sum(map(count_free, part)) if isinstance(part, tuple) else 0


def columns_of(part: object) -> set[int]:
    if isinstance(part, Variable):
        return {part.column}
    return set().union(*map(columns_of, part)) if isinstance(part, tuple) else set()


def read(nodes: Sequence[Node]) -> Sum:
    sums: list[Sum] = []
    for node in nodes:
        if isinstance(node, Apply):
            sums.append(_applied(node.operator.name, *[sums[i] for i in node.operands]))
        else:
            assert isinstance(node, Constant | Variable)
            sums.append(Sum((Term(node),)) if isinstance(node, Constant) else alone(Factor(node)))
    return sums[-1]


def _applied(name: str, *operands: Sum) -> Sum:
    first, last = operands[0], operands[-1]
    if name in ("add", "sub", "neg"):
        return Sum(first.terms * (name != "neg") + (last if name == "add" else scaled(last, MINUS_ONE)).terms)
    if name in ("mul", "div"):
        return Sum((product(as_term(first), as_term(last) if name == "mul" else inverse(as_term(last))),))
    if name in _POWERS or (name in ("pow", "powi") and not as_term(last).factors):
        exponent, (scale, factors) = Constant(_POWERS[name]) if name in _POWERS else as_term(last).scale, as_term(first)
        if not factors:
            return Sum((Term(Constant(math.pow(scale.value, exponent.value), scale.free or exponent.free)),))
        is_bare = scale == ONE and len(factors) == 1 and factors[0].exponent == ONE
        return alone(Factor(factors[0].base if is_bare else first, exponent))
    return alone(Factor(Call(name, operands)))


def polynomial(whole: Sum) -> dict[tuple[Factor, ...], Coefficient]:
    """The sum multiplied out. A key lists a monomial's factors, each as often as its power."""
    found: dict[tuple[Factor, ...], Coefficient] = {}
    for scale, factors in whole.terms:
        partial: list[tuple[tuple[Factor, ...], Fraction, bool]] = [((), Fraction(scale.value), scale.free)]
        for base, exponent in factors:
            is_whole = not exponent.free and exponent.value.is_integer() and 0 < exponent.value <= _MAX_DEGREE
            atom = Factor(base) if is_whole else Factor(base, exponent)
            parts = polynomial(base) if is_whole and isinstance(base, Sum) else {(atom,): (Fraction(1), False)}
            for _ in range(int(exponent.value) if is_whole else 1):
                partial = [
                    (key + more, value * other, free or also)
                    for key, value, free in partial
                    for more, (other, also) in parts.items()
                ]
        for key, value, free in partial:
            key = tuple(sorted(key, key=repr)) if len(key) > 1 else key
            before, was_free = found.get(key, (0, False))
            found[key] = before + value, free or was_free
    return {key: coefficient for key, coefficient in found.items() if coefficient[0]}


def written(whole: Sum, operators: Mapping[str, Operator]) -> list[Node]:
    """`operators` are those that may be used, where there is a choice."""
    writer = _Writer(operators)
    root = writer.sum(whole)
    return writer.nodes[: root + 1]


class _Writer:
    def __init__(self, operators: Mapping[str, Operator]) -> None:
        self.operators, self.nodes = operators, list[Node]()
        self.shared: dict[int, tuple[int, Constant]] = {}  # the number is kept, so that its id stays its own

    def put(self, node: Node) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1

    def apply(self, name: str, *operands: int) -> int:
        """A fixed 0 or 1 that changes nothing is left out."""
        first, last = self.nodes[operands[0]], self.nodes[operands[-1]]
        if name == "mul" and first in (ONE, MINUS_ONE):
            return operands[1] if first == ONE else self.apply("neg", operands[1])
        if (name, last) in (("div", ONE), ("sub", ZERO)):
            return operands[0]
        if name == "neg" and isinstance(first, Constant) and not first.free:
            return self.put(negated(first))
        if name == "pow" and isinstance(last, Constant) and not last.free:
            short = next((key for key, value in _POWERS.items() if value == last.value), "")
            if short in self.operators:
                return self.apply(short, operands[0])
            name = "powi" if last.value.is_integer() and "powi" in self.operators else name
        return self.put(Apply(self.operators.get(name) or OPERATORS[name], operands))

    def sum(self, whole: Sum) -> int:
        """It opens with a positive term, if it has one."""
        terms = list(whole.terms)
        terms.insert(0, terms.pop(next((i for i, term in enumerate(terms) if term.scale.value > 0), 0)))
        root = self.term(terms[0])
        for scale, factors in terms[1:]:
            subtracts = scale.value < 0 and not scale.free
            term = self.term(Term(negated(scale) if subtracts else scale, factors))
            root = self.apply("sub" if subtracts else "add", root, term)
        return root

    def term(self, term: Term) -> int:
        is_half = not term.factors and abs(term.scale.value) == _HALF
        above, below = ([term.scale], []) if is_half else _spelled(term.scale)
        tops = [self.put(number) for number in above]
        tops += [self.factor(base, exponent) for base, exponent in term.factors if exponent.value > 0]
        root = reduce(lambda a, b: self.apply("mul", a, b), tops)
        bottoms = [self.put(number) for number in below]
        bottoms += [self.factor(base, negated(exponent)) for base, exponent in term.factors if exponent.value < 0]
        return self.apply("div", root, reduce(lambda a, b: self.apply("mul", a, b), bottoms)) if bottoms else root

    def factor(self, base: Variable | Call | Block | Sum, exponent: Constant) -> int:
        if isinstance(base, Call):
            root = self.apply(base.name, *map(self.sum, base.arguments))
        elif isinstance(base, Block):
            root = self.block(base)
        else:
            root = self.sum(base) if isinstance(base, Sum) else self.put(base)
        return root if exponent == ONE else self.apply("pow", root, self.number(exponent))

    def number(self, number: Constant) -> int:
        """A free one that stands twice in a formula is written once: it is one constant."""
        if not number.free:
            return self.term(Term(number))
        if id(number) not in self.shared:
            self.shared[id(number)] = self.put(number), number
        return self.shared[id(number)][0]

    def block(self, block: Block) -> int:
        nodes, names = pattern(FORMS[block.form])
        constants = dict(block.constants)

        def part(position: int) -> int:
            node = nodes[position]
            if isinstance(node, Apply):
                name = node.operator.name
                if name == "square":
                    return self.apply("pow", part(node.operands[0]), self.put(Constant(_POWERS[name])))
                return self.apply(name, *map(part, node.operands))
            if isinstance(node, Constant):
                return self.put(node)
            return self.sum(block.axis) if names[node.column] == AXIS else self.number(constants[names[node.column]])

        root = nodes[-1]
        return part(root.operands[1] if isinstance(root, Apply) and NUMERATOR in names else len(nodes) - 1)


def _spelled(number: Constant) -> tuple[list[Constant], list[Constant]]:
    """The numbers above and below the line: a fixed one may be a fraction, and hold pi."""
    for power in () if number.free or number.value.is_integer() else (0, 1, -1, 2, -2):
        fraction = Fraction(number.value / math.pi**power).limit_denominator(_MAX_SIMPLE)
        if math.isclose(fraction * math.pi**power, number.value, rel_tol=_ROUNDING):
            if not power and abs(fraction.numerator) > 1 and _DECIMAL % fraction.denominator == 0:
                break
            top, bottom, pi = (
                Constant(float(fraction.numerator)),
                Constant(float(fraction.denominator)),
                Constant(math.pi),
            )
            return [top] + [pi] * power, [bottom] * (bottom != ONE) + [pi] * -power
    return [number], []
