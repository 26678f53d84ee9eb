"""The time of day in a text, and its time zone."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from datetime import timezone as fixed_zone
from typing import NamedTuple
from zoneinfo import ZoneInfo

from crawler.errors import UnreadableError
from crawler.values import locales

_AM = r"a\.? ?m\b\.?|上午|午前|오전|凌晨|早上"
_PM = r"p\.? ?m\b\.?|下午|午後|오후|晚上"
TIME = re.compile(
    rf"(?:(?P<am_first>{_AM})(?<![m.]) ?|(?P<pm_first>{_PM})(?<![m.]) ?)?(?<![\d:+])(?P<hour>\d\d?)"
    r"(?:(?::|h|u| h |[时時点시] ?)(?P<minute>\d\d|\d(?=[分분]))(?:(?::|[分분] ?)(?P<second>\d\d?)(?:[.,]\d+)?)?(?!\d)"
    rf"|(?:\.(?P<dotted>\d\d))?(?= ?(?:{_AM}|{_PM}|uhr\b|uur\b))"
    r"|[时時点시](?![间間간])(?P<half> ?[半반])?)"
    rf"(?: ?(?P<am>{_AM})| ?(?P<pm>{_PM}))?"
    r"(?: ?(?:\(?(?:gmt|utc) ?)?(?P<sign>[-+−])(?P<offset>\d\d?:?\d\d|\d\d?)(?![\d:./-]))?",
    re.I,
)
_NOON = re.compile(r"(?<![\d:])(?:12(?:[:.]00)? ?(?:p\.?m\.? )?|\b)(?:noon|midday)\b", re.I)
_TIME_IN_WORDS = re.compile(
    r"(?i)night|morning|noon|evening|正午|中午|\b(?:midi|minuit|soir|mittags?|mitternacht|abends?|mediodía|medianoche"
    r"|mei[oa]-(?:dia|noite)|mezzogiorno|mezzanotte|полдень|полночь)\b"
)
_PART_OF_HOUR = re.compile(
    r"(?i)\b(?:half|halb|halv|quarter (?:to|of|after)|past|viertel|kwart|kvart|quart|cuarto|demie?|y media)\b"
    r"|\be me[zi]+a\b|一刻|三刻"
)
_BARE_PERIOD = re.compile(r"(?:(?<=\d)|(?<=:\d\d) (?!a \w))([ap])\b(?!\.? ?m\b)\.?", re.I)
_DOTTED_TIME = re.compile(r"(?<![\d.])(\d\d?)\.(\d\d)(?:\.(\d\d))?(?![\d.])")
_ZONE_NAME = re.compile(
    r"\b(?:[A-Z][a-z]+(?:/[A-Z][A-Za-z_]+)+|(?!S?AT\b)[A-Z]{1,4}T|(?i:utc|gmt|мск|[ecmp][sd]t|ces?t)|Z|MSK|MES?Z|WIB|WITA"
    r"|(?:[A-Z][a-z]+ )+[Tt]ime|Eastern|Central|Mountain|Pacific)\b"
)
_OFFSET_HOURS = {
    "Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2,
    "EET": 2, "SAST": 2, "EEST": 3, "MSK": 3, "МСК": 3, "WIB": 7, "HKT": 8, "SGT": 8, "AWST": 8, "JST": 9, "KST": 9,
    "ACST": 9.5, "AEST": 10, "ACDT": 10.5, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "EDT": -4, "EST": -5,
    "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "AKDT": -8, "AKST": -9, "HST": -10,
}  # fmt: skip
_UNCLEAR = "has no single clear time of day; narrow it with `regex`, or set `date_format`"
_US_ZONES = {"ET": "New_York", "CT": "Chicago", "MT": "Denver", "PT": "Los_Angeles"}


class ParsedTime(NamedTuple):
    moment: datetime
    """Naive where the text gives no offset."""
    zone: str = ""
    """The zone that the text names."""
    doubt: str = ""
    """Why only its day is certain."""
    precision: int = 0
    """In seconds, where it was counted from now."""
    is_named_day: bool = False
    """Whether it is `yesterday` or the like, whose date is exact."""


def with_time(day: datetime, rest: str, locale: str | None) -> ParsedTime:
    """The day at the time that the rest of its text gives, or at its start."""
    if not re.search(r"\w", rest):
        return ParsedTime(day)
    rest = re.sub(r"(?i)\btonight\b", "in the evening", _NOON.sub("12:00", rest))
    if locales.language(locale) in ("fr", "pt"):
        rest = re.sub(r"(?<![\d:])(\d\d?) ?h\b(?! \d)", r"\1:00", rest)
    rest = _BARE_PERIOD.sub(r" \1m", rest) if locales.language(locale) in (None, "en") else rest
    if locales.language(locale) == "de":
        rest = re.sub(r"\bam\b", "", rest)  # "on"
    time = TIME.search(rest) or TIME.search(
        rest := _DOTTED_TIME.sub(lambda m: ":".join(filter(None, m.groups())), rest)
    )
    if not time:
        return ParsedTime(day, doubt=_UNCLEAR if re.search(r"\d", rest) or _TIME_IN_WORDS.search(rest) else "")
    rest = f"{rest[: time.start()]} {rest[time.end() :]}"
    hour = _hour(time, rest, locale)
    minute = int(time["minute"] or time["dotted"] or (30 if time["half"] else 0))
    second = int(time["second"] or 0)
    offset = _offset(time) if time["offset"] else None
    # A letter that touches the time may say which half of the day it is in.
    has_more = (
        re.search(r"\d", rest) or re.match(r"(?i)[ap]\b", time.string[time.end() :]) or (time["offset"] and not offset)
    )
    is_spoken = not minute and _PART_OF_HOUR.search(rest)
    if has_more or is_spoken or hour is None or minute > 59 or second > 60 or hour * 60 + minute > 24 * 60:
        return ParsedTime(day, doubt=_UNCLEAR)
    moment = day.replace(tzinfo=offset) + timedelta(hours=hour, minutes=minute, seconds=min(second, 59))
    zone = "" if offset or not (name := _ZONE_NAME.search(rest)) else name[0]
    return ParsedTime(moment.replace(tzinfo=UTC)) if _OFFSET_HOURS.get(zone.upper()) == 0 else ParsedTime(moment, zone)


def _hour(time: re.Match[str], rest: str, locale: str | None) -> int | None:
    hour = int(time["hour"])
    if hour > 12:
        return hour
    if hour == 12 and (time["pm_first"] == "晚上" or "evening" in rest):  # midnight, of this day or the next
        return None
    period = "am" if time["am"] or time["am_first"] else "pm" if time["pm"] or time["pm_first"] else ""
    if not period and re.search(r"[^\W\d]", rest):
        periods = locales.day_periods(locale)
        named = [word for word in periods if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", rest.lower())]
        period = periods[max(named, key=len)] if named else ""
    if not period:
        return hour
    if period.startswith(("am", "morning")):
        return hour % 12
    return hour % 12 + 12 if period.startswith(("pm", "afternoon", "evening")) else None


def _offset(time: re.Match[str]) -> tzinfo | None:
    """None for what is rather the end of a span, as in `10:00-12:00`."""
    digits = time["offset"].replace(":", "")
    hours, minutes = divmod(int(digits), 100) if len(digits) > 2 else (int(digits), 0)
    is_span = time["sign"] == "-" and not time["second"] and not re.search(r"(?i)gmt|utc| -|-\d{4}", time[0])
    if is_span or hours > 14 or minutes > 59:
        return None
    return fixed_zone(timedelta(hours=hours, minutes=minutes) * (1 if time["sign"] == "+" else -1))


def in_utc(reading: ParsedTime, timezone: str) -> datetime:
    moment = reading.moment
    name = reading.zone
    if reading.doubt:
        raise UnreadableError(reading.doubt)
    if not moment.tzinfo:
        if timezone == "UTC" and not name:
            return moment.replace(tzinfo=UTC)
        moment = _in_named_zone(moment, name, timezone) if name else _in_zone(moment, ZoneInfo(timezone))
    try:
        return moment.astimezone(UTC)
    except OverflowError:
        raise UnreadableError("is not a date of the calendar") from None


def _in_zone(moment: datetime, zone: ZoneInfo) -> datetime:
    first, second = moment.replace(tzinfo=zone), moment.replace(tzinfo=zone, fold=1)
    # Where the clocks change at midnight, a bare day still starts with the first of the two.
    if first.utcoffset() != second.utcoffset() and (moment.hour or moment.minute):
        raise UnreadableError(f"falls in the hour that {zone.key} skips or repeats when its clocks change")
    return first


def _in_named_zone(moment: datetime, name: str, timezone: str) -> datetime:
    short = "".join(word[0] for word in name.split()).upper() if " " in name else name.upper()
    # CST and IST are several zones each; the site's own settles which.
    for fold in (0, 1):
        if (local := moment.replace(tzinfo=ZoneInfo(timezone), fold=fold)).tzname() == short:
            return local
    if short in _OFFSET_HOURS and (" " not in name or re.match("(?:Eastern|Mountain|Pacific) [SD]", name)):
        return moment.replace(tzinfo=fixed_zone(timedelta(hours=_OFFSET_HOURS[short])))
    if re.fullmatch(r"[ECMP]T|(?:Eastern|Central|Mountain|Pacific)(?: [Tt]ime)?", name):
        return _in_zone(moment, ZoneInfo(f"America/{_US_ZONES[name[0] + 'T']}"))
    try:
        return _in_zone(moment, ZoneInfo(name if "/" in name else ""))
    except UnreadableError:
        raise
    except (KeyError, ValueError, OSError):
        raise UnreadableError(f"is in the time zone '{name}', which is not clear; set `timezone`") from None
