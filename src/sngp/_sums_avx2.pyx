"""The sums, compiled for AVX2."""

include "_sums.pxi"
