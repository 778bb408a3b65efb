cimport cython

from .._random cimport Random
from ._fitter cimport Fitter, Window
from ._grammar cimport Grammar
from ._linear cimport MAX_TERMS, Basis
from ._model cimport Model
from ._terms cimport TermClimber

# What a column of the view stands for.
cdef struct Term:
    int item
    double unit  # of a constant outside the hole; 0 for a child of the hole
    int sign  # of a factor's values: 1, -1, or 0 if it has both


# One step of the search: opens a hole in a model, sees it as a linear problem, and climbs for terms to fill it.
@cython.final
cdef class Viewer:
    cdef Grammar grammar
    cdef Fitter fitter
    cdef Basis basis
    cdef TermClimber climber
    cdef Random* random
    cdef const double[::1] interest  # of each column, summed up
    cdef double[:, ::1] scratch
    cdef Term terms[MAX_TERMS]
    cdef int hole

    # Change a compact model at random. It is then neither tuned nor normal. False if nothing came of it.
    cdef bint step(self, Model* model, Window window, int iterations) noexcept nogil
