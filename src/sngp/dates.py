"""Dates and times as inputs: read as people write them, and counted in one unit from an origin."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

_DAY = 86_400.0
#: For each unit, its seconds and NumPy's code for it. Longest first.
UNITS = {"years": (365.25 * _DAY, "Y"), "days": (_DAY, "D"), "hours": (3600, "h"), "minutes": (60, "m")}
UNITS["seconds"] = 1, "s"
#: The origin of times of day and of durations.
MIDNIGHT = "00:00"
_FEWEST_UNITS = 2  # that the rows must span
_FIRST_SHORT_YEAR = 1950  # 50 is 1950, and 49 is 2049
_LONGEST_MONTH = 31
_MOMENT = "datetime64[us]"

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?", re.IGNORECASE)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)(.*)")
_OTHER_DATE = re.compile(
    rf"\d{{4}}[-/.]\d\d?[-/.]\d|\d{{4}}[-/]\d\d$|\d\d?/\d{{4}}$|\d{{8}}[T ]\d"
    rf"|(?:[a-z]+,? )?(?:\d\d?(?:st|nd|rd|th|\.)?[- /]?{MONTH},?[- /]?\d\d|{MONTH}[- ](?:\d\d?\D.*)?\d{{4}})"
    rf"|{MONTH}[- ]\d\d?\D+\d\d|{MONTH}-\d\d$",
    re.IGNORECASE,
)
_PLACE = re.compile(r" ?[ \[]([A-Z][a-z]+(?:/[A-Z][\w+-]+)+)\]?$")  # such as Europe/Berlin
_DATE_NAME = re.compile(r"(?<![a-z])(?<![ _-]to[ _-])(?:date|datum|fecha|datetime|(timestamp))(?![a-z])", re.I)
#: Counts that a column of such a name may hold: their range, their origin, and the seconds in one.
_COUNTS = (
    (10_000, 80_000, "1899-12-30", _DAY),  # a spreadsheet's serial dates, from 1927 to 2119
    (1e8, 5e9, "1970-01-01", 1),  # Unix time, from 1973 to 2128
)
#: Hours ahead of UTC. CST, IST, AST and others that are common in several parts of the world are not among them.
_ZONES = {
    "HST": -10,
    "AKST": -9,
    "AKDT": -8,
    "PST": -8,
    "PDT": -7,
    "MST": -7,
    "MDT": -6,
    "CDT": -5,
    "EST": -5,
    "EDT": -4,
    "UT": 0,
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CET": 1,
    "MEZ": 1,
    "CEST": 2,
    "MESZ": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "SAST": 2,
    "HKT": 8,
    "SGT": 8,
    "AWST": 8,
    "JST": 9,
    "KST": 9,
    "ACST": 9.5,
    "ACDT": 10.5,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
}
_FIRST_PACKED, _LAST_PACKED = 1800_01_01, 2199_12_31


class TimeScale(NamedTuple):
    """How the dates of a column become the numbers that a formula takes.

    Attributes
    ----------
    origin : str
        The moment that counts as 0, in ISO 8601; "00:00" for times of day and durations.
    unit : str
        "years" (of 365.25 days), "days", "hours", "minutes" or "seconds".

    Examples
    --------
    >>> import numpy as np, sngp
    >>> scale = sngp.TimeScale("2024-01-01", "days")
    >>> scale.numbers(np.array(["2024-01-11"], "datetime64[D]"), "date").tolist()
    [10.0]
    """

    origin: str
    unit: str

    @classmethod
    def of(cls, moments: np.ndarray) -> TimeScale:
        """The longest unit that the moments span twice, counted from the start of the unit that holds the first.

        Parameters
        ----------
        moments : array of datetime64 or timedelta64
        """
        known = moments[~np.isnat(moments)]
        known = known if len(known) else np.zeros(1, moments.dtype)
        span = _seconds(known.max() - known.min())
        unit = next((unit for unit, (length, _) in UNITS.items() if span >= _FEWEST_UNITS * length), "seconds")
        if moments.dtype.kind == "m":
            return cls(MIDNIGHT, unit)
        origin = known.min().astype(f"datetime64[{UNITS[unit][1]}]").astype("datetime64[s]")
        return cls(str(origin).removesuffix("T00:00:00"), unit)

    def numbers(self, moments: np.ndarray, name: str) -> np.ndarray:
        """The moments on this scale, with NaN for those that are missing.

        Parameters
        ----------
        moments : array of datetime64 or timedelta64
        name : str
            Their column's name, for an error's message.
        """
        if np.isnat(moments).all():
            return np.full(moments.shape, np.nan)
        if (moments.dtype.kind == "m") != (self.origin == MIDNIGHT):
            found = "times without a date" if moments.dtype.kind == "m" else "dates"
            raise ValueError(f"column {name!r} holds {found}, but the formula takes {self}")
        if moments.dtype.kind == "M":
            moments = moments.astype(_MOMENT) - np.datetime64(self.origin)
        return _seconds(moments) / UNITS[self.unit][0]

    def __str__(self) -> str:
        return f"{self.unit} since {self.origin.replace('T', ' ')}"


def date_at(scale: TimeScale, count: float) -> str:
    """The date that a count stands for, with its time of day unless the scale is in years."""
    moment = np.datetime64(scale.origin, "s") + np.timedelta64(round(count * UNITS[scale.unit][0]), "s")
    return str(moment.astype("datetime64[D]") if scale.unit == "years" else moment).replace("T", " ")


class DateName(str):
    """The name of a column of dates. It carries the scale, so that no formula over these names can lose it."""

    scale: TimeScale

    def __new__(cls, name: str, scale: TimeScale) -> Self:
        made = super().__new__(cls, name)
        made.scale = scale
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        return DateName, (str(self), self.scale)


def scale_of(name: object) -> TimeScale | None:
    return name.scale if isinstance(name, DateName) else None


def scales(names: Iterable[str]) -> dict[str, TimeScale]:
    return {str(name): name.scale for name in names if isinstance(name, DateName)}


def encode_names(names: Sequence[str]) -> dict[str, Any]:
    """The part of a saved record that describes the columns."""
    dates = {name: scale._asdict() for name, scale in scales(names).items()}
    return {"names": list(map(str, names))} | ({"dates": dates} if dates else {})


def decode_names(record: Any) -> list[str]:
    """The inverse of `encode_names`."""
    names, dates = (record.get("names"), record.get("dates", {})) if isinstance(record, dict) else (None, None)
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError("its names must be a list of strings")
    if not isinstance(dates, dict) or not set(dates) <= set(names):
        raise ValueError("its dates do not belong to its columns")
    return [DateName(name, _decoded(dates[name])) if name in dates else name for name in names]


def _decoded(record: object) -> TimeScale:
    match record:
        case {"origin": str(origin), "unit": str(unit)} if unit in UNITS:
            if origin == MIDNIGHT or str(np.datetime64(datetime.fromisoformat(origin), "s")).startswith(origin):
                return TimeScale(origin, unit)
    raise ValueError("a column of dates needs an origin and a unit")


def _seconds(durations: Any) -> Any:
    return durations / np.timedelta64(1, "s")


def is_date(value: object) -> bool:
    """Whether this is a date, a time or a duration, or text in the form of one."""
    if isinstance(value, str):
        return bool(_OTHER_DATE.match(value) or _YEAR_LAST.fullmatch(value) or _CLOCK.fullmatch(value))
    kinds = date | time | timedelta | np.datetime64 | np.timedelta64
    return isinstance(value, kinds) or hasattr(value, "start_time")  # pandas' Period


def from_numbers(values: np.ndarray, name: str, known: bool = False) -> np.ndarray | None:
    """The dates that numbers such as 19580329 stand for, or None if they are a quantity.

    Serial dates and Unix times look like any count. They need a name such as "date", or to be `known` for dates.
    """
    if not len(values) or values[0] < _COUNTS[0][0] or np.isnan(values).all():  # the first mostly saves a pass
        return None
    low, high, missing = np.nanmin(values), np.nanmax(values), np.isnan(values)
    named = _DATE_NAME.search(name)
    ticks = named and named[1] and high <= _COUNTS[0][1] and not (values[~missing] % 1).any()  # a logger's milliseconds
    for least, most, origin, length in _COUNTS:
        if least <= low and high <= most and (known or (named and not ticks)):
            return np.datetime64(origin, "us") + np.round(values * float(length) * 1e3).astype("timedelta64[ms]")
    if low < _FIRST_PACKED or high > _LAST_PACKED or (values[~missing] % 1).any():
        return None
    packed = np.where(missing, low, values).astype(int)
    year, month, day = packed // 10_000, packed // 100 % 100, packed % 100
    months = np.datetime64("0000-01") + (12 * year + month - 1).astype("timedelta64[M]")
    days = months + (day - 1).astype("timedelta64[D]")
    if (month < 1).any() or (month > 12).any() or (days.astype(months.dtype) != months).any():
        return None
    return np.where(missing, np.datetime64("NaT", "us"), days.astype(_MOMENT))


class DateReader:
    """Reads the cells of one column, whole or in parts. A time with a zone becomes UTC."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._day_first: bool | None = None

    def __call__(self, cells: Iterable[Any]) -> np.ndarray:
        """Dates, or else durations since midnight, with NaT for what is neither."""
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
        distinct = dict.fromkeys(cells)
        self._settle([found for cell in distinct if isinstance(cell, str) and (found := _YEAR_LAST.fullmatch(cell))])
        read = {cell: self._moment(cell) for cell in distinct}
        kind = datetime if any(isinstance(moment, datetime) for moment in read.values()) else timedelta
        kept = [moment if isinstance(moment := read[cell], kind) else None for cell in cells]
        return np.array(kept, _MOMENT if kind is datetime else "timedelta64[us]")

    def _settle(self, dates: list[re.Match[str]]) -> None:
        """Decide whether the day or the month comes first. With points between them, it is always the day."""
        day = next((found[0] for found in dates if int(found[1]) > 12 or found[2] == "."), None)
        month = next((found[0] for found in dates if int(found[3]) > 12), None)
        either = next((found[0] for found in dates if int(found[1]) != int(found[3])), None)
        advice = "write the dates with the year first, as in 2024-01-31"
        if self._day_first is not None:
            return
        short = [found for found in dates if found[2] == "-" and int(found[4]) <= _LONGEST_MONTH]
        if len(short) == len(dates) and len({found[1] for found in short}) < len({found[4] for found in short}):
            raise ValueError(f"in column {self._name!r}, {short[0][0]!r} could have the year first or last; {advice}")
        if day and month and day != month:
            raise ValueError(f"column {self._name!r} has the day first in {day!r} but not in {month!r}; {advice}")
        if day or month:
            self._day_first = not month
        elif either:
            raise ValueError(f"in column {self._name!r}, {either!r} could have the day or the month first; {advice}")

    def _moment(self, cell: Any) -> datetime | timedelta | None:
        try:
            if not is_date(cell) or cell != cell:  # pandas' NaT is a datetime
                return None
            if isinstance(cell, timedelta):
                return cell
            text = str(getattr(cell, "start_time", cell))
            if clock := _CLOCK.fullmatch(text):
                hours = int(clock[1]) % 12 + 12 * (clock[4] in "pP") if clock[4] else int(clock[1])
                return timedelta(hours=hours, minutes=int(clock[2]), seconds=float((clock[3] or "0").replace(",", ".")))
            moment = _parsed(self._year_first(text))
            return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        except (ValueError, ArithmeticError):  # dateutil does decimal arithmetic on a number of any length
            return None
        except (KeyError, OSError):  # zoneinfo looks for a file of that name
            cause = f"in column {self._name!r}, the time zone of {cell!r} is unknown or has several meanings"
            raise ValueError(f"{cause}; write its offset instead, as in +05:30") from None

    def _year_first(self, text: str) -> str:
        if found := _YEAR_LAST.fullmatch(text):
            first, _, second, year, rest = found.groups()
            day, month = (first, second) if self._day_first else (second, first)
            return f"{_full_year(int(year))}-{month:0>2}-{day:0>2}{rest}"
        return re.sub(rf"(?i)^({MONTH})-(\d\d)$", r"1-\1-\2", text)  # a spreadsheet's Mar-24 is a month


