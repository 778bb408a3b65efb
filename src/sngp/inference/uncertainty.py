"""How far the pick can be trusted: its noise, the errors of its constants, and the doubt about its form."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..formula import Formula
from .correlation import Run
from .evidence import Candidate
from .losses import robust_deviation
from .model import ParametricModel, units_of
from .noise import Scatter, student_fit
from .snapping import SnappedNumber

Matrix = tuple[tuple[float, ...], ...]

_MEDIAN_EFFICIENCY = 2 / math.pi  # of a median against a mean, under normal noise
_MOST_LEVERAGE = 0.9  # a row beyond it would be the whole expected error
_FEWEST_DEGREES = 3  # where residuals run together
#: Choosing the form on the same rows fits as much noise as one constant for every two nodes would.
_CONSTANTS_FOR_A_NODE = 0.5


@dataclass(frozen=True)
class Alternative:
    """A form that might be the true one, with its share in the intervals."""

    formula: Formula
    weight: float
    #: As that of `Uncertainty`.
    covariance_root: Matrix

    def moments(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Its values, and their variance from the doubt in its constants."""
        model = self._model
        predicted, jacobian = model.jacobian(X, model.constants)
        root = np.reshape(self.covariance_root, (len(self.covariance_root), model.count)) * units_of(model.constants)
        if model.scopes:
            return predicted, np.sum(np.einsum("rkn,kn->rn", root[:, model.places(X)], jacobian) ** 2, axis=0)
        return predicted, np.sum((root @ jacobian) ** 2, axis=0)

    @cached_property
    def _model(self) -> ParametricModel:
        return ParametricModel(self.formula)

    def __reduce__(self) -> tuple[object, ...]:
        return Alternative, (self.formula, self.weight, self.covariance_root)


@dataclass(frozen=True)
class Uncertainty(Scatter):
    """The noise about the pick, and how well the rows determine it.

    Attributes
    ----------
    expected_error : float
        The root mean square error to expect on new rows like the training rows, in y's units.
    noise, relative_noise, count_noise : float
        The noise has the variance ``noise**2 + (relative_noise*y)**2 + count_noise*y``. With heavy tails, that is the
        square of its scale. Only the Poisson loss has a `count_noise`.
    degrees_of_freedom : int
        The independent rows, less the free constants.
    covariance_root : tuple of tuple of float
        R, for which RᵀR is the covariance of ``formula.constants``, each in units of its own value, if the snapped
        numbers are exact. Where constants vary by level, that holds among those which any one row uses.
    standard_errors : tuple of float
        One for each of ``formula.constants``; infinite if the rows do not determine it. They allow for the doubt in
        the snapped numbers.
    tails : float
        Student's degrees of freedom of the noise; infinite if it is normal.
    snapped : tuple of SnappedNumber
        The numbers that the search fixed at a simple value, each with its `value`, its free `estimate`, the
        `standard_error` of that, and `is_exponent`.
    alternatives : tuple of Alternative
        The other forms that the intervals mix in. The pick has the weight that they leave.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> x = np.linspace(1, 5, 200)
    >>> y = 2.37 * x + np.random.default_rng(0).normal(0, 0.1, 200)
    >>> round(sngp.fit(x, y, template="a*x0").uncertainty.noise, 1)
    0.1
    """

    expected_error: float
    degrees_of_freedom: int
    covariance_root: Matrix
    standard_errors: tuple[float, ...]
    snapped: tuple[SnappedNumber, ...] = ()
    alternatives: tuple[Alternative, ...] = ()

    @np.errstate(all="ignore")
    def half_width(
        self, forms: Sequence[Alternative], X: np.ndarray, level: float, sigma: np.ndarray | None
    ) -> np.ndarray:
        """Half the width of the interval about the first form that holds a new observation with this probability.

        Parameters
        ----------
        forms : list of Alternative
            The pick, and then the forms to mix in.
        X : array
            The rows, with the columns in the order of the fit.
        level : float
            The probability.
        sigma : array or None
            The rows' own error bars, in place of the fitted noise.
        """
        from scipy.special import stdtrit

        predicted, own = forms[0].moments(X)
        variance = own + (self.variance(predicted) if sigma is None else sigma**2)
        for form in forms[1:]:
            values, theirs = form.moments(X)
            variance += np.nan_to_num(form.weight * (theirs + (values - predicted) ** 2 - own), posinf=0)
        freedom = min(self.degrees_of_freedom, self.tails if sigma is None else math.inf)
        return stdtrit(freedom, (1 + level) / 2) * np.sqrt(variance)


