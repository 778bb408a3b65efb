"""The rows that the search sees, laid out for the kernels."""

from __future__ import annotations

import copy
import math

import numpy as np

from .._kernels import aligned_copy
from .data import Data, Rows
from .drawing import merged

_PROBES = 256
_EXACT = 1e-11  # an error below this share of y's deviation is rounding
_DIGITS = 4e-15  # as is one below this share of y itself
_LANES = 8


class Sample:
    """Shuffled rows, padded to whole vectors with rows of no weight, and then the probes."""

    def __init__(self, data: Data, rng: np.random.Generator, drawn: tuple[np.ndarray, np.ndarray]) -> None:
        """`drawn` holds row numbers, and for each a factor on its share."""
        self.drawn, taken = drawn, data.take(drawn[0])
        taken = merged(taken._replace(roots=taken.roots * np.sqrt(drawn[1]), shares=taken.shares * drawn[1]))
        self.rows = len(taken.y)
        #: Whether the data have rows that the sample does not.
        self.partial = len(drawn[0]) < data.count
        #: The data's distinct observations.
        self.population = round(data.count * self.rows / len(drawn[0]))
        self.length = -(-self.rows // _LANES) * _LANES
        order = np.resize(rng.permutation(self.rows), self.length)
        X, y, roots, shares = (part[order] for part in taken)
        roots[self.rows :] = shares[self.rows :] = 0
        self.loss = data.loss
        self.positive = X.min(0) > 0
        self.columns = aligned_copy(np.concatenate([X, _probes(X[: self.rows], rng)]).T)
        with np.errstate(divide="ignore"):  # a probe may be zero
            self.logs = aligned_copy(np.log(np.where(self.positive[:, None], self.columns, 1)))
        self.y = aligned_copy(y[None])[0]
        self.roots, self.shares = roots, shares
        self.interest = np.cumsum(_interest(self.columns[:, : self.rows], y[: self.rows]))

        self.centre = self._best_constant(roots)
        self.spread = float(y.std()) or 1.0
        margin = math.inf if self.loss.kind == "logistic" else np.ptp(y) / 2
        self.lowest, self.highest = y.min() - margin, y.max() + margin
        #: What a unit of cost must gain, in deviance a row, to be worth writing.
        #: With very few rows, the choice among so many formulas fits the noise too.
        self.price = max(0.55 * math.log(self.rows), 3, 4.8 - self.rows / 20) / self.rows + 0.0003
        self.may_be_relative = self.loss.kind == "squared" and data.sigma is None and (y.min() > 0 or y.max() < 0)
        self.outliers = np.zeros(self.length, bool)
        self._weigh()

    def without(self, outliers: np.ndarray) -> Sample:
        """The same sample, with these rows left out of the search, though not out of the last tuning."""
        other = copy.copy(self)
        other.outliers = outliers
        other._weigh()
        return other

    @np.errstate(over="ignore")  # weights that overflow give an infinite loss, and so are never chosen
    def _weigh(self) -> None:
        """Four sets of weights: the search's; even ones, under which a few large values of y do not hold all the
        loss; those of noise relative to y, whose losses compare with the search's as likelihoods do; and the user's."""
        roots, size = self.roots * ~self.outliers, abs(self.y)
        even = roots if self.loss.kind in ("logistic", "relative") else roots / (1 + size / (np.median(size) or 1))
        relative = roots * np.exp(np.log(size[: self.rows]).mean()) / size if self.may_be_relative else roots
        self.relative_roots = relative[: self.rows]
        scale, even_scale = (self._mean_loss(self._best_constant(w), w) or 1.0 for w in (roots, even))
        scales = np.sqrt([[scale], [even_scale], [scale], [scale]])  # the best constant has a mean loss of 1
        self.weights = aligned_copy(np.stack([roots, even, relative, self.roots]) / scales)
        #: The mean loss in the user's terms, where the search's is 1.
        self.unit = scale * self.rows / self.shares.sum()
        counted = self.y[roots > 0]
        #: An error in y that counts as none.
        self.rounding = max(_EXACT * counted.std(), _DIGITS * abs(counted).max())
        error = _EXACT * size if self.loss.kind == "relative" else self.rounding
        #: A mean loss that counts as exact. In this order, max passes over a NaN from a user's loss.
        self.floor = max(1e-200, self._mean_loss(self.y + error, self.weights[0]))
        if self.loss.kind == "logistic":
            self.floor = 1e-4

    def head(self, count: int | None = None) -> Rows:
        """All rows, or the first, which are as good as any."""
        rows = slice(min(count or self.rows, self.rows))
        return Rows(self.columns[:, rows].T, self.y[rows], self.roots[rows], self.shares[rows])

    def _mean_loss(self, predicted: float | np.ndarray, roots: np.ndarray) -> float:
        return self.loss.compiled().rows(predicted + np.zeros(self.length), self.y, roots)[0] / self.rows

    def _best_constant(self, roots: np.ndarray) -> float:
        """Exact for squared errors, and near enough for the other losses."""
        if np.ptp(self.y) == 0 and self.loss.kind != "logistic":
            return float(self.y[0])
        if not (self.loss.is_squared or self.loss.kind == "logistic"):
            median = float(np.median(self.y[: self.rows]))
            if self._mean_loss(median, roots) < math.inf:  # a user's loss may be undefined there
                return median
        mean = float(np.average(self.y, weights=(roots / roots.max()) ** 2))
        return math.log((mean + 1e-9) / (1 - mean + 1e-9)) if self.loss.kind == "logistic" else mean


def _probes(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Points without a target, at which a model must stay tame: between the rows, and a little outside them."""
    a, b = X[rng.integers(len(X), size=(2, _PROBES))]
    low, high, reach = X.min(0), X.max(0), min(0.02 + 5 / len(X), 0.3)
    with np.errstate(all="ignore"):
        probes = a + rng.uniform(0, 1, (_PROBES, 1)) * (b - a)
        # New rows may lie about as far out as the outermost few are apart.
        ranked, span = np.sort(X[:256], axis=0), high - low
        middle, few = ranked[len(ranked) // 2], min(3, len(ranked) - 1)
        gaps = [ranked[few] - ranked[0], ranked[-1] - ranked[-1 - few]]
        below, above = np.minimum(reach * span, 0.03 * span + gaps)
        # No probe crosses a zero that the rows do not, or reaches one that they near by factors.
        floor = np.maximum(low - below, np.where(low >= 0, low * (1 - reach) * (middle < 0.1 * high), -np.inf))
        ceiling = np.minimum(high + above, np.where(high <= 0, high * (1 - reach), np.inf))
        outside = probes[_PROBES // 2 :]
        outside[:] = np.clip(2 * a - probes, floor, ceiling)[: len(outside)]
        edges = np.arange(0, len(outside), 2)  # every other one has a single column at its limit
        columns = edges // 4 % X.shape[1]
        outside[edges] = a[edges]
        outside[edges, columns] = np.where(edges % 4, ceiling[columns], floor[columns])
    return np.where(np.isfinite(probes), probes, a)


def _interest(columns: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How often a wide table's column is shown to the graph: by its correlation, plain or squared, with y's ranks."""

    def standardised(values: np.ndarray) -> np.ndarray:
        values = values - values.mean(-1, keepdims=True)
        values /= np.sqrt(np.einsum("...i,...i", values, values) / rows)[..., None]
        return values

    rows = min(len(y), 4096, max(1_000_000 // len(columns), 256))
    if len(columns) <= 12:
        return np.ones(len(columns))
    with np.errstate(all="ignore"):
        x, ranks = standardised(columns[:, :rows]), standardised(np.unique(y[:rows], return_inverse=True)[1])
        pairs = [(a, b) for a in (x, standardised(x * x)) for b in (ranks, standardised(ranks * ranks))]
        evidence = sum(np.einsum("ij,j->i", a, b) ** 2 for a, b in pairs) / len(ranks)  # chi-square, if it is chance
    return np.minimum(np.nan_to_num(evidence), 40) ** 3 + 1e-9
