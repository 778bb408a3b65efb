"""Keeps the sample honest between rounds: it gets the rows that it lacks, and the weights of the noise."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._program import Program
from ..formula import Formula
from ..inference.evidence import SOLE_SUPPORT, Linearisation
from ..inference.likelihood import Likelihood, exact_errors
from ..inference.noise import LEAST_TRUST
from ..inference.noise_fit import EXACT
from ..nodes import Constant, Node
from . import baselines
from .sample import Sample
from .state import ArchiveEntry, Search

_MOST_ADDED = 64  # rows at a time
_ROWS_GROWTH = 4  # of the work, between two passes over all rows
_ALL_ROWS_SLACK = 1e3  # on the error that counts as none: the sample has not seen the worst rows
_ROUNDING_SLACK = 8  # the same in deviations of the rounding
# A fit of the noise takes a few milliseconds, so the first comes after some tens, and each later one after this much
# more work: if the weights stood, and if they changed.
_FIRST_NOISE_WORK, _SETTLED_GROWTH, _CHANGING_GROWTH = 300_000, 2.5, 1.4
_NOISE_SECONDS, _NOISE_SECONDS_A_ROW = 8e-3, 3e-6
_WORTH_A_FIT = 5  # times its own time must be left, for the search to use it or for the whole front to be tried
_NEW_WEIGHTS = 0.3  # the deviation of the log of new weights over old that is worth refitting the front for
_NEAR_ROUNDING = 1e4  # times the loss of y's last digits, below which the inputs' rounding may explain the rest
_NEARER = 0.25  # of the loss at the last look
_DECADES = 1e3  # the upper decile of |y| over the lower, from which least squares sees only the largest rows
_FAR_OUT = 100  # y's range over that of its middle half, likewise
_BEST_MODELS, _OTHER_MODELS = 4, 12  # that the noise is fitted with
_WIDE, _LOST = 0.5, 2.5  # deviations of the log of y over the prediction
_FEW, _ROWS_FOR_A_FEW = 2, 12
_RARE, _MOST_RARE = 0.02, 32  # the share of the rows, and the most such columns that are tried
_UNUSUAL = 3  # times the mean leverage


class Audit:
    def __init__(self, search: Search) -> None:
        self.search, data = search, search.likelihood.data
        self.rows_due = search.work + data.count  # a pass over the data then costs a small share of the work so far
        self._follows_noise = data.drops_outliers or data.loss.robust
        self.noise_due = search.work + _FIRST_NOISE_WORK if self._follows_noise else math.inf
        #: The formulas that the noise last went best with, which other weights may have pushed off the front.
        self.references: list[Formula] = []
        self.near_rounding = self._rounding_loss() * _NEAR_ROUNDING
        #: Whether least squares sees only a few of the rows. The first round may find a plain law all the same.
        self.is_lopsided = self._follows_noise and _is_lopsided(search.likelihood.subset.rows.y)

    def after_round(self, deadline: float = math.inf) -> None:
        search = self.search
        if self.is_lopsided and not self._fits_every_row():
            median = float(np.median(search.likelihood.subset.rows.y))
            self.references = [Formula([Constant(median, True)], search.likelihood.data.names)]
            self._follow_noise()
        self.is_lopsided = False
        if search.likelihood.subset.partial and search.work >= self.rows_due and search.front:
            self.rows_due = _ROWS_GROWTH * search.work
            self._holds_everywhere(search.ranked()[0], is_exact=False)
        if search.exact_cost < math.inf and not self._doubts_rows:
            return
        lowest = min((entry.loss for entry in search.front.values()), default=math.inf)
        if self._doubts_rows and self._fits_every_row():
            self._follow_noise()
        elif lowest < self.near_rounding:
            self._follow_noise()
            self.near_rounding = _NEARER * min((entry.loss for entry in search.front.values()), default=0)
        elif search.work >= self.noise_due and time.perf_counter() + _WORTH_A_FIT * self.noise_seconds < deadline:
            self.noise_due = search.work * (_CHANGING_GROWTH if self._follow_noise() else _SETTLED_GROWTH)

    @property
    def noise_seconds(self) -> float:
        """About how long a fit of the noise takes."""
        return self._follows_noise * (_NOISE_SECONDS + _NOISE_SECONDS_A_ROW * self.search.problem.sample.rows)

    def confirms(self) -> bool:
        """Whether the fit that is exact on the sample is so on all rows."""
        search, floor = self.search, self.search.problem.sample.floor
        exact = min((entry for entry in search.front.values() if entry.loss <= floor), key=search.score)
        if self._doubts_rows or (search.likelihood.noise.rounding and search.ranked()[0].loss > floor):
            return False
        if self._follows_noise and len(self._supports(search.formula(exact), search.likelihood)):
            self._follow_noise()
            if self._doubts_rows or search.exact_cost == math.inf:
                return False
        return not search.likelihood.subset.partial or self._holds_everywhere(exact, is_exact=True)

    def likeliest_noise(self, deadline: float = math.inf) -> Likelihood:
        """A term that serves only a row or two hides that they are outliers, so the front is tried without them too."""
        search = self.search
        if not (self._follows_noise and (formulas := [*self.references, *_spread_over_front(search)])):
            return search.likelihood
        if time.perf_counter() + _WORTH_A_FIT * self.noise_seconds > deadline:
            return search.likelihood.with_noise_of(formulas[: len(self.references) + 1])
        likelihood = search.likelihood.with_noise_of(formulas)
        if (reference := likelihood.noise.reference) is None or not len(rows := self._supports(reference, likelihood)):
            return likelihood
        trial, sample = replace(search), search.problem.sample.reweighted(likelihood).without(rows, likelihood)
        trial.move_to(likelihood, sample, baselines.without_a_part(reference.nodes))
        if shorter := [formula for formula in _spread_over_front(trial) if formula.size < reference.size]:
            other = search.likelihood.with_noise_of(shorter)
            kept = other.rows.numbers
            if not np.isin(rows, kept).all() and len(kept) >= len(likelihood.rows.y) - _FEW:
                return other
        return likelihood

    @staticmethod
    def _supports(formula: Formula, likelihood: Likelihood) -> np.ndarray:
        """The numbers of the few rows that constants rest on. A spike on two rows may be pinned by their neighbours."""
        if not formula.constants or len(likelihood.rows.y) < _ROWS_FOR_A_FEW:
            return np.empty(0, int)
        leverage = Linearisation(formula, likelihood).leverage
        rows = leverage > (SOLE_SUPPORT if leverage.max() > SOLE_SUPPORT else SOLE_SUPPORT / _FEW)
        is_usual = leverage.max() < _UNUSUAL * leverage.mean()
        return likelihood.rows.numbers[rows & (rows.sum() <= 2 * _FEW and not is_usual)]

    def _fits_every_row(self) -> bool:
        """Whether some model is exact on the smallest values of y too."""
        search, (X, y, *_) = self.search, self.search.likelihood.subset.rows
        if search.exact_cost == math.inf:
            return False
        return np.allclose(Program(search.written(search.ranked()[0]))(X), y, rtol=_ALL_ROWS_SLACK * EXACT, atol=0)

    @property
    def _doubts_rows(self) -> bool:
        noise = self.search.likelihood.noise
        return noise.weighs and min(noise.cutoff, noise.tails) < math.inf

    def _follow_noise(self) -> bool:
        """Let the search see the weights of the noise that is now likeliest. Says whether they changed.

        Every other time that rows are doubted, they count in full: some formula may yet explain them."""
        search, likelihood = self.search, self.likeliest_noise()
        if (reference := likelihood.noise.reference) is None:
            return False
        self.references = [reference, *self.references[:1]]
        formulas: list[Sequence[Node]] = [formula.nodes for formula in self.references]
        if self._doubts_rows:
            likelihood = replace(likelihood, noise=replace(likelihood.noise, cutoff=math.inf, tails=math.inf))
            formulas += baselines.with_a_column(reference.nodes, _rare_columns(likelihood.subset.rows.X))
        # A formula that is off by large factors may be lost, and then y's own sizes lead the search to the law. Or the
        # noise is that wide, and they would mislead it. So the two take turns, unless the formula is clearly lost.
        noise, seen = likelihood.noise, search.likelihood.noise
        if noise.floor < math.inf and noise.scale > (_LOST if seen.weighs and seen.trust == LEAST_TRUST else _WIDE):
            likelihood = replace(likelihood, noise=replace(noise, trust=LEAST_TRUST))
        sample = search.problem.sample.reweighted(likelihood)
        is_rounding = likelihood.noise.rounding is not None
        if not is_rounding and _alike(sample.noise_weights, search.problem.sample.noise_weights):
            return False
        search.move_to(likelihood, sample, formulas)
        return True

    def _rounding_loss(self) -> float:
        """The search's loss for errors of y's last digit."""
        likelihood, sample = self.search.likelihood, self.search.problem.sample
        if likelihood.digits is None:
            return 0.0
        return float(np.mean((likelihood.digits.steps(sample.y) * sample.weights[0]) ** 2))

    def _holds_everywhere(self, entry: ArchiveEntry, is_exact: bool) -> bool:
        """If the model is not finite on some rows, or should be exact and is not, the sample takes some of those in."""
        search, likelihood = self.search, self.search.likelihood
        program, start = Program(search.written(entry)), 0
        tolerance = _ALL_ROWS_SLACK * exact_errors(likelihood.rows)[0] * likelihood.rows.sqrt_weights[0]
        tolerance = math.inf if not is_exact else _ROUNDING_SLACK if likelihood.noise.rounding else tolerance
        failing: list[int] = []
        for X, y, sqrt_weights, *_ in likelihood.blocks():
            with np.errstate(all="ignore"):
                errors = np.abs(program(X) - y) * sqrt_weights
            failing += (start + np.flatnonzero(~(errors < tolerance))[:_MOST_ADDED]).tolist()
            start += len(y)
            if len(failing) >= _MOST_ADDED:
                break
        rng = np.random.default_rng([search.seed, search.rounds])
        subset = likelihood.subset.with_rows(np.array(failing, int), likelihood.data, rng)
        if subset is likelihood.subset:
            return True
        likelihood = replace(likelihood, subset=subset)
        search.move_to(likelihood, Sample(likelihood, rng))
        return False


def _spread_over_front(search: Search) -> list[Formula]:
    """The best few, and some of every cost: under wrong weights the law may be far from the best."""
    ranked = search.ranked()
    rest = sorted(ranked[_BEST_MODELS:], key=lambda entry: entry.cost)
    return list(map(search.formula, [*ranked[:_BEST_MODELS], *rest[:: 1 + len(rest) // _OTHER_MODELS]]))


def _rare_columns(X: np.ndarray) -> list[int]:
    """Those that are 0 but for a few rows, which an episode's batch would seldom hold."""
    counts = np.count_nonzero(X, axis=0)
    return np.flatnonzero((counts > 0) & (counts < _RARE * len(X)))[:_MOST_RARE].tolist()


def _is_lopsided(y: np.ndarray) -> bool:
    count = len(y) - 1
    sizes, values = np.sort(np.abs(y)), np.sort(y)
    spans_decades = sizes[count - count // 10] > _DECADES * sizes[count // 10] > 0
    return bool(
        spans_decades or values[-1] - values[0] > _FAR_OUT * (values[count - count // 4] - values[count // 4]) > 0
    )


def _alike(new: np.ndarray, old: np.ndarray) -> bool:
    counted = new > 0
    return bool((counted == (old > 0)).all() and np.std(np.log(new[counted]) - np.log(old[counted])) < _NEW_WEIGHTS)
