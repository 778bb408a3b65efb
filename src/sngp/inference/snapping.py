"""The simple numbers of a formula: what they would be if they were fitted, and whether the data refute them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, TypeGuard

import numpy as np

from .._program import Program
from ..formula import Formula
from ..formula.graph import builtin, free_constants
from ..nodes import Apply, Constant, Node, Variable
from ..operators import OPERATORS
from .evidence import Linearisation
from .likelihood import Likelihood
from .optimiser import triangle_of

_EXPONENTS = {"square": 2.0, "cube": 3.0, "sqrt": 0.5}
_INDEPENDENT = 1e-6  # the share of a number's effect that the others must leave, or they stand for it


@dataclass(frozen=True)
class SnappedNumber:
    """A number that the search fixed at a simple value, and what it comes to if it is fitted too."""

    value: float
    estimate: float
    standard_error: float
    is_exponent: bool


class Site(NamedTuple):
    """A place of a simple number: an operand of a node, or the exponent that a power's name stands for."""

    position: int
    slot: int
    value: float
    is_exponent: bool


def sites(formula: Formula, likelihood: Likelihood) -> list[Site]:
    """The simple numbers that could be fitted beside the free constants. Of 2·pi, one stands for both."""
    if formula.varies:  # its proposer has tried them
        return []
    nodes, found = formula.nodes, []
    uses = Counter(i for node in nodes if isinstance(node, Apply) for i in node.operands)
    for position, node in enumerate(nodes):
        if not isinstance(node, Apply):
            continue
        name, last = builtin(node.operator), nodes[node.operands[-1]]
        if name in _EXPONENTS or name in ("pow", "powi"):
            exponent = _EXPONENTS.get(name, last.value if _is_simple(last) else None)
            if exponent is not None and _is_power_law(nodes, node.operands[0], uses, likelihood.rows.X):
                found.append(Site(position, 1, exponent, True))
            continue
        numbers = [(slot, nodes[i]) for slot, i in enumerate(node.operands)]
        found += [Site(position, slot, one.value, False) for slot, one in numbers if _is_simple(one) and one.value]
    found.sort(key=lambda site: (site.is_exponent, abs(site.value) in (1, math.pi)))
    return _independent(formula, found, likelihood) if found else []


def loosened(formula: Formula, chosen: Collection[Site]) -> tuple[Formula, list[int]]:
    """The formula with these numbers free, and the place of each among its constants."""
    nodes: list[Node] = []
    moved: list[int] = []
    added: dict[Site, int] = {}
    for position, node in enumerate(formula.nodes):
        if isinstance(node, Apply):
            operator, operands = node.operator, [moved[i] for i in node.operands]
            for site in (site for site in chosen if site.position == position):
                operator = OPERATORS["pow"] if site.is_exponent else operator
                operands[site.slot : site.slot + 1] = [added.setdefault(site, len(nodes))]
                nodes.append(Constant(site.value, True))
            node = Apply(operator, tuple(operands))
        moved.append(len(nodes))
        nodes.append(node)
    free = list(free_constants(nodes))
    return Formula(nodes, formula.names), [free.index(added[site]) for site in chosen]


def _is_simple(node: Node) -> TypeGuard[Constant]:
    return isinstance(node, Constant) and not node.free


def _is_power_law(nodes: tuple[Node, ...], base: int, uses: Counter[int], X: np.ndarray) -> bool:
    """Whether the base is a positive product of columns that stand nowhere else. A polynomial's exponents, or that of a
    bell, are a part of its form, and no measurement."""
    waiting = [base]
    while waiting:
        node = nodes[position := waiting.pop()]
        if isinstance(node, Apply) and builtin(node.operator) in ("mul", "div"):
            waiting += node.operands
        elif isinstance(node, Apply) or (isinstance(node, Variable) and uses[position] > 1):
            return False
    return bool(Program(nodes[: base + 1])(X).min() > 0)


@np.errstate(all="ignore")
def _independent(formula: Formula, found: list[Site], likelihood: Likelihood) -> list[Site]:
    """Those whose effect neither the free constants nor the earlier ones can make."""
    loose, places = loosened(formula, found)
    jacobian = Linearisation(loose, likelihood).jacobian
    jacobian = np.nan_to_num(jacobian / np.linalg.norm(jacobian, axis=1, keepdims=True))
    taken, kept = [i for i in range(len(jacobian)) if i not in places], []
    for site, place in zip(found, places, strict=True):
        triangle = triangle_of(jacobian[[*taken, place]].T)
        if len(jacobian.T) > len(taken) + 2 and abs(triangle[-1, -1]) > _INDEPENDENT:
            taken.append(place)
            kept.append(site)
    return kept
