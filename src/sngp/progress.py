"""A callback that shows a search's progress on standard error."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .job import Progress

_CLEAR = "\r\x1b[K"
_LOG_SECONDS = 1.0


@contextmanager
def shown() -> Iterator[Callable[[Progress], None]]:
    """On a terminal, one line that is rewritten and at last erased. Elsewhere, a line a second."""
    terminal, due = sys.stderr.isatty(), 0.0

    def show(progress: Progress) -> None:
        nonlocal due
        line = f"{progress.fraction:4.0%} {progress.seconds:5.1f} s  loss {progress.loss:<9.4g} "
        line += str(progress.formula.rounded(4))
        if terminal:
            room = shutil.get_terminal_size().columns - 1
            print(_CLEAR + (line if len(line) <= room else line[: room - 3] + "..."), end="", file=sys.stderr)
        elif progress.seconds >= due:
            due = progress.seconds + _LOG_SECONDS
            print(line, file=sys.stderr)
        sys.stderr.flush()

    try:
        yield show
    finally:
        if terminal:
            print(_CLEAR, end="", file=sys.stderr, flush=True)
