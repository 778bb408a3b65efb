"""From a formula's residuals to its loss and its deviance."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._program import Program
from ..formula import Formula, graph
from . import _losses
from .correlation import Run, longest_run
from .dataset import Dataset, Rows
from .losses import Loss
from .noise import Noise, student_fit
from .noise_fit import DOUBLE, EXACT, SCREENING_ROWS, commonest, far_out, fit_gross_outliers, fit_noise, fit_outliers
from .rounding import Digits, target_digits
from .sampling import Subset

_NOISE_ROWS = 2048
_FAR_ROWS = 4
_VALIDATION_ROWS, _VALIDATION_TAILS = 100_000, 2.0
_LEAST_LOSS = float(np.finfo(float).tiny)
_EXACT_LOG_LOSS = 1e-4
_LARGEST_TO_RMS = 10
_CENTRE_ROWS = 99
#: A formula that leaves more than this share of the variance has structure left to explain, however smooth that is.
#: Down to it, rows whose residuals run together count as at least _STRUCTURE_ROWS, and past it as _FEWEST_ROWS.
_STRUCTURE, _STRUCTURE_ROWS, _FEWEST_ROWS = 1e-2, 100, 10
#: Residuals that are worth less than _SMOOTH of their rows, and leave less than _NUMERICAL of the variance, are mostly
#: the error of a numerical method, which any few more terms can follow. They count as _NUMERICAL_ROWS.
_SMOOTH, _NUMERICAL, _NUMERICAL_ROWS = 0.25, 1e-5, 5


class Fit(NamedTuple):
    """A formula against rows."""

    #: As it is listed: under the noise model's weights. Infinite if a prediction is not finite.
    loss: float
    #: These two are means under the user's weights alone, without outliers.
    squared_error: float
    variance: float  # of y
    weight: float  # the sum of those weights
    #: Of all rows.
    largest_error: float

    @property
    def r2(self) -> float:
        return 1 - self.squared_error / self.variance if self.variance > 0 else float(self.loss == 0)


@dataclass(frozen=True)
class Likelihood:
    """A dataset, the subset of its rows on which formulas are compared, and the noise that weighs them."""

    data: Dataset
    subset: Subset
    noise: Noise = Noise()
    #: Whether 0 and 1 count as a little more and a little less, which keeps a search from perfect certainty.
    smooths: bool = False

    @classmethod
    def of(cls, data: Dataset, seed: int, smooths: bool = False) -> Likelihood:
        return cls(data, Subset(data, np.random.default_rng(seed)), smooths=smooths)

    def with_noise_of(self, formulas: Sequence[Formula], least_gain: float = 0.0) -> Likelihood:
        """With the noise that goes best with one of these formulas, as far as the user has left it unsaid."""
        if self.data.loss.robust:
            return replace(self, noise=fit_outliers(formulas, self.subset.rows))
        if not self.data.drops_outliers:
            return self
        rows = self.subset.rows
        if len(rows.y) > SCREENING_ROWS:  # the first rows may lack the few that matter most
            far = far_out(rows, formulas[0], _FAR_ROWS)
            rows = rows.take(np.append(far, np.setdiff1d(np.arange(min(len(rows.y), _NOISE_ROWS)), far)))
        if not self.data.fits_noise:
            scales, are_bars = self.data.error_scales(rows), self.data.sigma is not None
            return replace(self, noise=fit_gross_outliers(formulas, rows, scales, are_bars, least_gain))
        fitted = replace(self, noise=fit_noise(formulas, rows, self.digits, least_gain))
        if fitted.noise.reference is None:
            return fitted
        return replace(fitted, noise=replace(fitted.noise, worth=1 / fitted.run(fitted.noise.reference).length))

    @cached_property
    def digits(self) -> Digits | None:
        return target_digits(self.subset.rows.y[:_NOISE_ROWS]) if self.data.fits_noise else None

    @cached_property
    def rows(self) -> Rows:
        """The subset without its outliers, weighted by the size of the noise. Its tails are left to `deviance`."""
        rows = self.subset.rows
        if not self.noise.weighs:
            return rows
        weights = self.noise_weights(rows, tails=False)
        return rows.weighted(weights).take(slice(None) if weights.all() else weights > 0)

    @cached_property
    def fitted_loss(self) -> Loss:
        """What the constants minimise."""
        data, y = self.data, self.subset.rows.y
        if not data.loss.named("logistic"):
            return data.loss
        # Platt's targets: the rule of succession, for each class.
        rate, drawn_rate = np.average(y, weights=self.subset.rows.sample_weight), (y.sum() + 1) / (len(y) + 2)
        smooths = self.smooths and bool(np.isin(y, (0, 1)).all())
        low, high = (1 / (data.count * (1 - rate) + 2), 1 - 1 / (data.count * rate + 2)) if smooths else (0, 1)
        return replace(data.loss, arguments=(low, high, _entropy(drawn_rate)))

    @property
    def objective(self) -> _losses.Loss:
        return self.fitted_loss.compiled()

    def noise_weights(self, rows: Rows, tails: bool = True) -> np.ndarray:
        """What the noise makes each of the data's rows count for, on top of the user's weights."""
        return self.noise.weights(rows.X, rows.y, self.data.error_scales(rows), tails)

    def blocks(self, at_most: int | None = None) -> Iterator[Rows]:
        """The data's rows, weighted as in the listed loss."""
        return (rows.weighted(self._weights(rows)) if self.noise.weighs else rows for rows in self.data.blocks(at_most))

    def measure(self, formula: Formula, blocks: Iterable[Rows] | None = None) -> Fit:
        """On all rows, or on these."""
        if blocks is not None:
            return measure(formula, ((rows, self._weights(rows)) for rows in blocks), self.data.loss)
        return measure(
            formula, self._whole or ((rows, self._weights(rows)) for rows in self.data.blocks()), self.data.loss
        )

    def outliers(self) -> list[int]:
        """Their numbers in the user's table."""
        if not (self.noise.weighs and self.noise.cutoff < math.inf):
            return []
        found = (rows.numbers[self.noise_weights(rows) == 0] for rows in self.data.blocks())
        return np.concatenate(list(found)).tolist()

    def run(self, formula: Formula) -> Run:
        """How the formula's residuals run together, with the length that this comes to on all rows."""
        rows = self.rows.take(slice(_NOISE_ROWS))
        predicted = Program(formula.nodes)(rows.X)
        residuals = (rows.y - predicted) * rows.sqrt_weights
        if not self.data.fits_noise or self.noise.rounding or not np.mean(residuals**2) > self.exact_loss:
            return Run()
        run = longest_run(residuals, predicted, rows, graph.columns(formula.nodes))
        return run._replace(length=1 + (run.length - 1) * max(self.subset.population / len(rows.y), 1))

    @cached_property
    def exact_loss(self) -> float:
        """A mean loss of `rows` that is no more than the arithmetic's own error."""
        loss = exact_loss(self.rows, self.data.loss)
        return _LARGEST_TO_RMS * math.sqrt(loss) if self.data.loss.named("max") else loss

    @cached_property
    def variance(self) -> float:
        """The mean squared error of the best constant on `rows`."""
        return _weighted_variance(self.rows)

    @cached_property
    def dispersion(self) -> float | None:
        """The mean loss of the noise, if that is known."""
        if self.noise.rounding is not None:
            return 1.0
        if self.data.sigma is not None and self.data.loss.named("squared"):
            return 1 / self.data.heaviest
        known = self.data.loss.dispersion
        return None if known is None else known * float(self.rows.sample_weight.mean())

    @cached_property
    def count(self) -> float:
        """The independent rows that the data are worth."""
        count = self.subset.population * len(self.rows.y) / len(self.subset.rows.y)
        if self.data.loss.dispersion is None:
            # Where most rows have one y, a formula that is flat there meets them all at once. They count for no more
            # than the others do.
            count *= min(1, 2 * (len(self.rows.y) - commonest(self.rows.y)[1] + 1) / len(self.rows.y))
        return max(count * self.noise.worth, min(count, _FEWEST_ROWS))

    @property
    def information(self) -> float:
        """The deviance that a constant leaves to explain, in units of that of a row of real numbers."""
        if not self.data.loss.named("logistic"):
            return self.count
        return 2 * self.count * _entropy(np.average(self.rows.y, weights=self.rows.sample_weight))

    def mean_loss(self, predicted: np.ndarray) -> float:
        """On `rows`. With heavy tails, the variance of normal noise that is as likely."""
        _, y, sqrt_weights, *_ = self.rows
        if self.data.loss.named("max"):
            return float(np.max(np.abs(y - predicted) * sqrt_weights))
        if self.noise.weighs and self.noise.tails < math.inf:
            return math.exp(student_fit((y - predicted) * sqrt_weights, self.noise.tails)[1])
        return self.objective.rows(predicted, y, sqrt_weights)[0] / len(y)

    def deviance(self, mean_loss: float) -> float:
        """Minus twice the log-likelihood, up to a constant. Errors below a known noise gain as chi-square has it; where
        they are larger, the size of the noise is taken from them."""
        known, loss = self.dispersion, self.data.loss
        if known is not None and (mean_loss < known or loss.named("logistic")):
            return self.count * (math.log(known) + mean_loss / known - 1)
        mean_loss = max(mean_loss, self.exact_loss)
        deviance = loss.deviance_power * self.count * math.log(mean_loss)
        if self.noise.worth < 1:
            more_rows = max(min(self.subset.population, _STRUCTURE_ROWS) - self.count, 0)
            deviance += more_rows * math.log(max(mean_loss, _STRUCTURE * self.variance))
        if self.noise.worth < _SMOOTH:
            fewer_rows = max(self.count - _NUMERICAL_ROWS, 0)
            deviance -= fewer_rows * math.log(min(mean_loss / (_NUMERICAL * self.variance), 1))
        return deviance

    @np.errstate(all="ignore")
    def held_out_deviance(self, formula: Formula, rows: Dataset) -> float:
        """On other rows, with the size of their noise taken from them, and heavy tails if they have such."""
        blocks = [
            (block, self.noise.weights(block.X, block.y, tails=False, outliers=False))
            for block in rows.blocks(_VALIDATION_ROWS)
        ]
        mean_loss, loss = measure(formula, blocks, rows.loss).loss, rows.loss
        if loss.named("logistic"):
            return 2 * rows.count * mean_loss
        if self.data.fits_noise and mean_loss < math.inf:
            errors = np.concatenate([(Program(formula.nodes)(block.X) - block.y) * np.sqrt(w) for block, w in blocks])
            mean_loss *= min(1, np.nan_to_num(np.exp(student_fit(errors, _VALIDATION_TAILS)[1]) / np.mean(errors**2)))
        least = self.exact_loss / float(self.rows.sample_weight.mean())
        return loss.deviance_power * rows.count * math.log(max(mean_loss, least))

    def _weights(self, rows: Rows) -> np.ndarray:
        """A loss that the user has named counts every row."""
        return self.noise_weights(rows) if self.data.drops_outliers else np.ones(len(rows.y))

    @cached_property
    def _whole(self) -> list[tuple[Rows, np.ndarray]]:
        """All rows with their weights, if they are few enough to keep."""
        return [] if self.subset.partial else [(rows, self._weights(rows)) for rows in self.data.blocks()]


