"""The optimiser: Levenberg-Marquardt within bounds, from many starts at once."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import numpy as np

from ..formula import Formula
from . import _losses
from .arrow import NORMAL_TOLERANCE, Arrow, Normal, unit_scales
from .dataset import Rows
from .model import ParametricModel, units_of

#: Gives the rows anew for each pass over them.
Blocks = Callable[[], Iterable[Rows]]

#: A direction in which the derivatives, scaled to length 1, come to less than this is rounding.
RANK_TOLERANCE = 1e-12
_FAR_DAMPING, _NEAR_DAMPING = 1e-2, 1e-9  # at the start, for random constants and for fitted ones
_LEAST_DAMPING, _LEAST_AFTER_FAILURE, _HOPELESS_DAMPING = 1e-24, 1e-13, 1e8
_AFTER_SUCCESS, _AFTER_FAILURE = 0.1, 8  # factors on the damping
_MINIMAX_EXPONENTS = (4, 16, 64, 256, 1024, 4096)  # the last leaves the largest error within 0.1% of its least
_MINIMAX_STEPS, _MINIMAX_TOLERANCE = 15, 0.03
_MINIMAX_EXCHANGES = 4  # the most times that one power is minimised
_STRETCHES = 256  # of a block of rows, each of which gives the working set one


class Model(Protocol):
    """What the optimiser asks of a model. Its constants come as they do for a `ParametricModel`, which is one."""

    #: The bounds, with an entry for each constant.
    low: np.ndarray
    high: np.ndarray

    def values(self, X: np.ndarray, constants: np.ndarray) -> np.ndarray: ...

    def jacobian(self, X: np.ndarray, constants: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


class Optima(NamedTuple):
    """For each start."""

    constants: np.ndarray
    #: Summed over the rows; infinite where a prediction is not finite.
    losses: np.ndarray
    #: False if the steps or the time ran out first.
    converged: np.ndarray


@np.errstate(all="ignore")
def minimise(
    model: Model,
    blocks: Blocks,
    loss: _losses.Loss,
    starts: np.ndarray,
    steps: int,
    tolerance: float = 1e-13,
    deadline: float = math.inf,
    from_afar: bool = False,
    first_damping: float = _NEAR_DAMPING,
) -> Optima:
    """Descend from each row of `starts`, until a step promises less than `tolerance` of the loss.

    `from_afar` is for random starts. The steps begin short, and the linear constants are solved for after each.
    Other starts take `first_damping`.
    """
    constants, count = np.array(starts, float), len(model.low)
    problem, linear = _Problem(model, blocks, loss), list[int]()
    if isinstance(model, ParametricModel):  # a formula shows more of its structure
        problem = _ArrowProblem(Arrow(model), blocks, loss) if model.scopes else problem
        linear = model.linear if from_afar else []
    damping = np.full(len(constants), _FAR_DAMPING if from_afar else first_damping)
    converged = np.full(len(constants), not count)
    losses = problem.losses(constants) if from_afar or not (steps and count) else np.full(len(constants), np.inf)
    for step in range(-from_afar, steps):
        moving = np.flatnonzero(~converged)
        if not len(moving) or (step > 0 and time.perf_counter() > deadline):
            break
        trial = constants[moving]
        if step >= 0:
            trial, losses[moving], promise = problem.step(trial, list(range(count)), damping[moving])
            converged[moving] = ~(promise > tolerance * losses[moving]) & (losses[moving] < np.inf)
            if converged.all():
                break
        if linear:  # for the squared loss alone that solution is exact, and needs no damping
            trial = problem.step(trial, linear, damping[moving] * (type(loss) is not _losses.Loss))[0]
        tried = problem.losses(trial)
        better = tried < losses[moving]
        converged[moving] |= (step >= 0) & (abs(tried - losses[moving]) <= tolerance * tried) & (tried < np.inf)
        constants[moving[better]], losses[moving[better]] = trial[better], tried[better]
        if step >= 0:
            damping[moving[better]] = np.maximum(_AFTER_SUCCESS * damping[moving[better]], _LEAST_DAMPING)
            damping[moving[~better]] = np.maximum(_AFTER_FAILURE * damping[moving[~better]], _LEAST_AFTER_FAILURE)
        converged |= damping > _HOPELESS_DAMPING
    return Optima(constants, losses, converged)


def refitted(
    model: ParametricModel, blocks: Blocks, loss: _losses.Loss, steps: int, tolerance: float, deadline: float = math.inf
) -> Formula:
    """The model's formula, with its constants moved from where they are to the optimum nearby."""
    optima = minimise(model, blocks, loss, model.constants, steps, tolerance, deadline)
    return model.formula.with_constants(optima.constants[0])


