"""How far a formula can be trusted, if its form is right."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..formula import Formula
from .data import Data, Rows
from .derivatives import Derivatives

_CLEARLY = 8  # the chi-square by which noise that grows with y must be likelier than noise of one size


@dataclass(frozen=True)
class Uncertainty:
    """From the formula, linearised in its free constants. All of it assumes the chosen form."""

    #: The root mean square error to expect on new rows like the training rows, in y's units.
    expected_error: float
    #: The noise has the variance noise² + (relative_noise·y)².
    noise: float
    relative_noise: float
    #: Rows less free constants.
    degrees_of_freedom: int
    #: R, for which RᵀR is the covariance of ``formula.constants``, each in units of its own value.
    covariance_root: tuple[tuple[float, ...], ...]
    #: One for each of ``formula.constants``; infinite if the rows do not determine it.
    standard_errors: tuple[float, ...]

    def half_width(self, formula: Formula, X: np.ndarray, level: float, sigma: np.ndarray | None) -> np.ndarray:
        """Half the width of the interval that holds a new observation with this probability."""
        from scipy.special import stdtrit

        predicted, slopes = Derivatives(formula)(X)
        root = np.reshape(self.covariance_root, (len(slopes), len(slopes)))
        noise = np.hypot(self.noise, self.relative_noise * predicted) if sigma is None else sigma
        variance = noise**2 + np.sum((root @ slopes) ** 2, axis=0)
        return stdtrit(self.degrees_of_freedom, (1 + level) / 2) * np.sqrt(variance)


def assess(
    formula: Formula, rows: Rows, data: Data, mean_square: float, total: int, searched: bool = True
) -> Uncertainty | None:
    """`rows` are the data's or a random part of them, `mean_square` is the error on all, and `total` counts the
    distinct ones. None if no rows are left over to judge by."""
    derivatives, n, kind = Derivatives(formula), len(rows.y), data.loss.kind
    count = len(derivatives.units)
    if n <= count or kind == "logistic":
        return None
    with np.errstate(all="ignore"):
        predicted, slopes = derivatives(rows.X)
        scale = np.sqrt(np.mean(rows.shares))
        errors, roots = rows.y - predicted, rows.roots / scale
        slopes *= roots
        unscaled, loose = derivatives.determined(slopes)
        basis = unscaled @ slopes
        leverage = np.minimum(np.sum(basis**2, axis=0) * n / total, 0.9)
        noise, share = math.sqrt(np.sum((roots * errors) ** 2) / (n - count)), 0.0
        root = unscaled * noise
        if not data.loss.is_squared:  # outliers move neither the constants nor most new rows
            noise = 1.4826 * float(np.median(np.abs(roots * errors))) * math.sqrt(n / (n - count))
            root = unscaled * noise * math.sqrt(math.pi / 2)
        elif data.sigma is not None:  # the error bars say how large the noise is
            root = unscaled / (scale * math.sqrt(data.heaviest))
        elif kind == "squared" and (parts := _growing_noise(roots * errors, predicted, n - count)):
            noise, share = parts
            root = np.linalg.qr((basis * np.hypot(noise, share * predicted)).T, "r") @ unscaled
        if kind == "relative":
            noise, share = 0.0, noise
        root *= math.sqrt(n / total)
        standard_errors = np.where(loose, math.inf, np.linalg.norm(root, axis=0) * np.abs(derivatives.units))
        # Leaving out one row at a time pays for the constants. The form was chosen on these rows too, which costs
        # about as much again as one constant for every two nodes.
        left_out = np.sum(rows.shares * (errors / (1 - leverage)) ** 2) / (np.sum(rows.shares * errors**2) or 1)
        chosen = 1 + searched * (formula.size - 1) / (total - count)
    return Uncertainty(
        expected_error=math.sqrt(mean_square * max(left_out, 1) * chosen),
        noise=noise,
        relative_noise=share,
        degrees_of_freedom=total - count,
        covariance_root=tuple(map(tuple, root.tolist())),
        standard_errors=tuple(standard_errors.tolist()),
    )


def _growing_noise(errors: np.ndarray, predicted: np.ndarray, freedom: int) -> tuple[float, float] | None:
    """The a and b of a variance a² + (b·predicted)², if that is clearly likelier than noise of one size."""
    floors = np.sqrt(np.mean(predicted**2)) * np.array([0, 0.01, 0.03, 0.1, 0.3, 1])
    shapes = floors[:, None] ** 2 + predicted**2
    scales = np.sum(errors**2 / shapes, axis=1) / freedom
    gains = len(errors) * (np.log(np.sum(errors**2) / freedom / scales) - np.log(shapes).mean(axis=1))
    best = np.argmax(np.nan_to_num(gains, nan=0, posinf=0))
    share = math.sqrt(scales[best])
    return (share * float(floors[best]), share) if _CLEARLY < gains[best] < math.inf else None
