"""Puts a template's blocks where the data point, by the scans that the search uses."""

from __future__ import annotations

import numpy as np

from ..inference import _losses
from ..inference.dataset import Rows
from ..inference.optimiser import minimise
from ..search._scan import place
from ..search.blocks import BLOCKS
from .sites import Site
from .template import Template

_MOVES_FOR_A_SITE, _STEPS, _GAIN = 4, 30, 1e-4
_HALVES = 1.6, 0.6  # of a split peak: a factor on z's slope, and how far each lies from the middle, in z
_SEEDS = 2**63


def with_blocks_placed(starts: np.ndarray, template: Template, rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """One block after another is placed in y, on a straight background. Each leaves the rest to those that follow."""
    others = [np.ones(len(rows.y)), *rows.X[:, template.model.columns].T]
    for site in sorted(template.sites, key=lambda site: site.block == "decay"):
        slope, shift = _scanned(site, rows, rows.y, np.array(others), rng)
        starts = site.placed(starts, slope, shift)
        others += site.shapes(slope * rows.X[:, site.column] + shift)
    return starts


def with_blocks_moved(
    constants: np.ndarray, template: Template, rows: Rows, rng: np.random.Generator, deadline: float
) -> list[np.ndarray]:
    """A better optimum, if one is found by moving a block to where the residual is largest, or by splitting a peak."""
    model, sites, better, failures = template.model, template.sites, [], 0
    for _ in range(_MOVES_FOR_A_SITE * len(sites)):
        predicted, jacobian = model.jacobian(rows.X, constants[None])
        trials = [site.placed(constants, *_scanned(site, rows, rows.y - predicted, jacobian, rng)) for site in sites]
        for site in sites:
            if site.is_peak and (others := [one for one in sites if one is not site and one.is_like(site)]):
                trials.append(_split(constants, site, others[rng.integers(len(others))]))
        starts = np.array([*trials, constants])
        optima = minimise(model, lambda: [rows], _losses.Loss(), starts, _STEPS, _GAIN, deadline, from_afar=True)
        if optima.losses.min() < optima.losses[-1] * (1 - _GAIN):
            better = [constants := optima.constants[optima.losses.argmin()]]
        elif (failures := failures + 1) >= len(sites) - 1:
            break
    return better


def _split(constants: np.ndarray, site: Site, other: Site) -> np.ndarray:
    """The other peak leaves its place, and the two share that of the first."""
    (slope, shift), (narrowing, apart) = site.line(constants), _HALVES
    constants = site.placed(constants, narrowing * slope, narrowing * (shift + apart))
    return other.placed(constants, narrowing * slope, narrowing * (shift - apart))


def _scanned(
    site: Site, rows: Rows, y: np.ndarray, others: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """Where the site's block best fits y, beside these other columns."""
    weights, seed = rows.sqrt_weights, int(rng.integers(_SEEDS))
    return place(BLOCKS[site.block], rows.X[:, site.column], y * weights, weights, others * weights, seed)
