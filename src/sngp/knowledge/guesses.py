"""Users' guesses, as models for the search's front."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from ..formula import Formula
from ..nodes import Apply, Constant, Node
from ..search.data import Data
from ..search.measures import measure
from ..search.state import Problem, Search
from .columns import renamed
from .constraints import Constraints
from .descent import solutions
from .structure import broken_rule
from .templates import Template

_NOT_FINITE = "it is not finite on every row"
_OTHERWISE = "it has too many constants for the rows, or simplifies to something that the rules do not allow"


def offer(guesses: Any, search: Search, data: Data, constraints: Constraints, deadline: float) -> list[str]:
    """Offer each guess as it is written and with its numbers tuned. Returns a note on each that was left out."""
    rules, names, notes = search.problem.rules, constraints.names, []
    lenient = Search(Problem(search.problem.sample, rules._replace(admits=None, amends=None)), search.seed)
    for guess in guesses if isinstance(guesses, Iterable) and not isinstance(guesses, str) else [guesses]:
        if isinstance(guess, Formula):
            forms = [Formula(renamed(guess, names, "a guess"), names)]
        elif isinstance(guess, str):
            template = Template(guess, names, rules.operators)
            forms = [template.formula(row) for row in solutions(template, data, search.seed, deadline)[:1]]
        else:
            raise ValueError(f"a guess must be text or a Formula, not {guess!r}")
        variants = [nodes for formula in forms for nodes in (formula.nodes, _loosened(formula.nodes))]
        tuned = [constraints.bounded(lenient.written(kept)) for kept in lenient.tuned(variants)]
        objections = [constraints.objection(nodes) for nodes in tuned]
        if None in objections:
            search.adopt(variants)
            continue
        finite = forms and measure(forms[0], data.blocks(), data.loss).loss < float("inf")
        reason = objections[0] if objections else broken_rule(forms[0].nodes, rules) if finite else _NOT_FINITE
        notes.append(f"The guess {str(guess)!r} was left out: {reason or _OTHERWISE}.")
    return notes


def _loosened(nodes: Sequence[Node]) -> list[Node]:
    """All numbers free, but for whole exponents."""
    whole = {node.operands[1] for node in nodes if isinstance(node, Apply) and node.operator.name == "powi"}
    return [
        Constant(node.value, True) if isinstance(node, Constant) and position not in whole else node
        for position, node in enumerate(nodes)
    ]
