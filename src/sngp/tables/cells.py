"""What one cell holds: a number as people write it, a missing value, or text."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

MISSING = re.compile(r"|[-+]?nan|na|n/a|#n/a|<na>|n\.a\.|null|none|missing|\\n|[?.]|[-\u2013\u2014]+", re.IGNORECASE)
TRUTHS = {"true": 1.0, "false": 0.0, "wahr": 1.0, "falsch": 0.0, "vrai": 1.0, "faux": 0.0}
#: What an instrument or a program writes for a value beyond its range.
_CENSORED = re.compile(r"[<>≤≥].*|n\.?d\.?|bdl|bql|lo[dq]|[-+]?inf(?:inity)?", re.IGNORECASE)

#: 1.234 and 1,234, whose value depends on the decimal mark. Every other number can be read on its own.
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
#: Most cells. Seeing that at once halves the time taken to find the layout of a wide table.
_SIMPLE = re.compile(r"-?[0-9]{1,99}(?:[.,][0-9]+)?")
_PLAIN = str.maketrans("\u2212\u2013\uff0d\uff0e\xa0\u202f\u2009'\u2019dD", "---.     ee", "$€£¥")
_REMEMBERED = 2000  # cells; the header, for one, is asked about several times
_ONES = str.maketrans("23456789", "11111111")
#: By decimal mark: plain digits with an optional exponent, or digits in groups.
_FORMS = {
    ".": re.compile(r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|[1-9]\d?\d?(?:,\d\d)*(?:[, ]\d{3})+(?:\.\d*)?)"),
    ",": re.compile(r"[-+]?(?:(?:\d+(?:,\d+)?|,\d+)(?:[eE][-+]?\d+)?|[1-9]\d{0,2}(?:[. ]\d{3})+(?:,\d+)?)"),
}


def _bare(cell: str) -> tuple[str, int]:
    """The cell without its currency, percent sign or accountant's minus, and the divisor that these stand for."""
    if _SIMPLE.fullmatch(cell):
        return cell, 1
    text = cell.translate(_PLAIN).strip()
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1].strip()
    elif text.endswith("-"):
        text = "-" + text[:-1]
    return (text[:-1].rstrip(), 100) if text.endswith("%") else (text, 1)


@lru_cache(maxsize=_REMEMBERED)
def number(cell: str, mark: str = ".") -> float | None:
    """The cell's value, NaN if it is missing, or None if it is text. `mark` settles an ambiguous cell."""
    if MISSING.fullmatch(cell):
        return math.nan
    text, divisor = _bare(cell)
    for decimal, group in (",.", ".,") if mark == "," else (".,", ",."):
        if _FORMS[decimal].fullmatch(text):
            value = float(text.replace(group, "").replace(" ", "").replace(",", ".")) / divisor
            return value if math.isfinite(value) else None
    return TRUTHS.get(cell.lower())


def is_number(cell: str) -> bool:
    """True and false are read as numbers, but are not written as such: they may be names."""
    if _SIMPLE.fullmatch(cell):
        return True
    return (value := number(cell)) is not None and not math.isnan(value) and cell.lower() not in TRUTHS


def is_word(cell: str) -> bool:
    """Whether the cell is text, which neither is a number nor stands for one."""
    return not _SIMPLE.fullmatch(cell) and number(cell) is None and not _CENSORED.fullmatch(cell)


def is_ambiguous(cell: str) -> bool:
    return _AMBIGUOUS.fullmatch(_bare(cell)[0]) is not None


def other_reading(cell: str, mark: str) -> bool:
    """Whether a number may mean something else, in a column with this decimal mark. 10- may be "10 and over"."""
    unsettled = mark == "?" or (not mark and "," in cell)
    return (unsettled and is_ambiguous(cell)) or (cell.endswith("-") and cell[:-1].isdigit())


def marks_shown(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove: 0,5 and 1.234,5 and 1.234.567 each prove a comma."""
    shapes = set("\n".join(cells).translate(_ONES).split("\n"))  # far fewer than the cells
    return set(map(_mark_shown, shapes)) - {""}


@lru_cache(maxsize=_REMEMBERED)
def _mark_shown(shape: str) -> str:
    marks = [mark for mark, form in _FORMS.items() if form.fullmatch(_bare(shape)[0])]
    return marks[0] if len(marks) == 1 else ""
