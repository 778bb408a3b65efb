"""The columns of a Parquet file, in the order of the CSV file that pandas would write."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import pyarrow as arrow
from pyarrow import parquet, types

from ..checks import distinct_names
from . import limits
from .body import Block, Body
from .layout import DATES, Layout, why_unread
from .report import quote

_SAMPLE_ROWS = 50
_NO_NUMBERS = "not stored as numbers"
_NUMERIC = types.is_integer, types.is_floating, types.is_decimal, types.is_boolean


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (arrow.ArrowException, OSError) as error:
        raise ValueError(f"cannot read the Parquet file ({quote(str(error))})") from error


class ParquetTable:
    @_explained()
    def __init__(self, file: IO[bytes], stream: bool) -> None:
        schema = parquet.read_schema(file)
        limits.check(len(schema), limits.COLUMNS, "columns")
        distinct_names(schema.names)
        texts = [field.name for field in schema if field.type in (arrow.string(), arrow.large_string())]
        self._file = parquet.ParquetFile(file, read_dictionary=texts, pre_buffer=False)
        self.rows, self._stream = self._file.metadata.num_rows, stream
        unnamed = [name for name in schema.names if name.startswith("__index_level_")]
        index = (schema.pandas_metadata or {}).get("index_columns", unnamed)
        # pandas stores an evenly spaced index as its start and step.
        ranges = (one for one in index if isinstance(one, dict) and one.get("name") not in (None, *schema.names))
        self._ranges = {str(one["name"]): one for one in ranges}
        kinds = dict.fromkeys(self._ranges, arrow.int64())
        kinds |= {field.name: field.type for field in sorted(schema, key=lambda field: field.name not in index)}
        self._names = list(kinds)
        self.layout = layout = Layout(["" if name in unnamed else name for name in kinds])
        layout.marks = {j: "." for j, kind in enumerate(kinds.values()) if any(is_kind(kind) for is_kind in _NUMERIC)}
        limits.check(0 if stream else self.rows * len(layout.marks), limits.CELLS, "numbers")
        for j, (name, kind) in enumerate(kinds.items()):
            head = next(self._batches([j], _SAMPLE_ROWS), None) if name in texts or types.is_dictionary(kind) else None
            cells = [str(cell) for cell in head[0].drop_null().to_pylist()] if head else []
            if j not in layout.marks:
                layout.leave_out(j, DATES if types.is_temporal(kind) else why_unread(cells) or _NO_NUMBERS, cells)

    def _batches(self, columns: list[int], rows: int) -> Iterator[Any]:
        names = [self._names[j] for j in columns if self._names[j] not in self._ranges]
        with _explained():
            yield from self._file.iter_batches(rows, columns=names, use_threads=False)

    def blocks(self, body: Body) -> Iterator[Block]:
        first, text_bytes = 0, 0
        floats = arrow.schema((self._names[j], "double") for j in self.layout.marks)
        for batch in self._batches(sorted({*self.layout.marks, *body.kept}), self.layout.block_rows):
            for name, one in self._ranges.items():
                counted = one["start"] + one["step"] * np.arange(first, first + len(batch))
                batch = batch.append_column(name, arrow.array(counted))
            numbers = batch.select(floats.names).cast(floats, safe=False)
            block = body.from_columns(numbers, [batch[self._names[j]] for j in body.kept], first + 1)
            block.values[np.isinf(block.values)] = np.nan
            text_bytes = (0 if self._stream else text_bytes) + np.array(list(map(len, block.words)))[block.codes].sum()
            limits.check(text_bytes, limits.TEXT_BYTES, "bytes of text")
            yield block
            first += len(batch)
