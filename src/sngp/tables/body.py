"""Turn the rows below the header into blocks of numbers. What `bulk` leaves is read cell by cell."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .bulk import Bulk, Parsed
from .cells import SWAP_MARKS, is_ambiguous, is_number, number
from .layout import ASIDE, Layout, excerpt, filled, skip
from .report import Report, quote
from .text import Lines, Row, split

#: Stands for the line number of a row that only holds a place: an empty row of cells, or a remark in the table.
GAP = 0
_RULE = re.compile(r"[-=:+]{5,}")


class Block(NamedTuple):
    lines: NDArray[np.int64]
    #: A column for each of the layout's `marks`, with NaN where a cell is missing.
    values: NDArray[np.float64]


class Body:
    """Reads the rows of one table in order, and reports what it passes over."""

    def __init__(self, layout: Layout, delimiter: str, report: Report) -> None:
        self.layout, self.delimiter, self.report = layout, delimiter, report
        #: The columns whose unreadable cells are reported.
        self.watched = set(layout.marks)
        self._line_after_blank = 0
        self._second_header: Row | None = None

    def from_text(self, start: str, rest: Lines, size: int) -> Iterator[Block]:
        """Blocks of about `size` characters. `start` begins at the layout's first line of data."""
        bulk, first = Bulk(self.layout, self.delimiter), self.layout.start
        for text in rest.blocks(start, size):
            block, first = self._merge(bulk.parse(text), text, first, rest)
            yield block

    def _merge(self, parsed: Parsed, text: str, first: int, rest: Lines) -> tuple[Block, int]:
        """The plain lines with the others among them, and the next line. A quoted cell may run on into `rest`."""
        values, keep, blank = parsed
        count = len(values)
        lines = np.arange(first, first + count)
        if self._second_header:
            keep[:] = False
        if keep.all():
            return Block(lines, values), first + count
        odd = ~keep
        odd[:-1] &= ~(blank[:-1] & keep[1:])  # a blank line means nothing to a plain one below it
        written, done = text.split("\n"), 0
        for start in np.flatnonzero(odd).tolist():
            if start < done:
                continue
            onwards = chain((written[i] + "\n" for i in range(start, count)), rest)
            for row, after in split(onwards, self.delimiter, first + start):
                here, done = row.line - first, after - first
                keep[here:done] = False
                if read := self._read(row):
                    keep[here] = True
                    lines[here], values[here] = read
                if done >= count or not (odd[done] or self._second_header):
                    break
        return Block(lines[keep], values[keep]), first + max(count, done)

    def from_rows(self, rows: Iterable[Row]) -> Block:
        lines, values = [], []
        for row in rows:
            if read := self._read(row):
                lines.append(read[0])
                values.append(read[1])
        return Block(np.array(lines, np.int64), np.array(values, np.float64).reshape(-1, len(self.layout.marks)))

    def _read(self, row: Row) -> tuple[int, list[float]] | None:
        """The row's line and values, or None if it takes no place in the table."""
        cells, marks, width = row.cells, self.layout.marks, len(self.layout.names)
        nothing = [math.nan] * len(marks)
        if not any(cells):
            self._line_after_blank = row.line + 1
            return (GAP if width > 1 else row.line, nothing) if len(cells) >= width else None
        if ASIDE.match(cells[0]) or cells in self.layout.headings or _RULE.fullmatch("".join(cells)):
            skip(row, self.report)
            return None
        if any(map(is_number, cells)):
            self._refuse_second_table()
        elif row.line == self._line_after_blank and len({cell for cell in cells if number(cell) is None}) > 1:
            self._second_header = row
            skip(row, self.report)
            return GAP, nothing
        elif len(cells) < width or (width > 1 and filled(cells) == 1 and 0 in marks):
            skip(row, self.report)
            return GAP, nothing
        if len(cells) != width:
            if filled(cells) > width or self.delimiter == " ":
                self.report.unreadable.add(f"line {row.line} has {len(cells)} cells, not {width}")
                return row.line, nothing
            cells = cells + [""] * (width - len(cells))
        return row.line, [self._value(cells[j], j, mark, row.line) for j, mark in marks.items()]

    def _refuse_second_table(self) -> None:
        if row := self._second_header:
            raise ValueError(
                f"line {row.line}, {excerpt(row)}, seems to start a second table; "
                "give each table its own file or sheet, or delete that line"
            )

    def _value(self, cell: str, column: int, mark: str, line: int) -> float:
        try:  # as `bulk` reads it, except that Python would take 1_2 for 12
            if "_" not in cell and not math.isinf(plain := float(cell.translate(SWAP_MARKS) if mark == "," else cell)):
                return plain
        except ValueError:
            pass
        value = number(cell, mark or ".")
        if column in self.watched and (value is None or (not mark and is_ambiguous(cell, ","))):
            place = f"line {line}, column {quote(self.layout.names[column])}: {quote(cell)}"
            if value is not None:
                raise ValueError(
                    f"{place} could mean {value:g} or {number(cell, ','):g}; "
                    "save the numbers with a decimal point and without thousands separators"
                )
            self.report.unreadable.add(f"{place} is not a number")
        return math.nan if value is None else value
