"""The ways in which a prompt spells the present moment."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

# Not from `calendar`, whose names follow the locale.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_ZONE = r"(?:Z\b| ?[+-]\d\d:?\d\d| (?:UTC|GMT|[A-Z]{1,3}[SD]T|[CEW]ET)\b)"
TIME = rf"(?<![\d:])(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-6]\d(?:\.\d+)?)?(?!\d)(?: ?[AaPp][Mm]\b)?{_ZONE}?"
CUE = re.compile(
    r"(<date>|\b(today|now|current(ly)?|date|time|timestamp|year|it is|it's|as of)\b|今|当前|现在|現在|日期|时间)"
    r"[^.。\d]{0,30}$",
    re.IGNORECASE,
)
"""What must come shortly before a bare time, weekday, month or year for it to count as a reading of the clock."""


class Clock:
    """Regular expressions for today. The days on either side count too, for other time zones and for midnight."""

    def __init__(self, now: datetime) -> None:
        self._days = [now + timedelta(days=offset) for offset in (-1, 0, 1)]

    @property
    def date(self) -> str:
        spellings = (f"(?:{_weekday(day)},? )?{spelling}" for day in self._days for spelling in _dates(day))
        return rf"(?<!\d)(?:{'|'.join(spellings)})(?!\d)"

    @property
    def part_of_date(self) -> str:
        spellings = sorted((spelling for day in self._days for spelling in _parts_of_date(day)), key=len, reverse=True)
        # What goes on as some other date is no reading.
        return rf"(?<![\dA-Za-z])(?>{'|'.join(spellings)})(?![\dA-Za-z]|[./年-]\d|,? \d{{4}})"

    def is_recent(self, unix_time: str) -> bool:
        """`unix_time` is in seconds or any finer unit."""
        return self._days[0].timestamp() <= int(unix_time[:10]) <= self._days[-1].timestamp()


def _dates(day: datetime) -> Iterator[str]:
    year, month, number = day.year, f"0?{day.month}", f"0?{day.day}"
    ordinal = f"{number}(?:st|nd|rd|th)?"
    yield rf"{year}[-/._]{month}[-/._]{number}"
    yield rf"(?:{month}[-/.]{number}|{number}[-/.]{month})[-/.](?:{year}|{day:%y})"
    yield rf"{day:%Y%m%d}(?:[-_T]?\d{{6}})?"
    yield rf"{_month(day)} +{ordinal},?(?: \d\d:\d\d:\d\d)? {year}"
    yield rf"{ordinal}(?: of)?[ -]{_month(day)},?[ -]{year}"
    yield rf"{year} ?[年년] ?{month} ?[月월] ?{number} ?[日일](?: ?星期.)?"


def _parts_of_date(day: datetime) -> Iterator[str]:
    ordinal = rf"0?{day.day}(?!\d)(?:st|nd|rd|th)?"
    yield rf"(?:{_weekday(day)},? )?(?:{_month(day)} {ordinal}|{ordinal} {_month(day)})"
    yield rf"{_month(day)},? {day.year}|{day.year}(?:-{day:%m}|年0?{day.month}月)"
    yield _weekday(day)
    yield str(day.year)


def _month(day: datetime) -> str:
    return _name(_MONTHS[day.month - 1])


def _weekday(day: datetime) -> str:
    return _name(_WEEKDAYS[day.weekday()])


def _name(word: str) -> str:
    return f"(?:{word}|{word[:3]})"
