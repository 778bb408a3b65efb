"""Limits on a formula as it is written: the columns that it must use, its constants, its exponents, and the operators
that a column may not stand in."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..checks import whole_number
from ..formula import graph
from ..formula.columns import column_of
from ..nodes import Apply, Constant, Node, Variable
from ..operators import OPERATORS

_EXPONENTS = {"square": 2.0, "cube": 3.0, "sqrt": 1 / 2, "cbrt": 1 / 3}


@dataclass(frozen=True)
class Limits:
    """A `Constraint`."""

    required: tuple[int, ...] = ()
    max_constants: float = math.inf
    exponents: tuple[float, float] | None = None
    #: (operator's name, column) pairs.
    bans: tuple[tuple[str, int], ...] = ()

    @classmethod
    def of(cls, options: Mapping[str, Any], names: Sequence[str], bans: Iterable[tuple[str, str]]) -> Limits:
        """From the keywords of `sngp.fit`."""
        required, most = options.get("require"), options.get("max_constants")
        required = () if required is None else required
        listed = required if isinstance(required, Iterable) and not isinstance(required, str) else [required]
        return cls(
            tuple(dict.fromkeys(column_of(name, names, "require") for name in listed)),
            math.inf if most is None else whole_number("max_constants", most, 0),
            _range(options.get("exponents")),
            tuple((operator, names.index(name)) for operator, name in bans if name in names),
        )

    @property
    def steers(self) -> bool:
        return self != Limits(self.required)

    def amended(self, nodes: Sequence[Node]) -> Sequence[Node] | None:
        """A required column that is missing gets a linear term, whose coefficient is 0 until it is fitted."""
        for column in (column for column in self.required if column not in graph.columns(nodes)):
            root = len(nodes) - 1
            term = [Constant(0.0, True), Variable(column), Apply(OPERATORS["mul"], (root + 1, root + 2))]
            nodes = [*nodes, *term, Apply(OPERATORS["add"], (root, root + 3))]  # type: ignore[list-item]
        return None if self.objection(nodes) else nodes

    def objection(self, nodes: Sequence[Node]) -> str | None:
        if not set(self.required) <= set(graph.columns(nodes)):
            return "it lacks a required column"
        if (count := len(graph.free_constants(nodes))) > self.max_constants:
            return f"it has {count} free constants, and max_constants is {self.max_constants}"
        inside: list[set[int]] = []
        for node in nodes:
            inside.append({node.column} if isinstance(node, Variable) else set())
            if not isinstance(node, Apply):
                continue
            name, last = node.operator.name, nodes[node.operands[-1]]
            inside[-1] = inside[-1].union(*(inside[operand] for operand in node.operands))
            if any(operator == name and column in inside[-1] for operator, column in self.bans):
                return f"a column stands inside {name}, where it is banned"
            if self.exponents and (name in _EXPONENTS or name in ("pow", "powi")) and inside[node.operands[0]]:
                exponent = _EXPONENTS.get(name, last.value if isinstance(last, Constant) else math.nan)
                if not self.exponents[0] <= exponent <= self.exponents[1]:
                    return "an exponent is out of range"
        return None


def _range(exponents: Any) -> tuple[float, float] | None:
    match exponents:
        case None:
            return None
        case (None | numbers.Real() as low, None | numbers.Real() as high):
            ends = -math.inf if low is None else float(low), math.inf if high is None else float(high)
            if ends[0] <= ends[1]:
                return ends
    raise ValueError(f"exponents must be (low, high), in rising order or None, not {exponents!r}")
