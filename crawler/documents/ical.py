"""An iCalendar file as a list of its events. Each part is parsed by itself, so that a faulty one costs no other."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, tzinfo
from typing import Any

import icalendar
from icalendar.timezone import tzp

from crawler.documents import recurrence
from crawler.documents.json_text import Incomplete
from crawler.items import Values

_CALENDAR_END = re.compile(r"^END:VCALENDAR", re.I | re.M)
_KINDS = "VEVENT|VTODO|VJOURNAL"
_ENTRY = re.compile(
    rf"^BEGIN:({_KINDS})\b(.*?)(?=^END:\1\b|^(?:END:\w+\s*)?(?:BEGIN:(?:{_KINDS})\b|\Z))", re.I | re.M | re.S
)
"""Where its END is missing or misspelt, it reaches to the next."""
_ZONE = re.compile(r"^BEGIN:VTIMEZONE\b(.*?)(?:^END:VTIMEZONE|\Z)", re.I | re.M | re.S)
_ZONE_NAME = re.compile(r"^(?=TZID[:;])", re.I | re.M)
_CALENDAR_ZONE = re.compile(r"^X-WR-TIMEZONE[^:\n]*:(.+)", re.I | re.M)
_EMPTY_RULE = re.compile(r"^RRULE: *\n", re.I | re.M)
_PROPERTY = re.compile(r"^([\w-]+)[^:\n]*:(.*)", re.M)
_TIMES = ("dtstart", "dtend", "due")


def read_calendar(body: bytes) -> list[Values]:
    """A repeating event is listed once for each of its dates."""
    if b"END:VCALENDAR" not in body[-4096:].upper():
        raise ValueError("it is cut short")
    text = re.sub(r"\r+\n?", "\n", body.decode("utf-8-sig", errors="replace"))
    text = _EMPTY_RULE.sub("", text)
    budget = recurrence.Budget()
    return [event for calendar in _CALENDAR_END.split(text) for event in _events(calendar, budget)]


def _events(calendar: str, budget: recurrence.Budget) -> Iterator[Values]:
    _define_zones(calendar)
    zone = _calendar_zone(calendar)
    entries: list[Any] = []
    for kind, lines in _ENTRY.findall(calendar):
        try:
            entries.append(icalendar.Component.from_ical(f"BEGIN:{kind}{lines}END:{kind}\n".encode()))
        except ValueError as error:
            yield _undated({name.lower(): value for name, value in _PROPERTY.findall(lines)}, error)

    repeating = {entry.get("UID") for entry in entries if recurrence.repeats(entry)}
    by_uid = defaultdict(list)
    for entry in entries:
        if entry.get("UID") in repeating and "DTSTART" in entry:
            by_uid[entry.get("UID")].append(entry)
        else:
            budget.spend(1)
            yield _values(entry, zone or "")
    for sharing in by_uid.values():
        for series in recurrence.series_among(sharing):
            yield from _dates_of(series, zone, budget)


def _dates_of(series: list[Any], zone: tzinfo | None, budget: recurrence.Budget) -> list[Values]:
    unknown_zone = _unknown_zone(series[0]["DTSTART"])
    try:
        found = recurrence.occurrences(series, None if unknown_zone else zone, budget)
    except (recurrence.TooManyEventsError, MemoryError):
        raise
    except Exception as error:  # the libraries raise all kinds on faulty dates
        return [_undated(_values(series[0], ""), error)]
    return [_values(event, unknown_zone or zone or "") for event in found]


def _undated(values: Values, error: Exception) -> Values:
    """A field that asks for its time gets none, and reports why."""
    known = {name: value for name, value in values.items() if name not in _TIMES}
    return Incomplete(known, f"is missing from the event {values.get('uid')}, which is faulty: {str(error)[:100]}")


def _define_zones(calendar: str) -> None:
    """Makes its own zones known to icalendar, which keeps them for the whole process, in place of the last one's."""
    tzp.use(tzp.name)
    for block in _ZONE.findall(calendar):
        for zone in _ZONE_NAME.split(block)[1:]:  # a common plug-in writes several into one block
            with suppress(ValueError, KeyError, AssertionError):
                icalendar.Timezone.from_ical(f"BEGIN:VTIMEZONE\n{zone}END:VTIMEZONE\n".encode())


def _calendar_zone(calendar: str) -> tzinfo | None:
    named = _CALENDAR_ZONE.search(calendar)
    return tzp.timezone(named[1].strip()) if named else None


def _unknown_zone(value: Any) -> str:
    """The zone that a time names, if icalendar does not know it and so has left it out."""
    moment = _moment(value)
    is_naive = isinstance(moment, datetime) and moment.tzinfo is None
    return str(value.params.get("TZID", "")) if is_naive else ""


def _moment(value: Any) -> Any:
    return value.dt if isinstance(value, icalendar.vDDDTypes) else None


def _values(entry: Any, zone: tzinfo | str) -> Values:
    """`zone` is that of times without one, or its name if it is not known."""
    return {name.lower(): _value(value, zone) for name, value in entry.items()}


def _value(value: Any, zone: tzinfo | str) -> Any:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, list):  # a property that is given several times
        values = [_value(inner, zone) for inner in value]
        return [one for inner in values for one in (inner if isinstance(inner, list) else [inner])]
    if isinstance(value, icalendar.vCategory):
        return [str(category) for category in value.cats]
    if isinstance(moment := _moment(value), date):
        return _iso(moment, _unknown_zone(value) or zone)
    written = value.to_ical()
    return written.decode(errors="replace") if isinstance(written, bytes) else written


def _iso(moment: date, zone: tzinfo | str) -> str:
    if not isinstance(moment, datetime) or moment.tzinfo or not zone:
        return moment.isoformat()
    if isinstance(zone, str):
        return f"{moment.isoformat()}[{zone}]"
    return moment.replace(tzinfo=zone).isoformat()
