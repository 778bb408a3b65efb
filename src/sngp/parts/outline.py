"""A template with unknown functions, and the whole formula that bodies for them give."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._program import Program
from ..formula import Formula, graph, parser
from ..formula.derivatives import with_derivatives
from ..inference.model import ParametricModel
from ..inference.outcome import Part
from ..nodes import Apply, Constant, Node, Variable
from ..operators import OPERATORS, Operator
from ..templates.template import Constants

_MAX_PARTS, _MAX_NODES = 6, 200
_WIDE_RANGE = 8  # the largest of a positive argument over its least, from which a polynomial is in its root
_NEUTRAL = {"add": Constant(0.0), "sub": Constant(0.0), "mul": Constant(1.0), "div": Constant(1.0)}

#: A part's formula, whose columns are its arguments.
Body = tuple[Node, ...]


class Filling(NamedTuple):
    """Values for the template's own constants, and a body for each part."""

    constants: tuple[float, ...]
    bodies: Mapping[str, Body]

    def with_body(self, name: str, body: Sequence[Node]) -> Filling:
        return self._replace(bodies={**self.bodies, name: tuple(body)})

    @property
    def values(self) -> list[float]:
        """All free constants: the template's, and then those of each body."""
        inner = (value for body in self.bodies.values() for value in graph.free_constants(body).values())
        return [*self.constants, *inner]

    def with_values(self, values: Iterable[float]) -> Filling:
        rest = iter(values)
        constants = tuple(next(rest) for _ in self.constants)
        bodies = {
            name: tuple(Constant(next(rest), True) if _is_free(node) else node for node in body)
            for name, body in self.bodies.items()
        }
        return Filling(constants, bodies)


class Outline:
    def __init__(
        self, text: str, names: tuple[str, ...], operators: Sequence[Operator], bounds: Any, start: Any
    ) -> None:
        self.names, self.arities = names, parser.unknown_parts(text, names, operators)
        calls = [Operator(name, arity, function=name) for name, arity in self.arities.items()]
        parsed = Formula(*parser.parse(text, None, [*operators, *calls]))
        if len(self.arities) > _MAX_PARTS or len(parsed.nodes) > _MAX_NODES:
            raise ValueError(f"a template may have at most {_MAX_PARTS} parts, and with any {_MAX_NODES} nodes")
        order = [parsed.names[node.column] for node in parsed.nodes if isinstance(node, Variable)]
        self.own = Constants([name for name in order if name not in names], bounds, start)
        self._nodes, self._labels = parsed.nodes, parsed.names
        self._uses = {
            i: node for i, node in enumerate(parsed.nodes) if isinstance(node, Apply) and node.operator in calls
        }
        for node, operand in ((use, i) for use in self._uses.values() for i in use.operands):
            argument = Formula(parsed.nodes[: operand + 1], parsed.names)
            if any(isinstance(inner, Apply) and inner.operator in calls for inner in argument.nodes):
                raise ValueError(f"template has a part inside the part {node.operator.name}; make them one")
            if set(argument.variables).isdisjoint(names):
                listed = ", ".join(map(repr, names[:12]))
                raise ValueError(
                    f"template has {str(argument)!r} as an argument of {node.operator.name}, "
                    f"which uses no column of numbers; they are named {listed}"
                )

    def model(self, filling: Filling) -> tuple[ParametricModel, list[int]]:
        """The whole; and where its constants stand in `filling.values`. One in an unused argument is not among them."""
        values = filling.values
        numbered = Formula(self._whole(filling.with_values(range(len(values))))[0], self.names)
        places = [int(place) for place in numbered.constants]
        bounds = np.outer([-np.inf, np.inf], np.ones(len(values)))
        bounds[:, : len(filling.constants)] = self.own.bounds
        return ParametricModel(
            numbered.with_constants(values[place] for place in places), bounds=bounds[:, places]
        ), places

    def linearised(self, filling: Filling, name: str, X: np.ndarray) -> tuple[np.ndarray, ...]:
        """The whole's values. Then, with each use of this part below the last: its arguments, its value, and the
        whole's derivative by that."""
        nodes, uses = self._whole(filling, marked=name)
        root, marks = len(nodes) - 1, [mark for mark, _ in uses]
        nodes, slopes = with_derivatives(nodes, marks)
        arguments = [position for _, operands in uses for position in operands]
        table = Program(nodes, [root, *slopes, *(mark + 1 for mark in marks), *arguments])(X)
        count = len(uses)
        stacked = table[1 + 2 * count :].reshape(count, self.arities[name], -1).transpose(0, 2, 1)
        return (
            table[0],
            np.concatenate(list(stacked)),
            table[1 + count : 1 + 2 * count].ravel(),
            table[1 : 1 + count].ravel(),
        )

    def arguments(self, name: str) -> tuple[str, ...]:
        """Names for them: the columns of the part's first use, if it has just those."""
        first = next(node for node in self._uses.values() if node.operator.name == name)
        found = [self._labels[node.column] for i in first.operands if isinstance(node := self._nodes[i], Variable)]
        count = self.arities[name]
        return (
            tuple(found)
            if len(set(found)) == count
            else ("u",)
            if count == 1
            else tuple(f"u{j + 1}" for j in range(count))
        )

    def added_part(self) -> tuple[str, list[int]] | None:
        """If the template adds one use of a part, on plain columns: the text of the rest, and those columns."""
        (position, use), *others = self._uses.items()
        arguments = [self._nodes[operand] for operand in use.operands]
        columns = [self.names.index(self._labels[node.column]) for node in arguments if isinstance(node, Variable)]
        is_repeated = graph.tree_size(self._nodes, {position}) != graph.tree_size(self._nodes) + 1
        if others or is_repeated or len(columns) < len(arguments) or position not in graph.summands(self._nodes):
            return None
        is_alone = position == len(self._nodes) - 1
        return "" if is_alone else str(Formula(without_constant(self._nodes, position), self._labels)), columns

    def parts(self, filling: Filling) -> tuple[Part, ...]:
        return tuple(
            Part(name, self.arguments(name), str(Formula(body, self.arguments(name))))
            for name, body in filling.bodies.items()
        )

    def _whole(self, filling: Filling, marked: str | None = None) -> tuple[list[Node], list[tuple[int, list[int]]]]:
        """A 0 is added to each use of the `marked` part. Also gives where those stand, each with its arguments."""
        nodes: list[Node] = []
        moved: list[int] = []
        marks, shared = [], dict[tuple[str, int], int]()  # all uses of a part have the same constants
        for position, node in enumerate(self._nodes):
            if position in self._uses:
                name, arguments = self._uses[position].operator.name, [moved[i] for i in self._uses[position].operands]
                inner: list[int] = []
                for place, one in enumerate(filling.bodies[name]):
                    if isinstance(one, Variable):
                        inner.append(arguments[one.column])
                        continue
                    inner.append(shared.setdefault((name, place), len(nodes)) if _is_free(one) else len(nodes))
                    nodes.append(_moved(one, inner))
                if name == marked:
                    marks.append((len(nodes), arguments))
                    nodes += [Constant(0.0), Apply(OPERATORS["add"], (inner[-1], len(nodes)))]
                moved.append(len(nodes) - 1 if name == marked else inner[-1])
                continue
            if isinstance(node, Variable):
                label = self._labels[node.column]
                is_own = label in self.own.constants
                node = (
                    Constant(filling.constants[self.own.constants.index(label)], True)
                    if is_own
                    else Variable(self.names.index(label))
                )
            node = _moved(node, moved)
            if (same := _unchanged_operand(node, nodes)) is None:
                nodes.append(node)
            moved.append(len(nodes) - 1 if same is None else same)
        return nodes[: moved[-1] + 1], marks


