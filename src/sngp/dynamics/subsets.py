"""The best few subsets of a linear problem's columns, by a beam search."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..inference.evidence import constant_lengths
from ..inference.optimiser import triangle_of

_BEAM, _MOST_TERMS = 24, 10
_SHORTER = 5  # sizes
_INDEPENDENT = 1e-10  # the share of a column's square that the chosen ones must leave
_PATIENCE = 3  # further terms that gain nothing: some terms help only together


class Linear(NamedTuple):
    """The deviance of coefficients c is rows·log(|target - columns·c|² + floor)."""

    columns: np.ndarray
    target: np.ndarray
    rows: float
    floor: float


class Subset(NamedTuple):
    length: float
    chosen: tuple[int, ...]
    coefficients: np.ndarray


@np.errstate(all="ignore")
def beside(table: np.ndarray, others: np.ndarray) -> np.ndarray:
    """What other columns leave of the table's. Of one that they can stand for, but the last, that is 0."""
    directions, sizes, _ = np.linalg.svd(np.nan_to_num(others / np.linalg.norm(others, axis=0)), full_matrices=False)
    basis = directions[:, sizes**2 > _INDEPENDENT]
    left = table - basis @ (basis.T @ table)
    left[:, :-1] *= (np.sum(left**2, axis=0) > _INDEPENDENT * np.sum(table**2, axis=0))[:-1]
    return np.asarray(left)


@np.errstate(all="ignore")
def best_subsets(problem: Linear, lengths: np.ndarray, most: int) -> list[Subset]:
    """By their description lengths, to which each column adds its own of `lengths`; and then the best of each
    small size, which may win once its terms' own constants are fitted."""
    norms = np.linalg.norm(problem.columns, axis=0)
    usable = np.flatnonzero((norms > 0) & (norms < np.inf))
    table = triangle_of(np.column_stack([problem.columns[:, usable] / norms[usable], problem.target]))
    columns, target, lengths = table[:, :-1], table[:, -1], lengths[usable]
    beam, found, least, idle = np.empty((1, 0), int), list[Subset](), np.inf, 0
    for _ in range(min(_MOST_TERMS, len(usable), len(problem.target) // 2)):
        beam = _grown(beam, columns, target, lengths, problem)
        if not len(beam):
            break
        bases, triangles = np.linalg.qr(columns.T[beam].transpose(0, 2, 1))
        along = target @ bases
        coefficients = np.linalg.solve(triangles, along[..., None])[..., 0]
        squares = np.sum((target - (bases @ along[..., None])[..., 0]) ** 2, axis=1) + problem.floor
        stiffness = np.linalg.svd(triangles * coefficients[:, None], compute_uv=False)
        totals = problem.rows * np.log(squares) + lengths[beam].sum(axis=1)
        totals += constant_lengths(stiffness, problem.rows / squares[:, None]).sum(axis=1)
        for total, chosen, values in zip(totals.tolist(), usable[beam], coefficients, strict=True):
            found.append(Subset(total, tuple(chosen.tolist()), values / norms[chosen]))
        idle, least = (0, totals.min()) if totals.min() < least else (idle + 1, least)
        if idle >= _PATIENCE:
            break
    ranked = sorted((one for one in found if np.isfinite(one.length)), key=lambda one: one.length)
    shorter = {len(one.chosen): one for one in reversed(ranked[most:]) if len(one.chosen) < len(ranked[0].chosen)}
    return [*ranked[:most], *(shorter[size] for size in sorted(shorter)[:_SHORTER])]


def _grown(
    beam: np.ndarray, columns: np.ndarray, target: np.ndarray, lengths: np.ndarray, problem: Linear
) -> np.ndarray:
    """The best subsets that have one more column than one of the beam."""
    bases = np.linalg.qr(columns.T[beam].transpose(0, 2, 1))[0]
    residuals = target - (bases @ (target @ bases)[..., None])[..., 0]
    left = 1 - np.sum((columns.T @ bases) ** 2, axis=2)
    squares = np.sum(residuals**2, axis=1)[:, None] - (residuals @ columns) ** 2 / left
    scores = (
        problem.rows * np.log(np.maximum(squares, 0) + problem.floor) + lengths + lengths[beam].sum(axis=1)[:, None]
    )
    scores[~(left > _INDEPENDENT)] = np.inf
    grown: dict[tuple[int, ...], None] = {}
    parents = beam.tolist()
    for place in np.argsort(scores, axis=None).tolist():
        parent, column = divmod(place, len(lengths))
        if len(grown) == _BEAM or not scores[parent, column] < np.inf:
            break
        grown[tuple(sorted([*parents[parent], column]))] = None
    return np.array(list(grown), int)
