"""What was left out of a table, as data and as lines for the user."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

EXAMPLES = 5


def quote(text: str) -> str:
    """A user's text, fit for a message: short, quoted, and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(names: Sequence[str]) -> str:
    return ", ".join(map(quote, names[:20])) + (", ..." if len(names) > 20 else "")


@dataclass
class Tally:
    """A count with its first few examples, so that an endless stream takes bounded memory.

    Attributes
    ----------
    count : int
    examples : list of str
        The first five.
    """

    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, example: str) -> None:
        """Count one more.

        Parameters
        ----------
        example : str
        """
        self.extend(1, [example])

    def extend(self, count: int, examples: Iterable[str]) -> None:
        """Count several more.

        Parameters
        ----------
        count : int
        examples : iterable of str
            No more are taken than are kept.
        """
        self.count += count
        self.examples += islice(examples, EXAMPLES - len(self.examples))

    def sentence(self, template: str) -> list[str]:
        """One line, or none for a count of zero.

        Parameters
        ----------
        template : str
            The line's opening, with {n} for the count and {s} for a plural.
        """
        if not self.count:
            return []
        opening = template.format(n=f"{self.count:,}", s="s" * (self.count > 1))
        return [f"{opening}: {'; '.join(self.examples)}{'; ...' * (self.count > len(self.examples))}"]


@dataclass
class Report:
    """What a reader left out of a file, and what it chose for the user.

    Attributes
    ----------
    remarks : list of str
        Choices made for the user, such as the sheet.
    columns : dict
        Columns left out, each with the reason.
    incomplete : Tally
        Rows that lack a number in a column that is used.
    unreadable : Tally
        Cells and rows that hold something, but could not be read as numbers.
    skipped : Tally
        Titles, comments, totals and footers.
    doubtful : Tally
        Cells that were kept as numbers, but may mean something else.
    """

    remarks: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    incomplete: Tally = field(default_factory=Tally)
    unreadable: Tally = field(default_factory=Tally)
    skipped: Tally = field(default_factory=Tally)
    doubtful: Tally = field(default_factory=Tally)

    @property
    def notes(self) -> list[str]:
        """The report as lines that are safe to print on a terminal."""
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.columns.items():
            by_reason.setdefault(reason, []).append(name)
        return [
            *self.remarks,
            *(f"Left out column{'s' * (len(n) > 1)} {listing(n)}: {reason}" for reason, n in by_reason.items()),
            *self.skipped.sentence("Skipped {n} line{s} of titles, comments or totals"),
            *self.incomplete.sentence("Left out {n} row{s} with missing cells"),
            *self.unreadable.sentence("Could not read {n} value{s}, taken as missing"),
            *self.doubtful.sentence("Kept {n} value{s} that may mean something else"),
        ]
