"""What all figures share: Matplotlib as an extra, saving, and users' names as labels."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .checks import one_of
from .extras import require


@contextmanager
def canvas(path: str | os.PathLike[str] | None, rows: int, columns: int, **options: Any) -> Iterator[tuple[Any, Any]]:
    """A figure and its grid of axes. With a path it is saved at the end, and pyplot will not show it."""
    pyplot = require("matplotlib.pyplot", "plot")
    figure, axes = pyplot.subplots(rows, columns, squeeze=False, layout="constrained", **options)
    try:
        yield figure, axes
    except BaseException:
        pyplot.close(figure)
        raise
    if path is not None:
        pyplot.close(figure)
        figure.savefig(path)


def check_format(path: Path) -> None:
    """Refuse a file name to which no figure could be saved."""
    formats = require("matplotlib.backend_bases", "plot").FigureCanvasBase.get_supported_filetypes()
    one_of("format of plot", path.suffix[1:].lower(), [name for name in formats if name != "pgf"])  # that needs TeX


def literal(text: str) -> str:
    """Matplotlib would typeset what stands between dollar signs."""
    return (text if text.isprintable() else repr(text)).replace("$", r"\$")
