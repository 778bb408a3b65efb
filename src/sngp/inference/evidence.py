"""The criterion: a formula's description length, which is minus twice the log of its evidence."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._program import Program
from ..curves.pricing import range_correction
from ..formula import Formula, graph, levels
from .likelihood import Fit, Likelihood, exact_errors
from .model import ParametricModel, units_of
from .optimiser import RANK_TOLERANCE, triangle_of
from .pooling import GroupedLinearisation
from .prior import form_length, regression_length
from .rounding import ROUNDED_LOSS

_RANGE = 1.3  # the deviation of a constant's prior, in units of its size
#: On very many rows every detail is significant. To be worth writing, a node must also gain this share of the loss.
RELEVANCE = 3e-4
#: A row with more leverage than this has a constant to itself.
SOLE_SUPPORT = 0.95
_SOLE_SUPPORT_LENGTH = 30.0
#: A formula that leaves less than this share of the variance is likely a law, which may well be wild outside its rows.
#: Its proposer's penalty then falls, down to _LEAST_PENALTY of itself.
_LAWLIKE, _LEAST_PENALTY = 0.03, 0.15
#: One that leaves this share or more is no law, and a long form is then more often chance. It costs this much more.
_LAWLESS, _LAWLESS_FORM = 0.2, 0.25
_SLOPE_VARIANCES = np.geomspace(2, 1e6, 30)  # that a regression's slopes may share, in squared standard errors
_WEAK_SLOPE = 20  # stronger ones than this are seldom many, so each further one costs more
#: A small constant might have been as large as any. So each takes at least this times the log of y's variance over the
#: noise's, which keeps slight terms out of a close fit.
_SMALL_TERM = 1.0
_MOST_LEVERAGE = 1 - 1e-4
_LOOSE = 0.01  # of a direction in which the constants can move without changing any row


class Linearisation:
    """A formula near its constants, and what the likelihood's rows can tell of those."""

    @np.errstate(all="ignore")
    def __init__(self, formula: Formula, likelihood: Likelihood) -> None:
        rows, model = likelihood.rows, ParametricModel(formula)
        self.units = units_of(model.constants[0])
        self.predicted, jacobian = model.jacobian(rows.X, model.constants)
        #: Each row's weight in the estimates. For counts and classes it follows from the prediction.
        self.weights = rows.sqrt_weights
        if likelihood.data.loss.dispersion is not None:
            self.weights = likelihood.objective.rows(self.predicted, rows.y, rows.sqrt_weights)[2]
        self.residuals = (rows.y - self.predicted) * self.weights
        #: Weighted, in units of each constant, and with a row for each.
        self.jacobian = np.nan_to_num(jacobian * self.units[:, None] * self.weights, posinf=0, neginf=0)
        scales = np.nan_to_num(1 / np.linalg.norm(self.jacobian, axis=1), posinf=0)
        triangle = triangle_of(self.jacobian.T * scales)
        _, sizes, directions = np.linalg.svd(triangle)
        rank = np.sum(sizes > RANK_TOLERANCE)
        #: R, for which RᵀR is the pseudo-inverse of JᵀJ. That product would lose half of the digits.
        self.root = np.zeros_like(directions)
        self.root[:rank] = directions[:rank] * scales / sizes[:rank, None]
        #: For each constant, whether it can move without changing any row, if others move too.
        self.loose = abs(directions[rank:]).max(axis=0, initial=0) > _LOOSE
        #: The singular values of the Jacobian.
        self.stiffness = np.linalg.svd(np.nan_to_num(triangle / scales, posinf=0, neginf=0), compute_uv=False)
        #: An orthonormal basis of the Jacobian's rows.
        self.basis = self.root @ self.jacobian
        share = len(likelihood.subset.rows.y) / likelihood.subset.population
        self.leverage = np.minimum(np.sum(self.basis**2, axis=0) * share, _MOST_LEVERAGE)
        #: The constants that count against the rows.
        self.rank = len(self.units)

    def covariance_root(self, deviations: np.ndarray | float) -> np.ndarray:
        """The sandwich: the rows need not have been weighed by the noise that they turn out to have."""
        return triangle_of((self.basis * deviations).T) @ self.root


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fitted formula. Its description length is that of the residuals, of the form and of the constants."""

    formula: Formula
    likelihood: Likelihood
    #: What its proposer holds against it, such as a pole between the rows; in deviance a row.
    penalty: float = 0.0
    costs: Mapping[str, float] | None = None

    @cached_property
    def fit(self) -> Fit:
        return self.likelihood.measure(self.formula)

    @cached_property
    @np.errstate(all="ignore")
    def mean_loss(self) -> float:
        likelihood, subset = self.likelihood, self.likelihood.subset
        mean_loss = likelihood.mean_loss(Program(self.formula.nodes)(likelihood.rows.X))
        if not subset.partial:
            return mean_loss
        drawn = likelihood.measure(self.formula, [subset.rows]).loss  # which may have been luck
        return mean_loss * self.fit.loss / drawn if drawn > 0 else self.fit.loss

    @property
    def is_exact(self) -> bool:
        """To the arithmetic's own error, or to the stored digits."""
        likelihood = self.likelihood
        return self.mean_loss <= (ROUNDED_LOSS if likelihood.noise.rounding else likelihood.exact_loss)

    @cached_property
    def linearisation(self) -> Linearisation | GroupedLinearisation:
        return (GroupedLinearisation if self.formula.varies else Linearisation)(self.formula, self.likelihood)

    @cached_property
    def least_length(self) -> float:
        """A bound from below that needs no derivatives."""
        return self.likelihood.deviance(self.mean_loss) + min(self._form_lengths) + self._penalties

    @cached_property
    def length(self) -> float:
        if not self.formula.constants:
            return self.least_length
        (general, as_regression), linear = self._form_lengths, self.linearisation
        if isinstance(linear, GroupedLinearisation):
            length, leverage = general + self._grouped_length(linear), linear.shared_leverage
        else:
            length = self.likelihood.deviance(self.mean_loss) + general + self._constants_length()
            leverage = linear.leverage
        if as_regression < math.inf:
            length = min(length, as_regression + self._regression_length())
        return length + self._penalties + self._leave_one_out_length(leverage)

    @cached_property
    def _form_lengths(self) -> tuple[float, float]:
        as_regression = regression_length(self.formula) if self.likelihood.data.loss.is_squared else math.inf
        ranges = range_correction(levels.typical(self.formula.nodes), *self.likelihood.rows[:2], _RANGE)
        looseness = min(self._unexplained / _LAWLESS, 1.0) * bool(self.formula.variables)
        return form_length(self.formula, self.costs) * (1 + _LAWLESS_FORM * looseness) + ranges, as_regression

    @property
    def _unexplained(self) -> float:
        """The share of y's variance. Counts and classes are never close to their formula."""
        return 1.0 if self.likelihood.data.loss.dispersion else 1 - self.fit.r2

    @cached_property
    def _penalties(self) -> float:
        """They are no part of the likelihood."""
        share = _LEAST_PENALTY + self._unexplained / _LAWLIKE
        return (RELEVANCE * self.formula.size + min(1.0, share) * self.penalty) * self.likelihood.information

    @np.errstate(all="ignore")
    def _grouped_length(self, linear: GroupedLinearisation) -> float:
        """The residuals and the constants, where some of those vary."""
        likelihood, rows = self.likelihood, len(linear.residuals)
        squares, known = float(linear.residuals @ linear.residuals), likelihood.data.loss.dispersion
        if linear.rank >= rows or not self.mean_loss < math.inf:
            return math.inf
        variance = known or max(squares / (rows - linear.rank), likelihood.dispersion or 0, _exact_variance(likelihood))

        def deviance(gain: float) -> float:
            if known or not squares:
                return likelihood.deviance(self.mean_loss) + gain / variance
            return likelihood.deviance(self.mean_loss * (1 + gain / squares))

        precision = likelihood.count / rows / variance
        means, least = self._each_constant(precision, variance)
        return linear.length(1 / precision, _RANGE, deviance) + float(np.fmax(least - means, 0).sum())

    @np.errstate(all="ignore")
    def _regression_length(self) -> float:
        """The residuals and the constants, if all standardised slopes come from one prior. Many weak columns then
        cost little together, and an idle one beside strong ones costs as much as those."""
        likelihood, residuals = self.likelihood, self.linearisation.residuals
        X, y, weights, *_ = likelihood.rows
        keys = {node.column: node.keys[1:] for node in levels.varying(self.formula.nodes).values()}
        numeric = [column for column in graph.columns(self.formula.nodes) if column not in keys]
        table = np.column_stack([X[:, numeric], *(X[:, [column]] == keys[column] for column in keys), y])
        means = np.average(table, axis=0, weights=(weights / weights.max()) ** 2)
        table = (table - means) * weights[:, None]
        directions, sizes, _ = np.linalg.svd(
            np.nan_to_num(table[:, :-1] / np.linalg.norm(table[:, :-1], axis=0)), False
        )
        precisions = 1 + np.outer(_SLOPE_VARIANCES, sizes**2)
        growths = 1 + (1 / precisions) @ (table[:, -1] @ directions) ** 2 / (residuals @ residuals)
        intercept = np.log1p(
            likelihood.count * (_RANGE * means[-1]) ** 2 * (weights @ weights) / (residuals @ residuals)
        )
        lengths = [likelihood.deviance(self.mean_loss * growth) for growth in growths] + np.log(precisions).sum(axis=1)
        lengths += len(sizes) * np.log(np.maximum(_SLOPE_VARIANCES / _WEAK_SLOPE, 1))
        return float(np.nan_to_num(lengths.min() + intercept, nan=np.inf))

    @np.errstate(all="ignore")
    def _constants_length(self) -> float:
        """By Laplace's method: for each, twice the log of its plausible range over its standard error. A frequency's
        error is that of one cycle among all, so it pays for the frequencies that could have been told apart."""
        likelihood, linear = self.likelihood, self.linearisation
        variance = likelihood.data.loss.dispersion
        if variance is None:
            variance = max(np.mean(linear.residuals**2), likelihood.dispersion or 0, _exact_variance(likelihood))
        precision = likelihood.count / len(linear.residuals) / variance
        return float(np.fmax(*self._each_constant(precision, variance)).sum())

    def _each_constant(self, precision: float, variance: float) -> tuple[np.ndarray, float]:
        """Their lengths, and the least that one counts for."""
        likelihood = self.likelihood
        lengths = constant_lengths(self.linearisation.stiffness, precision)
        return lengths, 0 if likelihood.data.loss.dispersion else _SMALL_TERM * np.log(likelihood.variance / variance)

    @np.errstate(all="ignore")
    def _leave_one_out_length(self, leverage: np.ndarray) -> float:
        """How much more than usual the deviance grows if each row is predicted from the others. It is large where a
        term rests on a row or two, and such terms tend to explode on new rows."""
        linear, likelihood = self.linearisation, self.likelihood
        length = _SOLE_SUPPORT_LENGTH * float(np.sum(leverage > SOLE_SUPPORT))
        if self.is_exact or not likelihood.data.loss.is_squared:
            return length
        left_out = linear.residuals * (1 - leverage.mean()) / (1 - leverage)
        growth = left_out @ left_out / (linear.residuals @ linear.residuals)
        if not growth > 1:
            return length
        return length + likelihood.deviance(self.mean_loss * growth) - likelihood.deviance(self.mean_loss)


@np.errstate(divide="ignore")
def constant_lengths(stiffness: np.ndarray, precision: np.ndarray | float) -> np.ndarray:
    """For each singular value of a Jacobian in units of the constants. `precision` is 1 over the variance."""
    return np.asarray(np.logaddexp(0, 2 * np.log(_RANGE * stiffness) + np.log(precision)))


def _exact_variance(likelihood: Likelihood) -> float:
    return float(np.mean((exact_errors(likelihood.rows) * likelihood.rows.sqrt_weights) ** 2))
