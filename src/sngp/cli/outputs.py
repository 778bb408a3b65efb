"""What a command writes besides its result: notes, and files, which are checked before its work begins."""

import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from .. import storage

_STUDY_HEADER = b"problem,algorithm,"
_SEED_BYTES = 2


def note(*notes: str) -> None:
    """A line on standard error for each."""
    sys.stderr.writelines(f"{text}\n" for text in notes)


def check_outputs(
    tables: Iterable[Path],
    *,
    models: Sequence[Path | None] = (),
    files: Sequence[Path | None] = (),
    plot: Path | None = None,
    report: Path | None = None,
) -> None:
    """Each path must be writable, and no table that is read. Each may replace only a file of its own kind."""
    tables = [table for table in tables if table.exists()]
    for path in filter(None, (*models, *files, plot, report)):
        folder = Path(os.path.realpath(path)).parent
        if path.is_dir() or not folder.is_dir():
            raise ValueError(f"cannot write to {path}: {'it is a' if path.is_dir() else 'there is no such'} folder")
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise ValueError(f"cannot write to {path}: permission denied")
        if path.exists() and any(map(path.samefile, tables)):
            raise ValueError(f"will not overwrite {path}: it is the table to be read")
        if path in models and path.exists() and not _replaceable(path):
            raise ValueError(f"will not overwrite {path}: it is not a saved model")
        if path in files and path.is_file() and path.stat().st_size and not _starts_with(path, _STUDY_HEADER):
            raise ValueError(f"will not overwrite {path}: it is not a study's table")
    if plot is not None:
        from ..canvas import check_format, is_ours

        check_format(plot)
        if plot.is_file() and plot.stat().st_size and not is_ours(plot):
            raise ValueError(f"will not overwrite {plot}: it is not a plot that sngp drew")
        if os.path.realpath(plot) in map(os.path.realpath, filter(None, (*models, *files))):
            raise ValueError(f"--plot needs a file of its own, but {plot} is named twice")
    if report is not None:
        from ..report.page import START

        if report.is_file() and report.stat().st_size and not _starts_with(report, START):
            raise ValueError(f"will not overwrite {report}: it is not a report that sngp wrote")
        if os.path.realpath(report) in map(os.path.realpath, filter(None, (*models, *files, plot))):
            raise ValueError(f"--report needs a file of its own, but {report} is named twice")


def repeatable(arguments: Sequence[str], seed: int | None) -> tuple[str, int]:
    """The command as a POSIX shell takes it, and its seed. If it has none, one is drawn and added."""
    if seed is None:
        seed = int.from_bytes(os.urandom(_SEED_BYTES))
        end = arguments.index("--") if "--" in arguments else len(arguments)
        arguments = [*arguments[:end], "--seed", str(seed), *arguments[end:]]
    return " ".join(map(_quoted, ["sngp", *arguments])), seed


def _quoted(word: str) -> str:
    """Control characters go by their codes, so that a terminal takes them as text."""
    return shlex.quote(word) if word.isprintable() else "$'" + "".join(rf"\x{b:02x}" for b in os.fsencode(word)) + "'"


def _starts_with(path: Path, start: bytes) -> bool:
    with open(path, "rb") as file:
        return file.read(len(start)) == start


def _replaceable(path: Path) -> bool:
    try:
        return path.is_file() and bool(path.stat().st_size == 0 or storage.read(path))
    except ValueError:
        return False