class Estimate(NamedTuple):
    """What the rows tell of one candidate, if its form is right."""

    candidate: Candidate
    scatter: Scatter
    degrees_of_freedom: int
    covariance_root: np.ndarray
    standard_errors: np.ndarray

    def alternative(self, weight: float) -> Alternative:
        return Alternative(self.candidate.formula, weight, tuple(map(tuple, self.covariance_root.tolist())))


@np.errstate(all="ignore")
def estimate(candidate: Candidate, run: Run) -> Estimate | None:
    """None if no rows are left over to judge by."""
    likelihood, linear = candidate.likelihood, candidate.linearisation
    rows, count, subset = len(linear.residuals), linear.rank, likelihood.subset
    if rows <= count or likelihood.data.loss.named("logistic"):
        return None
    deviations, scatter = _noise(candidate, math.sqrt(rows / (rows - count)))
    population = subset.population * rows / len(subset.rows.y)
    root = linear.covariance_root(deviations) * math.sqrt(run.length * rows / population)
    errors = np.where(linear.loose, math.inf, np.linalg.norm(root, axis=0) * np.abs(linear.units))
    freedom = max(population / run.length - count, min(population - count, _FEWEST_DEGREES), 1)
    return Estimate(candidate, scatter, round(freedom), np.nan_to_num(root), errors)


def _noise(candidate: Candidate, correction: float) -> tuple[np.ndarray | float, Scatter]:
    """The deviation of each weighted residual, as it acts on the constants; and the noise of a new row.

    `correction` makes up for the part of the noise that the constants have fitted."""
    likelihood, linear = candidate.likelihood, candidate.linearisation
    data, noise, rows = likelihood.data, likelihood.noise, likelihood.rows
    if data.fits_noise:
        errors, tails = rows.y - linear.predicted, noise.tails
        scale = correction * student_fit(errors / noise.growth(rows.y, linear.predicted), tails)[0]
        sizes = noise.deviations(rows.X, rows.y, linear.predicted)
        acting = correction * student_fit(errors / sizes, math.inf)[0]
        if noise.weighs and tails < math.inf:
            acting = scale * math.sqrt((tails + 3) / (tails + 1))
        return acting * sizes * linear.weights, noise.scatter(scale)
    is_plain = data.loss.is_squared or data.loss.dispersion is not None
    scale = correction * (
        student_fit(linear.residuals, math.inf)[0] if is_plain else robust_deviation(linear.residuals)
    )
    usual_weight = math.sqrt(rows.sample_weight.mean())
    if data.loss.dispersion is not None:  # counts may scatter more than Poisson's, and are not taken to scatter less
        scale = max(scale, usual_weight)
    acting = scale
    if data.sigma is not None and not (data.loss.dispersion or data.loss.named("relative")):
        acting = 1 / math.sqrt(data.heaviest)  # error bars say how large the noise is, unless the loss rescales them
    scale /= usual_weight
    part = {"relative": {"relative_noise": scale}, "poisson": {"count_noise": scale**2}}.get(data.loss.name)
    return acting if is_plain else acting / math.sqrt(_MEDIAN_EFFICIENCY), Scatter(**part or {"noise": scale})


@np.errstate(all="ignore")
def expected_error(pick: Candidate, others: Sequence[Alternative], searched: bool) -> float:
    """Leaving out one row at a time pays for the constants. The choice of the form, and the doubt in it, add more."""
    likelihood, linear = pick.likelihood, pick.linearisation
    rows, weights = likelihood.rows, np.ones(len(likelihood.rows.y))
    if not likelihood.noise.weighs or not likelihood.data.fits_noise:
        weights = rows.sample_weight
    errors = rows.y - linear.predicted
    left_out = weights @ (errors / (1 - np.minimum(linear.leverage, _MOST_LEVERAGE))) ** 2 / (weights @ errors**2 or 1)
    spare = max(likelihood.subset.population - linear.rank, 1)
    chosen = 1 + searched * 2 * _CONSTANTS_FOR_A_NODE * (pick.formula.size - 1) / spare
    gaps = (np.average((form.moments(rows.X)[0] - linear.predicted) ** 2, weights=weights) for form in others)
    doubt = sum(form.weight * gap for form, gap in zip(others, gaps, strict=True))
    return math.sqrt(pick.fit.squared_error * max(left_out, 1) * chosen + doubt)
