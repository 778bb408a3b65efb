"""The search for a template's parts, by backfitting.

Given the rest of the formula, the rows say what one part should be, and how much each row knows of it. The default
search takes that as a weighted problem. Until the other parts are found, polynomials stand in for them.
"""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..constraints.kinds import declared, named_constants
from ..constraints.protocol import amended, objection
from ..formula import Formula, graph
from ..inference.dataset import Dataset
from ..inference.digits import shortened
from ..inference.evidence import Candidate
from ..inference.likelihood import Likelihood
from ..inference.optimiser import minimise
from ..inference.refinement import Proposal, Proposer
from ..nodes import Constant
from ..progress import Progress
from ..search.budget import Budget
from ..search.rules import Rules
from ..search.run import Run
from .outline import Body, Filling, Outline, polynomial, without_constant, without_terms

#: For each round, what stands in for the parts that are not found; and its share of the budget. Polynomials can follow
#: what the template's own terms should, which parabolas hardly can.
_ROUNDS = (
    ("polynomials", 0.22),
    ("parabolas", 0.04),
    ("polynomials", 0.24),
    ("best so far", 0.06),
    ("polynomials", 0.34),
    ("best so far", 0.1),
)
_AS_GOOD = 2.0  # times the loss of the polynomials
_SEARCH_SHARE = 0.85  # of a part's time
_BODIES = 3  # that are taken from the best of a search, and from the knees of its front
_PROPOSALS = 4
_DEGREES = (2, 6, 18)  # through which a polynomial is raised
_MOST_TERMS, _ROWS_FOR_A_TERM = 48, 4
_STARTS, _START_ROWS, _START_STEPS = 16, 96, 10
_STAND_IN_ROWS = 1024
_STEPS, _TOLERANCE = 12, 1e-3
_FEW_STEPS, _LAST_STEPS = 5, 50
_LEAST_WEIGHT = 1e-12  # of the largest


class Whole(NamedTuple):
    filling: Filling
    candidate: Candidate


