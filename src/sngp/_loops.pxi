# The kernels. The compiler vectorises them, once for each instruction set; _vectors.pxd is their contract.

from libc.math cimport (
    acos, asin, atan, cbrt, cos, cosh, erf, exp, fabs, floor, log, log10, pow, sin, sinh, sqrt, tan, tanh,
)

from ._vectors cimport LANES, Loops, Size

cdef extern from *:
    """
    #if defined(SNGP_LIBMVEC) && !defined(__clang__)
    #define SNGP_SIMD __attribute__((simd("notinbranch"))) double
    SNGP_SIMD sin(double); SNGP_SIMD cos(double); SNGP_SIMD exp(double); SNGP_SIMD log(double);
    SNGP_SIMD pow(double, double);
    #if SNGP_LIBMVEC >= 35
    SNGP_SIMD tan(double); SNGP_SIMD tanh(double); SNGP_SIMD cbrt(double);
    SNGP_SIMD asin(double); SNGP_SIMD acos(double); SNGP_SIMD atan(double);
    #endif
    #endif
    """

ctypedef const double* In


cdef inline Size whole(Size n) noexcept nogil:
    """Tells the compiler that a loop needs no scalar tail."""
    return n & -LANES


cdef inline double absolute_error(In a, In y, In w, Size n) noexcept nogil:
    cdef double total = 0
    for i in range(whole(n)):
        total += w[i] * fabs(a[i] - y[i])
    return total


cdef void absolute_errors(double* out, In* a, Size count, In y, In w, Size n) noexcept nogil:
    for j in range(count):
        out[j] = absolute_error(a[j], y, w, LANES) if n == LANES else absolute_error(a[j], y, w, n)


cdef double dot(In a, In b, Size n) noexcept nogil:
    cdef double total = 0
    for i in range(whole(n)):
        total += a[i] * b[i]
    return total


cdef void dots(double* out, In a, In rows, Size stride, Size count, Size n) noexcept nogil:
    cdef double s0, s1, s2, s3
    cdef Size i, j
    for j in range(0, count, 4):
        s0 = s1 = s2 = s3 = 0
        for i in range(whole(n)):
            s0 += a[i] * rows[i]
            s1 += a[i] * rows[i + stride]
            s2 += a[i] * rows[i + 2 * stride]
            s3 += a[i] * rows[i + 3 * stride]
        out[j], out[j + 1], out[j + 2], out[j + 3] = s0, s1, s2, s3
        rows += 4 * stride


cdef bint outside(In a, double low, double high, Size n) noexcept nogil:
    cdef Size inside = 0
    for i in range(whole(n)):
        inside += (a[i] >= low) & (a[i] <= high)
    return inside != n


cdef void fill(double* out, double k, Size n) noexcept nogil:
    for i in range(whole(n)):
        out[i] = k


cdef void scale(double* out, In a, double k, Size n) noexcept nogil:
    for i in range(whole(n)):
        out[i] = k * a[i]


cdef void add(double* out, In a, In b, double k, Size n) noexcept nogil:
    for i in range(whole(n)):
        out[i] = a[i] + k * b[i]


cdef void multiply(double* out, In a, In b, double k, Size n) noexcept nogil:
    for i in range(whole(n)):
        out[i] = a[i] * (k * b[i])


cdef inline void divide_or(double* out, In a, In b, double k, double at_zero, Size n) noexcept nogil:
    cdef double quotient
    for i in range(whole(n)):
        quotient = k * a[i] / b[i]
        out[i] = quotient if b[i] != 0 else at_zero


cdef void divide(double* out, In a, In b, double k, Size n) noexcept nogil:
    divide_or(out, a, b, k, 0, n)


