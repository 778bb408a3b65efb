"""Turn the rows below the header into blocks of numbers: with Arrow where they are plain, and else cell by cell."""

import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..dates import is_date
from .cells import TRUTHS, is_ambiguous, is_number, is_word, marks_shown, number
from .layout import COMMENT, TAG, Layout, excerpt, filled, skip
from .report import Report, quote
from .text import Lines, Row, split
from .totals import STATISTIC_LABEL, SUM_LABEL

#: So few bytes do not repay a call of Arrow, or its import.
SHORT_TEXT = 8000
#: Past so many cells that it cannot convert, Arrow only splits a column off.
_MOST_UNUSUAL = 10
_WORD_BITS = 64
_RULE = re.compile(r"[-=:+]{5,}")
_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "nan", "NaN", "NULL", "null", "None", "?", "-", "."]
_LABEL = re.compile(f"{SUM_LABEL.pattern}|{STATISTIC_LABEL.pattern.removeprefix('(?i)')}")


class Block(NamedTuple):
    #: Negative for a row that only holds a place: an empty row of cells, or a remark in the table.
    lines: np.ndarray
    #: A column for each of the layout's `marks`, with NaN where a cell is missing.
    values: np.ndarray
    #: The text of the columns that the reader is asked to keep.
    cells: np.ndarray
    #: By line, the labels that a total might have.
    labels: dict[int, str]

    def take(self, rows: np.ndarray | slice) -> "Block":
        return Block(self.lines[rows], self.values[rows], self.cells[rows], self.labels)


def _odd_rows(values: np.ndarray, texts: list[Any]) -> np.ndarray:
    """Those that need a closer look: without a number, with an infinity, or labelled like a total or a comment."""
    odd = ~np.isfinite(values).all(axis=1)
    suspects = np.flatnonzero(odd)
    odd[suspects] = np.isnan(values[suspects]).all(axis=1) | np.isinf(values[suspects]).any(axis=1)
    for column in texts:
        from pyarrow.compute import match_substring_regex

        telling = match_substring_regex(column.dictionary, _LABEL.pattern + r"|^\s*(#\W|#$|%|//|```)")
        if telling.true_count:
            odd |= np.from_dlpack(telling.take(column.indices).cast("int8")) > 0
    return odd


def _single_spaced(text: bytes) -> bytes:
    """Aligned columns with one space between them, and none around them."""
    data = np.frombuffer(b"\n" + text.replace(b"\t", b" "), np.uint8)
    spare = (data[1:] == ord(" ")) & ((data[:-1] == ord(" ")) | (data[:-1] == ord("\n")))
    return data[1:][~spare].tobytes().replace(b" \n", b"\n")


