"""The noise model: a floor and a part proportional to the prediction, heavy tails, outliers, and rounding."""

import math
from dataclasses import dataclass

import numpy as np

from .._program import Program
from ..formula import Formula
from .losses import MEDIAN_TO_DEVIATION
from .rounding import Rounding

#: A prediction that is off by more than this factor, and by more than the noise explains, is misfit.
LEAST_TRUST = 3.0
_EM_STEPS = 8
_BATCH_CUTOFF = 4 * MEDIAN_TO_DEVIATION  # four deviations, in median absolute errors


@dataclass(frozen=True, kw_only=True)
class Scatter:
    """The noise of a new row, in y's units. `Uncertainty` extends it, and documents its fields."""

    noise: float = 0.0
    relative_noise: float = 0.0
    count_noise: float = 0.0
    tails: float = math.inf

    def variance(self, predicted: np.ndarray) -> np.ndarray:
        """The variance of the noise.

        Parameters
        ----------
        predicted : array
            The pick's values.
        """
        return np.square(self.noise) + (self.relative_noise * predicted) ** 2 + self.count_noise * np.abs(predicted)

    def in_words(self, kind: str) -> str:
        """A part of the noise, with its figures.

        Parameters
        ----------
        kind : str
            One of `Result.noise`.
        """
        size = f"{float(f'{self.noise:.2g}'):g}"  # 280, and not 2.8e+02
        floor = f", and no less than {size}"
        words = {
            "rounding": "none beyond the rounding of the stored digits",
            "constant": f"of one size, {size}",
            "proportional": f"proportional, {100 * self.relative_noise:.2g}% of the value{floor}",
            "heavy tails": f"heavy tails, as Student's with {self.tails:g} degrees of freedom",
            "correlated": "correlated between neighbours",
        }
        return words.get(kind, kind)


@dataclass(frozen=True)
class Noise:
    """How the rows scatter about a formula. The default is noise of one size, and says nothing more."""

    #: The formula whose residuals it was fitted to.
    reference: Formula | None = None
    #: The variance is proportional to floor² + predicted²; if this is infinite, it is of one size.
    floor: float = math.inf
    #: The deviation of `stabilised` residuals, or with heavy tails their scale.
    scale: float = 0.0
    #: The size of a row's noise follows the prediction only within this factor of y.
    trust: float = LEAST_TRUST
    #: Student's degrees of freedom.
    tails: float = math.inf
    #: A row whose `stabilised` residual is beyond this is an outlier.
    cutoff: float = math.inf
    #: Set if the stored digits explain all of the errors.
    rounding: Rounding | None = None
    #: What the rows are worth, as a share of their number, given that their residuals run together.
    worth: float = 1.0
    #: Whether the fit weighs the rows by it. If that would gain little, it only shapes the errors and intervals.
    weighs: bool = False

    @property
    def kinds(self) -> list[str]:
        """Its parts, in words."""
        return ["constant" if self.floor == math.inf else "proportional", *["heavy tails"] * (self.tails < math.inf)]

    @property
    def is_plain(self) -> bool:
        return self.floor == self.tails == self.cutoff == math.inf

    def scatter(self, scale: float) -> Scatter:
        """For errors that have this scale once they are divided by `growth`."""
        return Scatter(noise=scale, relative_noise=scale / self.floor, tails=self.tails)

    @np.errstate(all="ignore")
    def weights(
        self, X: np.ndarray, y: np.ndarray, scales: np.ndarray | float = 1.0, tails: bool = True, outliers: bool = True
    ) -> np.ndarray:
        """What each row's squared error counts for in the fit. The flags leave a part of the model out.

        `scales` are the rows' `Dataset.error_scales`, which the cutoff is in units of."""
        if self.reference is None or not self.weighs:
            return np.ones(len(y))
        predicted = Program(self.reference.nodes)(X)
        predicted = np.where(np.isfinite(predicted), predicted, y)
        weights = self.deviations(X, y, predicted) ** -2.0
        if tails and self.tails < math.inf:
            weights *= student_weights(self.residuals(y, predicted) / self.scale, self.tails)
        return weights * (np.abs(self.residuals(y, predicted)) <= self.cutoff * scales) if outliers else weights

    def deviations(self, X: np.ndarray, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Each row's, up to a common factor. For rounding that factor is 1."""
        if self.rounding is not None and self.reference is not None:
            return self.rounding.deviations(self.reference, X, y)
        return self.growth(y, predicted)

    def growth(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Each row's deviation over that at y = 0."""
        seen, expected = np.hypot(1, y / self.floor), np.hypot(1, predicted / self.floor)
        return np.clip(expected, seen / self.trust, seen * self.trust)

    def residuals(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return stabilised(y, self.floor) - stabilised(predicted, self.floor)


PLAIN = Noise()


class BatchNoise:
    """The noise of a stream, which has a size for each batch of rows. It is quick enough to fit at every update."""

    def __init__(self, errors: np.ndarray, sizes: np.ndarray, exact: float) -> None:
        """`sizes` are the batches' numbers of rows. An error below `exact` counts as none."""
        starts, batches = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
        absolute = np.abs(errors)
        medians = absolute[np.lexsort((absolute, batches))[starts + sizes // 2]]
        cutoffs = _BATCH_CUTOFF * np.maximum(medians, max(middle(medians), exact))[batches]
        #: The errors, with those that stand out from both their batch and the others cut short.
        self.clipped = np.clip(errors, -cutoffs, cutoffs)
        own = np.maximum(np.add.reduceat(self.clipped**2, starts) / sizes, exact**2)
        #: The deviation in a usual batch.
        self.scale = math.sqrt(middle(own))
        variances = np.maximum(own, self.scale**2)  # a batch that is quieter than most was lucky
        #: Of each row.
        self.variances = variances[batches]
        self.sqrt_weights = np.where(errors == self.clipped, 1, self.clipped / errors) / np.sqrt(self.variances)
        self.deviance = float(sizes @ (np.log(variances) + own / variances))


def middle(values: np.ndarray) -> float:
    """The lower median, at a tenth of the cost of NumPy's."""
    return float(np.sort(values)[(len(values) - 1) // 2])


def stabilised(values: np.ndarray, floor: float) -> np.ndarray:
    """The values on a scale on which the noise is of one size: linear below the floor, and logarithmic above it."""
    return values if floor == math.inf else np.arcsinh(values / floor)


def student_weights(standardised: np.ndarray, tails: float) -> np.ndarray:
    return (tails + 1) / (tails + standardised**2)


def student_fit(residuals: np.ndarray, tails: float) -> tuple[float, float]:
    """The likeliest scale of Student's noise, and the deviance a row. For normal noise that is log(variance)."""
    variance = float(np.mean(residuals**2))
    if tails == math.inf or not 0 < variance < math.inf:
        return math.sqrt(variance), math.log(variance) if variance > 0 else -math.inf
    squares = residuals**2
    variance = float(np.median(squares)) or variance
    for _ in range(_EM_STEPS):
        weights = 1 / (tails * variance + squares)
        variance = float(weights @ squares / weights.sum())
    norm = 2 * (math.lgamma(tails / 2) - math.lgamma((tails + 1) / 2)) + math.log(tails / 2) - 1
    return math.sqrt(variance), math.log(variance) + norm + (tails + 1) * np.log1p(squares / variance / tails).mean()
