"""Read a table for fitting, for predicting, row by row, or as times and states."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np

from .. import categories
from ..dates import scale_of, scales
from .columns import Roles, place_of, places_of, readable
from .reader import Reader
from .report import Report, quote
from .sources import Path, open_source
from .totals import Kind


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
    """_Named columns with a row for each of the file's rows of data, and NaN for missing cells.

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


class Series(NamedTuple):
    time: str
    t: np.ndarray
    names: list[str]
    #: NaN where a cell is missing, as in `inputs`.
    states: np.ndarray
    input_names: list[str]
    inputs: np.ndarray
    groups: np.ndarray | None
    notes: list[str]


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
        roles = Roles(source.layout, inputs, ignore, target, sigma, include, categorical)
        reader = Reader(source, roles.wanted, {*source.layout.words - source.layout.hidden, *roles.marked})
        whole = reader.whole()
    names, found = source.layout.names, reader.name_categories(whole, roles.marked)
    columns, outputs = roles.chosen(whole.values, found)
    numbers = {j: reader.numbers(whole, j, may_be_dates=j in columns) for j in (*columns, *outputs)}
    rows = reader.complete(whole, numbers)
    if not rows.any():
        example = "".join(reader.report.incomplete.examples[:1])
        raise ValueError(f"no row is complete: {example}; --ignore leaves a sparse column out")
    if not rows.all():  # a level may have lost its rows
        whole.kinds[~rows] = Kind.NONE
        numbers |= {j: reader.numbers(whole, j) for j in reader.name_categories(whole, found)}
    y, *bars = (numbers[j][rows] for j in outputs)
    X = reader.packed({j: numbers[j] for j in columns}, rows)
    return Table([names[j] for j in columns], reader.report, X, y, names[outputs[0]], *bars)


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
        labels = [columns[place] for place in categories.places(names)]
        for j, name in zip(columns, names, strict=True):
            readable(layout, j, bool(scale_of(name)), labels)
            layout.names[j] = name if scale_of(name) or j in labels else layout.names[j]
        reader = Reader(source, columns, labels, text)
        whole = reader.whole()
    below_data = np.logical_and.accumulate(~whole.is_data[::-1])[::-1]
    whole = whole.take((whole.kinds != Kind.NONE) & ~below_data)
    X = np.array([reader.numbers(whole, j) for j in columns]).reshape(len(columns), len(whole.lines)).T
    written = enumerate(np.array(whole.words, object)[whole.codes.T] if text else ())
    shown = {layout.names[j]: cells for j, cells in written if layout.labels[j] or any(cells)}
    return Columns(list(names), reader.report, X, shown)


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
        names, roles = source.layout.names, Roles(source.layout, inputs, ignore, target)
        for name in filter(scale_of, inputs or ()):
            names[place_of(name, names)] = name
        reader = Reader(source, roles.wanted)
        first = next(blocks := reader.parts())
        columns, outputs = roles.chosen(first.values)
        start = {j: reader.numbers(first, j, may_be_dates=j in columns) for j in (*columns, *outputs)}
        reader.watched.intersection_update(start)
        opened = stack.pop_all()

    def rows() -> Iterator[tuple[np.ndarray, float]]:
        later = ((block, {j: reader.numbers(block, j) for j in start}) for block in blocks)
        with opened:
            for block, numbers in chain([(first, start)], later):
                for row in np.column_stack(list(numbers.values()))[reader.complete(block, numbers, on_skip)]:
                    yield row[:-1], float(row[-1])

    return Stream([names[j] for j in columns], reader.report, names[outputs[0]], rows())


def read_series(
    path: Path,
    time: str,
    states: Sequence[str],
    inputs: Sequence[str],
    ignore: Sequence[str],
    group: str | None,
    sheet: str | None,
    encoding: str | None,
) -> Series:
    """Without `states`, they are all columns of numbers that have no other role. Rows without a time are left out."""
    with open_source(path, sheet, encoding, {time, *states, *inputs}) as source:
        layout, names = source.layout, source.layout.names
        clock = readable(layout, place_of(time, names))
        driving = [readable(layout, j, False) for j in places_of(inputs, names)]
        label = [] if group is None else [place_of(group, names)]
        roles = Roles(layout, states, ignore)
        roles.target, roles.ignored = clock, [*roles.ignored, *driving, *label]
        roles.check_distinct("time, state, input, group and ignored")
        reader = Reader(source, [*roles.wanted, *driving, *label], label)
        whole = reader.whole()
    given = [readable(layout, j, False) for j in roles.inputs or roles.chosen(whole.values)[0]]
    t = reader.numbers(whole, clock, may_be_dates=True)
    rows = reader.complete(whole, {clock: t})
    table = np.column_stack([reader.numbers(whole, j) for j in (*given, *driving)])[rows]
    groups = next((words[places][rows] for words, _, places in (reader.words(whole, j) for j in label)), None)
    notes = _Named([names[clock]], reader.report).notes
    state_names, input_names = [names[j] for j in given], [names[j] for j in driving]
    measured, forced = np.hsplit(table, [len(given)])
    return Series(str(names[clock]), t[rows], state_names, measured, input_names, forced, groups, notes)
