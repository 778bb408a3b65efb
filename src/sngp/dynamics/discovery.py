"""The rounds of a fit: propose equations along a curve, fit whole systems by simulation, and draw a better curve."""

from __future__ import annotations

import math
import time
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from .._program import Program
from ..curves.terms import Term
from ..inference.dataset import Dataset
from ..nodes import Constant
from ..search.budget import Budget
from .known import Known
from .proposals import Proposal, Proposer
from .recording import Recording
from .shooting import MOST_ROWS, Fit, Trial, segments_of
from .smoothing import Curve, Smoothed, curve_through
from .system import System
from .terms import Equation, Grammar, form_of, is_plain
from .weak import WeakForm

#: For each round, the shares of the budget at which its search ends, its weak fits, and its simulations.
_ROUNDS = ((0.42, 0.52, 0.68), (0.76, 0.83, 0.92))
_OPENING = 0.3  # the same for the round before those, which does not search
_OPENINGS_FOR_A_ROUND = 4  # the least time for the proposals of a round, over that for those of the opening
_SHORTEST_SEGMENT, _LONGER = 8, 4  # rows; and the factor from one length to the next
#: Longer segments are refused if an error in a start grows by more than this, as in chaos: the first while systems are
#: still compared, each from rough constants; the second at the end.
_MOST_GROWTH, _LAST_GROWTH = 30.0, 1000.0
#: They are also refused if they raise a state's variance by this factor: on short ones, each equation mends by itself.
_WORSE = 1.4
#: In the last round, and in discrete time, that counts only if they leave this share of a state's spread.
_LOST = 0.35
#: An error above this share of a state's spread is structure that is left to explain. Where inputs drive the system,
#: it may as well be a disturbance, which further terms would only imitate: the last round then takes _LOST instead.
_STRUCTURE = 0.1
_NOTHING = 0.9  # of every spread: a system that leaves so much says nothing of how long a better one could run
_NOISIER = 2.0  # the most by which a simulation's residuals may raise the smoother's noise
_MOST_SEGMENTS = 48  # that a run is first cut into
_COMPARED_ROWS = 8192  # that are simulated while systems are compared
_OPENINGS, _FEW_TERMS = 3, 4  # first systems that are tried: the best, and as many of the best with so few terms
_FIRST_STEPS, _MORE_STEPS = 3, 12
_PROMISING = 30.0  # a system that trails the best by less than this, after its first steps, gets more
_KEPT, _CARRIED = 40, 6  # systems that are remembered; and refitted when the trial changes
_AT_A_TIME = 4  # proposals for one equation, before the next has its turn
_HOPELESS = 60.0  # in weak form
_SEARCH_ROWS = 2000


class Candidate(NamedTuple):
    #: Of the residuals, the constants, the starts and the forms.
    length: float
    fit: Fit


