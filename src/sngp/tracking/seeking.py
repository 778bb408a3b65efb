"""One update's share of the default search."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..formula import Formula
from ..search import hybrid
from ..search.data import Data
from ..search.finish import finish
from ..search.state import Rules

_CARRIED = 4


class Seeker(NamedTuple):
    names: tuple[str, ...]
    rules: Rules
    seed: int
    max_evals: float
    deadline: float

    def __call__(self, data: Data, guesses: Iterable[Formula]) -> tuple[Formula, tuple[Formula, ...]]:
        """The pick, and the best of the front, from which a later search can go on."""
        search = hybrid.start(data, self.seed, self.rules, [guess.nodes for guess in guesses])
        if hybrid.run(search, data, self.max_evals, self.deadline) == "interrupted":
            raise KeyboardInterrupt  # it is meant for the caller's loop, not for this one search
        front, pick = finish(search, data, self.names, None, deadline=0)  # so only the likeliest pick is polished
        return front[pick].formula, tuple(Formula(search.written(k), self.names) for k in search.ranked()[:_CARRIED])
