"""The sums, compiled for AVX-512."""

include "_sums.pxi"
