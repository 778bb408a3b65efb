"""How each block but the wave is recognised in a factor, and its natural parameters worked out.

A rule answers with what replaces the factor, or with None. It makes no new fitted constant of a fixed number.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..nodes import Constant, Variable
from ..operators import Operator
from .terms import (
    MINUS_ONE,
    ONE,
    ZERO,
    Block,
    Call,
    Coefficient,
    Factor,
    Sum,
    Term,
    alone,
    columns_of,
    count_free,
    inverse,
    negated,
    polynomial,
    product,
    scaled,
    times,
    total,
)

BENDS = ("max", "min", "abs")
_NOTHING: Coefficient = (Fraction(0), False)
_ALL_DIGITS = 17
_FAR = 20  # of k·x on every row, beyond which the coefficient of exp(k·x) is a number without meaning


class Site(NamedTuple):
    """A factor in its place."""

    factor: Factor
    #: The rest of its term.
    rest: Term
    #: Whether a number that is added to its sum would make no new constant.
    absorbs: bool
    X: np.ndarray
    operators: Mapping[str, Operator]
    is_noisy: bool

    def argument(self, *names: str) -> Sum | None:
        """That of a call of one of these functions."""
        base = self.factor.base
        return base.arguments[0] if isinstance(base, Call) and base.name in names else None


class Line(NamedTuple):
    slope: Constant
    axis: Sum
    shift: Constant

    def where(self, value: Constant = ZERO) -> Constant:
        """The place at which the line has this value."""
        place = (value.value - self.shift.value) / self.slope.value
        return Constant(place, value.free or self.shift.free or (self.slope.free and place != 0))


def number(coefficient: Coefficient) -> Constant:
    return Constant(float(coefficient[0]), coefficient[1])


def as_line(whole: Sum) -> Line | None:
    terms = polynomial(whole)
    shift = number(terms.pop((), _NOTHING))
    if len(terms) != 1:
        return None
    ((factors, slope),) = terms.items()
    return Line(number(slope), Sum((product(*(Term(ONE, (factor,)) for factor in factors)),)), shift)


def block(form: str, axis: Sum, power: Constant = ONE, **constants: Constant) -> Factor:
    """The first constant is its place."""
    return Factor(Block(form, axis, tuple(constants.items())), power)


def bells(site: Site) -> Sum | None:
    """The exponential of a parabola, for each axis."""
    if (argument := site.argument("exp")) is None or site.factor.exponent != ONE:
        return None
    terms, found = polynomial(argument), list[Factor]()
    for key, (curvature, is_free) in list(terms.items()):
        if len(key) != 2 or key[0] != key[1] or curvature > 0 or sum(key[0] in other for other in terms) > 2:
            continue
        power = _power_of_logarithm(key[0], site.rest)
        slope, moves = terms.get(key[:1], _NOTHING)
        if is_free and (slope or power):
            centre = -(slope + (Fraction(power.exponent.value) if power else 0)) / curvature / 2
            shift, was_free = terms.get((), _NOTHING)
            terms[()] = shift - curvature * centre**2, True
            del terms[key]
            terms.pop(key[:1], None)
            width = Constant(math.sqrt(-0.5 / curvature), True)
            found.append(block("gaussian", alone(key[0]), centre=Constant(float(centre), True), width=width))
            found += [Factor(power.base, negated(power.exponent))] if power else []
    height = math.exp(terms.pop((), _NOTHING)[0]) if found else 1
    if not found or not (site.rest.scale.free or height == 1 or count_free(argument) > 2 * len(found)):
        return None
    if terms:
        found.append(Factor(Call("exp", (from_polynomial(terms),))))
    return Sum((Term(Constant(height, height != 1), tuple(found)),))


def _power_of_logarithm(axis: Factor, rest: Term) -> Factor | None:
    """If the axis is log(x), a factor x^k, which only moves the bell."""
    if not (isinstance(axis.base, Call) and axis.base.name == "log" and axis.exponent == ONE):
        return None
    inner = axis.base.arguments[0]
    return next((one for one in rest.factors if one.exponent.free and alone(Factor(one.base)) == inner), None)


def from_polynomial(terms: Mapping[tuple[Factor, ...], Coefficient]) -> Sum:
    """The highest powers first."""
    keys = sorted(terms, key=lambda key: (-len(key), sorted(columns_of(key))))
    return Sum(tuple(product(Term(number(terms[key])), *(Term(ONE, (one,)) for one in key)) for key in keys))


def decay(site: Site) -> Sum | None:
    """Of an exponential, a power, or a column that is far from zero."""
    if (argument := site.argument("exp")) is None or site.factor.exponent != ONE:
        return None
    if (line := as_line(argument)) is None or not line.slope.free or len(factors := line.axis.terms[0].factors) != 1:
        return None
    base, exponent = factors[0]
    if isinstance(base, Variable) and exponent == ONE:
        return _late_exponential(site, line, site.X[:, base.column])
    if line.slope.value > 0 or line.shift.value:
        return None
    size = math.log(-line.slope.value)
    if isinstance(base, Call) and base.name == "exp" and exponent == ONE and (inner := as_line(base.arguments[0])):
        midpoint = inner.where(Constant(-size, True))
        return alone(block("gompertz", inner.axis, midpoint=midpoint, rate=negated(inner.slope)))
    if isinstance(base, Variable) and exponent.value > 0 and exponent.free:
        scale = Constant(math.exp(-size / exponent.value), True)
        return alone(block("weibull", alone(Factor(base)), scale=scale, exponent=exponent))
    return None


def _late_exponential(site: Site, line: Line, column: np.ndarray) -> Sum | None:
    """Counted from a round number at the start of the rows."""
    if not (site.rest.scale.free or line.shift.free) or abs(line.slope.value) * abs(column).min() < _FAR:
        return None
    origin = round(float(column.min()), -math.floor(math.log10(np.ptp(column) or 1)) + 1)
    height = Constant(math.exp(line.shift.value + line.slope.value * origin), True)
    return Sum((Term(height, (block("late exponential", line.axis, origin=Constant(origin), rate=line.slope),)),))


def lorentzian(site: Site) -> Sum | None:
    """A parabola without a root, as a divisor."""
    base, exponent = site.factor
    if not isinstance(base, Sum) or exponent.value > 0 or count_free(base) + site.rest.scale.free < 3:
        return None
    terms = polynomial(base)
    key = max(terms, key=len)
    if len(key) != 2 or key[0] != key[1] or set(terms) != {key, key[:1], ()}:
        return None
    curvature, centre = terms[key][0], -terms[key[:1]][0] / terms[key][0] / 2
    least = terms[()][0] - curvature * centre**2
    if least / curvature <= 0:
        return None
    width = Constant(math.sqrt(least / curvature), True)
    found = block("lorentzian", alone(key[0]), exponent, centre=Constant(float(centre), True), width=width)
    return Sum((Term(Constant(math.pow(least, exponent.value), True), (found,)),))


def sigmoid(site: Site) -> Sum | None:
    """A divisor a + b·g, where g is an exponential or a power of a column. Beside a number, its level is positive."""
    base, exponent = site.factor
    if not isinstance(base, Sum) or exponent.value > 0 or len(base.terms) != 2 or not count_free(base):
        return None
    floor, other = sorted(base.terms, key=lambda term: len(term.factors))
    ratio = product(other, inverse(floor))
    if floor.factors or len(ratio.factors) != 1 or ratio.scale.value < 0:
        return None
    level = Constant(math.pow(floor.scale.value, exponent.value), floor.scale.free)
    if level.free and not (site.rest.scale.free or other.scale.free):
        return None
    turns = site.absorbs and exponent == MINUS_ONE and not site.rest.factors and level.value * site.rest.scale.value < 0
    found = (_logistic if isinstance(ratio.factors[0].base, Call) else _hill)(site, ratio, turns)
    if found is None:
        return None
    return scaled(Sum((Term(ONE), product(Term(MINUS_ONE), found)) if turns else (found,)), level)


def _logistic(site: Site, ratio: Term, turns: bool) -> Term | None:
    """A power of 1 + ratio; if it `turns`, of 1 + 1/ratio."""
    base, exponent = ratio.factors[0]
    if not (isinstance(base, Call) and base.name == "exp" and (line := as_line(scaled(base.arguments[0], exponent)))):
        return None
    midpoint = line.where(Constant(-math.log(ratio.scale.value), ratio.scale.free))
    if not midpoint.value:
        return None
    rate = line.slope if turns else negated(line.slope)
    return Term(ONE, (block("logistic", line.axis, site.factor.exponent, midpoint=midpoint, rate=rate),))


def _hill(site: Site, ratio: Term, turns: bool) -> Term | None:
    """As `_logistic`. It takes in a numerator that is the same power of the column."""
    base, power = above = ratio.factors[0]
    if not isinstance(base, Variable) or site.factor.exponent != MINUS_ONE or not ratio.scale.free:
        return None
    beside = [factor for factor in site.rest.factors if base.column in columns_of(factor)]
    if beside not in ([], [above]) or (least := site.X[:, base.column].min()) < 0:
        return None
    axis, midpoint = alone(Factor(base)), Constant(math.pow(ratio.scale.value, -1 / power.value), True)
    rises, exponent = (power.value < 0) ^ (turns or bool(beside)), Constant(abs(power.value), power.free)
    taken = inverse(Term(ratio.scale, (above,))) if beside else Term(ONE)
    if exponent == ONE and not rises and site.rest.factors:  # a plain divisor in a law of several columns
        return None
    form = "falling hill" if not rises else "rising hill" if least > 0 else "rising hill from zero"
    if exponent == ONE:
        form = "saturation" if rises else "inhibition"
    numerator = (Factor(base, exponent),) if form in ("saturation", "rising hill from zero") else ()
    return product(taken, Term(ONE, (*numerator, block(form, axis, MINUS_ONE, midpoint=midpoint, exponent=exponent))))


def bend(site: Site) -> Sum | None:
    """The larger or the smaller of two lines is one of them, and a ramp from where they cross."""
    base = site.factor.base
    if not isinstance(base, Call) or base.name not in ("max", "min") or site.factor.exponent != ONE:
        return None
    flat, steep = sorted(base.arguments, key=lambda argument: (len(columns_of(argument)), len(argument.terms)))
    gap = as_line(total((*steep.terms, *scaled(flat, MINUS_ONE).terms)))
    if (
        gap is None
        or not (gap.where().free or site.rest.scale.free)
        or (site.rest.factors and flat != Sum((Term(ZERO),)))
    ):
        return None
    if len(steep.terms) == 1 and not site.absorbs:  # max(x, 2.5) shows its break as it is
        return None
    sign = ONE if base.name == "max" else MINUS_ONE
    if columns_of(flat) and sign.value * gap.slope.value < 0:  # of two sloping lines, the left one comes first
        flat, gap = steep, Line(negated(gap.slope), gap.axis, negated(gap.shift))
    form = "rising bend" if sign.value * gap.slope.value > 0 else "falling bend"
    slope = times(sign, Constant(abs(gap.slope.value), gap.slope.free))
    return total((*flat.terms, Term(slope, (block(form, gap.axis, **{"break": gap.where()}),))))


def jump(site: Site) -> Sum | None:
    """Any place between two rows fits a step alike. It gets the shortest number there."""
    if (argument := site.argument("step")) is None or not (line := as_line(argument)) or not line.shift.free:
        return None
    (base, exponent), *others = line.axis.terms[0].factors
    place = line.where().value
    if isinstance(base, Variable) and exponent == ONE and not others:
        column = site.X[:, base.column]
        is_above = column >= place if line.slope.value > 0 else column > place
        low, high = column.max(initial=-math.inf, where=~is_above), column.min(initial=math.inf, where=is_above)
        shorter = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, _ALL_DIGITS))
        place = next((one for one in shorter if low < one < high), place)
    form = "step up" if line.slope.value > 0 else "step down"
    return alone(block(form, line.axis, site.factor.exponent, **{"break": Constant(place, True)}))


def located(site: Site) -> Sum | None:
    """Any other function of a line that has a form."""
    base, exponent = site.factor
    argument = site.argument("tanh", "arctan", "erf", "abs")
    if argument is None or not (line := as_line(argument)) or not line.shift.free:
        return None
    assert isinstance(base, Call)
    if base.name == "abs":
        scale = Constant(abs(line.slope.value) ** exponent.value, line.slope.free)
        return Sum((Term(scale, (block("corner", line.axis, exponent, **{"break": line.where()}),)),))
    sign = Constant(math.pow(math.copysign(1, line.slope.value), exponent.value))
    width = Constant(1 / abs(line.slope.value), line.slope.free)
    return Sum((Term(sign, (block(base.name, line.axis, exponent, midpoint=line.where(), width=width),)),))


def even_power(site: Site) -> Sum | None:
    """(-3 - x)² is (x + 3)²."""
    base, exponent = site.factor
    if not isinstance(base, Sum) or exponent.value % 2 or any(term.scale.value > 0 for term in base.terms):
        return None
    return alone(Factor(Sum(tuple(sorted(scaled(base, MINUS_ONE).terms, key=lambda term: not term.factors))), exponent))
