cimport cython
from libc.stdint cimport uint64_t

from .._core cimport Link
from .._random cimport Random
from .._vectors cimport Size
from ._terms cimport TermClimber
from ._tuning cimport Tuning

cdef enum:
    MAX_FORMULAS = 384
    MAX_MONOMIALS = 96
    MAX_CATALOGUE_ROWS = 96
    TABLE_ROWS = MAX_FORMULAS + 4  # of a table with a row for each formula: `dots` reads past the last
    KEYS = 2048  # slots for the formulas' fingerprints


# Small formulas of a climber's terminals, with their values on its rows. All are finite.
# It starts with the terminals, in their order. A later formula is a link on earlier ones.
@cython.final
cdef class Catalogue:
    cdef TermClimber climber
    cdef const Tuning* tuning
    cdef Random* random
    cdef Size length  # the rows
    cdef int count
    cdef int monomials  # the first so many formulas
    cdef Link links[MAX_FORMULAS]
    cdef double costs[MAX_FORMULAS]
    cdef uint64_t keys[KEYS]
    cdef double[:, ::1] memory

    # Start anew, with about so many monomials, the smallest first. Unless they are `plain`, they may divide.
    cdef void list_monomials(self, int most, bint plain) noexcept nogil
    # Go on with every chosen function of every column.
    cdef void list_functions(self) noexcept nogil
    # Go on with about so many random functions and sums of the formulas so far.
    cdef void list_compounds(self, int more) noexcept nogil
    # The place of a new formula. NONE if there is no room, if it repeats one, or if it has no value on some row.
    cdef int append(self, Link link, bint even_if_known) noexcept nogil


cdef inline double* values_of(Catalogue catalogue, int i) noexcept nogil:
    return &catalogue.memory[0, 0] + i * catalogue.length
