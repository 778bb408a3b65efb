cimport cython

from .._random cimport Random
from ._model cimport Model
from ._scan cimport Block, Scanner
from ._terms cimport TermClimber
from ._tuning cimport Tuning

cdef enum:
    MAX_BLOCKS = 16

# A block, and whether its axis is a logarithm where it can be.
cdef struct Choice:
    int block
    bint logarithmic


# Finds one more term for a sum among the building blocks, as the climber does among all formulas.
@cython.final
cdef class BlockBuilder:
    cdef TermClimber climber  # its columns and subtrees are the axes, and its scorer has the linear problem
    cdef const Tuning* tuning
    cdef Random* random
    cdef Scanner scanner
    cdef Block blocks[MAX_BLOCKS]  # those that the chosen operators can write
    cdef double costs[MAX_BLOCKS]
    cdef int count
    cdef double total_odds
    cdef const double* values  # of the last term

    cdef Choice draw(self) noexcept nogil
    # Add the best of a few blocks to a model, without a parent. NONE if there is none.
    cdef int build(self, Model* model, double rows, Choice favourite, double loyalty) noexcept nogil
