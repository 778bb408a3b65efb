"""Whether a formula has a shape: a quick look at a grid, and a proof over the whole region."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from .._program import Program
from ..formula import graph
from ..inference.dataset import Dataset
from ..nodes import Node
from . import intervals
from .quotients import divided_out
from .shapes import Shape

_SLACK = 1e-9  # of y's largest magnitude: without any, no bound that a formula touches could be proved
_NEARLY_ZERO = 1e-30  # of the range
_ROUNDING = 1e-14  # of the largest value: a curve that has levelled off wobbles in its last digits
_QUICK, _DENSE = 256, 10_000


class Region:
    """A shape, with a range for every column."""

    def __init__(self, shape: Shape, box: np.ndarray, names: Sequence[str], slack: float) -> None:
        self.shape, self.box, self.slack = shape, box, slack
        directions = ((shape.rising, 1), (shape.falling, -1))
        self.signs = [(names.index(name), sign) for name, sign in directions if name is not None]
        self.grids = self._grids(box, _QUICK, self.signs)

    def seems_right(self, program: Program, grids: list[tuple[np.ndarray, int, int]] | None = None) -> bool:
        for points, lines, sign in grids or self.grids:
            values = program(points).reshape(lines, -1)
            least, most = float(values.min()), float(values.max())
            if not (self.shape.low <= least and most <= self.shape.high and math.isfinite(most - least)):
                return False
            if sign and (sign * (values[:, 1:] - values[:, :-1])).min() < -_ROUNDING * max(most, -least):
                return False
        return True

    def holds(self, nodes: Sequence[Node], lenient: bool = False) -> bool:
        """By interval arithmetic. A dense grid serves for an operator of unknown shape, and for an end at 0, where a
        part of a finite formula may be infinite, as in 1/(1/x + 1). If `lenient`, also for an unproved direction."""
        used = sorted(set(graph.columns(nodes)))
        if not used:
            return self.seems_right(Program(nodes))
        nodes = graph.narrowed(nodes, used)
        box, signs = self.box[used], [(used.index(column), sign) for column, sign in self.signs if column in used]
        if not (box.all() and intervals.can_bound(nodes)):
            right = self.seems_right(Program(nodes), self._grids(box, _DENSE, signs))
            if not (right and intervals.can_bound(nodes)):
                return right
            box = np.where(box == 0, _NEARLY_ZERO * box[:, ::-1], box)

        def proved(low: float, high: float, column: int | None = None, sign: int = 1) -> bool:
            def bound(nodes: Sequence[Node], boxes: np.ndarray) -> np.ndarray:
                values = intervals.values(nodes, list(boxes))
                ends = values[-1] if column is None else (sign * intervals.slope(nodes, values, column))[::sign]
                return np.where(np.isfinite(values).all((0, 1)), ends, np.nan)

            forms = _forms(nodes, range(len(box)) if column is None else [column], len(box))
            return any(intervals.stays_within(partial(bound, form), box, low, high) for form in forms)

        return proved(self.shape.low - self.slack, self.shape.high + self.slack) and (
            all(proved(-self.slack / (np.ptp(box[column]) or 1), math.inf, column, sign) for column, sign in signs)
            or (lenient and self.seems_right(Program(nodes), self._grids(box, _DENSE, signs)))
        )

    @staticmethod
    def _grids(box: np.ndarray, count: int, signs: list[tuple[int, int]]) -> list[tuple[np.ndarray, int, int]]:
        """Lines along each monotone column, through corners and random points: (points, lines, direction)."""
        rng, grids = np.random.default_rng(0), []
        for column, sign in signs or [(0, 0)]:
            lines = 1 if len(box) == 1 else math.isqrt(count) if sign else count
            shares = rng.uniform(size=(lines, 1, len(box)))
            shares[::2] = shares[::2].round()
            shares = shares.repeat(count // lines, axis=1)
            if lines < count:
                shares[:, :, column] = np.linspace(0, 1, count // lines)
            grids.append(((box[:, 0] * (1 - shares) + box[:, 1] * shares).reshape(-1, len(box)), lines, sign))
        return grids


def _forms(nodes: Sequence[Node], columns: Iterable[int], width: int) -> Iterator[Sequence[Node]]:
    """The formula, and then other ways to write it that may have tighter bounds along these columns."""
    yield nodes
    for column in columns:
        if (form := divided_out(nodes, column, width)) != tuple(nodes):
            yield form


def regions(shapes: Sequence[Shape], data: Dataset) -> list[Region]:
    names = data.names
    extremes = np.array([(X.min(0), X.max(0)) for X, *_ in data.blocks()])
    usual = np.column_stack([extremes.min((0, 1)), extremes.max((0, 1))])
    for name in {name for shape in shapes for name in shape.on}:
        stated = [end for shape in shapes for end in shape.on.get(name, ())]
        usual[names.index(name)] = min(stated), max(stated)
    slack = _SLACK * max(float(abs(rows.y).max()) for rows in data.blocks())
    boxes = [[shape.on.get(name, ends) for name, ends in zip(names, usual, strict=True)] for shape in shapes]
    return [Region(shape, np.array(box, float), names, slack) for shape, box in zip(shapes, boxes, strict=True)]
