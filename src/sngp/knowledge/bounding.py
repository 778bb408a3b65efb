"""Constants moved just far enough for a formula to keep its bounds.

Where a law levels off at a declared bound, noise puts its best constants past that bound half of the time.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .._program import Program
from ..formula import Formula
from ..nodes import Node
from ..search.data import Data
from ..search.derivatives import Derivatives, inverse
from .descent import random_rows
from .regions import Region

_ROWS, _STEPS = 512, 4
_REACH = 0.2  # of y's deviation: a formula that is further out is not worth the trial
_ROUNDING = 1e-12  # of y's deviation: an error that counts as none
_MARGIN = 0.003  # of the formula's error, so that rounding its constants does not undo the move
_CHI_SQUARE = 6  # that the move may cost


class Bounds:
    def __init__(self, regions: Sequence[Region], data: Data, names: tuple[str, ...]) -> None:
        """The bounds are held at the points of the regions' quick grids."""
        self.names, self.count, self.rows = names, data.count, random_rows(data, 0, _ROWS)
        self.spread = float(self.rows.y.std())
        self.points = np.vstack([region.grids[0][0] for region in regions])
        ends = [[(region.shape.low, region.shape.high)] * len(region.grids[0][0]) for region in regions]
        self.low, self.high = np.vstack(ends).T

    @np.errstate(all="ignore")
    def kept_by(self, nodes: Sequence[Node]) -> Sequence[Node]:
        """The same nodes, if they keep the bounds or cannot cheaply be made to."""
        excess = self._excess(nodes, 0)
        if not 0 < abs(excess).max() < _REACH * self.spread:
            return nodes
        formula, held = Formula(nodes, self.names), []
        error = self._error(formula) + _ROUNDING * self.spread
        for _ in range(_STEPS * bool(formula.constants)):
            held.append(abs(excess).argmax())
            formula = self._moved(formula, self.points[held], self._excess(formula.nodes, _MARGIN * error)[held])
            if not self._error(formula) <= error * math.sqrt(1 + _CHI_SQUARE / self.count):
                break
            if not (excess := self._excess(formula.nodes, 0)).any():
                return formula.nodes
        return nodes

    def _excess(self, nodes: Sequence[Node], margin: float) -> np.ndarray:
        values = Program(nodes)(self.points)
        return values - values.clip(self.low + margin, self.high - margin)

    def _error(self, formula: Formula) -> float:
        X, y, roots, _ = self.rows
        return float(np.linalg.norm(roots * (Program(formula.nodes)(X) - y)) / np.linalg.norm(roots))

    def _moved(self, formula: Formula, points: np.ndarray, excess: np.ndarray) -> Formula:
        """To first order, it has lost the excess at the points, and has changed least at the rows."""
        derivatives = Derivatives(formula)
        at_points, at_rows = np.hsplit(derivatives(np.vstack([points, self.rows.X]))[1], [len(points)])
        at_rows *= self.rows.roots
        cheapest = inverse(at_rows @ at_rows.T) @ at_points
        constants = formula.constants - derivatives.units * (cheapest @ inverse(at_points.T @ cheapest) @ excess)
        return formula.with_constants(constants.tolist()) if np.isfinite(constants).all() else formula