class Discovery:
    def __init__(
        self, smoothed: Smoothed, grammar: Grammar, known: Known, budget: Budget, seed: int, n_jobs: int | None
    ) -> None:
        recording = smoothed.recording
        self.recording, self.grammar, self.budget, self.seed, self.n_jobs = recording, grammar, budget, seed, n_jobs
        self.layout, self.states = recording.layout, range(len(recording.layout.states))
        self.proposer = Proposer(grammar, budget, known.parts)
        velocities = smoothed.curve.values[:, recording.readings.shape[1] :]
        self.proposer.lend(grammar.usual_terms(np.hstack([recording.readings, velocities, recording.drive.inputs])))
        #: The best first. All are of one trial.
        self.candidates: list[Candidate] = []
        self._tried: set[Hashable] = set()
        self._searched: list[list[Equation]] = [[] for _ in self.states]
        self.smoothers, self.filled = smoothed.smoothers, smoothed.readings
        self.curve, self.deviations = smoothed.curve, smoothed.deviations
        #: The curve whose slopes are searched, which keeps closer to the readings.
        self.searched_curve = self.curve
        #: The user's equations, by state. They start from the whole slopes, of which nothing is known yet.
        self.known: dict[int, Equation] = {}
        self.known |= known.started(self.slopes, seed, budget.until(1 / 2)[1])
        self.bounds = known.bounds
        self.unknown = [state for state in self.states if state not in self.known or state in known.parts]
        self._queues: dict[int, list[Proposal]] = {}
        #: Of a round that searches. On a long record its slopes and weak forms are slow, and cannot be cut short.
        self._least_seconds = 0.0

    @property
    def best(self) -> Fit:
        return self.candidates[0].fit

    def open(self, share: float) -> None:
        """The first round, which has only the usual terms."""
        started = time.perf_counter()
        self._queues = self._proposals(0, 0.0, 0.0)
        self._least_seconds = _OPENINGS_FOR_A_ROUND * (time.perf_counter() - started)
        self._start()
        self._descend(share)

    def finish(self) -> str:
        """The rounds that search. Says why they stopped."""
        try:
            for number, (searching, fitting, simulating) in enumerate(_ROUNDS, 1):
                if self.budget.spent > fitting:
                    continue
                self._settle(lenient=number > 1)
                if self.best.is_exact:
                    self._settle(lenient=True)
                # A few functions can imitate any short run, where a search finds the one that it is.
                if not self.unknown or (self.best.is_exact and (number > 1 or all(map(is_plain, self.best.equations)))):
                    self._descend(_ROUNDS[-1][-1], _AT_A_TIME)
                    break
                if self.budget.spent > fitting:
                    continue
                if time.perf_counter() + self._least_seconds > self.budget.deadline:
                    self._descend(simulating)
                    continue
                self._redraw()
                self._queues = self._proposals(number, searching, fitting)
                self._start()
                self._descend(simulating)
            self._lift_limits()
            self._settle(lenient=True, is_last=True)
            if self.best.is_exact:  # it may only now have turned out so, and still hold terms that helped it there
                self._descend(1.0, 0)
                self._lift_limits()
        except KeyboardInterrupt:
            return "interrupted"
        if self.best.is_exact or not self.unknown:
            return "exact" if self.best.is_exact else "converged"
        return self.budget.stop_reason

    def slopes(self, state: int) -> Dataset:
        """The curve's columns, and the slopes that an equation should have there."""
        recording, curve = self.recording, self.searched_curve
        rows = recording.free_steps(state) if self.layout.discrete else recording.spanning(0)
        rows = rows[:: 1 + len(rows) // _SEARCH_ROWS]
        slopes = curve.rates[:, self.layout.subject(state)]
        weights = 1 / self.smoothers[state].slope_variances(slopes)[rows] if self.smoothers else None
        table = np.hstack([curve.values, recording.drive.inputs])
        if known := self._known(state):
            slopes = slopes - np.nan_to_num(Program(known.formula.nodes)(table), posinf=0, neginf=0)
            table = table * np.isin(range(table.shape[1]), [*self.proposer.columns[state]])
        return Dataset(table[rows], slopes[rows], weights, loss="squared", names=self.layout.names)

    def _proposals(self, number: int, searching: float, fitting: float) -> dict[int, list[Proposal]]:
        """For each unknown equation, the best in weak form first."""
        proposer, unknown, forms, queues = self.proposer, self.unknown, {}, {}
        for place, state in enumerate(unknown if searching else ()):
            share = self.budget.spent + (searching - self.budget.spent) / (len(unknown) - place)
            seed = self.seed + number * len(self.states) + state
            self._searched[state] += proposer.searched(self.slopes(state), seed, share, self.n_jobs)
        for state in unknown:
            forms[state] = WeakForm(self.recording, state, self.filled[:, state], self.deviations[:, state], self.curve)
            if known := self._known(state):
                forms[state].subtract(known.formula)
            if self.candidates:
                forms[state].adapt(Program(self.best.equations[state].found.formula.nodes)(forms[state].points))
        is_sampled = searching and self.layout.discrete
        ahead = [
            term for state in unknown if is_sampled and state not in self.known for term in proposer.ahead(forms[state])
        ]
        proposer.lend(term for term in ahead if form_of(term) not in proposer.pool)
        for place, state in enumerate(unknown):
            form, grammar = forms[state], self.grammar
            share = self.budget.spent + (fitting - self.budget.spent) / (len(unknown) - place)
            families = (grammar.saturating_terms(form.points), grammar.bent_terms(form.points), ahead)
            rough = [equation for family in families if searching for equation in proposer.taking(form, family)]
            queues[state] = proposer.refitted(form, [*rough, *self._searched[state]], share)
            self._searched[state] = [proposal.equation for proposal in queues[state][:_AT_A_TIME]]
        for state in unknown:
            queues[state] += proposer.subsets(forms[state], proposer.pool.values(), adapt=not self.candidates)
            if self.layout.discrete:
                queues[state] = [proposer.carrying_over(proposal, state) for proposal in queues[state]]
            queues[state].sort(key=lambda proposal: proposal.length)
            queues[state].append(Proposal(math.inf, self._at_rest(state)))
        return queues

    def _at_rest(self, state: int) -> Equation:
        """An equation that cannot blow up."""
        level = float(self.filled[:, state].mean()) if self.layout.discrete and state not in self.known else 0.0
        return Equation(self.grammar.formula([Term(Constant(level, bool(level)))]))

    def _start(self) -> None:
        """From the systems that are best in weak form."""
        queues = self._queues
        choices = {state: _openings(queue) for state, queue in queues.items()}
        systems = [
            self._system({state: own[min(rank, len(own) - 1)] for state, own in choices.items()})
            for rank in range(2 * _OPENINGS if queues else 1)
        ]
        if self.candidates:
            for system in systems[::_OPENINGS]:
                self._try(system, afresh=True)
            return
        trial = self._trial(max(_SHORTEST_SEGMENT, self._longest_run // _MOST_SEGMENTS), self.deviations)
        systems.append(self._system({state: self._at_rest(state) for state in queues}))
        if (fit := next(filter(None, (trial.fit(system, _MORE_STEPS) for system in systems)), None)) is None:
            raise ValueError("the template blows up, or is too stiff to simulate; give its constants a start or bounds")
        self._move_to(self._lengthened(fit), [])

    def _trial(self, length: int, deviations: np.ndarray, is_last: bool = False) -> Trial:
        segments = segments_of(self.recording, length, MOST_ROWS if is_last else _COMPARED_ROWS)
        return Trial(self.recording, segments, self.curve.values, deviations, self.budget, self.bounds)

    def _lengthened(self, fit: Fit, lenient: bool = False, is_last: bool = False) -> Fit:
        """On the longest segments that the system can follow. Each fit starts the next."""
        growth = _LAST_GROWTH if is_last else _MOST_GROWTH
        while (length := fit.trial.segments.counts.max()) < self._longest_run:
            if self.budget.spent > 1 or (not is_last and _LONGER * length > _COMPARED_ROWS / 2):
                break
            trial = self._trial(_LONGER * length, fit.trial.deviations, is_last)
            if trial.segments.counts.max() <= length:
                break
            starts = np.where(np.isnan(fit.predicted), trial.guide, fit.predicted)[trial.segments.first]
            longer = trial.fit(fit.equations, _MORE_STEPS, starts)
            if longer is None or longer.growth > growth:
                break
            follows = (lenient or self.layout.discrete) & (longer.errors < _LOST * self.recording.spreads)
            if not (follows | (longer.unbiased_variances < _WORSE * fit.unbiased_variances)).all():
                break
            if (longer.errors > _NOTHING * self.recording.spreads).all():
                break
            fit = longer
        return fit

    @property
    def _longest_run(self) -> int:
        return int(np.diff(self.recording.edges).max())

    def _move_to(self, reference: Fit, systems: Sequence[Sequence[Equation]], lenient: bool = False) -> None:
        """Go on with the reference's segments and the noise that it shows, and refit these systems."""
        deviations, worth = reference.noise(_LOST if lenient and self.layout.inputs else _STRUCTURE)
        trial = replace(reference.trial, deviations=deviations, worth=worth, guide=self.curve.values)
        fit = trial.fit(reference.equations, _MORE_STEPS, reference.starts) or reference
        self.candidates, self._tried = [self._candidate(fit)], {_form(fit.equations)}
        self.deviations = deviations if self.layout.discrete else np.minimum(deviations, _NOISIER * self.deviations)
        for equations in systems:
            if self.budget.spent < 1:
                self._try(equations)

    def _settle(self, lenient: bool, is_last: bool = False) -> None:
        """Take the noise from the closest of the best systems, and longer segments if it can follow them."""
        carried = [candidate.fit for candidate in self.candidates[:_CARRIED]]
        closest = min(carried, key=lambda fit: fit.deviance)
        if self.budget.spent < 1:
            self._move_to(self._lengthened(closest, lenient, is_last), [fit.equations for fit in carried], lenient)

    def _candidate(self, fit: Fit) -> Candidate:
        found = {state: fit.equations[state] for state in self.unknown}
        return Candidate(fit.length + fit.structure_length(_LOST) + self.grammar.length(found), fit)

    def _try(self, equations: Sequence[Equation], afresh: bool = False) -> None:
        """From the best system's starts or, `afresh`, from the curve."""
        if (form := _form(equations)) in self._tried:
            return
        self._tried.add(form)
        bar, trial = self.candidates[0].length, self.best.trial
        if (fit := trial.fit(equations, _FIRST_STEPS, None if afresh else self.best.starts)) is None:
            return
        candidate = self._candidate(fit)
        if not fit.converged and candidate.length - _expected_gain(fit) < bar + _PROMISING:
            candidate = self._candidate(trial.fit(fit.equations, _MORE_STEPS, fit.starts) or fit)
        if candidate.length < math.inf:
            self.candidates = sorted([*self.candidates, candidate], key=lambda one: one.length)[:_KEPT]

    def _descend(self, share: float, most: int | None = None) -> None:
        """Change one equation at a time, until this share of the budget is spent or nothing is left to try."""
        waiting = {
            state: iter([one.equation for one in queue[:most] if one.length < queue[0].length + _HOPELESS])
            for state, queue in self._queues.items()
        }
        explored: dict[int, Fit] = {}
        while self.budget.spent < share:
            tried = len(self._tried)
            for state in self.unknown:
                nearby: Iterator[Equation] = iter(())
                if explored.get(state) is not self.best:
                    explored[state] = self.best
                    nearby = self._nearby(state)
                for equation in chain(nearby, islice(self._untried(state, waiting[state]), _AT_A_TIME)):
                    if self.budget.spent > share:
                        return
                    self._try(self._system({state: equation}))
            if len(self._tried) == tried:
                return

    def _lift_limits(self) -> None:
        """Readings also pile up where a state comes to rest by itself."""
        for state in self.unknown:
            for limit in self.best.equations[state].limits:
                system = list(self.best.equations)
                others = [other for other in system[state].limits if other != limit]
                system[state] = self.grammar.within(system[state], others)
                self._try(system)

    def _nearby(self, state: int) -> Iterator[Equation]:
        yield from islice(self._untried(state, iter(self.proposer.near(self.best, state))), _AT_A_TIME)
        yield from self.proposer.edits(self.best.equations[state])

    def _untried(self, state: int, equations: Iterator[Equation]) -> Iterator[Equation]:
        return (equation for equation in equations if _form(self._system({state: equation})) not in self._tried)

    def _known(self, state: int) -> Equation | None:
        """The user's part of an equation, with the best constants so far."""
        if state not in self.known or not self.candidates:
            return self.known.get(state)
        return (self.best.equations[state].parts or self.best.equations[state : state + 1])[0]

    def _system(self, found: Mapping[int, Equation]) -> list[Equation]:
        """The best so far, with these in the place of what it has found."""
        system = dict(enumerate(self.best.equations)) if self.candidates else dict(self.known)
        for state, equation in found.items():
            if known := self._known(state):
                system[state] = known.plus(equation)
            else:
                system[state] = self.grammar.within(equation, self.recording.limits[state])
        return [system[state] for state in self.states]

    def _redraw(self) -> None:
        """The best system's run, and what is smooth in its residuals, is a better curve than a smoother's alone."""
        fit, recording = self.best, self.recording
        if not self.smoothers or np.isnan(fit.predicted).any() or (fit.errors > _LOST * recording.spreads).any():
            return
        rates = System(self.layout, fit.equations).rates(np.hstack([fit.predicted, recording.drive.inputs]))
        residuals = np.nan_to_num(recording.measured - fit.predicted[:, : len(self.states)]).T

        def corrected(trends: list[np.ndarray]) -> Curve:
            change = curve_through(recording, np.transpose(trends))
            return Curve(fit.predicted + change.values, rates + change.rates)

        if np.isfinite(rates).all():
            self.curve = corrected([one.trend(own) for one, own in zip(self.smoothers, residuals, strict=True)])
            self.searched_curve = corrected([one(own) for one, own in zip(self.smoothers, residuals, strict=True)])


def discovered(
    recording: Recording, grammar: Grammar, known: Known, budget: Budget, seed: int, n_jobs: int | None
) -> tuple[Discovery, str]:
    """And why it stopped. Of two curves through the readings, it goes on with the one that opens better."""
    versions, openings = Smoothed(recording).versions(), list[Discovery]()
    try:
        for number, smoothed in enumerate(versions, 1):
            openings.append(Discovery(smoothed, grammar, known, budget, seed, n_jobs))
            openings[-1].open(_OPENING * number / len(versions))
    except KeyboardInterrupt:
        if not (openings and openings[0].candidates):
            raise
        return openings[0], "interrupted"
    discovery = min(openings, key=lambda one: one.best.surprise)
    return discovery, discovery.finish()


def _openings(queue: Sequence[Proposal]) -> list[Equation]:
    equations = [proposal.equation for proposal in queue]
    return [*equations[:_OPENINGS], *(equation for equation in equations if len(equation.terms) <= _FEW_TERMS)]


def _form(equations: Sequence[Equation]) -> Hashable:
    return tuple(equation.form for equation in equations)


@np.errstate(all="ignore")
def _expected_gain(fit: Fit) -> float:
    """In deviance, by a full step of Gauss and Newton."""
    if not fit.length < math.inf:
        return 0.0
    residuals = (fit.residuals / np.sqrt(fit.variances)).ravel()
    along = residuals @ np.linalg.qr(fit.standardised.T)[0]
    return float(-fit.trial.counts.sum() * np.log1p(-min(along @ along / (residuals @ residuals), 1 - 1e-12)))
