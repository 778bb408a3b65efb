"""The work and the time of a fit that runs the search several times."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, replace

from ..inference.evidence import Candidate
from ..progress import Progress

_TO_CONCLUDE, _MOST_TO_CONCLUDE = 0.06, 2.0  # of the time, and in seconds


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

    @property
    def end(self) -> float:
        """When the searches stop, to leave time to conclude."""
        return self.deadline - self._to_conclude(self.deadline)

    @property
    def soon(self) -> float:
        """The time by which to conclude from what there is now, after an interrupt or for a checkpoint."""
        now = time.perf_counter()
        return min(now + self._to_conclude(now), self.deadline)

    def _to_conclude(self, end: float) -> float:
        return min(_TO_CONCLUDE * (end - self.started), _MOST_TO_CONCLUDE)

    @property
    def stop_reason(self) -> str:
        """Which limit ended a fit that nothing else did."""
        return "budget" if self.deadline == math.inf or self.work >= self.max_evals else "max_time"

    def progress(self, running: Progress, best: Candidate) -> Progress:
        """Of the whole fit, from that of the search that is running."""
        work = int(self.work + running.evaluations)
        fraction = min(replace(self, work=work).spent, 1)
        return Progress(time.perf_counter() - self.started, work, fraction, best.formula, best.fit.loss)
