"""Read a table for fitting, for predicting, or row by row."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from . import limits
from .body import GAP, Block
from .columns import choose, find
from .report import Report, listing
from .sources import Path, Source, open_source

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
        block = _join(source)
    inputs, output = choose(source.layout, block.values, target, source.report)
    keep = _complete(source, block, [*inputs, output])
    if not keep.any():
        raise ValueError(f"no row is complete: {source.report.incomplete.examples[0]}; fill or delete sparse columns")
    X = block.values[np.ix_(keep, _positions(source, inputs))]
    y = block.values[keep, _positions(source, [output])[0]]
    names = source.layout.names
    return Table([names[j] for j in inputs], source.report, X, y, names[output])


def read_columns(path: Path, names: Sequence[str]) -> Columns:
    """Read the named columns for predicting, so that the rows line up with the file's."""
    with open_source(path) as source:
        columns = [find(source.layout, name, names) for name in names]
        source.watched.intersection_update(columns)
        lines, values = _join(source)
    rows = len(np.trim_zeros(lines != GAP, "b"))
    return Columns(list(names), source.report, values[:rows, _positions(source, columns)])


def stream_rows(path: Path, target: str | None = None, on_skip: Callable[[str], object] | None = None) -> Stream:
    """Read rows as they arrive, in bounded memory. `on_skip` gets a note at once for each row that is left out."""
    with ExitStack() as stack:
        source = stack.enter_context(open_source(path, live=True))
        first = _join(source, source.ready)
        inputs, output = choose(source.layout, first.values, target, source.report)
        opened = stack.pop_all()
    used = [*inputs, output]
    source.watched.intersection_update(used)

    def rows() -> Iterator[tuple[Array, float]]:
        with opened:
            for block in chain([first], source.blocks):
                for row in block.values[np.ix_(_complete(source, block, used, on_skip), _positions(source, used))]:
                    yield row[:-1], float(row[-1])

    names = source.layout.names
    return Stream([names[j] for j in inputs], source.report, names[output], rows())


def _join(source: Source, enough: float = np.inf) -> Block:
    """The next blocks as one, stopping once it has `enough` rows."""
    parts, rows = [Block(np.empty(0, np.int64), np.empty((0, len(source.layout.marks))))], 0
    for block in source.blocks:
        parts.append(block)
        rows += len(block.lines)
        limits.check(rows * block.values.shape[1], limits.CELLS, "numbers")
        if rows >= enough:
            break
    return Block(np.concatenate([part.lines for part in parts]), np.concatenate([part.values for part in parts]))


def _positions(source: Source, columns: list[int]) -> NDArray[np.intp]:
    """Where these columns of the file are in a block."""
    return np.searchsorted(list(source.layout.marks), columns)


def _complete(
    source: Source, block: Block, used: list[int], on_skip: Callable[[str], object] | None = None
) -> NDArray[np.bool_]:
    """Which rows have a number in every used column. The others go into the report."""
    missing = np.isnan(block.values)[:, _positions(source, used)]
    incomplete = np.asarray(missing.any(axis=1))
    for i in np.flatnonzero(incomplete & (block.lines != GAP)):
        names = [source.layout.names[used[k]] for k in np.flatnonzero(missing[i])]
        place = f"line {block.lines[i]} has no number for {listing(names)}"
        source.report.incomplete.add(place)
        if on_skip:
            on_skip(f"Left out a row: {place}")
    return ~incomplete
