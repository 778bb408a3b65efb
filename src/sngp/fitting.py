"""sngp.fit: checks its input, runs the chosen algorithm and presents what it found."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from . import paper
from .checks import column_names, positive_number, seed_words, whole_number
from .formula import Formula
from .nodes import Node, Variable
from .operators import Operator, resolve
from .result import Entry, Result
from .search import hybrid
from .search.data import Data
from .search.finish import finish
from .search.measures import Fit, measure
from .search.state import Rules, Search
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


def fit(
    X: Any,
    y: Any,
    *,
    algorithm: str | paper.Algorithm = "hybrid",
    operators: str | Iterable[str | Operator] | None = None,
    max_size: int | None = None,
    max_time: float | None = None,
    max_evals: int | None = None,
    loss: str | Callable[..., Any] | None = None,
    sample_weight: Any = None,
    sigma: Any = None,
    validation: tuple[Any, Any] | None = None,
    names: Sequence[str] | None = None,
    n_jobs: int | None = 1,
    random_state: Any = None,
    warm_start: Result | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    callback: Callable[[Progress], object] | None = None,
) -> Result:
    """Find a short formula for y in the columns of X. Ctrl-C ends the search, and the best so far is returned.

    :param X: A table of numbers: an array, a list of rows, or a pandas or Polars frame.
    :param y: One number for each row.
    :param algorithm: "hybrid", the default search; or a published one, by name or as an SNGP or GP configuration.
    :param operators: The operators that formulas may use, such as ``"+ - * / sqrt"``.
    :param max_size: The most nodes in a printed formula: 60 by default, and at most 150.
    :param max_time: Seconds for the whole fit. It replaces the default budget of work.
    :param max_evals: The budget of work, in evaluations of a node on 64 rows. With it a seed fixes the result.
    :param loss: "squared" (the default), "absolute", "huber", "relative", "logistic" or a function of (y, predicted).
    :param sample_weight: How much each row counts.
    :param sigma: Each row's error bar. Rows then count with 1/sigma², and the result has a chi-square.
    :param validation: Rows (X, y) that are not fitted, and that choose the pick.
    :param names: The columns' names. By default a frame's own, or else x0, x1 and so on.
    :param n_jobs: Threads; -1 uses all cores.
    :param random_state: A seed.
    :param warm_start: An earlier result, whose formulas are fitted to these rows and start the front.
    :param checkpoint: A file that holds the result so far. If it exists, the search goes on from it.
    :param callback: Called with a Progress about twenty times a second at most. A true answer stops the search.
    """
    started = time.perf_counter()
    deadline = started + (math.inf if max_time is None else positive_number("max_time", max_time))
    if not (isinstance(algorithm, str) and algorithm.lower() == "hybrid"):
        _refuse(max_size=max_size, max_evals=max_evals, loss=loss, sigma=sigma, validation=validation)
        _refuse(warm_start=warm_start, checkpoint=checkpoint)
        data = Data(X, y, sample_weight, loss="absolute")
        names = column_names(X, data.X.shape[1], names)
        return _fit_published(_published(algorithm, operators), data, names, max_time, random_state, started)

    data = Data(X, y, sample_weight, sigma, "squared" if loss is None else loss)
    names = column_names(X, data.X.shape[1], names)
    rules = Rules(
        hybrid.DEFAULT_OPERATORS if operators is None else resolve(operators),
        hybrid.DEFAULT_MAX_SIZE if max_size is None else whole_number("max_size", max_size, 1, hybrid.MAX_SIZE),
    )
    budget = hybrid.DEFAULT_EVALS if max_time is None else math.inf
    if max_evals is not None:
        budget = whole_number("max_evals", max_evals, 1)
    earlier = _earlier_results(warm_start, checkpoint)
    seed = seed_words(random_state, 1)[0] + sum(result.evaluations for result in earlier)  # so no round is repeated
    guesses = [_renamed(entry.formula, names) for result in earlier for entry in result.front]
    held_out = _held_out(validation, names, data)
    job = _Job(hybrid.start(data, seed, rules, guesses), data, names, held_out, started, deadline, budget)
    return job.run(n_jobs, callback, checkpoint)


@dataclass
class _Job:
    """A fit by the default search, under way."""

    search: Search
    data: Data
    names: tuple[str, ...]
    validation: Data | None
    started: float
    deadline: float
    budget: float

    def run(self, n_jobs: int | None, callback: Callable[[Progress], object] | None, checkpoint: Any) -> Result:
        next_call = next_save = self.started

        def after_round() -> object:
            nonlocal next_call, next_save
            now = time.perf_counter()
            if checkpoint is not None and now >= next_save:
                self.result("running", now + 0.1 * (now - self.started)).save(checkpoint)
                next_save = now + _CHECKPOINT_SECONDS + 10 * (time.perf_counter() - now)
            if callback is None or now < next_call:
                return False
            next_call = now + _CALLBACK_SECONDS
            return callback(self.progress(now - self.started))

        reason = hybrid.run(self.search, self.data, self.budget, self.deadline, n_jobs, after_round)
        hurry = time.perf_counter() + _HASTY_FINISH_SECONDS if reason == "interrupted" else math.inf
        result = self.result(reason, hurry)
        if checkpoint is not None:
            result.save(checkpoint)
        return result

    def progress(self, seconds: float) -> Progress:
        problem, best = self.search.problem, self.search.ranked()[0]
        fraction = max(self.search.work / self.budget, seconds / (self.deadline - self.started))
        formula = Formula(problem.worker().written(best.model), self.names)
        return Progress(seconds, int(self.search.work), min(fraction, 1), formula, best.loss * problem.sample.unit)

    def result(self, stop_reason: str, deadline: float) -> Result:
        search, data = self.search, self.data
        front, pick = finish(search, data, self.names, self.validation, min(deadline, self.deadline))
        formula, measured, _ = front[pick]
        uncertainty = assess(formula, search.problem.sample.head(4096), data, measured.squared_error)
        return Result(
            front=tuple(Entry(one.formula, one.fit.loss) for one in front),
            pick=pick,
            algorithm="hybrid",
            stop_reason=stop_reason,
            loss_name=data.loss.name,
            r2=_r2(measured),
            rows=data.count,
            evaluations=int(search.work),
            seconds=time.perf_counter() - self.started,
            history=tuple(search.history),
            paper_size=formula.distinct_nodes,
            uncertainty=uncertainty,
            chi2=None if data.sigma is None else measured.squared_error * measured.weight * data.heaviest,
        )


def _earlier_results(warm_start: Result | None, checkpoint: str | os.PathLike[str] | None) -> list[Result]:
    if warm_start is not None and not isinstance(warm_start, Result):
        raise ValueError(f"warm_start must be the Result of an earlier fit, not {type(warm_start).__name__}")
    earlier = [] if warm_start is None else [warm_start]
    if checkpoint is not None and os.path.exists(checkpoint):
        earlier.append(Result.load(checkpoint))
    return earlier


def _renamed(formula: Formula, names: tuple[str, ...]) -> list[Node]:
    """An earlier formula's nodes, with its columns found by name among these."""
    if missing := [name for name in formula.variables if name not in names]:
        raise ValueError(f"the earlier result uses the column {missing[0]!r}, which X does not have")
    return [
        Variable(names.index(formula.names[node.column])) if isinstance(node, Variable) else node
        for node in formula.nodes
    ]


