"""What a fit returns."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .checks import row_values
from .formula import Formula, inputs
from .search.uncertainty import Uncertainty


class Entry(NamedTuple):
    """A formula of the front, with its mean loss on the training rows."""

    formula: Formula
    loss: float


@dataclass(frozen=True, repr=False)
class Result:
    """A front of formulas from short to accurate, the pick among them, and how the search went."""

    #: By rising size and strictly falling loss.
    front: tuple[Entry, ...]
    #: The place of the pick in the front.
    pick: int
    algorithm: str
    #: "exact", "budget", "max_time", "target", "callback" or "interrupted"; "running" in a checkpoint.
    stop_reason: str
    #: The loss that the front lists. The paper's algorithms minimise "absolute".
    loss_name: str
    #: The pick's R² on the training rows.
    r2: float
    #: The rows fitted: those with a weight above zero.
    rows: int
    #: The work done, as max_evals counts it. For the paper's algorithms: nodes evaluated.
    evaluations: int
    seconds: float
    #: (work so far, lowest loss) at each improvement. For the paper's algorithms: (fitness evaluations, fitness).
    history: tuple[tuple[int, float], ...]
    #: The pick's size as the paper counts it: tree nodes for tree GP, otherwise distinct nodes.
    paper_size: int
    #: Of the pick. None for the paper's algorithms, the logistic loss, and where no rows are left to judge by.
    uncertainty: Uncertainty | None = None
    #: The pick's Σ((y - predicted)/sigma)², if sigma was given.
    chi2: float | None = None

    @property
    def formula(self) -> Formula:
        """The pick."""
        return self.front[self.pick].formula

    @property
    def loss(self) -> float:
        """The pick's mean loss on the training rows."""
        return self.front[self.pick].loss

    @property
    def scores(self) -> tuple[float, ...]:
        """For each formula of the front, how far the log of the loss fell for each node added to the one before."""
        logs = [math.log(max(entry.loss, 1e-300)) for entry in self.front]
        sizes = [entry.formula.size for entry in self.front]
        return (0.0, *((logs[i - 1] - logs[i]) / (sizes[i] - sizes[i - 1]) for i in range(1, len(logs))))

    def predict(self, X: Any, index: int | None = None) -> np.ndarray:
        """The values of the pick, or of the front's formula at this index."""
        return self.front[self.pick if index is None else index].formula(X)

    def interval(self, X: Any, level: float = 0.95, sigma: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Bounds that hold a new observation at each row with this probability, if the pick's form is right.

        `sigma` gives the new rows' own error bars; without it they are taken to be as noisy as the training rows.
        """
        if self.uncertainty is None:
            raise ValueError("this result has no uncertainty: that takes the default search and more rows than constants")
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, not {level!r}")
        formula, predicted = self.formula, self.formula(X)
        used = [formula.names.index(name) for name in formula.variables]
        bars = None if sigma is None else row_values("sigma", np.broadcast_to(sigma, len(predicted)), len(predicted))
        half = np.empty(len(predicted))
        for span, block in inputs.blocks(*inputs.select(X, formula.names, used)):
            table = np.zeros((len(block), max(used, default=0) + 1))
            table[:, used] = block
            half[span] = self.uncertainty.half_width(formula, table, level, None if bars is None else bars[span])
        return predicted - half, predicted + half

    def __repr__(self) -> str:
        return f"<Result {self.formula}; R² {self.r2:.6g}, stopped by {self.stop_reason}>"
