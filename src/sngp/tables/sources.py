"""Open a text file, a workbook or a Parquet file as named columns and blocks of numbers."""

import io
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import numpy as np

from ..checks import distinct_names
from . import limits, text
from .body import Block, Body
from .layout import DATES, Layout, find_layout, may_be_category, why_unread
from .report import Report, quote

Path = str | os.PathLike[str]

SAMPLE_ROWS = 100
#: Few, because nothing comes out of a live pipe until these have arrived.
LIVE_SAMPLE_ROWS = 5
_SAMPLE_CHARACTERS = 30_000
_BUFFER_BYTES = 1 << 20
_BLOCK_CELLS = 400_000
_FEWEST_BLOCK_ROWS = 400  # Arrow has a cost for each column of each block
_CELL_BYTES = 10
_SPARE_ROOM = 1.05
_PARQUET_SAMPLE_ROWS = 50


class Source(NamedTuple):
    layout: Layout
    report: Report
    #: Takes the columns whose text to keep, and those whose unreadable cells to report.
    blocks: Callable[[list[int], set[int]], Iterator[Block]]
    #: About how many rows there are, if that is known.
    rows: int = 0
    #: Whether any block but the first may have to be waited for.
    live: bool = False


@contextmanager
def open_source(
    path: Path, sheet: str | None, encoding: str | None, wanted: set[str | None], stream: bool = False
) -> Iterator[Source]:
    """Open a file, or standard input for "-". A `stream` may have any length, and gives each row as it arrives."""
    dash = path == "-"
    with open(sys.stdin.fileno() if dash else path, "rb", buffering=_BUFFER_BYTES, closefd=not dash) as file:
        assert isinstance(file, io.BufferedReader)
        status, start, report = os.fstat(file.fileno()), file.peek(), Report()
        piped = not stat.S_ISREG(status.st_mode)  # on Windows, a pipe says that it is seekable
        limits.check(0 if stream else status.st_size, limits.FILE_BYTES, "bytes in a file")
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            yield _workbook(_whole(file) if piped else file, sheet, report, wanted)
        elif sheet is not None:
            raise ValueError("sheet is for a workbook, and this file is none")
        elif start.startswith(b"PAR1\x15"):
            yield _parquet(_whole(file) if piped else file, report, stream)
        else:
            with text.decode(file, encoding, report) as decoded:
                source = _text(text.Lines(decoded), report, wanted, stream and piped, 0 if stream else status.st_size)
                if (width := len(source.layout.marks)) * source.rows > limits.CELLS:  # before it fills the memory
                    source = source._replace(rows=_count_lines(file) - source.layout.start)
                    limits.check(width * source.rows, limits.CELLS, "numbers")
                yield source


def _count_lines(file: IO[bytes]) -> int:
    place, _ = file.tell(), file.seek(0)
    lines = sum(part.count(b"\n") for part in iter(lambda: file.read(_BUFFER_BYTES), b""))
    file.seek(place)
    return lines


def _whole(pipe: IO[bytes]) -> IO[bytes]:
    data = pipe.read(limits.WORKBOOK_BYTES + 1)
    limits.check(len(data), limits.WORKBOOK_BYTES, "bytes in a piped workbook or Parquet file")
    return io.BytesIO(data)


def block_rows(layout: Layout) -> int:
    return max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // len(layout.names))


