"""A template whose constants may depend on levels."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .. import categories
from ..formula import Formula, graph
from ..inference.dataset import Dataset
from ..inference.digits import shortened
from ..inference.evidence import Candidate
from ..inference.optimiser import minimax, minimise
from ..operators import Operator
from ..templates.proposer import LEAST_GAIN
from ..templates.starts import solutions
from ..templates.template import Template
from .proposer import LevelProposer
from .scoping import Scoped, Scoper

_RESTARTS = 3
_STEPS = 200


class LevelTemplate(LevelProposer):
    """`group` is the category that `shared` speaks of."""

    def __init__(
        self,
        data: Dataset,
        given: Mapping[str, Any],
        group: str | None,
        operators: Iterable[Operator],
        seed: int,
        deadline: float,
    ) -> None:
        super().__init__(data, given, seed, is_template=True)
        self.template = Template(given["template"], self.plain.names, operators, given["bounds"], given["start"])
        for name in (name for name in self.template.constants if name in data.names):
            raise ValueError(
                f"template uses the column {name!r}, which holds labels and no quantity; "
                "write a constant in its place, and that may then depend on a category's level"
            )
        self.seed, self.deadline = seed, deadline
        self.column = data.names.index(group) if group else self.columns[-1] if self.columns else None
        self.shared = None if given["shared"] is None else self._shared(given["shared"], group)
        formula = self._best_fit()
        if data.drops_outliers:
            self.follow_noise(formula, LEAST_GAIN)
            formula = self._best_fit() if self.likelihood.noise.weighs else formula
        if reason := self.objection(formula):
            raise ValueError(f"the template fits best as {str(formula):.400}, but {reason}")
        self.formulas = [formula]

    def account(self, front: Sequence[Candidate], pick: Candidate, errors: Sequence[float]) -> dict[str, Any]:
        is_late = time.perf_counter() > self.deadline
        return {
            "algorithm": "template",
            "stop_reason": "converged" if self.converged else "max_time" if is_late else "budget",
            "evaluations": 0,
            "history": (),
            "constants": self.named(pick.formula, errors, self.template.constants),
        }

    def _shared(self, shared: Any, group: str | None) -> set[int]:
        if group is None and len(self.columns) != 1:
            listed = ", ".join(map(repr, categories.places(self.likelihood.data.names).values()))
            raise ValueError(f"shared needs groups, to say which of {listed} the other constants vary with")
        names = shared if isinstance(shared, Iterable) and not isinstance(shared, str) else [shared]
        return {self.template.place("shared", name) for name in names}

    def _best_fit(self) -> Formula:
        template, likelihood, found = self.template, self.likelihood, list[Scoped]()
        positions = list(graph.free_constants(self.widened(template.model.formula)))
        bounds = dict(zip(positions, template.model.bounds.T, strict=True))
        scoper = Scoper(likelihood, self.columns, self._allows, self.deadline, self.rng, widens=False, bounds=bounds)
        varying = [position for place, position in enumerate(positions) if place not in (self.shared or ())]
        tables = [self.plain, self.largest_level()] if self.columns else [self.plain]
        for rows in (rows for rows in tables if rows is self.plain or rows.count > len(positions)):
            for constants in solutions(template, rows, self.seed, self.deadline).constants[:1]:
                nodes = self.widened(template.formula(constants))
                if self.shared is None or self.column is None:
                    found.append(scoper.improved(scoper.fitted(nodes, {})))
                if self.column is not None:
                    everywhere = scoper.everywhere(nodes, varying, self.column)
                    for _ in range(_RESTARTS):
                        everywhere = scoper.restarted(everywhere)
                    decides = self.shared is None
                    found.append(scoper.pruned(everywhere, list(everywhere.sites)) if decides else everywhere)
        if not (found := [one for one in found if one.candidate.fit.loss < float("inf")]):
            raise ValueError("no constants were found that make the template finite on all rows")
        found = [one for one in found if self._allows(one.candidate.formula)] or found
        best = min(found, key=lambda one: one.candidate.length if self.shared is None else one.candidate.mean_loss)
        model = scoper.bounded(best)
        optima = minimise(
            model, likelihood.blocks, likelihood.objective, model.constants, _STEPS, deadline=self.deadline
        )
        self.converged, formula = bool(optima.converged[0]), model.formula.with_constants(optima.constants[0])
        if likelihood.data.loss.named("max"):
            formula = minimax(type(model)(formula, bounds=model.bounds), likelihood.blocks, self.deadline)
        short = shortened(formula, likelihood.rows)
        return short if (model.low <= short.constants).all() and (short.constants <= model.high).all() else formula

    def _allows(self, formula: Formula) -> bool:
        return self.objection(formula, proves=False) is None
