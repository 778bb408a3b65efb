"""Find the table in a file's first rows: its header, its numeric columns and their decimal marks."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ..dates import is_date
from . import limits
from .cells import MISSING, TRUTHS, is_ambiguous, is_number, is_word, marks_shown, number
from .report import Report, quote
from .text import Row

DATES = "dates or times"
COMMENT = re.compile(r"#(?!n/a|[a-z/0]+[!?]$| of |$)|//|```", re.IGNORECASE)
#: Such as #1. In a column of text it is a label, and no comment.
TAG = re.compile(r"#\w")
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/°%²³^$€].*|[kcmµμnMG]?(?:m|g|s|l|L|N|J|W|V|A|K|Pa|Hz|eV|mol|bar)[23]?"
    r"|C|h|min|sec|yr|AU|deg|rad|rpm|ppm|psi|ft|in|lb|(?i:(?:.* )?(?:kilo|centi|milli|micro|nano|mega|giga)?"
    r"(?:met(?:er|re)|lit(?:er|re)|gram|second|minute|hour|day|week|month|year|joule|watt|volt|amp|ampere|ohm|newton"
    r"|pascal|kelvin|celsius|fahrenheit|hertz|mole|degree|radian|feet|inch|inche|mile|pound|ton|tonne|calorie|coulomb"
    r"|tesla|farad|percent|dollar|euro|usd|eur|unit|unitless|dimensionless)s?(?: .*)?)"
)
_BLOCK_CELLS = 200_000
_FEWEST_BLOCK_ROWS = 1000  # Arrow has a cost for each column of each block
_THINNING = 5
_FEWEST_ROWS = 3  # that a first row can stand apart from
_YEARS = np.arange(1800, 2101)
_LEAST_SCALE = 100  # of evenly spaced names; data often start with 1, 2, 3
_MOST_DISTINCT, _LONGEST_LABELS = 0.9, 60  # of a category's first cells: their share, and their mean length


@dataclass
class Layout:
    #: Each column's label as written, or "".
    labels: list[str]
    #: "" for a workbook or a Parquet file.
    delimiter: str = ""
    report: Report = field(default_factory=Report)
    #: The header and units rows, which come again where files were joined.
    headings: list[list[str]] = field(default_factory=list)
    #: The line after the headings.
    start: int = 1
    #: The columns that do not hold numbers, each with the reason.
    unread: dict[int, str] = field(default_factory=dict)
    #: The columns of numbers, each with its decimal mark; "" if the file does not show it, and "?" if that matters.
    marks: dict[int, str] = field(default_factory=dict)
    #: Whether a blank line follows every line. Otherwise, in a single column, it is a missing cell.
    double_spaced: bool = False
    #: The columns that the workbook hides.
    hidden: set[int] = field(default_factory=set)
    #: The columns of text whose first rows may be those of a category. The others' text need not be kept.
    words: set[int] = field(default_factory=set)
    #: For a column whose numbers have two readings, the first such cell, once it has been read.
    doubts: dict[int, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.names = unique(self.labels)
        self.block_rows = max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // max(1, len(self.labels)))

    def leave_out(self, column: int, reason: str, cells: list[str]) -> None:
        """Mark a column, of which these are the first cells, as one that does not hold numbers."""
        self.unread[column] = reason
        repeated = len(set(cells)) <= _MOST_DISTINCT * len(cells)
        if cells and reason != DATES and repeated and sum(map(len, cells)) <= _LONGEST_LABELS * len(cells):
            self.words.add(column)

    def settle(self, mark: str) -> None:
        """Give this decimal mark to the columns that wait for one."""
        for j in [j for j in self.marks if self.marks[j] == "?"]:
            self.marks[j] = mark
            if mark == ".":  # as they were read
                self.doubts.pop(j, None)


def filled(cells: list[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((j + 1 for j in reversed(range(len(cells))) if cells[j]), 0)


def find_layout(
    head: list[Row], delimiter: str, report: Report, wanted: set[str | None], later: Sequence[list[str]] = ()
) -> Layout:
    """A row with a `wanted` name is likeliest the header. `later` rows count since a sorted column may start oddly."""
    rows = [row for row in head if any(row.cells)]
    limits.check(max((len(row.cells) for row in rows), default=0), limits.COLUMNS, "columns")
    numbers_at = _places(rows, is_number) or _places(rows, lambda cell: is_date(cell) or cell.lower() in TRUTHS)
    if not (patterns := Counter(reversed(numbers_at.values()))):
        found = f"; it ends with {rows[-1]}" if rows else ": it is empty"
        raise ValueError(f"found no rows of numbers in the file{found}")
    typical = max(patterns, key=lambda pattern: patterns[pattern] * len(pattern))
    anchor = next(i for i, row in enumerate(rows) if numbers_at.get(row.line) == typical)
    width = Counter(len(row.cells) for row in rows if numbers_at.get(row.line) == typical).most_common(1)[0][0]

    data = [row for row in rows if row.line in numbers_at and len(row.cells) >= width]
    headings = _headings(rows[:anchor], typical, width, delimiter, wanted)
    if not headings and _names_by_number([row.cells[:width] for row in data], wanted):
        headings = data[:1]
        report.remarks.append(f"Took {data[0]} for the header, though it holds numbers")
    elif not headings:
        advice = f"if line {data[0].line} is one, name its target with --target"
        report.remarks.append(f"Found no header: the columns are named x0, x1, ...; {advice}")
    header = _header(headings[0], rows[anchor], width, delimiter) if headings else [""] * width
    start = headings[-1].line + 1 if headings else data[0].line
    layout = Layout(header, delimiter, report, [row.cells for row in headings], start)
    layout.double_spaced = len(rows) > 2 and all(below.line > row.line + 1 for row, below in pairwise(rows))
    titles = [row for row in rows if row.line < start and row not in headings[:1]]
    report.skipped.extend(len(titles), map(str, titles))

    sample = [row.cells for row in rows if row.line >= start and row.line in numbers_at]
    sample = [cells for cells in sample if filled(cells) <= len(header)]
    sample = sample[:: _THINNING if len(later) > len(head) / 2 else 1]  # the head must not outvote `later`
    sample += [cells for cells in later if len(cells) == width]
    columns = [[cells[j] for cells in sample if j < len(cells) and cells[j]] for j in range(len(header))]
    for j, cells in enumerate(columns):
        if reason := why_unread(cells) if cells or header[j] else "empty":
            layout.leave_out(j, reason, cells)
    _find_marks(layout, {j: cells for j, cells in enumerate(columns) if j not in layout.unread})
    return layout


def _names_by_number(rows: list[list[str]], wanted: set[str | None]) -> bool:
    """Whether a first row of numbers, such as years or wavelengths, names the columns and is no data."""
    first, *below = rows
    if below and (wanted.intersection(first) or first == ["", *map(str, range(len(first) - 1))]):  # as pandas writes
        return True
    table = np.array([list(map(number, cells)) for cells in rows], float)
    names, values = np.vsplit(table[:, ~np.isnan(table[0])], [1])
    steps = np.diff(names[0])
    if not (below and len(steps) and ((steps > 0).all() or (steps < 0).all())):
        return False
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    apart = len(below) >= _FEWEST_ROWS and (np.maximum(low - names, names - high) > high - low).all()
    are_years = np.isin(names, _YEARS).all() and not np.isin(values, _YEARS).all(axis=1).any()
    is_scale = len(steps) > 1 and np.allclose(steps, steps[0]) and not np.allclose(np.diff(values[0], 2), 0)
    return bool(apart or are_years or (is_scale and names.min() >= _LEAST_SCALE))


def _places(rows: list[Row], is_value: Callable[[str], bool]) -> dict[int, tuple[int, ...]]:
    """For each line with values, the columns that hold them. Comments have none."""
    top = next((row.line for row in rows if not COMMENT.match(row.cells[0])), 0)
    rows = [row for row in rows if not COMMENT.match(row.cells[0]) or (row.line > top and TAG.match(row.cells[0]))]
    places = {row.line: tuple(j for j, cell in enumerate(row.cells) if is_value(cell)) for row in rows}
    return {line: columns for line, columns in places.items() if columns}


def _labels(row: Row, delimiter: str) -> list[str]:
    """A row's cells as names: without a comment mark, and with units that a space cut off joined again."""
    labels = [row.cells[0].lstrip("#/ \xa0") if COMMENT.match(row.cells[0]) else row.cells[0]]
    for cell in row.cells[1:]:
        if delimiter == " " and cell.startswith(("(", "[")) and not labels[-1].endswith((")", "]")):
            labels[-1] += " " + cell
        else:
            labels.append(cell)
    return labels


