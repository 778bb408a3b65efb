"""Read a table for fitting, for predicting, or row by row."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain

import numpy as np

from .. import categories
from ..categories import CategoryName
from ..dates import DateName, DateReader, TimeScale, from_numbers, scale_of, scales
from . import limits, totals
from .body import Block
from .cells import MISSING
from .columns import Roles, place_of, readable
from .layout import DATES
from .report import Report, listing, quote
from .sources import Path, Source, open_source

#: A stream finds totals and codes among so many of its last rows.
_REMEMBERED_ROWS = 1000
#: Text that more rows than this share lack is remarks. As a category it would cost those rows.
_MOST_UNLABELLED = 0.2


@dataclass(frozen=True, eq=False)
class _Named:
    names: list[str]
    report: Report

    @property
    def notes(self) -> list[str]:
        """What has been left out, and how dates are counted, as lines for the user."""
        return self.report.notes + [f"Column {quote(name)} is in {scale}" for name, scale in scales(self.names).items()]


@dataclass(frozen=True, eq=False)
class Columns(_Named):
    """Named columns with a row for each of the file's rows of data, and NaN for missing cells.

    Attributes
    ----------
    names : list of str
        The names of the inputs.
    report : Report
        What was left out.
    X : array
        A column for each name.
    text : dict of arrays
        If asked for, all of the file's columns as text.
    """

    X: np.ndarray
    text: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Table(_Named):
    """The complete rows of a table. Every value is finite.

    Attributes
    ----------
    names : list of str
        The names of the inputs.
    report : Report
        What was left out.
    X, y : array
        The inputs and the target.
    target : str
        The target's name.
    sigma : array or None
        The error bars, if their column was named.
    """

    X: np.ndarray
    y: np.ndarray
    target: str
    sigma: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Stream(_Named):
    """Iterate once for the complete rows, as (x, y). The report grows as they are read.

    Attributes
    ----------
    names : list of str
        The names of the inputs.
    report : Report
        What was left out.
    target : str
        The target's name.
    rows : iterator of (array, float)
    """

    target: str
    rows: Iterator[tuple[np.ndarray, float]]

    def __iter__(self) -> Iterator[tuple[np.ndarray, float]]:
        return self.rows


def read_table(
    path: Path,
    target: str | None = None,
    *,
    inputs: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    include: Collection[str] = (),
    sigma: str | None = None,
    categorical: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a file for fitting.

    Parameters
    ----------
    path : str or path
        The file, or "-" for standard input.
    target, sigma : str, optional
        The column to predict, by default the last of numbers; and the column of its error bars.
    inputs, ignore : sequence of str, optional
        The only columns to take as inputs, and columns to leave out.
    include : collection of str, optional
        Any column with one of these names is an input, even if by default it would be left out.
    categorical : sequence of str, optional
        Inputs to take as categories, as text is whose levels repeat. Their names in the result carry the levels.
    sheet, encoding : str, optional
        The sheet of a workbook, and the encoding of a text file.
    """
    with open_source(path, sheet, encoding, {target, *(inputs or ())}) as source:
        roles = Roles.named(source.layout, inputs, ignore, include, target, sigma, marked=categorical)
        texts = source.layout.words - source.layout.hidden
        wanted = roles.inputs and [*roles.inputs, *source.layout.marks]
        reader = _Reader(source, wanted, roles.ignored, labels={*texts, *roles.marked})
        whole = reader.data(reader.joined())
    found = reader.categories(whole, roles.marked)
    columns, outputs = roles.chosen(source.layout, whole.values, source.report, found)
    numbers = reader.numbers(whole, [*columns, *outputs], dict.fromkeys(columns), found)
    rows = reader.complete(whole.lines, numbers)
    if not (count := np.count_nonzero(rows)):
        example = "".join(source.report.incomplete.examples[:1])
        raise ValueError(f"no row is complete: {example}; --ignore leaves a sparse column out")
    y, *bars = (numbers[j][rows] for j in outputs)
    # Numbers that keep their order move up and left in place, where they overwrite only what has been read.
    in_place = columns == sorted(source.layout.marks.keys() & columns)
    X = whole.values[:count, : len(columns)] if in_place else np.empty((count, len(columns)), order="F")
    for k, j in enumerate(columns):
        X[:, k] = numbers[j] if count == len(rows) else numbers[j][rows]
        if j in found:  # a level may have lost its rows
            kept, places = np.unique(np.searchsorted(found[j].keys, X[:, k]), return_inverse=True)
            reader.names[j] = name = CategoryName(found[j], [found[j].levels[level] for level in kept])
            X[:, k] = np.array(name.keys)[places]
    return Table([reader.names[j] for j in columns], source.report, X, y, reader.names[outputs[0]], *bars)


