cimport cython
from libc.stdint cimport uint64_t

from .._random cimport Random
from ._builder cimport BlockBuilder, Choice
from ._fitter cimport Batch, Fitter
from ._grammar cimport Grammar
from ._linear cimport MAX_TERMS, Basis
from ._model cimport Model
from ._moves cimport HoleOpener
from ._screen cimport TermScreen
from ._terms cimport TermClimber
from ._tuning cimport Tuning

# What a column of the linear problem solves for.
cdef struct Unknown:
    int item  # whose constant it is; NONE for the logarithm of a product's scale
    double unit  # of a change to a constant outside the hole; 0 for a child of the hole
    int sign  # of a factor's values: 1, -1, or 0 if it has both

# What an episode has drawn for all its steps.
cdef struct StepOptions:
    uint64_t operators  # a bit for each that is tried
    bint real_constants  # in new terms
    int focus  # see HoleOpener. A step may change it
    int iterations  # of a climb, on average
    double blocks  # the chance that a step's new terms are building blocks, and not climbed for
    double screens  # or else, that they come from the screen
    Choice favourite  # among the blocks: a curve mostly repeats one
    double loyalty  # the chance that a step tries no other
    bint is_stuck  # the last step gained nothing. A wrong block must then be replaced, rather than another added
    double further_term  # the chance of climbing again in the same step
    double max_term_cost


# One step of the search: opens a hole in a model, sees it as a linear problem, and climbs for terms to fill it.
@cython.final
cdef class LinearisedStep:
    cdef Grammar grammar
    cdef const Tuning* tuning
    cdef Fitter fitter
    cdef Basis basis
    cdef TermClimber climber
    cdef TermScreen screen
    cdef BlockBuilder builder
    cdef HoleOpener opener
    cdef Random* random
    cdef const double[::1] interest  # of each column, summed up
    cdef double[:, ::1] scratch
    cdef Unknown unknowns[MAX_TERMS]  # one for each column of the basis
    cdef int hole
    cdef bint for_block  # see StepOptions.blocks
    cdef StepOptions options

    # Change a compact model at random, perhaps with parts of the donor.
    # It is then neither tuned nor normal. False if nothing came of it.
    cdef bint take(self, Model* model, const Model* donor, Batch batch, double parsimony) noexcept nogil
