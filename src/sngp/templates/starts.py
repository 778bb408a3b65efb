"""A template's constants without starting values: many starts descend at once, and the best go on."""

from __future__ import annotations

import time

import numpy as np

from ..inference import _losses
from ..inference.dataset import Dataset, Rows
from ..inference.model import ParametricModel
from ..inference.noise import PLAIN, Noise
from ..inference.optimiser import Optima, minimise
from .template import Template

_STARTS = 2000
#: The starts that go on, the rows that they see and the most steps that they take.
_STAGES = ((_STARTS, 48, 0), (200, 48, 8), (24, 256, 40), (4, 4096, 200))
_SCALE_ROWS = 256
_ROWS_FOR_A_CONSTANT = 4
_MAX_ROWS, _LAST_STEPS = 200_000, 20
_EQUAL_LOSS, _NO_LOSS = 1e-7, 1e-24


@np.errstate(all="ignore")
def solutions(template: Template, data: Dataset, seed: int, deadline: float, noise: Noise = PLAIN) -> Optima:
    """A few local optima with a finite loss, the best first."""
    model = template.model

    def descend(starts: np.ndarray, count: int, loss: _losses.Loss, steps: int) -> Optima:
        rows = data.random_rows(max(count, _ROWS_FOR_A_CONSTANT * model.count), seed)
        rows = rows.weighted(noise.weights(rows.X, rows.y))
        return _in_order(minimise(model, lambda: [rows], loss, starts, steps, deadline=deadline, from_afar=True), rows)

    constants = _starts(model, data.random_rows(_SCALE_ROWS, seed), np.random.default_rng(seed))
    plain = constants.copy()
    plain[:, model.linear] = np.clip(0, model.low, model.high)[model.linear]
    for starts, count, steps in _STAGES:
        optima = descend(plain[:starts], count, _losses.Loss(), steps)
        plain = optima.constants
        if not data.loss.is_squared:  # other losses are flat or undefined far from the data, so least squares leads
            optima = descend(
                np.concatenate([constants[:starts], plain[: starts // 2]]), count, data.loss.compiled(), steps
            )
        constants = optima.constants
    if data.count <= count or time.perf_counter() > deadline:
        return optima
    best = descend(constants[:1], _MAX_ROWS, data.loss.compiled(), _LAST_STEPS)
    return Optima(*(np.concatenate([first, rest[1:]]) for first, rest in zip(best, optima, strict=True)))


def _in_order(optima: Optima, rows: Rows) -> Optima:
    """Of equal optima, such as those of cos(w*t), the one with fewer minus signs comes first."""
    ranks = np.maximum(optima.losses, _NO_LOSS * np.sum((rows.sqrt_weights * rows.y) ** 2))
    order = np.argsort(ranks * (1 + _EQUAL_LOSS * (optima.constants < 0).sum(1)), kind="stable")
    return Optima(*(part[order[np.isfinite(optima.losses[order])]] for part in optima))


def _starts(model: ParametricModel, rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """Numbers near 1, near the size or spread of a column or of y, near their inverses, or of any size at all."""
    table, shape = np.column_stack([rows.X[:, model.columns], rows.y]), (_STARTS, model.count)
    scales = np.concatenate([abs(table).mean(0), table.std(0)])
    scales = scales[(scales > 0) & (scales < np.inf)]
    kinds = (
        np.ones(shape),
        rng.choice([1, *scales], shape) ** rng.choice([-2, -1, -1, 1, 1, 1, 2], shape),
        10 ** rng.normal(0, 3, shape),
    )
    sizes = np.choose(rng.choice(3, shape, p=[0.4, 0.5, 0.1]), kinds) * np.exp(rng.normal(0, 1, shape))
    starts = sizes * rng.choice([1, -1], shape, p=[0.8, 0.2])
    starts[0] = 1
    low, high = model.low, model.high
    inside = np.where(low > -np.inf, low + sizes, high - sizes)
    inside = np.where(np.isfinite(high - low), low + rng.uniform(size=shape) * (high - low), inside)
    return np.where((low <= starts) & (starts <= high), starts, inside)
