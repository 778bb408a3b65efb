"""The default search: its start, its budget, and when it stops."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence

import numpy as np

from ..inference.dataset import Dataset
from ..inference.likelihood import Likelihood
from ..nodes import Constant, Node
from ..workers import Map, workers
from .audit import Audit
from .proposer import seconds_to_conclude
from .rules import Rules
from .sample import Sample
from .state import Problem, Search

DEFAULT_EVALS = 25_000_000
_MARGIN, _MOST_MARGIN = 0.02, 0.05  # of the time, and in seconds: on a busy machine the front would go unpolished
_MOST_TO_CONCLUDE = 0.3  # of the time
_PRIOR_WORK, _PRIOR_SECONDS = 1e4, 1e-3  # the speed that is assumed until there is one


def start(data: Dataset, seed: int, rules: Rules, guesses: Sequence[Sequence[Node]] = ()) -> Search:
    """A search whose front holds the best constant, and the guesses fitted to these rows."""
    likelihood = Likelihood.of(data, seed, smooths=True)
    sample = Sample(likelihood, np.random.default_rng([seed, 0]))
    search = Search(Problem(sample, rules), likelihood, seed)
    search.adopt([[Constant(sample.centre, True)], *guesses])
    search.adopt(guesses, loosen=True)
    return search


def run(
    audit: Audit,
    max_evals: float = math.inf,
    deadline: float = math.inf,
    n_jobs: int | None = 1,
    after_round: Callable[[Map], object] = lambda spread: None,
    has_settled: Callable[[], bool] = lambda: False,
) -> str:
    """Advance a search, and say why it stopped. Time is left before the deadline to conclude."""
    search, started = audit.search, time.perf_counter()
    first, last = search.work, search.work + max_evals
    margin = min(_MARGIN * (deadline - started), _MOST_MARGIN)
    try:
        with workers(n_jobs) as spread:
            while True:
                now = time.perf_counter()
                reserve = seconds_to_conclude(search) + audit.noise_seconds + margin
                end = deadline - min(reserve, _MOST_TO_CONCLUDE * (deadline - started))
                reason = "max_time" if now >= end else "budget" if search.work >= last else None
                if search.exact_cost < math.inf and (reason or search.is_finished) and audit.confirms():
                    return "exact"
                if reason or has_settled():
                    return reason or "settled"
                affordable = (end - now) * (search.work - first + _PRIOR_WORK) / (now - started + _PRIOR_SECONDS)
                search.advance(spread, max(min(last - search.work, affordable), 1), end)
                audit.after_round(end)
                if after_round(spread):
                    return "callback"
    except KeyboardInterrupt:
        return "interrupted"
