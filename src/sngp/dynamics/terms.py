"""Equations as sums of terms, and the pool from which each equation may draw them."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from .._program import Program
from ..curves.terms import (
    MINUS_ONE,
    ONE,
    ZERO,
    Call,
    Factor,
    Sum,
    Term,
    alone,
    count_free,
    polynomial,
    product,
    read,
    scaled,
    total,
    written,
)
from ..formula import Formula
from ..formula.graph import applied
from ..inference.prior import form_length
from ..nodes import Apply, Constant, Variable
from ..operators import OPERATORS
from ..search.rules import Rules
from .layout import Layout
from .recording import Limit

_MOST_MONOMIALS, _HIGHEST_DEGREE = 60, 3
_SATURATING_COLUMNS, _HALF_WAYS = 4, np.array([0.04, 0.1, 0.25, 0.6])  # the second are shares of the largest value
_FEW_TERMS = 3
#: A term that another equation has too takes this share of its length: what leaves one state often enters another.
_SHARED = 0.4
#: Rates are mostly polynomials, by mass action or as a series. So a monomial is priced by its degree and by the choice
#: among those of that degree, and not by its nodes: x*y is as likely as x**2.
_MONOMIAL, _FURTHER_DEGREE = (4.0, 3.5, 4.5, 7.0), 3.0
_SATURATION = 5.0  # for the divisor of a monomial that saturates
_UNUSUAL = 2.5  # for any other term, on top of its length under the prior over forms
_LIMIT = 6.0  # its value is read off
#: For the terms of machines, in second order and in discrete time: dry friction, and a function of a state as it is
#: later in the step, whose argument is known from that state's own equation.
_MECHANICAL = 8.0
_HALF_STEP = 0.5
_STEEPNESS = (1.0, 4.0)  # of smooth dry friction, over a state's usual change in a step
_KNEES = (0.1, 0.3, 0.5, 0.7, 0.9)  # quantiles of an input, at which its effect may bend
_FOREIGN = 2.0  # for a product without the state whose rate it is


def form_of(part: object) -> Hashable:
    """A term, or a part of one, without the values of its free constants."""
    if isinstance(part, Constant):
        return None if part.free else part
    return tuple(map(form_of, part)) if isinstance(part, tuple) and not isinstance(part, Variable) else part


Factors = tuple[Factor, ...]


@dataclass(frozen=True, eq=False)
class Equation:
    formula: Formula
    #: The user's name for each free constant; none if it was found. Equations share the constants of one name.
    labels: tuple[str | None, ...] = ()
    #: Of one that is partly known: the user's part and the one that was found, whose sum it is.
    parts: tuple[Equation, Equation] | None = None
    #: In discrete time, those within which it keeps the next value.
    limits: tuple[Limit, ...] = ()

    @cached_property
    def limited(self) -> Formula:
        """The formula within its limits."""
        nodes = list(self.formula.nodes)
        for operator, value in self.limits:
            nodes += [Constant(value), Apply(OPERATORS[operator], (len(nodes) - 1, len(nodes)))]
        return Formula(nodes, self.formula.names) if self.limits else self.formula

    @property
    def found(self) -> Equation:
        return self.parts[1] if self.parts else self

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """Of what was found."""
        return tuple(Term(scale, _ordered(factors)) for scale, factors in read(self.found.formula.nodes).terms)

    @cached_property
    def form(self) -> Hashable:
        """What equations that differ only in their constants have in common."""
        return frozenset(map(form_of, self.terms)), self.limits

    def with_constants(self, values: Sequence[float] | np.ndarray) -> Equation:
        if not self.parts:
            return replace(self, formula=self.formula.with_constants(values))
        known, found = self.parts
        return known.with_constants(values[: len(known.labels)]).plus(found.with_constants(values[len(known.labels) :]))

    def plus(self, found: Equation) -> Equation:
        """The user's part, with this beside it."""
        nodes = list(self.formula.nodes)
        if found.formula.nodes != (ZERO,):
            nodes = applied(OPERATORS["add"], nodes, found.formula.nodes)
        labels = (*self.labels, *[None] * len(found.formula.constants))
        return Equation(Formula(nodes, self.formula.names), labels, (self, found))


def _ordered(factors: Factors) -> Factors:
    """Columns come first, in their order."""
    return tuple(sorted(factors, key=lambda one: one.base.column if isinstance(one.base, Variable) else math.inf))


def _degree(factors: Factors) -> int | None:
    """None for a term that is no monomial."""
    if all(isinstance(base, Variable) and not free and power > 0 == power % 1 for base, (power, free) in factors):
        return int(sum(exponent.value for _, exponent in factors))
    return None


