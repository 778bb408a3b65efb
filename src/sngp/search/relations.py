"""Polynomial equations between y and the columns, which exact rows give away without a search.

A ratio P/Q obeys Q·y - P = 0, and a sum with a square root obeys a quadratic in y. Set the monomials of the columns and
of y side by side, by rising degree. The first that depends on those before it ends the shortest such equation, and one
QR factorisation finds it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations_with_replacement, count, islice

import numpy as np

from ..curves import terms
from ..curves.terms import Factor, Sum, Term
from ..nodes import Constant, Node, Variable
from ..operators import OPERATORS

SPARE_ROWS = 6  # beyond the monomials: with fewer, a monomial may depend on the others by chance
_DEPENDENT = 1e-11  # of a monomial's length is left outside the earlier ones
_CLIFF = 1e-4  # of what was left of any earlier one. A ratio that only imitates a smooth curve gets there by degrees
_NEGLIGIBLE = 1e-7  # of the largest coefficient
_MAX_TERMS = 32
_MONOMIALS_TO_A_FURTHER_ROW = 4  # where the table has more than the spare ones
_CACHED_POWERS = 64  # tables of exponents. Their lengths follow the work, so a long process meets ever new ones


@np.errstate(all="ignore")
def relation(X: np.ndarray, y: np.ndarray, degree: int, monomials: int) -> list[Sum] | None:
    """The polynomials that multiply 1, y, y², ... up to `degree`, in an equation among so many monomials."""
    powers = _powers(X.shape[1], degree, monomials)
    rows = len(powers) + len(powers) // _MONOMIALS_TO_A_FURTHER_ROW + SPARE_ROWS
    values = np.column_stack([X[:rows], y[:rows]])
    units = np.median(abs(values), axis=0)
    table = _table(values / units, powers)
    table /= abs(table).max(axis=1, keepdims=True)  # so that no few rows hold all the length
    lengths = np.linalg.norm(table, axis=0)
    if not np.isfinite(table := table / lengths).all():
        return None
    triangle = np.asarray(np.linalg.qr(table, mode="r"))
    left = abs(np.diagonal(triangle))
    last = int(np.argmax(left < _DEPENDENT))
    if not last or left[last] > _CLIFF * left[:last].min():
        return None
    coefficients = np.append(np.linalg.solve(triangle[:last, :last], -triangle[:last, last]), 1)
    used = np.flatnonzero(abs(coefficients) > _NEGLIGIBLE * abs(coefficients).max())
    coefficients = coefficients[used] / lengths[used] / np.prod(units ** powers[used], axis=1)
    if len(used) > _MAX_TERMS or not np.isfinite(coefficients := coefficients / coefficients[-1]).all():
        return None
    found: list[list[Term]] = [[] for _ in range(powers[used, -1].max() + 1)]
    for coefficient, (*exponents, of_y) in zip(coefficients.tolist(), powers[used].tolist(), strict=True):
        factors = tuple(Factor(Variable(column), Constant(float(k))) for column, k in enumerate(exponents) if k)
        found[of_y].append(Term(Constant(coefficient, True), factors))
    return [Sum(tuple(polynomial) or (Term(Constant(0.0)),)) for polynomial in found]


def quotient(above: Sum, below: Sum, scale: float) -> list[Node]:
    top = terms.as_term(terms.scaled(above, Constant(scale)))
    return terms.written(Sum((terms.product(top, terms.inverse(terms.as_term(below))),)), OPERATORS)


@lru_cache(maxsize=_CACHED_POWERS)
def _powers(width: int, degree: int, monomials: int) -> np.ndarray:
    """A row of exponents for each monomial. The last is that of y."""

    def by_degree() -> Iterator[list[int]]:
        for total in count():
            for of_y in range(min(degree, total) + 1):
                for columns in map(Counter, combinations_with_replacement(range(width), total - of_y)):
                    yield [*(columns[column] for column in range(width)), of_y]

    return np.array(list(islice(by_degree(), monomials)))


def _table(values: np.ndarray, powers: np.ndarray) -> np.ndarray:
    table = np.ones((len(powers), len(values)))
    for column, exponents in zip(values.T, powers.T, strict=True):
        table *= np.vander(column, exponents.max() + 1, increasing=True).T[exponents]
    return table.T
