"""Read the plain lines of a text with NumPy's parser.

A line is plain if it is a whole row of data, whose numbers are missing or need no more than `float`.
"""

import re
from collections.abc import Iterator
from operator import length_hint
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .cells import MISSING, SWAP_MARKS, is_number
from .layout import ASIDE, TOTALS, Layout

_MISSING_AS_WRITTEN = re.compile(rf' *("?)(?:{MISSING.pattern})\1 *', MISSING.flags)
#: Each spelling of a missing cell costs a pass over the text.
_MOST_SPELLINGS = 8
#: Fewer lines than this do not repay a call of the parser.
_SHORT_RUN = 8


class Parsed(NamedTuple):
    """A row for each line. Only the plain lines have values."""

    values: NDArray[np.float64]
    plain: NDArray[np.bool_]
    blank: NDArray[np.bool_]


class Bulk:
    """Parses the blocks of one table, and learns on the way how it spells a missing cell."""

    def __init__(self, layout: Layout, delimiter: str) -> None:
        self._marks, self._delimiter = layout.marks, delimiter.strip(" ") or None
        commas = [mark == "," for mark in layout.marks.values()]
        self._swap = any(commas)
        self._usable = not self._swap or (all(commas) and delimiter != ",")
        self._record = _record(layout)
        self._numeric_headings = {delimiter.join(cells) for cells in layout.headings if any(map(is_number, cells))}
        self._spellings: set[str] = set()

    def parse(self, text: str) -> Parsed:
        lines = self._lines(text)
        values = np.empty((len(lines), len(self._marks)))
        plain, blank = np.zeros((2, len(lines)), bool)
        if not all(lines):
            blank = ~np.fromiter(map(bool, lines), bool)
            lines = list(filter(None, lines))
        places, known = np.flatnonzero(~blank), len(self._spellings)
        for start, stop, records in self._runs(lines):
            if len(records) == stop - start and not lines[stop - 1].count('"') % 2:  # else a cell spans lines
                at = places[start:stop]
                values[at] = numbers = records.view(np.float64).reshape(len(at), -1)[:, : len(self._marks)]
                plain[at] = True
                if not np.isfinite(numbers).all():
                    plain[at] = ~_no_data(numbers)
                if 0 not in self._marks:
                    plain[at[_asides(records["f0"])]] = False
        if len(self._spellings) > known:
            return self.parse(text)
        if self._numeric_headings and not self._numeric_headings.isdisjoint(text.split("\n")):
            plain[:] = False
        return Parsed(values, plain, blank)

    def _lines(self, text: str) -> list[str]:
        """The lines with decimal points, and with nan in the missing cells."""
        for spelling in self._spellings:
            text = _with_nan(text, spelling, self._delimiter or " \t")
        lines = (text.translate(SWAP_MARKS) if self._swap else text).split("\n")
        return lines if self._delimiter else list(map(str.strip, lines))

    def _runs(self, lines: list[str]) -> Iterator[tuple[int, int, NDArray[Any]]]:
        """Ranges of lines that the parser accepts, with their records. A new spelling of a missing cell ends them."""
        start, stop, stride = 0, len(lines), 1
        while self._usable and start < len(lines):
            if start < stop:
                unread = iter(lines[start:stop])
                try:
                    records = np.loadtxt(
                        unread,
                        self._record,
                        comments=None,
                        delimiter=self._delimiter,
                        quotechar='"',
                        ndmin=1,
                        max_rows=stop - start,
                    )
                except ValueError:
                    stop -= length_hint(unread) + 1  # try again, up to the line that it refused
                    if self._learn(lines[stop]):
                        return
                    continue
                yield start, stop, records
            stride = 2 * stride if stop - start < _SHORT_RUN else 1
            start, stop = stop + stride, len(lines)

    def _learn(self, line: str) -> bool:
        """Whether a refused line shows a new spelling of a missing cell."""
        cells = (line.translate(SWAP_MARKS) if self._swap else line).split(self._delimiter)
        found = {cell for j, cell in enumerate(cells) if j in self._marks and _MISSING_AS_WRITTEN.fullmatch(cell)}
        new = found - self._spellings - {"nan"}
        if not new or len(self._spellings) >= _MOST_SPELLINGS:
            return False
        self._spellings.add(min(new))
        return True


def _record(layout: Layout) -> np.dtype[np.void]:
    """A field for every column, which makes NumPy check the length of each row. The numbers lie first, side by side."""
    formats = dict.fromkeys(layout.marks, "f8") | {j: "U2" if j else "U32" for j in layout.unread}
    packed = np.dtype([(f"f{j}", kind) for j, kind in formats.items()])
    return packed[[f"f{j}" for j in sorted(formats)]]


def _with_nan(text: str, spelling: str, delimiters: str) -> str:
    """The text with nan for each cell that is spelled so. Blank lines stay blank."""
    data, word = f"\n{text}\n".encode(), spelling.encode()
    codes = np.frombuffer(data, np.uint8)
    edge = codes == ord("\n")
    for delimiter in delimiters:
        edge |= codes == ord(delimiter)
    before = np.flatnonzero(edge[: -len(word) - 1] & edge[len(word) + 1 :])
    before = before[(codes[before] != ord("\n")) | (codes[before + 1] != ord("\n"))]
    for offset, code in enumerate(word, 1):
        before = before[codes[before + offset] == code]
    starts, stops = [1, *(before + 1 + len(word)).tolist()], [*(before + 1).tolist(), -1]
    return b"nan".join([data[start:stop] for start, stop in zip(starts, stops, strict=True)]).decode()


def _no_data(numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which rows hold an infinity, or no number at all."""
    odd = np.isnan(numbers[:, 0])
    odd[odd] = np.isnan(numbers[odd]).all(axis=1)
    odd[np.flatnonzero(np.isinf(numbers)) // numbers.shape[1]] = True
    return odd


def _initials(labels: NDArray[np.str_]) -> NDArray[np.int64]:
    """The first two letters as one number, the same in either case."""
    return labels.astype("U2").view(np.int64) | 0x20_0000_0020


_TOTAL_INITIALS = _initials(np.array(TOTALS))


def _asides(labels: NDArray[np.str_]) -> list[int]:
    """The rows whose first cell may mark a comment or a total. Matching every label would add a quarter to the time."""
    suspect = (_initials(labels) == _TOTAL_INITIALS[:, None]).any(axis=0) | ~np.strings.isalnum(labels.astype("U1"))
    rows = np.flatnonzero(suspect)
    pairs = zip(rows.tolist(), map(str.strip, labels[rows].tolist()), strict=True)
    return [row for row, label in pairs if label.startswith(("#", "%")) or ASIDE.match(label)]
