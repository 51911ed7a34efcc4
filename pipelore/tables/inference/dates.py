"""Dates as people write them, with or without a time of day and a time zone."""

import re
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelore.tables.inference.numbers import read_clock, read_numerals
from pipelore.tables.inference.spelling import as_floats, matches

DATE_DTYPE = np.dtype("datetime64[us]")

_MOMENT = (
    r"(?i)^(?P<day>.{4,40}?)(?:(?:T|,? +|,? at )(?P<time>\d{1,2}:[\d:.]+(?:\p{Zs}?[ap]\.?m\.?)?)"
    r" ?(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?$"
)
# Not `calendar.month_name`, which follows the locale of the process.
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTHS = {
    **{name[:end]: n for n, name in enumerate(_MONTH_NAMES, start=1) for end in (3, 4, None)},
    "q1": 1,
    "q2": 4,
    "q3": 7,
    "q4": 10,
}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_DAY, _MONTH, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<m>\d\d?)", r"(?P<y>[1-9]\d{3})"
_NAME, _ANY_YEAR = r"(?P<m>[a-z]{3,9})", r"(?P<y>[1-9]\d{3}|\d\d)"
_BREAK = r"(?:[-/ ]|[.,] ?)"
_IN_ANY_ORDER = (
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
    r"(?P<y>0\d{3})-(?P<m>\d\d)-(?P<d>\d\d)",  # databases write 0001-01-01 for "ever since"
    rf"{_YEAR}(?P<m>\d\d)(?P<d>\d\d)",
    rf"{_YEAR}{_BREAK}{_NAME}{_BREAK}{_DAY}",
    rf"{_DAY}{_BREAK}?{_NAME}{_BREAK}?{_ANY_YEAR}",
    rf"{_NAME}{_BREAK}{_DAY}{_BREAK}{_ANY_YEAR}",
    rf"{_NAME}{_BREAK}{_YEAR}",
    rf"{_NAME}-(?P<y>\d\d)",  # how spreadsheets show a month; they show a day as 21-Jan
    rf"{_MONTH}/{_YEAR}",
    rf"{_YEAR}[-/](?P<m>\d\d)",
    rf"{_YEAR}[- ]?(?P<m>q[1-4])",
    rf"(?P<m>q[1-4])[- ]{_YEAR}",
    _YEAR,
)
_NOT_A_VERSION = r"(?!(?:\d\.\d+|\d+\.\d)\.\d\d$)"
_SHAPES = {
    order: [re.compile(shape) for shape in (*_IN_ANY_ORDER, _NOT_A_VERSION + ordered)]
    for order, ordered in {
        "dmy": rf"{_DAY}[-/.] ?{_MONTH}[-/.] ?{_ANY_YEAR}",
        "mdy": rf"{_MONTH}[-/.] ?{_DAY}[-/.] ?{_ANY_YEAR}",
        "ymd": rf"{_ANY_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
    }.items()
}
_FIRST_TWO_DIGIT_YEAR = 1969  # as in POSIX
_SERIAL_ZERO = np.datetime64("1899-12-30", "us")  # the day from which spreadsheets count
_SERIALS_END = 2_958_466  # the year 10000


def read_dates(text: pa.Array, order: str) -> np.ndarray:
    """Each cell's moment, in UTC if it names a zone, or NaT if it is no date in `order`."""
    if order == "serial":
        return _read_serials(text)
    day, time, sign, *zone = pc.extract_regex(text, _MOMENT).flatten()
    # A million moments fall on a few thousand days, so only those are read one by one.
    days = day.fill_null("").dictionary_encode()
    calendar = np.array([_read_day(d, order) for d in days.dictionary.to_pylist()], DATE_DTYPE)
    zone_hours, zone_minutes = (as_floats(pc.utf8_lpad(part, 1, "0")) for part in zone)
    ahead = np.where(matches(sign, "-"), -1, 1) * (zone_hours + zone_minutes / 60)
    hours = np.where(matches(time, ""), 0, read_clock(time))
    hours = np.where(hours > 24, np.nan, hours) - ahead
    return calendar[days.indices.to_numpy()] + np.round(hours * 3.6e9).astype("timedelta64[us]")


def _read_serials(text: pa.Array) -> np.ndarray:
    days = read_numerals(text, "point")
    seconds = np.round(np.where((days > 0) & (days < _SERIALS_END), days, np.nan) * 86_400)
    moments = _SERIAL_ZERO + seconds.astype("timedelta64[s]")
    return np.where(np.isnan(seconds), read_dates(text, "ymd"), moments)


def _read_day(text: str, order: str) -> date | None:
    text = _WEEKDAY.sub("", text.lower())
    found = next(filter(None, (shape.fullmatch(text) for shape in _SHAPES[order])), None)
    if found is None:
        return None
    parts = {"m": "1", "d": "1", **found.groupdict()}
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year = _FIRST_TWO_DIGIT_YEAR + (year - _FIRST_TWO_DIGIT_YEAR) % 100
    try:
        return date(year, _MONTHS.get(parts["m"]) or int(parts["m"]), int(parts["d"]))
    except ValueError:
        return None
