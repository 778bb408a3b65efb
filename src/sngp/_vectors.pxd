# The contract of the vector loops. Every length `n` is a whole number of vectors: a multiple of LANES.

cdef enum:
    LANES = 8

ctypedef Py_ssize_t Size

# out = f(a, k*b) for a binary operator and f(k*a) for a unary one. Built-in operators ignore `context`.
ctypedef void (*Kernel)(double* out, const double* a, const double* b, double k, Size n, void* context) noexcept nogil

cdef struct Loops:
    # Σ w·|a - y|
    double (*absolute_error)(const double* a, const double* y, const double* w, Size n) noexcept nogil
    double (*dot)(const double* a, const double* b, Size n) noexcept nogil
    # out[j] = a · rows[j]. It reads and writes `count` rounded up to a multiple of four.
    void (*dots)(double* out, const double* a, const double* rows, Size stride, Size count, Size n) noexcept nogil
    # Whether some value is NaN or not within low..high.
    bint (*outside)(const double* a, double low, double high, Size n) noexcept nogil
    void (*fill)(double* out, double k, Size n) noexcept nogil
    # out = k·a
    void (*scale)(double* out, const double* a, double k, Size n) noexcept nogil
    # out = a + k·b
    void (*add)(double* out, const double* a, const double* b, double k, Size n) noexcept nogil
    # out = k·a·b
    void (*multiply)(double* out, const double* a, const double* b, double k, Size n) noexcept nogil
    # out = k·a/b, and 0 where b is 0
    void (*divide)(double* out, const double* a, const double* b, double k, Size n) noexcept nogil
    # out = a^k; out is not a
    void (*power)(double* out, const double* a, double k, Size n) noexcept nogil
    # out = w·log|a|, and 0 where w is 0
    void (*weighted_log)(double* out, const double* a, const double* w, Size n) noexcept nogil
    # out[j] = Σ w·|a[j] - y|. Unlike those of separate calls, the sums overlap in the processor.
    void (*absolute_errors)(double* out, const double** a, Size count, const double* y, const double* w,
                            Size n) noexcept nogil


cdef inline Size padded(Size n) noexcept nogil:
    return (n + LANES - 1) & -LANES
