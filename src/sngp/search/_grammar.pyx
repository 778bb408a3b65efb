"""The chosen operators and the simple numbers, laid out for the hot loops."""

import math
from functools import cache

import numpy as np

cimport cython
from libc.math cimport fabs, round

from .._kernels cimport Op, apply
from .._vectors cimport LANES

from ..operators import OPERATORS

_ARITHMETIC = "add sub mul div neg square cube sqrt".split()
_KNOWN = _ARITHMETIC + "cbrt pow powi exp log abs min max tan".split()  # as the enum in _grammar.pxd lists them
_SIMPLE = np.dtype(
    [("value", float), ("bits", float), ("numerator", np.intc), ("denominator", np.intc), ("pi_power", np.intc)],
    align=True,
)
_MAX_SMALL = 12  # the parts of a simple fraction
_MAX_WHOLE = 100  # a simple whole number, or its reciprocal
_POWERS_OF_TWO = (16, 32, 64)  # laws have these beside π too
_PI_BITS = (0, 3, 7)  # what π adds to a number's length, by its power
_PARITY_TRIALS = (0.01, 70)  # the range of the trial values
cdef double ROUNDING = 1e-15


@cache
def _simple_numbers():
    """Whole numbers, small fractions and their multiples of π and π², each the less likely the longer it is."""
    small, large = range(1, _MAX_SMALL + 1), range(_MAX_SMALL + 1, _MAX_WHOLE + 1)
    numbers = [(p, 1, 0) for p in large] + [(1, q, 0) for q in large]
    numbers += [(p, 1, 1) for p in large if p % 2 == 0 and p not in _POWERS_OF_TWO]  # whole cycles
    numbers += [(p, q, e) for p in small for q in small for e in (-2, -1, 0, 1, 2) if math.gcd(p, q) == 1]
    numbers += [(p, q, e) for n in _POWERS_OF_TWO for p, q in ((n, 1), (1, n)) for e in (-2, -1, 1, 2)]
    rows = [(p / q * math.pi**e, 1 + 2 * math.log2(p * q) + _PI_BITS[abs(e)], p, q, e) for p, q, e in numbers]
    return np.array(sorted(rows), _SIMPLE)


cdef int parity_of(const Op* op):
    """Of a user's operator, from trial values."""
    cdef double[::1] trials = np.geomspace(*_PARITY_TRIALS, 2 * LANES), plus = trials.copy(), minus = trials.copy()
    apply(op, &plus[0], &trials[0], &trials[0], 1, 2 * LANES)
    apply(op, &minus[0], &trials[0], &trials[0], -1, 2 * LANES)
    return np.array_equal(plus, minus) - np.array_equal(plus, np.negative(minus))


@cython.final
cdef class Grammar:
    def __cinit__(self, operators, bans, positive, int max_size, tuning):
        """`bans` lists (outer, inner) pairs of names."""
        cdef Trait* trait
        chosen = {operator.name: operator for operator in operators}
        table = {name: OPERATORS[name] for name in _KNOWN} | OPERATORS | chosen
        if len(table) > MAX_OPERATORS:
            raise ValueError(f"at most {MAX_OPERATORS - len(OPERATORS)} operators of your own can be used at once")
        place = {name: i for i, name in enumerate(table)}
        self.operator_set = OperatorSet(table.values())
        for name, operator in table.items():
            trait = &self.traits[<int>place[name]]
            trait.chosen, trait.arithmetic = name in chosen, name in _ARITHMETIC
            trait.arity, trait.scaled, trait.parity = operator.arity, operator.scaled, operator.parity
            trait.size, trait.cost = operator.forms.size, operator.cost
            trait.inverse = place.get(operator.inverse, -1)
            trait.odds = operator.odds if trait.chosen else 0
            trait.low = max(operator.domain[0], operator.reach[0])
            trait.high = min(operator.domain[1], operator.reach[1])
            if operator.function is not None and operator.arity == 1:
                trait.parity = parity_of(&self.operator_set.ops[<int>place[name]])
            trait.banned = sum([1 << place[inner] for outer, inner in set(bans) if outer == name])
        if "sub" in chosen:  # the search writes a difference as a sum, and a power as a product
            self.traits[ADD].odds = table["add"].odds
        if chosen.keys() & {"mul", "pow", "powi"}:
            self.traits[SQUARE].odds = table["square"].odds
        if chosen.keys() & {"pow", "powi"}:
            self.traits[DIV].odds = table["div"].odds
        self.simple = _simple_numbers()
        self.positive = np.asarray(positive, np.uint8)
        self.max_size = max_size
        self.tuning, self.tuning_table = tuning._asdict(), tuning

    cdef int place(self, double value) noexcept nogil:
        cdef int low = 0, high = self.simple.shape[0], middle
        while low < high:
            middle = (low + high) // 2
            if self.simple[middle].value < value:
                low = middle + 1
            else:
                high = middle
        return low

    cdef const Simple* recognise(self, double value) noexcept nogil:
        cdef int i = self.place(fabs(value) * (1 - ROUNDING))
        if i < self.simple.shape[0] and self.simple[i].value <= fabs(value) * (1 + ROUNDING):
            return &self.simple[i]
        return NULL

    cdef double writable_exponent(self, double exponent) noexcept nogil:
        if self.traits[POW].chosen:
            return exponent
        return round(2 * exponent) / 2 if self.traits[SQRT].chosen else round(exponent)