def _full_year(year: int) -> int:
    return year if year >= 100 else _FIRST_SHORT_YEAR + (year - _FIRST_SHORT_YEAR) % 100


def _parsed(text: str) -> datetime:
    """Raises KeyError for a zone that its name does not tell."""
    if place := _PLACE.search(text):
        from zoneinfo import ZoneInfo

        moment = _parsed(text[: place.start()])
        return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(place[1]))
    try:
        return datetime.fromisoformat(text)  # a hundred times as fast
    except ValueError:
        # dateutil would turn the sign of GMT+1 round, and take a name such as EST by this computer's own zone.
        text = re.sub(r"(?:GMT|UTC)(?=[-+]\d)", "", text)
        return _parser().parse(text, default=datetime.min, tzinfos=_offset)


def _offset(zone: str | None, seconds: int | None) -> int | None:
    """A zone's seconds ahead of UTC, unless they are written out."""
    return seconds if seconds is not None or zone is None else round(_ZONES[zone] * UNITS["hours"][0])


@cache
def _parser() -> Any:
    from dateutil import parser

    class FixedCentury(parser.parserinfo):
        """dateutil's own century moves with today's date."""

        def convertyear(self, year: int, century_specified: bool = False) -> int:
            return _full_year(year)

    return parser.parser(FixedCentury())
