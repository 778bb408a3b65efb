"""The outer layers of a law: the part of it that is already certain, and the function around the rest."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from .._program import Program
from ..curves import terms
from ..curves.terms import Factor, Sum, Term
from ..formula import graph
from ..nodes import Constant, Node
from ..operators import OPERATORS

_NEAR = 0.12  # of a number: within this, it may be a whole number or a half
_SAME = 0.02  # and within this, two others agree
_LARGEST_SIMPLE = 4
_LEAST_VOTES = (0.15, 0.8)  # the share of the formulas that must agree on a part is drawn between these
_ONLY_SIMPLE, _DOUBT_ONE, _WITH_NUMBER = 0.6, 0.25, 0.3  # chances, in drawing a sum
_MAX_TERMS = 64  # of a formula that is multiplied out
_LARGEST_EXPONENT = 60
_SLACK = 1.001  # on the range of a sine, since the layers above it are not exact


def _of_sine(undo: Callable[[np.ndarray], np.ndarray]) -> Callable[[np.ndarray], np.ndarray]:
    return lambda y: np.where(abs(y) < _SLACK, undo(y.clip(-1, 1)), np.nan)


#: From a function's values to its argument's. They are NaN where it has no such value.
_UNDO: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "sqrt": lambda y: np.where(y >= 0, y * y, np.nan),
    "log": lambda y: np.where(abs(y) < _LARGEST_EXPONENT, np.exp(y), np.nan),
    "exp": np.log,
    "sin": _of_sine(np.arcsin),
    "cos": _of_sine(np.arccos),
}


class Layer(NamedTuple):
    """y = operator(known, inside), or a function of the inside alone."""

    operator: str
    known: tuple[Node, ...] = ()

    @np.errstate(all="ignore")
    def undone(self, y: np.ndarray, X: np.ndarray) -> np.ndarray:
        """The values that the inside must have."""
        if not self.known:
            return _UNDO[self.operator](y)
        known = Program(self.known)(X)
        if self.operator == "add":
            return y - known
        return y / known if self.operator == "mul" else known / y

    def around(self, inside: Sequence[Node]) -> list[Node]:
        if self.operator in ("sqrt", "log"):  # an inside that is nearly right may dip below zero
            inside = graph.applied(OPERATORS["abs"], inside)
        return graph.applied(OPERATORS[self.operator], *([self.known] if self.known else []), inside)


RECIPROCAL, NEGATIVE = Layer("div", (Constant(1.0),)), Layer("mul", (Constant(-1.0),))
#: What may stand around the rest of a law.
FUNCTIONS = ((), (RECIPROCAL,), (RECIPROCAL, Layer("sqrt")), *((Layer(name),) for name in _UNDO))


class Consensus:
    """The terms and the factors on which a front's formulas agree. A part with a fitted number inside is never
    certain."""

    def __init__(self, formulas: Sequence[Sequence[Node]], y: np.ndarray) -> None:
        """The best formula comes last."""
        wholes = [terms.read(nodes) for nodes in formulas]
        self.terms = _votes([_multiplied_out(whole) for whole in wholes])
        self.median = float(np.median(y))
        self.factors = _votes([_factors(whole) for whole in wholes])

    def a_sum(self, rng: np.random.Generator) -> Layer:
        """Some terms that may be certain."""
        only_simple, with_number = rng.random(2) < (_ONLY_SIMPLE, _WITH_NUMBER)
        found = [Term(_nearest_simple(value), factors) for factors, value in _drawn(self.terms, rng)]
        if only_simple:
            found = [term for term in found if not term.scale.free]
        if not with_number:
            found = [term for term in found if term.factors]
        if not found:  # a y with heavy tails may lie about a number
            return Layer("add", (Constant(self.median, True),))
        return Layer("add", tuple(terms.written(Sum(tuple(found)), OPERATORS)))

    def a_product(self, rng: np.random.Generator) -> Layer | None:
        """Some factors that may be certain."""
        exponents = {base: _nearest_simple(value) for (base,), value in _drawn(self.factors, rng)}
        found = [Factor(factor.base, exponent) for factor, exponent in exponents.items() if not exponent.free]
        return Layer("mul", tuple(terms.written(terms.alone(*found), OPERATORS))) if found else None


Key = tuple[Factor, ...]


def _votes(formulas: Sequence[Mapping[Key, float]]) -> dict[Key, tuple[float, float]]:
    """For each part, its number in the best formula that has it, and the share of the formulas that agree."""
    numbers = {key: value for parts in formulas for key, value in parts.items() if not terms.count_free(key)}
    return {
        key: (value, float(np.mean([_agree(parts.get(key, 0), value) for parts in formulas])))
        for key, value in numbers.items()
    }


def _agree(a: float, b: float) -> bool:
    return _nearest_simple(a) == _nearest_simple(b) or math.isclose(a, b, rel_tol=_SAME)


def _drawn(votes: Mapping[Key, tuple[float, float]], rng: np.random.Generator) -> list[tuple[Key, float]]:
    least = rng.uniform(*_LEAST_VOTES)
    found = [(key, value) for key, (value, share) in votes.items() if share >= least]
    if found and rng.random() < _DOUBT_ONE:
        del found[rng.integers(len(found))]
    return found


def _nearest_simple(value: float) -> Constant:
    """A whole number or a half that is near, or else the value as a free constant."""
    simple = round(2 * value) / 2 if abs(value) < _LARGEST_SIMPLE + _NEAR else 0
    is_near = simple and abs(value - simple) < _NEAR * min(abs(simple), 1)
    return Constant(simple) if is_near else Constant(value, True)


def _multiplied_out(whole: Sum) -> dict[Key, float]:
    found = defaultdict[Key, float](float)
    for scale, factors in islice(_expanded(whole), _MAX_TERMS):
        found[tuple(sorted(factors, key=repr))] += scale.value
    return found


def _expanded(whole: Sum) -> Iterator[Term]:
    for scale, factors in whole.terms:
        choices = [
            list(_expanded(base)) if isinstance(base, Sum) and exponent == terms.ONE else [Term(terms.ONE, (factor,))]
            for factor in factors
            for base, exponent in [factor]
        ]
        yield from (terms.product(Term(scale), *chosen) for chosen in product(*choices))


def _factors(whole: Sum) -> dict[Key, float]:
    return {(Factor(base),): exponent.value for base, exponent in terms.as_term(whole).factors}
