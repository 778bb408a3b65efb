"""The losses."""

import numpy as np

cimport cython
from libc.math cimport NAN, exp, fabs, isfinite, log, log1p, pow, sqrt

from .._kernels cimport OperatorSet, apply, loops
from .._vectors cimport padded

cdef enum:
    BLOCK = 256  # rows of a user's loss at a time

cdef double TINY = 1e-300  # keeps a divisor from zero
cdef double MET = 0.01  # of the mean absolute error: a row that is met exactly must not take all the weight
cdef double LEAST_CURVATURE = 1e-3  # of a row's squared error: one that is far off must not ask for an endless step
cdef double LEAST_RATE = 1e-6
cdef double OWN_STEP = 1e-7  # of y's spread, for the slope of a user's loss
cdef double OWN_ROUNDING = 1e-6  # of y: so near to it, a user's loss may be below its least by rounding


cdef class Loss:
    """The squared error."""

    def rows(self, predicted, y, sqrt_weights):
        """The summed loss, the weighted residuals and the row weights; see `weigh`."""
        totals, residuals, weights = self.stacked(predicted[None], y, sqrt_weights)
        return float(totals[0]), residuals[0], weights[0]

    def stacked(self, predicted, y, sqrt_weights):
        """The same, for each row of a stack of predictions."""
        cdef Size n = len(y), m = len(predicted), i
        # Its rows: the residuals, the row weights and the predictions of each; y; and the square roots of the weights.
        table = np.zeros((3 * m + 2, padded(n + 1)))
        table[2 * m:-2, :n], table[-2, :n], table[-1, :n] = predicted, y, sqrt_weights
        table[2 * m:-1, n:] = table[2 * m:-1, :1]
        cdef double[:, ::1] rows = table
        cdef double[::1] totals = np.empty(m)
        for i in range(m):
            totals[i] = self.weigh(&rows[i, 0], &rows[m + i, 0], &rows[2 * m + i, 0], &rows[3 * m, 0],
                                   &rows[3 * m + 1, 0], padded(n))
        self.raise_pending()
        return np.asarray(totals), table[:m, :n], table[m:2 * m, :n]

    def raise_pending(self):
        """Raise what a user's loss raised since the last call."""

    cdef double weigh(self, double* r, double* u, const double* predicted, const double* y, const double* w,
                      Size n) noexcept nogil:
        loops.scale(u, w, 1, n)
        loops.add(r, y, predicted, -1, n)
        loops.multiply(r, r, w, 1, n)
        return loops.dot(r, r, n)

    cdef double deviance(self, double mean) noexcept nogil:
        return log(mean)


@cython.final
cdef class Absolute(Loss):
    cdef double weigh(self, double* r, double* u, const double* predicted, const double* y, const double* w,
                      Size n) noexcept nogil:
        cdef double total = 0, small = MET * loops.absolute_error(predicted, y, w, n) / sqrt(loops.dot(w, w, n) * n)
        for i in range(n):
            total += w[i] * w[i] * fabs(y[i] - predicted[i])
            u[i] = w[i] / sqrt(2 * (fabs(y[i] - predicted[i]) + small + TINY))
            r[i] = u[i] * (y[i] - predicted[i])
        return total

    cdef double deviance(self, double mean) noexcept nogil:
        return 2 * log(mean)


@cython.final
cdef class Huber(Loss):
    """e²/(2·threshold) up to the threshold, and |e| - threshold/2 past it."""

    cdef double threshold

    def __cinit__(self, double threshold):
        self.threshold = threshold

    cdef double weigh(self, double* r, double* u, const double* predicted, const double* y, const double* w,
                      Size n) noexcept nogil:
        cdef double total = 0, error, reach
        for i in range(n):
            error = y[i] - predicted[i]
            reach = self.threshold if fabs(error) < self.threshold else fabs(error)
            u[i] = w[i] / sqrt(2 * reach)
            r[i] = u[i] * error
            total += r[i] * r[i] + w[i] * w[i] * (reach - self.threshold) / 2
        return total


@cython.final
cdef class Power(Loss):
    """(w·|e|/scale)^exponent. As the exponent grows, its least sum has the least largest error."""

    cdef double exponent, scale

    def __cinit__(self, double exponent, double scale):
        self.exponent = exponent
        self.scale = scale

    cdef double weigh(self, double* r, double* u, const double* predicted, const double* y, const double* w,
                      Size n) noexcept nogil:
        cdef double total = 0, size, power
        for i in range(n):
            size = w[i] * fabs(y[i] - predicted[i]) / self.scale
            power = pow(size, self.exponent - 2)
            u[i] = w[i] / self.scale * sqrt(power * self.exponent * (self.exponent - 1) / 2)
            r[i] = u[i] * (y[i] - predicted[i]) / (self.exponent - 1)
            total += power * size * size
        return total


