"""Equations that the user knows, and first values for their constants."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..formula import Formula, parser
from ..inference.dataset import Dataset
from ..inference.evidence import Linearisation
from ..parts.outline import Outline
from ..search.rules import Rules
from ..templates.proposer import TemplateProposer
from ..templates.template import Template
from .layout import Layout
from .terms import Equation


class Known:
    """A template for some of the states. A constant of one name is one constant, in all of them."""

    def __init__(self, layout: Layout, rules: Rules, templates: Any, bounds: Any, start: Any) -> None:
        if isinstance(templates, str) and len(layout.states) == 1:
            templates = {layout.states[0]: templates}
        if not isinstance(templates := {} if templates is None else templates, Mapping):
            raise ValueError(f"template must map states to their equations, such as {{{layout.states[0]!r}: '-k*x'}}")
        if unknown := [name for name in templates if name not in layout.states]:
            raise ValueError(f"template names {unknown[0]!r}; the states are {', '.join(map(repr, layout.states))}")
        #: For each state whose template has a part to find, the columns of that part.
        self.parts: dict[int, list[int]] = {}
        templates = {name: self._known_part(layout, name, text, rules) for name, text in templates.items()}
        templates = {name: text for name, text in templates.items() if text != ""}
        plain = {name: Template(text, layout.names, rules.operators) for name, text in templates.items()}
        constants = list(dict.fromkeys(name for template in plain.values() for name in template.constants))
        if layout.time in constants:
            raise ValueError(f"a template uses the time {layout.time!r}; allow that with use_time")
        for option, given in (("bounds", bounds), ("start", start)):
            if given is not None and not isinstance(given, Mapping):
                raise ValueError(f"{option} must be a mapping with the names of a template's constants, not {given!r}")
            if unknown := [name for name in given or () if name not in constants]:
                raise ValueError(f"{option} names {unknown[0]!r}, which is no constant of a template")

        def own(given: Mapping[str, Any] | None, template: Template) -> dict[str, Any]:
            return {name: value for name, value in (given or {}).items() if name in template.constants}

        self.templates = {
            layout.states.index(name): Template(
                templates[name], layout.names, rules.operators, own(bounds, template), own(start, template)
            )
            for name, template in plain.items()
        }
        self.bounds = {
            name: ends
            for template in self.templates.values()
            for name, ends in zip(template.constants, template.model.bounds.T, strict=True)
        }

    def _known_part(self, layout: Layout, state: str, text: Any, rules: Rules) -> Any:
        """The text without an added term such as ``f(x, y)``."""
        if not (isinstance(text, str) and parser.unknown_parts(text, layout.names, rules.operators)):
            return text
        if (added := Outline(text, layout.names, rules.operators, None, None).added_part()) is None:
            raise ValueError(
                f"the template of {state!r} may have one part to find, which is added and whose arguments are columns: "
                "'a*x + f(x, y)'"
            )
        rest, self.parts[layout.states.index(state)] = added
        return rest

    def started(self, slopes: Callable[[int], Dataset], seed: int, deadline: float) -> dict[int, Equation]:
        """Each template is fitted to a curve's slopes. A constant takes its value from the one that tells it best."""
        best: dict[str, tuple[float, float]] = {}
        for state, template in self.templates.items():
            if template.constants:
                proposer = TemplateProposer(template, slopes(state), (), seed, deadline)
                formula = proposer.formulas[0]
                errors = _relative_errors(formula, proposer)
                for name, error, value in zip(template.constants, errors, formula.constants, strict=True):
                    best[name] = min(best.get(name, (error, value)), (error, value))
        return {
            state: Equation(template.formula(best[name][1] for name in template.constants), tuple(template.constants))
            for state, template in self.templates.items()
        }


def _relative_errors(formula: Formula, proposer: TemplateProposer) -> list[float]:
    linear = Linearisation(formula, proposer.likelihood)
    errors = np.linalg.norm(linear.root, axis=0) * np.linalg.norm(linear.residuals)
    return list(np.where(linear.loose, math.inf, errors))
