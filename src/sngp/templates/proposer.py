"""What a template proposes: its best fit that obeys the constraints."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from .._program import Program
from ..constraints.kinds import ShapeConstraint, named_constants, of_kind
from ..constraints.protocol import Constraint, objection, with_constants_moved
from ..formula import Formula
from ..inference.dataset import Dataset
from ..inference.digits import shortened
from ..inference.evidence import Candidate
from ..inference.likelihood import Likelihood
from ..inference.model import ParametricModel
from ..inference.optimiser import minimax
from ..inference.refinement import Proposer
from .starts import solutions
from .template import Template

#: In deviance a row. Users hold a template's fit against least squares, so other weights must gain beyond doubt.
#: Proportional noise over two decades of y gains 1.5 or more; NIST's certified least-squares fits gain up to about 1.
LEAST_GAIN = 1.25
_SAME_ERROR, _ARITHMETIC = 1.0001, 1e-15
_SAME_DEVIANCE, _RULED_OUT = 0.05, 9.0


class TemplateProposer(Proposer):
    assessed = True

    def __init__(
        self, template: Template, data: Dataset, constraints: Sequence[Constraint], seed: int, deadline: float
    ) -> None:
        super().__init__(Likelihood.of(data, seed))
        self.template, self.constraints, self.seed, self.deadline = template, constraints, seed, deadline
        formula, converged = self._best_fit()
        if data.drops_outliers:
            self.likelihood = self.likelihood.with_noise_of([formula], LEAST_GAIN)
            if self.likelihood.noise.weighs:
                formula, converged = self._best_fit()
        self.formulas = [formula]
        self.stop_reason = "converged" if converged else "max_time" if time.perf_counter() > deadline else "budget"

    def account(self, front: Sequence[Candidate], pick: Candidate, errors: Sequence[float]) -> dict[str, Any]:
        shapes = of_kind(self.constraints, ShapeConstraint)
        return {
            "algorithm": "template",
            "stop_reason": self.stop_reason,
            "evaluations": 0,
            "history": (),
            "constants": named_constants(pick.formula, errors, self.constraints, self.template.model.names),
            "notes": (*self._doubts(pick), *(shapes.unproved(pick.formula.nodes) if shapes else ())),
        }

    def _best_fit(self) -> tuple[Formula, bool]:
        """The best optimum that obeys the constraints, and whether the optimiser came to rest there."""
        likelihood, model, objections = self.likelihood, self.template.model, []
        optima = solutions(self.template, likelihood.data, self.seed, self.deadline, likelihood.noise)
        self.rivals = [self.template.formula(constants) for constants in optima.constants[optima.converged]]
        for constants, converged in zip(optima.constants, optima.converged.tolist(), strict=True):
            formula = self.template.formula(constants)
            if likelihood.data.loss.named("max"):
                bounded = ParametricModel(formula, model.names, model.bounds)
                formula = minimax(bounded, likelihood.blocks, self.deadline)
            moved = Formula(with_constants_moved(self.constraints, formula.nodes), formula.names)
            short = shortened(moved, likelihood.rows)
            if (model.low <= short.constants).all() and (short.constants <= model.high).all():
                formula = short if self._fits_as_well(short, moved) else moved
            if likelihood.measure(formula).loss < math.inf:
                if (reason := objection(self.constraints, formula.nodes)) is None:
                    return formula, converged
                objections.append(f"the template fits best as {formula}, but {reason}")
        raise ValueError(
            objections[0] if objections else "no constants were found that make the template finite on all rows"
        )

    def _fits_as_well(self, short: Formula, formula: Formula) -> bool:
        """Even an error that a search would call none must not grow: a template's optimum is held against others'."""
        rows = self.likelihood.rows
        errors = [np.linalg.norm(Program(one.nodes)(rows.X) - rows.y) for one in (short, formula)]
        return bool(errors[0] <= errors[1] * _SAME_ERROR + _ARITHMETIC * np.linalg.norm(rows.y))

    def _doubts(self, pick: Candidate) -> list[str]:
        """Notes on constants that may not be what the user meant, or whose standard errors mean little."""
        model, formula = self.template.model, pick.formula
        notes = [
            f"The constant {name!r} is at its bound, which its standard error ignores."
            for name, value, low, high in zip(model.names, formula.constants, model.low, model.high, strict=True)
            if value in (low, high)
        ]
        if "e" in model.names:
            notes.append("'e' was fitted like any other constant; write exp(...) for the exponential.")
        unused = {name.lower(): name for place, name in enumerate(formula.names) if place not in model.columns}
        for name in model.names:
            if name.lower() in unused:
                notes.append(f"{name!r} was fitted as a constant; the column is spelled {unused[name.lower()]!r}.")
        if loose := list(compress(model.names, pick.linearisation.loose)):
            notes.append(f"The data do not determine {', '.join(map(repr, loose))}.")
        elif rival := self._rival(pick):
            values = ", ".join(
                f"{name} = {value:.4g}" for name, value in zip(model.names, rival.constants, strict=True)
            )
            notes.append(f"The restarts disagree: {values} fits about as well. Choose with start or bounds.")
        return notes

    def _rival(self, pick: Candidate) -> Formula | None:
        """Another optimum that the data do not rule out. Those of one loss are taken for one curve, written anew."""
        deviance, own = self.likelihood.deviance, self.likelihood.deviance(pick.mean_loss)
        for formula in () if pick.is_exact else self.rivals:
            gap = deviance(Candidate(formula, self.likelihood).mean_loss) - own
            if _SAME_DEVIANCE < gap < _RULED_OUT and objection(self.constraints, formula.nodes) is None:
                return formula
        return None
