cdef double T[128]
