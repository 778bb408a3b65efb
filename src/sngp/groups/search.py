"""The default search, where constants may depend on levels.

The compiled search knows one set of constants. So it runs in rounds, each on rows from which the best model so far has
taken what sets the levels apart. Even a rough model does that well, and the rows then look like those of one law.
"""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._program import Program
from ..formula import Formula, graph, levels
from ..inference.dataset import Dataset
from ..inference.evidence import Candidate
from ..inference.refinement import Proposal
from ..nodes import Constant, Node
from ..progress import Progress
from ..search import baselines
from ..search.budget import Budget
from ..search.proposer import SearchProposer
from ..search.rules import Rules
from ..search.run import Run
from .proposer import LevelProposer
from .scoping import Scoped, Scoper

#: The rows of each round, and its share of the budget.
_ROUNDS = (("pooled", 0.06), ("one level", 0.08), *(("aligned", share) for share in (0.12, 0.16, 0.18, 0.2, 0.2)))
_SEARCH_SHARE = 0.6  # of a round's time; the rest is for letting its forms' constants vary
_REGRESSION_SHARE = 0.25  # of the time, at most
_FORMS, _BEST_FORMS, _KNEES = 7, 3, 2  # of a round
_SAME_LENGTH = 1e-3
_KEPT = 4  # models that start the next round, and that are refitted as the noise changes
_RIVALS = 8
_ROWS_OF_ONE_LEVEL = 8
_FRESH_ROUND = 2  # every so many rounds start with no formulas, lest one family of forms hold the search
_MOST_RATIO = 1e6


