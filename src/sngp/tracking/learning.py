"""What a batch means: more of the same law, a better form for it, or another law."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._program import Program
from ..formula import Formula, graph
from ..inference.prior import form_length
from .drift import DriftFit, brought_forward, follow
from .seeking import Seeker
from .state import Change, Law, State
from .window import Batch, Window

WINDOW = 16  # batches
LIBRARY = 16
HISTORY = 1000

_SURPRISE = 3.0  # tolerances
_STRAIN = 1.4  # forecasts this much worse than the noise call for a search
_EVIDENCE = 16.0  # a log likelihood ratio: seven surprising rows on end
_FEWEST_ROWS = 12  # of a new law, to search on
_PATIENCE = 3  # batches in a new range, to find a form that covers both ranges
_AMENDMENT = 30.0  # the most length that such a form adds to the law's; a longer one only patches two laws together
_UNTESTED = 4.0  # a law fitted to one batch may be this much worse on the next
_FADING = 0.75
_YOUNG = 3  # batches
_SETTLED = 12
_MARGIN = 5.0  # of cost, by which a rival must win; it grows by one for each calm batch
_MOST_MARGIN = 25.0


@np.errstate(all="ignore")
def learn(state: State, batch: Batch, seek: Seeker) -> State:
    """The state after a batch. It takes at most one search."""
    if state.course is None:
        return _begun(state, batch, *_searched(batch, seek, ()))
    course = state.course
    if len(np.unique(np.column_stack(batch), axis=0)) <= len(course.formula.constants) + 1:
        return state  # a logger that repeats a row or two tells nothing of the law
    errors = _errors(course.formula, batch)
    usual = Window([batch]).noise(errors).scale
    limit = _SURPRISE * max(state.tolerance, course.noise)
    surprising, strained = np.abs(errors) > limit, usual > _STRAIN * course.noise
    if len(state.batches) >= _YOUNG:  # one batch of rubbish must not dull the test for long
        usual = min(usual, limit)
    state = replace(state, error=math.sqrt(np.mean(errors**2)))
    tolerant = replace(state, tolerance=max(usual, _FADING * state.tolerance), doubts=0)

    onset = _onset(surprising)
    if onset is None:
        state = _continued(tolerant, course, batch)
        due = state.calm < _SETTLED or (state.calm % 4 == 0 and len(state.batches) == WINDOW)
        return _challenged(state, seek, strained) if due or strained else state

    trusted = state.batches[: -state.doubts or None] or state.batches
    if state.doubts < _PATIENCE and _elsewhere(course.formula, batch.X[surprising], Window(trusted).X):
        return _challenged(_continued(replace(state, doubts=state.doubts + 1), course, batch), seek, strained=False)
    recent = batch.take(slice(onset, None))
    if len(recent.y) < _FEWEST_ROWS:
        return replace(state, waiting=recent)
    if found := _successor(state, course, recent, seek):
        return _begun(state, recent, *found)
    return _continued(tolerant, course, batch)


def _errors(formula: Formula, batch: Batch) -> np.ndarray:
    return Window([batch]).errors(Program(formula.nodes)(batch.X))


def _form(formula: Formula) -> Formula:
    """What is left without the values of the free constants."""
    return formula.with_constants([1.0] * len(formula.constants))


def _onset(surprising: np.ndarray) -> int | None:
    """The row from which half the rows are surprising rather than one in twenty, if there is one: a CUSUM test."""
    evidence = np.where(surprising, math.log(0.5 / 0.05), math.log(0.5 / 0.95))[::-1].cumsum()[::-1]
    return int(evidence.argmax()) if evidence.max() > _EVIDENCE else None


def _elsewhere(formula: Formula, rows: np.ndarray, known: np.ndarray) -> bool:
    """Whether most of the rows lie outside the known range of a column that the formula uses."""
    used = graph.columns(formula.nodes)
    return bool(((rows < known.min(0)) | (rows > known.max(0)))[:, used].any(1).mean() > 0.5)


def _continued(state: State, course: DriftFit, batch: Batch) -> State:
    """The same form, refitted with one batch more."""
    batches = (*state.batches, batch)[-WINDOW:]
    course = follow(course.formula, Window(batches), course.path[-len(batches) :])
    return replace(state, batches=batches, course=course, calm=state.calm + 1)


def _challenged(state: State, seek: Seeker, strained: bool) -> State:
    """Search for a better form, and take it if it explains the whole window clearly better."""
    course, window = state.course, Window(state.batches)
    assert course is not None
    if state.doubts:
        X, y, weights = window.X, window.y, np.ones(len(window.y))
    else:
        # A fixed number that has begun to move shows in the last rows long before it shows in them all.
        rows = slice(window.starts[-2] if strained and state.calm >= _SETTLED else 0, None)
        X, y, weights = (part[rows] for part in (window.X, *brought_forward(course, window)))
    pick, leads = seek(X, y, weights, [course.formula, *state.leads])
    state = replace(state, leads=leads)
    if _form(pick) == _form(course.formula):
        return state
    if state.doubts and form_length(pick) > form_length(course.formula) + _AMENDMENT:
        return state
    rival = follow(pick, window)
    if not rival.cost < course.cost - min(_MARGIN + state.calm, _MOST_MARGIN):
        return state
    return _changed(state, "refined", rival, calm=0)


def _successor(
    state: State, course: DriftFit, batch: Batch, seek: Seeker
) -> tuple[DriftFit, tuple[Formula, ...]] | None:
    """The law behind rows that the forecast missed, and leads to better ones. None if the present law can go on."""
    bar, window = 0.6 * np.abs(_errors(course.formula, batch)).mean(), Window([batch])

    def explains(other: DriftFit) -> bool:
        return bool(np.abs(_errors(other.formula, batch)).mean() < bar)

    # Of the earlier laws, only those that follow the rows most closely are worth a refit.
    nearest = sorted(state.library, key=lambda law: np.abs(_errors(law.formula, batch)).mean())[:2]
    refits = [(follow(law.formula, window), law.noise) for law in (Law(course.formula, course.noise), *nearest)]
    known = [refit for refit, noise in refits if refit.noise < 1.6 * noise and explains(refit)]
    guesses = [course.formula, *(law.formula for law in state.library)]
    found, leads = (min(known, key=lambda refit: refit.cost), ()) if known else _searched(batch, seek, guesses)
    fast_drift = _form(found.formula) == _form(course.formula) and len(state.batches) < _YOUNG
    return (found, leads) if explains(found) and not fast_drift else None


def _searched(batch: Batch, seek: Seeker, guesses: Sequence[Formula]) -> tuple[DriftFit, tuple[Formula, ...]]:
    pick, leads = seek(*batch, None, guesses)
    return follow(pick, Window([batch])), leads


def _begun(state: State, batch: Batch, course: DriftFit, leads: tuple[Formula, ...]) -> State:
    """Let go of the old rows, and shelve their law."""
    form, old, library = _form(course.formula), state.course, state.library
    if old is None:
        kind = "first"
    elif form == _form(old.formula):
        kind = "jump"
    else:
        kind = "return" if any(form == _form(law.formula) for law in library) else "new"
        if len(state.batches) >= _YOUNG or state.calm >= _SETTLED:
            others = (law for law in library if _form(law.formula) != _form(old.formula))
            library = (Law(old.formula, old.noise), *others)[:LIBRARY]
    # A form that was recognised has stood the test of more rows than these, so no search need challenge it yet.
    calm = 0 if leads else state.calm if kind == "jump" else _SETTLED
    state = replace(state, batches=(batch,), tolerance=_UNTESTED * course.noise, doubts=0, leads=leads, library=library)
    return _changed(state, kind, course, calm)


def _changed(state: State, kind: str, course: DriftFit, calm: int) -> State:
    change = Change(state.rows, kind, state.course.formula if state.course else None, course.formula)
    return replace(state, course=course, calm=calm, changes=(*state.changes, change)[-HISTORY:])
