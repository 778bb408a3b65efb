"""Waves in natural form: the lowest positive frequency, a phase within one turn, and a positive amplitude."""

from __future__ import annotations

import math

import numpy as np

from ..nodes import Constant, Variable
from .rules import Site, from_polynomial
from .terms import MINUS_ONE, ONE, Call, Factor, Sum, Term, count_free, polynomial, scaled, total

WAVES = ("sin", "cos")
_QUARTER = math.pi / 2
_ROUNDING = 1e-11  # of a phase, in radians
_EVEN = 1e-9  # of the spacing: how far a row may lie from its place on the grid
_FAR = 4  # times the rows' range
_FEWEST_ON_GRID = 4


def spacing_of(column: np.ndarray) -> float:
    """That of an even grid which holds every row, with gaps or without; 0 if there is none."""
    values = np.unique(column)
    if len(values) < _FEWEST_ON_GRID or not (steps := np.ptp(values) / np.diff(values).min()) < 1 / _EVEN:
        return 0.0
    spacing = float(np.ptp(values) / round(steps))
    places = (values - values[0]) / spacing
    return spacing if abs(places - places.round()).max() < _EVEN * max(1, abs(values).max() / spacing / 1e5) else 0.0


def lowest_alias(frequency: float, column: np.ndarray) -> tuple[float, float]:
    """The slowest frequency that the rows cannot tell from this one, and what it adds to the phase."""
    is_slow = abs(frequency) * np.ptp(column) < math.pi  # no spacing is wider than the rows' range
    if is_slow or not (spacing := spacing_of(column)) or abs(frequency) * spacing <= math.pi:
        return frequency, 0.0
    lowest = math.remainder(frequency, 2 * math.pi / spacing)
    return lowest, (frequency - lowest) * float(column.min())


def wave(site: Site) -> Sum | None:
    base, exponent = site.factor
    if (argument := site.argument(*WAVES)) is None or not (exponent.value.is_integer() and not exponent.free):
        return None
    assert isinstance(base, Call)
    expanded = from_polynomial(polynomial(argument))
    terms = (expanded if 0 < count_free(expanded) <= count_free(argument) else total(argument.terms)).terms
    moving = [term for term in terms if term.factors]
    phase = next((term.scale for term in terms if not term.factors), Constant(0.0))
    angle, is_free = phase.value + _QUARTER * (base.name == "cos"), phase.free  # of a sine
    needs_phase = False
    match moving:
        case [Term(Constant(frequency, True), (Factor(Variable(column), Constant(1, False)),) as factors)]:
            lowest, shift = lowest_alias(frequency, site.X[:, column])
            moving, angle = [Term(Constant(lowest, True), factors)], angle + shift
            # Far from zero, as in calendar years, a frequency that is slightly off would stand in for the phase.
            needs_phase = site.is_noisy and abs(site.X[:, column]).min() > _FAR * np.ptp(site.X[:, column])
            is_free |= bool(phase.value or shift or needs_phase)
        case []:
            return None
    quarters = round(angle / _QUARTER)
    is_plain = not needs_phase and abs(angle - quarters * _QUARTER) < _ROUNDING
    if not (is_free or (is_plain and (phase.value or count_free(argument)))):
        return None
    if moving[0].scale.value < 0:
        moving, angle, quarters = list(scaled(Sum(tuple(moving)), MINUS_ONE).terms), math.pi - angle, 2 - quarters
    if is_plain and WAVES[quarters % 2] in site.operators:
        sign = Constant((-1.0) ** (quarters // 2 * exponent.value))
        return Sum((Term(sign, (Factor(Call(WAVES[quarters % 2], (Sum(tuple(moving)),)), exponent),)),))
    name, flips = "sin" if "sin" in site.operators else "cos", site.rest.scale.value < 0 and exponent.value % 2 == 1
    angle = math.remainder(angle + math.pi * flips - _QUARTER * (name == "cos"), 2 * math.pi)
    call = Call(name, (Sum((*moving, Term(Constant(angle, is_free)))),))
    return Sum((Term(MINUS_ONE if flips else ONE, (Factor(call, exponent),)),))


def merged(whole: Sum) -> Sum:
    """With a·sin(u) + b·cos(u) as one wave."""
    terms = list(whole.terms)
    for sine in whole.terms:
        match sine:
            case Term(Constant(a, True), (Factor(Call("sin", (argument,)), Constant(1, False)),)):
                twin = (Factor(Call("cos", (argument,))),)
                if cosine := next((term for term in terms if term.factors == twin and term.scale.free), None):
                    phase = Term(Constant(math.atan2(cosine.scale.value, a), True))
                    factor = Factor(Call("sin", (total((*argument.terms, phase)),)))
                    terms[terms.index(sine)] = Term(Constant(math.hypot(a, cosine.scale.value), True), (factor,))
                    terms.remove(cosine)
    return Sum(tuple(terms))