def _text(lines: text.Lines, report: Report, wanted: set[str | None], live: bool, file_bytes: int) -> Source:
    head = text.take_head(lines, LIVE_SAMPLE_ROWS if live else SAMPLE_ROWS)
    alone = len(wanted - {None}) == 1 and head and head[0].strip('" \n') in wanted  # so its commas are decimal ones
    delimiter = ";" if alone else text.find_delimiter(head)
    rows, after = text.split(head, delimiter, more=lines)
    lines.unread(below := b"" if live else lines.read(_BUFFER_BYTES // 4))
    spread = below.decode(errors="replace").split("\n")
    spread = spread[:: 1 + max(len(spread) // SAMPLE_ROWS, len(below) // _SAMPLE_CHARACTERS)]
    later, _ = text.split((line for line in spread if '"' not in line), delimiter)
    layout = find_layout(rows, delimiter, report, wanted, [row.cells for row in later])
    size = 0 if live else block_rows(layout) * len(layout.names) * _CELL_BYTES
    expected = after + int(_SPARE_ROOM * file_bytes * below.count(b"\n") / (len(below) + 1))

    def blocks(kept: list[int], watched: set[int]) -> Iterator[Block]:
        body = Body(layout, delimiter, report, kept, watched)
        yield body.from_rows(row for row in rows if row.line >= layout.start)
        yield from body.from_text(lines, after, size)

    return Source(layout, report, blocks, expected, live)


def _workbook(file: IO[bytes], sheet: str | None, report: Report, wanted: set[str | None]) -> Source:
    from .workbooks import read_sheet

    rest, hidden = read_sheet(file, sheet, report)
    head = list(islice(rest, text.HEAD_LINES))
    layout = find_layout(head, "", report, wanted)
    layout.hidden = hidden
    rows = chain(head[layout.start - 1 :], rest)
    parts = iter(lambda: list(islice(rows, block_rows(layout))), [])
    return Source(layout, report, lambda *wanted: map(Body(layout, "", report, *wanted).from_rows, parts))


def _parquet(file: IO[bytes], report: Report, stream: bool) -> Source:
    import pyarrow as arrow
    from pyarrow import parquet, types

    def batches(columns: list[int], rows: int) -> Iterator[Any]:
        with explained():
            yield from reader.iter_batches(rows, columns=[fields[j].name for j in columns], use_threads=False)

    def written(column: Any) -> list[str]:
        """Text stays a dictionary until its size is known."""
        if types.is_dictionary(column.type) and len(column.dictionary):
            lengths = np.array([len(str(cell)) for cell in column.dictionary.to_pylist()] + [0])
            sizes.append(lengths[column.indices.fill_null(-1).to_pylist()].sum())
            limits.check(sum(sizes[-1:] if stream else sizes), limits.TEXT_BYTES, "bytes of text")
        return ["" if cell is None else str(cell) for cell in column.to_pylist()]

    def blocks(kept: list[int], _: set[int]) -> Iterator[Block]:
        first = 1
        for batch in batches(sorted({*marks, *kept}), block_rows(layout)):
            for one in ranges[: len(fields) - len(schema)]:
                counted = one["start"] + one["step"] * np.arange(first - 1, first - 1 + len(batch))
                batch = batch.append_column(fields[0].name, arrow.array(counted))
            values, cells = np.empty((len(marks), len(batch))).T, np.empty((len(batch), len(kept)), object)
            for k, j in enumerate(marks):
                values[:, k] = batch[fields[j].name].cast(arrow.float64(), safe=False).to_numpy(zero_copy_only=False)
            for k, j in enumerate(kept):
                cells[:, k] = written(batch[fields[j].name])
            yield Block(np.arange(first, first + len(batch)), np.where(np.isinf(values), np.nan, values), cells, {})
            first += len(batch)

    @contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except (arrow.ArrowException, OSError) as error:
            raise ValueError(f"cannot read the Parquet file ({quote(str(error))})") from error

    with explained():
        schema, sizes = parquet.read_schema(file), list[int]()
        limits.check(len(schema), limits.COLUMNS, "columns")
        texts = [field.name for field in schema if field.type in (arrow.string(), arrow.large_string())]
        reader = parquet.ParquetFile(file, read_dictionary=texts, pre_buffer=False)
    distinct_names(schema.names)
    unnamed = [name for name in schema.names if name.startswith("__index_level_")]
    index = (schema.pandas_metadata or {}).get("index_columns", unnamed)
    fields = sorted(schema, key=lambda field: field.name not in index)  # where pandas puts it in a CSV
    # pandas stores an evenly spaced index as its start and step.
    ranges = [one for one in index if isinstance(one, dict) and one.get("name")][:1]
    fields = [arrow.field(str(one["name"]), "int64") for one in ranges if one["name"] not in schema.names] + fields
    labels = ["" if field.name in unnamed else field.name for field in fields]
    numeric = types.is_integer, types.is_floating, types.is_decimal, types.is_boolean
    marks = {j: "." for j, field in enumerate(fields) if any(is_kind(field.type) for is_kind in numeric)}
    limits.check(0 if stream else reader.metadata.num_rows * len(marks), limits.CELLS, "numbers")
    unread = {j: "not stored as numbers" for j in range(len(fields)) if j not in marks}
    layout = Layout(labels, unread, marks)
    for j in unread:
        is_text = fields[j].name in texts or types.is_dictionary(fields[j].type)
        head = next(batches([j], _PARQUET_SAMPLE_ROWS), None) if is_text else None
        cells = written(head[0]) if head else []
        unread[j] = DATES if types.is_temporal(fields[j].type) else (cells and why_unread(cells, "x")) or unread[j]
        if cells and unread[j] != DATES and may_be_category(cells):
            layout.words.add(j)
    return Source(layout, report, blocks, rows=0 if stream else reader.metadata.num_rows)
