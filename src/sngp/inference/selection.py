"""The pick, its rivals and the front."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._program import Program
from . import snapping
from .correlation import Run
from .dataset import Dataset
from .digits import shortened
from .evidence import Candidate
from .prior import SYSTEMATIC, form_length
from .refinement import Proposer, at_optimum
from .uncertainty import Estimate, estimate

#: A formula that is longer than the best by this much is ruled out.
_RULED_OUT = 24.0
_MOST_RIVALS = 12
_SAME_DEVIANCE = 1e-2
_VALIDATION_SHARE = 0.3  # of the form's length, which only settles near ties on rows that were not fitted
_SNAP_ERRORS = 3.0  # standard errors, beyond which a simple number is refuted
_SNAP_CHECKS = 4
_REGION_POINTS = 256
#: The search meets few of the formulas that fit, so each runner-up stands for many. Where formulas are averaged, the
#: differences in length are divided by this.
TEMPERATURE = 3.0
_REFUTED = 12.0  # a formula that is longer than the best by this is not picked for a region
_NEARLY = 1.1  # of distances within this factor of the least, the likeliest formula wins
_EQUAL_LOSS = 1e-9

#: A candidate's length; or, given a bar, any number above that if it is so.
Criterion = Callable[[Candidate, float], float]


class Loosened(NamedTuple):
    """A candidate with its simple numbers fitted."""

    estimate: Estimate
    sites: list[snapping.Site]
    #: Of each among the constants.
    places: list[int]

    @property
    def numbers(self) -> tuple[snapping.SnappedNumber, ...]:
        constants, errors = self.estimate.candidate.formula.constants, self.estimate.standard_errors.tolist()
        return tuple(
            snapping.SnappedNumber(site.value, constants[place], errors[place], site.is_exponent)
            for site, place in zip(self.sites, self.places, strict=True)
        )


class Selection(NamedTuple):
    #: By rising size and falling loss.
    front: list[Candidate]
    pick: Candidate
    #: The distinct formulas that are not ruled out, each with its length over the least. The pick comes first.
    rivals: list[tuple[Candidate, float]]
    loosened: Loosened | None


def select(
    candidates: Sequence[Candidate],
    proposer: Proposer,
    deadline: float = math.inf,
    validation: Dataset | None = None,
    tolerance: float | None = None,
) -> Selection:
    if len(candidates) == 1 and not proposer.searched:
        return Selection(list(candidates), candidates[0], [(candidates[0], 0.0)], None)
    if tolerance is not None:
        within = [one for one in candidates if one.fit.largest_error <= tolerance]
        pick = min(candidates, key=lambda one: one.fit.largest_error)
        pick = min(within, key=lambda one: (one.formula.size, one.fit.largest_error), default=pick)
        return Selection(front_around(pick, candidates), pick, [(pick, 0.0)], None)
    criterion = _by_evidence if validation is None else _on_rows(validation)
    candidates, loosened = _without_refuted_numbers(list(candidates), criterion, proposer, deadline)
    rivals = _ranked(candidates, criterion)
    if proposer.region is not None and validation is None and not rivals[0][0].is_exact:
        rivals.insert(0, rivals.pop(_most_central(rivals, proposer.region)))
    pick = rivals[0][0]
    loose = loosened[pick] if pick in loosened else _loosened(pick, deadline)
    return Selection(front_around(pick, candidates), pick, rivals, loose)


def weights_of(rivals: Sequence[tuple[Candidate, float]], temperature: float = 1.0) -> np.ndarray:
    weights = np.exp(-np.array([length for _, length in rivals]) / 2 / temperature)
    return weights / weights.sum()


def front_around(pick: Candidate, candidates: Sequence[Candidate]) -> list[Candidate]:
    """A formula stays if it beats all smaller ones. The pick stays in any case, at the cost of any that beat it."""
    front: list[Candidate] = []
    for one in sorted(candidates, key=lambda one: (one.formula.size, one.fit.loss)):
        smaller = one.formula.size < pick.formula.size
        if one is not pick and (one.formula.size == pick.formula.size or smaller == (one.fit.loss <= pick.fit.loss)):
            continue
        gains = not front or front[-1].fit.loss > one.fit.loss * (1 + _EQUAL_LOSS)
        if one is pick or (gains and (smaller or not front[-1].is_exact)):
            front.append(one)
    return front


def _by_evidence(candidate: Candidate, bar: float) -> float:
    return candidate.least_length if candidate.least_length > bar else candidate.length


def _on_rows(validation: Dataset) -> Criterion:
    """Rows that were not fitted need no allowance for the constants."""
    lengths: dict[Candidate, float] = {}

    def length(candidate: Candidate, bar: float) -> float:
        if candidate not in lengths:
            likelihood = candidate.likelihood
            lengths[candidate] = likelihood.held_out_deviance(candidate.formula, validation)
            lengths[candidate] += _VALIDATION_SHARE * form_length(candidate.formula, candidate.costs)
        return lengths[candidate]

    return length


def _ranked(candidates: Sequence[Candidate], criterion: Criterion) -> list[tuple[Candidate, float]]:
    """One curve can be written in many ways; the shortest stands for them."""
    least, lengths = math.inf, {}
    for one in sorted(candidates, key=lambda one: one.least_length):
        lengths[one] = criterion(one, least + _RULED_OUT)
        least = min(least, lengths[one])
    distinct: list[tuple[Candidate, float]] = []
    for one in sorted(lengths, key=lengths.__getitem__):
        if distinct and not (lengths[one] < least + _RULED_OUT and len(distinct) < _MOST_RIVALS):
            break
        if not any(_same_curve(one, other) for other, _ in distinct):
            distinct.append((one, lengths[one] - least if distinct else 0.0))
    return distinct


def _same_curve(one: Candidate, other: Candidate) -> bool:
    deviance = one.likelihood.deviance
    same_fit = (one.is_exact and other.is_exact) or abs(
        deviance(one.mean_loss) - deviance(other.mean_loss)
    ) < _SAME_DEVIANCE
    return same_fit and set(one.formula.variables) >= set(other.formula.variables)


def _without_refuted_numbers(
    candidates: list[Candidate], criterion: Criterion, proposer: Proposer, deadline: float
) -> tuple[list[Candidate], dict[Candidate, Loosened | None]]:
    """Check the simple numbers of the best. If one is refuted, so may be those of the next few: a shorter formula may
    then do what a longer one did with a wrong number and a term to make up for it."""
    loosened: dict[Candidate, Loosened | None] = {}
    best = _ranked(candidates, criterion)[0][0]
    shorter = sorted(
        (one for one in candidates if one.formula.size < best.formula.size), key=lambda one: one.least_length
    )
    checks = 0 if proposer.likelihood.subset.partial else _SNAP_CHECKS  # each takes many passes over all rows
    for one in (best, *shorter[:checks]):
        loosened[one] = loose = _loosened(one, deadline)
        if (freed := loose and _freed(one, loose, proposer, deadline)) is not None:
            candidates[candidates.index(one)] = freed
        elif one is best:
            break
    return candidates, loosened


def _loosened(candidate: Candidate, deadline: float) -> Loosened | None:
    likelihood = candidate.likelihood
    if candidate.mean_loss <= likelihood.exact_loss or not likelihood.data.loss.has_standard_errors:
        return None
    if not (sites := snapping.sites(candidate.formula, likelihood)):
        return None
    formula, places = snapping.loosened(candidate.formula, sites)
    loose = replace(candidate, formula=at_optimum(formula, likelihood, deadline))
    found = estimate(loose, Run(1 / likelihood.noise.worth))
    return found and Loosened(found, sites, places)


def _freed(candidate: Candidate, loose: Loosened, proposer: Proposer, deadline: float) -> Candidate | None:
    """The candidate with the numbers free that the data refute, if there are such and it may be returned."""
    limit = _SNAP_ERRORS * (1 + _SNAP_ERRORS / loose.estimate.degrees_of_freedom)  # about Student's quantile
    pairs = zip(loose.sites, loose.numbers, strict=True)
    refuted = [site for site, number in pairs if abs(number.estimate - site.value) > limit * number.standard_error]
    if not refuted:
        return None
    formula = at_optimum(snapping.loosened(candidate.formula, refuted)[0], candidate.likelihood, deadline)
    admitted = proposer.admitted(shortened(formula, candidate.likelihood.rows))
    if admitted is None:
        return None
    freed = replace(candidate, formula=admitted)
    slight = all(math.isclose(number.estimate, number.value, rel_tol=SYSTEMATIC) for number in loose.numbers)
    return None if slight and candidate.length < freed.length else freed


@np.errstate(all="ignore")
def _most_central(rivals: Sequence[tuple[Candidate, float]], box: np.ndarray) -> int:
    """Formulas that fit a few noisy rows equally well part ways outside them, and the one that wins by a hair is often
    an outlier there. This is the one nearest to all the others over the box, each weighted by how likely it is."""
    points = np.random.default_rng(0).uniform(box[:, 0], box[:, 1], (_REGION_POINTS, len(box)))
    values = np.array([Program(one.formula.nodes)(points) for one, _ in rivals])
    # A distance counts against the other's spread, or wild ones would decide.
    weights = weights_of(rivals, TEMPERATURE) / np.hypot(values.std(1), rivals[0][0].likelihood.rows.y.std())
    distances = np.array([np.nansum(weights * np.linalg.norm(values - row, axis=1)) for row in values])
    distances[(np.array([length for _, length in rivals]) > _REFUTED) | ~np.isfinite(values).all(1)] = np.inf
    return int(np.argmax(distances <= _NEARLY * distances.min()))
