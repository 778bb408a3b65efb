# Elementary functions of one number, with no branch, table or call, so that a loop over them can be vectorised.
#
# Each reduces its argument to a short interval, evaluates a polynomial there, and undoes the reduction. A conditional
# expression becomes a blend, and is written so that a NaN passes through. The order of the sums matters, so the
# compiler must not change it. It may fuse a product with a sum or not: products that must be exact have short factors.

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, M_1_PI, M_2_PI, M_LOG2E, M_PI_2, M_PI_4, M_SQRT1_2, M_SQRT2, NAN, copysign, fabs, sqrt
from libc.stdint cimport uint64_t

from ._maps cimport bits_of, from_bits
from ._polynomials cimport asin_tail, atan_tail, atanh_far_tail, atanh_tail, cos_tail, exp_tail, sin_tail

cdef enum:
    FRACTION_BITS = 52
    SIGN_BIT = 63
    BIAS = 1023  # of the exponent's field
    HALF_BITS = 26  # the product of two numbers of so many bits is exact
    THIRD_BITS = 17  # and that of three of these
    SUBNORMAL_BITS = 54

cdef const double WHOLE_FROM = 2.0**52  # from here on, every double is a whole number
cdef const double ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number, and leaves that in the last bits
cdef const double SUBNORMAL_SCALE = 2.0**54  # makes every subnormal number normal

# Constants as sums of pieces. All but the last are short, so that their whole multiples are exact (Cody and Waite).
cdef const double LN2_1 = 0.6931471803691238
cdef const double LN2_2 = 1.9082149292705877e-10
cdef const double PI_1 = 3.141592651605606
cdef const double PI_2 = 1.9841871583270443e-09
cdef const double PI_3 = 1.03403659577805e-18
cdef const double PI_4 = 5.807711947958721e-28
cdef const double MAX_ANGLE = 1e7  # pieces of 30 bits leave 23 for the count of quarter turns

cdef const double MAX_EXPONENT = 750  # exp has overflowed by here, and underflowed by its negative
cdef const double TANH_END = 20  # tanh is 1 from here on
cdef const double MAX_POWER = 2.0**64  # even, and takes every base but 1 and -1 out of range


cdef inline double leading(double x, int bits) noexcept nogil:
    """x, cut off after so many significant bits."""
    return from_bits(bits_of(x) & ~<uint64_t>0 << (FRACTION_BITS + 1 - bits))


cdef inline double negated_if_odd(double x, uint64_t count) noexcept nogil:
    return from_bits(bits_of(x) ^ count << SIGN_BIT)


cdef inline double within(double x, double bound) noexcept nogil:
    x = bound if x > bound else x
    return -bound if x < -bound else x


cdef inline double off_whole(double x) noexcept nogil:
    """The distance to the nearest whole number, with either sign."""
    cdef double size = WHOLE_FROM if fabs(x) > WHOLE_FROM else fabs(x)
    return ((size + WHOLE_FROM) - WHOLE_FROM) - size


# Exponentials: exp(x) = 2^n·exp(r), where r = x - n·ln 2 is at most half of ln 2.

cdef inline double expm1_reduced(double r) noexcept nogil:
    return r + r * r * exp_tail(r)


cdef inline double exp_of_sum(double x, double small) noexcept nogil:
    """2^n is applied in two halves, each a normal number, so that the result overflows and underflows as it should."""
    cdef double rounded = x * M_LOG2E + (ROUNDER + 2 * BIAS)
    cdef double n = rounded - (ROUNDER + 2 * BIAS)
    cdef double value = 1 + expm1_reduced((x - n * LN2_1) - (n * LN2_2 - small))
    cdef uint64_t half = bits_of(rounded) >> 1
    return value * from_bits(half << FRACTION_BITS) * from_bits((bits_of(rounded) - half) << FRACTION_BITS)


cdef inline double exp(double x) noexcept nogil:
    return exp_of_sum(within(x, MAX_EXPONENT), 0)


