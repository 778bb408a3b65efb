"""Turn the rows below the header into blocks of numbers: with Arrow where they are plain, and else cell by cell."""

import io
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..dates import is_date
from .cells import TRUTHS, is_number, is_word, marks_shown, number, other_reading
from .layout import COMMENT, TAG, Layout, filled
from .report import quote
from .text import LONE_RETURN, Lines, Row, split
from .totals import LABEL, Kind, kind_of

#: So few bytes do not repay a call of Arrow, or its import.
SHORT_TEXT = 8000
#: Past so many cells that it cannot convert, Arrow only splits a column off.
_MOST_UNUSUAL = 10
_WORD_BITS = 64
_RULE = re.compile(r"[-=:+]{5,}")
_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "nan", "NaN", "NULL", "null", "None", "?", "-", "."]
_TOTAL_OR_COMMENT = LABEL.pattern + r"|^\s*(#\W|#$|%|//|```)"


class Block(NamedTuple):
    lines: np.ndarray
    #: Each row's `Kind`.
    kinds: np.ndarray
    #: A column for each of the layout's `marks`, with NaN where a cell is missing.
    values: np.ndarray
    #: A column for each one whose text is kept, of places in `words`.
    codes: np.ndarray
    words: list[str]

    @property
    def is_data(self) -> np.ndarray:
        return self.kinds & Kind.DATA.value > 0

    def take(self, rows: np.ndarray) -> "Block":
        """The rows that are true here."""
        return self if rows.all() else Block._make([*(part.T.compress(rows, -1).T for part in self[:-1]), self.words])