def _headings(
    above: list[Row], typical: tuple[int, ...], width: int, delimiter: str, wanted: set[str | None]
) -> list[Row]:
    """The header, then its row of units if it has one. The header is the fullest row of words above the numbers."""

    def fullness(row: Row) -> tuple[int, bool]:
        return min(len(set(_labels(row, delimiter)) - {""}), width), not COMMENT.match(row.cells[0])

    def likelihood(row: Row) -> tuple[tuple[int, bool], int, bool]:
        worded = any(is_word(row.cells[j]) for j in typical if j < len(row.cells))  # unlike a first row of <0.1
        return fullness(row), len(wanted.intersection(row.cells)), worded

    def could_be_header(row: Row) -> bool:
        labels = _labels(row, delimiter)
        if COMMENT.match(row.cells[0]) and len(labels) != width:
            return False
        cells = [labels[j] for j in typical if j < len(labels) and labels[j]]
        words = sum(number(cell) is None for cell in cells)
        too_short = len(labels) > 1 and all(labels) and (delimiter == "," or len(labels) == width - 1)
        row_names = typical[0] == 0 and not labels[0] and all(labels[1:])
        return words > sum(map(is_number, cells)) and (2 * len(cells) > len(typical) - row_names or too_short)

    def is_units(row: Row) -> bool:
        cells = [cell for j, cell in enumerate(row.cells) if j in typical and not MISSING.fullmatch(cell)]
        dashes = width > 1 and set(row.cells) - {""} == {"-"}  # as for pure numbers
        units = 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) > len(cells)
        return dashes or (units and not any(map(is_number, row.cells)))

    candidates = [row for row in above if could_be_header(row)]
    if not candidates:
        return []
    header = max(reversed(candidates), key=likelihood)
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
            f"the header on {row} has {len(labels)} names but line "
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


