"""The losses."""

import numpy as np

cimport cython
from libc.math cimport NAN, exp, fabs, isfinite, log, log1p, sqrt

from .._kernels cimport OperatorSet, apply, loops
from .._vectors cimport padded


cdef class Loss:
    """The squared error."""

    def rows(self, predicted, y, roots):
        """The summed loss, the weighted residuals and the row weights; see `weigh`."""
        totals, residuals, weights = self.stacked(predicted[None], y, roots)
        return float(totals[0]), residuals[0], weights[0]

    def stacked(self, predicted, y, roots):
        """The same, for each row of a stack of predictions."""
        cdef Size n = len(y), m = len(predicted), i
        table = np.zeros((3 * m + 2, padded(n + 1)))  # the residuals, the row weights, the predictions, y, the roots
        table[2 * m:-2, :n], table[-2, :n], table[-1, :n] = predicted, y, roots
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
        cdef double total = 0, small = 0.01 * loops.absolute_error(predicted, y, w, n) / (loops.dot(w, w, n) * n) ** 0.5
        for i in range(n):  # a row that is met exactly must not take all the weight
            total += w[i] * w[i] * fabs(y[i] - predicted[i])
            u[i] = w[i] / sqrt(2 * (fabs(y[i] - predicted[i]) + small + 1e-300))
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
cdef class Logistic(Loss):
    """The log loss of log-odds, for targets from 0 to 1."""

    cdef double weigh(self, double* r, double* u, const double* predicted, const double* y, const double* w,
                      Size n) noexcept nogil:
        cdef double total = 0, odds, p, curvature
        for i in range(n):
            odds = exp(-fabs(predicted[i]))
            p = (1 if predicted[i] > 0 else odds) / (1 + odds)
            curvature = p * (1 - p) + 1e-4
            u[i] = w[i] * sqrt(curvature / 2)
            r[i] = u[i] * (y[i] - p) / curvature
            total += w[i] * w[i] * (log1p(odds) + max(predicted[i], 0.0) - y[i] * predicted[i])
        return total

    cdef double deviance(self, double mean) noexcept nogil:
        return 1.3 * (mean - 1)  # a constant's log loss is about 0.65


@cython.final
cdef class Own(Loss):
    """A user's loss of (y, predicted), as a binary operator, less its value where the two are equal.

    Where it falls below that value it has left its domain, as Poisson's does for a count of 0 and a negative rate.
    """

    cdef OperatorSet function
    cdef double step

    def __cinit__(self, operator, double spread):
        self.function, self.step = OperatorSet([operator]), 1e-7 * spread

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
        cdef double[256] moved, least
        cdef Size i, start, m
        for start in range(0, n, 256):
            m = min(<Size>256, n - start)
            for i in range(m):  # a step further from y gives the slope
                error = y[start + i] - predicted[start + i]
                moved[i] = predicted[start + i] + (-self.step if error > 0 else self.step)
            apply(self.function.ops, r + start, y + start, predicted + start, 1, m)
            apply(self.function.ops, u + start, y + start, moved, 1, m)
            self.least(least, y + start, m)
            for i in range(start, start + m):
                error, excess = y[i] - predicted[i], r[i] - least[i - start]
                if excess < 0:  # near y, this is rounding
                    excess = 0 if fabs(error) < 10 * self.step + 1e-6 * fabs(y[i]) else NAN
                total += w[i] * w[i] * excess
                u[i] = w[i] * sqrt(max(u[i] - r[i], 0.0) / ((2 * fabs(error) + self.step) * self.step))
                r[i] = u[i] * error
        return total
