"""What a fit returns."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from . import display, records, storage
from .checks import error_bars, positive_number, whole_number
from .extras import require
from .formula import Formula, graph, inputs
from .search.uncertainty import Uncertainty


class Entry(NamedTuple):
    """A formula of the front, with its mean loss on the training rows."""

    formula: Formula
    loss: float


@dataclass(frozen=True)
class NamedConstant:
    """A number in the pick."""

    #: Its name in the template, if there was one.
    name: str | None
    value: float
    #: None for a fixed number, and where the result has no uncertainty.
    standard_error: float | None
    #: Empty for a pure number; None if no units were given.
    unit: str | None


@dataclass(frozen=True, repr=False)
class Result:
    """A front of formulas from short to accurate, the pick among them, and how the search went."""

    #: By rising size and strictly falling loss.
    front: tuple[Entry, ...]
    #: The place of the pick in the front.
    pick: int
    algorithm: str
    #: "exact", "budget", "max_time", "target", "callback", "interrupted" or "converged"; "running" in a checkpoint.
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
    #: With a template or units: the pick's free constants, and then its fixed numbers that carry units.
    constants: tuple[NamedConstant, ...] = ()
    #: What the user should know, such as that a guess was left out.
    notes: tuple[str, ...] = ()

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

    def formula_at(self, index: int | None = None) -> Formula:
        """The front's formula at this index, or the pick."""
        count = len(self.front)
        return self.front[self.pick if index is None else whole_number("index", index, -count, count - 1)].formula

    def predict(self, X: Any, index: int | None = None) -> np.ndarray:
        """The values of the pick, or of the front's formula at this index."""
        return self.formula_at(index)(X)

    def interval(self, X: Any, level: float = 0.95, sigma: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Bounds that hold a new observation at each row with this probability, if the pick's form is right.

        `sigma` gives the new rows' own error bars; without it they are taken to be as noisy as the training rows.
        """
        if self.uncertainty is None:
            raise ValueError(
                "this result has no uncertainty: that takes the default search, more rows than constants, "
                "and another loss than the logistic"
            )
        if positive_number("level", level) >= 1:
            raise ValueError(f"level must lie between 0 and 1, not {level!r}")
        formula, predicted = self.formula, self.formula(X)
        used = graph.columns(formula.nodes)
        bars = None if sigma is None else _error_bars(sigma, len(predicted))
        half = np.empty(len(predicted))
        for span, block in inputs.blocks(*inputs.select(X, formula.names, used)):
            table = np.zeros((len(block), max(used, default=0) + 1))
            table[:, used] = block
            half[span] = self.uncertainty.half_width(formula, table, level, None if bars is None else bars[span])
        return predicted - half, predicted + half

    def to_frame(self) -> Any:
        """The front as a pandas frame, with PySR's columns complexity, loss, score and equation, and with pick."""
        pandas = require("pandas", "frames")
        rows = [
            (formula.size, loss, score, str(formula), index == self.pick)
            for index, ((formula, loss), score) in enumerate(zip(self.front, self.scores, strict=True))
        ]
        return pandas.DataFrame(rows, columns=["complexity", "loss", "score", "equation", "pick"])

    def plot(
        self, X: Any = None, y: Any = None, *, path: str | os.PathLike[str] | None = None, target: str | None = None
    ) -> Any:
        """A Matplotlib figure of the front and the pick's graph; given rows, also of its fit and its residuals.

        With `path` the figure is saved and not shown. `target` is y's name on the axes.
        """
        from . import plots

        return plots.figure(self, X, y, path, target)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain JSON values. It holds no training rows."""
        front = [{"nodes": formula.to_dict()["nodes"], "loss": records.encode(loss)} for formula, loss in self.front]
        return records.encode(self, names=list(self.formula.names), front=front)

    @classmethod
    def from_dict(cls, payload: object) -> Result:
        """The inverse of ``to_dict``. Anything else raises ValueError."""
        try:
            result = records.decode(cls, payload, "the payload", front=_decoded_front(payload))
            _check_consistent(result)
        except ValueError as error:
            raise ValueError(f"the saved result is damaged: {error}") from None
        return result

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result to a JSON file, atomically."""
        storage.write(path, "result", self.to_dict())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Result:
        """Read a saved result or a checkpoint."""
        return storage.load(path, {"result": cls.from_dict})

    def __str__(self) -> str:
        return display.text(self)

    def __repr__(self) -> str:
        return f"<Result {self.formula}; {display.quality(self)}, stopped by {self.stop_reason}>"

    def _repr_latex_(self) -> str:
        return display.latex(self)


def _error_bars(sigma: Any, rows: int) -> np.ndarray:
    bars = error_bars(sigma, rows)
    if (bars < 0).any():
        raise ValueError(f"sigma is negative in row {bars.argmin()}")
    return bars.astype(float)  # a narrow type could overflow when squared


def _decoded_front(payload: object) -> tuple[Entry, ...]:
    match payload:
        case {"names": names, "front": list(front)} if all(isinstance(entry, dict) for entry in front):
            return tuple(
                Entry(Formula.from_dict(entry | {"names": names}), records.decode(float, entry.get("loss"), "loss"))
                for entry in front
            )
    raise ValueError("it needs names and a front")


def _check_consistent(result: Result) -> None:
    if result.pick >= len(result.front):
        raise ValueError("its pick is not in its front")
    if not all(a.formula.size < b.formula.size and a.loss >= b.loss for a, b in pairwise(result.front)):
        raise ValueError("its front is out of order")
    labels = [text or "" for constant in result.constants for text in (constant.name, constant.unit)]
    if not "".join([result.algorithm, result.stop_reason, result.loss_name, *labels, *result.notes]).isprintable():
        raise ValueError("it has control characters in a name")
    if (known := result.uncertainty) is not None:
        lengths = set(map(len, (known.standard_errors, known.covariance_root, *known.covariance_root)))
        if lengths != {len(result.formula.constants)} or known.degrees_of_freedom < 1 or known.noise < 0:
            raise ValueError("its uncertainty does not belong to its pick")
