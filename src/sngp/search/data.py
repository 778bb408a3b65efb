"""The training rows as the user gave them, with their loss. They are read in blocks and never copied whole."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..checks import error_bars, one_of, row_blocks, training_arrays
from ..operators import Operator
from . import _losses

LOSSES = ("squared", "absolute", "huber", "relative", "logistic")
_HUBER_THRESHOLD = 0.1  # of y's robust deviation
_LARGEST = 1e150  # squares must stay finite


class Rows(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    #: A row's loss counts with the square of this.
    roots: np.ndarray
    #: The row's share in a mean loss.
    shares: np.ndarray


@dataclass(frozen=True)
class Loss:
    """A loss by name, or a user's own as a binary operator of (y, predicted)."""

    kind: str | Operator
    #: y's robust deviation.
    spread: float

    @property
    def name(self) -> str:
        return self.kind if isinstance(self.kind, str) else self.kind.name

    @property
    def is_squared(self) -> bool:
        """But for the rows' weights."""
        return self.kind in ("squared", "relative")

    def compiled(self) -> _losses.Loss:
        if isinstance(self.kind, Operator):
            return _losses.Own(self.kind, self.spread)
        if self.kind == "huber":
            return _losses.Huber(_HUBER_THRESHOLD * self.spread)
        return {"absolute": _losses.Absolute, "logistic": _losses.Logistic}.get(self.kind, _losses.Loss)()


class Data:
    def __init__(
        self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None, loss: str | Callable | Loss = "squared"
    ) -> None:
        self.X, self.y, self.weights = training_arrays(X, y, sample_weight)
        self.sigma = None
        if sigma is not None:
            self.sigma = error_bars(sigma, len(self.y))
            if not 1 / _LARGEST < float(self.sigma.min()) <= float(self.sigma.max()) < _LARGEST:
                raise ValueError("sigma must be positive in every row, and between 1e-150 and 1e150")
        #: The rows that count, if not all do.
        self.kept = None if self.weights is None or self.weights.all() else np.flatnonzero(self.weights)
        self.count = len(self.y if self.kept is None else self.kept)
        self.loss = loss if isinstance(loss, Loss) else Loss(_kind(loss), self._spread())
        self.heaviest = 1.0 if self.weights is None else float(self.weights.max())
        self._check_target()

    def take(self, rows: slice | np.ndarray) -> Rows:
        """Some of the rows that count."""
        rows = rows if self.kept is None else self.kept[rows]
        y = self.y[rows].astype(float)
        shares = np.ones(len(y)) if self.weights is None else self.weights[rows] / np.float64(self.heaviest)
        if self.sigma is not None:
            shares /= self.sigma[rows].astype(float) ** 2
        roots = np.sqrt(shares) / (np.abs(y) if self.loss.kind == "relative" else 1)
        return Rows(np.asarray(self.X[rows], float), y, roots, shares)

    def blocks(self, at_most: int | None = None) -> Iterator[Rows]:
        """All rows, or an evenly spread part of about `at_most`."""
        stride = max(1, self.count // (at_most or self.count))
        for block in row_blocks(self.X[: -(-self.count // stride)]):
            yield self.take(slice(block.start * stride, block.stop * stride, stride))

    @cached_property
    def perfect_loss(self) -> float:
        """The mean loss of a perfect fit. A user's own may not be 0 there; the search sees only the excess."""
        if not isinstance(loss := self.loss.compiled(), _losses.Own):
            return 0.0
        total, weight = np.sum([(shares @ loss.perfect(y), shares.sum()) for _, y, _, shares in self.blocks()], axis=0)
        return float(total / weight)

    def _spread(self) -> float:
        rows = slice(None, None, 1 + self.count // 20_000)
        y = self.y[rows if self.kept is None else self.kept[rows]].astype(float)
        deviations = np.abs(y - np.median(y))
        return float(1.4826 * np.median(deviations) or deviations.mean() or 1)

    def _check_target(self) -> None:
        y = self.y if self.kept is None else self.y[self.kept]
        low, high = float(y.min()), float(y.max())
        if max(-low, high) > _LARGEST or 0 < high - low < 1 / _LARGEST:
            raise ValueError("y is too large or varies too little to square: rescale it to between 1e-150 and 1e150")
        if self.loss.kind == "relative" and low <= 1 / _LARGEST and np.abs(y).min() <= 1 / _LARGEST:
            raise ValueError("the relative loss divides by y, which is zero in some row; use another loss, or sigma")
        if self.loss.kind == "logistic" and not 0 <= low <= high <= 1:
            raise ValueError("the logistic loss needs y from 0 to 1")


def _kind(loss: Any) -> str | Operator:
    if isinstance(loss, str):
        return one_of("loss", loss.lower(), LOSSES)
    if not callable(loss) and not hasattr(loss, "signature"):
        raise ValueError(f"loss must be a function of (y, predicted) or one of {', '.join(LOSSES)}, not {loss!r}")
    return Operator(getattr(loss, "__name__", "own"), 2, function=loss)
