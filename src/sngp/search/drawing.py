"""Which rows the search sees, and how much each stands for."""

from __future__ import annotations

import numpy as np

from ._extremes import extreme_rows
from .data import Data, Rows

_MAX_ROWS = 16_384
_MAX_CELLS = 4_000_000


def draw(data: Data, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers, and for each a factor on its share. A table too large to search whole is drawn in proportion to its
    weights, and its extreme rows are added: they decide where a formula must be defined."""
    width = data.X.shape[1]
    size = min(_MAX_ROWS, max(_MAX_CELLS // width, 256))
    if data.count <= size:
        return np.arange(data.count), np.ones(data.count)
    if data.weights is None and data.sigma is None:
        rows, factors = rng.choice(data.count, size, replace=False), np.ones(size)
    else:
        running = np.concatenate([block.shares for block in data.blocks()])
        np.cumsum(running, out=running)
        marks = (np.arange(size) + rng.random(size)) * (running[-1] / size)
        rows, hits = np.unique(np.minimum(np.searchsorted(running, marks), data.count - 1), return_counts=True)
        factors = hits * (running[-1] / size * len(rows) / data.count) / data.take(rows).shares
    if 2 * width > size:
        return rows, factors
    y = data.y if data.kept is None else data.y[data.kept]
    extremes = np.append(extreme_rows((block.X for block in data.blocks()), width), [y.argmin(), y.argmax()])
    return with_rows(rows, factors, extremes, data)


def with_rows(rows: np.ndarray, factors: np.ndarray, more: np.ndarray, data: Data) -> tuple[np.ndarray, np.ndarray]:
    """Add rows that were not drawn by chance. Each stands for itself alone."""
    more = np.setdiff1d(more, rows)
    return np.append(rows, more), np.append(factors, np.full(len(more), len(rows) / data.count))


def merged(rows: Rows) -> Rows:
    """Copies of a row are one observation with more weight, unless y has so few values that they come by chance."""
    values = len(np.unique(rows.y))
    if values == len(rows.y):
        return rows
    _, first, group = np.unique(
        np.column_stack([rows.X, rows.y]).copy("C").view(f"V{8 * (rows.X.shape[1] + 1)}").ravel(),
        return_index=True,
        return_inverse=True,
    )
    if len(first) == len(rows.y) or 2 * values < len(first):
        return rows
    return Rows(
        rows.X[first], rows.y[first], np.sqrt(np.bincount(group, rows.roots**2)), np.bincount(group, rows.shares)
    )