def why_unread(cells: list[str]) -> str | None:
    words = list(filter(is_word, cells))
    if words and 2 * len(words) > sum(not MISSING.fullmatch(cell) for cell in cells):
        return DATES if 2 * sum(map(is_date, words)) > len(words) else f"text, such as {quote(words[0])}"
    return None


def _find_marks(layout: Layout, columns: dict[int, list[str]]) -> None:
    """Each column's decimal mark: the one that it proves, or else the one that the whole file proves."""
    delimiter, report = layout.delimiter, layout.report
    # A workbook's own numbers have a point in every country, and so prove nothing about those typed as text.
    shown = {j: marks_shown(cells) - (set() if delimiter else {"."}) for j, cells in columns.items()}
    overall = set().union(*shown.values())
    for j, cells in columns.items():
        proven = shown[j] or overall
        layout.marks[j] = min(proven) if len(proven) == 1 else ""
        if len(shown[j]) == 1 or layout.marks[j] == ".":
            continue
        example = next(filter(is_ambiguous, cells), "")
        mark = "," if "," in example else "."
        if layout.marks[j]:
            if "." in example:
                report.remarks.append(f"Took the '.' in {quote(example)} for thousands, as others have a decimal comma")
        elif (delimiter, mark) in ((",", "."), ("", ".")):
            continue
        # Three decimals in some cells and none in others is how thousands look.
        elif any(cell.lstrip("-").isdigit() for cell in cells) or (mark == "," and delimiter != ";"):
            layout.marks[j] = "?"
        elif example and delimiter == ";":
            layout.marks[j] = mark
            report.remarks.append(f"Took the {mark!r} in {quote(example)} for a decimal mark, not for thousands")
