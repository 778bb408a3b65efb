"""Read a table for fitting, for predicting, or row by row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from . import limits
from .body import GAP, Block
from .columns import choose, find
from .report import Report, listing
from .sources import Path, Source, block_rows, open_source

Array = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class _Named:
    names: list[str]
    report: Report

    @property
    def notes(self) -> list[str]:
        """What has been left out, as lines for the user."""
        return self.report.notes


@dataclass(frozen=True, eq=False)
class Columns(_Named):
    """Named columns with a row for each of the file's rows of data, and NaN for missing cells."""

    X: Array


@dataclass(frozen=True, eq=False)
class Table(_Named):
    """The complete rows of a table. Every value is finite."""

    X: Array
    y: Array
    target: str


@dataclass(frozen=True, eq=False)
class Stream(_Named):
    """Iterate once for the complete rows, as (x, y). The report grows as they are read."""

    target: str
    rows: Iterator[tuple[Array, float]]

    def __iter__(self) -> Iterator[tuple[Array, float]]:
        return self.rows


def read_table(path: Path, target: str | None = None) -> Table:
    """Read a file, or standard input for "-", for fitting. The target is by default the last column of numbers."""
    with open_source(path) as source:
        if target is not None:
            find(source.layout, target)  # a mistyped name should not wait for a large file
        whole = _join(source.blocks, len(source.layout.marks))
    inputs, output = choose(source.layout, whole.values, target, source.report)
    # X takes over the memory of the values: it is narrower, so it overwrites only rows that have been read.
    X = whole.values.ravel()[: len(whole.lines) * len(inputs)].reshape(-1, len(inputs))
    y, count, step = np.empty(len(X)), 0, block_rows(source.layout)
    for start in range(0, len(X), step):
        block = Block(whole.lines[start : start + step], whole.values[start : start + step])
        rows = _complete(source, block, [*inputs, output])
        X[count : count + len(rows)], y[count : count + len(rows)] = rows[:, :-1], rows[:, -1]
        count += len(rows)
    if not count:
        raise ValueError(f"no row is complete: {source.report.incomplete.examples[0]}; fill or delete sparse columns")
    names = source.layout.names
    return Table([names[j] for j in inputs], source.report, X[:count], y[:count], names[output])


def read_columns(path: Path, names: Sequence[str]) -> Columns:
    """Read the named columns for predicting, so that the rows line up with the file's."""
    with open_source(path) as source:
        columns = [find(source.layout, name, names) for name in names]
        source.watched.intersection_update(columns)
        blocks = (Block(block.lines, _columns(source, block, columns)) for block in source.blocks)
        lines, values = _join(blocks, len(columns))
    rows = len(np.trim_zeros(lines != GAP, "b"))
    return Columns(list(names), source.report, values[:rows])


def stream_rows(path: Path, target: str | None = None, on_skip: Callable[[str], object] | None = None) -> Stream:
    """Read rows as they arrive, in bounded memory. `on_skip` gets a note at once for each row that is left out."""
    with ExitStack() as stack:
        source = stack.enter_context(open_source(path, live=True))
        first = _join(source.blocks, len(source.layout.marks), source.ready)
        inputs, output = choose(source.layout, first.values, target, source.report)
        opened = stack.pop_all()
    used = [*inputs, output]
    source.watched.intersection_update(used)

    def rows() -> Iterator[tuple[Array, float]]:
        with opened:
            for block in chain([first], source.blocks):
                for row in _complete(source, block, used, on_skip):
                    yield row[:-1], float(row[-1])

    names = source.layout.names
    return Stream([names[j] for j in inputs], source.report, names[output], rows())


def _join(blocks: Iterable[Block], width: int, enough: float = np.inf) -> Block:
    """The next blocks as one, stopping once it has `enough` rows."""
    lines, values, rows = bytearray(), bytearray(), 0  # these grow in place, where concatenating needs twice the memory
    for block in blocks:
        rows += len(block.lines)
        limits.check(rows * width, limits.CELLS, "numbers")
        lines += block.lines.tobytes()
        values += block.values.tobytes()
        if rows >= enough:
            break
    return Block(np.frombuffer(lines, np.int64), np.frombuffer(values).reshape(rows, width))


def _columns(source: Source, block: Block, columns: list[int]) -> Array:
    """A copy of these columns of the file."""
    return block.values.take(np.searchsorted(list(source.layout.marks), columns), axis=1)


def _complete(source: Source, block: Block, used: list[int], on_skip: Callable[[str], object] | None = None) -> Array:
    """The used columns of the rows that have a number in each. The other rows go into the report."""

    def place(row: int) -> str:
        names = [source.layout.names[used[k]] for k in np.flatnonzero(missing[row])]
        return f"line {block.lines[row]} has no number for {listing(names)}"

    values = _columns(source, block, used)
    missing = np.isnan(values)
    if not missing.any():
        return values
    incomplete = np.zeros(len(values), bool)
    incomplete[np.flatnonzero(missing) // len(used)] = True  # several times as fast as any() along short rows
    rows = np.flatnonzero(incomplete & (block.lines != GAP)).tolist()
    source.report.incomplete.extend(len(rows), map(place, rows))
    if on_skip:
        for row in rows:
            on_skip(f"Left out a row: {place(row)}")
    return values.compress(~incomplete, axis=0)