def is_plain(equation: Equation) -> bool:
    """Whether what was found is a polynomial, or has few terms."""
    return len(equation.terms) <= _FEW_TERMS or all(_degree(factors) is not None for _, factors in equation.terms)


def _saturates(factor: Factor) -> bool:
    """Whether it divides by a positive number plus a column or its square."""
    if not (isinstance(factor.base, Sum) and factor.exponent == MINUS_ONE and len(factor.base.terms) == 2):
        return False
    number, power = sorted(factor.base.terms, key=lambda term: len(term.factors))
    is_power = len(power.factors) == 1 and _degree(power.factors) in (1, 2)
    return is_power and not number.factors and number.scale.value * power.scale.value > 0


class Grammar:
    """Writes equations within the user's rules, and knows their lengths."""

    def __init__(self, layout: Layout, rules: Rules) -> None:
        self.names, self.rules = layout.names, rules
        self._inputs = range(layout.size, len(layout.names) - layout.uses_time)
        self._is_first_order = layout.order == 1 and not layout.discrete
        moving = () if self._is_first_order else map(layout.subject, range(len(layout.states)))
        frictions = ((Factor(Call("sign", (alone(Factor(Variable(column))),))),) for column in moving)
        #: The lengths of such terms, by their forms.
        self._mechanical = dict.fromkeys(map(form_of, frictions), _MECHANICAL)
        self.operators = {operator.name: operator for operator in rules.operators}
        self.costs = {operator.name: operator.cost for operator in rules.operators}
        self._lengths: dict[Hashable, float] = {}
        self._base = form_length(self.formula([Term(Constant(1.0, True), (Factor(Variable(0)),))]), self.costs)

    def formula(self, terms: Iterable[Term]) -> Formula:
        return Formula(written(Sum(tuple(terms) or (Term(Constant(0.0)),)), self.operators), self.names)

    def equation(self, terms: Iterable[Term]) -> Equation | None:
        """None if the rules do not allow it."""
        try:
            formula = self.formula(terms)
        except (ArithmeticError, ValueError):  # a number has left the range of a float
            return None
        return None if self.rules.structure.objection(formula.nodes) else Equation(formula)

    def within(self, equation: Equation, limits: Iterable[Limit]) -> Equation:
        """With those of the limits that the rules allow."""
        limited = replace(equation, limits=tuple(limit for limit in limits if limit.operator in self.operators))
        return replace(equation, limits=()) if limited.limited.size > self.rules.max_size else limited

    def term_length(self, factors: Factors, state: int | None = None) -> float:
        """What a term with a free coefficient adds to the length of the form of a state's equation."""
        if (degree := _degree(factors)) is not None:
            length = _MONOMIAL[min(degree, _HIGHEST_DEGREE)] + _FURTHER_DEGREE * max(degree - _HIGHEST_DEGREE, 0)
            length += 2 * math.log(math.comb(len(self.names) + degree - 1, degree))
            is_foreign = degree > 1 and state is not None and all(base != Variable(state) for base, _ in factors)
            return length + _FOREIGN * is_foreign * self._is_first_order
        if mechanical := self._mechanical.get(form_of(factors)):
            return mechanical + 2 * math.log(len(self.names))
        top = tuple(factor for factor in factors if not _saturates(factor))
        if len(top) == len(factors) - 1 and _degree(top) is not None:
            return self.term_length(top) + _SATURATION + 2 * math.log(len(self.names))
        return self._written_length(factors) + _UNUSUAL

    def discount(self, factors: Factors) -> float:
        """For a term that stands in another equation too. A column or a constant alone is short as it is."""
        return (1 - _SHARED) * self.term_length(factors) * (_degree(factors) not in (0, 1))

    def equation_length(self, equation: Equation, state: int) -> float:
        change = sum(self.term_length(factors, state) - self._written_length(factors) for _, factors in equation.terms)
        return form_length(equation.found.formula, self.costs) + change + _LIMIT * len(equation.limits)

    def length(self, equations: Mapping[int, Equation]) -> float:
        """Of the forms of these states' equations."""
        length, seen = 0.0, set[Hashable]()
        for state, equation in equations.items():
            own = {form_of(term.factors): term.factors for term in equation.terms}
            length += self.equation_length(equation, state)
            length -= sum(self.discount(factors) for key, factors in own.items() if key in seen)
            seen.update(own)
        return length

    def _written_length(self, factors: Factors) -> float:
        """By the prior over forms, as a second term."""
        if (key := form_of(factors)) not in self._lengths:
            terms = [Term(Constant(1.0, True), (Factor(Variable(0)),)), Term(Constant(1.0, True), factors)]
            self._lengths[key] = form_length(self.formula(terms), self.costs) - self._base
        return self._lengths[key]

    def usual_terms(self, rows: np.ndarray) -> Iterator[Factors]:
        """Those that anybody would try on these rows: monomials, waves, roots, dry friction and quadratic drag."""
        columns = [Term(ONE, (Factor(Variable(column)),)) for column in range(len(self.names))]
        found: list[Factors] = [()]
        for degree in range(1, _HIGHEST_DEGREE + 1):
            if degree == 1 or math.comb(len(columns) + degree - 1, degree) <= _MOST_MONOMIALS:
                found += [product(*chosen).factors for chosen in combinations_with_replacement(columns, degree)]
            else:
                found += [product(*[column] * degree).factors for column in columns]
        for column, has_both_signs in zip(columns, np.nanmin(rows, axis=0) * np.nanmax(rows, axis=0) < 0, strict=True):
            argument = (alone(*column.factors),)
            found += [(Factor(Call(name, argument)),) for name in ("sin", "cos")]
            if has_both_signs:
                found += [(Factor(Call("sign", argument)),), (*column.factors, Factor(Call("abs", argument)))]
            found.append((Factor(column.factors[0].base, Constant(0.5)),))
        return (factors for factors in found if self.equation([Term(Constant(1.0, True), factors)]))

    def saturating_terms(self, points: np.ndarray) -> Iterator[Factors]:
        """Those of Michaelis and Menten, Holling and Hill, for a few half-way points within the columns' ranges."""
        columns = [Term(ONE, (Factor(Variable(column)),)) for column in range(len(self.names))]
        if "div" not in self.operators or len(columns) > _SATURATING_COLUMNS:
            return
        for column, values in zip(columns, points.T, strict=True):
            for power in (1, 2) if values.min() > 0 else (2,):
                saturating = product(*[column] * power)
                tops = [Term(ONE), column, saturating]
                tops += [product(top, other) for top in tops[1:] for other in columns if other is not column]
                for half in (np.abs(values).max() * _HALF_WAYS).tolist():
                    divisor = Factor(Sum((Term(Constant(half**power, True)), saturating)), MINUS_ONE)
                    yield from ((*top.factors, divisor) for top in dict.fromkeys(tops))

    def bent_terms(self, points: np.ndarray) -> Iterator[Factors]:
        """An input that saturates, or that has no effect up to a threshold."""
        for column in self._inputs:
            values = points[:, column]
            for knee in np.unique(np.quantile(values, _KNEES)).tolist():
                arguments = alone(Factor(Variable(column))), Sum((Term(Constant(knee, True)),))
                if values.min() < knee < values.max():
                    yield from ((Factor(Call(name, arguments)),) for name in ("min", "max") if name in self.operators)

    def terms_ahead(self, state: int, equation: Equation, points: np.ndarray) -> Iterator[Factors]:
        """A sampled system feels its forces throughout a step. So from a short equation for a state's next value come
        waves of the state half-way there, and dry friction at the end."""
        own = (Factor(Variable(state)),)
        others = [term for term in equation.terms if term.factors != own and _degree(term.factors) == 1]
        change = float(np.median(np.abs(Program(equation.formula.nodes)(points) - points[:, state])))
        if not (others and any(term.factors == own for term in equation.terms) and 0 < change < math.inf):
            return
        half_way = (Term(ONE, own), *scaled(Sum(tuple(others)), Constant(_HALF_STEP)).terms)
        calls = [Call(name, (Sum(half_way),)) for name in ("sin", "cos")]
        calls += [Call("tanh", (scaled(Sum(equation.terms), Constant(one / change)),)) for one in _STEEPNESS]
        for call in calls:
            if written_out := self.equation([Term(Constant(1.0, True), (Factor(call),))]):
                further = 0 if call.name == "tanh" else len(call.arguments[0].terms) - 2
                self._mechanical[form_of(written_out.terms[0].factors)] = _MECHANICAL + further * _MONOMIAL[0]
                yield written_out.terms[0].factors


def loosened(terms: Iterable[Term]) -> list[Term]:
    """With free coefficients, and multiplied out where that takes no more constants."""
    found = []
    for term in terms:
        if not _absorbs_scale(term.factors):
            term = Term(Constant(term.scale.value, True), term.factors)
        parts = polynomial(Sum((term,)))
        if len(parts) + sum(map(count_free, parts)) > count_free(term):
            found.append(term)
        else:
            found += [
                product(Term(Constant(float(value), True)), *(Term(ONE, (one,)) for one in key))
                for key, (value, _) in parts.items()
            ]
    return list(total(Term(scale, _ordered(factors)) for scale, factors in found).terms)


def _absorbs_scale(factors: Factors) -> bool:
    """Whether the constants of a sum among the factors can stand for their coefficient."""
    return any(isinstance(base, Sum) and all(term.scale.free for term in base.terms) for base, _ in factors)
