cdef double T[96]
