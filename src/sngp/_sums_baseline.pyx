"""The sums, compiled for any processor."""

include "_sums.pxi"
