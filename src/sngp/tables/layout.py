"""Find the table in a file's first rows: its header, its numeric columns and their decimal marks."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

from . import limits
from .cells import MISSING, is_ambiguous, is_number, marks_shown, number
from .report import Report, quote
from .text import Row

COMMENT = re.compile(r"#(?!n/a|[a-z/0]+[!?]$| of |$)|//|```", re.IGNORECASE)
TOTALS = (
    *(f"{kind}total{s}" for kind in ("", "grand ", "sub", "sub-") for s in ("", "s")),
    *("sum", "summe", "gesamt", "mean", "average", "avg", "median", "std", "stdev", "count"),
)
#: The first cell of a row that is no data, whatever numbers follow.
ASIDE = re.compile(rf"{COMMENT.pattern}|(?:{'|'.join(TOTALS)}):?$", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/°%²³^$€].*|[kcmµμnMG]?(?:m|g|s|l|L|N|J|W|V|A|K|Pa|Hz|eV|mol|bar)[23]?"
    r"|C|h|min|sec|yr|days|years|AU|deg|rad|rpm|ppm|psi|ft|in|lb|[uU]nits?"
)
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+|\d+:\d\d|\d{4}-\d\d$|\d+[ -][A-Za-z]{3,9}[ -]\d+|[A-Za-z]{3,9} \d+, \d{4}")


@dataclass
class Layout:
    names: list[str]
    #: Whether the file names each column.
    named: list[bool]
    #: The columns that are not read, each with the reason.
    unread: dict[int, str]
    #: The columns that are read, each with its decimal mark; "" if the file does not show it.
    marks: dict[int, str]
    #: The header and units rows, which come again where files were joined.
    headings: list[list[str]]
    #: The line after the headings.
    start: int


def filled(cells: list[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((j + 1 for j in reversed(range(len(cells))) if cells[j]), 0)


def excerpt(row: Row) -> str:
    return quote(" ".join(filter(None, row.cells)))


def skip(row: Row, report: Report) -> None:
    report.skipped.add(f"line {row.line} {excerpt(row)}")


def find_layout(head: list[Row], delimiter: str, report: Report) -> Layout:
    rows = [row for row in head if any(row.cells)]
    limits.check(max((len(row.cells) for row in rows), default=0), limits.COLUMNS, "columns")
    numbers_at = {
        row.line: tuple(j for j, cell in enumerate(row.cells) if is_number(cell))
        for row in rows
        if not ASIDE.match(row.cells[0])
    }
    patterns = Counter(pattern for pattern in reversed(numbers_at.values()) if pattern)
    if not patterns:
        found = f"; line {rows[-1].line} holds {excerpt(rows[-1])}" if rows else ": it is empty"
        raise ValueError(f"found no rows of numbers in the file{found}")
    typical = max(patterns, key=lambda pattern: patterns[pattern] * len(pattern))
    anchor = next(i for i, row in enumerate(rows) if numbers_at.get(row.line) == typical)
    if anchor + 1 < len(rows) and rows[anchor].cells == ["", *map(str, range(len(typical)))]:
        anchor += 1  # pandas' names for unnamed columns
    width = Counter(len(row.cells) for row in rows if numbers_at.get(row.line) == typical).most_common(1)[0][0]

    headings = _headings(rows[:anchor], typical, width, delimiter)
    if headings:
        header = _header(headings[0], rows[anchor], width, delimiter)
        start = headings[-1].line + 1
    else:
        header = [""] * width
        start = next(row.line for row in rows if numbers_at.get(row.line) and len(row.cells) >= width)
        report.remarks.append("Found no header: the columns are named x0, x1, ...")
    for row in rows:
        if row.line < start and row not in headings[:1]:
            skip(row, report)

    data = [row.cells for row in rows if row.line >= start and numbers_at.get(row.line)]
    data = [cells for cells in data if filled(cells) <= len(header)]
    columns = [[cells[j] for cells in data if j < len(cells)] for j in range(len(header))]
    unread = {j: reason for j, cells in enumerate(columns) if (reason := _why_unread(cells, header[j]))}
    numeric = {j: cells for j, cells in enumerate(columns) if j not in unread}
    marks = _marks(numeric, delimiter, report)
    return Layout(unique(header), list(map(bool, header)), unread, marks, [row.cells for row in headings], start)


def _labels(row: Row, delimiter: str) -> list[str]:
    """A row's cells as names: without a comment mark, and with units that a space cut off joined again."""
    labels = [row.cells[0].lstrip("#/ ") if COMMENT.match(row.cells[0]) else row.cells[0]]
    for cell in row.cells[1:]:
        if delimiter == " " and cell.startswith(("(", "[")) and not labels[-1].endswith((")", "]")):
            labels[-1] += " " + cell
        else:
            labels.append(cell)
    return labels


