from ._vectors cimport Kernel, Loops, Op, Size

# The loops of the instruction set in use.
cdef Loops loops

cdef class OperatorSet:
    cdef readonly tuple operators
    cdef int count
    cdef Op* ops  # in the order of `operators`
    cdef list _callbacks  # keeps the contexts of users' operators alive
    cpdef raise_pending(self)

# Zeroed rows of `length` doubles. Each row starts on a cache line.
cdef double[:, ::1] aligned(Size rows, Size length)
# The same without the zeros, for large scratch of which a quick fit uses little.
cdef double[:, ::1] unset(Size rows, Size length)


cdef inline void apply(const Op* op, double* out, const double* a, const double* b, double k, Size n) noexcept nogil:
    op.kernel(out, a, b, k, n, op.context)
