cimport cython
from libc.stdint cimport uint64_t

from .._random cimport Random
from ._fitter cimport Batch, Fitter
from ._grammar cimport Grammar
from ._model cimport Model
from ._terms cimport TermClimber
from ._tuning cimport Tuning

cdef enum:
    MAX_MOVES = 32

cdef class HoleOpener

# A move edits a compact model and returns its hole, a sum or a product. Or it returns NONE, with the model as it was.
ctypedef int (*MoveFunction)(HoleOpener opener, Model* model) noexcept nogil

cdef enum:  # what a move is for
    FROM_CONSTANT  # a climb, in a model that is just a constant
    FROM_MODEL  # a climb, in any other
    FOR_BLOCK  # a building block, in any model. The hole is a sum

cdef struct Move:
    MoveFunction function
    int purpose
    double odds


# The table of moves, and all that a move may look at.
@cython.final
cdef class HoleOpener:
    cdef Grammar grammar
    cdef const Tuning* tuning
    cdef Random* random
    cdef Fitter fitter  # a move may use it: `forward(model, batch)` and `weigh(model)` give the step's residuals
    cdef Batch batch  # the step's rows
    cdef const int* columns  # those that the climber sees
    cdef int visible  # their number
    cdef uint64_t links  # a bit for each operator that can be undone on y
    cdef int focus  # SUM or PRODUCT: the kind of hole that many steps go back to. A move may change it
    cdef int root  # the item that counts as the whole model: 0, or the argument of an outermost function
    cdef Move moves[MAX_MOVES]
    cdef int move_count

# Choose, or make, a hole in a compact model, which is then not compact.
cdef int open_hole(HoleOpener opener, Model* model, Batch batch, bint for_block) noexcept nogil
