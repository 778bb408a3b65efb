"""Batches of rows, and what is measured batch by batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..inference.noise import BatchNoise, middle

_EXACT = 1e-7  # an error below this share of y's magnitude counts as none


class Batch(NamedTuple):
    """Rows that count as taken at one time."""

    X: np.ndarray
    y: np.ndarray

    def take(self, rows: slice | np.ndarray) -> Batch:
        return Batch(self.X[rows], self.y[rows])


class Window:
    """Consecutive batches as one table."""

    def __init__(self, batches: Sequence[Batch]) -> None:
        self.X, self.y = map(np.concatenate, zip(*batches, strict=True))
        self.sizes = np.array([len(batch.y) for batch in batches])
        self.starts = self.sizes.cumsum() - self.sizes
        #: Each row's batch.
        self.times = np.repeat(np.arange(len(batches)), self.sizes)
        self.magnitude = max(middle(np.abs(self.y)) or float(np.abs(self.y).mean()) or 1.0, 1e-140)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each batch, the sum of its rows' values."""
        return np.add.reduceat(values, self.starts)

    def errors(self, predicted: np.ndarray) -> np.ndarray:
        """A prediction that is not finite counts as far off."""
        errors = self.y - predicted
        return np.where(np.abs(errors) < 1e150, errors, 10 * self.magnitude)

    def noise(self, errors: np.ndarray) -> BatchNoise:
        return BatchNoise(errors, self.sizes, _EXACT * self.magnitude)
