"""The rows as the user gave them, with their loss. They are read in blocks and never copied whole."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..checks import Names, column_names, error_bars, row_blocks, training_arrays
from . import _losses, losses
from .losses import Loss

_LARGEST = 1e150  # squares must stay finite
_BLOCK_ROWS = 8192  # so that a block's derivatives stay in the processor's cache
_ROWS_FOR_SPREAD = 20_000


class Rows(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    #: A row's loss counts with the square of this.
    sqrt_weights: np.ndarray
    #: The row's share in a mean loss.
    sample_weight: np.ndarray
    #: The row's number in the user's table.
    numbers: np.ndarray

    def take(self, rows: slice | np.ndarray) -> Rows:
        return Rows(*(part[rows] for part in self))

    def weighted(self, factors: np.ndarray) -> Rows:
        """The rows, each counting so many times as much."""
        return self._replace(
            sqrt_weights=self.sqrt_weights * np.sqrt(factors), sample_weight=self.sample_weight * factors
        )


class Dataset:
    def __init__(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sigma: Any = None,
        loss: str | Callable | Loss | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self.X, self.y, self.weights = training_arrays(X, y, sample_weight)
        self.names = column_names(X, self.X.shape[1], names)
        self.sigma = None
        if sigma is not None:
            self.sigma = error_bars(sigma, len(self.y))
            if not 1 / _LARGEST < float(self.sigma.min()) <= float(self.sigma.max()) < _LARGEST:
                raise ValueError("sigma must be positive in every row, and between 1e-150 and 1e150")
        #: The numbers of the rows that count, if not all do.
        self.kept = None if self.weights is None or self.weights.all() else np.flatnonzero(self.weights)
        self.heaviest = 1.0 if self.weights is None else float(self.weights.max())
        #: Whether some rows that count do so more than others.
        self.is_weighted = sigma is not None or (
            self.weights is not None and np.ptp(self.of_kept(self.weights * 1)) > 0
        )
        #: Whether the user has left the noise unsaid, so that it is fitted with the formula.
        self.fits_noise = loss is None and not self.is_weighted
        #: Whether outliers are left out of the fit. Error bars and weights do not vouch for a row; a named loss does.
        self.drops_outliers = loss is None
        self.loss = loss if isinstance(loss, Loss) else losses.resolve("squared" if loss is None else loss, self.spread)
        self._check_target()

    @property
    def count(self) -> int:
        return len(self.y if self.kept is None else self.kept)

    def of_kept(self, values: np.ndarray) -> np.ndarray:
        return values if self.kept is None else values[self.kept]

    def only(self, chosen: np.ndarray) -> Dataset:
        """The same table, in which only those count that this mask chooses of the rows that do now."""
        part = copy.copy(self)
        part.kept = self.of_kept(np.arange(len(self.y)))[chosen]
        vars(part).pop("perfect_loss", None)
        return part

    def of_columns(self, columns: Sequence[int]) -> Dataset:
        part = copy.copy(self)
        part.X, part.names = self.X[:, columns], Names(self.names[column] for column in columns)
        return part

    def with_target(self, y: np.ndarray) -> Dataset:
        other = copy.copy(self)
        other.y = y
        vars(other).pop("perfect_loss", None)
        return other

    def take(self, rows: slice | np.ndarray) -> Rows:
        """Some of the rows that count."""
        rows = rows if self.kept is None else self.kept[rows]
        y = self.y[rows].astype(float)
        weights = np.ones(len(y)) if self.weights is None else self.weights[rows] / np.float64(self.heaviest)
        if self.sigma is not None:
            weights /= self.sigma[rows].astype(float) ** 2
        sqrt_weights = np.sqrt(weights) / (np.abs(y) if self.loss.named("relative") else 1)
        numbers = np.arange(*rows.indices(len(self.y))) if isinstance(rows, slice) else rows
        return Rows(np.asarray(self.X[rows], float), y, sqrt_weights, weights, numbers)

    def error_scales(self, rows: Rows) -> np.ndarray | float:
        """What each row's residual is divided by, to tell whether it is an outlier.

        A low weight excuses a large error. A high one may only say that the row matters, and promises no small one."""
        if self.fits_noise or not self.drops_outliers:
            return 1.0
        scales = np.ones(len(rows.y)) if self.sigma is None else self.sigma[rows.numbers].astype(float)
        if self.weights is not None:
            scales *= np.sqrt(np.maximum(self._usual_weight / self.weights[rows.numbers], 1))
        return scales

    @cached_property
    def _usual_weight(self) -> np.float64:
        assert self.weights is not None
        return np.median(self.of_kept(self.weights)[:: 1 + self.count // _ROWS_FOR_SPREAD].astype(float))

    def random_rows(self, count: int, seed: int = 0) -> Rows:
        return self.take(np.random.default_rng(seed).choice(self.count, min(count, self.count), replace=False))

    def blocks(self, at_most: int | None = None) -> Iterator[Rows]:
        """All rows, or an evenly spread part of about `at_most`."""
        stride = max(1, self.count // (at_most or self.count))
        span = stride * min(_BLOCK_ROWS, next(row_blocks(self.X)).stop)
        return (self.take(slice(start, start + span, stride)) for start in range(0, self.count, span))

    def spread(self) -> float:
        """y's robust deviation."""
        rows = slice(None, None, 1 + self.count // _ROWS_FOR_SPREAD)
        y = self.y[rows if self.kept is None else self.kept[rows]].astype(float)
        deviations = y - np.median(y)
        return losses.robust_deviation(deviations) or float(np.abs(deviations).mean()) or 1.0

    @cached_property
    def perfect_loss(self) -> float:
        """The mean loss of a perfect fit. A user's own may not be 0 there; fits see only the excess."""
        if not isinstance(loss := self.loss.compiled(), _losses.Own):
            return 0.0
        sums = [(rows.sample_weight @ loss.perfect(rows.y), rows.sample_weight.sum()) for rows in self.blocks()]
        total, weight = np.sum(sums, axis=0)
        return float(total / weight)

    def _check_target(self) -> None:
        y = self.of_kept(self.y)
        low, high = float(y.min()), float(y.max())
        if max(-low, high) > _LARGEST or 0 < high - low < 1 / _LARGEST:
            raise ValueError("y is too large or varies too little to square: rescale it to between 1e-150 and 1e150")
        if self.loss.named("relative") and low <= 1 / _LARGEST and np.abs(y).min() <= 1 / _LARGEST:
            raise ValueError("the relative loss divides by y, which is zero in some row; use another loss, or sigma")
        if self.loss.named("logistic") and not 0 <= low <= high <= 1:
            raise ValueError("the logistic loss needs y from 0 to 1")
        if self.loss.named("max") and self.is_weighted:
            raise ValueError("the largest error counts every row alike, so it cannot go with sigma or unequal weights")
        if self.loss.named("poisson") and low < 0:
            raise ValueError("the poisson loss needs counts, and y is negative in some row")