class Body:
    """Reads the rows of one table in order, and reports what it passes over."""

    def __init__(self, layout: Layout, kept: list[int], watched: set[int]) -> None:
        """Blocks hold the text of the `kept` columns. Unreadable cells are reported in the `watched` ones."""
        self.layout, self.kept, self.watched = layout, kept, watched
        self._line_after_blank = 0
        self._second_header: Row | None = None
        #: By column, the cells so far that Arrow cannot convert, such as $5, 1,200, TRUE or a word.
        self._unusual = Counter[int]()
        #: Headings with numbers. If they come again, Arrow would take them for rows.
        self._numbered = [layout.delimiter.join(row).encode() for row in layout.headings if any(map(is_number, row))]

    def from_text(self, lines: Lines, first: int, size: int) -> Iterator[Block]:
        """Blocks of up to about `size` bytes. One that Arrow refuses is halved, until it is taken or short."""
        step = size
        while text := lines.read(step):
            if min(step, len(text)) <= SHORT_TEXT:
                short = io.StringIO(text.decode(errors="replace"), newline=None)
                rows, first = split(short, self.layout.delimiter, first, lines)
                yield self.from_rows(rows)
            elif block := self._from_plain(text, first):
                yield block
                first += len(block.lines)
            else:
                lines.unread(text)
                step = min(step, len(text)) // 2
                continue
            step = min(2 * step, size)

    def _from_plain(self, text: bytes, first: int) -> Block | None:
        """A row for each line, if each is a whole row that Arrow can convert."""
        import pyarrow as arrow

        layout, texts = self.layout, arrow.dictionary("int32", "string")
        if not layout.marks or self._second_header or any(heading in text for heading in self._numbered):
            return None
        data = _single_spaced(text) if layout.delimiter == " " else text
        # Arrow takes one decimal mark, so it only splits a column with the other. "?" is safe in whole numbers.
        plain = dict.fromkeys([","] if "," in layout.marks.values() else [".", ""], arrow.float64()) | {"?": "int64"}
        types = {j: plain.get(mark, texts) for j, mark in layout.marks.items()}
        types |= {j: texts for j in types if j in self.kept or self._unusual[j] > _MOST_UNUSUAL}
        try:
            batch = _parsed(data, layout, types | dict.fromkeys(layout.unread, texts), "," if "," in plain else ".")
        except arrow.ArrowInvalid:
            return None
        if b'"' in data and (len(batch) <= text.count(b"\n", 0, -1) or data.count(b'"') % 2):  # a cell spans lines
            return None
        numbers = batch.select(range(len(types)))
        for k, j in ((k, j) for k, j in enumerate(types) if types[j] is texts):
            cells, codes = _distinct(batch[k])
            values = arrow.py_buffer(np.array([self._value(cell, j) for cell in cells])[codes])
            numbers = numbers.set_column(k, "", arrow.Array.from_buffers(arrow.float64(), len(batch), [None, values]))
        block = self.from_columns(numbers, [batch[str(j)] for j in self.kept], first)
        odd = _odd_rows(block.values, [batch[str(j)] for j in layout.unread])
        if odd and b"\r" in data and LONE_RETURN.search(data):  # which ends a line for Arrow only
            return None
        if odd:  # these are read again, cell by cell
            rows, _ = split(_lines_at(data, odd), layout.delimiter)
            again = self.from_rows([Row(first + i, row.cells) for i, row in zip(odd, rows, strict=True)])
            block.kinds[odd], block.values[odd] = again.kinds, again.values
        return block

    def from_columns(self, numbers: Any, texts: list[Any], first: int) -> Block:
        """From Arrow's record batch of the columns of numbers, and its arrays of the kept ones."""
        count, words = len(numbers), list[str]()
        values = numbers.to_tensor(null_to_nan=True, row_major=False) if self.layout.marks else np.empty((count, 0))
        codes = np.empty((count, len(texts)), np.int32, order="F")
        for k, (cells, places) in enumerate(map(_distinct, texts)):
            codes[:, k] = len(words) + places
            words += cells
        kinds = np.full(count, Kind.DATA, np.int8)
        return Block(np.arange(first, first + count), kinds, np.require(values, float, "W"), codes, words)

    def from_rows(self, rows: Sequence[Row]) -> Block:
        layout, width, words = self.layout, len(self.layout.names), list[str]()
        kinds, values = np.empty(len(rows), np.int8), np.full((len(rows), len(layout.marks)), np.nan)
        for i, row in enumerate(rows):
            cells = row.cells + [""] * (width - len(row.cells))
            words += [cells[j] for j in self.kept]
            kinds[i] = kind = self._kind(row)
            if kind != Kind.DATA:
                continue
            if len(row.cells) != width and (filled(cells) > width or layout.delimiter == " "):
                layout.report.unreadable.add(f"line {row.line} has {len(row.cells)} cells, not {width}")
                continue
            read = {j: self._value(cells[j], j) for j in layout.marks}
            read |= {j: self._reported(cells[j], j, row.line) for j, value in read.items() if value == math.inf}
            values[i] = list(read.values())
            kinds[i] = kind_of("\n".join(cells[j] for j in range(width) if math.isnan(read.get(j, math.nan))))
        codes = np.arange(len(words), dtype=np.int32).reshape(len(rows), len(self.kept))
        return Block(np.array([row.line for row in rows], int), kinds, values, codes, words)

    def _kind(self, row: Row) -> Kind:
        """Whether the row is data, only holds a place, or is no part of the table."""
        layout, cells, width = self.layout, row.cells, len(self.layout.names)
        if not any(cells):
            self._line_after_blank = row.line + 1
            if len(cells) < width and (width > 1 or layout.double_spaced):
                return Kind.NONE
            return Kind.DATA if cells and width == 1 else Kind.GAP
        has_values = any(map(is_number, cells)) or any(is_date(cell) or cell.lower() in TRUTHS for cell in cells)
        comment = COMMENT.match(cells[0]) and not (TAG.match(cells[0]) and 0 not in layout.marks and has_values)
        if comment or cells in layout.headings or _RULE.fullmatch("".join(cells)):
            layout.report.skipped.add(str(row))
            return Kind.NONE
        if has_values and self._second_header:
            advice = "give each table its own file or sheet, or delete that line"
            raise ValueError(f"{self._second_header} seems to start a second table; {advice}")
        if not has_values:
            words = {cell for cell in cells if is_word(cell) and cell[0].isalpha()}
            named = words.intersection(cells[j] for j in layout.marks if j < len(cells))
            if len(named) >= max(2, len(layout.marks)) or (len(words) > 1 and row.line == self._line_after_blank):
                self._second_header = row
            if self._second_header or len(cells) < width or (width > 1 and filled(cells) == 1 and 0 in layout.marks):
                layout.report.skipped.add(str(row))
                return Kind.GAP
        return Kind.DATA

    def _value(self, cell: str, column: int) -> float:
        """The cell's number, or infinity if it has none or two. The first that shows its decimal mark settles "?"."""
        marks = self.layout.marks
        try:  # as Arrow reads it, except that Python would take 1_2 for 12
            if marks[column] in (".", "") and "_" not in cell:
                return math.inf if math.isinf(plain := float(cell)) else plain
        except ValueError:
            pass
        self._unusual[column] += bool(cell.strip("0123456789+-eE" + marks[column])) and cell not in _MISSING
        if marks[column] == "?" and (shown := marks_shown([cell])):
            self.layout.settle(min(shown))
        value = number(cell, marks[column])
        return math.inf if value is None or other_reading(cell, marks[column]) else value

    def _reported(self, cell: str, column: int, line: int) -> float:
        """Say why a cell has no certain value, and give the one that stands in for it."""
        layout, value = self.layout, number(cell)
        place = f"line {line}, column {quote(layout.names[column])}: {quote(cell)}"
        if value is not None and value != number(cell, ","):
            layout.doubts.setdefault(column, f"{place} could mean {value:g} or {number(cell, ','):g}")
        elif column in self.watched and value is None:
            layout.report.unreadable.add(f"{place} is not a number")
        elif column in self.watched:
            layout.report.doubtful.add(f"{place} is read as {value:g}, but could be a range with no upper end")
        return math.nan if value is None else value


