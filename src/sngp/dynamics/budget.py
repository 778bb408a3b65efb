"""The work and the time that a fit may take."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass


@dataclass
class Budget:
    """Work is counted as the search counts it. Without a deadline, the clock decides nothing."""

    max_evals: float
    started: float
    deadline: float
    work: float = 0.0

    @property
    def spent(self) -> float:
        """The share of the work or of the time, whichever is more."""
        return max(self.work / self.max_evals, (time.perf_counter() - self.started) / (self.deadline - self.started))

    def until(self, share: float) -> tuple[float, float]:
        """The work that is left before this share is spent, and the time at which it is."""
        end = math.inf if self.deadline == math.inf else self.started + share * (self.deadline - self.started)
        return max(share * self.max_evals - self.work, 1), end