def _headings(above: list[Row], typical: tuple[int, ...], width: int, delimiter: str) -> list[Row]:
    """The header, then its row of units if it has one. The header is the fullest row of words above the numbers."""

    def fullness(row: Row) -> tuple[int, bool]:
        return min(len(set(_labels(row, delimiter)) - {""}), width), not COMMENT.match(row.cells[0])

    def could_be_header(row: Row) -> bool:
        labels = _labels(row, delimiter)
        if COMMENT.match(row.cells[0]) and len(labels) != width:
            return False
        if labels == ["", *map(str, range(width - 1))]:
            return True
        cells = [labels[j] for j in typical if j < len(labels) and labels[j]]
        words = sum(number(cell) is None for cell in cells)
        too_short = len(labels) > 1 and all(labels) and (delimiter == "," or len(labels) == width - 1)
        return words > sum(map(is_number, cells)) and (2 * len(cells) > len(typical) or too_short)

    def is_units(row: Row) -> bool:
        cells = [cell for j, cell in enumerate(row.cells) if j in typical and not MISSING.fullmatch(cell)]
        return bool(cells) and all(map(_UNIT.fullmatch, cells)) and not any(map(is_number, row.cells))

    candidates = [row for row in above if could_be_header(row)]
    if not candidates:
        return []
    header = max(reversed(candidates), key=fullness)
    before = next((row for row in candidates if row.line == header.line - 1), None)
    if before and is_units(header) and fullness(before) >= fullness(header):
        return [before, header]
    return [header, *(row for row in above if row.line == header.line + 1 and is_units(row))]


def _header(row: Row, first: Row, width: int, delimiter: str) -> list[str]:
    """One label for each column."""
    labels = _labels(row, delimiter)
    if delimiter in (" ", "\t") and len(labels) == width - 1 and first.cells[-1]:
        return ["", *labels]  # R and pandas print no label above the row names
    if len(labels) < filled(first.cells[:width]) or (delimiter == " " and len(labels) > width):
        raise ValueError(
            f"the header on line {row.line}, {excerpt(row)}, has {len(labels)} names but line "
            f"{first.line} has {width} cells; give each column one name, and put cells that hold "
            f"{quote(delimiter)} in quotation marks"
        )
    return labels + [""] * (width - len(labels))


def unique(labels: list[str]) -> list[str]:
    """Distinct names: x3 for a fourth column without a label, a_2 for the second column labelled a."""
    labels = [unicodedata.normalize("NFC", label) for label in labels]
    written = set(labels)
    names: dict[str, None] = {}
    for j, label in enumerate(labels):
        name, copy = label or f"x{j}", 1
        while name in names or (name != label and name in written):
            copy += 1
            name = f"{label or f'x{j}'}_{copy}"
        names[name] = None
    return list(names)


def _why_unread(cells: list[str], label: str) -> str | None:
    present = [cell for cell in cells if not MISSING.fullmatch(cell)]
    words = [cell for cell in present if not is_number(cell)]
    if 2 * len(words) > len(present):
        return "dates or times" if _DATE.match(words[0]) else f"text, such as {quote(words[0])}"
    return None if label or any(cells) else "empty"


def _marks(columns: dict[int, list[str]], delimiter: str, report: Report) -> dict[int, str]:
    """Each column's decimal mark: the one that it proves, or else the one that the whole file proves."""
    shown = {j: marks_shown(cells) for j, cells in columns.items()}
    overall = set().union(*shown.values())
    if not overall and delimiter == ";":  # the sign of a decimal comma, unless the only mark in sight is a point
        example = next((cell for cells in columns.values() for cell in cells if is_ambiguous(cell, ".")), None)
        overall = {"." if example else ","}
        if example:
            report.remarks.append(f"Took the point in {quote(example)} for a decimal point, not a thousands separator")
    proven = {j: marks or overall for j, marks in shown.items()}
    return {j: min(marks) if len(marks) == 1 else "" for j, marks in proven.items()}
