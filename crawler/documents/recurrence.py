"""The dates of a calendar's repeating events."""

from collections import defaultdict
from datetime import MAXYEAR, UTC, date, datetime, time, timedelta, tzinfo
from itertools import chain, islice, takewhile
from typing import Any

import icalendar
import recurring_ical_events
import x_wr_timezone
from dateutil.rrule import rrulestr  # type: ignore[import-untyped,unused-ignore]

DAYS_AHEAD = 366
"""A rule may never end, so its dates are listed this far."""
MAX_EVENTS = 100_000
_CALENDAR_CYCLE_YEARS = 400


class TooManyEventsError(ValueError):
    pass


class Budget:
    """How many more events a file may give."""

    def __init__(self) -> None:
        self.left = MAX_EVENTS

    def spend(self, events: int) -> None:
        self.left -= events
        if self.left < 0:
            raise TooManyEventsError(f"it has more than the limit of {MAX_EVENTS:,} events")


def repeats(entry: Any) -> bool:
    return "RRULE" in entry or "RDATE" in entry


def series_among(entries: list[Any]) -> list[list[Any]]:
    """Each event among entries that share a UID, followed by its moved dates. Some feeds give all events one UID."""
    events = _latest_revisions([entry for entry in entries if "RECURRENCE-ID" not in entry])
    series = [[event] for event in events]
    repeating = [one for one in series if repeats(one[0])]
    by_title = {_title(one[0]): one for one in repeating}
    for moved in (entry for entry in entries if "RECURRENCE-ID" in entry):
        if repeating:
            by_title.get(_title(moved), repeating[0]).append(moved)
        else:
            series.append([moved])
    return series


def _latest_revisions(events: list[Any]) -> list[Any]:
    """One with a higher SEQUENCE replaces another with which it shares its title or its start."""
    latest: dict[str, int] = defaultdict(int)
    for event in events:
        for trait in _traits(event):
            latest[trait] = max(latest[trait], _sequence(event))
    current = [event for event in events if all(latest[trait] <= _sequence(event) for trait in _traits(event))]
    return list({event.to_ical(): event for event in current}.values())


def _traits(event: Any) -> tuple[str, str]:
    return _title(event), repr(event["DTSTART"])


def _title(entry: Any) -> str:
    return str(entry.get("SUMMARY"))


def _sequence(event: Any) -> int:
    number = event.get("SEQUENCE")
    return number if isinstance(number, int) else 0


def occurrences(series: list[Any], zone: tzinfo | None, budget: Budget) -> list[Any]:
    """An event for each date. `zone` is the calendar's, in which a time in UTC keeps its hour as the clocks change."""
    first = min(_naive(part["DTSTART"].dt) for part in series).date()
    last = max(first, date.today()) + timedelta(days=DAYS_AHEAD)
    calendar = icalendar.Calendar()
    for part in series:
        rules = part.get("RRULE", [])
        for rule in rules if isinstance(rules, list) else [rules]:
            _include_last_day(rule, part["DTSTART"].dt)
            budget.spend(_count_dates(rule, _naive(part["DTSTART"].dt), _naive(last), budget.left + 1))
        calendar.add_component(part)
    if zone:
        calendar = x_wr_timezone.to_standard(calendar, zone)
    query = recurring_ical_events.of(calendar, components=[series[0].name])
    found = query.between(first - timedelta(days=1), last)
    return sorted(found, key=lambda event: event["DTSTART"].dt.isoformat())


def _include_last_day(rule: Any, start: date) -> None:
    """Many feeds end a timed event's rule with a bare day. The library takes that for the midnight that begins it."""
    ends = rule.get("UNTIL", []) if isinstance(rule, icalendar.vRecur) else []
    if ends and isinstance(start, datetime) and not isinstance(ends[0], datetime) and ends[0].year < MAXYEAR:
        end = datetime.combine(ends[0], time(23, 59, 59), start.tzinfo)
        rule["UNTIL"] = [end.astimezone(UTC) if end.tzinfo else end]


def _count_dates(rule: Any, start: datetime, last: datetime, most: int) -> int:
    """Counts up to `most`, before the library lists them all. Raises ValueError for a rule that gives no date."""
    if not isinstance(rule, icalendar.vRecur):
        raise ValueError(f"'{rule}' is no rule")
    if rule.get("INTERVAL", [1])[0] < 1:
        raise ValueError("its rule never moves on")
    end = min([last, *map(_naive, rule.get("UNTIL", []))])
    endless = icalendar.vRecur({name: part for name, part in rule.items() if name not in ("UNTIL", "COUNT")})
    # dateutil seeks a rule's next date up to the year 9999. Weekdays repeat in a cycle, so this begins in the last one.
    years = max(0, MAXYEAR - 100 - last.year) // _CALENDAR_CYCLE_YEARS * _CALENDAR_CYCLE_YEARS
    dates = iter(rrulestr(endless.to_ical().decode(), dtstart=start.replace(year=start.year + years)))
    if (first := next(dates, None)) is None:
        raise ValueError("no day fits its rule")
    end = end.replace(year=end.year + years)
    most = min([most, *(count for count in rule.get("COUNT", []) if count >= 0)])
    return sum(1 for _ in islice(takewhile(end.__ge__, chain([first], dates)), most))


def _naive(moment: date) -> datetime:
    return moment.replace(tzinfo=None) if isinstance(moment, datetime) else datetime.combine(moment, time())
