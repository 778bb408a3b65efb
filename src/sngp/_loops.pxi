# The loops that work value by value. The compiler vectorises them, once for each instruction set; _vectors.pxd is
# their contract.

from libc cimport math as libm
from libc.math cimport fabs, floor, sqrt

from ._maps cimport map_one, map_two
from ._vectors cimport Loops, Size, whole

include "_elementary.pxi"

ctypedef const double* In


# Values

cdef inline double same(double x) noexcept nogil:
    return x


cdef inline double reciprocal(double x) noexcept nogil:
    return 1 / x


cdef inline double cube(double x) noexcept nogil:
    return x * x * x


cdef inline double step(double x) noexcept nogil:
    return 1 if x >= 0 else 0 if x < 0 else x


cdef inline double sign(double x) noexcept nogil:
    return 1 if x > 0 else -1 if x < 0 else x


cdef inline double plus(double a, double b, double k) noexcept nogil:
    return a + k * b


cdef inline double times(double a, double b, double k) noexcept nogil:
    return a * (k * b)


cdef inline double over(double a, double b, double k) noexcept nogil:
    return a / (k * b)


cdef inline double over_or_zero(double a, double b, double k) noexcept nogil:
    cdef double quotient = k * a / b
    return quotient if b != 0 else 0


cdef inline double over_or_one(double a, double b, double k) noexcept nogil:
    cdef double quotient = k * a / b
    return quotient if b != 0 else 1


cdef inline double to_power(double a, double b, double k) noexcept nogil:
    return pow(a, k * b)


cdef inline double lesser(double a, double b, double k) noexcept nogil:
    return a if (a < k * b) | (a != a) else k * b


cdef inline double greater(double a, double b, double k) noexcept nogil:
    return a if (a > k * b) | (a != a) else k * b


cdef inline double if_positive(double a, double b, double k) noexcept nogil:
    return k * b if a > 0 else 0 if a <= 0 else a


cdef inline double unless_positive(double a, double b, double k) noexcept nogil:
    return 0 if a > 0 else k * b if a <= 0 else a


cdef inline double log_times(double a, double w, double k) noexcept nogil:
    return w * log(fabs(a) if w != 0 else 1)


cdef inline double any_sin(double x) noexcept nogil:
    return sin(x) if fabs(x) <= MAX_ANGLE else libm.sin(x)


cdef inline double any_cos(double x) noexcept nogil:
    return cos(x) if fabs(x) <= MAX_ANGLE else libm.cos(x)


cdef inline double any_tan(double x) noexcept nogil:
    return tan(x) if fabs(x) <= MAX_ANGLE else libm.tan(x)


# Loops

cdef bint outside(In a, double low, double high, Size n) noexcept nogil:
    cdef Size inside = 0
    for i in range(whole(n)):
        inside += (a[i] >= low) & (a[i] <= high)
    return inside != n


cdef inline bint has_huge_angle(In a, double k, Size n) noexcept nogil:
    """The C library reduces such an angle, one value at a time. The search's own angles are far smaller."""
    cdef uint64_t signs = 0
    for i in range(whole(n)):
        signs |= bits_of(MAX_ANGLE - fabs(k * a[i]))
    return signs >> SIGN_BIT


cdef inline void one_by_one(double (*f)(double) noexcept nogil, double* out, In a, double k, Size n) noexcept nogil:
    """For a function that calls the C library, and so cannot be vectorised."""
    for i in range(n):
        out[i] = f(k * a[i])


cdef void fill(double* out, double k, Size n) noexcept nogil:
    for i in range(whole(n)):
        out[i] = k


cdef void scale(double* out, In a, double k, Size n) noexcept nogil:
    map_one(same, out, a, k, whole(n))


cdef void add(double* out, In a, In b, double k, Size n) noexcept nogil:
    map_two(plus, out, a, b, k, whole(n))


cdef void multiply(double* out, In a, In b, double k, Size n) noexcept nogil:
    map_two(times, out, a, b, k, whole(n))


cdef void divide(double* out, In a, In b, double k, Size n) noexcept nogil:
    map_two(over_or_zero, out, a, b, k, whole(n))


cdef void any_power(double* out, In a, In b, double k, Size n) noexcept nogil:
    map_two(to_power, out, a, b, k, whole(n))