class PartSearch(Proposer):
    assessed = True

    def __init__(self, data: Dataset, given: Mapping[str, Any], seed: int, rules: Rules, budget: Budget) -> None:
        super().__init__(Likelihood.of(data, seed))
        self.outline = Outline(given["template"], data.names, rules.operators, given["bounds"], given["start"])
        self.constraints, self.rules = declared(data, given), rules
        self.seed, self.budget, self.stop_reason = seed, budget, "running"
        self.rng, self.end = np.random.default_rng(seed), math.inf
        #: Those without a polynomial, the best first.
        self.wholes: list[Whole] = []
        self._fillings: dict[Formula, Filling] = {}

    def propose(self, n_jobs: int | None, callback: Callable[[Progress], object] | None) -> PartSearch:
        budget = self.budget
        self.end, names, left = budget.end, list(self.outline.arities), 1.0

        def told(progress: Progress) -> object:
            best = self.wholes[0].candidate
            return callback and callback(budget.progress(progress, best))

        def search(filling: Filling, name: str, share: float) -> list[Body]:
            nonlocal left
            now = time.perf_counter()
            until, left = now + _SEARCH_SHARE * (self.end - now) * min(share / left, 1), left - share
            if now >= self.end or self.stop_reason != "running" or (data := self._problem(filling, name)) is None:
                return []
            run = Run(
                data, self.seed + int(budget.work), self.rules, (), None, now, until, max(share * budget.max_evals, 1)
            )
            found = run.propose(n_jobs, told if callback else None, None)
            budget.work += found.search.work
            if found.stop_reason in ("callback", "interrupted"):
                self.stop_reason = found.stop_reason
            best = (one.formula for one in itertools.islice(found.proposals(), _BODIES))
            return list(dict.fromkeys(formula.nodes for formula in (*best, *found.knees(_BODIES))))

        own = self.outline.own
        constants = np.clip([own.start.get(place, 1.0) for place in range(len(own.constants))], *own.bounds)
        level = self._started(Filling(tuple(constants), dict.fromkeys(names, (Constant(1.0, True),))))
        self.wholes = [self._fitted(level)]
        try:
            rough = self._with_polynomials(level, names, _DEGREES[:1])
            smooth, self._first_constants = self._with_polynomials(level, names), rough.constants
            if self._follow_noise(self.outline.model(smooth)[0].formula, unless_smooth=True):
                smooth = self._optimum(smooth, _STAND_IN_ROWS)
            for kind, share in _ROUNDS:
                was_exact = self.wholes[0].candidate.is_exact
                if kind == "polynomials" and not was_exact:
                    so_far = self.wholes[0].filling
                    unknown = [name for name in names if not self._is_found(name, smooth)] or names
                    filling = smooth if unknown == names else self._with_polynomials(so_far, unknown)
                    self._combine(filling, {name: search(filling, name, share / len(unknown)) for name in unknown})
                elif kind == "parabolas" and not was_exact:
                    self._combine(rough, {name: search(rough, name, share / len(names)) for name in names})
                else:
                    filling = self.wholes[0].filling
                    for name in names:
                        filling = self._combine(filling, {name: search(filling, name, share / len(names))}).filling
                if was_exact or self.stop_reason != "running" or time.perf_counter() > self.end:
                    break
        except KeyboardInterrupt:
            self.stop_reason = "interrupted"
        if self.stop_reason == "running":
            self.stop_reason = "exact" if self.wholes[0].candidate.is_exact else budget.stop_reason
        self.end, best = budget.deadline, self.wholes[0].candidate
        if best.mean_loss < math.inf and not best.is_exact and self.stop_reason != "interrupted":
            self._follow_noise(best.formula)
        return self

    def proposals(self) -> Iterator[Proposal]:
        """The best few that comply, and then those that beat all smaller ones."""
        smallest, count = math.inf, 0
        for filling, candidate in self.wholes:
            if candidate.mean_loss < math.inf and (count < _PROPOSALS or candidate.formula.size < smallest):
                filling = self._finished(self._pruned(filling, candidate).filling)
                formula = self.outline.model(filling)[0].formula
                nodes = amended(self.constraints, formula.nodes)
                if nodes is not None and objection(self.constraints, nodes) is None:
                    formula, smallest, count = Formula(nodes, formula.names), min(smallest, formula.size), count + 1
                    self._fillings[formula] = filling
                    yield Proposal(formula)
        if not count:
            raise ValueError("no parts were found that make the template finite on all rows, and obey its constraints")

    def admitted(self, formula: Formula) -> Formula | None:
        """Only those whose parts are known."""
        return formula if formula in self._fillings else None

    def account(self, front: Sequence[Candidate], pick: Candidate, errors: Sequence[float]) -> dict[str, Any]:
        filling, own = self._fillings[pick.formula], self.outline.own.constants
        (model, places), names = self.outline.model(filling), list[str]()
        if model.formula.constants == pick.formula.constants:  # units may have added some
            owners = [
                (name, i + 1) for name, body in filling.bodies.items() for i, _ in enumerate(graph.free_constants(body))
            ]
            names = [[*own, *(f"{name}_{number}" for name, number in owners)][place] for place in places]
        return {
            "algorithm": "hybrid",
            "stop_reason": "settled" if self.stop_reason == "exact" and not pick.is_exact else self.stop_reason,
            "evaluations": int(self.budget.work),
            "history": ((int(self.budget.work), front[-1].fit.loss + self.likelihood.data.perfect_loss),),
            "constants": named_constants(pick.formula, errors, self.constraints, names),
            "parts": self.outline.parts(filling),
        }

    def _is_found(self, name: str, smooth: Filling) -> bool:
        """Whether the part's best body so far does as well as a polynomial, beside polynomials for the others."""
        body = self.wholes[0].filling.bodies[name]
        if not graph.columns(body):
            return False
        losses = [one.candidate.mean_loss for one in (self._fitted(smooth.with_body(name, body)), self._whole(smooth))]
        return losses[0] <= _AS_GOOD * max(losses[1], self.likelihood.exact_loss)

    def _optimum(self, filling: Filling, rows: int | None = None, starts: int = 1, steps: int = _STEPS) -> Filling:
        """On so many rows; from the filling's own constants, and from random ones."""
        (model, places), values = self.outline.model(filling), np.array(filling.values)
        blocks, trials = [self.likelihood.rows.take(slice(rows))], np.tile(model.constants, (starts, 1))
        trials[1:] += self.rng.normal(size=trials[1:].shape) * np.exp(self.rng.normal(size=(starts - 1, 1)))
        trials, loss = np.clip(trials, model.low, model.high), self.likelihood.objective
        optima = minimise(model, lambda: blocks, loss, trials, steps, _TOLERANCE, self.end, from_afar=starts > 1)
        values[places] = optima.constants[optima.losses.argmin()]
        return filling.with_values(values.tolist())

    def _started(self, filling: Filling) -> Filling:
        return self._optimum(filling, _START_ROWS, _STARTS, _START_STEPS)

    def _fitted(self, filling: Filling, starts: int = 1) -> Whole:
        return self._whole(self._optimum(filling, _STAND_IN_ROWS, starts, _FEW_STEPS))

    def _whole(self, filling: Filling) -> Whole:
        return Whole(filling, Candidate(self.outline.model(filling)[0].formula, self.likelihood))

    def _finished(self, filling: Filling) -> Filling:
        """With the best constants on all rows, and as few digits as change nothing."""
        (model, places), values, likelihood = self.outline.model(filling), np.array(filling.values), self.likelihood
        best = minimise(model, likelihood.blocks, likelihood.objective, model.constants, _LAST_STEPS, deadline=self.end)
        short = shortened(model.formula.with_constants(best.constants[0]), likelihood.rows).constants
        values[places] = np.clip(short, model.low, model.high)
        return filling.with_values(values.tolist())

    def _with_polynomials(self, filling: Filling, names: Sequence[str], degrees: Sequence[int] = _DEGREES) -> Filling:
        """Those of a low degree are fitted from many starts, and then raised."""
        X = self.likelihood.rows.X
        arguments = {name: self.outline.linearised(filling, name, X)[1] for name in names}
        most = max(min(_MOST_TERMS, len(X) / _ROWS_FOR_A_TERM / len(names)), 1)
        for highest in degrees:
            for name, table in arguments.items():
                width = table.shape[1]
                degree = max(d for d in range(highest + 1) if math.comb(d + width, width) <= most)
                known = iter(graph.free_constants(filling.bodies[name]).values() if highest > degrees[0] else ())
                body = polynomial(table, degree)
                raised = (
                    Constant(next(known, n.value), True) if isinstance(n, Constant) and n.free else n for n in body
                )
                filling = filling.with_body(name, list(raised))
            filling = self._started(filling) if highest == degrees[0] else self._optimum(filling, _STAND_IN_ROWS)
        return filling

    @np.errstate(all="ignore")
    def _problem(self, filling: Filling, name: str) -> Dataset | None:
        """What the part should be at each of its uses, if the whole were linear in it."""
        rows = self.likelihood.rows
        predicted, arguments, values, slopes = self.outline.linearised(filling, name, rows.X)
        uses = len(values) // len(predicted)
        _, residuals, weights = self.likelihood.objective.rows(predicted, rows.y, rows.sqrt_weights)
        slopes = slopes * np.tile(weights, uses)
        target, weights = values + np.tile(residuals, uses) / slopes / uses, slopes**2
        known = np.isfinite(np.column_stack([arguments, target, weights])).all(axis=1)
        known &= weights > _LEAST_WEIGHT * weights.max(initial=0, where=known)
        try:
            return Dataset(arguments[known], target[known], weights[known], loss="squared")
        except ValueError:  # no row tells anything, or the part would be beyond all sizes
            return None

    def _combine(self, filling: Filling, bodies: Mapping[str, Sequence[Body]]) -> Whole:
        """The best whole of these bodies, changing one part at a time."""
        if not all(bodies.values()):
            return self.wholes[0]
        tried: dict[tuple[int, ...], Whole] = {}
        best = (0,) * len(bodies)
        for place, name in 2 * list(enumerate(bodies)):
            for choice in ((*best[:place], other, *best[place + 1 :]) for other in range(len(bodies[name]))):
                if choice not in tried and (not tried or time.perf_counter() < self.end):
                    chosen = {key: bodies[key][which] for key, which in zip(bodies, choice, strict=True)}
                    tried[choice] = self._fitted(filling._replace(bodies={**filling.bodies, **chosen}))
            best = min(tried, key=lambda choice: _length(tried[choice]))
        found = min([tried[best], *self._with_fewer_terms(tried[best].filling, bodies)], key=_length)
        pruned = self._pruned(*found) if _length(found) < _length(self.wholes[0]) else found
        self.wholes = sorted([pruned, *self.wholes, *tried.values()], key=_length)
        return pruned

    def _with_fewer_terms(self, filling: Filling, names: Iterable[str]) -> Iterator[Whole]:
        """A part may have taken over what the template's own terms can do. Those then start anew."""
        for name in names if filling.constants else ():
            for body in without_terms(filling.bodies[name]):
                if time.perf_counter() < self.end:
                    fresh = filling.with_body(name, body)._replace(constants=self._first_constants)
                    yield self._whole(self._optimum(fresh, _STAND_IN_ROWS, 2))

    def _pruned(self, filling: Filling, candidate: Candidate) -> Whole:
        """Without the parts' constants that may be 0, or that others stand for, as a factor on each of two factors."""
        if not (candidate.mean_loss < math.inf and candidate.formula.constants):
            return Whole(filling, candidate)
        owners = [(name, position) for name, body in filling.bodies.items() for position in graph.free_constants(body)]
        linear, noise = candidate.linearisation, max(candidate.mean_loss, self.likelihood.exact_loss)
        idle = linear.loose | (noise * np.sum(linear.root**2, axis=0) > 1)
        places = np.array(self.outline.model(filling)[1])[idle] - len(filling.constants)
        for name, position in (owners[place] for place in places[::-1] if place >= 0):
            body = filling.bodies[name]
            for shorter in (*[(Constant(0.0),)] * (len(body) == 1), without_constant(body, position)):
                if time.perf_counter() < self.end:
                    trial = self._whole(self._optimum(filling.with_body(name, shorter), _STAND_IN_ROWS, 2))
                    is_spare = linear.loose.any() and trial.candidate.mean_loss < (1 + _TOLERANCE) * noise
                    if is_spare or _length(trial) < candidate.length:
                        return self._pruned(*trial)
        return Whole(filling, candidate)

    def _follow_noise(self, formula: Formula, unless_smooth: bool = False) -> bool:
        """Says whether the rows are now weighed. Residuals that run together may be a polynomial's own error."""
        if not (unless_smooth and self.likelihood.run(formula).length > 1):
            self.likelihood = self.likelihood.with_noise_of([formula])
            self.wholes = [Whole(filling, replace(one, likelihood=self.likelihood)) for filling, one in self.wholes]
        return self.likelihood.noise.weighs


def _length(whole: Whole) -> float:
    return whole.candidate.length if whole.candidate.mean_loss < math.inf else math.inf
