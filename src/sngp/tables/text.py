"""From bytes to lines, and from lines to rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any, NamedTuple

from charset_normalizer import from_bytes

from ..dates import MONTH
from . import limits
from .report import Report, quote

#: In order of preference: most UTF-8 is also valid, but wrong, as Windows text.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ADVICE = "give --encoding, such as cp1251 or cp932"
HEAD_LINES = 1000
LONE_RETURN = re.compile(rb"\r[^\n]")
_JUDGED_CHARACTERS = 1000  # of a line
_SHORT_LINE, _MOST_WEIGHT = 400, 20
_NUMERAL = re.compile(r"(?<![^\s,;|\"])[-+\u2212($€£]?\.?\d[\d.]*(?:[eEdD][-+]?\d+)?[-%)]?(?![^\s,;|\"])")
_DATE = rf"\d+[-/.]\d+[-/.]\d+|\d\d? {MONTH} \d{{4}}|{MONTH} (?:\d\d? )?\d{{4}}"
_CLOCK = r"\d+:[\d:.]+(?: ?[AP]M)?"
_WHOLE_CELL = re.compile(rf'"[^"]*"|(?<![\w.])(?:(?:{_DATE})(?:[ T]{_CLOCK})?|{_CLOCK})', re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]

    def __str__(self) -> str:
        return f"line {self.line} {quote(' '.join(filter(None, self.cells)))}"


class Lines(Iterator[str]):
    """The lines of a file as they arrive: one by one as text, or many at once in UTF-8. Those can be put back."""

    def __init__(self, file: IO[Any]) -> None:
        self._file, self._ahead = file, io.BytesIO()

    def __next__(self) -> str:
        if line := self.read(0):
            return line.decode(errors="replace").replace("\r\n", "\n")
        raise StopIteration

    def read(self, size: int) -> bytes:
        """About so many bytes, and the rest of the last line."""
        data = self._ahead.read(size) + self._ahead.readline()
        if len(data) <= size and (size or not data):
            more = self._file.read(size - len(data)) + self._file.readline(limits.LINE_BYTES + 1)
            data += more.encode() if isinstance(more, str) else more
        start, longest = 0, limits.LINE_BYTES
        while len(data) - start > longest:
            start = data.rfind(b"\n", start, start + longest + 1) + 1
            limits.check(0 if start else longest + 1, longest, "bytes in a line")
        return data

    def unread(self, data: bytes) -> None:
        self._ahead = io.BytesIO(data + self._ahead.read())


def decode(file: io.BufferedReader, encoding: str | None, report: Report) -> IO[Any]:
    """The file as text, or as it is if that is UTF-8. By default the bytes in the buffer tell the encoding."""
    start = file.peek()
    end = start.rfind(b"\n")
    start = start[: end + end % 2] if end > 0 else start  # whole characters, in UTF-8 and UTF-16 alike
    if encoding is None:  # tables of numbers look like noise to a judge of prose, so it gets no say
        matches = from_bytes(start, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
        encoding = min((match.encoding for match in matches), key=ENCODINGS.index, default="utf_8")
        if encoding == "cp1252":
            report.remarks.append(f"Read the text as Windows-1252; if the names look wrong, {_ADVICE}")
    try:
        start.decode(encoding)
    except (LookupError, UnicodeError):
        raise ValueError(f"the file is not text in the encoding {quote(encoding)}; {_ADVICE}") from None
    is_plain = encoding == "utf_8" and not LONE_RETURN.search(start)
    return file if is_plain else io.TextIOWrapper(file, encoding, errors="replace")


def take_head(lines: Iterator[str], rows: int) -> tuple[list[str], str]:
    """The first lines, enough to hold `rows` lines of several numbers or dates; and the delimiter of a typical one.

    A long line counts as several. Titles and footers would mislead the sniffer.
    """
    head, weights = list[str](), Counter[str]()
    for line in lines:
        head.append(line := line if head else line.removeprefix("\ufeff"))
        shape = "" if re.match(r"#\D|%|//", line) else _shape(line)
        weights[shape] = weights.pop(shape, 0) + (numerals := len(_NUMERAL.findall(shape)))
        if numerals > 1:
            rows -= min(1 + len(line) // _SHORT_LINE, _MOST_WEIGHT)
        if rows <= 0 or len(head) == HEAD_LINES:
            break
    typical = max(reversed(weights), key=weights.__getitem__, default="")  # of equals, the last
    sniffer = csv.Sniffer()
    sniffer.preferred = list("\t;|, ")
    try:
        return head, sniffer.sniff(typical, "".join(sniffer.preferred)).delimiter
    except csv.Error:  # a single column
        return head, ","


def _shape(line: str) -> str:
    """A line with 0 for each number, date or quoted cell, and a letter for each run of words."""
    line = _WHOLE_CELL.sub("0", line[:_JUDGED_CHARACTERS].strip())
    if " " in line:
        line = re.sub(r"(?<!\S)[-+]?\d+,\d+(?:[eE][-+]?\d+)?(?!\S)", "0", line)  # a decimal comma between spaces
    return re.sub(r"[^\W\d]\D*[^\W\d]|['\"]", "a", _NUMERAL.sub("0", line))


def split(lines: Iterable[str], delimiter: str, first: int = 1, more: Iterable[str] = ()) -> tuple[list[Row], int]:
    """The rows, and the number of the line after them. A quoted cell may span lines, and run on into `more`."""
    given, rows = list(lines), list[Row]()
    if delimiter == " ":  # a comment's mark stays with its first word
        lines = (re.sub(r"^(?:# |%) *", "#\xa0", line.replace("\t", " ").strip()) for line in chain(given, more))
    else:  # the csv module allows no space after a closing quotation mark
        spaced = re.compile(rf'" +(?![^{delimiter}\n])')
        lines = (spaced.sub('"', line) for line in chain(given, more))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        while (line := first + reader.line_num) < first + len(given):
            rows.append(Row(line, list(map(str.strip, next(reader)))))
    except csv.Error as error:
        raise ValueError(f"line {line} has an unmatched quotation mark or an overlong cell; correct it") from error
    return rows, line
