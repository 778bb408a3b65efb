"""What the rows tell of constants that depend on a level, and the evidence for letting them."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ..formula import Formula
from .arrow import NORMAL_TOLERANCE, Arrow, Normal, unit_scales
from .likelihood import Likelihood
from .model import ParametricModel, units_of
from .optimiser import triangle_of

_RANK_TOLERANCE = 100 * NORMAL_TOLERANCE
_LOOSE = 0.01
_MOST_LEVERAGE = 1 - 1e-4
#: The deviations between levels that are tried, in units of that of the fitted values, which their noise inflates.
_SPREADS = (1.0, 0.6, 0.25)
_MOST_PRECISION = 1e12  # of a prior's variance over the rows' own; normal equations resolve no more


class GroupedLinearisation:
    """As `evidence.Linearisation`, for a formula with constants that vary."""

    @np.errstate(all="ignore")
    def __init__(self, formula: Formula, likelihood: Likelihood) -> None:
        rows, model = likelihood.rows, ParametricModel(formula)
        self.model, self.arrow, self.X = model, Arrow(model), rows.X
        self.units = units_of(model.constants[0])
        self.predicted, jacobian = model.jacobian(rows.X, model.constants)
        self.weights = rows.sqrt_weights
        self.residuals = (rows.y - self.predicted) * self.weights
        #: The residuals as a step would fit them.
        self.working = self.residuals
        if likelihood.data.loss.dispersion is not None:
            _, self.working, self.weights = likelihood.objective.rows(self.predicted, rows.y, rows.sqrt_weights)
            self.residuals = (rows.y - self.predicted) * self.weights
        #: Weighted, with a row for each parameter.
        self.jacobian = np.nan_to_num(jacobian * self.weights, posinf=0, neginf=0)
        self.levels, self.inner, self.head = self.arrow.split(rows.X, self.jacobian)
        self._factor(len(likelihood.subset.rows.y) / likelihood.subset.population)

    def _factor(self, share: float) -> None:
        arrow, moves = self.arrow, self.model.low < self.model.high
        normal = Normal.of(self.levels, len(arrow.blocks), self.inner, self.head, self.residuals)
        inner_scales, head_scales = map(unit_scales, normal.diagonals)
        inner_scales, head_scales = inner_scales * moves[arrow.blocks], head_scales * moves[arrow.head]
        normal = normal.scaled(inner_scales, head_scales)
        block_roots, block_nulls = _inverse_roots(normal.blocks)
        couplings = block_roots @ normal.couplings[:, :, :-1]
        head_root, head_null = _inverse_roots(normal.head[:-1, :-1] - np.einsum("gij,gik->jk", couplings, couplings))
        followers = block_roots.transpose(0, 2, 1) @ couplings  # how far each block moves against the head

        def whole(head: np.ndarray, blocks: np.ndarray) -> np.ndarray:
            packed = np.zeros((len(head) + blocks.shape[1], self.model.count))
            packed[: len(head), arrow.head] = head
            packed[: len(head), arrow.blocks] = -np.einsum("gij,kj->kgi", followers, head)
            packed[len(head) :, arrow.blocks] = blocks.transpose(1, 0, 2)
            return packed

        scales = np.zeros(self.model.count)
        scales[arrow.blocks], scales[arrow.head] = inner_scales, head_scales
        #: R, for which RᵀR is the inverse of JᵀJ among the constants that any one row uses. Its last rows hold the
        #: blocks of all levels side by side.
        self.root = whole(head_root, block_roots) * scales
        self.loose = (abs(whole(head_null, block_nulls)).max(axis=0) > _LOOSE) & moves
        self.basis = np.einsum("rkn,kn->rn", self.root[:, self.model.places(self.X)], self.jacobian)
        self.leverage = np.minimum(np.sum(self.basis**2, axis=0) * share, _MOST_LEVERAGE)
        #: The part of it that is not the row's own level's. A level may well rest on one row.
        self.shared_leverage = np.minimum(np.sum(self.basis[: len(arrow.head)] ** 2, axis=0) * share, _MOST_LEVERAGE)
        #: How many constants the rows determine.
        self.rank = round(float(np.fmin(np.sum(self.basis**2), len(self.levels))))

    @property
    def stiffness(self) -> np.ndarray:
        """The singular values of the Jacobian, for changes that all levels make together."""
        scaled = np.nan_to_num(self.jacobian * self.units[self.model.places(self.X)], posinf=0, neginf=0)
        return np.asarray(np.linalg.svd(triangle_of(scaled.T), compute_uv=False))

    def covariance_root(self, deviations: np.ndarray | float) -> np.ndarray:
        """In units of each constant, for weighted residuals of these deviations. Each direction takes the noise of the
        rows that determine it."""
        shares, heads, count = self.basis**2, len(self.arrow.head), len(self.arrow.blocks)
        variances, own = np.broadcast_to(deviations, len(self.levels)) ** 2, shares[heads:].sum(axis=0)
        by_level = np.bincount(self.levels, own * variances, count) / np.bincount(self.levels, own, count)
        root = self.root / self.units
        root[:heads] *= np.sqrt(shares[:heads] @ variances)[:, None]
        root[heads:, self.arrow.blocks] *= np.sqrt(np.nan_to_num(by_level))[:, None]
        return root

    @np.errstate(all="ignore")
    def length(self, variance: float, reach: float, deviance: Callable[[float], float]) -> float:
        """Of the residuals and the constants, if each one's values scatter normally about a mean. So levels that differ
        little cost little, and a level with one row costs what its constant gains.

        `reach` is the deviation of a mean's prior, in units of its size. `deviance` is that of the residuals, if their
        sum of squares grows by so much."""
        model, arrow = self.model, self.arrow
        values, sizes = model.constants[0], np.diff(model.offsets)
        known = np.isin(np.arange(model.count), places := model.places(self.X))
        counts = np.bincount(arrow.owners, known)
        means = np.bincount(arrow.owners, values * known) / counts
        departures = values - means[arrow.owners]
        spreads = np.sqrt(np.bincount(arrow.owners, departures**2 * known) / np.maximum(counts - 1, 1))
        ranges = reach * np.hypot(units_of(means), spreads)
        target = self.working + np.sum(self.jacobian * departures[places], axis=0)
        with_means = [which for which, scope in model.scopes.items() if not scope.anchored]
        head = np.concatenate([self.head, self.jacobian[with_means]])
        normal = Normal.of(self.levels, len(arrow.blocks), self.inner, head, target)
        most = [math.sqrt(_MOST_PRECISION) * unit_scales(diagonal) for diagonal in normal.diagonals]
        lengths, squares = [], float(self.working @ self.working)
        for share in _SPREADS:
            priors = np.where(sizes > 1, share * spreads, ranges)[arrow.owners] / math.sqrt(variance)
            wanted = priors[arrow.blocks], np.append(priors[arrow.head], ranges[with_means] / math.sqrt(variance))
            scales = [np.minimum(prior, limit) for prior, limit in zip(wanted, most, strict=True)]
            beyond = sum(2 * np.log(a[b > 0] / b[b > 0]).sum() for a, b in zip(wanted, scales, strict=True))
            solution = normal.scaled(*scales).solved(1.0)
            gain = max(solution.left - squares, 0) if not beyond else variance * float((counts - 1).sum()) / share**2
            lengths.append(deviance(gain) + solution.log_determinant + beyond)
            if lengths[-1] > lengths[0]:
                break
        return float(np.nan_to_num(min(lengths), nan=np.inf))


def _inverse_roots(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """R, for which RᵀR is the pseudo-inverse; and the directions that the matrix does not determine."""
    sizes, directions = np.linalg.eigh(np.nan_to_num(matrices))
    directions, determined = directions.swapaxes(-1, -2), sizes[..., None] > _RANK_TOLERANCE
    return np.where(determined, directions / np.sqrt(sizes[..., None]), 0), directions * ~determined
