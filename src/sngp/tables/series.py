"""Read a table of times and states, whose gaps stay."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..dates import scale_of
from .columns import Roles, place_of, places_of, readable
from .reading import _Reader
from .report import quote
from .sources import Path, open_source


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
        layout = source.layout
        clock = readable(layout, place_of(time, layout.names))
        label = [] if group is None else [place_of(group, layout.names)]
        given, driving = (
            [readable(layout, j, False) for j in places_of(one, layout.names)] for one in (states, inputs)
        )
        others = [*driving, *label, *places_of(ignore, layout.names)]
        if twice := [j for j in (*given, *others) if [clock, *given, *others].count(j) > 1]:
            roles = "time, state, input, group and ignored"
            raise ValueError(f"column {quote(layout.names[twice[0]])} can be only one of {roles}")
        reader = _Reader(source, given and [clock, *given, *driving] or None, {*others} - {*driving}, text=bool(label))
        whole = reader.data(reader.joined())
    if not given:
        given = Roles(None, clock, None, others, [], []).chosen(layout, whole.values, source.report)[0]
    numbers = reader.numbers(whole, [clock, *(readable(layout, j, False) for j in given), *driving], {clock: None})
    rows = reader.complete(whole.lines, {clock: numbers[clock]})
    table = np.column_stack(list(numbers.values()))[rows]
    scale = scale_of(reader.names[clock])
    return Series(
        layout.names[clock],
        table[:, 0],
        [layout.names[j] for j in given],
        table[:, 1 : 1 + len(given)],
        [layout.names[j] for j in driving],
        table[:, 1 + len(given) :],
        whole.cells[rows, label[0]] if label else None,
        source.report.notes + [f"Column {quote(layout.names[clock])} is in {scale}"] * bool(scale),
    )