def minimax(model: ParametricModel, blocks: Blocks, deadline: float = math.inf) -> Formula:
    """The model's formula with the least largest error, which is the limit of ever higher powers of the errors.

    Few rows decide that error, so each power is minimised on a working set. Rows that turn out worse join it, and the
    power is then minimised again.
    """
    constants = model.constants
    scale, rows = _telling_rows(model, constants, blocks, -math.inf)
    for exponent in _MINIMAX_EXPONENTS:
        for _ in range(_MINIMAX_EXCHANGES):
            if not 0 < scale < math.inf or time.perf_counter() > deadline:
                return model.formula.with_constants(constants[0])
            loss, working = _losses.Power(exponent, scale), [_joined(rows)]
            trial = minimise(
                model, working.copy, loss, constants, _MINIMAX_STEPS, _MINIMAX_TOLERANCE, deadline
            ).constants
            # A power of the errors cannot tell apart those within 1/exponent of each other.
            bearable = _errors(model, trial, working[0]).max() * (1 + 1 / exponent)
            error, worse = _telling_rows(model, trial, blocks, bearable)
            rows += worse
            if error < scale:
                constants, scale = trial, error
            if not worse:
                break
    return model.formula.with_constants(constants[0])


def _errors(model: ParametricModel, constants: np.ndarray, rows: Rows) -> np.ndarray:
    errors = np.ravel(abs(model.values(rows.X, constants) - rows.y) * rows.sqrt_weights)
    return np.where(np.isnan(errors), np.inf, errors)


def _telling_rows(
    model: ParametricModel, constants: np.ndarray, blocks: Blocks, above: float
) -> tuple[float, list[Rows]]:
    """The largest error. And of the rows whose error is above a level, the worst of each of some stretches."""
    largest, found = 0.0, []
    for rows in blocks():
        errors = _errors(model, constants, rows)
        largest = max(largest, float(errors.max()))
        if len(places := np.flatnonzero(errors > above)):
            length = math.ceil(len(places) / _STRETCHES)
            stretches = np.pad(places, (0, -len(places) % length), "edge").reshape(-1, length)
            found.append(rows.take(stretches[np.arange(len(stretches)), errors[stretches].argmax(axis=1)]))
    return largest, found


def _joined(blocks: list[Rows]) -> Rows:
    return Rows(*map(np.concatenate, zip(*blocks, strict=True)))


def triangle_of(matrices: np.ndarray) -> np.ndarray:
    """R of the QR decomposition."""
    return np.asarray(np.linalg.qr(matrices, "r"))


