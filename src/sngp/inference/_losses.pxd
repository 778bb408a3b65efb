from .._vectors cimport Size

# A loss, as reweighted least squares sees it. The base class is the squared error.
cdef class Loss:
    # Σ w²·loss(predicted, y). It writes the row weights u and the weighted residuals r for which a change d of
    # the predictions changes that sum by about |r - u·d|² - |r|². It returns NaN if a prediction is not finite.
    cdef double weigh(self, double* r, double* u, const double* predicted, const double* y, const double* w,
                      Size n) noexcept nogil
    # Twice the negative log-likelihood of a row, from the mean loss. It is 0 for a constant's mean loss of 1.
    cdef double deviance(self, double mean) noexcept nogil
