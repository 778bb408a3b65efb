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
    """The outcome of one run."""

    #: The best individual, as Formula takes it.
    nodes: tuple[Node, ...]
    #: Its sum of absolute errors.
    fitness: float
    #: Its size as the paper counts it: distinct nodes for SNGP, tree nodes for tree GP.
    size: int
    #: (fitness evaluations so far, best fitness) at the start and at each improvement.
    history: tuple[tuple[int, float], ...]
    #: Nodes evaluated, on some rows or on all.
    evaluations: int
    #: "budget", "max_time", "target" or "interrupted".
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
        """Run to the end of the budget, or for max_time if that comes first. Ctrl-C ends it with the best so far."""


def deadline_after(max_time: float | None) -> float:
    """The reading of time.perf_counter() at which a run that starts now is out of time."""
    return math.inf if max_time is None else time.perf_counter() + positive_number("max_time", max_time)
