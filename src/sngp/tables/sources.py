"""Open a text file, a workbook or a Parquet file as a layout and blocks of numbers."""

import io
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import numpy as np

from . import limits, text
from .body import Block, Body
from .layout import Layout, find_layout
from .report import Report

Path = str | os.PathLike[str]

SAMPLE_ROWS = 100
#: Few, because nothing comes out of a live pipe until these have arrived.
LIVE_SAMPLE_ROWS = 5
_SAMPLE_CHARACTERS = 30_000
_BUFFER_BYTES = 1 << 20
_CELL_BYTES = 10
_SPARE_ROOM = 1.05
_WORKBOOK, _PARQUET = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), b"PAR1\x15"


class Source(NamedTuple):
    layout: Layout
    blocks: Callable[[Body], Iterator[Block]]
    #: The rows to expect, if that is known.
    rows: int = 0
    #: Whether any block but the first may have to be waited for.
    live: bool = False


@contextmanager
def open_source(
    path: Path, sheet: str | None, encoding: str | None, wanted: set[str | None], stream: bool = False
) -> Iterator[Source]:
    """Open a file, or standard input for "-". A `stream` may have any length, and gives each row as it arrives."""
    with ExitStack() as stack:
        name = sys.stdin.fileno() if path == "-" else path
        file: Any = stack.enter_context(open(name, "rb", buffering=_BUFFER_BYTES, closefd=path != "-"))
        piped = not stat.S_ISREG(os.fstat(file.fileno()).st_mode)  # on Windows, a pipe says that it is seekable
        live = piped and stream and not file.peek().startswith((*_WORKBOOK, _PARQUET))
        if piped and not live:  # on disk it can be measured before it fills the memory
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile(buffering=_BUFFER_BYTES))
            while file.write(pipe.read(_BUFFER_BYTES)):
                limits.check(file.tell(), limits.FILE_BYTES, "bytes in a file")
            file.seek(0)
        size = 0 if stream else os.fstat(file.fileno()).st_size
        limits.check(size, limits.FILE_BYTES, "bytes in a file")
        if file.peek().startswith(_WORKBOOK):
            yield _workbook(file, sheet, wanted)
        elif sheet is not None:
            raise ValueError("sheet is for a workbook, and this file is none")
        elif file.peek().startswith(_PARQUET):
            from .parquet import ParquetTable

            table = ParquetTable(file, stream)
            yield Source(table.layout, table.blocks, table.rows)
        else:
            yield _text(file, encoding, wanted, live, size)


def _count_lines(file: IO[bytes]) -> int:
    start, parts = file.tell(), iter(lambda: file.read(_BUFFER_BYTES), b"")
    file.seek(0)
    lines = sum(int(np.count_nonzero(np.frombuffer(part, np.uint8) == ord("\n"))) for part in parts)
    file.seek(start)
    return lines


def _text(file: io.BufferedReader, encoding: str | None, wanted: set[str | None], live: bool, size: int) -> Source:
    report = Report()
    lines = text.Lines(text.decode(file, encoding, report))
    head, delimiter = text.take_head(lines, LIVE_SAMPLE_ROWS if live else SAMPLE_ROWS)
    alone = len(wanted) == 1 and head and head[0].strip('" \n') in wanted  # so its commas are decimal ones
    delimiter = ";" if alone else delimiter
    rows, after = text.split(head, delimiter, more=lines)
    lines.unread(below := b"" if live else lines.read(_BUFFER_BYTES // 4))
    spread = below.decode(errors="replace").splitlines()
    spread = spread[:: 1 + max(len(spread) // SAMPLE_ROWS, len(below) // _SAMPLE_CHARACTERS)]
    later, _ = text.split((line for line in spread if '"' not in line), delimiter)
    layout = find_layout(rows, delimiter, report, wanted, [row.cells for row in later])

    def blocks(body: Body) -> Iterator[Block]:
        yield body.from_rows([row for row in rows if row.line >= layout.start])
        yield from body.from_text(lines, after, 0 if live else layout.block_rows * len(layout.names) * _CELL_BYTES)

    expected = after + int(_SPARE_ROOM * size * below.count(b"\n") / (len(below) + 1))
    if size and max(size, expected * len(layout.marks)) > limits.CELLS:  # it may hold too many, so no guess will do
        expected = _count_lines(file) + 1 - layout.start
        limits.check(expected * len(layout.marks), limits.CELLS, "numbers")
    return Source(layout, blocks, expected + 1, live)


def _workbook(file: IO[bytes], sheet: str | None, wanted: set[str | None]) -> Source:
    from .workbooks import read_sheet

    rest, hidden = read_sheet(file, sheet, report := Report())
    head = list(islice(rest, text.HEAD_LINES))
    layout = find_layout(head, "", report, wanted)
    layout.hidden = hidden
    rows = chain(head[layout.start - 1 :], rest)
    return Source(layout, lambda body: map(body.from_rows, iter(lambda: list(islice(rows, layout.block_rows)), [])))
