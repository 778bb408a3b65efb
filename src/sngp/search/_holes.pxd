cimport cython
from libc.stdint cimport uint64_t

from .._random cimport Random
from ._grammar cimport Grammar
from ._model cimport Model
from ._terms cimport TermClimber


@cython.final
cdef class Opener:
    cdef Grammar grammar
    cdef Random* random
    cdef const int* columns  # those that the climber sees
    cdef int visible, rows
    cdef uint64_t links  # a bit for each operator that can be undone on y
    cdef int focus  # SUM or PRODUCT: the kind of hole that many steps go back to

# Choose, or make, a hole in a compact model, which is then not compact.
cdef int open_hole(Opener opener, Model* model) noexcept nogil
