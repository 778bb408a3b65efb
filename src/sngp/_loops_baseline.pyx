"""The vector loops, compiled for any processor."""

include "_loops.pxi"
