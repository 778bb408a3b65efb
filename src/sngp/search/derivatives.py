"""A formula's derivatives by its free constants, and what rows can tell of those."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._program import Program
from ..formula import Formula
from ..formula.graph import free_constants, is_linear
from ..nodes import Constant

_STEP = 1e-8  # of a constant. One that enters linearly takes a whole step, which loses no digits.
#: The share of a derivative that may be rounding.
LINEAR_NOISE, _NOISE = 1e-12, 3e-7


class Determined(NamedTuple):
    #: R, for which RᵀR is the pseudo-inverse of JᵀJ. That product would lose half of the digits.
    root: np.ndarray
    #: For each constant, whether it can move without changing any row, if others move too.
    loose: np.ndarray


class Derivatives:
    """A formula's values, with their derivatives by each free constant in units of that constant."""

    def __init__(self, formula: Formula) -> None:
        nodes, free = formula.nodes, free_constants(formula.nodes)
        self.units = np.array([value or 1.0 for value in free.values()])
        self._steps = np.array([1 if is_linear(nodes, {position}) else _STEP for position in free])
        moved = zip(free, (formula.constants + self._steps * self.units).tolist(), strict=True)
        self._programs = [Program(nodes), *(Program((*nodes[:i], Constant(k), *nodes[i + 1 :])) for i, k in moved)]

    def __call__(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = np.array([program(X) for program in self._programs])
        slopes = values[1:]
        with np.errstate(all="ignore"):
            slopes -= values[0]
            slopes /= self._steps[:, None]
        slopes[~np.isfinite(slopes)] = 0
        return values[0], slopes

    @np.errstate(all="ignore")
    def determined(self, slopes: np.ndarray) -> Determined:
        """From the weighted derivatives: a row for each constant."""
        noises = np.where(self._steps == 1, LINEAR_NOISE, _NOISE)
        scales = np.nan_to_num(1 / (np.linalg.norm(slopes, axis=1) * noises), posinf=0)
        _, sizes, directions = np.linalg.svd(np.linalg.qr(np.nan_to_num(slopes.T * scales, posinf=0, neginf=0), "r"))
        root, rank = np.zeros_like(directions), np.sum(sizes > 1)
        root[:rank] = directions[:rank] * scales / sizes[:rank, None]
        free = abs(directions[rank:]) / noises
        return Determined(root, (free > 0.01 * free.max(1, keepdims=True, initial=0)).any(0))


def inverse(normal: np.ndarray) -> np.ndarray:
    """The pseudo-inverse of JᵀJ, whatever the scales of J's columns."""
    with np.errstate(all="ignore"):
        scales = np.sqrt(normal.diagonal())
        scales = np.outer(*[np.where((scales > 0) & (scales < np.inf), 1 / scales, 0)] * 2)
        return np.linalg.pinv(np.nan_to_num(normal * scales), 1e-13, hermitian=True) * scales
