"""Residuals that run together, along an input or the order of the rows, are worth fewer rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .dataset import Rows

_FEWEST_ROWS = 10
_MOST_COLUMNS = 8
_SIGNIFICANT = 3.3  # standard errors of a correlation between neighbours, for a false alarm in some hundred tables
_LEAST_CORRELATION = 0.3  # less does not double a variance, and most measured tables have some
_KURTOSIS, _LOG_KURTOSIS = 3, 2.7  # of Gaussian noise; and the variance of its logarithm, times the rows
_OTHER_TAILS = 0.15  # in that logarithm: measured noise is seldom quite Gaussian
_NEAR_COLUMNS = 32
_MUTUAL = 1.6  # a factor on a correlation's variance, since many rows are each other's nearest


class Run(NamedTuple):
    """How residuals run together."""

    #: So many rows are worth one independent row: the integrated autocorrelation.
    length: float = 1.0
    #: That of neighbours.
    correlation: float = 0.0
    #: The column along which they do; None for the order of the rows.
    column: int | None = None


@np.errstate(all="ignore")
def longest_run(residuals: np.ndarray, predicted: np.ndarray, rows: Rows, columns: Sequence[int]) -> Run:
    """Residuals that run together harm a fit only as far as its predictions do so too, so the correlations multiply."""
    count, found = len(residuals), Run()
    if count < _FEWEST_ROWS:
        return found
    least = max(math.tanh(_SIGNIFICANT / math.sqrt(count)), _LEAST_CORRELATION)
    for column in (None, *columns[:_MOST_COLUMNS]):
        order = np.argsort(rows.numbers if column is None else rows.X[:, column], kind="stable")
        ordered = residuals[order] - residuals.mean()
        if (correlation := float(ordered[1:] @ ordered[:-1] / (ordered @ ordered))) > least:
            smoothness = np.nan_to_num(_autocorrelation(np.argsort(np.argsort(predicted, kind="stable"))[order]))
            correlations = _autocorrelation(ordered) * (smoothness if np.ptp(predicted) else 1)
            length = 2 * float(correlations[: np.argmax(correlations <= 0)].sum()) - 1
            if correlations[1] > _LEAST_CORRELATION and length > found.length:
                found = Run(length, correlation, column)
    return found


@np.errstate(all="ignore")
def looks_like_noise(residuals: np.ndarray, X: np.ndarray) -> bool:
    """Whether the residuals have about a bell's tails, and each tells nothing of that in the nearest row."""
    count, standard = len(residuals), (residuals - residuals.mean()) / residuals.std()
    if not abs(np.log(np.mean(standard**4) / _KURTOSIS)) < _OTHER_TAILS + _SIGNIFICANT * math.sqrt(
        _LOG_KURTOSIS / count
    ):
        return False
    ranks = np.argsort(np.argsort(X[:, :_NEAR_COLUMNS], axis=0, kind="stable"), axis=0).astype(float)
    distances = (ranks * ranks).sum(axis=1) - 2 * ranks @ ranks.T  # but for a row's own square
    np.fill_diagonal(distances, np.inf)
    return bool(standard @ standard[distances.argmin(axis=1)] < _SIGNIFICANT * math.sqrt(_MUTUAL * count))


def _autocorrelation(values: np.ndarray) -> np.ndarray:
    power = np.abs(np.fft.rfft(values - values.mean(), 2 * len(values))) ** 2
    sums = np.fft.irfft(power)[: len(values)]
    return sums / sums[0]
