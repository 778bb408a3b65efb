"""Shapes and units as constraints."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from .._program import Program
from ..curves.names import roles
from ..formula import Formula, graph
from ..inference.dataset import Dataset
from ..inference.outcome import DerivedFigure, NamedConstant
from ..nodes import Constant, Node
from . import shapes
from .bounding import Bounds
from .dimensions import carried, made_consistent
from .limits import Limits
from .protocol import Constraint
from .regions import regions
from .units import Units

_Kind = TypeVar("_Kind")


def declared(data: Dataset, options: Mapping[str, Any], lenient: bool = False) -> tuple[Constraint, ...]:
    """The constraints among the keywords of `sngp.fit`."""
    shape, units = options["shape"], options["units"]
    limits = Limits.of(options, data.names, options.get("column_bans", ()))
    found: list[Constraint] = [] if limits == Limits() else [limits]
    if shape is not None and (constraint := ShapeConstraint(shape, data, lenient)).regions:
        found.append(constraint)
    if units is not None:
        found.append(UnitConstraint(Units(units, data.names)))
    return tuple(found)


def of_kind(constraints: Iterable[Constraint], kind: type[_Kind]) -> _Kind | None:
    return next((constraint for constraint in constraints if isinstance(constraint, kind)), None)


class ShapeConstraint:
    steers = True

    def __init__(self, shape: Any, data: Dataset, lenient: bool = False) -> None:
        """If `lenient`, a dense grid stands in where the proof of a direction fails."""
        self.regions, self.lenient = regions(shapes.read(shape, data.names), data), lenient
        bounded = [one for one in self.regions if one.shape.low > -math.inf or one.shape.high < math.inf]
        self._bounds = Bounds(bounded, data) if bounded else None
        self._verdicts: dict[Hashable, str | None] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_verdicts": {}}

    @property
    def box(self) -> np.ndarray:
        """For each column, the ends of all the regions."""
        boxes = np.array([region.box for region in self.regions])
        return np.column_stack([boxes.min((0, 2)), boxes.max((0, 2))])

    def amended(self, nodes: Sequence[Node]) -> Sequence[Node] | None:
        nodes = nodes if self._bounds is None else self._bounds.kept_by(nodes)
        program = Program(nodes)
        return nodes if all(region.seems_right(program) for region in self.regions) else None

    def objection(self, nodes: Sequence[Node]) -> str | None:
        nodes = graph.tidy(nodes, len(self.regions[0].box))
        if (key := tuple(map(graph.identity, nodes))) not in self._verdicts:
            self._verdicts[key] = self._objection(nodes)
        return self._verdicts[key]

    def _objection(self, nodes: Sequence[Node]) -> str | None:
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


class UnitConstraint:
    steers = False

    def __init__(self, units: Units) -> None:
        self.units = units

    def amended(self, nodes: Sequence[Node]) -> Sequence[Node] | None:
        return made_consistent(nodes, self.units)

    def objection(self, nodes: Sequence[Node]) -> str | None:
        return "its units are not consistent" if carried(nodes, self.units) is None else None


def named_constants(
    formula: Formula, errors: Sequence[float], constraints: Iterable[Constraint], names: Sequence[str] = ()
) -> tuple[NamedConstant, ...]:
    """The free constants, and then the fixed numbers that carry units."""
    numbers = {i: node for i, node in enumerate(formula.nodes) if isinstance(node, Constant)}
    free, given = list(graph.free_constants(formula.nodes)), of_kind(constraints, UnitConstraint)
    units = (
        [] if given is None else [(i, given.units.text(row)) for i, row in carried(formula.nodes, given.units) or ()]
    )
    listed = [(i, dict(units).get(i, None if given is None else "")) for i in free]
    listed += [(i, unit) for i, unit in units if i not in free]
    known, by_position = roles(formula.nodes), dict(zip(free, errors, strict=False))
    labels = {i: role.name for i, role in known.items()}
    labels |= {i: name if name.isprintable() else repr(name) for i, name in zip(free, names, strict=False)}

    def constant(i: int, unit: str | None) -> NamedConstant:
        value, error = numbers[i].value, by_position.get(i)
        figures = [(figure.name, figure.of(value)) for figure in known[i].figures] if i in known else []
        derived = tuple(DerivedFigure(name, size, error and size * error / abs(value)) for name, size in figures)
        return NamedConstant(labels.get(i), value, error, unit, derived)

    return tuple(constant(i, unit) for i, unit in listed)
