cimport cython
from libc.stdint cimport uint64_t

from .._core cimport Link
from .._random cimport Random
from .._vectors cimport Size
from ._linear cimport Basis
from ._model cimport Model
from ._terms cimport TermClimber
from ._tuning cimport Tuning

cdef enum:
    MAX_FACTORS = 384  # small formulas on the list
    MAX_MONOMIALS = 128  # those of them that multiply the others
    MAX_SCREEN_ROWS = 256
    KEYS = 2048  # slots for the keys of the listed formulas

# A candidate term: the product of two listed formulas, the first of them a monomial.
cdef struct Pair:
    int monomial
    int factor


# Tries all small terms at once, where a climb tries one at a time.
@cython.final
cdef class TermScreen:
    cdef TermClimber climber  # its terminals start the list, and its operators extend it
    cdef const Tuning* tuning
    cdef Random* random
    cdef Basis basis
    cdef Size length  # the rows
    cdef int count  # of the list
    cdef int monomials  # the list starts with so many
    cdef Link links[MAX_FACTORS]
    cdef double costs[MAX_FACTORS]
    cdef double handicaps[MAX_FACTORS]  # the factor on the squared residual that a cost is worth
    cdef uint64_t keys[KEYS]
    cdef double[:, ::1] values, logs, squares  # of each listed formula, `length` apart
    cdef double[:, ::1] scratch
    # For each pair, as a column of the linear problem:
    cdef double[:, ::1] least  # the square outside the basis that is only rounding
    cdef double[:, ::1] outside  # its square outside the first `projected` vectors of the basis
    cdef double[:, ::1] along  # its product with the residual
    cdef int projected

    # List small formulas of the climber's terminals, and set their pairs against the basis.
    cdef void prepare(self) noexcept nogil
    # The pair that would leave the least residual, for its cost. The basis may have grown since the last call.
    cdef Pair best(self) noexcept nogil
    cdef double cost(self, Pair pair) noexcept nogil
    # A pair's values, which last until the next call.
    cdef const double* evaluate(self, Pair pair) noexcept nogil
    # Add a pair to a model, without a parent.
    cdef int graft(self, Model* model, Pair pair) noexcept nogil
