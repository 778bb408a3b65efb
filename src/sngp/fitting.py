"""sngp.fit: validate, propose, refine, select."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import sngp

from . import categories
from .constraints.kinds import declared
from .constraints.shapes import Shape
from .formula import Formula, levels
from .formula.columns import renamed
from .inference.conclusion import conclude
from .inference.likelihood import Likelihood
from .inference.refinement import Proposer
from .nodes import Node
from .operators import Operator
from .options import Options, check_own
from .progress import Progress
from .result import Result
from .search.budget import Budget
from .search.run import Run
from .templates.proposer import TemplateProposer
from .templates.template import Template

if TYPE_CHECKING:
    import sngp.paper

_HASTY_SECONDS = 0.1  # to conclude, after Ctrl-C


def fit(
    X: Any,
    y: Any,
    *,
    algorithm: str | sngp.paper.Algorithm = "hybrid",
    operators: str | Iterable[str | Operator | Callable[..., Any]] | None = None,
    max_size: int | None = None,
    max_time: float | None = None,
    max_evals: int | None = None,
    loss: str | Callable[..., Any] | None = None,
    sample_weight: Any = None,
    sigma: Any = None,
    groups: Any = None,
    categorical: str | int | Iterable[str | int] | None = None,
    validation: tuple[Any, ...] | None = None,
    holdout: float | None = None,
    holdout_from: str = "random",
    tolerance: float | None = None,
    template: str | None = None,
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
    start: Mapping[str, float] | None = None,
    shared: str | Iterable[str] | None = None,
    guesses: Iterable[str | Formula] | None = None,
    shape: str | Shape | Iterable[str | Shape] | None = None,
    units: Mapping[str, Any] | None = None,
    costs: Mapping[str, float] | None = None,
    bans: Mapping[str, Iterable[str]] | None = None,
    require: str | Iterable[str] | None = None,
    max_constants: int | None = None,
    exponents: tuple[float | None, float | None] | None = None,
    names: Sequence[str] | None = None,
    n_jobs: int | None = 1,
    random_state: Any = None,
    warm_start: Result | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    callback: Callable[[Progress], object] | None = None,
) -> Result:
    """Find a short formula for y in the columns of X.

    Ctrl-C ends the search, and the best so far is returned.

    Parameters
    ----------
    X : array, list of rows or data frame
        A table of numbers. Text and categorical columns are categories, if their levels repeat.
    y : array
        One number for each row.
    algorithm : str, SNGP or GP, default "hybrid"
        The default search; or a published algorithm, by name or as a configuration.
    operators : str or list, optional
        The operators that formulas may use, such as ``"+ - * / sqrt"``. A list may hold functions too.
    max_size : int, optional
        The most nodes in a printed formula, up to 150. By default the search keeps to 80, and a formula may then grow
        to 110 as its peaks and other blocks are written with their natural parameters.
    max_time : float, optional
        Seconds for the whole fit. It replaces the default budget of work.
    max_evals : int, optional
        The budget of work, in evaluations of a node on 64 rows. With it a seed fixes the result.
    loss : str or callable, optional
        "squared", "absolute", "huber", "relative", "logistic", "poisson", "max", or a function of (y, predicted).
        Without one, the noise is fitted with the formula, and weighs the squared errors.
    sample_weight : array, optional
        How much each row counts.
    sigma : float or array, optional
        Each row's error bar. Rows then count with 1/sigma², and the result has a chi-square.
    groups : array or str, optional
        A label for each row, or the name of a column. One form is sought, whose constants may differ by group.
    categorical : list of str or int, optional
        Columns to take as categories, such as numeric codes. A constant may depend on a category's level.
    validation : pair of (X, y), optional
        Rows that are not fitted, and that choose the pick. Their groups may come third.
    holdout : float, optional
        The share of the rows that nothing sees. ``result.holdout`` has the pick's error on them.
    holdout_from : {"random", "end", "groups"}, default "random"
        Which rows those are. The random ones are the same in every fit of as many rows. "groups" are whole.
    tolerance : float, optional
        Pick the shortest formula whose largest error is within this. The loss is then "max", unless one is named.
    template : str, optional
        A formula such as ``"a*x/(b + x)"``. Its named constants are fitted. A function named by one letter, as in
        ``"f(s)*g(t) + a*u"``, is a part to search for.
    bounds : mapping, optional
        For a template's constants, such as ``{"b": (0, None)}``.
    start : mapping, optional
        Starting values for any of a template's constants, such as ``{"m": 110}``. The data start the others.
    shared : list of str, optional
        The template's constants that all groups share; the others then vary. By default the evidence decides.
    guesses : list of str or Formula, optional
        Formulas from which the search starts. The result's notes tell of any that was left out.
    shape : str, Shape or a list of them, optional
        What every formula must obey, such as ``"rising in x on 0..10; positive"``.
    units : mapping, optional
        Each column's unit, and the target's under "y". Only consistent formulas are returned.
    costs : mapping, optional
        What an operator adds to a formula's complexity, such as ``{"sin": 3}``. The defaults are 1 to 3.5.
    bans : mapping, optional
        The operators that may not stand inside another, such as ``{"exp": ["exp", "log"]}``. Under a column's name,
        those that it may not stand inside.
    require : list of str, optional
        Columns that every formula must use.
    max_constants : int, optional
        The most free constants in a formula.
    exponents : pair, optional
        The range of the exponents as they are written, such as ``(0, 3)``.
    names : list of str, optional
        The columns' names. By default a frame's own, or else x0, x1 and so on.
    n_jobs : int, default 1
        Threads; -1 uses all cores.
    random_state : int, SeedSequence, Generator or RandomState, optional
        A seed.
    warm_start : Result, optional
        An earlier result, whose formulas are fitted to these rows and start the front.
    checkpoint : path, optional
        A file that holds the result so far. If it exists, the search goes on from it.
    callback : callable, optional
        Called with a `Progress` about twenty times a second at most. A true answer stops the search.

    Returns
    -------
    Result

    Raises
    ------
    ValueError
        For bad input, with its cause.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> X = np.random.default_rng(0).uniform(1, 5, (100, 2))
    >>> print(sngp.fit(X, X[:, 0] * X[:, 1] ** 2 / 2, names=["m", "v"], random_state=0).formula)
    m*v**2/2
    """
    given, started = dict(locals()), time.perf_counter()
    options = Options.of(X, y, given)
    given["column_bans"] = options.column_bans
    deadline, data = started + options.max_time, options.data

    def concluded(proposer: Proposer, until: float) -> Result:
        result = Result(**conclude(proposer, started, until, options.checks), group=options.group)
        if notes := options.notes:
            result = replace(result, notes=(*notes, *result.notes))
        if checkpoint is not None:
            result = replace(result, task=options.task())
            result.save(checkpoint)
        return result

    has_levels = bool(categories.places(data.names))
    budget = Budget(options.budget, started, deadline)
    proposer: Proposer
    if options.way == "published":
        proposer = _published(algorithm, operators, options, max_time, random_state)
    elif options.way == "parts":
        from .parts.search import PartSearch

        proposer = PartSearch(data, given, options.seed, options.rules, budget).propose(n_jobs, callback)
    elif options.way == "template" and has_levels:
        from .groups.template import LevelTemplate

        proposer = LevelTemplate(data, given, options.group, options.rules.operators, options.seed, deadline)
    elif options.way == "template":
        parsed = Template(template, data.names, options.rules.operators, bounds, start)
        proposer = TemplateProposer(parsed, data, declared(data, given, lenient=True), options.seed, deadline)
    else:
        earlier = _earlier_results(warm_start, checkpoint, options)
        seed = options.seed + sum(result.evaluations for result in earlier)  # so no round is repeated
        known = [_carried_over(entry.formula, data.names) for one in earlier for entry in one.front]
        save = None if checkpoint is None else concluded
        if has_levels:
            from .groups.search import LevelSearch

            proposer = LevelSearch(data, given, seed, options.rules, budget).propose(known, n_jobs, callback, save)
        else:
            rules = options.rules._replace(constraints=declared(data, given))
            run = Run(data, seed, rules, known, guesses, started, deadline, options.budget)
            run.search.needs_front = not (sigma is None and tolerance is None and validation is None)
            proposer = run.propose(n_jobs, callback, save, may_settle=max_time is None and max_evals is None)
    if getattr(proposer, "stop_reason", None) == "interrupted":
        deadline = min(deadline, time.perf_counter() + _HASTY_SECONDS)
    return concluded(proposer, deadline)


def _carried_over(formula: Formula, names: Sequence[str]) -> list[Node]:
    """An earlier formula as a form for this table. Which of its constants vary is decided anew."""
    return renamed(Formula(levels.typical(formula.nodes), formula.names), names, "the earlier result")


def _earlier_results(
    warm_start: Result | None, checkpoint: str | os.PathLike[str] | None, options: Options
) -> list[Result]:
    if warm_start is not None and not isinstance(warm_start, Result):
        raise ValueError(f"warm_start must be the Result of an earlier fit, not {type(warm_start).__name__}")
    earlier = [] if warm_start is None else [warm_start]
    if checkpoint is not None and os.path.exists(checkpoint) and os.path.getsize(checkpoint):
        earlier.append(Result.load(checkpoint))
        options.check_resumes(earlier[-1])
    return earlier


def _published(name: Any, operators: Any, options: Options, max_time: float | None, seed: Any) -> Proposer:
    from . import paper

    algorithm, data = paper.named(name) if isinstance(name, str) else name, options.data
    if not isinstance(algorithm, paper.Algorithm):
        raise ValueError(f"algorithm must be a name, or an SNGP or GP configuration, not {name!r}")
    if operators is not None:
        algorithm = replace(algorithm, operators=operators)  # type: ignore[type-var]
    check_own(getattr(algorithm, "operators", ()), data)
    X, y, _, weights, _ = data.take(slice(None))
    run = algorithm.run(X, y, weights * data.heaviest, max_time=max_time, random_state=seed)
    return Proposer(
        Likelihood.of(data, 0),
        [Formula(run.nodes, data.names)],
        algorithm=algorithm.name,
        stop_reason=run.stop_reason,
        evaluations=run.evaluations,
        history=run.history,
        paper_size=run.size,
    )
