"""All that a tracker remembers. It is never changed in place, and every part of it is bounded."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..formula import Formula
from .drift import DriftFit
from .window import Batch

#: The kinds of change, each with its description.
KINDS = {
    "first": "first law",
    "refined": "better form",
    "jump": "constants jumped",
    "new": "new law",
    "return": "earlier law",
}


class Change(NamedTuple):
    """A change of the tracker's formula, other than a drift of its constants.

    Attributes
    ----------
    row : int
        The rows that the tracker had been given when it made the change.
    kind : str
        "first", "refined", "jump", "new" or "return".
    before, after : Formula
        `before` is None for the first.
    """

    row: int
    kind: str
    before: Formula | None
    after: Formula

    def __str__(self) -> str:
        return f"row {self.row}: {KINDS[self.kind]}: {self.after.rounded(4)}"


class Law(NamedTuple):
    """A formula that held for a while, and the noise about it."""

    formula: Formula
    noise: float


@dataclass(frozen=True)
class State:
    names: tuple[str, ...]
    #: Rows that wait for more, to make a batch.
    waiting: Batch
    rows: int = 0
    #: The latest batches since the law began, and its fit to them. Empty and None until the first batch.
    batches: tuple[Batch, ...] = ()
    course: DriftFit | None = None
    #: The root mean square error of the forecast for the last batch.
    error: float | None = None
    #: The largest of the recent forecasts' errors, without outliers. It fades.
    tolerance: float = 0.0
    #: Batches since the form was last new.
    calm: int = 0
    #: How many of the last batches were surprising, but lay where the law had not been tried.
    doubts: int = 0
    #: Where the next search starts.
    leads: tuple[Formula, ...] = ()
    #: Earlier laws, one of each form, the latest first.
    library: tuple[Law, ...] = ()
    changes: tuple[Change, ...] = ()
