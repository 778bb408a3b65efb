cimport cython

from .._vectors cimport Size

cdef enum:
    MAX_TERMS = 64  # columns of a least-squares problem, and free constants of a model
    PITCH = MAX_TERMS + 8  # of a matrix: room for the residual, and for `dots` to round up

cdef double UNRESOLVED, MIN_REMAINDER

ctypedef double Matrix[PITCH][PITCH]

# Factor a + damping·I, a symmetric with a unit diagonal, into lower·lowerᵀ. False unless it is positive definite.
cdef bint cholesky(const double (*a)[PITCH], double damping, int n, double (*lower)[PITCH]) noexcept nogil
# Solve lower·lowerᵀ·x = b in place.
cdef void solve(const double (*lower)[PITCH], int n, double* b) noexcept nogil


# Least squares, one column at a time: an orthonormal basis of the columns so far, and the residual.
@cython.final
cdef class Basis:
    cdef double[:, ::1] memory
    cdef double* column  # the next column, or a candidate, is written here. The residual and the basis follow it
    cdef double* residual
    cdef Size length
    cdef int count
    cdef double left  # |residual|²
    cdef Matrix triangle  # triangle[j][i] is column j along basis vector i
    cdef double along[PITCH]  # the target along each basis vector

    # Start anew. The caller then writes the target to `residual`.
    cdef void reset(self, Size length) noexcept nogil
    # Take `column` in. False if it is not finite or adds nothing.
    cdef bint add(self) noexcept nogil
    # The share of |residual|² that would be left if `column` were taken in.
    cdef double remainder(self) noexcept nogil
    cdef void coefficients(self, double* out) noexcept nogil