cdef void power(double* out, In a, double k, Size n) noexcept nogil:
    """Small multiples of a half go by roots and products, and other fractions by a logarithm. Both are several times
    quicker than pow. The logarithm costs about as many last digits as the result's exponent has."""
    cdef int halves, _
    if not (fabs(k) <= 8 and 2 * k == floor(2 * k)):
        if fabs(k) <= 16 and k != floor(k):
            each(log, out, a, 1, n)
            each(exp, out, out, k, n)
        else:
            for i in range(whole(n)):
                out[i] = pow(a[i], k)
        return
    halves = <int>fabs(2 * k)
    if halves % 2:
        for i in range(whole(n)):
            out[i] = sqrt(a[i])
    elif halves >= 4:
        multiply(out, a, a, 1, n)
        halves -= 4
    else:
        fill(out, 1, n)
    for _ in range(halves // 2):
        multiply(out, out, a, 1, n)
    if k < 0:
        for i in range(whole(n)):
            out[i] = 1 / out[i]


cdef void weighted_log(double* out, In a, In w, Size n) noexcept nogil:
    cdef double size
    for i in range(whole(n)):
        size = fabs(a[i])
        out[i] = w[i] * log(size if w[i] != 0 else 1)


cdef Loops loops = Loops(absolute_error, dot, dots, outside, fill, scale, add, multiply, divide, power, weighted_log,
                         absolute_errors)


cdef void op_add(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    add(out, a, b, k, n)


cdef void op_sub(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    add(out, a, b, -k, n)


cdef void op_mul(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    multiply(out, a, b, k, n)


cdef void op_div(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    for i in range(whole(n)):
        out[i] = a[i] / (k * b[i])


cdef void op_pdiv(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    divide_or(out, a, b, 1 if k == 1 else 1 / k, 1, n)


cdef void op_neg(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    scale(out, a, -k, n)


cdef void op_square(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    multiply(out, a, a, k * k, n)


cdef void op_cube(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    cdef double x
    for i in range(whole(n)):
        x = k * a[i]
        out[i] = x * x * x


cdef void op_pow(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    if not outside(b, b[0], b[0], n):
        power(out, a, k * b[0], n)
        return
    for i in range(whole(n)):
        out[i] = pow(a[i], k * b[i])


cdef void op_min(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    cdef double x, y
    for i in range(whole(n)):
        x, y = a[i], k * b[i]
        out[i] = x if (x < y) | (x != x) else y


cdef void op_max(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    cdef double x, y
    for i in range(whole(n)):
        x, y = a[i], k * b[i]
        out[i] = x if (x > y) | (x != x) else y


cdef inline void each(double (*f)(double) noexcept nogil, double* out, In a, double k, Size n) noexcept nogil:
    for i in range(whole(n)):
        out[i] = f(k * a[i])


cdef inline void each_within_one(double (*f)(double) noexcept nogil, double* out, In a, double k,
                                 Size n) noexcept nogil:
    """libmvec can exceed 1 by a last digit, which would make NaN of sqrt(1 - cos(a)). A NaN stays."""
    cdef double value
    for i in range(whole(n)):
        value = f(k * a[i])
        value = 1 if value > 1 else value
        out[i] = -1 if value < -1 else value


cdef void op_sqrt(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each(sqrt, out, a, k, n)


cdef void op_cbrt(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each(cbrt, out, a, k, n)


cdef void op_exp(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each(exp, out, a, k, n)


cdef void op_log(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each(log, out, a, k, n)


cdef void op_sin(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each_within_one(sin, out, a, k, n)


cdef void op_cos(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each_within_one(cos, out, a, k, n)


cdef void op_tan(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each(tan, out, a, k, n)


cdef void op_tanh(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each_within_one(tanh, out, a, k, n)


cdef void op_arcsin(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each(asin, out, a, k, n)


cdef void op_arccos(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each(acos, out, a, k, n)


cdef void op_arctan(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each(atan, out, a, k, n)


cdef void op_abs(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each(fabs, out, a, k, n)


cdef inline double step(double x) noexcept nogil:
    return 1 if x >= 0 else 0 if x < 0 else x


cdef inline double sign(double x) noexcept nogil:
    return 1 if x > 0 else -1 if x < 0 else x


cdef void op_step(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each(step, out, a, k, n)


cdef void op_sign(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each(sign, out, a, k, n)


cdef void op_erf(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each(erf, out, a, k, n)


cdef void op_log10(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each(log10, out, a, k, n)


cdef void op_sinh(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each(sinh, out, a, k, n)


cdef void op_cosh(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    each(cosh, out, a, k, n)


cdef void op_where(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    for i in range(whole(n)):
        out[i] = k * b[i] if a[i] > 0 else 0 if a[i] <= 0 else a[i]


cdef void op_where_not(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    for i in range(whole(n)):
        out[i] = 0 if a[i] > 0 else k * b[i] if a[i] <= 0 else a[i]


# Addresses, for _kernels to choose from.
LOOPS = <size_t>&loops
KERNELS = {
    "add": <size_t>op_add,
    "sub": <size_t>op_sub,
    "mul": <size_t>op_mul,
    "div": <size_t>op_div,
    "pdiv": <size_t>op_pdiv,
    "neg": <size_t>op_neg,
    "square": <size_t>op_square,
    "cube": <size_t>op_cube,
    "pow": <size_t>op_pow,
    "powi": <size_t>op_pow,
    "min": <size_t>op_min,
    "max": <size_t>op_max,
    "sqrt": <size_t>op_sqrt,
    "cbrt": <size_t>op_cbrt,
    "exp": <size_t>op_exp,
    "log": <size_t>op_log,
    "sin": <size_t>op_sin,
    "cos": <size_t>op_cos,
    "tan": <size_t>op_tan,
    "tanh": <size_t>op_tanh,
    "arcsin": <size_t>op_arcsin,
    "arccos": <size_t>op_arccos,
    "arctan": <size_t>op_arctan,
    "abs": <size_t>op_abs,
    "step": <size_t>op_step,
    "sign": <size_t>op_sign,
    "erf": <size_t>op_erf,
    "log10": <size_t>op_log10,
    "sinh": <size_t>op_sinh,
    "cosh": <size_t>op_cosh,
    "where": <size_t>op_where,
    "where_not": <size_t>op_where_not,
}
