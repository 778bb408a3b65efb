cimport cython
from libc.stdint cimport uint64_t

from .._kernels cimport OperatorSet
from ._tuning cimport Tuning

# The operators whose algebra the search knows. They hold these places in every grammar, chosen or not.
cdef enum:
    ADD, SUB, MUL, DIV, NEG, SQUARE, CUBE, SQRT, CBRT, POW, POWI, EXP, LOG, ABS, MIN, MAX, TAN
    MAX_OPERATORS = 64

# An operator's row of the table; see operators.py.
cdef struct Trait:
    bint chosen
    bint arithmetic  # every episode tries it
    bint scaled
    int arity
    int size  # printed nodes
    int parity
    int inverse  # -1 if there is none
    double cost
    double odds
    double low  # the search keeps the first operand within these
    double high
    uint64_t banned  # the operators that may not stand inside this one

# A number worth writing exactly: numerator/denominator·π^pi_power.
cdef struct Simple:
    double value
    double bits  # -log2 of how likely a constant is to be this one
    int numerator
    int denominator
    int pi_power


# What the search may write, at what odds and prices, and what it knows of the columns. Read-only once built.
@cython.final
cdef class Grammar:
    cdef OperatorSet operator_set
    cdef Tuning tuning
    cdef object tuning_table  # the same as Python has it, with the moves' odds
    cdef Trait traits[MAX_OPERATORS]
    cdef const Simple[::1] simple  # positive, and rising
    cdef const unsigned char[::1] positive  # whether a column is above zero in every row
    cdef readonly int max_size

    # The place of the first simple number that is not below `value`.
    cdef int place(self, double value) noexcept nogil
    # The simple number equal to |value| but for rounding, or NULL.
    cdef const Simple* recognise(self, double value) noexcept nogil
    # The nearest exponent that the chosen operators can write.
    cdef double writable_exponent(self, double exponent) noexcept nogil
