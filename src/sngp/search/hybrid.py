"""The default search, from data to finished front: its budget, and when it stops."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..checks import whole_number
from ..nodes import Constant, Node
from ..operators import OPERATORS, resolve
from ..workers import workers
from .audit import Audit
from .data import Data
from .drawing import draw
from .finish import polish_seconds
from .sample import Sample
from .state import Problem, Rules, Search

DEFAULT_OPERATORS = tuple(operator for name, operator in OPERATORS.items() if name != "pdiv")
DEFAULT_EVALS = 25_000_000
DEFAULT_MAX_SIZE = 60
MAX_SIZE = 150


def rules_from(operators: Any, max_size: int | None) -> Rules:
    """The rules for a user's options, either of which may be None."""
    return Rules(
        DEFAULT_OPERATORS if operators is None else resolve(operators),
        DEFAULT_MAX_SIZE if max_size is None else whole_number("max_size", max_size, 1, MAX_SIZE),
    )


def start(data: Data, seed: int, rules: Rules, guesses: Sequence[Sequence[Node]] = ()) -> Search:
    """A search whose front holds the best constant, and the guesses fitted to these rows."""
    rng = np.random.default_rng(seed)
    sample = Sample(data, rng, draw(data, rng))
    search = Search(Problem(sample, rules), seed)
    search.adopt([[Constant(sample.centre, True)], *guesses])
    search.adopt(guesses, loosen=True)
    return search


def run(
    search: Search,
    data: Data,
    max_evals: float = math.inf,
    deadline: float = math.inf,
    n_jobs: int | None = 1,
    after_round: Callable[[], object] = lambda: None,
) -> str:
    """Advance a search, and say why it stopped. Time is left before the deadline to finish it."""
    started, first = time.perf_counter(), search.work
    last, audit = first + max_evals, Audit(search, data)
    margin = min(0.02 * (deadline - started), 0.05)  # on a busy machine, the front would otherwise go unpolished
    try:
        with workers(n_jobs) as spread:
            while True:
                now = time.perf_counter()
                end = deadline - min(polish_seconds(search, data) + margin, 0.4 * (deadline - started))
                reason = "max_time" if now >= end else "budget" if search.work >= last else None
                if search.exact_cost < math.inf and (reason or search.settled) and audit.confirms():
                    return "exact"
                if reason:
                    return reason
                affordable = (end - now) * (search.work - first + 1e4) / (now - started + 1e-3)
                search.advance(spread, max(min(last - search.work, affordable), 1), end)
                audit.after_round()
                if after_round():
                    return "callback"
    except KeyboardInterrupt:
        return "interrupted"
    finally:
        audit.close()
