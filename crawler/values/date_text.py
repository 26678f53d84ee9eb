"""Dates as people write them: `3 April 2025`, `April 3rd, 2025`, `03.04.2025`, `2025年4月3日`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from crawler.errors import UnreadableError
from crawler.values import locales
from crawler.values.clock import ParsedTime, with_time

WORD = r"[^\W\d_](?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0980-\u0dff\u0e31-\u0e4e]|(?<=[ก-๙])\.(?=[ก-๙]))++"
_DAY = r"(?<![\d:])(?P<day>\d\d?)(?![\d:])(?:st|nd|rd|th|er|\.?[º°]|-?(?:го|е))?"
_MONTH = rf"(?<![^\W\d_ב])(?P<month>{WORD})"
_YEAR = r"(?<!\d)(?P<year>\d{4})(?![\d:])"
_GAP = r"[ .,/॰׳-]{0,3}"
_TIME_BETWEEN = r"(?P<time>[ ,@–-]{1,3}(?:(?:at|um|à) )?\d\d?(?:[:.]\d\d|(?= ?[ap]\.?m))(?: ?[ap]\.?m\.?| uhr)?,? )"
_SHAPES = [
    re.compile(shape, re.I)
    for shape in (
        rf"{_DAY}{_GAP}(?:(?:of|de) |d'|ב)?{_MONTH}{_GAP}(?:(?:of|del?|พ\.ศ\.|ค\.ศ\.) )?{_YEAR}",
        rf"{_MONTH}{_GAP}(?:the )?{_DAY}{_GAP}{_YEAR}",
        rf"{_YEAR}{_GAP}(?:m\. )?{_MONTH}{_GAP}{_DAY}",
        rf"{_YEAR}\. gada {_DAY}{_GAP}{_MONTH}",
        rf"{_YEAR} ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?)(?!\d)",
        rf"{_YEAR}(?P<mark>[-/.]) ?(?P<month>\d\d?)(?P=mark) ?(?P<day>\d\d?)(?!\d)(?:T(?=\d))?",
        rf"{_DAY} (?:tháng|thg) (?P<month>\d\d?),? (?:năm )?{_YEAR}",
        rf"{_MONTH} {_DAY}(?P<time> \d\d:\d\d:\d\d(?: [A-Z]{{3,4}}| [-+]\d{{4}})? ){_YEAR}",  # as C's asctime
        rf"{_MONTH}{_GAP}{_DAY}{_TIME_BETWEEN}{_YEAR}",  # a year that `format` added
        rf"{_DAY}{_GAP}{_MONTH}{_TIME_BETWEEN}{_YEAR}",
        rf"{_DAY}[-/ ]{_MONTH}(?:-|/|\.? '|\.? (?=\d\d$))(?P<year>\d\d)(?![\d:])",
        rf"{_MONTH}\.? {_DAY},? '(?P<year>\d\d)(?![\d:])",
    )
]
_DIGITS = re.compile(r"(?<![\d:])(?<!\d[-/.])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:]|[/.]\d)")
_TO = r"(?: ?[-–—~&+] ?| (?:to|and|until|through|bis|und|au|et|al?|y|e|tot|по) )"
_SPAN_START = re.compile(rf"(?<![\d:])\d\d?(?:\.|st|nd|rd|th)?(?:[./]\d\d?\.?| (?:de )?(?P<month>{WORD})\.?)?{_TO}$")
_SPAN_END = re.compile(r"[日일]? ?[-–~〜至] ?\d\d?[日일月월]|[-–~]\d\d?$")
_ORDERS = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}
_YEARS_AHEAD = 15
_BUDDHIST_ERA = 543
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "大正": 1911, "明治": 1867, "民國": 1911, "民国": 1911, "พ.ศ.": -543}
_ERAS |= {"R": 2018, "H": 1988, "S": 1925}
"""What each adds to its years."""
_ERA_YEAR = re.compile(r"(?P<era>令和|平成|昭和|大正|明治|民[國国]|พ\.ศ\.) ?(?P<year>元|\d{1,4})(?!\d)")
_JAPANESE_LETTER = re.compile(r"(?<![A-Za-z])(?P<era>[RHS])(?P<year>\d\d?)(?=[./年]\d)")
_OTHER_ERA = re.compile(r"\d{4} ?(?:B\.?C\.?E?|A\.?H|v\. ?Chr|av\. ?J|a\. ?C|هـ|H)\b|(?<![A-Za-z])[紀公西]元前")


def read_written(text: str, locale: str | None) -> ParsedTime | None:
    text = _with_gregorian_years(text, locale)
    found = next(_dates_in(text, locale), None)
    if not found:
        return None
    day, match = found
    before, after = text[: match.start()], text[match.end() :]
    rest = f"{before} {match.groupdict().get('time') or ''} {after}"
    if re.search(r"\d", rest):
        start = _SPAN_START.search(before)
        is_span = start and (not start["month"] or locales.month_number(start["month"].lower(), locale))
        if is_span or _SPAN_END.match(after) or any(other != day for other, _ in _dates_in(rest, locale, is_rest=True)):
            raise UnreadableError("holds several dates; pick one with `regex`")
    return with_time(day, rest, locale)


def _with_gregorian_years(text: str, locale: str | None) -> str:
    def counted_from_era(found: re.Match[str]) -> str:
        return f" {_ERAS[found['era']] + (1 if found['year'] == '元' else int(found['year']))}"

    if _OTHER_ERA.search(text):
        raise UnreadableError("seems not to be of the Gregorian calendar")
    text = _ERA_YEAR.sub(counted_from_era, text)
    return _JAPANESE_LETTER.sub(counted_from_era, text) if locales.language(locale) == "ja" else text


def _dates_in(text: str, locale: str | None, is_rest: bool = False) -> Iterator[tuple[datetime, re.Match[str]]]:
    for shape in _SHAPES:
        for match in shape.finditer(text):
            name = match["month"].replace("İ", "i").lower()
            if month := int(name) if name.isdigit() else locales.month_number(name, locale):
                yield datetime(_year(match["year"], locale), month, int(match["day"])), match
    if locales.language(locale) != "ja" and _JAPANESE_LETTER.search(text):
        raise UnreadableError("may be a year of a Japanese era; set `locale: ja`")
    for match in _DIGITS.finditer(text):
        if not (is_rest and match[2] == "." and len(match[4]) == 2):  # beside a date, 14.30.00 is a time
            yield _from_digits(match[1], match[3], match[4], locale), match


def _from_digits(first: str, second: str, last: str, locale: str | None) -> datetime:
    stated = locales.conventions(locale)[2]
    if len(last) == 2 and locales.language(locale) == "ja" and len(first) == 1:
        raise UnreadableError("may be a year of an era; set `date_format`")
    if stated in ("dmy", "mdy") or (stated == "ymd" and len(last) == 2):
        orders = [stated]
    else:
        orders = ["dmy", "mdy"] if len(last) == 4 or locales.language(locale) == "en" else list(_ORDERS)
    days = set()
    for order in orders:
        parts = dict(zip(order, (first, second, last), strict=True))
        year = _year(parts["y"], locale)
        with suppress(ValueError):
            days.add(datetime(year, int(parts["m"]), int(parts["d"])))
    if len(days) == 1:
        return days.pop()
    if days:
        readings = " or ".join(sorted(day.date().isoformat() for day in days))
        raise UnreadableError(f"could be {readings}; set `locale` (such as en-GB or en-US) or `date_format`")
    if len(orders) == 1:
        raise UnreadableError(f"is not {_ORDERS[stated]}, as {locale} writes it; set `locale` or `date_format`")
    raise UnreadableError("is not a date of the calendar")


def _year(digits: str, locale: str | None) -> int:
    year = int(digits)
    language = locales.language(locale)
    if len(digits) <= 2:
        this_year = datetime.now().year
        if language in ("th", "fa") or this_year % 100 + _YEARS_AHEAD < year < 69:
            raise UnreadableError("does not say its century; set `date_format`")
        return year + (1900 if year >= 69 else 2000)
    if language == "th" and year > 2400:
        return year - _BUDDHIST_ERA
    if year < (1600 if language in ("fa", "ar", "ps", "ur") else 1000) or 2400 < year < 9999:
        raise UnreadableError("seems not to be of the Gregorian calendar")
    return year
