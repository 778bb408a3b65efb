cimport cython
from libc.stdint cimport uint64_t

from .._random cimport Random
from ._fitter cimport Fitter, Window
from ._grammar cimport Grammar
from ._holes cimport Opener
from ._linear cimport MAX_TERMS, Basis
from ._model cimport Model
from ._terms cimport TermClimber

# What a column of the view stands for.
cdef struct Term:
    int item
    double unit  # of a constant outside the hole; 0 for a child of the hole
    int sign  # of a factor's values: 1, -1, or 0 if it has both

# The habits of an episode. No one set of them suits every law.
cdef struct Style:
    uint64_t operators  # a bit for each that is tried
    bint free_constants  # in new terms
    int focus  # see Opener
    int iterations
    double greed  # the chance of climbing for a further term in the same step
    double max_term  # cost


# One step of the search: opens a hole in a model, sees it as a linear problem, and climbs for terms to fill it.
@cython.final
cdef class Viewer:
    cdef Grammar grammar
    cdef Fitter fitter
    cdef Basis basis
    cdef TermClimber climber
    cdef Opener opener
    cdef Random* random
    cdef const double[::1] interest  # of each column, summed up
    cdef double[:, ::1] scratch
    cdef Term terms[MAX_TERMS]
    cdef int hole
    cdef double target  # the view's, squared
    cdef Style style

    # Change a compact model at random, perhaps with parts of the donor.
    # It is then neither tuned nor normal. False if nothing came of it.
    cdef bint step(self, Model* model, const Model* donor, Window window, double price) noexcept nogil
