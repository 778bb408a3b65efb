"""The rows on which formulas are sought and compared, and how much each stands for."""

from __future__ import annotations

import numpy as np

from ._extremes import extreme_rows
from .dataset import Dataset, Rows

_MAX_ROWS, _LEAST_ROWS = 16_384, 256
_MAX_CELLS = 4_000_000
_FEWEST_DISTINCT = 5  # fewer rows than these are levels of an experiment, each measured many times


class Subset:
    """All rows or, of a large table, some. They are shuffled, so the first few are as good as any."""

    def __init__(self, data: Dataset, rng: np.random.Generator, drawn: tuple[np.ndarray, np.ndarray] | None = None):
        #: Places among the data's rows, and for each a factor on its weight.
        self.drawn = places, factors = drawn or _draw(data, rng)
        whole = len(places) == data.count and np.array_equal(places, np.arange(data.count))
        rows = data.take(slice(None) if whole else places).weighted(factors)  # a slice is no copy
        if data.loss.dispersion is None:  # classes and counts repeat by chance
            rows = _merged(rows)
        self.rows = rows.take(rng.permutation(len(rows.y)))
        #: Whether the data have rows that the subset does not.
        self.partial = len(places) < data.count
        #: The data's distinct observations.
        self.population = round(data.count * len(rows.y) / len(places))

    def with_rows(self, more: np.ndarray, data: Dataset, rng: np.random.Generator) -> Subset:
        """With the rows at these places too; itself if it has them all."""
        drawn = _with_rows(*self.drawn, more, data)
        return self if len(drawn[0]) == len(self.drawn[0]) else Subset(data, rng, drawn)


def _draw(data: Dataset, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A table too large to search whole is drawn in proportion to its weights, and each class of two alike. Its extreme
    rows are added: they decide where a formula must be defined."""
    width, y = data.X.shape[1], data.of_kept(data.y)
    size = min(_MAX_ROWS, max(_MAX_CELLS // width, _LEAST_ROWS))
    if data.count <= size:
        return np.arange(data.count), np.ones(data.count)
    rate = float(y.mean()) if data.loss.named("logistic") else 0.0

    def odds(rows: Rows) -> np.ndarray:
        return rows.sample_weight * (rows.y / rate + (1 - rows.y) / (1 - rate) if 0 < rate < 1 else 1)

    if data.is_weighted or rate:
        running = np.concatenate([odds(block) for block in data.blocks()])
        np.cumsum(running, out=running)
        marks = (np.arange(size) + rng.random(size)) * (running[-1] / size)
        places, hits = np.unique(np.minimum(np.searchsorted(running, marks), data.count - 1), return_counts=True)
        factors = hits * (running[-1] / size * len(places) / data.count) / odds(data.take(places))
    else:
        places, factors = rng.choice(data.count, size, replace=False), np.ones(size)
    if 2 * width > size:
        return places, factors
    extremes = np.append(extreme_rows((block.X for block in data.blocks()), width), [y.argmin(), y.argmax()])
    return _with_rows(places, factors, extremes, data)


def _with_rows(
    places: np.ndarray, factors: np.ndarray, more: np.ndarray, data: Dataset
) -> tuple[np.ndarray, np.ndarray]:
    """Add rows that were not drawn by chance. Each stands for itself alone."""
    more = np.setdiff1d(more, places)
    return np.append(places, more), np.append(factors, np.full(len(more), len(places) / data.count))


def _merged(rows: Rows) -> Rows:
    """Copies of a row are one observation with more weight. Equal rows are no copies if they come by chance: where y
    has few values, or where it differs between rows with the same inputs and is stored with few digits."""
    values = np.unique(rows.y)
    if len(values) == len(rows.y):
        return rows
    _, first, group = np.unique(_keys(np.column_stack([rows.X, rows.y])), return_index=True, return_inverse=True)
    if not _FEWEST_DISTINCT <= len(first) < len(rows.y) or 2 * len(values) < len(first):
        return rows
    coarse = len(rows.y) * np.diff(values).min(initial=np.inf) > np.ptp(values) / len(values)
    if coarse and len(np.unique(_keys(rows.X[first]))) < len(first):
        return rows
    return rows.take(first)._replace(
        sqrt_weights=np.sqrt(np.bincount(group, rows.sqrt_weights**2)),
        sample_weight=np.bincount(group, rows.sample_weight),
    )


def _keys(table: np.ndarray) -> np.ndarray:
    """Each row as one value that can be sorted."""
    return np.ascontiguousarray(table).view(f"V{table.itemsize * table.shape[1]}").ravel()