class _Problem:
    def __init__(self, model: Model, blocks: Blocks, loss: _losses.Loss) -> None:
        self.model, self.blocks, self.loss = model, blocks, loss

    def losses(self, constants: np.ndarray) -> np.ndarray:
        total = np.zeros(len(constants))
        for X, y, sqrt_weights, *_ in self.blocks():
            total += self.loss.stacked(self.model.values(X, constants[:, None]), y, sqrt_weights)[0]
        return np.where(np.isfinite(total), total, np.inf)

    def step(self, constants: np.ndarray, which: list[int], damping: np.ndarray) -> tuple[np.ndarray, ...]:
        """The constants after a damped step of some of them, the losses before it, and the most that a step gains."""
        low, high, own = self.model.low[which], self.model.high[which], constants[:, which]
        units = np.abs(units_of(own))
        losses, triangle = self._linearised(constants, which, units)
        slopes, residuals = triangle[:, :, :-1], triangle[:, None, :, -1]
        lengths = np.linalg.norm(slopes, axis=1)
        scales = np.where((lengths > 0) & (lengths < np.inf), 1 / lengths, 0)
        scales *= own != np.where((residuals @ slopes)[:, 0] > 0, high, low)  # one that presses on its bound stays
        left, sizes, right = np.linalg.svd(slopes * scales[:, None], full_matrices=False)
        along = (residuals @ left)[:, 0] * (sizes > RANK_TOLERANCE)
        moves = (np.nan_to_num(along * sizes / (sizes**2 + damping[:, None]))[:, None] @ right)[:, 0]
        moved = constants.copy()
        moved[:, which] = np.clip(np.nan_to_num(own + moves * scales * units), low, high)
        return moved, losses, np.sum(along**2, axis=1)

    def _linearised(self, constants: np.ndarray, which: list[int], units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The losses, and R of the QR decomposition of the weighted derivatives with the residuals beside them. It
        stands for all the rows, and keeps the digits that JᵀJ would lose."""
        total, triangle = np.zeros(len(constants)), np.empty(0)
        for X, y, sqrt_weights, *_ in self.blocks():
            predicted, jacobian = self.model.jacobian(X, constants[:, None])
            losses, residuals, weights = self.loss.stacked(predicted, y, sqrt_weights)
            table = np.concatenate([jacobian[which] * units.T[:, :, None] * weights, residuals[None]])
            table[~np.isfinite(table)] = 0
            part = triangle_of(table.transpose(1, 2, 0))
            triangle = triangle_of(np.hstack([triangle, part])) if triangle.size else part
            total += losses
        return np.where(np.isfinite(total), total, np.inf), np.nan_to_num(triangle, posinf=0, neginf=0)


class _ArrowProblem(_Problem):
    """The same step where constants depend on a level."""

    def __init__(self, arrow: Arrow, blocks: Blocks, loss: _losses.Loss) -> None:
        super().__init__(arrow.model, blocks, loss)
        self.arrow = arrow

    def step(self, constants: np.ndarray, which: list[int], damping: np.ndarray) -> tuple[np.ndarray, ...]:
        chosen = np.zeros(constants.shape[1], bool)
        chosen[which] = True
        steps = [self._step(own, chosen, one) for own, one in zip(constants, damping.tolist(), strict=True)]
        return tuple(map(np.array, zip(*steps, strict=True)))

    def _step(self, own: np.ndarray, chosen: np.ndarray, damping: float) -> tuple[np.ndarray, float, float]:
        model, arrow = self.model, self.arrow
        total, normal = self._normal(own)
        if not all(np.isfinite(part).all() for part in (total, *normal)):
            return own, total if total < math.inf else math.inf, 0.0
        gradient, diagonal, moves = np.zeros((3, len(own)))
        gradient[arrow.blocks], gradient[arrow.head] = normal.couplings[:, :, -1], normal.head[:-1, -1]
        diagonal[arrow.blocks], diagonal[arrow.head] = normal.diagonals
        scales = unit_scales(diagonal) * chosen * (own != np.where(gradient > 0, model.high, model.low))
        normal = normal.scaled(scales[arrow.blocks], scales[arrow.head])
        solution = normal.solved(max(damping, NORMAL_TOLERANCE))
        moves[arrow.blocks], moves[arrow.head] = solution.inner, solution.head
        promise = (normal.head[-1, -1] - solution.left) * (1 + damping)
        return np.clip(np.nan_to_num(own + moves * scales), model.low, model.high), total, promise

    def _normal(self, constants: np.ndarray) -> tuple[float, Normal]:
        total, sums = 0.0, None
        for X, y, sqrt_weights, *_ in self.blocks():
            predicted, jacobian = self.model.jacobian(X, constants[None])
            loss, residuals, weights = self.loss.rows(predicted, y, sqrt_weights)
            levels, inner, head = self.arrow.split(X, jacobian * weights)
            part = Normal.of(levels, len(self.arrow.blocks), inner, head, residuals)
            total, sums = total + loss, part if sums is None else Normal(*map(np.add, sums, part))
        assert sums is not None
        return total, sums
