"""What every published algorithm offers, and what a run of one gives back."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from ..checks import positive_number
from ..nodes import Node


@dataclass(frozen=True)
class Run:
    """The outcome of one run.

    Attributes
    ----------
    nodes : tuple of Node
        The best individual, as Formula takes it.
    fitness : float
        Its sum of absolute errors.
    size : int
        Its size as the paper counts it: distinct nodes for SNGP, tree nodes for tree GP.
    history : tuple of (int, float)
        The fitness evaluations so far and the best fitness, at the start and at each improvement.
    evaluations : int
        Nodes evaluated, on some rows or on all.
    stop_reason : str
        "budget", "max_time", "target" or "interrupted".
    """

    nodes: tuple[Node, ...]
    fitness: float
    size: int
    history: tuple[tuple[int, float], ...]
    evaluations: int
    stop_reason: str


@runtime_checkable
class Algorithm(Protocol):
    """A frozen configuration with a name."""

    @property
    def name(self) -> str:
        """Its label in results and studies."""

    def run(
        self, X: Any, y: Any, sample_weight: Any = None, *, max_time: float | None = None, random_state: Any = None
    ) -> Run:
        """Run to the end of the budget, or for max_time if that comes first. Ctrl-C ends it with the best so far.

        Parameters
        ----------
        X : array
            A table of numbers.
        y : array
            One number for each row.
        sample_weight : array, optional
            How much each row counts.
        max_time : float, optional
            Seconds for the run.
        random_state : int, SeedSequence, Generator or RandomState, optional
            A seed.
        """


def deadline_after(max_time: float | None) -> float:
    """The reading of time.perf_counter() at which a run that starts now is out of time."""
    return math.inf if max_time is None else time.perf_counter() + positive_number("max_time", max_time)
