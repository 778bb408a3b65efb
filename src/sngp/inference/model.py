"""A formula as a function of its constants."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from .._program import Program
from ..formula import Formula, graph
from ..formula.derivatives import with_derivatives
from ..nodes import Variable


class ParametricModel:
    """The parameters are the formula's free constants, in their order. Each may have a name and bounds.

    Constants come as an array whose last axis is the parameters, and whose one before it is their scope: of length 1
    for constants that all rows share, or one entry a row for those of each row's group. Any axes before those hold
    several sets of constants, which are evaluated at once.
    """

    def __init__(self, formula: Formula, names: Sequence[str] = (), bounds: np.ndarray | None = None) -> None:
        self.formula, self.names = formula, tuple(names)
        self.columns = graph.columns(formula.nodes)
        self._positions = list(graph.free_constants(formula.nodes))
        self.count = len(self._positions)
        self.bounds = np.outer([-np.inf, np.inf], np.ones(self.count)) if bounds is None else bounds
        self.low, self.high = self.bounds[0], self.bounds[1]
        # The used columns, and then the constants, are the columns of one table.
        self._nodes = graph.narrowed(formula.nodes, self.columns)
        for column, position in enumerate(self._positions, len(self.columns)):
            self._nodes[position] = Variable(column)

    @property
    def constants(self) -> np.ndarray:
        """The formula's own, shared by all rows."""
        return np.array([self.formula.constants], float)

    @cached_property
    def linear(self) -> list[int]:
        """Parameters in which the formula is linear, all at once."""
        found: list[int] = []
        for which in range(self.count):
            if graph.is_linear(self._nodes, {self._positions[i] for i in (*found, which)}):
                found.append(which)
        return found

    def values(self, X: np.ndarray, constants: np.ndarray) -> np.ndarray:
        return self._run(self._values, X, constants)[0]

    def jacobian(self, X: np.ndarray, constants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values; and the derivatives, with the parameters on the first axis. One that is not finite is 0."""
        return _split(self._run(self._by_constants, X, constants))

    def slopes(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same by `columns`, at the formula's own constants."""
        places = [self.formula.nodes.index(Variable(column)) for column in self.columns]
        return _split(self._run(self._derivatives(places), X, self.constants))

    @cached_property
    def _values(self) -> Program:
        return self._derivatives(())

    @cached_property
    def _by_constants(self) -> Program:
        return self._derivatives(self._positions)

    def _derivatives(self, leaves: Sequence[int]) -> Program:
        nodes, outputs = with_derivatives(self._nodes, leaves)
        return Program(nodes, [len(self._nodes) - 1, *outputs])

    def _run(self, program: Program, X: np.ndarray, constants: np.ndarray) -> np.ndarray:
        shape = (*constants.shape[:-2], len(X))
        table = np.empty((len(self.columns) + self.count, *shape))
        for place, column in enumerate(self.columns):
            table[place] = X[:, column]
        for place in range(self.count):
            table[len(self.columns) + place] = constants[..., place]
        outputs = program(table.reshape(len(table), np.prod(shape)).T)
        return outputs.reshape(len(outputs), *shape)


def _split(outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    derivatives = outputs[1:]
    derivatives[~np.isfinite(derivatives)] = 0
    return outputs[0], derivatives


def units_of(constants: np.ndarray) -> np.ndarray:
    """Each constant is measured in units of itself, which keeps squares in range whatever the scale of the data."""
    return np.where(constants == 0, 1.0, constants)
