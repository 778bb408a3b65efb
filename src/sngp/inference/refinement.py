"""From a proposer's formulas to candidates, whose constants are the best on all rows."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..formula import Formula
from .dataset import Rows
from .digits import shortened
from .evidence import Candidate
from .likelihood import Likelihood
from .model import ParametricModel
from .optimiser import minimax, refitted

#: On a slow machine. It only shares the time out.
SECONDS_FOR_A_NODE_ROW = 1e-9
_NODES_FOR_A_PASS = 10  # what a pass over the rows costs beside the formula's own nodes
_SHARE_OF_TIME = 1 / 3  # of what is left, for one formula
_ROWS_FOR_A_CONSTANT = 30_000  # fitting on so many leaves a loss within 1e-4 of the best
_STEPS = 30
_NEGLIGIBLE = 1e-4  # chi-square that a step promises
_FADING = 0.7  # of the longest time that a formula took, with each that follows


class Proposal(NamedTuple):
    formula: Formula
    #: See `Candidate`.
    penalty: float = 0.0
    #: Whether its constants are final. Otherwise they are near their optimum.
    fitted: bool = True
    #: What to take if the refined formula is not admitted.
    fallback: Formula | None = None


class Proposer:
    """A source of formulas: the default search, a template, a published algorithm or a tracker."""

    #: Whether the forms were chosen on these rows, and their simple numbers with them.
    searched = False
    #: Whether the constants were fitted to these rows, and so have standard errors.
    assessed = False
    #: The user's, for the operators.
    costs: Mapping[str, float] | None = None
    #: Where formulas will be used, if the user has said that this reaches past the rows.
    region: np.ndarray | None = None

    def __init__(self, likelihood: Likelihood, formulas: Sequence[Formula] = (), **fields: Any) -> None:
        self.likelihood, self.formulas, self.fields = likelihood, formulas, fields

    def proposals(self) -> Iterable[Proposal]:
        """The likeliest picks first, since time may run out."""
        return map(Proposal, self.formulas)

    def tidied(self, formula: Formula) -> Formula:
        """The same function, written as the proposer would have it now that its constants have moved."""
        return formula

    def admitted(self, formula: Formula) -> Formula | None:
        """The formula as the user's constraints let it be returned, if they do."""
        return formula

    def account(self, front: Sequence[Candidate], pick: Candidate, errors: Sequence[float]) -> dict[str, Any]:
        """The fields of the result that the proposer knows. `errors` are the pick's standard errors."""
        return self.fields


def refine(proposer: Proposer, deadline: float) -> list[Candidate]:
    """Formulas that the deadline, or Ctrl-C, leaves no time for are left out."""
    candidates: dict[Formula, Candidate] = {}
    longest, started = 0.0, time.perf_counter()
    try:
        for proposal in proposer.proposals():
            candidate = _refined(proposal, proposer, not candidates, deadline)
            if candidate is not None and (candidate.fit.loss < math.inf or not proposer.searched):
                candidates.setdefault(candidate.formula, candidate)
            now = time.perf_counter()
            longest, started = max(_FADING * longest, now - started), now
            if candidates and now + longest > deadline:
                break
    except KeyboardInterrupt:
        if not candidates:
            raise
    return list(candidates.values())


def _refined(proposal: Proposal, proposer: Proposer, is_first: bool, deadline: float) -> Candidate | None:
    formula, likelihood = proposal.formula, proposer.likelihood
    if not proposal.fitted:
        formula = proposer.tidied(at_optimum(formula, likelihood, deadline, on_all=is_first))
    for version in (shortened(formula, likelihood.rows) if proposer.searched else formula, proposal.fallback):
        if version is not None and (admitted := proposer.admitted(version)) is not None:
            return Candidate(admitted, likelihood, proposal.penalty, proposer.costs)
    return None


def at_optimum(formula: Formula, likelihood: Likelihood, deadline: float = math.inf, on_all: bool = True) -> Formula:
    """With the best constants on all rows or, without `on_all`, on enough of them; as far as the time allows."""
    count, data, model = len(formula.constants), likelihood.data, ParametricModel(formula)
    if not count:
        return formula
    passes = (len(model.offsets) + 2) * (1 if data.loss.is_squared else 4)
    seconds_a_row = SECONDS_FOR_A_NODE_ROW * (formula.size + _NODES_FOR_A_PASS) * passes
    affordable = _SHARE_OF_TIME * (deadline - time.perf_counter()) / seconds_a_row
    rows = int(min(data.count, max(affordable, 0), math.inf if on_all else _ROWS_FOR_A_CONSTANT * count))
    if likelihood.subset.partial and rows < min(2 * len(likelihood.subset.rows.y), data.count):
        return formula
    kept = None if likelihood.subset.partial else list(likelihood.blocks())

    def blocks() -> Iterable[Rows]:
        return kept or likelihood.blocks(rows)

    formula = refitted(model, blocks, likelihood.objective, _STEPS, _NEGLIGIBLE / data.count, deadline)
    return minimax(ParametricModel(formula), blocks, deadline) if data.loss.named("max") else formula
