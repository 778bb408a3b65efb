"""Puts a template's blocks where the data point, by the scans that the search uses."""

from __future__ import annotations

import math
from itertools import product

import numpy as np

from ..inference import _losses
from ..inference.dataset import Rows
from ..inference.model import ParametricModel
from ..inference.optimiser import minimise
from ..search._scan import place
from ..search.blocks import BLOCKS
from .sites import Site
from .template import Template

_MOVES_FOR_A_SITE, _STEPS, _GAIN = 4, 30, 1e-4
_HALVES = 1.6, 0.6  # of a split peak: a factor on z's slope, and how far each lies from the middle, in z
_JUMP_TRIALS, _JUMP_STEPS = 48, 4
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
    """Move each block to where the residual is largest, and split each peak, for as long as that gains.

    Returns a better optimum if one is found, and the best of the worse ones that the last moves led to.
    """
    model, sites, failures = template.model, template.sites, 0
    better: list[np.ndarray] = []
    worse: list[np.ndarray] = []
    for _ in range(_MOVES_FOR_A_SITE * len(sites)):
        predicted, jacobian = model.jacobian(rows.X, constants[None])
        trials = [site.placed(constants, *_scanned(site, rows, rows.y - predicted, jacobian, rng)) for site in sites]
        for site in sites:
            if site.is_peak and (others := [one for one in sites if one is not site and one.is_like(site)]):
                trials.append(_split(constants, site, others[rng.integers(len(others))]))
        starts = np.array([*trials, constants])
        optima = minimise(model, lambda: [rows], _losses.Loss(), starts, _STEPS, _GAIN, deadline, from_afar=True)
        worse = [
            optima.constants[i] for i in np.argsort(optima.losses) if optima.losses[i] > optima.losses[-1] * (1 + _GAIN)
        ]
        if optima.losses.min() < optima.losses[-1] * (1 - _GAIN):
            better = [constants := optima.constants[optima.losses.argmin()]]
        elif (failures := failures + 1) >= len(sites) - 1:
            break
    return better + worse[:1]


def with_jumps_moved(constants: np.ndarray, model: ParametricModel, rows: Rows, deadline: float) -> list[np.ndarray]:
    """No descent moves the place of a jump, which has no derivative. It is tried between rows, ever more finely."""
    stuck = np.flatnonzero(~model.jacobian(rows.X, constants[None])[1].any(axis=1))
    for which, column in product(stuck, model.columns):
        values = np.unique(rows.X[:, column])
        gaps = (values[1:] + values[:-1]) / 2
        gaps = gaps[(model.low[which] <= gaps) & (gaps <= model.high[which])]
        while len(gaps):
            stride = math.ceil(len(gaps) / _JUMP_TRIALS)
            starts = np.tile(constants, (len(gaps[::stride]) + 1, 1))
            starts[:-1, which] = gaps[::stride]
            optima = minimise(model, lambda: [rows], _losses.Loss(), starts, _JUMP_STEPS, _GAIN, deadline, True)
            constants, best = optima.constants[optima.losses.argmin()], int(optima.losses[:-1].argmin())
            gaps = gaps[max(best - 1, 0) * stride : (best + 1) * stride] if stride > 1 else gaps[:0]
    return [constants] if len(stuck) else []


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
