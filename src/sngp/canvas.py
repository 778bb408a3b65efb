"""What all figures share: saving, and users' names as labels."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .checks import one_of

#: In the metadata of each saved figure, by which the command line knows one that it may replace.
_SIGNATURE = "Drawn by sngp"
_DOTS_AN_INCH = 300  # as journals ask
_METADATA_BYTES = 4096  # from either end of a file
_MATPLOTLIBS_PDF = b"%PDF-1.4\n%\xac\xdc \xab\xba"


@contextmanager
def canvas(path: str | os.PathLike[str] | None, rows: int, columns: int, **options: Any) -> Iterator[tuple[Any, Any]]:
    """A figure and its grid of axes. With a path it is saved at the end, and pyplot will not show it."""
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(rows, columns, squeeze=False, layout="constrained", **options)
    try:
        yield figure, axes
    except BaseException:
        pyplot.close(figure)
        raise
    if path is not None:
        pyplot.close(figure)
        figure.savefig(path, dpi=_DOTS_AN_INCH, **_signed(Path(path).suffix[1:].lower()))


def _signed(format: str) -> dict[str, Any]:
    if format in ("png", "pdf", "svg", "ps", "eps"):
        return {"metadata": {"Creator": _SIGNATURE}}
    if format in ("jpg", "jpeg", "gif", "tif", "tiff", "webp", "avif"):  # each takes one of these
        return {"pil_kwargs": {"comment": _SIGNATURE, "description": _SIGNATURE, "xmp": _SIGNATURE.encode()}}
    return {}


def is_ours(path: Path) -> bool:
    """Whether the file is a figure that `canvas` saved. A document that only includes one is not."""
    content = path.read_bytes()
    if content.startswith(b"%PDF"):
        return content.startswith(_MATPLOTLIBS_PDF) and _SIGNATURE.encode() in content
    return _SIGNATURE.encode() in content[:_METADATA_BYTES] + content[-_METADATA_BYTES:]


def check_format(path: Path) -> None:
    """Refuse a file name to which no figure could be saved."""
    from matplotlib.backend_bases import FigureCanvasBase

    formats = FigureCanvasBase.get_supported_filetypes()
    one_of("format of plot", path.suffix[1:].lower(), [name for name in formats if name != "pgf"])  # that needs TeX


def literal(text: str) -> str:
    """Matplotlib would typeset what stands between dollar signs."""
    return (text if text.isprintable() else repr(text)).replace("$", r"\$")
