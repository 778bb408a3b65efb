"""Turn the rows below the header into blocks of numbers: with NumPy where they are regular, else cell by cell."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .cells import is_ambiguous, is_number, number
from .layout import ASIDE, Layout, excerpt, filled, skip
from .report import Report, quote
from .text import Row, split

#: Stands for the line number of a row that only holds a place: an empty row of cells, or a remark in the table.
GAP = 0
_SWAP_MARKS = str.maketrans(".,", ",.")
_RULE = re.compile(r"[-=:+]{5,}")


class Block(NamedTuple):
    lines: NDArray[np.int64]
    #: A column for each of the layout's `marks`, with NaN where a cell is missing.
    values: NDArray[np.float64]


def _float_or_missing(cell: str) -> float:
    if "_" in cell:  # Python reads 1_2 as 12
        raise ValueError(cell)
    return math.nan if cell in ("", "NA") else float(cell)


class Body:
    """Reads the rows of one table in order, and reports what it passes over."""

    def __init__(self, layout: Layout, delimiter: str, report: Report) -> None:
        self.layout, self.delimiter, self.report = layout, delimiter, report
        #: The columns whose unreadable cells are reported.
        self.watched = set(layout.marks)
        self._after_blank = False
        self._second_header: Row | None = None

    def from_lines(self, lines: Iterator[str], size: int) -> Iterator[Block]:
        """Blocks of `size` lines, from the layout's first line of data onwards."""
        first = self.layout.start
        while chunk := list(islice(lines, size)):
            stop = first + len(chunk)
            values = None if self._second_header else self._regular(chunk)
            if values is not None:
                self._after_blank = False
                yield Block(np.arange(first, stop), values)
                first = stop
                continue
            rows = []
            for row, after in split(chain(chunk, lines), self.delimiter, first):
                rows.append(row)
                if after >= stop:
                    break
            yield self.from_rows(rows)
            first = after

    def _regular(self, chunk: list[str]) -> NDArray[np.float64] | None:
        """The chunk's values, if each line is one row of data whose numbers are plain or missing."""
        marks, delimiter = self.layout.marks, self.delimiter
        text = "".join(chunk)
        if text.isspace() or ('"' in text and text.count('"') % 2):
            return None
        if "," in marks.values():
            if delimiter == "," or set(marks.values()) != {","}:
                return None
            chunk = text.translate(_SWAP_MARKS).removesuffix("\n").split("\n")
        # Naming every field makes NumPy check the length of each row.
        fields = [(f"f{j}", "f8" if j in marks else "U1" if j else "U16") for j in range(len(self.layout.names))]
        load = partial(np.loadtxt, dtype=fields, comments=None, delimiter=delimiter.strip(" ") or None, quotechar='"')
        try:
            try:
                records: NDArray[Any] = load(chunk, ndmin=1)
            except ValueError:  # a converter is slower, but much faster than going cell by cell
                records = load(chunk, ndmin=1, converters=dict.fromkeys(marks, _float_or_missing))
        except ValueError:
            return None
        values = np.stack([records[f"f{j}"] for j in marks], axis=1)
        labels = () if 0 in marks else set(records["f0"].tolist())
        odd = (
            np.isinf(values).any() or np.isnan(values).all(axis=1).any() or any(ASIDE.match(s.strip()) for s in labels)
        )
        return None if odd or len(records) != len(chunk) else values

    def from_rows(self, rows: Iterable[Row]) -> Block:
        lines, values = [], []
        for row in rows:
            if read := self._read(row):
                lines.append(read[0])
                values.append(read[1])
            self._after_blank = not any(row.cells)
        return Block(np.array(lines, np.int64), np.array(values, np.float64).reshape(-1, len(self.layout.marks)))

    def _read(self, row: Row) -> tuple[int, list[float]] | None:
        """The row's line and values, or None if it takes no place in the table."""
        cells, marks, width = row.cells, self.layout.marks, len(self.layout.names)
        nothing = [math.nan] * len(marks)
        if not any(cells):
            return (GAP if width > 1 else row.line, nothing) if len(cells) >= width else None
        if ASIDE.match(cells[0]) or cells in self.layout.headings or _RULE.fullmatch("".join(cells)):
            skip(row, self.report)
            return None
        if any(map(is_number, cells)):
            self._refuse_second_table()
        elif self._after_blank and len({cell for cell in cells if number(cell) is None}) > 1:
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
        if mark != ",":
            try:
                if not math.isinf(plain := _float_or_missing(cell)):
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
