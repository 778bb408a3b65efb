"""Shapes and units as the search and the result need them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from .._program import Program
from ..formula import Formula
from ..formula.graph import free_constants
from ..nodes import Constant, Node
from ..result import NamedConstant
from ..search.data import Data
from ..search.state import Rules
from ..search.uncertainty import Uncertainty
from . import shapes
from .bounding import Bounds
from .dimensions import carried, made_consistent
from .regions import regions
from .structure import broken_rule
from .units import Units


class Constraints:
    def __init__(self, shape: Any, units: Any, data: Data, names: tuple[str, ...], lenient: bool = False) -> None:
        """If `lenient`, a dense grid stands in where the proof of a direction fails."""
        self.names, self.lenient = names, lenient
        self.regions = [] if shape is None else regions(shapes.read(shape, names), data, names)
        self.units = None if units is None else Units(units, names)
        bounded = [one for one in self.regions if one.shape.low > -math.inf or one.shape.high < math.inf]
        self._bounds = Bounds(bounded, data, names) if bounded else None
        self._verdicts: dict[Formula, str | None] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_verdicts": {}}

    def added_to(self, rules: Rules) -> Rules:
        amends = partial(self._amended, rules) if self._bounds or self.units else None
        return rules._replace(admits=self.admits if self.regions else None, amends=amends)

    def bounded(self, nodes: Sequence[Node]) -> Sequence[Node]:
        return nodes if self._bounds is None else self._bounds.kept_by(nodes)

    def _amended(self, rules: Rules, nodes: Sequence[Node]) -> Sequence[Node] | None:
        nodes = self.bounded(nodes)
        amended = nodes if self.units is None else made_consistent(nodes, self.units)
        return amended if amended is nodes or (amended and not broken_rule(amended, rules)) else None

    def admits(self, nodes: Sequence[Node]) -> bool:
        """A quick test of the shapes, which may let a formula pass that `objection` refuses."""
        program = Program(nodes)
        return all(region.seems_right(program) for region in self.regions)

    def holds(self, nodes: Sequence[Node]) -> bool:
        return self.objection(nodes) is None

    def objection(self, nodes: Sequence[Node]) -> str | None:
        """Why a formula may not be returned."""
        formula = Formula(nodes, self.names)
        if formula not in self._verdicts:
            self._verdicts[formula] = self._objection(formula.nodes)
        return self._verdicts[formula]

    def _objection(self, nodes: Sequence[Node]) -> str | None:
        if self.units is not None and carried(nodes, self.units) is None:
            return "its units are not consistent"
        for region in self.regions:
            if not region.seems_right(Program(nodes)):
                return f"it is not {region.shape}"
            if not region.holds(nodes, self.lenient):
                return f"it cannot be shown to be {region.shape}"
        return None

    def unproved(self, nodes: Sequence[Node]) -> list[str]:
        """A note on each shape that holds only leniently."""
        doubtful = [region.shape for region in self.regions if not region.holds(nodes)]
        return [f"The formula is {shape} at 10,000 points; its direction could not be proved." for shape in doubtful]

    def named_constants(
        self, formula: Formula, uncertainty: Uncertainty | None, names: Sequence[str] = ()
    ) -> tuple[NamedConstant, ...]:
        """The free constants, and then the fixed numbers that carry units."""
        numbers = {i: node for i, node in enumerate(formula.nodes) if isinstance(node, Constant)}
        free, given = list(free_constants(formula.nodes)), self.units
        units = [] if given is None else [(i, given.text(row)) for i, row in carried(formula.nodes, given) or ()]
        listed = [(i, dict(units).get(i, None if given is None else "")) for i in free]
        listed += [(i, unit) for i, unit in units if i not in free]
        labels = {i: name if name.isprintable() else repr(name) for i, name in zip(free, names, strict=False)}
        errors = dict(zip(free, uncertainty.standard_errors if uncertainty else (), strict=False))
        return tuple(NamedConstant(labels.get(i), numbers[i].value, errors.get(i), unit) for i, unit in listed)
