"""Constants moved just far enough for a formula to keep its bounds.

Where a law levels off at a declared bound, noise puts its best constants past that bound half of the time.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .._program import Program
from ..formula import Formula
from ..inference import _losses
from ..inference.dataset import Dataset, Rows
from ..inference.model import ParametricModel
from ..inference.optimiser import refitted
from ..nodes import Node
from .regions import Region

_ROWS, _STEPS, _TOLERANCE = 512, 4, 1e-3
_REACH = 0.2  # of y's deviation: a formula that is further out is not worth the trial
_ROUNDING = 1e-12  # of y's deviation: an error that counts as none
_MARGIN = 0.003  # of the formula's error, so that rounding its constants does not undo the move
_HELD = 1e4  # the weight of a point at which a bound is held, against that of all rows
_CHI_SQUARE = 6  # that the move may cost


class Bounds:
    def __init__(self, regions: Sequence[Region], data: Dataset) -> None:
        """The bounds are held at the points of the regions' quick grids."""
        self.names, self.count, self.rows = data.names, data.count, data.random_rows(_ROWS)
        self.spread = float(self.rows.y.std())
        self.points = np.vstack([region.grids[0][0] for region in regions])
        ends = [[(region.shape.low, region.shape.high)] * len(region.grids[0][0]) for region in regions]
        self.low, self.high = np.vstack(ends).T

    @np.errstate(all="ignore")
    def kept_by(self, nodes: Sequence[Node]) -> Sequence[Node]:
        """The same nodes, if they keep the bounds or cannot cheaply be made to."""
        excess = self._excess(nodes)
        if not 0 < abs(excess).max() < _REACH * self.spread:
            return nodes
        formula, held = Formula(nodes, self.names), []
        error = self._error(formula) + _ROUNDING * self.spread
        for _ in range(_STEPS * bool(formula.constants)):
            held.append(int(abs(excess).argmax()))
            formula = self._moved(formula, held, _MARGIN * error)
            if not self._error(formula) <= error * math.sqrt(1 + _CHI_SQUARE / self.count):
                break
            if not (excess := self._excess(formula.nodes)).any():
                return formula.nodes
        return nodes

    def _excess(self, nodes: Sequence[Node]) -> np.ndarray:
        values = Program(nodes)(self.points)
        return values - values.clip(self.low, self.high)

    def _error(self, formula: Formula) -> float:
        X, y, sqrt_weights, *_ = self.rows
        return float(np.linalg.norm(sqrt_weights * (Program(formula.nodes)(X) - y)) / np.linalg.norm(sqrt_weights))

    def _moved(self, formula: Formula, held: list[int], margin: float) -> Formula:
        """It has changed least at the rows, and lies just within its bounds at the points that are held."""
        X = np.vstack([self.rows.X, self.points[held]])
        y, weights = Program(formula.nodes)(X), np.full(len(X), _HELD * np.linalg.norm(self.rows.sqrt_weights))
        y[-len(held) :] = y[-len(held) :].clip(self.low[held] + margin, self.high[held] - margin)
        weights[: -len(held)] = self.rows.sqrt_weights
        rows = Rows(X, y, weights, weights**2, np.arange(len(X)))
        return refitted(ParametricModel(formula), lambda: [rows], _losses.Loss(), _STEPS, _TOLERANCE)
