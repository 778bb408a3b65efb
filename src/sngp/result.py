"""What a fit returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from .formula import Formula


class Entry(NamedTuple):
    """A formula of the front, with its loss on the training rows."""

    formula: Formula
    loss: float


@dataclass(frozen=True)
class Result:
    """A front of formulas from short to accurate, the pick among them, and how the search went."""

    front: tuple[Entry, ...]
    pick: int
    algorithm: str
    stop_reason: str
    r2: float
    rows: int
    evaluations: int
    seconds: float
    #: (work so far, best loss) at each improvement. For the paper's algorithms: (fitness evaluations, fitness).
    history: tuple[tuple[int, float], ...]
    #: The pick's size as the paper counts it: tree nodes for tree GP, otherwise distinct nodes.
    paper_size: int

    @property
    def formula(self) -> Formula:
        return self.front[self.pick].formula
