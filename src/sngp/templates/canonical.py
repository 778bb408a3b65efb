"""Of a template's equivalent optima, the one that a scientist would quote."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from ..curves.waves import lowest_alias
from ..inference.model import ParametricModel
from .sites import Site

#: Gives those of several sets of constants that fit as well as the optimum, once the linear ones have followed.
Equivalents = Callable[[np.ndarray], np.ndarray]


def canonical(
    constants: np.ndarray,
    model: ParametricModel,
    sites: Sequence[Site],
    X: np.ndarray,
    given: Sequence[int],
    equivalents: Equivalents,
) -> np.ndarray:
    """Waves have the lowest frequency and a phase within one turn, like blocks come in rising order, and few constants
    are negative. The `given` ones stay as they are."""

    def first_of(*trials: np.ndarray) -> np.ndarray:
        found = equivalents(np.array(trials)) if trials else ()
        return min(found, key=lambda trial: np.sum(trial[model.linear] < 0), default=constants)

    for site in sites:
        if site.is_wave:
            constants = first_of(*_slowest(constants, site, X))
    for one, other in combinations(sites, 2):
        if one.is_like(other) and one.rank(constants) > other.rank(constants):
            swapped = constants.copy()
            swapped[one.places + other.places] = constants[other.places + one.places]
            constants = first_of(swapped)
    phases = {place for site in sites if site.is_wave for place in site.places}
    for place in sorted(set(np.flatnonzero(constants < 0).tolist()) - {*model.linear, *given, *phases}):
        constants = first_of(np.where(np.arange(model.count) == place, -constants, constants))
    return constants


def _slowest(constants: np.ndarray, site: Site, X: np.ndarray) -> list[np.ndarray]:
    """With either sign of the amplitude."""
    slope, shift = site.line(constants)
    if not math.isfinite(slope):
        return []
    lowest, added = lowest_alias(slope, X[:, site.column])
    phases = [math.copysign(1, lowest) * (shift + added) + math.pi * turn for turn in range(len(site.places))]
    return [site.placed(constants, abs(lowest), math.remainder(phase, math.tau)) for phase in phases]