cdef inline double tanh(double x) noexcept nogil:
    """g/(g + 2), where g = exp(2|x|) - 1."""
    cdef double twice = 2 * (TANH_END if fabs(x) > TANH_END else fabs(x))
    cdef double rounded = twice * M_LOG2E + (ROUNDER + BIAS)
    cdef double n = rounded - (ROUNDER + BIAS)
    cdef double scale = from_bits(bits_of(rounded) << FRACTION_BITS)
    cdef double growth = scale * expm1_reduced((twice - n * LN2_1) - n * LN2_2) + (scale - 1)
    return copysign(growth / (growth + 2), x)


# Logarithms: x = 2^n·(1 + f), where 1 + f is within a factor √2 of 1; and log(1 + f) = 2·atanh(f/(2 + f)).

cdef inline double split_exponent(double x, double* n) noexcept nogil:
    """Set n and return f, for a positive and finite x."""
    cdef uint64_t bits = bits_of(x * (SUBNORMAL_SCALE if x < DBL_MIN else 1.0)) + (bits_of(1) - bits_of(M_SQRT1_2))
    cdef double offset = WHOLE_FROM + BIAS + SUBNORMAL_BITS if x < DBL_MIN else WHOLE_FROM + BIAS
    n[0] = from_bits(bits >> FRACTION_BITS | bits_of(WHOLE_FROM)) - offset
    return from_bits((bits & ((<uint64_t>1 << FRACTION_BITS) - 1)) + bits_of(M_SQRT1_2)) - 1


cdef inline double log_or_limit(double x, double value) noexcept nogil:
    """`value` if x is positive and finite, and otherwise log(x)."""
    value = value if x < INFINITY else x
    value = -INFINITY if x == 0 else value
    return NAN if x < 0 else value


cdef inline double log(double x) noexcept nogil:
    cdef double n = 0
    cdef double f = split_exponent(x, &n)
    cdef double s = f / (2 + f)
    cdef double shortfall = s * (f - 2 * (s * s) * atanh_tail(s * s))  # of log(1 + f) from f, since 2s = f - s·f
    return log_or_limit(x, n * LN2_1 + (f - (shortfall - n * LN2_2)))


cdef inline double long_log(double x, double* low) noexcept nogil:
    """log(x) to about 64 bits: the leading half of a double, and the rest in `low`.

    atanh(s) = atanh(c) + atanh(d), where c is so short that its cube is exact, and d = (s - c)/(1 - s·c) is tiny.
    """
    cdef double n = 0
    cdef double f = split_exponent(x, &n)
    cdef double c = leading(f / (2 + f), THIRD_BITS), f_high = leading(f, HALF_BITS)
    cdef double d = (((f - 2 * c) - c * f_high) - c * (f - f_high)) / ((2 + f) - c * f)
    cdef double cube = c * c * c
    cdef double third = leading(cube * (1.0 / 3), HALF_BITS)
    cdef double rest = d + ((cube - 3 * third) + d * d * d) * (1.0 / 3) + cube * (c * c) * atanh_far_tail(c * c)
    cdef double series = c + third  # this sum and the next are rounded, and `lost` recovers what they lose
    cdef double total = n * LN2_1 + 2 * series
    cdef double lost = 2 * ((c - series) + third) + ((n * LN2_1 - total) + 2 * series)
    rest = 2 * rest + (lost + n * LN2_2)
    cdef double high = leading(total + rest, HALF_BITS)
    low[0] = (total - high) + rest
    return high


cdef inline double pow(double x, double y) noexcept nogil:
    """exp(y·log|x|), with the special cases of C."""
    cdef double low = 0, size = fabs(x)
    cdef double high = log_or_limit(size, long_log(size, &low))
    y = within(y, MAX_POWER)
    cdef double y_high = leading(y, HALF_BITS)
    cdef double exponent = y * high if fabs(high) == INFINITY else y_high * high
    cdef double small = (y - y_high) * high + y * low
    cdef double value = exp_of_sum(within(exponent, MAX_EXPONENT), small if fabs(exponent) < MAX_EXPONENT else 0)
    cdef double base = x if off_whole(0.5 * y) != 0 else 1  # an even power forgets the sign
    cdef double fractional = NAN if (0 if x == -INFINITY else x) < 0 else value
    value = fractional if off_whole(y) != 0 else copysign(value, base)
    return 1 if (0 if x == 1 else y) == 0 else value