class LevelSearch(LevelProposer):
    searched = True

    def __init__(self, data: Dataset, given: Mapping[str, Any], seed: int, rules: Rules, budget: Budget) -> None:
        super().__init__(data, given, seed, is_template=False)
        self.rules, self.guesses = rules._replace(constraints=self.constraints), given["guesses"]
        self.seed, self.budget, self.stop_reason = seed, budget, "running"
        self.costs = {operator.name: operator.cost for operator in rules.operators}
        self.notes: list[str] = []
        self.history: list[tuple[int, float]] = []
        #: The best first.
        self.models: list[Scoped] = []
        self._tried: set[Any] = set()

    def propose(
        self,
        known: Sequence[Sequence[Node]],
        n_jobs: int | None,
        callback: Callable[[Progress], object] | None,
        checkpoint: Callable[[LevelSearch, float], object] | None,
    ) -> LevelSearch:
        budget, started = self.budget, self.budget.started
        self.stop_reason, end, left = "running", budget.end, 1.0

        def told(progress: Progress) -> object:
            best = self._best
            return callback and best and callback(budget.progress(progress, best))

        try:
            level = 0.0 if self.likelihood.data.loss.named("logistic") else float(np.mean(self.likelihood.rows.y))
            self._regress(started + _REGRESSION_SHARE * (end - started))
            self._offer([[Constant(level, True)], *filter(self._is_numeric, reversed(known))], end)
            for place, (kind, share) in enumerate(_ROUNDS if self.numeric else ()):
                now, was_exact = time.perf_counter(), bool(self._best and self._best.is_exact)
                seconds, left = (end - now) * min(share / left, 1), left - share
                if now >= end or (data := self._rows_for(kind)) is None:
                    continue
                starts = [self.narrowed(one.candidate.formula.nodes) for one in self.models[:_KEPT]]
                starts = starts if kind == "aligned" and (was_exact or place % _FRESH_ROUND == 0) else []
                until, guesses = now + _SEARCH_SHARE * seconds, None if place else self.guesses
                run = Run(
                    data, self.seed + place, self.rules, starts, guesses, now, until, max(share * budget.max_evals, 1)
                )
                found = run.propose(n_jobs, callback and told, None)
                budget.work, self.notes = budget.work + found.search.work, [*self.notes, *found.notes]
                if found.stop_reason in ("callback", "interrupted"):
                    self.stop_reason, end = found.stop_reason, min(end, budget.soon)
                forms = map(self.widened, _forms(found))
                self._offer(forms, min(now + seconds, end), _FORMS, from_one_level=kind == "one level")
                if self.stop_reason != "running" or (was_exact and kind == "aligned"):
                    break
                if checkpoint is not None and self.models:
                    checkpoint(self, budget.soon)
        except KeyboardInterrupt:
            if not self.models:
                raise
            self.stop_reason = "interrupted"
        if self.stop_reason == "running":
            self.stop_reason = budget.stop_reason if self.numeric else "settled"
            self.stop_reason = "exact" if self._best and self._best.is_exact else self.stop_reason
        return self

    def proposals(self) -> Iterator[Proposal]:
        """The best few, and those that beat all smaller ones."""
        candidates, least = [one.candidate for one in self.models], math.inf
        chosen = candidates[:_RIVALS]
        for one in sorted(candidates, key=lambda one: (one.formula.size, one.length)):
            if one.length < least and one not in chosen:
                chosen.append(one)
            least = min(least, one.length)
        return (Proposal(one.formula, fitted=False, fallback=one.formula) for one in chosen)

    def admitted(self, formula: Formula) -> Formula | None:
        return None if self.rules.natural_structure.objection(formula.nodes) or self.objection(formula) else formula

    def account(self, front: Sequence[Candidate], pick: Candidate, errors: Sequence[float]) -> dict[str, Any]:
        lowest, perfect = front[-1].fit.loss, self.likelihood.data.perfect_loss
        history = [*(step for step in self.history if step[1] > lowest), (int(self.budget.work), lowest)]
        return {
            "algorithm": "hybrid",
            "stop_reason": self.stop_reason,
            "evaluations": int(self.budget.work),
            "history": tuple((work, loss + perfect) for work, loss in history),
            "constants": self.named(pick.formula, errors),
            "notes": tuple(self.notes),
        }

    @property
    def _best(self) -> Candidate | None:
        return self.models[0].candidate if self.models else None

    def _is_numeric(self, nodes: Sequence[Node]) -> bool:
        return set(graph.columns(nodes)) <= set(self.numeric)

    def _allows(self, formula: Formula) -> bool:
        return not (self.rules.natural_structure.objection(formula.nodes) or self.objection(formula, proves=False))

    @np.errstate(all="ignore")
    def _regress(self, deadline: float) -> None:
        """Linear regressions with offsets for the levels: on all columns, and then on those that add most to them."""
        rows, room = self.likelihood.rows, self.rules.max_size - 2 * len(self.columns)
        scoper = Scoper(self.likelihood, self.columns, self._allows, deadline, self.rng, self.costs)

        def path(y: np.ndarray) -> list[Sequence[Node]]:
            found = baselines.linear_path(rows._replace(X=rows.X[:, self.numeric], y=y), room)
            plain: list[list[Node]] = [[Constant(float(np.mean(y)), True)], *found]
            return [self.widened(Formula(nodes, self.plain.names)) for nodes in plain]

        if not self.columns:
            return
        full = scoper.with_offsets(path(rows.y)[-1])
        self._keep([full, scoper.improved(scoper.fitted(full.nodes, {}))])
        whole = full.candidate.formula.nodes
        for nodes in path(rows.y - Program(whole)(rows.X) + Program(levels.typical(whole))(rows.X))[:-1]:
            if time.perf_counter() < deadline:
                self._keep([scoper.with_offsets(nodes)])
        if self.models:
            self._keep([scoper.improved(best := scoper.pruned(self.models[0], list(self.models[0].sites)[::-1])), best])

    def _offer(
        self, forms: Iterable[Sequence[Node]], deadline: float, count: int | None = None, from_one_level: bool = False
    ) -> None:
        """Let the constants of so many new forms vary, and follow the noise of the best model."""
        scoper = Scoper(self.likelihood, self.columns, self._allows, deadline, self.rng, self.costs)
        for place, nodes in enumerate(itertools.islice(filter(self._is_new, forms), count)):
            if place and time.perf_counter() > deadline:
                break
            bar = self.models[0].candidate.length if self.models else math.inf
            found = [plain := scoper.fitted(nodes, {})]
            if plain.candidate.mean_loss < math.inf:
                found.append(scoper.improved(plain, bar))
            if from_one_level and not place and (free := list(graph.free_constants(nodes))):
                everywhere = scoper.everywhere(nodes, free, self.columns[-1])
                found.append(scoper.pruned(everywhere, list(everywhere.sites)))
            self._keep(found)
        if not self.models:
            return
        self._keep([scoper.restarted(self.models[0])])
        before = self.likelihood
        self.follow_noise(self.models[0].candidate.formula)
        if before.noise.weighs or self.likelihood.noise.weighs or before.noise.worth != self.likelihood.noise.worth:
            scoper, models = replace(scoper, likelihood=self.likelihood, deadline=math.inf), self.models
            self.models = []
            self._tried.clear()  # under other weights, other constants may vary
            self._keep([scoper.fitted(*one[:2]) for one in models[:_KEPT]])
            self._keep(
                [
                    one._replace(candidate=replace(one.candidate, likelihood=self.likelihood))
                    for one in self._worth_keeping(models)
                ]
            )
        if (loss := self.models[0].candidate.fit.loss) < (self.history[-1][1] if self.history else math.inf):
            self.history.append((int(self.budget.work), loss))

    @staticmethod
    def _worth_keeping(models: Sequence[Scoped]) -> list[Scoped]:
        """Past the best few, those that no smaller one beats."""
        return [
            one
            for place, one in enumerate(models)
            if place >= _KEPT
            and (
                place < _RIVALS
                or all(other.candidate.formula.size > one.candidate.formula.size for other in models[:place])
            )
        ]

    def _keep(self, found: Iterable[Scoped]) -> None:
        kept = {id(one): one for one in self.models}
        for one in found:
            if one.candidate.mean_loss < math.inf and self._allows(one.candidate.formula):
                kept[id(one)] = one
        ranked = sorted(kept.values(), key=lambda one: one.rank)
        # One model is met in many orders of its terms.
        self.models = ranked[:1] + [
            b for a, b in itertools.pairwise(ranked) if not _same_length(a.candidate, b.candidate)
        ]

    def _is_new(self, nodes: Sequence[Node]) -> bool:
        """Whether the form has not been met. Its free constants count by their signs and rough sizes."""
        key = tuple(
            (node.value > 0, math.frexp(node.value)[1] // 3)
            if isinstance(node, Constant) and node.free
            else graph.identity(node)
            for node in nodes
        )
        is_new = key not in self._tried
        self._tried.add(key)
        return is_new

    @np.errstate(all="ignore")
    def _rows_for(self, kind: str) -> Dataset | None:
        data = self.likelihood.data
        if kind == "one level":
            rows = self.largest_level() if self.columns else None
            return rows if rows and rows.count >= _ROWS_OF_ONE_LEVEL * len(self.numeric) ** 0.5 else None
        if kind == "pooled" or data.loss.named("logistic") or not (self._best and (best := self._best.formula).varies):
            return self.plain
        X = np.asarray(data.X, float)
        own, usual = Program(best.nodes)(X), Program(levels.typical(best.nodes))(X)
        ratios = usual / own
        is_relative = self.likelihood.noise.floor < math.inf or data.loss.name in ("relative", "poisson")
        scales = is_relative and bool(((ratios > 1 / _MOST_RATIO) & (ratios < _MOST_RATIO)).all())
        y = data.y * ratios if scales else data.y - own + usual
        return self.plain.with_target(np.where(np.isfinite(y), y, data.y))


def _forms(found: SearchProposer) -> Iterator[Formula]:
    """The best may follow what is left of the levels' differences, so the knees of the front come soon after them."""
    proposals = (proposal.formula for proposal in found.proposals())
    yield from itertools.islice(proposals, _BEST_FORMS)
    yield from found.knees(_KNEES)
    yield from proposals


def _same_length(one: Candidate, other: Candidate) -> bool:
    return one.formula.size == other.formula.size and abs(one.length - other.length) < _SAME_LENGTH
