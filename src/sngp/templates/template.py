"""A user's formula with named constants."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..formula import Formula
from ..inference.model import ParametricModel
from ..nodes import Constant, Node, Variable
from ..operators import Operator
from .sites import sites

_MAX_CONSTANTS, _MAX_NODES = 30, 1000


class Constants:
    """A template's named constants, with what the user has said of them."""

    def __init__(self, constants: list[str], bounds: Any, start: Any) -> None:
        #: In the order of the fitted formula's constants.
        self.constants = constants
        self.bounds = self._bounds({} if bounds is None else bounds)
        #: The user's starting values, by the constants' places.
        self.start = self._start({} if start is None else start)

    def place(self, option: str, name: Any) -> int:
        if name not in self.constants:
            raise ValueError(f"{option} names {name!r}; the template's constants are {', '.join(self.constants)}")
        return self.constants.index(name)

    def _start(self, start: Any) -> dict[int, float]:
        if not isinstance(start, Mapping):
            raise ValueError(f"start must map constants to numbers, such as {{'m': 110}}, not {start!r}")
        for name, value in start.items():
            low, high = self.bounds[:, self.place("start", name)]
            if not (isinstance(value, numbers.Real) and math.isfinite(value) and low <= value <= high):
                raise ValueError(f"the start of {name!r} must be a finite number within its bounds, not {value!r}")
        return {self.constants.index(name): float(value) for name, value in start.items()}

    def _bounds(self, bounds: Any) -> np.ndarray:
        if not isinstance(bounds, Mapping):
            raise ValueError(f"bounds must map constants to pairs, such as {{'a': (0, None)}}, not {bounds!r}")
        ends = np.tile([-math.inf, math.inf], (len(self.constants), 1))
        for name, pair in bounds.items():
            row = ends[self.place("bounds", name)]
            match pair:
                case (None | numbers.Real() as low, None | numbers.Real() as high):
                    row[:] = row[0] if low is None else low, row[1] if high is None else high
                    if row[0] < row[1]:
                        continue
            raise ValueError(f"the bounds of {name!r} must be (low, high), in rising order or None, not {pair!r}")
        return ends.T


class Template(Constants):
    """Every name in the text that is no column is a constant."""

    def __init__(
        self, text: Any, names: tuple[str, ...], operators: Iterable[Operator], bounds: Any = None, start: Any = None
    ) -> None:
        if not isinstance(text, str):
            raise ValueError(f"a template must be text such as 'a*x/(b + x)', not {text!r}")
        parsed = Formula.parse(text, operators=tuple(operators))
        order = [parsed.names[node.column] for node in parsed.nodes if isinstance(node, Variable)]
        super().__init__([name for name in order if name not in names], bounds, start)
        #: The columns of X that it uses.
        self.columns = [names.index(name) for name in order if name in names]
        if len(self.constants) > _MAX_CONSTANTS or parsed.distinct_nodes > _MAX_NODES:
            raise ValueError(f"a template may have at most {_MAX_CONSTANTS} constants and {_MAX_NODES:,} nodes")
        if not self.columns and len(parsed.nodes) > 1:
            raise ValueError(f"{text[:80]!r} uses no column of X; they are named {', '.join(map(repr, names[:12]))}")
        leaves: dict[str, Node] = {name: Constant(1.0, True) for name in self.constants}
        leaves |= {names[column]: Variable(column) for column in self.columns}
        nodes = [leaves[parsed.names[node.column]] if isinstance(node, Variable) else node for node in parsed.nodes]
        self.model = ParametricModel(Formula(nodes, names), self.constants, self.bounds)
        #: The blocks that the data may place: those without a starting value.
        self.sites = [site for site in sites(self.model) if self.start.keys().isdisjoint(site.places)]

    def formula(self, constants: Iterable[float]) -> Formula:
        return self.model.formula.with_constants(constants)
