"""Equations worth simulating: from the search, from subsets of all terms met so far, and from small edits."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._program import Program
from ..curves.natural import natural
from ..curves.terms import ONE, Factor, Term, columns_of, count_free
from ..formula import Formula
from ..formula.graph import appended
from ..inference import snapping
from ..inference.dataset import Dataset
from ..nodes import Apply, Constant, Node, Variable
from ..operators import OPERATORS
from ..search import hybrid
from ..search.audit import Audit
from ..search.budget import Budget
from .shooting import Fit, Simulation
from .subsets import Linear, beside, best_subsets
from .system import System
from .terms import Equation, Factors, Grammar, form_of, loosened
from .weak import WeakForm

_SUBSETS, _NEAR_SUBSETS, _SATURATING = 16, 8, 4
_SEARCHED, _RUNNERS_UP = 14, 4  # formulas of a search that are refitted
_LENDING = 8  # the best of those, whose terms join the pool
_MOST_TERMS, _MOST_TRIED_TERMS = 160, 64  # in the pool; and in a simulation
_LARGEST_TERM = 30.0  # the length of one that is still lent
_TERMS_AHEAD = 3
_NEAR_ONE, _VERY_NEAR_ONE = 0.06, 0.002
_REFIT_WORK, _SUBSETS_WORK, _POINT_WORK = 15_000, 60_000, 0.05


class Proposal(NamedTuple):
    #: In weak form.
    length: float
    equation: Equation


class Proposer:
    """For all equations of a system, since they share the pool of terms."""

    def __init__(self, grammar: Grammar, budget: Budget, columns: Mapping[int, Collection[int]]) -> None:
        """`columns` are those that a state's unknown part may use, if not all."""
        self.grammar, self.budget, self.columns = grammar, budget, columns
        #: Each term's factors, and their formula.
        self.pool: dict[Hashable, tuple[Factors, Formula]] = {}

    def lend(self, terms: Iterable[Factors]) -> None:
        """A term takes the place of one of its form."""
        for factors in terms:
            key = form_of(factors)
            if key in self.pool or (len(self.pool) < _MOST_TERMS and self.grammar.term_length(factors) < _LARGEST_TERM):
                self.pool[key] = factors, self.grammar.formula([Term(ONE, factors)])

    def allows(self, state: int, terms: tuple[object, ...]) -> bool:
        return state not in self.columns or columns_of(terms).issubset(self.columns[state])

    def searched(self, data: Dataset, seed: int, share: float, n_jobs: int | None) -> list[Equation]:
        """The best of a search, which goes on until this share of the budget is spent."""
        search = hybrid.start(data, seed, self.grammar.rules)
        reason = hybrid.run(Audit(search), *self.budget.until(share), n_jobs)
        self.budget.work += search.work
        if reason == "interrupted":
            raise KeyboardInterrupt
        # The search takes a smooth curve's errors for signal, so the law is among its shorter formulas.
        entries = sorted(search.ranked(), key=lambda entry: entry.cost)
        entries = [*entries[:_SEARCHED], *entries[_SEARCHED::3], *search.best_runners_up()[:_RUNNERS_UP]]
        found: list[Equation] = []
        for formula in map(search.formula, entries):
            formula = natural(formula, search.likelihood.rows.X, self.grammar.operators)
            # On a smooth curve a simple number is mostly chance. Only a 1 may stay.
            sites = [site for site in snapping.sites(formula, search.likelihood) if not site.is_exponent]
            versions = {
                snapping.loosened(formula, some)[0]: None
                for some in ([one for one in sites if abs(one.value) != 1], sites)
            }
            found += filter(None, (self.grammar.equation(loosened(Equation(one).terms)) for one in versions))
        return found

    def refitted(self, form: WeakForm, equations: Iterable[Equation], share: float) -> list[Proposal]:
        """In weak form, the best first. Their terms join the pool."""
        found = []
        for equation in {
            equation.form: equation for equation in equations if self.allows(form.state, equation.terms)
        }.values():
            formula, length = form.fitted(equation.formula)
            self.budget.work += _REFIT_WORK + _POINT_WORK * len(form.points) * formula.size * len(formula.constants)
            if length < math.inf:
                refitted = Equation(formula)
                found.append(Proposal(length + self.grammar.equation_length(refitted, form.state), refitted))
            if self.budget.spent > share:
                break
        found.sort(key=lambda proposal: proposal.length)
        self.lend(term.factors for _, equation in reversed(found[:_LENDING]) for term in equation.terms)
        return found

    def ahead(self, form: WeakForm) -> list[Factors]:
        """In discrete time, functions of a state later in the step, by its best equations of a few plain terms."""
        plain = [term for term in self.pool.values() if not count_free(term[0])]
        by_size = {len(one.terms): one for _, one in reversed(self.subsets(form, plain))}
        short = (one for size, one in by_size.items() if size <= _TERMS_AHEAD)
        return [factors for one in short for factors in self.grammar.terms_ahead(form.state, one, form.points)]

    def taking(self, form: WeakForm, more: Iterable[Factors]) -> list[Equation]:
        """The best subsets that take one of these terms, whose own constants are yet to be fitted."""
        terms = [(one, self.grammar.formula([Term(ONE, one)])) for one in more]
        found = self.subsets(form, [*self.pool.values(), *terms]) if terms else []
        by_size = {len(one.terms): one for _, one in reversed(found)}
        return [
            one
            for one in (*by_size.values(), *(one for _, one in found[:_SATURATING]))
            if count_free(one.terms) > len(one.terms)
        ]

    def subsets(self, form: WeakForm, terms: Iterable[tuple[Factors, Formula]], adapt: bool = False) -> list[Proposal]:
        """Of these terms, in weak form. With `adapt`, the form first takes the drift that they show."""
        terms = [term for term in terms if self.allows(form.state, term[0])]
        values = np.array([Program(formula.nodes)(form.points) for _, formula in terms])
        lengths = np.array([self.grammar.term_length(factors, form.state) for factors, _ in terms])
        for _ in range(2 * adapt):
            for best in best_subsets(form.linear(values), lengths, 1)[:1]:
                form.adapt(best.coefficients @ values[list(best.chosen)])
        self.budget.work += _SUBSETS_WORK * (1 + 2 * adapt) + _POINT_WORK * values.size
        found = []
        for length, chosen, coefficients in best_subsets(form.linear(values), lengths, _SUBSETS):
            if equation := self._equation([terms[i][0] for i in chosen], coefficients, {}):
                own = self.grammar.equation_length(equation, form.state) - lengths[list(chosen)].sum()
                found.append(Proposal(length + own, equation))
        return found

    @np.errstate(all="ignore")
    def near(self, fit: Fit, state: int) -> list[Equation]:
        """The best subsets for one equation, to first order about a fitted run. All else is free to adjust."""
        trial, layout, own = fit.trial, fit.trial.recording.layout, fit.equations[state].terms
        table = np.hstack([fit.states, trial.recording.drive.inputs[trial.rows]])
        self.lend(term.factors for equation in fit.equations for term in equation.terms)
        taken = {form_of(term.factors) for term in own}
        others = {
            form_of(term.factors) for one in fit.equations if one is not fit.equations[state] for term in one.terms
        }
        rate = np.abs(Program(fit.equations[state].formula.nodes)(table)).max() or 1.0
        terms = list(own)
        for key, (factors, formula) in sorted(self.pool.items(), key=lambda item: self.grammar.term_length(item[1][0])):
            if key in taken or not self.allows(state, factors) or len(terms) == _MOST_TRIED_TERMS:
                continue
            if 0 < (size := np.abs(Program(formula.nodes)(table)).max()) < math.inf:
                terms.append(Term(Constant(rate / size), factors))
        equations = [*fit.equations]
        parts, wider = fit.equations[state].parts, self._with_coefficients(terms)
        equations[state] = parts[0].plus(wider) if parts else replace(wider, limits=fit.equations[state].limits)
        system = System(layout, equations)
        places = system.places[state][-len(terms) :]
        model = Simulation(trial, system, fit.starts)
        parameters = model.parameters.copy()
        parameters[places[len(own) :]] = 0
        wide = model.at(parameters)
        noise = np.tile(np.sqrt(fit.variances), len(fit.residuals))
        jacobian, residuals = wide.jacobian / noise, wide.residuals.ravel() / noise
        if not np.isfinite(residuals).all():
            return []
        problem = np.vstack([jacobian[places], residuals + parameters[places] @ jacobian[places]]).T
        problem = beside(problem, np.delete(jacobian, places, axis=0).T)
        lengths = [
            self.grammar.term_length(term.factors, state)
            - self.grammar.discount(term.factors) * (form_of(term.factors) in others)
            for term in terms
        ]
        self.budget.work += _SUBSETS_WORK
        count = float(trial.counts.sum())
        linear = Linear(problem[:, :-1], problem[:, -1], count, max(count - residuals @ residuals, 1e-6))
        subsets = best_subsets(linear, np.array(lengths), _NEAR_SUBSETS)
        # A map that adds a change to its state goes on doing so.
        fixed = {term.factors: term.scale for term in own if layout.discrete and not term.scale.free}
        found = (self._equation([terms[i].factors for i in one.chosen], one.coefficients, fixed) for one in subsets)
        return [equation for equation in found if equation]

    def carrying_over(self, proposal: Proposal, state: int) -> Proposal:
        """A map that keeps very nearly all of its state adds a change to it. An edit may free that 1 again."""
        own = (Factor(Variable(state)),)
        terms = [
            Term(ONE, own) if term.factors == own and abs(term.scale.value - 1) < _VERY_NEAR_ONE else term
            for term in proposal.equation.terms
        ]
        return proposal._replace(equation=self.grammar.equation(terms) or proposal.equation)

    def edits(self, equation: Equation) -> Iterator[Equation]:
        """With a coefficient of about 1 fixed at it, or without a term."""
        terms = list(equation.terms)
        for place, (scale, factors) in enumerate(terms):
            if scale.free and factors and abs(abs(scale.value) - 1) < _NEAR_ONE:
                one = Term(Constant(math.copysign(1, scale.value)), factors)
                yield from filter(None, [self.grammar.equation([*terms[:place], one, *terms[place + 1 :]])])
        if any(not term.scale.free for term in terms):
            yield from filter(None, [self.grammar.equation(loosened(terms))])
        for place in range(len(terms)):
            yield from filter(None, [self.grammar.equation(terms[:place] + terms[place + 1 :])])

    def _equation(
        self, terms: Sequence[Factors], coefficients: np.ndarray, fixed: Mapping[Factors, Constant]
    ) -> Equation | None:
        pairs = zip(coefficients.tolist(), terms, strict=True)
        return self.grammar.equation(
            Term(fixed.get(factors, Constant(value, True)), factors) for value, factors in pairs
        )

    def _with_coefficients(self, terms: Sequence[Term]) -> Equation:
        """The sum of these terms, whose coefficients are its only free constants, in their order."""
        nodes: list[Node] = []
        for scale, factors in terms:
            offset = len(nodes)
            own = appended(self.grammar.formula([Term(ONE, factors)]).nodes, offset)
            nodes += [Constant(node.value) if isinstance(node, Constant) else node for node in own]
            nodes += [Constant(scale.value, True), Apply(OPERATORS["mul"], (len(nodes) - 1, len(nodes)))]
            if offset:
                nodes.append(Apply(OPERATORS["add"], (offset - 1, len(nodes) - 1)))
        return Equation(Formula(nodes, self.grammar.names))