@cython.final
cdef class Logistic(Loss):
    """The log loss of log-odds. A target of 0 counts as `low`, and one of 1 as `high`."""

    cdef double low, high
    cdef double entropy  # the log loss of a row under the base rate

    def __cinit__(self, double low=0, double high=1, double entropy=1):
        self.low = low
        self.high = high
        self.entropy = entropy

    cdef double weigh(self, double* r, double* u, const double* predicted, const double* y, const double* w,
                      Size n) noexcept nogil:
        cdef double total = 0, odds, p, target, curvature
        for i in range(n):
            odds = exp(-fabs(predicted[i]))
            p = (1 if predicted[i] > 0 else odds) / (1 + odds)
            target = self.low + y[i] * (self.high - self.low)
            curvature = p * (1 - p) + LEAST_CURVATURE * (target - p) * (target - p) + TINY
            u[i] = w[i] * sqrt(curvature / 2)
            r[i] = u[i] * (target - p) / curvature
            total += w[i] * w[i] * (log1p(odds) + max(predicted[i], 0.0) - target * predicted[i])
        return total

    cdef double deviance(self, double mean) noexcept nogil:
        return 2 * self.entropy * (mean - 1)


@cython.final
cdef class Poisson(Loss):
    """Poisson's deviance of a rate, 2·(y·log(y/rate) - y + rate). A negative rate has none."""

    cdef double weigh(self, double* r, double* u, const double* predicted, const double* y, const double* w,
                      Size n) noexcept nogil:
        cdef double total = 0, excess
        for i in range(n):
            if y[i] > 0:
                excess = (predicted[i] - y[i]) / y[i]
                total += 2 * w[i] * w[i] * y[i] * (excess - log1p(excess))
            else:
                total += 2 * w[i] * w[i] * (predicted[i] if predicted[i] >= 0 else NAN)
            u[i] = w[i] / sqrt(max(predicted[i], LEAST_RATE))
            r[i] = u[i] * (y[i] - predicted[i])
        return total


@cython.final
cdef class Own(Loss):
    """A user's loss of (y, predicted), as a binary operator, less its value where the two are equal.

    Where it falls below that value it has left its domain, as Poisson's does for a count of 0 and a negative rate.
    """

    cdef OperatorSet function
    cdef double step

    def __cinit__(self, operator, double spread):
        self.function = OperatorSet([operator])
        self.step = OWN_STEP * spread

    def raise_pending(self):
        self.function.raise_pending()

    def perfect(self, y):
        """Each row's loss if it is predicted exactly."""
        cdef double[:, ::1] rows = np.tile(np.resize(y, padded(len(y) + 1)), (2, 1))
        self.least(&rows[0, 0], &rows[1, 0], rows.shape[1])
        self.raise_pending()
        return np.asarray(rows)[0, :len(y)]

    cdef void least(self, double* out, const double* y, Size n) noexcept nogil:
        apply(self.function.ops, out, y, y, 1, n)
        for i in range(n):
            if not isfinite(out[i]):  # such as 0·log 0
                out[i] = 0

    cdef double weigh(self, double* r, double* u, const double* predicted, const double* y, const double* w,
                      Size n) noexcept nogil:
        cdef double total = 0, error, excess
        cdef double[BLOCK] moved, least
        cdef Size i, block, start, m
        for block in range((n + BLOCK - 1) // BLOCK):
            start = block * BLOCK
            m = min(<Size>BLOCK, n - start)
            for i in range(m):  # a step further from y gives the slope
                error = y[start + i] - predicted[start + i]
                moved[i] = predicted[start + i] + (-self.step if error > 0 else self.step)
            apply(self.function.ops, r + start, y + start, predicted + start, 1, m)
            apply(self.function.ops, u + start, y + start, moved, 1, m)
            self.least(least, y + start, m)
            for i in range(start, start + m):
                error, excess = y[i] - predicted[i], r[i] - least[i - start]
                if excess < 0:  # near y, this is rounding
                    excess = 0 if fabs(error) < 10 * self.step + OWN_ROUNDING * fabs(y[i]) else NAN
                total += w[i] * w[i] * excess
                u[i] = w[i] * sqrt(max(u[i] - r[i], 0.0) / ((2 * fabs(error) + self.step) * self.step))
                r[i] = u[i] * error
        return total
