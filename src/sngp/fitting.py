"""sngp.fit: checks its input, and runs the chosen algorithm."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .checks import column_names, positive_number, seed_words, whole_number
from .formula import Formula
from .job import Job, Progress, result_of
from .knowledge.columns import renamed
from .operators import Operator
from .result import Entry, Result
from .search import hybrid
from .search.data import Data
from .search.measures import measure
from .search.state import Rules

if TYPE_CHECKING:
    from . import paper
    from .knowledge.shapes import Shape

_PUBLISHED = "the published algorithms do not take it"


def fit(
    X: Any,
    y: Any,
    *,
    algorithm: str | paper.Algorithm = "hybrid",
    operators: str | Iterable[str | Operator | Callable[..., Any]] | None = None,
    max_size: int | None = None,
    max_time: float | None = None,
    max_evals: int | None = None,
    loss: str | Callable[..., Any] | None = None,
    sample_weight: Any = None,
    sigma: Any = None,
    validation: tuple[Any, Any] | None = None,
    template: str | None = None,
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    guesses: Iterable[str | Formula] | None = None,
    shape: str | Shape | Iterable[str | Shape] | None = None,
    units: Mapping[str, Any] | None = None,
    costs: Mapping[str, float] | None = None,
    bans: Mapping[str, Iterable[str]] | None = None,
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
    :param operators: The operators that formulas may use, such as ``"+ - * / sqrt"``. A list may hold functions too.
    :param max_size: The most nodes in a printed formula: 60 by default, and at most 150.
    :param max_time: Seconds for the whole fit. It replaces the default budget of work.
    :param max_evals: The budget of work, in evaluations of a node on 64 rows. With it a seed fixes the result.
    :param loss: "squared" (the default), "absolute", "huber", "relative", "logistic" or a function of (y, predicted).
    :param sample_weight: How much each row counts.
    :param sigma: Each row's error bar. Rows then count with 1/sigma², and the result has a chi-square.
    :param validation: Rows (X, y) that are not fitted, and that choose the pick.
    :param template: A formula such as ``"a*x/(b + x)"``. Its named constants are fitted, and nothing is searched.
    :param bounds: For a template's constants, such as ``{"b": (0, None)}``.
    :param guesses: Formulas from which the search starts. The result's notes tell of any that was left out.
    :param shape: What every formula must obey, such as ``"rising in x on 0..10; positive"``.
    :param units: Each column's unit, and the target's under "y". Only consistent formulas are returned.
    :param costs: What an operator adds to a formula's complexity, such as ``{"sin": 3}``. The defaults are 1 to 3.5.
    :param bans: The operators that may not stand inside another, such as ``{"exp": ["exp", "log"]}``.
    :param names: The columns' names. By default a frame's own, or else x0, x1 and so on.
    :param n_jobs: Threads; -1 uses all cores.
    :param random_state: A seed.
    :param warm_start: An earlier result, whose formulas are fitted to these rows and start the front.
    :param checkpoint: A file that holds the result so far. If it exists, the search goes on from it.
    :param callback: Called with a Progress about twenty times a second at most. A true answer stops the search.
    """
    started = time.perf_counter()
    deadline = started + (math.inf if max_time is None else positive_number("max_time", max_time))
    searching: dict[str, Any] = {"max_size": max_size, "guesses": guesses, "costs": costs, "bans": bans}
    searching |= {"validation": validation, "warm_start": warm_start, "checkpoint": checkpoint}
    if template is None and bounds is not None:
        raise ValueError("bounds is for the constants of a template, and there is none")
    if not (isinstance(algorithm, str) and algorithm.lower() == "hybrid"):
        _refuse(_PUBLISHED, max_evals=max_evals, loss=loss, sigma=sigma, **searching)
        _refuse(_PUBLISHED, template=template, shape=shape, units=units)
        data = Data(X, y, sample_weight, loss="absolute")
        names = column_names(X, data.X.shape[1], names)
        return _fit_published(_published(algorithm, operators), data, names, max_time, random_state, started)

    data = Data(X, y, sample_weight, sigma, "squared" if loss is None else loss)
    names = column_names(X, data.X.shape[1], names)
    rules = _rules(operators, max_size, costs, bans)
    _check_own(rules.operators, data)
    budget = hybrid.DEFAULT_EVALS if max_time is None else math.inf
    if max_evals is not None:
        budget = whole_number("max_evals", max_evals, 1)
    seed = seed_words(random_state, 1)[0]
    if template is not None:
        from .knowledge.fitted import fit_template

        _refuse("a template does not take it", **searching)
        return fit_template(template, bounds, shape, units, rules.operators, data, names, seed, started, deadline)

    if checkpoint is not None and any(operator.function is not None for operator in rules.operators):
        raise ValueError("a checkpoint holds no code, so it cannot be used with an operator of your own")
    earlier = _earlier_results(warm_start, checkpoint)
    seed += sum(result.evaluations for result in earlier)  # so no round is repeated
    known = [renamed(entry.formula, names, "the earlier result") for result in earlier for entry in result.front]
    terms = data, names, _held_out(validation, names, data), started, deadline, budget
    if guesses is None and shape is None and units is None:
        return Job(hybrid.start(data, seed, rules, known), *terms).run(n_jobs, callback, checkpoint)

    from .knowledge.constraints import Constraints
    from .knowledge.informed import InformedJob

    constraints = Constraints(shape, units, data, names)
    job = InformedJob(hybrid.start(data, seed, constraints.added_to(rules), known), *terms, constraints, guesses)
    return job.run(n_jobs, callback, checkpoint)