def _parsed(data: bytes, layout: Layout, types: dict[int, Any], decimal_mark: str) -> Any:
    """The columns in these types and this order, as Arrow's record batch. They are named by their places."""
    from pyarrow import BufferReader, csv

    names, wanted = list(map(str, range(len(layout.names)))), {str(j): kind for j, kind in types.items()}
    reading = csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names)
    parsing = csv.ParseOptions(delimiter=layout.delimiter, quote_char=b'"' in data and '"', ignore_empty_lines=False)
    converting = csv.ConvertOptions(column_types=wanted, include_columns=list(wanted), decimal_point=decimal_mark)
    converting.null_values = _MISSING
    return csv.read_csv(BufferReader(data), reading, parsing, converting).combine_chunks().to_batches()[0]


def _distinct(column: Any) -> tuple[list[str], np.ndarray]:
    """An Arrow array's cells as text, each only once if it is a dictionary; and each row's place among them."""
    cells = ["" if cell is None else str(cell).strip() for cell in getattr(column, "dictionary", column).to_pylist()]
    if not hasattr(column, "indices"):
        return cells, np.arange(len(cells))
    places = column.indices.cast("int32").fill_null(len(cells)) if column.null_count else column.indices
    return [*cells, ""], np.from_dlpack(places).astype(int)


def _odd_rows(values: np.ndarray, texts: list[Any]) -> list[int]:
    """Those that need a closer look: without a number, with an infinity, or labelled like a total or a comment."""
    odd = ~np.isfinite(values).all(axis=1)
    suspects = np.flatnonzero(odd)
    odd[suspects] = np.isnan(values[suspects]).all(axis=1) | np.isinf(values[suspects]).any(axis=1)
    for column in texts:
        from pyarrow.compute import match_substring_regex

        if (telling := match_substring_regex(column.dictionary, _TOTAL_OR_COMMENT)).true_count:
            odd |= np.from_dlpack(telling.take(column.indices).cast("int8")) > 0
    return np.flatnonzero(odd).tolist()


def _single_spaced(text: bytes) -> bytes:
    """Aligned columns with one space between them, and none around them."""
    data = np.frombuffer(b"\n" + text.replace(b"\t", b" ").replace(b"\r\n", b"\n"), np.uint8)
    spare = (data[1:] == ord(" ")) & ((data[:-1] == ord(" ")) | (data[:-1] == ord("\n")))
    return data[1:][~spare].tobytes().replace(b" \n", b"\n")


def _lines_at(data: bytes, places: list[int]) -> Iterator[str]:
    """These lines, counted from 0. To count the line ends in each word of bits is far faster than to list them."""
    ends = np.packbits(np.frombuffer(data, np.uint8, len(data) // _WORD_BITS * _WORD_BITS) == ord("\n"))
    before, file = np.append(0, np.bitwise_count(ends.view(np.uint64)).cumsum(dtype=int)), io.BytesIO(data)
    for place, word in zip(places, np.searchsorted(before[1:], places).tolist(), strict=True):
        file.seek(word * _WORD_BITS)
        yield next(islice(file, place - before[word], None), b"").decode(errors="replace")
