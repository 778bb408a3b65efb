cimport cython

from .._kernels cimport OperatorSet
from .._random cimport Random
from ._linear cimport Basis

cdef enum:
    MAX_STAGES = 4
    AXES = 3  # two, and their product

cdef struct Stage:
    int operator  # its place in the scanner's operator set
    double k

# A row of the table in blocks.py.
cdef struct Block:
    int count
    Stage stages[MAX_STAGES]
    double odds, logarithmic
    bint has_width, is_wave

# z = shift + Σ slopes[j]·axis j. The axes are centred.
cdef struct Placement:
    double slopes[AXES]
    double shift
    double remainder  # the share of the basis's squared residual that the block would leave


# Finds where along its axes a block takes most off the residual of a least-squares problem.
@cython.final
cdef class Scanner:
    cdef OperatorSet operator_set
    cdef Basis basis
    cdef const double* weights  # the block's values join the basis times these
    cdef Random* random
    cdef double work
    cdef double[:, ::1] scratch, table
    cdef int sin, cos
    cdef int axes  # in use
    cdef double means[AXES]
    cdef double spreads[AXES]

    # Take the values as axis 0 or 1, and use none after it. False if they are constant or not finite.
    cdef bint set_axis(self, int axis, const double* values, bint logarithmic) noexcept nogil
    # Use the product of the two axes too. With `alone`, axis 1 serves only in it.
    cdef void cross_axes(self, bint alone) noexcept nogil
    # Only a wave may have several axes. It is sought among about `frequencies`, up to `max_cycles` over the rows.
    cdef Placement place(self, const Block* block, double frequencies, double max_cycles) noexcept nogil
    # A wave of these slopes, at its best shift.
    cdef Placement align(self, const Block* block, Placement wave) noexcept nogil
    # The frequency along axis 0 of a wave that the residual has as a factor, as its square shows; and its power.
    cdef double envelope(self, double frequencies, double max_cycles, double* power) noexcept nogil
    # The block's values, which last until the next call.
    cdef const double* evaluate(self, const Block* block, Placement placement) noexcept nogil

cdef Block compile_block(block, OperatorSet operator_set) except *
cdef double cycles_told_apart(double rows) noexcept nogil
