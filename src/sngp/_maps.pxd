# Loops that apply a function to each row. `out` may be an operand, but may not overlap one otherwise.
#
# They are macros since Cython cannot write a pragma. Without these, clang runs scalar code when `out` is an operand,
# and gcc unrolls a short loop in place of vectorising it.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from ._vectors cimport Size

cdef extern from *:
    """
    #if defined(__clang__)
    #define VECTORISED _Pragma("clang loop vectorize(assume_safety)")
    #elif defined(_MSC_VER)
    #define VECTORISED __pragma(loop(ivdep))
    #else
    #define VECTORISED _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
    #endif
    #define FOR_ROWS(n) Py_ssize_t row, rows = (n); VECTORISED for (row = 0; row < rows; row++)
    #define map_one(f, out, a, k, n) do { FOR_ROWS(n) (out)[row] = f((k) * (a)[row]); } while (0)
    #define map_two(f, out, a, b, k, n) do { FOR_ROWS(n) (out)[row] = f((a)[row], (b)[row], k); } while (0)
    """
    # out = f(k·a)
    void map_one(double (*f)(double) noexcept nogil, double* out, const double* a, double k, Size n) nogil
    # out = f(a, b, k)
    void map_two(double (*f)(double, double, double) noexcept nogil, double* out, const double* a, const double* b,
                 double k, Size n) nogil
    # out = f(a, b, choice)
    void map_choice "map_two"(double (*f)(double, double, Size) noexcept nogil, double* out, const double* a,
                              const double* b, Size choice, Size n) nogil


cdef inline uint64_t bits_of(double x) noexcept nogil:
    cdef uint64_t bits = 0
    memcpy(&bits, &x, sizeof(x))
    return bits


cdef inline double from_bits(uint64_t bits) noexcept nogil:
    cdef double x = 0
    memcpy(&x, &bits, sizeof(x))
    return x
