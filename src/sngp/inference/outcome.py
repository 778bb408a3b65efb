"""What a fit found, as plain data. Text, plots and files are made from it, further up."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from ..formula import Formula
from .noise import Noise
from .uncertainty import Uncertainty

_LEAST_LOSS = 1e-300


class Entry(NamedTuple):
    """A formula of the front.

    Attributes
    ----------
    formula : Formula
    loss : float
        Its loss on the training rows, as `Result.loss` is the pick's.
    """

    formula: Formula
    loss: float


@dataclass(frozen=True)
class Rival:
    """A formula that the data cannot rule out.

    Attributes
    ----------
    formula : Formula
    loss : float
        Its loss on the training rows, as `Result.loss` is the pick's.
    weight : float
        Its probability among the formulas that the search met. The weights add up to 1.
    """

    formula: Formula
    loss: float
    weight: float


@dataclass(frozen=True)
class DerivedFigure:
    """What follows from a constant, such as a period, a half-life or a full width at half the height.

    Attributes
    ----------
    name : str
    value : float
        In the unit of the column that the block runs along.
    standard_error : float or None
    """

    name: str
    value: float
    standard_error: float | None


@dataclass(frozen=True)
class NamedConstant:
    """A number in the pick.

    Attributes
    ----------
    name : str or None
        Its name in the template; otherwise what it is, such as "centre" or "height_2". None for a fixed number.
    value : float
    standard_error : float or None
        None for a fixed number, and where the result has no uncertainty.
    unit : str or None
        Empty for a pure number; None if no units were given.
    derived : tuple of DerivedFigure
    """

    name: str | None
    value: float
    standard_error: float | None
    unit: str | None
    derived: tuple[DerivedFigure, ...] = ()


@dataclass(frozen=True)
class Holdout:
    """The pick's error on rows that neither the search nor the pick saw.

    Attributes
    ----------
    rows : int
    loss : float
        The loss that the user named, or else the mean squared error.
    error : float
        The root mean square error. It is NaN with the logistic loss, as is `r2`.
    r2 : float
    """

    rows: int
    loss: float
    error: float
    r2: float


@dataclass(frozen=True)
class Task:
    """What a checkpoint's search was given."""

    rows: int
    #: Of the target's values in those rows.
    checksum: int
    max_size: int
    operators: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Outcome:
    """The fields of `Result`, which documents them."""

    front: tuple[Entry, ...]
    pick: int
    algorithm: str
    stop_reason: str
    loss_name: str
    r2: float
    rows: int
    evaluations: int
    seconds: float
    history: tuple[tuple[int, float], ...]
    paper_size: int
    uncertainty: Uncertainty | None = None
    chi2: float | None = None
    constants: tuple[NamedConstant, ...] = ()
    notes: tuple[str, ...] = ()
    rivals: tuple[Rival, ...] = ()
    next_measurement: tuple[tuple[str, float], ...] = ()
    noise: tuple[str, ...] = ()
    outliers: tuple[int, ...] = ()
    holdout: Holdout | None = None
    noise_model: Noise = Noise()
    task: Task | None = None

    @property
    def formula(self) -> Formula:
        """The pick."""
        return self.front[self.pick].formula

    @property
    def loss(self) -> float:
        """The pick's loss on the training rows."""
        return self.front[self.pick].loss

    @property
    def scores(self) -> tuple[float, ...]:
        """For each formula of the front, how far the log of the loss fell for each node added to the one before."""
        logs = [math.log(max(entry.loss, _LEAST_LOSS)) for entry in self.front]
        sizes = [entry.formula.size for entry in self.front]
        return (0.0, *((logs[i - 1] - logs[i]) / (sizes[i] - sizes[i - 1]) for i in range(1, len(logs))))