@np.errstate(all="ignore")
def measure(formula: Formula, blocks: Iterable[tuple[Rows, np.ndarray]], loss: Loss) -> Fit:
    """Each block comes with the noise model's weights."""
    program, compiled, centre = Program(formula.nodes), loss.compiled(), None
    total, total_weight, moments, largest, largest_weighted = 0.0, 0.0, np.zeros(4), 0.0, 0.0
    for (X, y, sqrt_weights, sample_weight, _), weights in blocks:
        predicted = program(X)
        centre = np.sort(y[:_CENTRE_ROWS])[min(len(y), _CENTRE_ROWS) // 2] if centre is None else centre
        errors, deviations, counted = np.abs(y - predicted), y - centre, sample_weight * (weights > 0)
        total += compiled.rows(predicted, y, sqrt_weights * np.sqrt(weights))[0]
        total_weight += float(sample_weight @ weights)
        moments += counted @ errors**2, counted @ deviations**2, counted @ deviations, counted.sum()
        largest = max(largest, float(errors.max()))
        if loss.named("max"):
            largest_weighted = max(largest_weighted, float((errors * sqrt_weights).max()))
    squared_error, second, first, _ = (moments / moments[-1]).tolist()
    listed = largest_weighted if loss.named("max") else float(np.divide(total, total_weight))
    return Fit(listed if total < math.inf else math.inf, squared_error, second - first**2, float(moments[-1]), largest)


def exact_errors(rows: Rows) -> np.ndarray:
    """For each row, an error that is the arithmetic's own. Its weights must not be 0."""
    weighted = max(EXACT * math.sqrt(_weighted_variance(rows)), DOUBLE * np.abs(rows.y * rows.sqrt_weights).max())
    return weighted / rows.sqrt_weights


@np.errstate(all="ignore")
def exact_loss(rows: Rows, loss: Loss) -> float:
    if loss.named("logistic"):
        return _EXACT_LOG_LOSS * _entropy(rows.y.mean()) * float(rows.sample_weight.mean())
    # In this order, max passes over a NaN from a user's loss.
    return max(
        _LEAST_LOSS, loss.compiled().rows(rows.y + exact_errors(rows), rows.y, rows.sqrt_weights)[0] / len(rows.y)
    )


def _weighted_variance(rows: Rows) -> float:
    """The mean squared weighted error of the best constant."""
    mean = np.average(rows.y, weights=(rows.sqrt_weights / rows.sqrt_weights.max()) ** 2)
    return float(np.mean(((rows.y - mean) * rows.sqrt_weights) ** 2))


def _entropy(rate: float) -> float:
    rate = min(max(rate, EXACT), 1 - EXACT)
    return -(rate * math.log(rate) + (1 - rate) * math.log1p(-rate))
