"""What the proposers for groups share: the table without its categories, and the constraints on every level."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import categories
from ..constraints.kinds import ShapeConstraint, declared, named_constants, of_kind
from ..constraints.protocol import objection
from ..formula import Formula, graph, levels
from ..formula.columns import renamed
from ..inference.dataset import Dataset
from ..inference.likelihood import Likelihood
from ..inference.outcome import NamedConstant
from ..inference.refinement import Proposer
from ..inference.sampling import Subset
from ..nodes import Constant, Node

_ROWS_OF_A_LEVEL = 16  # that a large table's subset holds at least
_MOST_PROOFS = 256
_ROWS_FOR_NOISE, _ROWS_FOR_TAILS = 3, 8  # for each constant


class LevelProposer(Proposer):
    assessed = True

    def __init__(self, data: Dataset, given: Mapping[str, Any], seed: int, is_template: bool) -> None:
        found = categories.places(data.names)
        self.columns = [column for column, name in found.items() if len(name.levels) > 1]
        self.rng = np.random.default_rng(seed)
        #: With noise of one size.
        self.even = Likelihood(data, _subset(data, self.columns, self.rng), smooths=not is_template)
        super().__init__(self.even)
        self.numeric = [column for column in range(len(data.names)) if column not in found]
        #: The columns that formulas are sought in, and that the constraints speak of.
        self.plain = data.of_columns(self.numeric)
        units = given["units"]
        if isinstance(units, Mapping):
            units = {name: unit for name, unit in units.items() if name not in found.values()}
        self.constraints = declared(self.plain, {**given, "units": units}, lenient=is_template)
        self.shapes = of_kind(self.constraints, ShapeConstraint)
        if self.shapes and (count := math.prod(len(found[column].levels) for column in self.columns)) > _MOST_PROOFS:
            raise ValueError(f"shape is proved for each combination of levels: {_MOST_PROOFS} at most, not {count:,}")

    def widened(self, formula: Formula) -> tuple[Node, ...]:
        """A formula of the plain table, over all columns."""
        names = self.likelihood.data.names
        return Formula(renamed(formula, names, "a formula"), names).nodes

    def narrowed(self, nodes: Sequence[Node]) -> list[Node]:
        """The inverse, with a typical value for each constant that varies."""
        return graph.narrowed(levels.typical(nodes), self.numeric)

    def objection(self, formula: Formula, proves: bool = True) -> str | None:
        """Without `proves`, shapes get only their quick test."""
        for nodes in self._of_each_level(formula) if self.shapes else [self.narrowed(formula.nodes)]:
            if self.shapes and not proves:
                if self.shapes.amended(nodes) is None:
                    return "it has not the shape"
            elif reason := objection(self.constraints, nodes):
                return reason
        return None

    def follow_noise(self, formula: Formula, least_gain: float = 0.0) -> None:
        """Many constants fit some rows all but exactly. The others would then pass for outliers or heavy tails."""
        rows = len(self.even.rows.y) / len(formula.constants) if formula.varies else math.inf
        if rows >= _ROWS_FOR_NOISE:
            self.likelihood = self.even.with_noise_of([formula], least_gain)
        if (noise := self.likelihood.noise).worth < 1 and self.columns:
            # The residuals that constants take up do not run together; and without any, the levels may be why they do.
            worth = noise.worth + (1 - noise.worth) / rows if formula.varies else 1.0
            self.likelihood = replace(self.likelihood, noise=replace(noise, worth=min(worth, 1.0)))
        if rows < _ROWS_FOR_TAILS and (noise := self.likelihood.noise).rounding is None:
            noise = replace(noise, tails=math.inf, cutoff=math.inf, weighs=noise.weighs and noise.floor < math.inf)
            self.likelihood = replace(self.likelihood, noise=noise)

    def named(self, formula: Formula, errors: Sequence[float], names: Sequence[str] = ()) -> tuple[NamedConstant, ...]:
        """One that varies is listed for each level."""
        nodes = [  # a factor of 1 or a term of 0 would be taken for none
            node._replace(value=node.value or 1.0) if isinstance(node, Constant) and node.free else node
            for node in self.narrowed(formula.nodes)
        ]
        plain, parameters = Formula(nodes, self.plain.names), graph.parameters(formula.nodes)
        found, errors, varying = [], list(errors) or [math.nan] * len(formula.constants), levels.varying(formula.nodes)
        starts = list(itertools.accumulate(map(len, parameters.values()), initial=0))
        listed = named_constants(plain, [errors[start] for start in starts[:-1]], self.constraints, names)
        for constant, (position, values), start in zip(listed, parameters.items(), starts, strict=False):
            known = [None if math.isnan(error) else error for error in errors[start : start + len(values)]]
            if position not in varying:
                found.append(replace(constant, value=values[0], standard_error=known[0]))
                continue
            category = formula.names[varying[position].column]
            known[0] = None if varying[position].anchored else known[0]
            for level, value, error in zip(formula.categories[category], values, known, strict=True):
                found.append(NamedConstant(constant.name, value, error, constant.unit, (), str(category), level))
        return (*found, *listed[len(parameters) :])

    def _of_each_level(self, formula: Formula) -> Iterator[list[Node]]:
        counts = {node.column: range(len(node.keys)) for node in levels.varying(formula.nodes).values()}
        for chosen in itertools.product(*counts.values()):
            yield self.narrowed(levels.at(formula.nodes, dict(zip(counts, chosen, strict=True))))

    def largest_level(self) -> Dataset:
        """The rows of the plain table that have the first category's most frequent level."""
        keys = self.likelihood.data.of_kept(self.likelihood.data.X[:, self.columns[-1]])
        distinct, counts = np.unique(keys, return_counts=True)
        return self.plain.only(keys == distinct[counts.argmax()])


def _subset(data: Dataset, columns: Sequence[int], rng: np.random.Generator) -> Subset:
    """Of a large table, it also has some rows of every rare level."""
    subset = Subset(data, rng)
    for column in columns if subset.partial else ():
        order = rng.permutation(data.count)
        order = order[np.argsort((keys := data.of_kept(data.X[:, column]))[order], kind="stable")]
        ranks = np.arange(data.count) - np.searchsorted(keys[order], keys[order])
        subset = subset.with_rows(order[ranks < _ROWS_OF_A_LEVEL], data, rng)
    return subset
