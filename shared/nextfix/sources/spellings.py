"""Dates and times as people and spreadsheets write them: 1 Mar 2026 8:00:02 PM, 01.03.26 20:00.

General date parsers guess where a date is ambiguous. This gives both readings instead.
"""

import re
from datetime import date
from functools import lru_cache
from math import nan
from typing import NamedTuple

_MAX_LENGTH = 80
_EPOCH = date(1970, 1, 1).toordinal()
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_COMPACT = re.compile(r"^(\d{4})(\d\d)(\d\d)[t_ ](\d\d):?(\d\d):?(\d\d)", re.ASCII)
_DOTTED_CLOCK = re.compile(r"(?<=[ t])(\d\d?)\.(\d\d)(?:\.(\d\d))?$", re.ASCII)
_CLOCK = re.compile(
    r"(?:^|[t_:]| at | - | )(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d|60)(?:[.,](?P<fraction>\d+))?)?(?: ?(?P<half>[ap])\.?m\.?)?"
    r"(?: ?(?P<utc>z|utc|gmt))?"
    r"(?: ?(?P<sign>[-+])(?P<zone_h>0?\d|1[0-4])(?::?(?P<zone_m>[0-5]\d))?"
    r"(?: utc| \(.*\)|\[.*\])?)?(?=,? |$)",
    re.ASCII,
)
_DATE = re.compile(
    r"[, ]*(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., 年]+"
    r"(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/., 月]+(\d{1,4})[., 日]*",
    re.ASCII,
)


class Written(NamedTuple):
    """Epoch milliseconds, or NaN. The two differ only where the date is ambiguous."""

    day_first_ms: float
    month_first_ms: float
    is_open: bool  # neither a month's name nor a leading year shows the order
    is_local: bool  # it has no offset


_UNREADABLE = Written(nan, nan, is_open=False, is_local=False)


def read_written(text: str, year_first: bool = False) -> Written:
    """`year_first` is for years of two digits: 26/03/01."""
    if len(text) > _MAX_LENGTH:
        return _UNREADABLE
    text = " ".join(text.lower().split())
    if not (clock := _CLOCK.search(text)):
        text = _COMPACT.sub(r"\1-\2-\3 \4:\5:\6", text)
        text = _DOTTED_CLOCK.sub(lambda dotted: dotted[0].replace(".", ":"), text)
        if not (clock := _CLOCK.search(text)):
            return _UNREADABLE
    day_first, month_first, is_open = _dates(
        text[: clock.start()] + text[clock.end() :], year_first
    )
    clock_ms = _clock_ms(clock)
    is_local = not (clock["utc"] or clock["sign"])
    return Written(day_first + clock_ms, month_first + clock_ms, is_open, is_local)


def _clock_ms(clock: re.Match[str]) -> float:
    """From the date's midnight in UTC."""
    hour = int(clock["hour"])
    if hour > (12 if clock["half"] else 23):
        return nan
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    minutes = hour * 60 + int(clock["minute"])
    if clock["sign"]:
        offset = int(clock["zone_h"]) * 60 + int(clock["zone_m"] or 0)
        minutes -= offset if clock["sign"] == "+" else -offset
    milliseconds = int((clock["fraction"] or "")[:3].ljust(3, "0"))
    return (minutes * 60 + int(clock["second"] or 0)) * 1000 + milliseconds


@lru_cache(maxsize=4096)
def _dates(text: str, year_first: bool) -> tuple[float, float, bool]:
    if not (parts := _DATE.fullmatch(text)):
        return nan, nan, False
    a, b, c = parts.groups()
    if a.isalpha():
        midnight = _midnight_ms(c, a, b)
    elif len(a) == 4 or (year_first and len(c) < 4):
        midnight = _midnight_ms(a, b, c)
    elif b.isalpha():
        midnight = _midnight_ms(c, b, a)
    else:
        return _midnight_ms(c, b, a), _midnight_ms(c, a, b), True
    return midnight, midnight, False


def _midnight_ms(year: str, month: str, day: str) -> float:
    numbers = [number for number, name in enumerate(_MONTHS, 1) if name.startswith(month)]
    century = 0 if len(year) != 2 else 2000 if year < "70" else 1900
    try:
        found = date(century + int(year), numbers[0] if numbers else int(month), int(day))
    except ValueError:
        return nan
    return (found.toordinal() - _EPOCH) * 86_400_000
