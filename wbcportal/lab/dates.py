"""Dates and times, as people and their spreadsheets write them."""

import re
import unicodedata
from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError

from wbcportal.lab.models import DateOrder

OLDEST = 110  # years; within this, a two-digit year of birth may fit two centuries
SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
# How the months begin in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    "jan ene gen|feb fev|mar maa mae mrt mrz|apr avr abr|may mai mag mei|jun juin giu|"
    "jul juil lug|aug aou ago|sep set|oct okt ott out|nov|dec dez dic"
)
_DASHES = str.maketrans("‐‑‒–—−", "------")
_NAME = r"(?P<name>[a-z]{3,10})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_YEAR = r"'?(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|[ ,]+(?:at )?|(?<=\d{8}))(?P<hour>\d\d?)(?:[:.h]?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:[.,]\d+)?)?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?|h|hrs|uhr)? ?(?P<utc>z|utc|gmt)?(?:(?P<east>[+-]\d\d?):?(?P<more>[0-5]\d)?)?)?"
)
_EITHER_WAY = r"(?P<one>\d\d?)(?P<mark>[/.-]) ?(?P<two>\d\d?)(?P=mark) ?(?P<year>\d{4}|(?<!-)\d\d)"
_SPELLINGS = [
    re.compile(r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?" + day + _TIME, re.ASCII)
    for day in (
        r"(?P<year>\d{4})[/.年-] ?(?P<month>\d\d?)[/.月-] ?(?P<day>\d\d?)日?",
        _EITHER_WAY,
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_DAY}[ /-]?(?:de |of )?{_NAME}[ ,/-]*(?:de )?{_YEAR}",
        rf"{_NAME}[ /-]?{_DAY}[ ,/-]+{_YEAR}",
        rf"(?P<year>\d{{4}})[ /-]{_NAME}[ /-]{_DAY}",
        r"(?P<serial>\d{5}(?:[.,]\d+)?)",
    )
]


class Written:
    """A date, perhaps with a time. One such as 03/04/2026 can be read only with the `order` of day and month."""

    def __init__(self, typed: str) -> None:
        plain = unicodedata.normalize("NFKD", typed.casefold().translate(_DASHES))
        plain = " ".join(re.sub("[\u0300-\u036f]", "", plain).split())
        found = next(filter(None, (spelling.fullmatch(plain) for spelling in _SPELLINGS)), None)
        self.typed, self.parts = typed, found.groupdict() if found else {}

    @property
    def orders(self) -> list[DateOrder]:
        """Those in which it can be read, if the order matters."""
        if "one" not in self.parts or (one := int(self.parts["one"])) == (two := int(self.parts["two"])):
            return []
        return [order for order, month in [(DateOrder.DAY_FIRST, two), (DateOrder.MONTH_FIRST, one)] if month <= 12]

    @property
    def has_time(self) -> bool:
        return bool(self.parts.get("hour")) or not self.parts.get("serial", "0").isdecimal()

    def birthday(self, order: str, today: date) -> date:
        born = self._read(order, today).date()
        if len(self.parts.get("year", "")) == 2 and today.year - born.year + 100 <= OLDEST:
            raise ValidationError(f"“{self.typed}” could be in {born.year - 100} or {born.year}. Give the whole year.")
        return born

    def moment(self, order: str, today: date, zone: ZoneInfo) -> datetime:
        """Without an offset of its own, it is in `zone`."""
        if (read := self._read(order, today)).tzinfo:
            return read
        if zone.utcoffset(read) != zone.utcoffset(read.replace(fold=1)):
            raise ValidationError(f"The clocks changed at “{self.typed}”. Add its offset from UTC, such as +01:00.")
        return read.replace(tzinfo=zone)

    def _read(self, order: str, today: date) -> datetime:
        if not self.parts:
            raise ValidationError(f"“{self.typed}” is not a date such as 2026-11-23 or 23 Nov 2026 08:05.")
        try:
            if serial := self.parts.get("serial"):
                start = SPREADSHEET_EPOCH + timedelta(seconds=round(86400 * float(serial.replace(",", "."))))
                return datetime.combine(start, self._time()) if self.parts["hour"] else start
            return datetime.combine(self._date(order, today), self._time())
        except ValueError:
            how = {"dmy": ", with the day first", "mdy": ", with the month first"}[order] if self.orders else ""
            raise ValidationError(f"There is no such date or time as “{self.typed}”{how}.") from None

    def _date(self, order: str, today: date) -> date:
        parts = self.parts
        if "one" in parts:
            day, month = (int(parts[name]) for name in (("two", "one") if order == "mdy" else ("one", "two")))
        else:
            day, month = int(parts["day"]), int(parts.get("month") or _month(parts["name"]))
        year = int(parts["year"])
        if len(parts["year"]) == 2:
            year = today.year - (today.year - year) % 100
        elif not 1000 < year < 9000:  # near the calendar's ends, a change of zone overflows
            raise ValueError
        return date(year, month, day)

    def _time(self) -> time:
        parts, zone = self.parts, UTC if self.parts["utc"] else None
        hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
        if parts["half"] == "a" and hour > 12:
            raise ValueError
        if parts["half"] and hour <= 12:
            hour = hour % 12 + 12 * (parts["half"] == "p")
        if east := parts["east"]:
            zone = timezone(timedelta(hours=int(east), minutes=int(east[0] + (parts["more"] or "0"))))
        return time(hour, minute, second, tzinfo=zone)


def _month(name: str) -> int:
    return next((n for n, starts in enumerate(_MONTHS.split("|"), 1) if name.startswith(tuple(starts.split()))), 0)
