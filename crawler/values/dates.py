"""The types `date` and `datetime`. A text that is incomplete, or could mean two moments, is refused."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from crawler.errors import UnreadableError
from crawler.values import locales
from crawler.values.clock import ParsedTime, in_utc
from crawler.values.date_text import WORD, read_written
from crawler.values.relative_dates import DAY_SECONDS, read_relative
from crawler.values.relative_time import RelativeTime

MAX_LENGTH = 200
_ISO = re.compile(
    # Other years may be of another calendar, and "10:00-12:00" after a space is a span.
    r"(?:19|20)\d\d-\d\d-\d\d(?:(?:T| (?!\d\d:\d\d-))(?!24)\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?",
    re.A,
)
_WITH_ZONE_NAME = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\[(.+)\]")
_COMPACT = re.compile(r"((?:19|20)\d{6})(?:T?(\d{4}(?:\d\d)?(?:Z|[+-]\d{4})?))?")
_TIMESTAMP = re.compile(r"(\d{9,10})(?:\.\d+)?|(\d{9,10})(?:\d{3})|(\d{10})(?:\d{6}|\d{9})")
_DOT_NET = re.compile(r"/Date\((-?\d{1,13})(?:[+-]\d{4})?\)/")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_date(value: Any, locale: str | None, *, timezone: str = "UTC", date_format: str | None = None) -> str:
    """The day as it is written. A moment in UTC, as machines give them, is moved to the site's time zone first."""
    reading = _read(value, locale, timezone, date_format)
    moment = reading.moment
    if moment.tzinfo is UTC and timezone != "UTC":
        with suppress(OverflowError):
            moment = moment.astimezone(ZoneInfo(timezone))
    day = moment.date().isoformat()
    if not reading.precision or reading.is_named_day:
        return day
    return RelativeTime(day, reading.precision + DAY_SECONDS)  # any doubt may cross midnight


def to_datetime(value: Any, locale: str | None, *, timezone: str = "UTC", date_format: str | None = None) -> str:
    reading = _read(value, locale, timezone, date_format)
    moment = in_utc(reading, timezone).isoformat(timespec="seconds")
    return RelativeTime(moment, reading.precision) if reading.precision else moment


def _read(value: Any, locale: str | None, timezone: str, date_format: str | None) -> ParsedTime:
    if type(value) in (int, float) and abs(value) < 1e20:
        value = str(int(value))
    if not isinstance(value, str):
        raise UnreadableError("is not a date")
    if len(value) > MAX_LENGTH:
        raise UnreadableError("is too long for a date; narrow it with `regex`")
    try:
        if not date_format and _ISO.fullmatch(value):
            return ParsedTime(datetime.fromisoformat(value))
        text = locales.plain(value)
        reading = _read_absolute(text, locale, date_format) or read_relative(text, locale, timezone)
    except UnreadableError:
        raise
    except (ValueError, OverflowError):
        raise UnreadableError("is not a date of the calendar") from None
    if reading:
        return reading
    if date_format:
        raise UnreadableError(f"does not fit the `date_format` {date_format}")
    raise UnreadableError("is not a date with a day, month and year; if it is one, set `locale` or `date_format`")


@lru_cache(maxsize=4096)
def _read_absolute(text: str, locale: str | None, date_format: str | None) -> ParsedTime | None:
    if date_format and date_format != "%s":
        return _read_formatted(text, locale, locales.plain(date_format))
    if date_format and re.fullmatch(r"-?\d{1,11}", text):
        return ParsedTime(_EPOCH + timedelta(seconds=int(text)))
    if zoned := _WITH_ZONE_NAME.fullmatch(text):
        doubt = f"is in the zone '{zoned[2]}', which its calendar does not define; remove the name with `process`"
        return ParsedTime(datetime.fromisoformat(zoned[1]), doubt=doubt)
    if compact := _COMPACT.fullmatch(text):
        return ParsedTime(datetime.fromisoformat("T".join(filter(None, compact.groups()))))
    if timestamp := _TIMESTAMP.fullmatch(text):
        return ParsedTime(_EPOCH + timedelta(seconds=int(timestamp[timestamp.lastindex or 1])))
    if dot_net := _DOT_NET.fullmatch(text):
        return ParsedTime(_EPOCH + timedelta(milliseconds=int(dot_net[1])))
    return read_written(text, locale)


def _read_formatted(text: str, locale: str | None, date_format: str) -> ParsedTime | None:
    if not re.search("%[YyGcx]", date_format):
        raise UnreadableError("has no year in its `date_format`; add one with `format`")
    reading = _find_formatted(text, date_format)
    if not reading and re.search("%[bB]", date_format):
        # strptime knows only English names.
        def as_digits(word: re.Match[str]) -> str:
            month = locales.month_number(word[0].lower(), locale)
            return f"<{month}>" if month else word[0]

        reading = _find_formatted(re.sub(WORD, as_digits, text), re.sub("%[bB]", "<%m>", date_format))
    return reading


def _find_formatted(text: str, date_format: str) -> ParsedTime | None:
    """The one run of words that fits the format, so that a label before or after it does no harm."""
    words = text.split()
    length = len(date_format.split())
    runs = [(start, start + length) for start in range(len(words) - length + 1)]
    readings = set()
    for start, end in dict.fromkeys([(0, len(words)), *runs]):
        with suppress(ValueError, re.error):
            moment = datetime.strptime(" ".join(words[start:end]), date_format)
            if "%Z" in date_format and not moment.tzinfo:  # strptime accepts UTC and GMT, and then forgets them
                moment = moment.replace(tzinfo=UTC)
            has_more = re.search(r"\d|\b(?:[AP]M|[ap]m|[A-Z]{1,3}T|UTC)\b", " ".join(words[:start] + words[end:]))
            readings.add(ParsedTime(moment, doubt="has more of a time than its `date_format`" if has_more else ""))
    if len({reading.moment for reading in readings}) > 1:
        raise UnreadableError("holds several dates; pick one with `regex`")
    return min(readings, default=None)
