"""A template's constants without starting values: many starts descend at once, and the best go on."""

from __future__ import annotations

import time
from collections.abc import Sequence

import numpy as np

from ..search.data import Data, Loss, Rows
from ..search.derivatives import LINEAR_NOISE
from .templates import Template

_STARTS = 2000
#: The starts that go on, the rows that they see and the most steps that they take.
_STAGES = ((_STARTS, 48, 0), (200, 48, 8), (24, 256, 40), (4, 4096, 200))
_MAX_ROWS = 200_000


def solutions(template: Template, data: Data, seed: int, deadline: float) -> np.ndarray:
    """Rows of constants, the best first: a few local optima with a finite loss."""
    with np.errstate(all="ignore"):
        constants = _starts(template, random_rows(data, seed, 256), np.random.default_rng(seed))
        plain, squared = constants.copy(), Loss("squared", data.loss.spread)
        plain[:, template.linear] = np.clip(0, template.low, template.high)[template.linear]
        for starts, count, steps in _STAGES:
            rows = random_rows(data, seed, max(count, 4 * len(template.constants)))
            plain = _Descent(template, rows, squared, deadline).run(plain[:starts], steps)
            if data.loss.is_squared:
                constants = plain
            else:  # other losses are flat or undefined far from the data, so least squares leads the way
                pool = np.concatenate([constants[:starts], plain[: starts // 2]])
                constants = _Descent(template, rows, data.loss, deadline).run(pool, steps)
        if data.count > len(rows.y) and time.perf_counter() < deadline:
            best = _Descent(template, random_rows(data, seed, _MAX_ROWS), data.loss, deadline).run(constants[:1], 20)
            return np.concatenate([best, constants[1:]])
    return constants


def random_rows(data: Data, seed: int, count: int) -> Rows:
    return data.take(np.random.default_rng(seed).choice(data.count, min(count, data.count), replace=False))


def _starts(template: Template, rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """Numbers near 1, near the size or spread of a column or of y, near their inverses, or of any size at all."""
    table, shape = np.column_stack([rows.X[:, template.columns], rows.y]), (_STARTS, len(template.constants))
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
    low, high = template.low, template.high
    inside = np.where(low > -np.inf, low + sizes, high - sizes)
    inside = np.where(np.isfinite(high - low), low + rng.uniform(size=shape) * (high - low), inside)
    return np.where((low <= starts) & (starts <= high), starts, inside)


class _Descent:
    """Levenberg-Marquardt within bounds. After each step the linear constants are solved for anew."""

    def __init__(self, template: Template, rows: Rows, loss: Loss, deadline: float) -> None:
        self.template, self.rows = template, rows._replace(X=rows.X[:, template.columns])
        self.loss, self.deadline = loss.compiled(), deadline
        self.squared = loss.is_squared

    def run(self, constants: np.ndarray, steps: int) -> np.ndarray:
        linear, everything = self.template.linear, range(constants.shape[1])
        constants, damping = constants.copy(), np.full(len(constants), 1e-2)
        losses = self._weighed(constants)[0]
        for step in range(steps + 1):
            moving = np.flatnonzero(damping < 1e8)
            if not len(moving) or (step and time.perf_counter() > self.deadline):
                break
            trial = self._stepped(constants[moving], everything, damping[moving] + 1e-13) if step else constants
            trial = self._stepped(trial, linear, damping[moving] * (not self.squared))
            tried = self._weighed(trial)[0]
            better, settled = tried < losses[moving], abs(tried - losses[moving]) <= 1e-13 * tried
            damping[moving] *= np.where(settled, np.inf, np.where(better, 0.2, 8)) if step else 1
            constants[moving[better]], losses[moving[better]] = trial[better], tried[better]
        # Of equal optima, such as those of cos(w*t), the one with fewer minus signs comes first.
        ranks = np.maximum(losses, 1e-24 * np.sum((self.rows.roots * self.rows.y) ** 2))
        order = np.argsort(ranks * (1 + 1e-7 * (constants < 0).sum(1)), kind="stable")
        return constants[order[np.isfinite(losses[order])]]

    def _weighed(self, constants: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The losses, and for each row the weighted residuals, their weights and the predictions."""
        X, y, roots, _ = self.rows
        predicted = self.template(X, constants)
        losses, residuals, weights = self.loss.stacked(predicted, y, roots)
        return np.where(np.isfinite(losses), losses, np.inf), residuals, weights, predicted

    def _stepped(self, constants: np.ndarray, which: Sequence[int], damping: np.ndarray) -> np.ndarray:
        if not which:
            return constants
        template, (_, residuals, weights, predicted) = self.template, self._weighed(constants)
        shifts = np.where(constants == 0, 1, constants) * 1e-7
        shifts[:, template.linear] *= 1e7
        directions = np.eye(constants.shape[1])[list(which)]
        slopes = np.stack([template(self.rows.X, constants + shifts * one) - predicted for one in directions], axis=1)
        slopes = np.nan_to_num(slopes * weights[:, None], posinf=0, neginf=0)
        norms = np.linalg.norm(slopes, axis=2)
        scales = np.where((norms > 0) & (norms < np.inf), 1 / norms, 0)
        slopes *= scales[:, :, None]
        residuals = np.nan_to_num(residuals, posinf=0, neginf=0)[:, :, None]
        push = (slopes @ residuals)[:, :, 0] * np.sign(shifts[:, which])
        ends = np.where(push > 0, template.high[which], template.low[which])
        scales *= constants[:, which] != ends  # a constant that presses on its bound stays there
        slopes *= scales[:, :, None] > 0
        left, sizes, right = np.linalg.svd(slopes.swapaxes(1, 2), full_matrices=False)
        gains = np.where(sizes > LINEAR_NOISE, sizes / (sizes**2 + damping[:, None]), 0)
        moves = (gains[:, None] * (residuals.swapaxes(1, 2) @ left) @ right)[:, 0] * scales
        return np.clip(constants + np.nan_to_num(moves @ directions * shifts), template.low, template.high)
