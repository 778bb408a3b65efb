"""A study's figure: for each problem, how the best fitness fell and how it is spread over the runs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..canvas import canvas, literal

if TYPE_CHECKING:
    from .results import Cell

_LINEAR_BELOW = 0.01  # exact solutions have a fitness of 0, or nearly


def figure(problems: Mapping[str, Sequence[Cell]], path: str | os.PathLike[str] | None) -> Any:
    labels = list(dict.fromkeys(cell.algorithm for cells in problems.values() for cell in cells))
    with canvas(path, len(problems), 2, figsize=(12, 3.5 * len(problems))) as (drawing, axes):
        for (problem, cells), (left, right) in zip(problems.items(), axes, strict=True):
            _panels(left, right, literal(problem), cells, labels)
    return drawing


def _panels(left: Any, right: Any, problem: str, cells: Sequence[Cell], labels: list[str]) -> None:
    for position, cell in enumerate(cells):
        colour = f"C{labels.index(cell.algorithm)}"  # the dots beside the curves are their legend
        if cell.trials[0].history:
            left.step(*convergence(cell), where="post", color=colour)
        values = cell.values()
        heights = np.linspace(-0.3, 0.3, len(values) + 2)[1:-1] - position
        right.scatter(values, heights, s=12, color=colour, alpha=0.6)
        right.vlines(np.median(values), -position - 0.4, -position + 0.4, color="black")
    left.set(title=f"{problem}: convergence", xlabel="fitness evaluations", ylabel="median best fitness")
    left.set_yscale("symlog", linthresh=_LINEAR_BELOW)
    right.set(title=f"{problem}: each run, and the median", xlabel="best fitness")
    right.set_yticks(-np.arange(len(cells)), [literal(cell.algorithm) for cell in cells])


def convergence(cell: Cell) -> tuple[np.ndarray, np.ndarray]:
    """Counts of fitness evaluations up to the last improvement, and the median of the runs' best fitness at each."""
    histories = [np.array(trial.history) for trial in cell.trials]
    counts = np.linspace(max(history[0, 0] for history in histories), max(history[-1, 0] for history in histories), 200)
    best = [history[np.searchsorted(history[:, 0], counts, "right") - 1, 1] for history in histories]
    return counts, np.median(best, axis=0)
