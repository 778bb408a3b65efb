"""The blocks in a template, and the constants that put one of them where the data point."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np

from ..curves import terms
from ..curves.waves import WAVES
from ..formula import Formula, graph
from ..inference import _losses
from ..inference.dataset import Dataset
from ..inference.model import ParametricModel
from ..inference.optimiser import minimise
from ..nodes import Apply, Constant, Node, Variable
from ..operators import OPERATORS
from ..search.blocks import BLOCKS

_MOST_CONSTANTS = 3  # of a site
_POINTS = np.linspace(-2, 2, 5)  # the values of z at which a site is made to agree with its block
_KEPT, _STEPS = 4, 30
_LARGEST = 1e300
_AGREES = 1e-12


class Site(NamedTuple):
    """A part of a template that is a line or a parabola in one column, and that says where a block lies."""

    #: A key of `BLOCKS`. The part is the block's z; or -z² in a gaussian, or the divisor of a lorentzian.
    block: str
    #: The part. Its own parameters may be followed by one more, for what the rest of the template can make up for.
    model: ParametricModel
    #: Of its own parameters among the template's.
    places: list[int]

    @property
    def column(self) -> int:
        return self.model.columns[0]

    @property
    def is_wave(self) -> bool:
        return BLOCKS[self.block].is_wave

    def is_like(self, other: Site) -> bool:
        """Whether the two might change places."""
        return (self.block, self.column, len(self.places)) == (other.block, other.column, len(other.places))

    @property
    def is_peak(self) -> bool:
        return self.block in ("gaussian", "lorentzian")

    def rank(self, constants: np.ndarray) -> float:
        """Its place along the column; or else its frequency or its rate."""
        slope, shift = self.line(constants)
        return -shift / slope if self.is_peak or self.block == "logistic" else abs(slope)

    def line(self, constants: np.ndarray) -> tuple[float, float]:
        """The slope and the shift of its z. They are NaN if these constants make no such block."""
        spare = [float(self.block == "lorentzian")] * (self.model.count - len(self.places))
        found = _coefficients(self.model.formula.with_constants([*constants[self.places], *spare]))
        if len(found) != 2 + self.is_peak:
            return math.nan, math.nan
        if not self.is_peak:
            return float(found[1]), float(found[0])
        centre = -found[1] / found[2] / 2
        least = found[0] - found[2] * centre**2
        square = -found[2] if self.block == "gaussian" else found[2] / least if least else 0
        if not (0 < square < _LARGEST and abs(centre) < _LARGEST):
            return math.nan, math.nan
        return math.sqrt(square), -math.sqrt(square) * centre

    def shapes(self, z: np.ndarray) -> list[np.ndarray]:
        """The block's values, and what a small change of z's shift or slope would add to them."""
        nodes: list[Node] = [Variable(0)]
        for name, k in BLOCKS[self.block].stages:
            inner, operator = len(nodes) - 1, OPERATORS[name]
            nodes += [Constant(k), Apply(operator if operator.arity == 2 else OPERATORS["mul"], (inner, inner + 1))]
            nodes += [Apply(operator, (inner + 2,))] * (operator.arity == 1)
        values, (slopes,) = ParametricModel(Formula(nodes, ["z"])).slopes(z[:, None])
        return [values, slopes, slopes * z]

    def placed(self, constants: np.ndarray, slope: float, shift: float) -> np.ndarray:
        """The template's constants, or rows of them, with this site at z = slope·x + shift if it can be put there."""
        moved = constants.copy()
        if (values := self._solved(np.float64(slope), shift)) is not None:
            moved[..., self.places] = values
        return moved

    def _solved(self, slope: float, shift: float) -> np.ndarray | None:
        """A parameter mostly stands for one of a few numbers, which are tried first."""
        X = np.repeat(((_POINTS - shift) / slope)[:, None], self.column + 1, axis=1)
        wanted = {"gaussian": -(_POINTS**2), "lorentzian": 1 + _POINTS**2}.get(self.block, _POINTS)
        if not np.isfinite(X).all():
            return None
        rows, model = Dataset(X, wanted).take(slice(None)), self.model
        scales = np.array([slope, 1 / slope, slope**2, 1 / slope**2, slope / math.tau, math.tau / slope])
        numbers = [*scales, *-scales, shift, -shift, shift / slope, -shift / slope]
        starts = np.array([*product(numbers, repeat=len(self.places))])
        starts = np.pad(starts, ((0, 0), (0, model.count - len(self.places))), constant_values=1)
        for steps in (0, _STEPS):
            starts = np.clip(starts, model.low, model.high)
            optima = minimise(model, lambda: [rows], _losses.Loss(), starts, steps, from_afar=True)
            best = np.argsort(np.maximum(optima.losses, _AGREES), kind="stable")[:_KEPT]
            starts = optima.constants[best]
            if optima.losses[best[0]] < _AGREES:
                return starts[0, : len(self.places)]
        return None


def sites(model: ParametricModel) -> list[Site]:
    """Each once, though a sine and a cosine may share it."""
    formula = model.formula.with_constants(np.log(np.arange(model.count) + math.pi))  # no two cancel by chance
    found: dict[tuple[int, ...], Site] = {}
    for position, kinds in _parts(formula.nodes):
        part = Formula(formula.nodes[: position + 1], formula.names)
        places = [formula.constants.index(value) for value in part.constants]
        if (
            0 < len(places) <= _MOST_CONSTANTS
            and (degree := len(_coefficients(part)) - 1) in kinds
            and tuple(places) not in found
        ):
            nodes, ends = list(part.nodes), model.bounds[:, places]
            if kinds[degree] == "lorentzian" or len(places) <= degree:
                joins = OPERATORS["mul" if kinds[degree] == "lorentzian" else "add"]
                nodes += [Constant(1.0, True), Apply(joins, (len(nodes) - 1, len(nodes)))]
                ends = np.column_stack([ends, [-math.inf, math.inf]])
            found[tuple(places)] = Site(kinds[degree], ParametricModel(Formula(nodes, part.names), bounds=ends), places)
    return list(found.values())


def _parts(nodes: tuple[Node, ...]) -> Iterator[tuple[int, dict[int, str]]]:
    """Positions, each with the block that it makes if it is of the first degree or the second."""
    applied = [(graph.builtin(node.operator), node.operands) for node in nodes if isinstance(node, Apply)]
    divisors = [nodes[operands[1]] for name, operands in applied if name == "div"]
    bases = [nodes[operands[0]] for name, operands in applied if name == "pow"]
    below = [nodes[i] for node in divisors + bases if isinstance(node, Apply) for i in node.operands]
    for node in nodes:
        if not isinstance(node, Apply):
            continue
        if (name := graph.builtin(node.operator)) in WAVES:
            yield node.operands[0], {1: "sine" if name == "sin" else "cosine"}
        elif name == "exp":
            yield node.operands[0], {1: "logistic" if node in below else "decay", 2: "gaussian"}
        elif name == "div":
            yield node.operands[1], {2: "lorentzian"}


def _coefficients(part: Formula) -> list[Fraction]:
    """Of a polynomial in one column, by rising power; none if it is no such thing."""
    try:
        found = terms.polynomial(terms.read(part.nodes))
    except (ArithmeticError, ValueError):
        return []
    columns = graph.columns(part.nodes)
    if len(columns) != 1 or any(factor != terms.Factor(Variable(columns[0])) for key in found for factor in key):
        return []
    by_power = {len(key): value for key, (value, _) in found.items()}
    return [by_power.get(power, Fraction(0)) for power in range(max(by_power, default=0) + 1)]
