"""From a source's blocks to the numbers of its columns: without totals and codes, and with dates and categories."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import reduce

import numpy as np

from ..categories import CategoryName, repeats
from ..dates import DateName, DateReader, TimeScale, from_numbers, scale_of
from . import limits, totals
from .body import Block, Body
from .cells import MISSING
from .layout import DATES
from .report import listing, quote
from .sources import Source
from .totals import Kind

#: A stream finds totals and codes among so many of its last rows.
_REMEMBERED_ROWS = 1000
#: Text that more rows than this share lack is remarks. As a category it would cost those rows.
_MOST_UNLABELLED = 0.2


class Reader:
    """The layout's name for a column says how it is read: a `CategoryName` as keys, a `DateName` on its scale."""

    def __init__(self, source: Source, wanted: Iterable[int], labels: Iterable[int] = (), text: bool = False) -> None:
        """Of the `wanted` columns, `labels` are kept as text. With `text`, every column is."""
        self._source, self.layout, self.report = source, source.layout, source.layout.report
        self.labels = {*wanted}.intersection(labels)
        self.watched = {*wanted} - self.labels
        dated = {j for j in self.watched if self.layout.unread.get(j) == DATES}
        self._kept = [j for j in range(len(self.layout.names)) if text or j in dated or j in self.labels]
        blocks = source.blocks(Body(self.layout, self._kept, self.watched))
        self._blocks = (block.take(block.kinds != Kind.NONE) for block in blocks)
        self._dates = {j: DateReader(self.layout.names[j]) for j in self._kept}
        self._places = {j: k for k, j in enumerate(self.layout.marks)}
        self._earlier = np.empty((0, len(self.layout.marks)))

    def whole(self) -> Block:
        return self._cleaned(self._joined(self._source.rows, np.inf))

    def parts(self) -> Iterator[Block]:
        """The first has enough rows to judge the columns on."""
        yield self._cleaned(self._joined(0, 0 if self._source.live else _REMEMBERED_ROWS))
        yield from map(self._cleaned, self._blocks)

    def _joined(self, expected: int, enough: float) -> Block:
        """The next blocks as one, stopping once it has `enough` rows."""
        width, rows, words = len(self.layout.marks), 0, list[str]()
        values = self._allocated(expected)  # concatenating would need twice the memory
        others = [(np.empty(0, int), np.empty(0, np.int8), np.empty((0, len(self._kept)), np.int32))]
        for block in self._blocks:
            start, rows = rows, rows + len(block.lines)
            limits.check(rows * width, limits.CELLS, "numbers")
            if rows > len(values):
                read, values = values[:start], self._allocated(2 * rows)
                values[:start] = read
            values[start:rows] = block.values
            others.append((block.lines, block.kinds, block.codes + len(words)))
            words += block.words
            if rows >= enough:
                break
        lines, kinds, codes = map(np.concatenate, zip(*others, strict=True))
        return Block(lines, kinds, values[:rows], codes, words)

    def _allocated(self, rows: int) -> np.ndarray:
        """Room for the numbers, with spare columns on their left for the dates and categories that `packed` adds."""
        spare = len(self.layout.unread.keys() & self._kept)
        self._room = np.empty((rows, spare + len(self.layout.marks)), order="F")
        return self._room[:, spare:]

    def packed(self, columns: dict[int, np.ndarray], rows: np.ndarray) -> np.ndarray:
        """These rows as one table. Columns in the file's order move up and left, over what has been read already."""
        count, in_order = np.count_nonzero(rows), list(columns) == sorted(columns)
        table = self._room[:count, : len(columns)] if in_order else np.empty((count, len(columns)), order="F")
        for k, column in enumerate(columns.values()):
            table[:, k] = column if count == len(rows) else column[rows]
        return table

    def _cleaned(self, block: Block) -> Block:
        """The block with NaN for its totals and its codes. A stream's earlier rows count as evidence."""
        known, columns = len(self._earlier), list(self.layout.marks)
        values = np.concatenate([self._earlier, block.values]) if known else block.values
        found = totals.find_totals(values, block.kinds, known)
        rows = np.array(found, int) - known
        self.report.skipped.extend(len(rows), (f"line {line}, which sums up others" for line in block.lines[rows]))
        block.kinds[rows], block.values[rows], values[found] = Kind.NONE, np.nan, np.nan
        for k in (k for k in totals.may_hold_codes(values) if columns[k] in self.watched):
            rows, certain = totals.find_codes(values[:, k])
            rows, name = rows[rows >= known] - known, quote(self.layout.names[columns[k]])
            cells = (f"line {block.lines[row]}, column {name}: {block.values[row, k]:g}" for row in rows)
            if certain:
                self.report.unreadable.extend(len(rows), (f"{cell} is a code for no value" for cell in cells))
                block.values[rows, k] = np.nan
            else:
                self.report.doubtful.extend(len(rows), (f"{cell} could be a code for no value" for cell in cells))
        self._earlier = values[-_REMEMBERED_ROWS:].copy()
        return block

    def words(self, block: Block, column: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The words of a column's rows of data, how often each occurs, and each row's place among them."""
        codes = np.where(block.is_data, block.codes[:, self._kept.index(column)], len(block.words))
        counts = np.bincount(codes)
        words = np.array([*block.words, ""], object)[np.flatnonzero(counts)]
        missing = [word for word in set(words) if MISSING.fullmatch(word) and word.lower() != "none"]  # a treatment
        words[np.isin(words, missing)] = ""
        return words, counts[counts > 0], (np.cumsum(counts > 0) - 1)[codes]

    def name_categories(self, block: Block, marked: Collection[int]) -> list[int]:
        """The columns that are marked, and those of text whose levels repeat. Their names get the levels."""
        names, rows = self.layout.names, np.count_nonzero(block.is_data)
        for j in self.labels:
            levels = Counter[str]()
            for word, count in zip(*self.words(block, j)[:2], strict=True):
                levels[word] += count if word else 0
            if j in marked or (levels.total() >= (1 - _MOST_UNLABELLED) * rows and repeats(levels)):
                names[j] = CategoryName.of(names[j], levels)
                if not levels.total():
                    raise ValueError(f"column {quote(names[j])} is empty")
        return [j for j in self.labels if isinstance(names[j], CategoryName)]

    def numbers(self, block: Block, column: int, may_be_dates: bool = False) -> np.ndarray:
        """A column's value in each row. If it turns out to hold dates, its name gets their scale."""
        name = self.layout.names[column]
        if isinstance(name, CategoryName):
            words, _, places = self.words(block, column)
            return name.coded(words)[places]
        if doubt := self.layout.doubts.get(column):
            raise ValueError(f"{doubt}; save the numbers with a decimal point and without thousands separators")
        scale = scale_of(name)
        if column in self._places:
            values = block.values[:, self._places[column]]
            moments = from_numbers(values, name, known=scale is not None) if scale or may_be_dates else None
            if moments is None and scale and not np.isnan(values).all():
                raise ValueError(f"column {quote(name)} must hold dates or times, as it did in the fit")
            if moments is None:
                return values
        else:
            words, _, places = self.words(block, column)
            moments = self._dates[column](words)[places]
            odd = np.flatnonzero(np.isnat(moments) & (words != "")[places])
            cells = (f"line {block.lines[row]}, column {quote(name)}: {quote(words[places[row]])}" for row in odd)
            self.report.unreadable.extend(len(odd), (f"{cell} is not a date" for cell in cells))
        scale = scale or TimeScale.of(moments)
        self.layout.names[column] = DateName(name, scale)
        return scale.numbers(moments, name)

    def complete(
        self, block: Block, columns: dict[int, np.ndarray], on_skip: Callable[[str], object] | None = None
    ) -> np.ndarray:
        """Which rows have a value in each of these columns. The others go into the report."""

        def place(row: int) -> str:
            names = [self.layout.names[j] for j, column in columns.items() if np.isnan(column[row])]
            return f"line {block.lines[row]} has no value for {listing(names)}"

        incomplete = reduce(np.logical_or, map(np.isnan, columns.values()))
        rows = np.flatnonzero(incomplete & block.is_data).tolist()
        self.report.incomplete.extend(len(rows), map(place, rows))
        if on_skip:
            for row in rows:
                on_skip(f"Left out a row: {place(row)}")
        return ~incomplete
