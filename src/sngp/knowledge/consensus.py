"""The pick for a range that reaches past a few noisy rows.

Many formulas fit such rows about equally well, and part ways outside them. The one that wins by a hair is often an
outlier there, so the pick is the one nearest to all the others, each weighted by how likely it is.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence

import numpy as np

from .._program import Program
from ..search.data import Data
from ..search.finish import FEW_ROWS, Finished, polish_all
from ..search.state import ArchiveEntry, Search
from .regions import Region

_REACH = 0.1  # past the rows, as a share of their range
_DISCOUNT = 0.5  # on the price of size, so that the search meets more kinds of curve
_RIVALS, _POINTS = 64, 256
_TEMPERATURE = 4  # the search meets few of the formulas that fit, so each stands for many
_REFUTED = 12  # a formula that is this much worse than the best, in chi-square, is not picked
_NEARLY = 1.1  # of distances within this factor of the least, the likeliest formula wins


class Consensus:
    """Lowers a search's price of size, and remembers the complying models that it then meets."""

    def __init__(self, search: Search, box: np.ndarray) -> None:
        self.search, self.box = search, box
        #: By merit, since one curve can be written in many ways.
        self.met: dict[float, ArchiveEntry] = {}
        sample = copy.copy(search.problem.sample)
        sample.price *= _DISCOUNT
        search.move_to(sample)

    @classmethod
    def where_needed(cls, search: Search, regions: Sequence[Region]) -> Consensus | None:
        sample, boxes = search.problem.sample, np.array([region.box for region in regions])
        if not regions or sample.rows > FEW_ROWS:
            return None
        X, box = sample.head().X, np.column_stack([boxes.min((0, 2)), boxes.max((0, 2))])
        beyond = np.maximum(X.min(0) - box[:, 0], box[:, 1] - X.max(0))
        return cls(search, box) if (beyond > _REACH * np.ptp(X, axis=0)).any() else None

    def gather(self) -> None:
        worker = self.search.problem.worker()
        for tuned in self.search.tuned(map(worker.written, self.search.visited())):
            kept = ArchiveEntry(*worker.polish(tuned.model, False))
            rival = self.met.setdefault(round(kept.penalised_deviance, 3), kept)
            self.met[round(kept.penalised_deviance, 3)] = min(rival, kept, key=lambda one: one.cost)

    def ranked(self, data: Data, names: tuple[str, ...], deadline: float) -> list[Finished]:
        """The nearest to the others first. A distance counts against the other's spread, or wild ones would decide."""
        sample, models = self.search.problem.sample, sorted(self.met.values(), key=self.search.score)
        if not (rivals := polish_all(self.search, models[:_RIVALS], data, names, None, deadline)):
            return []
        points = np.random.default_rng(0).uniform(self.box[:, 0], self.box[:, 1], (_POINTS, len(self.box)))
        values = np.array([Program(one.formula.nodes)(points) for one in rivals])
        criteria = np.array([one.criterion for one in rivals])
        chi_squares = (criteria - criteria.min()) * sample.rows
        with np.errstate(all="ignore"):
            weights = np.exp(-chi_squares / 2 / _TEMPERATURE) / np.hypot(values.std(1), sample.spread)
            distances = np.array([np.nansum(weights * np.linalg.norm(values - row, axis=1)) for row in values])
        distances[(chi_squares > _REFUTED) | ~np.isfinite(values).all(1)] = np.inf
        at_full_price = criteria + sample.price * np.array([one.formula.size for one in rivals])
        return [rivals[i] for i in np.lexsort((at_full_price, np.maximum(distances, _NEARLY * distances.min())))]
