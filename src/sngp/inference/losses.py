"""The table of losses."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..checks import one_of
from ..operators import Operator
from . import _losses

#: A normal's deviation, in median absolute errors.
MEDIAN_TO_DEVIATION = 1.4826
_HUBER_THRESHOLD = 0.1  # of y's robust deviation


@dataclass(frozen=True)
class Loss:
    name: str
    #: The compiled loss, which gives the search and the optimiser a row's loss and its least-squares weight.
    kernel: type[_losses.Loss] = _losses.Loss
    arguments: tuple[Any, ...] = ()
    #: A row's deviance is this times the log of the mean loss.
    deviance_power: int = 1
    #: The mean loss of the noise, where the loss itself tells it.
    dispersion: float | None = None
    #: Whether it is meant for data with outliers.
    robust: bool = False

    @property
    def is_squared(self) -> bool:
        """But for the rows' weights."""
        return self.kernel is _losses.Loss

    @property
    def own(self) -> Operator | None:
        """A user's own loss, as an operator on y and the prediction."""
        return self.arguments[0] if self.kernel is _losses.Own else None

    @property
    def has_standard_errors(self) -> bool:
        """The largest error is no model of noise, and log-odds have no noise of their own."""
        return not (self.named("max") or self.named("logistic"))

    def named(self, name: str) -> bool:
        """Whether it is the built-in loss of this name."""
        return self.name == name and self.own is None

    def compiled(self) -> _losses.Loss:
        return self.kernel(*self.arguments)


LOSSES = {
    loss.name: loss
    for loss in (
        Loss("squared"),
        Loss("absolute", _losses.Absolute, deviance_power=2, robust=True),
        Loss("huber", _losses.Huber, robust=True),
        Loss("relative"),  # the dataset divides each error by y
        Loss("logistic", _losses.Logistic, dispersion=0.5),
        Loss("poisson", _losses.Poisson, dispersion=1.0),
        Loss(
            "max", deviance_power=2
        ),  # forms are sought by least squares, and their constants end on the least maximum
    )
}


def resolve(loss: str | Callable[..., Any], spread: Callable[[], float]) -> Loss:
    """The loss of a name or a function. `spread` gives y's robust deviation, by which some are scaled."""
    if isinstance(loss, str):
        found = LOSSES[one_of("loss", loss.lower(), tuple(LOSSES))]
        return replace(found, arguments=(_HUBER_THRESHOLD * spread(),)) if found.kernel is _losses.Huber else found
    if not callable(loss) and not hasattr(loss, "signature"):
        raise ValueError(f"loss must be a function of (y, predicted) or one of {', '.join(LOSSES)}, not {loss!r}")
    name = getattr(loss, "__name__", "own")
    return Loss(name, _losses.Own, (Operator(name, 2, function=loss), spread()))


def robust_deviation(errors: np.ndarray) -> float:
    """The deviation of normal errors about 0, which a minority of wild ones does not move."""
    return MEDIAN_TO_DEVIATION * float(np.median(np.abs(errors)))