def _rules(operators: Any, max_size: int | None, costs: Any, bans: Any) -> Rules:
    chosen, size, *_ = hybrid.rules_from(operators, max_size)
    if costs is None and bans is None:
        return Rules(chosen, size)

    from .knowledge.structure import banned, priced

    return Rules(priced(chosen, {} if costs is None else costs), size, banned(chosen, {} if bans is None else bans))


def _check_own(operators: Iterable[Operator], data: Data) -> None:
    for operator in operators:
        if operator.function is not None:
            from .knowledge.own import check_operator

            check_operator(operator)
    if isinstance(data.loss.kind, Operator):
        from .knowledge.own import check_loss

        check_loss(data.loss.kind, data)


def _earlier_results(warm_start: Result | None, checkpoint: str | os.PathLike[str] | None) -> list[Result]:
    if warm_start is not None and not isinstance(warm_start, Result):
        raise ValueError(f"warm_start must be the Result of an earlier fit, not {type(warm_start).__name__}")
    earlier = [] if warm_start is None else [warm_start]
    if checkpoint is not None and os.path.exists(checkpoint) and os.path.getsize(checkpoint):
        earlier.append(Result.load(checkpoint))
    return earlier


def _held_out(validation: Any, names: tuple[str, ...], data: Data) -> Data | None:
    if validation is None:
        return None
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise ValueError("validation must be a pair (X, y)")
    try:
        held_out = Data(validation[0], validation[1], loss=data.loss)
    except ValueError as error:
        raise ValueError(f"in validation, {error}") from None
    own = column_names(validation[0], held_out.X.shape[1])
    if len(own) != len(names) or (hasattr(validation[0], "columns") and set(own) & set(names) and own != names):
        raise ValueError(f"validation must have the columns of X, in their order: {', '.join(map(repr, names))}")
    return held_out


def _refuse(why: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise ValueError(f"{name} is an option of the default search; {why}")


def _published(algorithm: Any, operators: Any) -> paper.Algorithm:
    from . import paper

    found = paper.named(algorithm) if isinstance(algorithm, str) else algorithm
    if not isinstance(found, paper.Algorithm):
        raise ValueError(f"algorithm must be a name, or an SNGP or GP configuration, not {algorithm!r}")
    return found if operators is None else replace(found, operators=operators)  # type: ignore[type-var]


def _fit_published(
    algorithm: paper.Algorithm, data: Data, names: tuple[str, ...], max_time: float | None, seed: Any, started: float
) -> Result:
    _check_own(getattr(algorithm, "operators", ()), data)
    X, y, _, weights = data.take(slice(None))
    run = algorithm.run(X, y, weights * data.heaviest, max_time=max_time, random_state=seed)
    formula = Formula(run.nodes, names)
    measured = measure(formula, data.blocks(), data.loss)
    return result_of(
        [Entry(formula, measured.loss)],
        0,
        measured,
        data,
        started,
        algorithm=algorithm.name,
        stop_reason=run.stop_reason,
        evaluations=run.evaluations,
        history=run.history,
        paper_size=run.size,
    )
