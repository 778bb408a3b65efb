"""The structure that a formula may have: its operators and their costs, its size, and bans on nesting."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..formula.graph import is_signed_number, tree_size
from ..nodes import Apply, Node
from ..operators import SPELLINGS, Operator

_MAX_COST = 100


def priced(operators: tuple[Operator, ...], costs: Any) -> tuple[Operator, ...]:
    if not isinstance(costs, Mapping):
        raise ValueError(f"costs must map operators to numbers, such as {{'sin': 3}}, not {costs!r}")
    by_name = {_name(key, operators, "costs"): cost for key, cost in costs.items()}
    return tuple(replace(one, cost=checked_cost(one.name, by_name.get(one.name, one.cost))) for one in operators)


def checked_cost(name: str, cost: Any) -> float:
    if not isinstance(cost, numbers.Real) or not 0 <= float(cost) <= _MAX_COST:
        raise ValueError(f"the cost of {name!r} must be a number from 0 to {_MAX_COST}, not {cost!r}")
    return float(cost)


def column_bans(operators: tuple[Operator, ...], bans: Any, names: Sequence[str]) -> tuple[Any, list[tuple[str, str]]]:
    """The bans without those whose key is a column; and those as pairs of an operator's name and the column."""
    if not isinstance(bans, Mapping):
        return bans, []
    columns = [key for key, inner in bans.items() if key in names and isinstance(inner, Iterable)]
    pairs = [(_name(name, operators, "bans"), key) for key in columns for name in _listed(bans[key])]
    return {key: inner for key, inner in bans.items() if key not in columns}, pairs


def _listed(operators: Any) -> Iterable[Any]:
    return operators.replace(",", " ").split() if isinstance(operators, str) else operators


def banned(operators: tuple[Operator, ...], bans: Any) -> tuple[tuple[str, str], ...]:
    """(outer, inner) pairs of names."""
    if not isinstance(bans, Mapping) or not all(isinstance(inner, Iterable) for inner in bans.values()):
        raise ValueError(
            f"bans must map an operator to those not allowed in it, such as {{'exp': 'exp'}}, not {bans!r}"
        )
    return tuple(
        (_name(outer, operators, "bans"), _name(name, operators, "bans"))
        for outer, inner in bans.items()
        for name in _listed(inner)
    )


@dataclass(frozen=True)
class Structure:
    """A `Constraint` on a formula as it is written. The search's writer keeps it unasked."""

    operators: tuple[Operator, ...]
    max_size: int
    bans: tuple[tuple[str, str], ...] = ()
    steers = False

    def amended(self, nodes: Sequence[Node]) -> Sequence[Node] | None:
        return None if self.objection(nodes) else nodes

    def objection(self, nodes: Sequence[Node]) -> str | None:
        allowed, inside = {operator.name for operator in self.operators}, list[set[str]]()
        if (size := tree_size(nodes)) > self.max_size:
            return f"it has {size} nodes, and max_size is {self.max_size}"
        for node in nodes:
            inside.append(set())
            if isinstance(node, Apply) and not is_signed_number(node, nodes):
                name, below = node.operator.name, set().union(*(inside[i] for i in node.operands))
                inside[-1] = below | {name}
                if name not in allowed:
                    return f"{name} is not among the operators"
                if broken := [inner for outer, inner in self.bans if outer == name and inner in below]:
                    return f"{broken[0]} is banned inside {name}"
        return None


def _name(key: Any, operators: tuple[Operator, ...], option: str) -> str:
    names = [operator.name for operator in operators]
    for operator in operators:
        if key is not None and key in (operator.name, operator, operator.function):
            return operator.name
    if str(key).lower() not in SPELLINGS:
        raise ValueError(f"{option} names the unknown operator {key!r}; choose from {', '.join(names)}")
    return SPELLINGS[key.lower()].name
