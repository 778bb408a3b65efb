"""Open a text file, a workbook or a Parquet file as named columns and blocks of numbers."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from ..extras import require
from . import limits, text
from .body import Block, Body
from .cells import is_number
from .layout import Layout, find_layout, unique
from .report import Report, quote
from .text import Row

Path = str | os.PathLike[str]

SAMPLE_ROWS = 100
#: Few, because nothing comes out of a live pipe until these have arrived.
LIVE_SAMPLE_ROWS = 5
BLOCK_CELLS = 20_000
_CELL_CHARACTERS = 10


@dataclass
class Source:
    layout: Layout
    blocks: Iterator[Block]
    report: Report
    #: The columns whose unreadable cells are reported. Whoever needs fewer narrows the set before reading.
    watched: set[int]
    #: How many rows can be read without waiting.
    ready: int = SAMPLE_ROWS


@contextmanager
def open_source(path: Path, live: bool = False) -> Iterator[Source]:
    """Open a file, or standard input for "-". If `live`, a pipe gives each row as it arrives."""
    dash = path == "-"
    with open(sys.stdin.fileno() if dash else path, "rb", buffering=1 << 20, closefd=not dash) as file:
        assert isinstance(file, io.BufferedReader)
        if not live:
            limits.check(os.fstat(file.fileno()).st_size, limits.FILE_BYTES, "bytes in a file")
        start = file.peek()
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            yield _workbook(_seekable(file))
        elif start.startswith(b"PAR1\x15"):
            yield _parquet(_seekable(file))
        else:
            with text.decode(file) as decoded:
                yield _text(text.Lines(decoded), live and not file.seekable())


def _seekable(file: io.BufferedReader) -> io.BufferedReader | io.BytesIO:
    if file.seekable():
        return file
    data = file.read(limits.WORKBOOK_BYTES + 1)
    limits.check(len(data), limits.WORKBOOK_BYTES, "bytes in a piped workbook or Parquet file")
    return io.BytesIO(data)


def block_rows(layout: Layout) -> int:
    return max(SAMPLE_ROWS, BLOCK_CELLS // len(layout.names))


def _text(lines: text.Lines, live: bool) -> Source:
    ready = LIVE_SAMPLE_ROWS if live else SAMPLE_ROWS
    head = text.take_head(lines, ready)
    delimiter = text.find_delimiter(head)
    count = len(head)

    def head_and_more() -> Iterator[str]:  # the head's last row may end in a later line
        yield from head[:count]
        for line in lines:
            head.append(line)
            yield line

    rows, report = [], Report()
    for row, after in text.split(head_and_more(), delimiter):
        rows.append(row)
        if after > count:
            break
    layout = find_layout(rows, delimiter, report)
    layout.start = next((row.line for row in rows if row.line >= layout.start), layout.start)
    body = Body(layout, delimiter, report)
    size = 0 if live else block_rows(layout) * len(layout.names) * _CELL_CHARACTERS
    blocks = body.from_text("".join(head[layout.start - 1 :]), lines, size)
    return Source(layout, blocks, report, body.watched, ready)


def _workbook(file: io.BufferedReader | io.BytesIO) -> Source:
    """The visible sheet with the most numbers near its top."""
    import zipfile

    import python_calamine as calamine

    def rows(name: str) -> Iterator[Row]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        for line, values in enumerate(sheet.iter_rows() if sheet.height else (), 1):
            yield Row(line, list(map(_written, values)))

    def numbers(name: str) -> int:
        return sum(is_number(cell) for row in islice(rows(name), text.HEAD_LINES) for cell in row.cells)

    try:
        if zipfile.is_zipfile(file):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            limits.check(unpacked, limits.WORKBOOK_BYTES, "bytes in an unpacked workbook")
        file.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(file)
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible]
        name = max(names, key=numbers) if len(names) > 1 else (names or book.sheet_names)[0]
        rest = rows(name)
        head = list(islice(rest, text.HEAD_LINES))
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"cannot read the workbook ({quote(str(error))}); save just the table again") from error
    report = Report([f"Read sheet {quote(name)}, which has the most numbers"] if len(names) > 1 else [])
    layout = find_layout(head, "", report)
    body = Body(layout, "", report)
    data = chain(head[layout.start - 1 :], rest)
    blocks = map(body.from_rows, iter(lambda: list(islice(data, block_rows(layout))), []))
    return Source(layout, blocks, report, body.watched)


def _written(value: object) -> str:
    """A workbook's cell as text. A fraction gets an exponent, so that no decimal mark can change its value."""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() else np.format_float_scientific(value)
    return str(value).strip()


def _parquet(file: io.BufferedReader | io.BytesIO) -> Source:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")

    @contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except (arrow.ArrowException, OSError) as error:
            raise ValueError(f"cannot read the Parquet file ({quote(str(error))}); write it again") from error

    def blocks() -> Iterator[Block]:
        first = 1
        with explained():
            for batch in reader.iter_batches():
                columns = [batch[j].cast(arrow.float64(), safe=False).to_numpy(zero_copy_only=False) for j in marks]
                values = np.stack(columns, axis=1)
                yield Block(np.arange(first, first + len(batch)), np.where(np.isinf(values), np.nan, values))
                first += len(batch)

    with explained():
        reader = parquet.ParquetFile(file)
        schema = reader.schema_arrow
    limits.check(len(schema), limits.COLUMNS, "columns")
    types = arrow.types
    unread = {
        j: "dates or times" if types.is_temporal(kind) else "not stored as numbers"
        for j, kind in enumerate(schema.types)
        if not (types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind))
    }
    marks = {j: "." for j in range(len(schema)) if j not in unread}
    if not marks:
        raise ValueError("found no columns of numbers in the file")
    layout = Layout(unique(schema.names), [True] * len(schema), unread, marks, [], 1)
    return Source(layout, blocks(), Report(), set(marks))
