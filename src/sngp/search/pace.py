"""What the search still has to gain, by the residuals of its best model. That decides how long it goes on, and how."""

from __future__ import annotations

from .._program import Program
from ..inference.correlation import looks_like_noise
from .state import Search, excess

_ROWS = 512


class Pace:
    """Every rule counts work, so a seed still fixes the result."""

    def __init__(self, search: Search) -> None:
        self.search, self.tuning = search, search.problem.rules.tuning
        self._tested: object = None
        self._is_noise = False

    @property
    def peeling_share(self) -> float:
        """Layers hide the rest of a law. They are no use in noise, or while a table without a law gains by terms."""
        search, tuning = self.search, self.tuning
        if search.work < tuning.peeling_delay or not search.front or search.likelihood.data.loss.dispersion:
            return 0.0
        is_lawlike = min(entry.loss for entry in search.front.values()) < tuning.lawlike_loss
        may_pay = (is_lawlike or search.is_stalled) and not self.leaves_noise
        return tuning.peeling if may_pay else tuning.idle_peeling

    @property
    def has_settled(self) -> bool:
        """The best model leaves noise, and has stood for a time. One with more parts is likelier to imitate a law."""
        search, tuning = self.search, self.tuning
        waited = search.work - tuning.settling_growth * search.gained_at - tuning.least_settling
        if waited < 0 or not search.front or search.exact_at <= search.work:
            return False
        return waited > tuning.settling_work * excess(search.written(search.ranked()[0])) ** 2 and self.leaves_noise

    @property
    def leaves_noise(self) -> bool:
        """Tested anew after each gain, and under new weights."""
        search = self.search
        if self._tested != (now := (search.gained_at, search.problem.sample)):
            X, y, sqrt_weights, *_ = search.likelihood.rows.take(slice(_ROWS))
            residuals = (y - Program(search.written(search.ranked()[0]))(X)) * sqrt_weights
            self._tested, self._is_noise = now, looks_like_noise(residuals, X)
        return self._is_noise and search.likelihood.data.loss.dispersion is None
