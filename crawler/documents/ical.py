"""An iCalendar file as a list of its events, with a repeating event once for each of its dates."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import Any

import icalendar

from crawler.items import Values

DAYS_AHEAD = 366
"""A rule may never end, so its dates are listed this far."""
MAX_EVENTS = 100_000
_KINDS = ("VEVENT", "VTODO", "VJOURNAL")


def read_calendar(body: bytes) -> list[Values]:
    if b"END:VCALENDAR" not in body[-4096:].upper():
        raise ValueError("it is cut short")
    events = []
    for calendar in icalendar.Calendar.from_ical(body.decode("utf-8-sig", errors="replace").strip(), multiple=True):
        for event in _events(calendar):
            events.append({name.lower(): _value(value) for name, value in event.items()})
            if len(events) > MAX_EVENTS:
                raise ValueError(f"it has more than {MAX_EVENTS:,} events")
    return events


def _events(calendar: Any) -> Iterator[Any]:
    entries = [entry for entry in calendar.subcomponents if entry.name in _KINDS]
    repeating = {entry.get("UID") for entry in entries if "RRULE" in entry or "RDATE" in entry}
    series: dict[Any, list[Any]] = {}
    for entry in entries:
        if entry.get("UID") in repeating and "DTSTART" in entry:
            series.setdefault(entry.get("UID") or id(entry), []).append(entry)
        else:
            yield entry
    for parts in series.values():
        yield from _occurrences(parts)


def _occurrences(parts: list[Any]) -> list[Any]:
    """`parts` are a rule and the dates that were moved."""
    import recurring_ical_events

    if any(unit in str(part.get("RRULE")) for part in parts for unit in ("SECONDLY", "MINUTELY")):
        raise ValueError(f"the event {parts[0].get('UID')} repeats more often than hourly")
    calendar = icalendar.Calendar()
    for part in parts:
        calendar.add_component(part)
    first = min(_day(part["DTSTART"].dt) for part in parts)
    last = max(first, date.today()) + timedelta(days=DAYS_AHEAD)
    found: list[Any] = recurring_ical_events.of(calendar, components=_KINDS).between(first - timedelta(days=1), last)
    return sorted(found, key=lambda event: event["DTSTART"].dt.isoformat())


def _day(moment: date) -> date:
    return moment.date() if isinstance(moment, datetime) else moment


def _value(value: Any) -> Any:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, list):  # a property that is given several times
        return [one for inner in map(_value, value) for one in (inner if isinstance(inner, list) else [inner])]
    if isinstance(value, icalendar.vCategory):
        return [str(category) for category in value.cats]
    if isinstance(value, icalendar.vDDDTypes) and isinstance(value.dt, date):
        return value.dt.isoformat()
    written = value.to_ical()
    return written.decode(errors="replace") if isinstance(written, bytes) else written