def _lines_at(data: bytes, places: list[int]) -> Iterator[str]:
    """These lines, counted from 0. To count the line ends in each word of bits is far faster than to list them."""
    ends = np.packbits(np.frombuffer(data, np.uint8, len(data) // _WORD_BITS * _WORD_BITS) == ord("\n"))
    before, file = np.append(0, np.bitwise_count(ends.view(np.uint64)).cumsum(dtype=int)), io.BytesIO(data)
    for place, word in zip(places, np.searchsorted(before[1:], places).tolist(), strict=True):
        file.seek(word * _WORD_BITS)
        yield next(islice(file, place - before[word], None), b"").decode(errors="replace")


class Body:
    """Reads the rows of one table in order, and reports what it passes over."""

    def __init__(self, layout: Layout, delimiter: str, report: Report, kept: list[int], watched: set[int]) -> None:
        """Blocks hold the text of the `kept` columns. Unreadable cells are reported in the `watched` ones."""
        self.layout, self.delimiter, self.report, self.kept, self.watched = layout, delimiter, report, kept, watched
        self._line_after_blank = 0
        self._second_header: Row | None = None
        #: By column, the cells so far that Arrow cannot convert, such as $5, 1,200, TRUE or a word.
        self._unusual = Counter[int]()

    def from_text(self, lines: Lines, first: int, size: int) -> Iterator[Block]:
        """Blocks of up to about `size` bytes. One that Arrow refuses is halved, until it is taken or short."""
        step = size
        while text := lines.read(step):
            if min(step, len(text)) <= SHORT_TEXT:
                rows, first = split(io.StringIO(text.decode(errors="replace")), self.delimiter, first, lines)
                yield self.from_rows(rows)
            elif read := self._from_plain(text, first):
                yield read[0]
                first += read[1]
            else:
                lines.unread(text)
                step = min(step, len(text)) // 2
                continue
            step = min(2 * step, size)

    def _from_plain(self, text: bytes, first: int) -> tuple[Block, int] | None:
        """The block and the number of its lines, if each is a whole row that Arrow can convert."""
        import pyarrow as arrow

        layout, texts = self.layout, arrow.dictionary("int32", "string")
        if not layout.marks or self._second_header:
            return None
        unnamed = (f"\n{self.delimiter.join(cells)}\n".encode() for cells in layout.headings if not cells[0])
        if any(heading in b"\n" + text for heading in unnamed):  # pandas' header of numbers would pass for a row
            return None
        data = _single_spaced(text) if self.delimiter == " " else text
        # Arrow takes one decimal mark, so it only splits a column with the other. "?" is safe in whole numbers.
        plain = dict.fromkeys([","] if "," in layout.marks.values() else [".", ""], arrow.float64()) | {"?": "int64"}
        types = {j: plain.get(mark, texts) for j, mark in layout.marks.items()}
        types |= {j: texts for j, count in self._unusual.items() if count > _MOST_UNUSUAL}
        try:
            table = self._parsed(data, types | dict.fromkeys(layout.unread, texts))
        except arrow.ArrowInvalid:
            return None
        if b'"' in data and (len(table) <= text.count(b"\n", 0, -1) or data.count(b'"') % 2):  # a cell spans lines
            return None
        numbers, formatted = table.select(range(len(types))), [(k, j) for k, j in enumerate(types) if types[j] is texts]
        for k, _ in formatted:
            numbers = numbers.set_column(k, "", table[k].indices.cast("double"))
        values = np.require(numbers.to_tensor(null_to_nan=True, row_major=False).to_numpy(), float, "W")
        for k, j in formatted:  # each distinct cell is read once; an infinity has its row looked at again
            distinct = (self._value(cell.strip(), j) for cell in table[k].dictionary.to_pylist())
            values[:, k] = np.fromiter(distinct, float)[values[:, k].astype(int)]
        cells = np.empty((len(table), len(self.kept)), object)
        for k, column in enumerate(self._parsed(data, dict.fromkeys(self.kept, "string")).columns if self.kept else ()):
            cells[:, k] = list(map(str.strip, column.to_pylist()))
        block = Block(np.arange(first, first + len(table)), values, cells, {})
        if (odd := _odd_rows(values, [table[k] for k in range(len(types), table.num_columns)])).any():
            places = np.flatnonzero(odd).tolist()
            rows, _ = split(_lines_at(data, places), self.delimiter)
            others = self.from_rows(Row(first + i, row.cells) for i, row in zip(places, rows, strict=True))
            read = abs(others.lines) - first
            block.lines[read], values[read], cells[read], odd[read] = others.lines, others.values, others.cells, False
            block = block.take(~odd if odd.any() else slice(None))._replace(labels=others.labels)
        return block, len(table)

    def _parsed(self, data: bytes, types: dict[int, Any]) -> Any:
        """These columns, in these types and this order, as Arrow's record batch."""
        from pyarrow import BufferReader, csv

        names, mark = list(map(str, range(len(self.layout.names)))), "," if "," in self.layout.marks.values() else "."
        reading = csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names)
        parsing = csv.ParseOptions(delimiter=self.delimiter, quote_char=b'"' in data and '"', ignore_empty_lines=False)
        wanted = {names[j]: kind for j, kind in types.items()}
        converting = csv.ConvertOptions(column_types=wanted, include_columns=list(wanted), decimal_point=mark)
        converting.null_values = _MISSING
        return csv.read_csv(BufferReader(data), reading, parsing, converting).combine_chunks().to_batches()[0]

    def from_rows(self, rows: Iterable[Row]) -> Block:
        lines, values, cells, labels = [], [], [], {}
        for row in rows:
            if read := self._read(row):
                written = row.cells + [""] * (len(self.layout.names) - len(row.cells))
                lines.append(read[0])
                values.append(read[1])
                cells.append([written[j] for j in self.kept])
                unread = [j for j, value in zip(self.layout.marks, read[1], strict=True) if value != value]
                label = "\n".join(filter(None, (written[j] for j in (*self.layout.unread, *unread))))
                if _LABEL.search(label):
                    labels[row.line] = label
        numbers = np.array(values, float).reshape(len(lines), len(self.layout.marks))
        return Block(np.array(lines, int), numbers, np.array(cells, object).reshape(len(lines), len(self.kept)), labels)

    def _read(self, row: Row) -> tuple[int, list[float]] | None:
        """The row's line and values, or None if it takes no place in the table."""
        cells, marks, width = row.cells, self.layout.marks, len(self.layout.names)
        nothing = [math.nan] * len(marks)
        if not any(cells):
            self._line_after_blank = row.line + 1
            place = -row.line if width > 1 or not cells else row.line
            return (place, nothing) if len(cells) >= width or (width == 1 and not self.layout.double_spaced) else None
        has_values = any(map(is_number, cells)) or any(is_date(cell) or cell.lower() in TRUTHS for cell in cells)
        comment = COMMENT.match(cells[0]) and not (TAG.match(cells[0]) and 0 not in marks and has_values)
        if comment or cells in self.layout.headings or _RULE.fullmatch("".join(cells)):
            skip(row, self.report)
            return None
        if has_values and (header := self._second_header):
            raise ValueError(
                f"line {header.line}, {excerpt(header)}, seems to start a second table; "
                "give each table its own file or sheet, or delete that line"
            )
        if not has_values:
            words = {cell for cell in cells if is_word(cell) and cell[0].isalpha()}
            named = words.intersection(cells[j] for j in marks if j < len(cells))
            if len(named) >= max(2, len(marks)) or (len(words) > 1 and row.line == self._line_after_blank):
                self._second_header = row
            if self._second_header or len(cells) < width or (width > 1 and filled(cells) == 1 and 0 in marks):
                skip(row, self.report)
                return -row.line, nothing
        if len(cells) != width:
            if filled(cells) > width or self.delimiter == " ":
                self.report.unreadable.add(f"line {row.line} has {len(cells)} cells, not {width}")
                return row.line, nothing
            cells = cells + [""] * (width - len(cells))
        values = [self._value(cells[j], j) for j in marks]
        if math.inf in values:
            values = [
                self._reported(cells[j], j, row.line) if v == math.inf else v
                for j, v in zip(marks, values, strict=True)
            ]
        return row.line, values

    def _value(self, cell: str, column: int) -> float:
        """The cell's number, or infinity if it has none or two. The first that shows its decimal mark settles "?"."""
        marks, doubts = self.layout.marks, self.layout.doubts
        try:  # as Arrow reads it, except that Python would take 1_2 for 12
            if marks[column] in (".", "") and "_" not in cell:
                return math.inf if math.isinf(plain := float(cell)) else plain
        except ValueError:
            pass
        self._unusual[column] += bool(cell.strip("0123456789+-eE" + marks[column])) and cell not in _MISSING
        if marks[column] == "?" and (shown := marks_shown([cell])):
            for j in [j for j in marks if marks[j] == "?"]:
                marks[j] = min(shown)
                if marks[j] == ".":  # as they were read
                    doubts.pop(j, None)
        value = number(cell, "," if marks[column] == "," else ".")
        doubtful = (marks[column] == "?" or (not marks[column] and "," in cell)) and is_ambiguous(cell)
        return math.inf if value is None or doubtful else value

    def _reported(self, cell: str, column: int, line: int) -> float:
        """Say why a cell has no value, and give the one that stands in for it."""
        place = f"line {line}, column {quote(self.layout.names[column])}: {quote(cell)}"
        if (value := number(cell)) is not None:
            self.layout.doubts.setdefault(column, f"{place} could mean {value:g} or {number(cell, ','):g}")
        elif column in self.watched:
            self.report.unreadable.add(f"{place} is not a number")
        return math.nan if value is None else value
