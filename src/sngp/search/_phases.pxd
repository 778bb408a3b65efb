cimport cython

from .._core cimport Link
from ._catalogue cimport MAX_FORMULAS, Catalogue


# Finds the wave, with a sum of a few monomials for its phase, that the residual has most of.
@cython.final
cdef class PhaseFinder:
    cdef Catalogue catalogue
    cdef int sin, cos
    cdef Link halves[MAX_FORMULAS]  # of phases: a + k·b, on the catalogue's monomials
    cdef int count
    cdef double[:, ::1] waves  # the cosine of each half, and then its sine
    cdef double[:, ::1] scratch, sums

    # Add that wave to the catalogue, if sines are chosen.
    cdef void list_strongest(self) noexcept nogil
