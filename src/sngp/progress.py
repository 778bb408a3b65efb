"""What a callback is told of a search, and a callback that shows it on standard error."""

from __future__ import annotations

import os
import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate

from .formula import Formula

_CLEAR = "\r\x1b[K"
_LOG_SECONDS = 1.0
_USUAL_COLUMNS = 80


@dataclass(frozen=True)
class Progress:
    """What a callback is told.

    Attributes
    ----------
    seconds : float
    evaluations : int
        The work so far, as `max_evals` counts it.
    fraction : float
        The share of the budget that is spent.
    formula : Formula
        The likeliest pick so far, not yet polished.
    loss : float
        Its mean loss on the rows that the search sees.

    Examples
    --------
    >>> import numpy as np, sngp
    >>> x = np.linspace(1, 5, 50)
    >>> def good_enough(progress: sngp.Progress) -> bool:
    ...     return progress.loss < 0.01
    >>> sngp.fit(x, 3 * x**2, callback=good_enough, random_state=0).loss < 0.01
    True
    """

    seconds: float
    evaluations: int
    fraction: float
    formula: Formula
    loss: float


@contextmanager
def shown() -> Iterator[Callable[[Progress], None]]:
    """On a terminal, one line that is rewritten and at last erased. Elsewhere, a line a second."""
    terminal, due = sys.stderr.isatty() and os.environ.get("TERM") != "dumb", 0.0

    def show(progress: Progress) -> None:
        nonlocal due
        line = f"{progress.fraction:4.0%} {progress.seconds:5.1f} s  loss {progress.loss:<9.4g} "
        line += str(progress.formula.rounded(4))
        if terminal:
            print(_CLEAR + _shortened(line), end="", file=sys.stderr)
        elif progress.seconds >= due:
            due = progress.seconds + _LOG_SECONDS
            print(line, file=sys.stderr)
        sys.stderr.flush()

    try:
        yield show
    finally:
        if terminal:
            print(_CLEAR, end="", file=sys.stderr, flush=True)


def _shortened(line: str) -> str:
    """The line within the width of standard error, which need not be the terminal of standard output."""
    try:
        columns = os.get_terminal_size(sys.stderr.fileno()).columns or _USUAL_COLUMNS
    except (OSError, ValueError):
        columns = _USUAL_COLUMNS
    ends = list(accumulate(1 + (unicodedata.east_asian_width(character) in "WF") for character in line))
    return line if ends[-1] < columns else line[: sum(end < columns - len("...") for end in ends)] + "..."
