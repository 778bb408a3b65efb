"""Trials of a user's own operator or loss, so that a mistake shows before the search."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from ._program import Program
from .constraints.structure import checked_cost
from .inference.dataset import Dataset
from .nodes import Apply, Variable
from .operators import OPEN_NAMES, SPELLINGS, Operator

_TRIALS = np.concatenate([np.linspace(-0.97, 0.99, 16), -np.geomspace(1.1, 1e3, 16), np.geomspace(1e-3, 1e6, 32)])


def check_operator(operator: Operator) -> None:
    name = operator.name
    if not (isinstance(name, str) and name.isidentifier()):
        raise ValueError(f"an operator's name must be an identifier, not {name!r}: use Operator.of(function, 'name')")
    if name.lower() in SPELLINGS.keys() - OPEN_NAMES or name == "pi":
        raise ValueError(f"the name {name!r} is built in; give your operator another: Operator.of(function, 'name')")
    if operator.arity not in (1, 2):
        raise ValueError(f"the operator {name!r} must take one or two operands, not {operator.arity!r}")
    checked_cost(name, operator.cost)
    low, high = operator.domain
    first = np.linspace(low, high, len(_TRIALS)) if np.isfinite(high - low) else _TRIALS
    _try(operator, f"the operator {name!r}", np.array([first, np.roll(_TRIALS, 5)][: operator.arity]))


def check_loss(loss: Operator, data: Dataset) -> None:
    y, spread = np.sort(next(data.blocks(256)).y), data.spread()
    y = np.append(y[np.linspace(0, len(y) - 1, 15).astype(int)], y.mean())
    _try(loss, "the loss", np.array([y, y + spread * np.linspace(0.001, 0.1, len(y))]))
    stacked = data.loss.compiled().stacked
    shifts = spread * np.array([0.01, -0.01, 1, -1, 100, -100])[:, None]
    excess = np.array([stacked(one + shifts, one, np.ones(1))[0] for one in y[:, None]])
    if not (np.isfinite(excess[:, :2]).all(1) & (excess > 0).any(1)).any():
        raise ValueError("the loss must be least where predicted equals y, and not NaN near there")


def _try(operator: Operator, what: str, operands: np.ndarray) -> None:
    if callable(operator.function):
        function = partial(_called, operator.function, what)
    elif isinstance(operator.function, tuple) and hasattr(operator.function, "signature"):
        places = tuple(range(operator.arity))
        program = Program([*map(Variable, places), Apply(operator, places)])
        function = partial(_called, lambda *columns: program(np.column_stack(columns)), what)
    else:
        raise ValueError(f"{what} needs a function or a scipy.LowLevelCallable, not {operator.function!r}")
    whole = function(operands)
    if not np.isfinite(whole).any():
        raise ValueError(f"{what} gives only NaN or infinity on trial values")
    half = len(whole) // 2
    parts = np.concatenate([function(operands[:, :half][:, ::-1])[::-1], function(operands[:, half:])])
    if not np.allclose(whole, parts, rtol=1e-6, atol=0, equal_nan=True):
        raise ValueError(f"{what} must work row by row: its value for a row changes with the other rows, or by chance")


def _called(function: Callable[..., np.ndarray], what: str, operands: np.ndarray) -> np.ndarray:
    wanted = f"{what} must take {('one array', 'two arrays')[len(operands) - 1]} and give one real number a row"
    try:
        with np.errstate(all="ignore"):
            values = np.asarray(function(*operands.copy()))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{wanted}: {error}") from error
    except Exception as error:
        error.add_note(f"raised by {what} on trial values; where it is undefined it should give NaN")
        raise
    if values.shape != operands.shape[1:] or values.dtype.kind not in "fiub":
        raise ValueError(f"{wanted}; for {operands.shape[1]} rows it gave {values.dtype} of shape {values.shape}")
    return values.astype(float)
