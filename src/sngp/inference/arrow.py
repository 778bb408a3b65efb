"""Least squares where constants depend on a category's level, in time linear in the levels.

The normal matrix is an arrow. The category with the most constants has a small block for each level. The other
constants are its head, which is solved first, by the Schur complement.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .model import ParametricModel

#: An eigenvalue of a normal matrix with a unit diagonal that is below this is rounding.
NORMAL_TOLERANCE = 1e-13


class Arrow:
    """Where a model's constants stand in the arrow."""

    def __init__(self, model: ParametricModel) -> None:
        self.model, scopes = model, model.scopes
        sizes = np.diff(model.offsets)
        self.column = max({scope.column for scope in scopes.values()}, key=self._constants_of)
        #: The parameters in the blocks, and the others.
        self.inner = [which for which, scope in scopes.items() if scope.column == self.column]
        self.outer = [which for which in range(len(sizes)) if which not in self.inner]
        #: The places among the constants: for each level, those of its block; and those of the head.
        self.blocks = model.offsets[self.inner] + np.arange(sizes[self.inner[0]])[:, None]
        self.head = np.setdiff1d(np.arange(model.count), self.blocks)
        self.owners = np.repeat(np.arange(len(sizes)), sizes)

    def _constants_of(self, column: int) -> int:
        return sum(len(scope.values) for scope in self.model.scopes.values() if scope.column == column)

    def split(self, X: np.ndarray, jacobian: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's level, and its derivatives by the constants of that level's block and by those of the head."""
        places, owners = self.model.places(X), self.owners[self.head]
        head = jacobian[owners] * (places[owners] == self.head[:, None])
        return places[self.inner[0]] - self.blocks[0, 0], jacobian[self.inner], head


class Normal(NamedTuple):
    """The normal equations. The head's last row and column are the residuals'."""

    blocks: np.ndarray  # levels, inner, inner
    couplings: np.ndarray  # levels, inner, head + 1
    head: np.ndarray  # head + 1, head + 1

    @classmethod
    def of(cls, levels: np.ndarray, count: int, inner: np.ndarray, head: np.ndarray, residuals: np.ndarray) -> Normal:
        table = np.concatenate([inner, head, residuals[None]])
        sums, rest = level_products(levels, count, inner, table), table[len(inner) :]
        return cls(sums[:, :, : len(inner)], sums[:, :, len(inner) :], rest @ rest.T)

    @property
    def diagonals(self) -> tuple[np.ndarray, np.ndarray]:
        return self.blocks.diagonal(0, 1, 2), self.head.diagonal()[:-1]

    def scaled(self, inner: np.ndarray, head: np.ndarray) -> Normal:
        """For constants that are measured in these units. One with a unit of 0 does not move."""
        head = np.append(head, 1.0)
        return Normal(
            self.blocks * inner[:, :, None] * inner[:, None],
            self.couplings * inner[:, :, None] * head,
            self.head * np.outer(head, head),
        )

    def solved(self, ridge: float) -> Solution:
        """With so much added to the diagonal, which must be more than its rounding."""
        blocks = _with_ridge(self.blocks, ridge)
        followers = _solved(blocks, self.couplings)
        flat = self.couplings.reshape(-1, len(self.head))
        schur = self.head - flat.T @ followers.reshape(flat.shape)
        complement = _with_ridge(schur[:-1, :-1], ridge)
        try:
            head = np.linalg.solve(complement, schur[:-1, -1])
        except np.linalg.LinAlgError:
            head = np.zeros(len(complement))
        left = float(schur[-1, -1] - head @ schur[:-1, -1])
        return Solution(followers[:, :, -1] - followers[:, :, :-1] @ head, head, left, blocks, complement)


class Solution(NamedTuple):
    inner: np.ndarray
    head: np.ndarray
    #: The sum of squares that is left, with the ridge's part.
    left: float
    blocks: np.ndarray
    complement: np.ndarray

    @property
    def log_determinant(self) -> float:
        return float(np.linalg.slogdet(self.blocks)[1].sum() + np.linalg.slogdet(self.complement)[1])


def level_products(levels: np.ndarray, count: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For each level, the products of these rows with those, summed over its observations."""
    sums = np.empty((len(left), len(right), count))
    for i, row in enumerate(left):
        for j, product in enumerate(row * right):
            sums[i, j] = np.bincount(levels, product, count)
    return sums.transpose(2, 0, 1)


def unit_scales(diagonal: np.ndarray) -> np.ndarray:
    """The units that make a normal matrix's diagonal 1."""
    return np.where((diagonal > 0) & (diagonal < np.inf), diagonal, np.inf) ** -0.5


def _with_ridge(matrices: np.ndarray, ridge: float) -> np.ndarray:
    return matrices + ridge * np.eye(matrices.shape[-1])


def _solved(blocks: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Gauss-Jordan on all levels at once, where LAPACK would take a call for each. The blocks are positive definite."""
    size = blocks.shape[1]
    table = np.concatenate([blocks, sides], axis=2).transpose(1, 2, 0).copy()
    for pivot in range(size):
        row = table[pivot] / table[pivot, pivot]
        table -= table[:, pivot, None] * row
        table[pivot] = row
    return table[:, size:].transpose(2, 0, 1)
