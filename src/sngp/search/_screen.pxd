cimport cython

from ._catalogue cimport MAX_FORMULAS, Catalogue
from ._linear cimport Basis
from ._model cimport Model
from ._phases cimport PhaseFinder
from ._terms cimport TermScorer

# A candidate term: the product of two formulas of the catalogue.
cdef struct Pair:
    int monomial
    int factor


# Tries all small terms at once, where a climb tries one at a time.
@cython.final
cdef class TermScreen:
    cdef Catalogue catalogue
    cdef PhaseFinder phases
    cdef TermScorer scorer  # the climber's, which has the linear problem
    cdef Basis basis
    cdef int multipliers  # the monomials that the factors are paired with
    cdef const double* factors  # the catalogue's values or, in a product, their weighted logarithms
    cdef double handicaps[MAX_FORMULAS]  # the factor on the squared residual that a formula's cost is worth
    cdef double[:, ::1] logs, squares, scratch
    # For each pair, as a column of the linear problem:
    cdef double[:, ::1] outside  # its square outside the first `projected` vectors of the basis
    cdef double[:, ::1] least  # the most of that which is only rounding
    cdef double[:, ::1] along  # its product with the residual
    cdef int projected

    # Draw a catalogue, and set its pairs against the basis.
    cdef void prepare(self) noexcept nogil
    # The pair that would leave the least residual, for its cost; or NONE twice. The basis may have grown meanwhile.
    cdef Pair best(self) noexcept nogil
    cdef double cost(self, Pair pair) noexcept nogil
    # A pair's values, which last until the next call.
    cdef const double* evaluate(self, Pair pair) noexcept nogil
    # Add a pair to a model, without a parent.
    cdef int graft(self, Model* model, Pair pair) noexcept nogil
