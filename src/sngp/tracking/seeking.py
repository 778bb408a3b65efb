"""One update's share of the default search."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..formula import Formula
from ..inference.dataset import Dataset
from ..inference.refinement import refine
from ..search import hybrid
from ..search.audit import Audit
from ..search.proposer import SearchProposer
from ..search.rules import Rules

_CARRIED = 4


class Seeker(NamedTuple):
    names: tuple[str, ...]
    rules: Rules
    seed: int
    max_evals: float
    deadline: float

    def __call__(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, guesses: Iterable[Formula]
    ) -> tuple[Formula, tuple[Formula, ...]]:
        """The likeliest formula, and the best of the front, from which a later search can go on."""
        data = Dataset(X, y, weights, loss="squared", names=self.names)
        audit = Audit(search := hybrid.start(data, self.seed, self.rules, [guess.nodes for guess in guesses]))
        if (reason := hybrid.run(audit, self.max_evals, self.deadline)) == "interrupted":
            raise KeyboardInterrupt  # it is meant for the caller's loop, not for this one search
        likeliest = refine(SearchProposer(audit, reason), deadline=0)[0]  # there is no time for more
        return likeliest.formula, tuple(map(search.formula, search.ranked()[:_CARRIED]))