def polynomial(arguments: np.ndarray, degree: int) -> Body:
    """A sum of products of Chebyshev's polynomials over the arguments' ranges, by rising degree. It starts as 1."""
    nodes: list[Node] = []

    def put(node: Node | str, *operands: int) -> int:
        nodes.append(Apply(OPERATORS[node], operands) if isinstance(node, str) else node)
        return len(nodes) - 1

    powers = []
    for column, values in enumerate(arguments.T):
        at, values = put(Variable(column)), values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
        if 0 < _WIDE_RANGE * low < high:
            at, low, high = put("sqrt", at), math.sqrt(low), math.sqrt(high)
        first = put("div", put("sub", at, put(Constant((low + high) / 2))), put(Constant((high - low) / 2 or 1.0)))
        row, twice = [put(Constant(1.0)), first], put("add", first, first)
        while len(row) <= degree:
            row.append(put("sub", put("mul", twice, row[-1]), row[-2]))
        powers.append(row)
    total = put(Constant(1.0, True))
    for order in range(1, degree + 1):
        for columns in itertools.combinations_with_replacement(range(len(powers)), order):
            term = put(Constant(0.0, True))
            for column in dict.fromkeys(columns):
                term = put("mul", term, powers[column][columns.count(column)])
            total = put("add", total, term)
    return tuple(nodes)


def without_constant(body: Body, position: int) -> Body:
    """A term becomes 0, and any other constant 1. Either is left out where that changes nothing."""
    nodes: list[Node] = []
    moved: list[int] = []
    for place, node in enumerate(body):
        if isinstance(node, Apply) and position in node.operands and len(set(node.operands)) == 2:
            name, (first, second) = node.operator.name, node.operands
            if name in ("add", "mul") or (name in ("sub", "div") and second == position):
                moved.append(moved[first + second - position])
                continue
            node = Apply(OPERATORS["neg"], (second,)) if name == "sub" else node
        moved.append(len(nodes))
        nodes.append(Constant(1.0) if place == position else _moved(node, moved))
    return graph.tidy(nodes[: moved[-1] + 1], 1 + max(graph.columns(body), default=0))


def without_terms(body: Body) -> Iterator[Body]:
    """For each set of arguments that some of a sum's terms use, the sum without those terms."""
    width = 1 + max(graph.columns(body), default=0)
    terms = {at: tuple(graph.columns(graph.tidy(body[: at + 1], width))) for at in graph.summands(body)}
    for columns in dict.fromkeys(filter(None, terms.values())) if len(set(terms.values()) - {()}) > 1 else ():
        nodes: list[Node] = [*body, Constant(0.0, True)]
        for at in (at for at, own in terms.items() if own and own != columns):
            last = len(nodes) - 1
            nodes += [Constant(1.0, True), Apply(OPERATORS["mul"], (last + 1, at))]
            nodes.append(Apply(OPERATORS["add"], (last + 2, last)))
        yield graph.tidy(nodes, width)


def _unchanged_operand(node: Node, nodes: Sequence[Node]) -> int | None:
    """The position of x, if the node is such as x + 0 or 1*x."""
    if not (isinstance(node, Apply) and node.operator.name in _NEUTRAL):
        return None
    name, (first, second) = node.operator.name, node.operands
    if nodes[second] == _NEUTRAL[name]:
        return first
    return second if name in ("add", "mul") and nodes[first] == _NEUTRAL[name] else None


def _is_free(node: Node) -> bool:
    return isinstance(node, Constant) and node.free


def _moved(node: Node, positions: Sequence[int]) -> Node:
    return Apply(node.operator, tuple(positions[i] for i in node.operands)) if isinstance(node, Apply) else node
