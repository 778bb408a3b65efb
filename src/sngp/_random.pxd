# A small random stream (SplitMix64) for the hot loops. Its whole state is one word, seeded from a SeedSequence.

from libc.math cimport exp, log
from libc.stdint cimport uint64_t

ctypedef uint64_t Random


cdef inline uint64_t mixed(uint64_t z) noexcept nogil:
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline uint64_t bits(Random* random) noexcept nogil:
    random[0] += 0x9E3779B97F4A7C15ULL
    return mixed(random[0])


cdef inline int below(Random* random, int n) noexcept nogil:
    """A whole number in 0..n-1."""
    return <int>(((bits(random) >> 32) * <uint64_t>n) >> 32)


cdef inline double uniform(Random* random) noexcept nogil:
    """A number in [0, 1)."""
    return <long long>(bits(random) >> 11) * (1.0 / 9007199254740992.0)


cdef inline bint chance(Random* random, double probability) noexcept nogil:
    return uniform(random) < probability


cdef inline double log_uniform(Random* random, double low, double high) noexcept nogil:
    return low * exp(uniform(random) * log(high / low))