def read_columns(
    path: Path, names: Sequence[str], *, text: bool = False, sheet: str | None = None, encoding: str | None = None
) -> Columns:
    """Read the named columns for predicting, so that the rows line up with the file's.

    Parameters
    ----------
    names : sequence of str
        A formula's own names also say which columns hold dates, and how they are counted; and which are categories.
    text : bool, default False
        Also give every column as it is written.
    path, sheet, encoding
        As in `read_table`.
    """
    with open_source(path, sheet, encoding, {*names}) as source:
        layout = source.layout
        columns = [place_of(name, layout.names, names) for name in names]
        found = {columns[place]: name for place, name in categories.places(names).items()}
        for j, name in zip(columns, names, strict=True):
            readable(layout, j, bool(scale_of(name)), found)
        reader = _Reader(source, columns, text=text, labels=found)
        whole = reader.data(reader.joined())
    whole = whole.take(slice(len(np.trim_zeros(whole.lines > 0, "b"))))
    dated = {j: scale_of(name) for j, name in zip(columns, names, strict=True) if scale_of(name)}
    numbers = reader.numbers(whole, columns, dated, found)
    X = np.array([numbers[j] for j in columns]).reshape(len(columns), len(whole.lines)).T
    shown = {layout.names[j]: cells for j, cells in enumerate(whole.cells.T) if layout.labels[j] or any(cells)}
    return Columns(list(names), source.report, X, shown if text else {})


