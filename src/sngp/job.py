"""A fit by the default search, under way, and the result that any fit ends in."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .formula import Formula
from .result import Entry, Result
from .search import hybrid
from .search.data import Data
from .search.finish import Finished, finish
from .search.measures import Fit
from .search.state import Search
from .search.uncertainty import assess

_CALLBACK_SECONDS = 0.05
_CHECKPOINT_SECONDS = 5.0
_HASTY_FINISH_SECONDS = 0.1


@dataclass(frozen=True)
class Progress:
    """What a callback is told."""

    seconds: float
    evaluations: int
    #: The share of the budget that is spent.
    fraction: float
    #: The likeliest pick so far, not yet polished, and its mean loss on the rows that the search sees.
    formula: Formula
    loss: float


@dataclass
class Job:
    search: Search
    data: Data
    names: tuple[str, ...]
    validation: Data | None
    started: float
    deadline: float
    budget: float

    def run(self, n_jobs: int | None, callback: Callable[[Progress], object] | None, checkpoint: Any) -> Result:
        next_call = next_save = self.started
        end = self.search_deadline()

        def after_round() -> object:
            nonlocal next_call, next_save
            self.between_rounds(end)
            now = time.perf_counter()
            if checkpoint is not None and self.search.front and now >= next_save:
                self.result("running", now + 0.1 * (now - self.started)).save(checkpoint)
                next_save = now + _CHECKPOINT_SECONDS + 10 * (time.perf_counter() - now)
            if callback is None or not self.search.front or now < next_call:
                return False
            next_call = now + _CALLBACK_SECONDS
            return callback(self.progress(now - self.started))

        reason = hybrid.run(self.search, self.data, self.budget, end, n_jobs, after_round)
        hurry = time.perf_counter() + _HASTY_FINISH_SECONDS if reason == "interrupted" else math.inf
        result = self.result(reason, hurry)
        if checkpoint is not None:
            result.save(checkpoint)
        return result

    def progress(self, seconds: float) -> Progress:
        problem, best = self.search.problem, self.search.ranked()[0]
        fraction = max(self.search.work / self.budget, seconds / (self.deadline - self.started))
        formula = Formula(self.search.written(best), self.names)
        loss = best.loss * problem.sample.unit + self.data.perfect_loss
        return Progress(seconds, int(self.search.work), min(fraction, 1), formula, loss)

    def search_deadline(self) -> float:
        return self.deadline

    def between_rounds(self, deadline: float) -> None:
        """For a subclass to steer the search."""

    def finished(self, deadline: float) -> tuple[list[Finished], int]:
        return finish(self.search, self.data, self.names, self.validation, deadline)

    def result(self, stop_reason: str, deadline: float) -> Result:
        search, (front, pick) = self.search, self.finished(min(deadline, self.deadline))
        (formula, measured, _), sample = front[pick], search.problem.sample
        return result_of(
            [Entry(one.formula, one.fit.loss) for one in front],
            pick,
            measured,
            self.data,
            algorithm="hybrid",
            stop_reason=stop_reason,
            evaluations=int(search.work),
            history=tuple((work, loss + self.data.perfect_loss) for work, loss in search.history),
            uncertainty=assess(formula, sample.head(), self.data, measured.squared_error, sample.population),
            started=self.started,
        )


def result_of(front: Sequence[Entry], pick: int, measured: Fit, data: Data, started: float, **fields: Any) -> Result:
    """`measured` is of the pick, and `fields` are the Result's that depend on the algorithm."""
    fields.setdefault("paper_size", front[pick].formula.distinct_nodes)
    r2 = 1 - measured.squared_error / measured.variance if measured.variance > 0 else float(measured.loss == 0)
    return Result(
        front=tuple(Entry(formula, loss + data.perfect_loss) for formula, loss in front),
        pick=pick,
        loss_name=data.loss.name,
        r2=math.nan if data.loss.kind == "logistic" else r2,
        rows=data.count,
        seconds=time.perf_counter() - started,
        chi2=None if data.sigma is None else measured.squared_error * measured.weight * data.heaviest,
        **fields,
    )
