"""Users' guesses, as models for the search's front."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from ..constraints.protocol import objection, with_constants_moved
from ..formula import Formula
from ..formula.columns import renamed
from ..nodes import Apply, Constant, Node
from ..templates.starts import solutions
from ..templates.template import Template
from .state import Problem, Search

_NOT_FINITE = "it is not finite on every row"
_OTHERWISE = "it has too many constants for the rows, or simplifies to something that the rules do not allow"


def offer(guesses: Any, search: Search, deadline: float) -> list[str]:
    """Offer each guess as it is written and with its numbers tuned. Returns a note on each that was left out."""
    rules, data, notes = search.problem.rules, search.likelihood.data, []
    names = data.names
    lenient = Search(Problem(search.problem.sample, rules._replace(constraints=())), search.likelihood, search.seed)
    for guess in guesses if isinstance(guesses, Iterable) and not isinstance(guesses, str) else [guesses]:
        if isinstance(guess, Formula):
            forms = [Formula(renamed(guess, names, "a guess"), names)]
        elif isinstance(guess, str):
            template = Template(guess, names, rules.operators)
            forms = [template.formula(row) for row in solutions(template, data, search.seed, deadline).constants[:1]]
        else:
            raise ValueError(f"a guess must be text or a Formula, not {guess!r}")
        variants = [nodes for formula in forms for nodes in (formula.nodes, _loosened(formula.nodes))]
        tuned = [lenient.written(entry) for entry in lenient.tuned(variants)]
        objections = [objection(rules.constraints, with_constants_moved(rules.constraints, nodes)) for nodes in tuned]
        if None in objections:
            search.adopt(variants)
            continue
        finite = forms and search.likelihood.measure(forms[0]).loss < float("inf")
        reason = objections[0] if objections else rules.structure.objection(forms[0].nodes) if finite else _NOT_FINITE
        notes.append(f"The guess {str(guess)!r} was left out: {reason or _OTHERWISE}.")
    return notes


def _loosened(nodes: Sequence[Node]) -> list[Node]:
    """All numbers free, but for whole exponents."""
    whole = {node.operands[1] for node in nodes if isinstance(node, Apply) and node.operator.name == "powi"}
    return [
        Constant(node.value, True) if isinstance(node, Constant) and position not in whole else node
        for position, node in enumerate(nodes)
    ]
