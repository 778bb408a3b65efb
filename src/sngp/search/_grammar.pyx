"""The chosen operators and the simple numbers, laid out for the hot loops."""

import math
from functools import cache

import numpy as np

cimport cython
from libc.math cimport fabs, round

from .._kernels cimport Op, apply
from .._vectors cimport LANES

from ..operators import OPERATORS

_KNOWN = "add sub mul div neg square cube sqrt cbrt pow powi exp log abs min max tan".split()
_SIMPLE = np.dtype(
    [("value", float), ("bits", float), ("numerator", np.intc), ("denominator", np.intc), ("pi_power", np.intc)],
    align=True,
)


@cache
def _simple_numbers():
    """Whole numbers, small fractions and their multiples of π and π², each the less likely the longer it is."""
    numbers = [(p, 1, 0) for p in range(13, 101)] + [(1, q, 0) for q in range(13, 101)]
    numbers += [(p, q, e) for p in range(1, 13) for q in range(1, 13) for e in (-2, -1, 0, 1, 2) if math.gcd(p, q) == 1]
    numbers += [(p, q, e) for n in (16, 32, 64) for p, q in ((n, 1), (1, n)) for e in (-2, -1, 1, 2)]
    rows = [(p / q * math.pi**e, 1 + 2 * math.log2(p * q) + (0, 3, 7)[abs(e)], p, q, e) for p, q, e in numbers]
    return np.array(sorted(rows), _SIMPLE)


cdef int parity_of(const Op* op):
    """Of a user's operator, from trial values."""
    cdef double[::1] trials = np.geomspace(0.01, 70, 2 * LANES), plus = trials.copy(), minus = trials.copy()
    apply(op, &plus[0], &trials[0], &trials[0], 1, 2 * LANES)
    apply(op, &minus[0], &trials[0], &trials[0], -1, 2 * LANES)
    return np.array_equal(plus, minus) - np.array_equal(plus, np.negative(minus))


@cython.final
cdef class Grammar:
    def __cinit__(self, operators, bans, positive, int max_size):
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
            trait.chosen, trait.scaled, trait.arity = name in chosen, operator.scaled, operator.arity
            trait.parity, trait.inverse = operator.parity, place.get(operator.inverse, -1)
            trait.cost, trait.odds = operator.cost, operator.odds * trait.chosen
            trait.low = max(operator.domain[0], operator.reach[0])
            trait.high = min(operator.domain[1], operator.reach[1])
            trait.size = operator.forms.size
            if operator.function is not None and operator.arity == 1:
                trait.parity = parity_of(&self.operator_set.ops[<int>place[name]])
            trait.banned = sum([1 << place[inner] for outer, inner in set(bans) if outer == name])
        if "sub" in chosen:  # the search writes a difference as a sum, and a power as a product
            self.traits[ADD].odds = table["add"].odds
        if chosen.keys() & {"mul", "pow", "powi"}:
            self.traits[SQUARE].odds = table["square"].odds
        if chosen.keys() & {"pow", "powi"}:
            self.traits[DIV].odds = table["div"].odds
        self.simple, self.positive, self.max_size = _simple_numbers(), np.asarray(positive, np.uint8), max_size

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
        cdef int i = self.place(fabs(value) * (1 - 1e-15))
        if i < self.simple.shape[0] and self.simple[i].value <= fabs(value) * (1 + 1e-15):
            return &self.simple[i]
        return NULL

    cdef double writable_exponent(self, double exponent) noexcept nogil:
        if self.traits[POW].chosen:
            return exponent
        return round(2 * exponent) / 2 if self.traits[SQRT].chosen else round(exponent)
