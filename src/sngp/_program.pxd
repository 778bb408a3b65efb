from ._kernels cimport OperatorSet
from ._vectors cimport Size

cdef enum:  # the columns of `steps`; LOAD reads the column A, and LOOK_UP too, for the table that starts at B
    OP, OUT, A, B

cdef enum:  # steps that are no operator
    LOAD = -1
    LOOK_UP = -2

cdef class Program:
    cdef OperatorSet operators
    cdef int[:, ::1] steps
    cdef double[::1] constants  # they own the first slots
    cdef double[::1] tables  # of the constants that vary, one after the other
    cdef int[::1] outputs  # their slots
    cdef int slots, columns
    cdef bint root_only
    cpdef tuple checked(self, X)
    cdef bint run(self, const Py_buffer* rows, double* values, Size start, Size end, bint* finite) noexcept nogil
