"""A template's constants without starting values: many starts descend at once, and the best go on."""

from __future__ import annotations

import time
from functools import cache

import numpy as np

from ..inference import _losses
from ..inference.dataset import Dataset, Rows
from ..inference.model import ParametricModel
from ..inference.noise import PLAIN, Noise
from ..inference.optimiser import Optima, minimise
from .canonical import canonical
from .placing import with_blocks_moved, with_blocks_placed, with_jumps_moved
from .template import Template

_STARTS = 2000
#: The starts that go on, the rows that they see and the most steps that they take.
_STAGES = ((_STARTS, 48, 0), (200, 48, 8), (24, 256, 40), (4, 4096, 200))
_FEW = 24  # starts, from which on they have come to rest
_SCAN_ROWS = 1024
_ROWS_FOR_A_CONSTANT = 4
_MAX_ROWS, _LAST_STEPS = 200_000, 20
_EQUIVALENT_STEPS = 2
_EQUAL_LOSS, _NO_LOSS = 1e-7, 1e-24
#: The odds of a start's kinds of number: near 1, near a scale of the data, of any size, and a value of a column.
_KINDS = (0.35, 0.45, 0.1, 0.1)
_NEGATIVE = 0.2


@np.errstate(all="ignore")
def solutions(template: Template, data: Dataset, seed: int, deadline: float, noise: Noise = PLAIN) -> Optima:
    """A few local optima with a finite loss, the best first."""
    model, rng = template.model, np.random.default_rng(seed)

    @cache
    def drawn(count: int) -> Rows:
        rows = data.random_rows(max(count, _ROWS_FOR_A_CONSTANT * model.count), seed)
        return rows.weighted(noise.weights(rows.X, rows.y, data.error_scales(rows)))

    def descend(starts: np.ndarray, count: int, loss: _losses.Loss, steps: int) -> Optima:
        rows = drawn(count)
        return _in_order(minimise(model, lambda: [rows], loss, starts, steps, deadline=deadline, from_afar=True), rows)

    constants = _starts(model, drawn(_SCAN_ROWS), rng)
    constants[1::2] = with_blocks_placed(constants[1::2], template, drawn(_SCAN_ROWS), rng)
    plain = constants.copy()
    plain[:, model.linear] = np.clip(0, model.low, model.high)[model.linear]
    for starts in (constants, plain):
        starts[:, list(template.start)] = list(template.start.values())
    for kept, count, steps in _STAGES:
        if (kept, count, steps) == _STAGES[-1] and len(plain):
            moved = with_blocks_moved(plain[0], template, drawn(_SCAN_ROWS), rng, deadline)
            moved += with_jumps_moved(plain[0], model, drawn(count), deadline)
            plain = np.vstack([plain[0], *moved, *plain[1:]])
        optima = descend(plain[:kept], count, _losses.Loss(), steps)
        plain = optima.constants[_distinct(optima.losses) if kept <= _FEW else slice(None)]
        if not data.loss.is_squared:  # other losses are flat or undefined far from the data, so least squares leads
            optima = descend(np.concatenate([constants[:kept], plain[: kept // 2]]), count, data.loss.compiled(), steps)
        constants = optima.constants
    if not len(constants) or time.perf_counter() > deadline:
        return optima

    def equivalents(trials: np.ndarray) -> np.ndarray:
        trials = trials[((model.low <= trials) & (trials <= model.high)).all(1)]
        found = descend(trials, count, data.loss.compiled(), _EQUIVALENT_STEPS)
        return found.constants[found.losses <= _floored(optima.losses[0], drawn(count)) * (1 + _EQUAL_LOSS)]

    constants[0] = canonical(constants[0], model, template.sites, drawn(count).X, list(template.start), equivalents)
    if data.count <= count:
        return optima
    best = descend(constants[:1], _MAX_ROWS, data.loss.compiled(), _LAST_STEPS)
    return Optima(*(np.concatenate([first, rest[1:]]) for first, rest in zip(best, optima, strict=True)))


def _distinct(losses: np.ndarray) -> np.ndarray:
    """Of losses in order, the first of each run. Starts that have met need not all go on."""
    return abs(np.diff(losses, prepend=-np.inf)) > _EQUAL_LOSS * losses


def _floored(losses: np.ndarray, rows: Rows) -> np.ndarray:
    return np.maximum(losses, _NO_LOSS * np.sum((rows.sqrt_weights * rows.y) ** 2))


def _in_order(optima: Optima, rows: Rows) -> Optima:
    """Of equal optima, such as those of cos(w*t), the one with fewer minus signs comes first."""
    ranks = _floored(optima.losses, rows)
    order = np.argsort(ranks * (1 + _EQUAL_LOSS * (optima.constants < 0).sum(1)), kind="stable")
    return Optima(*(part[order[np.isfinite(optima.losses[order])]] for part in optima))


def _starts(model: ParametricModel, rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """Numbers near 1, near the size or spread of a column or of y, near their inverses, of any size, or in a column."""
    table, shape = np.column_stack([rows.X[:, model.columns], rows.y]), (_STARTS, model.count)
    scales = np.concatenate([abs(table).mean(0), table.std(0)])
    scales = scales[(scales > 0) & (scales < np.inf)]
    kinds = (
        np.ones(shape),
        rng.choice([1, *scales], shape) ** rng.choice([-2, -1, -1, 1, 1, 1, 2], shape),
        10 ** rng.normal(0, 3, shape),
    )
    kind = rng.choice(len(_KINDS), shape, p=_KINDS)
    sizes = np.choose(kind, kinds, mode="clip") * np.exp(rng.normal(0, 1, shape))
    starts = sizes * rng.choice([1, -1], shape, p=[1 - _NEGATIVE, _NEGATIVE])
    if model.columns:
        starts = np.where(kind == len(kinds), rng.choice(rows.X[:, model.columns].ravel(), shape), starts)
    starts[0] = 1
    low, high = model.low, model.high
    inside = np.where(low > -np.inf, low + sizes, high - sizes)
    inside = np.where(np.isfinite(high - low), low + rng.uniform(size=shape) * (high - low), inside)
    return np.where((low <= starts) & (starts <= high), starts, inside)
