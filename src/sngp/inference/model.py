"""A formula as a function of its constants."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, compress

import numpy as np

from .._program import Program
from ..formula import Formula, graph, levels
from ..formula.derivatives import with_derivatives
from ..nodes import Variable


class ParametricModel:
    """The parameters are the formula's free constants, in their order. Each may have a name and bounds.

    A parameter has one constant that all rows share or, if it has a scope, one for each level of a category.

    Constants come as an array whose last axis is the constants, and whose one before it has length 1, or an entry for
    each row. Any axes before those hold several sets of constants, which are evaluated at once.
    """

    def __init__(self, formula: Formula, names: Sequence[str] = (), bounds: np.ndarray | None = None) -> None:
        self.formula, self.names = formula, tuple(names)
        self.columns = graph.columns(formula.nodes)
        parameters, varying = graph.parameters(formula.nodes), levels.varying(formula.nodes)
        self._positions = list(parameters)
        #: The parameters that vary, by their places.
        self.scopes = {which: varying[position] for which, position in enumerate(parameters) if position in varying}
        #: Where each parameter's constants start, and where the last one's end.
        self.offsets = np.array([0, *accumulate(map(len, parameters.values()))])
        self.count = int(self.offsets[-1])
        self.bounds = np.outer([-np.inf, np.inf], np.ones(self.count)) if bounds is None else bounds
        for which in (which for which, scope in self.scopes.items() if scope.anchored):
            self.bounds[:, self.offsets[which]] = self.scopes[which].values[0]
        self._keys = {scope.column: np.array(scope.keys) for scope in self.scopes.values()}
        self._levels: tuple[np.ndarray | None, dict[int, np.ndarray]] = None, {}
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
        """Constants in which the formula is linear, all at once."""
        found: list[int] = []
        for which in range(len(self._positions)):
            if graph.is_linear(self._nodes, {self._positions[i] for i in (*found, which)}):
                found.append(which)
        return [place for which in found for place in range(*self.offsets[which : which + 2])]

    def levels(self, X: np.ndarray) -> dict[int, np.ndarray]:
        """For each category's column, the place of each row's level. The rows must be of known levels."""
        rows, found = self._levels
        if rows is not X:  # an optimiser asks again at every step
            found = {column: np.searchsorted(keys[:-1], X[:, column]) for column, keys in self._keys.items()}
            self._levels = X, found
        return found

    def places(self, X: np.ndarray) -> np.ndarray:
        """For each parameter, the place among the constants of the one that each row takes."""
        places = np.repeat(self.offsets[:-1, None], len(X), axis=1)
        for which, scope in self.scopes.items():
            places[which] += self.levels(X)[scope.column]
        return places

    def values(self, X: np.ndarray, constants: np.ndarray) -> np.ndarray:
        return self._run(self._values, X, constants)[0]

    def jacobian(self, X: np.ndarray, constants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values; and the derivatives, with the parameters on the first axis. One that is not finite is 0."""
        return _split(self._run(self._by_constants, X, constants))

    def slopes(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same by `columns`, at the formula's own constants."""
        numeric = [column not in self._keys for column in self.columns]
        places = [self.formula.nodes.index(Variable(column)) for column in compress(self.columns, numeric)]
        slopes = np.zeros((len(numeric), len(X)))
        values, slopes[numeric] = _split(self._run(self._derivatives(places), X, self.constants))
        return values, slopes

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
        table = np.empty((len(self.columns) + len(self._positions), *shape))
        for place, column in enumerate(self.columns):
            table[place] = X[:, column]
        for which, start in enumerate(self.offsets[:-1].tolist()):
            if which in self.scopes:
                table[len(self.columns) + which] = constants[..., 0, start + self.levels(X)[self.scopes[which].column]]
            else:
                table[len(self.columns) + which] = constants[..., start]
        outputs = program(table.reshape(len(table), np.prod(shape)).T)
        return outputs.reshape(len(outputs), *shape)


def _split(outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    derivatives = outputs[1:]
    derivatives[~np.isfinite(derivatives)] = 0
    return outputs[0], derivatives


def units_of(constants: np.ndarray) -> np.ndarray:
    """Each constant is measured in units of itself, which keeps squares in range whatever the scale of the data."""
    return np.where(constants == 0, 1.0, constants)
