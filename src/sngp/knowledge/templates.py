"""A user's formula with named constants."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._program import Program
from ..formula import Formula
from ..formula.graph import free_constants, is_linear
from ..nodes import Constant, Node, Variable
from ..operators import Operator

_MAX_CONSTANTS, _MAX_NODES = 30, 1000


class Template:
    """Every name in the text that is no column is a constant."""

    def __init__(self, text: Any, names: tuple[str, ...], operators: Iterable[Operator], bounds: Any = None) -> None:
        if not isinstance(text, str):
            raise ValueError(f"a template must be text such as 'a*x/(b + x)', not {text!r}")
        self._parsed, self.names = Formula.parse(text, operators=tuple(operators)), names
        order = [self._parsed.names[node.column] for node in self._parsed.nodes if isinstance(node, Variable)]
        #: In the order of the fitted formula's constants.
        self.constants = [name for name in order if name not in names]
        #: The columns of X that it uses.
        self.columns = [names.index(name) for name in order if name in names]
        if len(self.constants) > _MAX_CONSTANTS or self._parsed.distinct_nodes > _MAX_NODES:
            raise ValueError(f"a template may have at most {_MAX_CONSTANTS} constants and {_MAX_NODES:,} nodes")
        if not self.columns and len(self._parsed.nodes) > 1:
            raise ValueError(f"{text[:80]!r} uses no column of X; they are named {', '.join(map(repr, names[:12]))}")
        self.low, self.high = self._bounds({} if bounds is None else bounds)
        inputs = [*(names[column] for column in self.columns), *self.constants]
        self._program = Program(self._with({name: Variable(place) for place, name in enumerate(inputs)}))
        #: Constants in which the formula is linear, all at once.
        self.linear: list[int] = []
        nodes = self.formula(np.ones(len(self.constants))).nodes
        places = list(free_constants(nodes))
        for which in range(len(places)):
            if is_linear(nodes, {places[i] for i in (*self.linear, which)}):
                self.linear.append(which)

    def __call__(self, X: np.ndarray, constants: np.ndarray) -> np.ndarray:
        """A row of predictions for each row of constants. X holds only the used columns."""
        table = np.empty((X.shape[1] + constants.shape[1], len(constants), len(X)))
        table[: X.shape[1]], table[X.shape[1] :] = X.T[:, None], constants.T[:, :, None]
        return self._program(table.reshape(len(table), len(constants) * len(X)).T).reshape(len(constants), len(X))

    def formula(self, constants: Iterable[float]) -> Formula:
        leaves: dict[str, Node] = {self.names[column]: Variable(column) for column in self.columns}
        leaves |= {name: Constant(value, True) for name, value in zip(self.constants, constants, strict=True)}
        return Formula(self._with(leaves), self.names)

    def _with(self, leaves: Mapping[str, Node]) -> list[Node]:
        names = self._parsed.names
        return [leaves[names[node.column]] if isinstance(node, Variable) else node for node in self._parsed.nodes]

    def _bounds(self, bounds: Any) -> np.ndarray:
        if not isinstance(bounds, Mapping):
            raise ValueError(f"bounds must map constants to pairs, such as {{'a': (0, None)}}, not {bounds!r}")
        ends = np.tile([-math.inf, math.inf], (len(self.constants), 1))
        for name, pair in bounds.items():
            if name not in self.constants:
                raise ValueError(f"bounds names {name!r}; the template's constants are {', '.join(self.constants)}")
            row = ends[self.constants.index(name)]
            match pair:
                case (None | numbers.Real() as low, None | numbers.Real() as high):
                    row[:] = row[0] if low is None else low, row[1] if high is None else high
                    if row[0] < row[1]:
                        continue
            raise ValueError(f"the bounds of {name!r} must be (low, high), in rising order or None, not {pair!r}")
        return ends.T
