"""The rows that the search sees, laid out for the kernels."""

from __future__ import annotations

import copy
import math
from functools import cached_property

import numpy as np

from .._kernels import aligned_copy
from ..inference.likelihood import Likelihood, exact_loss
from ..inference.rounding import ROUNDED_LOSS, Digits

_LANES = 8
_PROBES = 256
_WIDE, _FEW_PROBES, _BLOCK_COLUMNS = 10_000, 16, 500
_NEAR_ZERO = 1e-3  # of a positive column's least value. At zero itself, even a tame bell in log(x) would be refused
_PROBE_ROWS = 256  # that tell how far apart the outermost rows are
_ALL_COLUMNS = 12  # so many are all shown to the graph
_INTEREST_ROWS, _INTEREST_CELLS = 4096, 1_000_000
_MOST_EVIDENCE = 40  # chi-square: columns that matter beyond doubt are shown alike


class Sample:
    """A likelihood's subset, padded to whole vectors with rows of no weight, and then the probes."""

    def __init__(self, likelihood: Likelihood, rng: np.random.Generator) -> None:
        X, y, *_ = likelihood.subset.rows
        self.rows, self.loss = len(y), likelihood.fitted_loss
        self.length = -(-self.rows // _LANES) * _LANES
        padded = np.arange(self.length) % self.rows
        # A very wide table is laid out a few columns at a time, with few probes. Only the first get logarithms.
        self.positive, width = X.min(0) > 0, X.shape[1]
        probes, step = (_PROBES, width) if width <= _WIDE else (_FEW_PROBES, _BLOCK_COLUMNS)
        pairs, shares = rng.integers(len(X), size=(2, probes)), rng.uniform(0, 1, (probes, 1))
        self.columns = aligned_copy(np.broadcast_to(0.0, (width, self.length + probes)))
        for start in range(0, width, step):
            block = X[:, start : start + step]
            self.columns[start : start + step] = np.concatenate([block[padded], _probes(block, pairs, shares)]).T
        with np.errstate(divide="ignore"):  # a probe may be zero
            self.logs = aligned_copy(np.log(np.where(self.positive[:step, None], self.columns[:step], 1)))
        self.y = aligned_copy(y[None, padded])[0]
        self.interest = np.cumsum(_interest(self.columns[:, : self.rows], y))
        #: What a unit of cost must gain, in deviance a row, for the search to keep it: its quick stand-in for the
        #: evidence. With very few rows, the choice among so many formulas fits the noise too.
        self.parsimony = max(0.55 * math.log(self.rows), 3, 4.8 - self.rows / 20) / self.rows + 0.0003
        self._weigh(likelihood, likelihood.noise_weights(likelihood.subset.rows), True)

    @cached_property
    def is_measured(self) -> bool:
        """Whether y has fewer digits than a computed value would."""
        return Digits.of(self.y[: self.rows]) is not None

    def reweighted(self, likelihood: Likelihood, rounding_is_exact: bool = True) -> Sample:
        """The same rows under another noise."""
        other = copy.copy(self)
        other._weigh(likelihood, likelihood.noise_weights(likelihood.subset.rows), rounding_is_exact)
        return other

    def without(self, numbers: np.ndarray, likelihood: Likelihood) -> Sample:
        """With no weight on the rows that have these numbers in the user's table."""
        other = copy.copy(self)
        other._weigh(likelihood, self.noise_weights * ~np.isin(likelihood.subset.rows.numbers, numbers), False)
        return other

    @np.errstate(over="ignore")  # weights that overflow give an infinite loss, and so are never chosen
    def _weigh(self, likelihood: Likelihood, noise_weights: np.ndarray, rounding_is_exact: bool) -> None:
        """Two sets of weights: the noise model's; and even ones, under which a few large values of y do not hold all
        the loss, whatever the noise."""
        rows = likelihood.subset.rows
        self.noise_weights = noise_weights
        weighted, counted, size = rows.weighted(self.noise_weights), self.noise_weights > 0, abs(rows.y)
        even = rows.sqrt_weights * counted
        if not (self.loss.dispersion or self.loss.named("relative")):
            even /= 1 + size / (np.median(size) or 1)
        y = rows.y[counted]
        self.centre = self._best_constant(weighted.sqrt_weights)
        self.spread = float(y.std()) or 1.0
        #: The predictions that are in order at the probes.
        margin = math.inf if self.loss.named("logistic") else np.ptp(y) / 2
        self.lowest, self.highest = y.min() - margin, y.max() + margin
        weights = np.zeros((2, self.length))
        weights[:, : self.rows] = weighted.sqrt_weights, even
        scales = [self._mean_loss(self._best_constant(w), w) or 1.0 for w in weights[:, : self.rows]]
        self.weights = aligned_copy(weights / np.sqrt(scales)[:, None])  # the best constant has a mean loss of 1
        #: The mean loss in the user's terms, where the search's is 1.
        self.unit = scales[0] * self.rows / weighted.sample_weight.sum()
        #: A mean loss that counts as exact.
        self.floor = exact_loss(weighted._replace(X=rows.X[:, :0]).take(counted), self.loss) / scales[0]
        if likelihood.noise.rounding is not None and rounding_is_exact:
            self.floor = max(self.floor, ROUNDED_LOSS / scales[0])

    def _mean_loss(self, predicted: float, sqrt_weights: np.ndarray) -> float:
        return (
            self.loss.compiled().rows(np.full(self.rows, predicted), self.y[: self.rows], sqrt_weights)[0] / self.rows
        )

    def _best_constant(self, sqrt_weights: np.ndarray) -> float:
        """Exact for squared errors, counts and classes, and near enough for the other losses."""
        y = self.y[: self.rows]
        if np.ptp(y) == 0 and not self.loss.named("logistic"):
            return float(y[0])
        if not (self.loss.is_squared or self.loss.dispersion):
            median = float(np.median(y))
            if self._mean_loss(median, sqrt_weights) < math.inf:  # a user's loss may be undefined there
                return median
        mean = float(np.average(y, weights=(sqrt_weights / sqrt_weights.max()) ** 2))
        return math.log((mean + 1e-9) / (1 - mean + 1e-9)) if self.loss.named("logistic") else mean


def _probes(X: np.ndarray, pairs: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Points without a target, at which a model must stay tame: between the rows, and a little outside them."""
    a, b = X[pairs]
    low, high, reach = X.min(0), X.max(0), min(0.02 + 5 / len(X), 0.3)
    with np.errstate(all="ignore"):
        probes = a + shares * (b - a)
        # New rows may lie about as far out as the outermost few are apart.
        ranked, span = np.sort(X[:_PROBE_ROWS], axis=0), high - low
        middle, few = ranked[len(ranked) // 2], min(3, len(ranked) - 1)
        gaps = [ranked[few] - ranked[0], ranked[-1] - ranked[-1 - few]]
        below, above = np.minimum(reach * span, 0.03 * span + gaps)
        # No probe crosses a zero that the rows do not, or reaches one that they near by factors.
        nearest = np.where(middle < 0.1 * high, 1 - reach, _NEAR_ZERO)
        floor = np.maximum(low - below, np.where(low >= 0, low * nearest, -np.inf))
        ceiling = np.minimum(high + above, np.where(high <= 0, high * (1 - reach), np.inf))
        outside = probes[len(probes) // 2 :]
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

    rows = min(len(y), _INTEREST_ROWS, max(_INTEREST_CELLS // len(columns), _PROBE_ROWS))
    if len(columns) <= _ALL_COLUMNS:
        return np.ones(len(columns))
    with np.errstate(all="ignore"):
        ranks = standardised(np.unique(y[:rows], return_inverse=True)[1])
        targets = np.transpose([ranks, standardised(ranks * ranks)])
        evidence = np.empty(len(columns))  # chi-square, if it is chance
        for start in range(0, len(columns), _BLOCK_COLUMNS):
            x = standardised(columns[start : start + _BLOCK_COLUMNS, :rows])
            products = np.hstack([x @ targets, standardised(x * x) @ targets])
            evidence[start : start + _BLOCK_COLUMNS] = (products**2).sum(axis=1) / len(ranks)
    return np.minimum(np.nan_to_num(evidence), _MOST_EVIDENCE) ** 3 + 1e-9