def stream_rows(
    path: Path,
    target: str | None = None,
    on_skip: Callable[[str], object] | None = None,
    *,
    inputs: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> Stream:
    """Read rows as they arrive, in bounded memory.

    Parameters
    ----------
    path, target, inputs, ignore, sheet, encoding
        As in `read_table`. With a formula's own names as `inputs`, dates are counted as it counts them.
    on_skip : callable, optional
        Gets a note at once for each row that is left out.
    """
    with ExitStack() as stack:
        source = stack.enter_context(open_source(path, sheet, encoding, {target, *(inputs or ())}, stream=True))
        roles = Roles.named(source.layout, inputs, ignore, (), target, None)
        reader = _Reader(source, None, roles.ignored)
        first = reader.data(reader.joined(0 if source.live else _REMEMBERED_ROWS))
        columns, outputs = roles.chosen(source.layout, first.values, source.report)
        known = {place_of(name, reader.names): scale for name, scale in scales(inputs or ()).items()}
        used = [*columns, *outputs]
        reader.watched.intersection_update(used)
        start = reader.numbers(first, used, dict.fromkeys(columns) | known)
        opened = stack.pop_all()

    def rows() -> Iterator[tuple[np.ndarray, float]]:
        dated = {j: scale for j in columns if (scale := scale_of(reader.names[j]))}
        later = ((block, reader.numbers(block, used, dated)) for block in map(reader.data, reader.blocks))
        with opened:
            for block, numbers in chain([(first, start)], later):
                for row in np.column_stack(list(numbers.values()))[reader.complete(block.lines, numbers, on_skip)]:
                    yield row[:-1], float(row[-1])

    return Stream([reader.names[j] for j in columns], source.report, reader.names[outputs[0]], rows())


class _Reader:
    """The steps from a source's blocks to the numbers of some of its columns."""

    def __init__(
        self,
        source: Source,
        wanted: list[int] | None,
        ignored: Collection[int] = (),
        text: bool = False,
        labels: Collection[int] = (),
    ) -> None:
        self.layout, self.report, self.names = source.layout, source.report, list(source.layout.names)
        columns = range(len(self.names))
        self.watched = set(columns if wanted is None else wanted).difference(ignored)
        self._labels = self.watched.intersection(labels)
        dated = {j for j in self.watched if self.layout.unread.get(j) == DATES}
        self.kept = [j for j in columns if text or j in dated or j in self._labels]
        self.watched -= self._labels
        self.blocks = source.blocks(self.kept, self.watched)
        self._expected = source.rows
        self._dates = {j: DateReader(self.names[j]) for j in self.kept}
        self._earlier = np.empty((0, len(self.layout.marks)))

    def joined(self, enough: float = np.inf) -> Block:
        """The next blocks as one, stopping once it has `enough` rows."""
        width, rows = len(self.layout.marks), 0
        values = np.empty((self._expected, width), order="F")  # concatenating would need twice the memory
        lines, cells, labels = [np.empty(0, int)], [np.empty((0, len(self.kept)), object)], dict[int, str]()
        for block in self.blocks:
            start, rows = rows, rows + len(block.lines)
            limits.check(rows * width, limits.CELLS, "numbers")
            if rows > len(values):
                read, values = values[:start], np.empty((2 * rows, width), order="F")
                values[:start] = read
            values[start:rows] = block.values
            lines.append(block.lines)
            cells.append(block.cells)
            labels |= block.labels
            if rows >= enough:
                break
        return Block(np.concatenate(lines), values[:rows], np.concatenate(cells), labels)

    def data(self, block: Block) -> Block:
        """The block without its totals, and with NaN for its codes. The stream's earlier rows count as evidence."""
        known = len(self._earlier)
        values = np.concatenate([self._earlier, block.values]) if known else block.values
        rows = np.searchsorted(abs(block.lines), list(block.labels)) + known
        found = totals.find_totals(values, dict(zip(rows.tolist(), block.labels.values(), strict=True)), known)
        if found:
            kept = np.isin(np.arange(len(values)), found, invert=True)
            lines = block.lines[~kept[known:]]
            self.report.skipped.extend(len(lines), (f"line {line}, which sums up others" for line in lines))
            values, block = values[kept], block.take(kept[known:])
        columns = list(self.layout.marks)
        for k in (k for k in totals.may_hold_codes(values) if columns[k] in self.watched):
            rows = totals.find_codes(values[:, k]) - known
            rows, name = rows[rows >= 0], quote(self.names[columns[k]])
            codes = (f"line {block.lines[row]}, column {name}: {block.values[row, k]:g}" for row in rows)
            self.report.unreadable.extend(len(rows), (f"{code} is a code for no value" for code in codes))
            block.values[rows, k] = np.nan
        self._earlier = values[-_REMEMBERED_ROWS:].copy()
        return block

    def categories(self, block: Block, marked: Collection[int]) -> dict[int, CategoryName]:
        """The columns that are marked, and those of text whose levels repeat."""
        found = {}
        for j in self._labels:
            labels = self._labels_in(block, j)[block.lines > 0].tolist()
            if j in marked or (labels.count("") <= _MOST_UNLABELLED * len(labels) and categories.repeats(labels)):
                found[j] = CategoryName.of(self.names[j], labels)
                if not found[j].levels:
                    raise ValueError(f"column {quote(self.names[j])} is empty")
        return found

    def _labels_in(self, block: Block, column: int) -> np.ndarray:
        """A missing one is empty. "none" may well be a treatment."""
        cells = block.cells[:, self.kept.index(column)].tolist()
        labels = {cell: cell.strip() for cell in set(cells)}
        labels |= {cell: "" for cell, label in labels.items() if MISSING.fullmatch(label) and label.lower() != "none"}
        return np.array([labels[cell] for cell in cells], object)

    def numbers(
        self,
        block: Block,
        used: list[int],
        dates: Mapping[int, TimeScale | None],
        found: Mapping[int, CategoryName] | None = None,
    ) -> dict[int, np.ndarray]:
        """The used columns. Those in `dates` may hold some; given a scale, must."""
        columns = dict(zip(self.layout.marks, block.values.T, strict=True))
        for j in used:
            name, scale = self.layout.names[j], dates.get(j)
            if found and j in found:
                columns[j] = found[j].coded(np.where(block.lines > 0, self._labels_in(block, j), ""))
                self.names[j] = found[j]
                continue
            if doubt := self.layout.doubts.get(j):
                raise ValueError(f"{doubt}; save the numbers with a decimal point and without thousands separators")
            if j not in dates:
                continue
            if j in columns:
                moments = from_numbers(columns[j], name, known=scale is not None)
            else:
                moments = self._dates[j](cells := block.cells[:, self.kept.index(j)])
                odd = [row for row in np.flatnonzero(np.isnat(moments)) if not MISSING.fullmatch(cells[row])]
                places = (f"line {abs(block.lines[row])}, column {quote(name)}: {quote(cells[row])}" for row in odd)
                self.report.unreadable.extend(len(odd), (f"{place} is not a date" for place in places))
            if moments is not None:
                scale = scale or TimeScale.of(moments)
                columns[j], self.names[j] = scale.numbers(moments, name), DateName(name, scale)
            elif scale and not np.isnan(columns[j]).all():
                raise ValueError(f"column {quote(name)} must hold dates or times, as it did in the fit")
        return {j: columns[j] for j in used}

    def complete(
        self, lines: np.ndarray, columns: dict[int, np.ndarray], on_skip: Callable[[str], object] | None = None
    ) -> np.ndarray:
        """Which rows have a number in each of these columns. The others go into the report."""

        def place(row: int) -> str:
            names = [self.names[j] for j, column in columns.items() if np.isnan(column[row])]
            return f"line {lines[row]} has no number for {listing(names)}"

        incomplete = reduce(np.logical_or, map(np.isnan, columns.values()))
        rows = np.flatnonzero(incomplete & (lines > 0)).tolist()
        self.report.incomplete.extend(len(rows), map(place, rows))
        if on_skip:
            for row in rows:
                on_skip(f"Left out a row: {place(row)}")
        return ~incomplete
