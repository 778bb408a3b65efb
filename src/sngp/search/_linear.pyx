"""Small dense linear algebra, without the GIL and without allocation."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, sqrt

from .._kernels cimport loops, unset
from .._vectors cimport LANES

# Shares of a column's square that are left outside the basis.
cdef double CANCELLED = 1e-4  # below this, one pass of Gram-Schmidt has lost digits
cdef double DEPENDENT = 1e-22  # below this, the column adds nothing
UNRESOLVED = 1e-11  # likewise in `remainder`, which subtracts squares and so has half the digits
MIN_REMAINDER = 1e-9  # of the residual's square. Below it lies rounding, and the cheaper term should win


cdef bint cholesky(const double (*a)[PITCH], double damping, int n, double (*lower)[PITCH]) noexcept nogil:
    """The diagonal of `lower` holds reciprocals."""
    cdef int i, j, m
    cdef double total
    for i in range(n):
        for j in range(i + 1):
            total = a[i][j]
            for m in range(j):
                total -= lower[i][m] * lower[j][m]
            if j < i:
                lower[i][j] = total * lower[j][j]
            elif total + damping > 0:
                lower[i][i] = 1 / sqrt(total + damping)
            else:
                return False
    return True


cdef void solve(const double (*lower)[PITCH], int n, double* b) noexcept nogil:
    cdef int i, j
    cdef double total
    for i in range(n):
        total = b[i]
        for j in range(i):
            total -= lower[i][j] * b[j]
        b[i] = total * lower[i][i]
    for i in range(n - 1, -1, -1):
        b[i] *= lower[i][i]
        for j in range(i):
            b[j] -= lower[i][j] * b[i]


@cython.final
cdef class Basis:
    def __cinit__(self, Size max_length):
        self.memory = unset(PITCH, max_length)
        self.column = &self.memory[0, 0]

    cdef void reset(self, Size length) noexcept nogil:
        self.length, self.count = length, 0
        self.residual = self.column + length

    cdef bint add(self) noexcept nogil:
        cdef Size n = self.length
        cdef double* vectors = self.column + 2 * n
        cdef double* newest = vectors + self.count * n
        cdef double[PITCH] parts
        cdef double whole = loops.dot(self.column, self.column, n), rest = whole, before
        cdef int i, _
        if self.count == MAX_TERMS or not 0 < whole < INFINITY:
            return False
        for i in range(self.count):
            self.triangle[self.count][i] = 0
        for _ in range(2):  # Gram-Schmidt, once more where much has cancelled
            loops.dots(parts, self.column, vectors, n, self.count, n)
            for i in range(self.count):
                loops.add(self.column, self.column, vectors + i * n, -parts[i], n)
                self.triangle[self.count][i] += parts[i]
            before, rest = rest, loops.dot(self.column, self.column, n)
            if rest > CANCELLED * before:
                break
        if not rest > DEPENDENT * whole:
            return False
        self.triangle[self.count][self.count] = sqrt(rest)
        loops.scale(newest, self.column, 1 / sqrt(rest), n)
        self.along[self.count] = loops.dot(newest, self.residual, n)
        loops.add(self.residual, self.residual, newest, -self.along[self.count], n)
        self.left = loops.dot(self.residual, self.residual, n)
        self.count += 1
        return True

    cdef double remainder(self) noexcept nogil:
        cdef double[PITCH] parts  # |column|², column · residual, then the column along each basis vector
        cdef int i
        loops.dots(parts, self.column, self.column, self.length, self.count + 2, self.length)
        cdef double rest = parts[0]
        for i in range(2, self.count + 2):
            rest -= parts[i] * parts[i]
        if not parts[0] < INFINITY:
            return INFINITY
        if not rest > UNRESOLVED * parts[0]:
            return 1
        return max(1 - parts[1] / rest * parts[1] / self.left, MIN_REMAINDER)

    cdef void coefficients(self, double* out) noexcept nogil:
        cdef int i, j
        for i in range(self.count - 1, -1, -1):
            out[i] = self.along[i]
            for j in range(i + 1, self.count):
                out[i] -= self.triangle[j][i] * out[j]
            out[i] /= self.triangle[i][i]


# For the tests

def damped_solution(a, double damping, b):
    """The solution of (a + damping·I)·x = b, or None if `cholesky` refuses the matrix."""
    cdef Matrix matrix = np.pad(a, (0, PITCH - len(b))), lower
    cdef double[PITCH] x = np.pad(b, (0, PITCH - len(b)))
    if not cholesky(matrix, damping, len(b), lower):
        return None
    solve(lower, len(b), x)
    return np.array(x)[:len(b)]


def least_squares(const double[:, ::1] columns, const double[::1] target):
    """For each column in turn, its `remainder` and whether a Basis took it; and the coefficients of those it took."""
    cdef Size n = target.shape[0]
    if n == 0 or n % LANES or columns.shape[1] != n:
        raise ValueError("the columns and the target must have one length, in whole vectors")
    cdef Basis basis = Basis(n)
    cdef double[PITCH] found
    basis.reset(n)
    loops.scale(basis.residual, &target[0], 1, n)
    basis.left = loops.dot(basis.residual, basis.residual, n)
    steps = []
    for j in range(columns.shape[0]):
        loops.scale(basis.column, &columns[j, 0], 1, n)
        steps.append((basis.remainder(), basis.add()))
    basis.coefficients(found)
    return steps, [found[j] for j in range(basis.count)]