def _held_out(validation: Any, names: tuple[str, ...], data: Data) -> Data | None:
    if validation is None:
        return None
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise ValueError("validation must be a pair (X, y)")
    try:
        held_out = Data(*validation, loss=data.loss)
    except ValueError as error:
        raise ValueError(f"in validation, {error}") from None
    own = column_names(validation[0], held_out.X.shape[1])
    if len(own) != len(names) or (hasattr(validation[0], "columns") and set(own) & set(names) and own != names):
        raise ValueError(f"validation must have the columns of X, in their order: {', '.join(map(repr, names))}")
    return held_out


def _refuse(**options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise ValueError(f"{name} is an option of the default search; the published algorithms do not take it")


def _published(algorithm: Any, operators: Any) -> paper.Algorithm:
    found = paper.named(algorithm) if isinstance(algorithm, str) else algorithm
    if not isinstance(found, paper.Algorithm):
        raise ValueError(f"algorithm must be a name, or an SNGP or GP configuration, not {algorithm!r}")
    return found if operators is None else replace(found, operators=operators)  # type: ignore[type-var]


def _fit_published(
    algorithm: paper.Algorithm, data: Data, names: tuple[str, ...], max_time: float | None, seed: Any, started: float
) -> Result:
    X, y, _, weights = data.take(slice(None))
    run = algorithm.run(X, y, weights * data.heaviest, max_time=max_time, random_state=seed)
    formula = Formula(run.nodes, names)
    measured = measure(formula, data.blocks(), data.loss)
    return Result(
        front=(Entry(formula, measured.loss),),
        pick=0,
        algorithm=algorithm.name,
        stop_reason=run.stop_reason,
        loss_name=data.loss.name,
        r2=_r2(measured),
        rows=data.count,
        evaluations=run.evaluations,
        seconds=time.perf_counter() - started,
        history=run.history,
        paper_size=run.size,
    )


def _r2(measured: Fit) -> float:
    if measured.variance > 0:
        return 1 - measured.squared_error / measured.variance
    return float(measured.squared_error == 0)
