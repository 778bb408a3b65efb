"""sngp.study: draws the seeds, spreads the runs over workers and gathers them."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from .. import paper
from ..checks import positive_number, seed_words, whole_number
from ..workers import workers
from .problems import PROBLEMS, Problem, resolve_problem
from .published import ALGORITHMS, PUBLISHED, Measures
from .results import Cell, Study
from .trial import Trial, run_trial

Choice = str | paper.Algorithm


def study(
    problems: str | Problem | Iterable[str | Problem] = tuple(PROBLEMS),
    algorithms: Choice | Iterable[Choice] | Mapping[str, Choice] = ALGORITHMS,
    *,
    runs: int = 100,
    max_time: float | None = None,
    n_jobs: int | None = -1,
    random_state: Any = 0,
    progress: bool = True,
) -> Study:
    """Run each algorithm many times on each problem. The defaults give the paper's Tables 1-5.

    Ctrl-C ends the study and returns the finished runs.

    Parameters
    ----------
    problems : str, Problem or a list of them, optional
        "f1" to "f5", or your own.
    algorithms : str, SNGP, GP, or a list or dict of them, optional
        Names or configurations. A dict gives them labels.
    runs : int, default 100
        Of each algorithm on each problem.
    max_time : float, optional
        Seconds for each run.
    n_jobs : int, default -1
        Threads; -1 uses all cores.
    random_state : int, SeedSequence, Generator or RandomState, default 0
        Without `max_time`, a run depends only on this, the names of its problem and algorithm, and its number.
    progress : bool, default True
        Show a bar, in a terminal or a notebook.

    Returns
    -------
    Study

    Examples
    --------
    >>> import sngp
    >>> found = sngp.study("f1", {"short": sngp.SNGP(iterations=100)}, runs=3, n_jobs=1, progress=False)
    >>> len(found["f1", "short"].trials)
    3
    """
    chosen = [resolve_problem(problem) for problem in ([problems] if isinstance(problems, str | Problem) else problems)]
    _check_names("problem", [problem.name for problem in chosen])
    cells = [(problem, *entry) for entry in labelled(algorithms) for problem in chosen]
    runs = whole_number("runs", runs, 1, 10**6)
    if max_time is not None:
        positive_number("max_time", max_time)
    (entropy,) = seed_words(random_state, 1)
    seeds = [_seeds(entropy, problem.name, label, runs) for problem, label, _ in cells]
    # Run by run, so that an interrupted study has about as many of every cell.
    tasks = [(*cell, run, own[run]) for run in range(runs) for cell, own in zip(cells, seeds, strict=True)]

    found: dict[tuple[str, str], list[Trial]] = {(problem.name, label): [] for problem, label, _ in cells}
    with suppress(KeyboardInterrupt), _progress_bar(progress) as bar, workers(n_jobs, ordered=False) as spread:
        counter = bar.add_task("Runs", total=len(tasks))
        for trial in spread(partial(run_trial, max_time=max_time), *zip(*tasks, strict=True)):
            if trial.stop_reason == "interrupted":  # a run on the main thread takes the Ctrl-C itself
                break
            found[trial.problem, trial.algorithm].append(trial)
            bar.advance(counter)

    finished = [
        Cell(problem.name, label, tuple(sorted(trials, key=lambda trial: trial.run)), _published(problem, algorithm))
        for problem, label, algorithm in sorted(cells, key=lambda cell: chosen.index(cell[0]))
        if (trials := found[problem.name, label])
    ]
    return Study(tuple(finished), interrupted=sum(map(len, found.values())) < len(tasks))


def labelled(algorithms: Choice | Iterable[Choice] | Mapping[str, Choice]) -> list[tuple[str, Choice]]:
    """Each algorithm's label, and the algorithm as sngp.fit takes it."""
    if isinstance(algorithms, Mapping):
        entries = [(str(label), _resolve(algorithm)) for label, algorithm in algorithms.items()]
    else:
        resolved = map(_resolve, [algorithms] if isinstance(algorithms, Choice) else algorithms)
        entries = [(found if isinstance(found, str) else found.name, found) for found in resolved]
    _check_names("algorithm", [label for label, _ in entries])
    return entries


def _resolve(algorithm: Choice) -> Choice:
    if not isinstance(algorithm, Choice):
        raise ValueError(f"an algorithm is a name or a configuration such as SNGP() or GP(), not {algorithm!r}")
    if not isinstance(algorithm, str):
        return algorithm
    return "hybrid" if algorithm.lower() == "hybrid" else paper.named(algorithm)


def _check_names(kind: str, names: list[str]) -> None:
    if not names:
        raise ValueError(f"a study needs at least one {kind}")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        hint = "; to label configurations, pass a dict" if kind == "algorithm" else ""
        raise ValueError(f"{count} {kind}s are named {name!r}{hint}")


def _seeds(entropy: int, problem: str, label: str, runs: int) -> list[int]:
    """Each cell has its own stream, so that its runs are independent of the others', as the tests assume."""
    sequence = np.random.SeedSequence(entropy, spawn_key=(zlib.crc32(problem.encode()), zlib.crc32(label.encode())))
    return [word >> 11 for word in seed_words(sequence, runs)]  # 53 bits survive a spreadsheet's floats


def _published(problem: Problem, algorithm: Choice) -> Measures | None:
    """The paper's figures, if both the problem and every setting of the algorithm are the paper's."""
    name = getattr(algorithm, "name", None)
    if problem is PROBLEMS.get(problem.name) and name in ALGORITHMS and algorithm == paper.named(name):
        return PUBLISHED[problem.name][name]
    return None


def _progress_bar(wanted: bool) -> Any:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    shown = wanted and (console.is_terminal or console.is_jupyter)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not shown)