cdef inline double cbrt(double x) noexcept nogil:
    """A step of Newton's method restores the digits that the logarithm loses."""
    cdef double root = exp(log(fabs(x)) * (1.0 / 3))
    root -= (root - fabs(x) / (root * root)) * (1.0 / 3)
    return copysign(root, x) if root > 0 else x


# Waves, for angles up to MAX_ANGLE. Rounding could take them past 1, which would make NaN of sqrt(1 - cos(x)).

cdef inline double less_half_turns(double x, double n) noexcept nogil:
    """x - n·π, where n is a multiple of a half."""
    return (((x - n * PI_1) - n * PI_2) - n * PI_3) - n * PI_4


cdef inline double sin_reduced(double r) noexcept nogil:
    return r + r * (r * r) * sin_tail(r * r)


cdef inline double sin(double x) noexcept nogil:
    cdef double rounded = fabs(x) * M_1_PI + ROUNDER
    cdef double value = sin_reduced(less_half_turns(fabs(x), rounded - ROUNDER))
    return within(negated_if_odd(value, bits_of(rounded) + (bits_of(x) >> SIGN_BIT)), 1)


cdef inline double cos(double x) noexcept nogil:
    cdef double rounded = (fabs(x) * M_1_PI + 0.5) + ROUNDER
    cdef double value = sin_reduced(less_half_turns(fabs(x), (rounded - ROUNDER) - 0.5))
    return within(negated_if_odd(value, bits_of(rounded)), 1)


cdef inline double tan(double x) noexcept nogil:
    """sin(r)/cos(r) after an even number of quarter turns, and -cos(r)/sin(r) after an odd one."""
    cdef double rounded = fabs(x) * M_2_PI + ROUNDER
    cdef double r = less_half_turns(fabs(x), 0.5 * (rounded - ROUNDER))
    cdef double sine = sin_reduced(r), cosine = 1 + r * r * cos_tail(r * r)
    cdef bint is_odd = negated_if_odd(1, bits_of(rounded)) < 0
    return negated_if_odd((-cosine if is_odd else sine) / (sine if is_odd else cosine), bits_of(x) >> SIGN_BIT)


# Their inverses

cdef inline double asin_reduced(double x) noexcept nogil:
    """asin|x| up to a half, and beyond that half of acos|x|, which is asin √((1 - |x|)/2)."""
    cdef double z = 0.5 - 0.5 * fabs(x) if fabs(x) > 0.5 else x * x
    cdef double root = sqrt(z)
    cdef double s = root if fabs(x) > 0.5 else fabs(x)
    return s + s * z * asin_tail(z)


cdef inline double asin(double x) noexcept nogil:
    cdef double angle = asin_reduced(x)
    return copysign(M_PI_2 - 2 * angle if fabs(x) > 0.5 else angle, x)


cdef inline double acos(double x) noexcept nogil:
    cdef double angle = copysign(asin_reduced(x), x)
    return 2 * (angle + (M_PI_2 if x < 0 else 0)) if fabs(x) > 0.5 else M_PI_2 - angle


cdef inline double atan(double x) noexcept nogil:
    """The angle of the point (1, |x|), measured from the nearest of 0, π/4 and π/2."""
    cdef double size = fabs(x)
    cdef bint is_flat = size < M_SQRT2 - 1, is_steep = size > M_SQRT2 + 1
    cdef double nearest = M_PI_2 if is_steep else 0 if is_flat else M_PI_4
    cdef double rise = -1 if is_steep else size if is_flat else size - 1
    cdef double run = size if is_steep else 1 if is_flat else size + 1
    cdef double t = rise / run
    return copysign(nearest + (t + t * (t * t) * atan_tail(t * t)), x)