cdef void power(double* out, In a, double k, Size n) noexcept nogil:
    """Small multiples of a half go by roots and products, and other fractions by a logarithm. Both are quicker than
    pow. The logarithm costs about as many last digits as the result's exponent has."""
    cdef int halves, _
    if not (fabs(k) <= 8 and 2 * k == floor(2 * k)):
        if fabs(k) <= 16 and k != floor(k):
            op_log(out, a, a, 1, n, NULL)
            op_exp(out, out, out, k, n, NULL)
        else:
            fill(out, k, n)
            any_power(out, a, out, 1, n)
        return
    halves = <int>fabs(2 * k)
    if halves % 2:
        map_one(sqrt, out, a, 1, whole(n))
    elif halves >= 4:
        multiply(out, a, a, 1, n)
        halves -= 4
    else:
        fill(out, 1, n)
    for _ in range(halves // 2):
        multiply(out, out, a, 1, n)
    if k < 0:
        map_one(reciprocal, out, out, 1, whole(n))


cdef void weighted_log(double* out, In a, In w, Size n) noexcept nogil:
    map_two(log_times, out, a, w, 1, whole(n))


cdef void install(Loops* loops) noexcept:
    loops.outside = outside
    loops.fill = fill
    loops.scale = scale
    loops.add = add
    loops.multiply = multiply
    loops.divide = divide
    loops.power = power
    loops.weighted_log = weighted_log


# Operators

cdef void op_add(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    add(out, a, b, k, n)


cdef void op_sub(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    add(out, a, b, -k, n)


cdef void op_mul(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    multiply(out, a, b, k, n)


cdef void op_div(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_two(over, out, a, b, k, whole(n))


cdef void op_pdiv(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    k = 1 if k == 1 else 1 / k
    map_two(over_or_one, out, a, b, k, whole(n))


cdef void op_neg(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    scale(out, a, -k, n)


cdef void op_square(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    multiply(out, a, a, k * k, n)


cdef void op_cube(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_one(cube, out, a, k, whole(n))


cdef void op_pow(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    if outside(b, b[0], b[0], n):
        any_power(out, a, b, k, n)
    else:
        power(out, a, k * b[0], n)


cdef void op_min(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_two(lesser, out, a, b, k, whole(n))


cdef void op_max(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_two(greater, out, a, b, k, whole(n))


cdef void op_sqrt(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_one(sqrt, out, a, k, whole(n))


cdef void op_cbrt(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_one(cbrt, out, a, k, whole(n))


cdef void op_exp(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_one(exp, out, a, k, whole(n))


cdef void op_log(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_one(log, out, a, k, whole(n))


cdef void op_sin(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    if has_huge_angle(a, k, n):
        one_by_one(any_sin, out, a, k, n)
    else:
        map_one(sin, out, a, k, whole(n))


cdef void op_cos(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    if has_huge_angle(a, k, n):
        one_by_one(any_cos, out, a, k, n)
    else:
        map_one(cos, out, a, k, whole(n))


cdef void op_tan(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    if has_huge_angle(a, k, n):
        one_by_one(any_tan, out, a, k, n)
    else:
        map_one(tan, out, a, k, whole(n))


cdef void op_tanh(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_one(tanh, out, a, k, whole(n))


cdef void op_arcsin(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_one(asin, out, a, k, whole(n))


cdef void op_arccos(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_one(acos, out, a, k, whole(n))


cdef void op_arctan(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_one(atan, out, a, k, whole(n))


cdef void op_abs(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_one(fabs, out, a, k, whole(n))


cdef void op_step(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_one(step, out, a, k, whole(n))


cdef void op_sign(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_one(sign, out, a, k, whole(n))


cdef void op_erf(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    one_by_one(libm.erf, out, a, k, n)


cdef void op_log10(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    one_by_one(libm.log10, out, a, k, n)


cdef void op_sinh(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    one_by_one(libm.sinh, out, a, k, n)


cdef void op_cosh(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    one_by_one(libm.cosh, out, a, k, n)


cdef void op_where(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_two(if_positive, out, a, b, k, whole(n))


cdef void op_where_not(double* out, In a, In b, double k, Size n, void* context) noexcept nogil:
    map_two(unless_positive, out, a, b, k, whole(n))


# Addresses, for _kernels to choose from.
INSTALL = <size_t>install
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
