"""How far a formula can be trusted, if its form is right."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..formula import Formula
from .data import Data, Rows
from .measures import Derivatives, inverse

_CLEARLY = 8  # the chi-square by which noise relative to y must be likelier than noise of one size


@dataclass(frozen=True)
class Uncertainty:
    """From the formula, linearised in its free constants. All of it assumes the chosen form."""

    #: The root mean square error to expect on new rows like the training rows, in y's units.
    expected_error: float
    #: The deviation of the noise: in y's units, or as a share of y if `relative`.
    noise: float
    relative: bool
    #: Rows less free constants.
    degrees_of_freedom: int
    #: Of the free constants, in the order of ``formula.constants``, each in units of its own value.
    relative_covariance: tuple[tuple[float, ...], ...]
    #: One for each of ``formula.constants``.
    standard_errors: tuple[float, ...]

    def half_width(self, formula: Formula, X: np.ndarray, level: float, sigma: np.ndarray | None) -> np.ndarray:
        """Half the width of the interval that holds a new observation with this probability."""
        from scipy.special import stdtrit

        predicted, slopes = Derivatives(formula)(X)
        covariance = np.reshape(self.relative_covariance, (len(slopes), len(slopes)))
        noise = self.noise * (np.abs(predicted) if self.relative else 1) if sigma is None else sigma
        variance = noise**2 + np.maximum(np.sum(slopes * (covariance @ slopes), axis=0), 0)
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
        unscaled = inverse(slopes @ slopes.T)
        influence = unscaled @ slopes
        leverage = np.minimum(np.sum(slopes * influence, axis=0) * n / total, 0.9)
        noise, relative = math.sqrt(np.sum((roots * errors) ** 2) / (n - count)), kind == "relative"
        covariance = unscaled * noise**2
        if kind not in ("squared", "relative"):  # outliers move neither the constants nor most new rows
            noise = 1.4826 * float(np.median(np.abs(roots * errors))) * math.sqrt(n / (n - count))
            covariance = unscaled * noise**2 * math.pi / 2
        elif data.sigma is not None:  # the error bars say how large the noise is
            covariance = unscaled / (scale**2 * data.heaviest)
        elif kind == "squared":
            share = np.sqrt(np.sum((roots * errors / predicted) ** 2) / (n - count))
            if 2 * n * np.log(noise / share / np.exp(np.log(np.abs(predicted)).mean())) > _CLEARLY:
                noise, relative = float(share), True
                covariance = (influence * (share * predicted) ** 2) @ influence.T
        covariance *= n / total
        unseen = np.where(slopes.any(axis=1), 0, math.inf)  # no row here depends on the constant
        # Leaving out one row at a time pays for the constants. The form was chosen on these rows too, which costs
        # about as much again as one constant for every two nodes.
        left_out = np.sum(rows.shares * (errors / (1 - leverage)) ** 2) / (np.sum(rows.shares * errors**2) or 1)
        chosen = 1 + searched * (formula.size - 1) / (total - count)
    return Uncertainty(
        expected_error=math.sqrt(mean_square * max(left_out, 1) * chosen),
        noise=noise,
        relative=relative,
        degrees_of_freedom=total - count,
        relative_covariance=tuple(map(tuple, covariance.tolist())),
        standard_errors=tuple((np.sqrt(np.abs(covariance.diagonal())) * np.abs(derivatives.units) + unseen).tolist()),
    )
