from ._core cimport Graph

# The climbing loop. A subclass supplies the mutations, and what follows a kept iteration.
cdef class Climber:
    cdef readonly Graph graph
    cdef int up_to_n
    cdef bint by_sum  # accept by the population's summed fitness, not by its best
    cdef readonly long long iterations

    # Climb for at most `iterations`, and stop early when `kept` says so.
    cdef void climb(self, long long iterations) noexcept nogil
    # Apply the iteration's n-th mutation.
    cdef void mutate(self, int n) noexcept nogil
    cdef bint kept(self, bint improved) noexcept nogil
