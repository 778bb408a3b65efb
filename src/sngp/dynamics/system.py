"""A system's equations as one program, and its runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._program import Program
from ..formula.graph import appended
from ..nodes import Constant, Node, Variable
from ._integrator import Integrator
from .layout import Layout
from .recording import Drive
from .terms import Equation


class Segments(NamedTuple):
    """Stretches of a record, each of which is run from a start of its own."""

    first: np.ndarray
    counts: np.ndarray

    @property
    def rows(self) -> np.ndarray:
        return np.repeat(self.first - self.places, self.counts) + np.arange(self.counts.sum())

    @property
    def places(self) -> np.ndarray:
        """Where each begins among `rows`."""
        return np.cumsum(self.counts) - self.counts


class System:
    """An equation for each measured state. Its constants are those of the equations in turn, each name once."""

    def __init__(self, layout: Layout, equations: Sequence[Equation]) -> None:
        self.layout, self.equations = layout, tuple(equations)
        values: dict[object, float] = {}
        keys = [
            [label or (state, place) for place, label in enumerate(one.labels or [None] * len(one.formula.constants))]
            for state, one in enumerate(equations)
        ]
        for own, equation in zip(keys, equations, strict=True):
            for key, value in zip(own, equation.formula.constants, strict=True):
                values.setdefault(key, value)
        order = {key: place for place, key in enumerate(values)}
        self.constants = np.array(list(values.values()), float)
        self.labels = [key if isinstance(key, str) else None for key in values]
        #: For each equation, the places of its constants among the system's.
        self.places = [[order[key] for key in own] for own in keys]
        self.program = self._program()

    def equations_with(self, constants: np.ndarray) -> tuple[Equation, ...]:
        return tuple(one.with_constants(constants[own]) for one, own in zip(self.equations, self.places, strict=True))

    def integrator(self, drive: Drive, segments: Segments, scales: np.ndarray, copies: int = 1) -> Integrator:
        return Integrator(self.program, *drive, *segments, scales, copies, len(self.constants), self.layout.discrete)

    def rates(self, table: np.ndarray) -> np.ndarray:
        """Of all states, for rows of the layout's columns."""
        constants = np.broadcast_to(self.constants, (len(table), len(self.constants)))
        return self.program(np.hstack([table, constants])).T

    def _program(self) -> Program:
        """The constants are further columns, so that each lane may have its own."""
        nodes: list[Node] = []
        outputs, width = [], len(self.layout.names)
        places = iter([place for own in self.places for place in own])
        for formula in self.layout.completed([equation.limited for equation in self.equations]):
            for node in appended(formula.nodes, len(nodes)):
                nodes.append(Variable(width + next(places)) if isinstance(node, Constant) and node.free else node)
            outputs.append(len(nodes) - 1)
        self.size = len(nodes)
        return Program(nodes, outputs)
