"""From bytes to lines, and from lines to rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from charset_normalizer import from_bytes

from . import limits

#: In order of preference: most UTF-8 is also valid, but wrong, as Windows text.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
HEAD_LINES = 1000
_NUMERAL = re.compile(r"(?<![^\s,;|\"])[-+\u2212($€£]?\.?\d[\d.]*(?:[eEdD][-+]?\d+)?[-%)]?(?![^\s,;|\"])")


class Row(NamedTuple):
    line: int
    cells: list[str]


class Lines(Iterator[str]):
    """The lines of a file as they arrive, one by one or many at once."""

    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text = text

    def __next__(self) -> str:
        if line := self._checked(self._text.readline(limits.LINE_CHARACTERS + 1)):
            return line
        raise StopIteration

    def blocks(self, start: str, size: int) -> Iterator[str]:
        """`start` and the rest of the file, in whole lines of about `size` characters in all, or singly for 0."""
        while True:
            text, start = start + self._text.read(size), ""
            if not (text := text if text.endswith("\n") else text + next(self, "")):
                return
            yield self._checked(text).removesuffix("\n")

    @staticmethod
    def _checked(text: str) -> str:
        if len(text) > limits.LINE_CHARACTERS:
            limits.check(max(map(len, text.split("\n"))), limits.LINE_CHARACTERS, "characters in a line")
        return text


def decode(file: io.BufferedReader) -> io.TextIOWrapper:
    """The encoding is that of the bytes already in the buffer."""
    start = file.peek()
    end = start.rfind(b"\n")
    matches = from_bytes(
        start[: end + end % 2] if end > 0 else start,  # whole characters, in UTF-8 and UTF-16 alike
        cp_isolation=ENCODINGS,
        threshold=100,  # tables of numbers look like noise to a judge of prose
        preemptive_behaviour=False,
    )
    if not matches:
        raise ValueError("this is not UTF-8, UTF-16 or Windows text; save the table as UTF-8 CSV or as XLSX")
    encoding = min((match.encoding for match in matches), key=ENCODINGS.index)
    return io.TextIOWrapper(file, "utf_8_sig" if encoding == "utf_8" else encoding, errors="replace")


def take_head(lines: Iterator[str], rows: int) -> list[str]:
    """The first lines, enough to hold `rows` lines of several numbers."""
    head = []
    for line in lines:
        head.append(line)
        rows -= len(_NUMERAL.findall(line)) > 1 and not line.startswith("#")
        if not rows or len(head) == HEAD_LINES:
            break
    return head


def _shape(line: str) -> str:
    """A line with 0 for each number or quoted cell, and a letter for each run of words."""
    line = re.sub(r'"[^"]*"', "0", line.strip())
    if " " in line:
        line = re.sub(r"(?<!\S)[-+]?\d+,\d+(?:[eE][-+]?\d+)?(?!\S)", "0", line)  # a decimal comma between spaces
    return re.sub(r"[^\W\d]\D*[^\W\d]|['\"]", "a", _NUMERAL.sub("0", line))


def find_delimiter(head: list[str]) -> str:
    """The delimiter of a typical line of numbers. Titles and footers would mislead the sniffer."""
    shapes = Counter(_shape(line) for line in reversed(head) if not line.startswith(("#", "%", "//")))
    typical = max(shapes, key=lambda shape: shapes[shape] * len(_NUMERAL.findall(shape)), default="")
    sniffer = csv.Sniffer()
    sniffer.preferred = list("\t;|, ")
    try:
        return sniffer.sniff(typical, "".join(sniffer.preferred)).delimiter
    except csv.Error:  # a single column
        return ","


def split(lines: Iterable[str], delimiter: str, first: int = 1) -> Iterator[tuple[Row, int]]:
    """Each row, with the number of the line after it. A quoted cell may span lines."""
    if delimiter == " ":
        lines = (re.sub(r"^[#%] *", "#", line.replace("\t", " ").strip()) for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first
    try:
        for cells in reader:
            row, line = Row(line, [cell.strip() for cell in cells]), first + reader.line_num
            yield row, line
    except csv.Error as error:
        raise ValueError(f"line {line} has an unmatched quotation mark or an overlong cell; correct it") from error
