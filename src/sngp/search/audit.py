"""Keeps the sample honest between rounds: rows that it lacks and should have, and rows that mislead."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .._program import Program
from ..nodes import Node
from .data import Data
from .drawing import with_rows
from .sample import Sample
from .state import ArchiveEntry, Search

_WILD = 15  # median errors: ten standard deviations
_CYCLE = 8  # rounds; outliers are set aside for half of each
_MOST_ADDED = 64  # rows at a time


class Audit:
    def __init__(self, search: Search, data: Data) -> None:
        self.search, self.data = search, data
        self.robust = data.loss.kind in ("absolute", "huber")
        self.due = search.work + data.count  # a pass over the data then costs a small share of the work so far
        self.reference: list[tuple[Sequence[Node], float]] = []

    def after_round(self) -> None:
        search, sample = self.search, self.search.problem.sample
        if sample.partial and search.work >= self.due and search.front:
            self.due = 4 * search.work
            self._holds_everywhere(search.ranked()[0], math.inf)
        if self.robust and search.rounds % _CYCLE == _CYCLE // 2:
            self._set_outliers_aside()
        elif search.rounds % _CYCLE == 0 and sample.outliers.any():  # some formula may yet explain them
            search.move_to(sample.without(np.zeros(sample.length, bool)))

    def confirms(self) -> bool:
        """Whether the fit that is exact on the sample is so on all rows."""
        sample = self.search.problem.sample
        exact = min((kept for kept in self.search.front.values() if kept.loss <= sample.floor), key=self.search.score)
        if sample.outliers.any():
            return False
        return not sample.partial or self._holds_everywhere(exact, 1e3 * sample.rounding)

    def close(self) -> None:
        """The pick is made without the outliers."""
        if self.robust:
            self._set_outliers_aside()

    def _holds_everywhere(self, kept: ArchiveEntry, tolerance: float) -> bool:
        """If the model is further off than this on some rows, or not finite, the sample takes some of those in."""
        program, start = Program(self.search.written(kept)), 0
        failing: list[int] = []
        for X, y, *_ in self.data.blocks():
            with np.errstate(all="ignore"):
                failing += (start + np.flatnonzero(~(np.abs(program(X) - y) < tolerance))[:_MOST_ADDED]).tolist()
            start += len(y)
            if len(failing) >= _MOST_ADDED:
                break
        before = self.search.problem.sample.drawn
        drawn = with_rows(*before, np.array(failing, int), self.data)
        if len(drawn[0]) == len(before[0]):
            return True
        self.search.move_to(Sample(self.data, np.random.default_rng([self.search.seed, self.search.rounds]), drawn))
        return False

    def _set_outliers_aside(self) -> None:
        """Under a robust loss, a few wild rows would still hold most of the loss, and reward formulas with a spike
        for each. They are found from the model that is likeliest under noise with very heavy tails."""
        search, sample = self.search, self.search.problem.sample
        models = [*self.reference, *((search.written(kept), kept.cost) for kept in search.ranked())]
        if not models:
            return
        X, y, roots, _ = sample.head()
        with np.errstate(all="ignore"):
            errors = np.array([np.abs(Program(nodes)(X) - y) * roots for nodes, _ in models])
            noises = np.maximum(np.median(errors, axis=1), 1e-9 * sample.loss.spread * np.median(roots))
            deviances = 2 * np.log(noises) + 2 * np.log1p((errors / noises[:, None]) ** 2).mean(axis=1)
        best = np.argmin(np.nan_to_num(deviances, nan=np.inf) + 2 * sample.price * np.array([c for _, c in models]))
        outliers = np.zeros(sample.length, bool)
        outliers[: sample.rows] = errors[best] > max(_WILD * noises[best], np.quantile(errors[best], 0.8))
        self.reference = [models[best]]
        if (outliers != sample.outliers).any():
            search.move_to(sample.without(outliers), [models[best][0]])
