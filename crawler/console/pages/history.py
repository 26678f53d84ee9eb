"""What happened to items, from the site's log: an item's history with its charts, and a run's events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from crawler.changes import journal
from crawler.export.preview import item_name
from crawler.items import StoredItem, is_empty
from crawler.store import Store
from crawler.store.events import ALL_KINDS, Event, EventKind, Undo


@dataclass(frozen=True)
class Entry:
    """One event, without the values that it left alone."""

    seq: int
    time: int
    kind: str
    action: str
    key: str
    name: str
    changes: dict[str, tuple[Any, Any]]
    """By field, the old value and the new."""

    @property
    def cause(self) -> str:
        """A run, replay or accept."""
        return journal.kind_of(self.action)


def history_of(store: Store, site: str, key: str) -> list[Entry]:
    """Oldest first. What was undone is no part of it."""
    events = chain.from_iterable(store.scan_events(site, key=key, kinds=ALL_KINDS))
    return list(_entries(event for event in events if event.undo != Undo.DONE))


def events_of_run(store: Store, site: str, run_id: str, after: int, most: int) -> list[Entry]:
    return list(islice(_entries(chain.from_iterable(store.scan_events(site, action=run_id, after=after))), most))


def _entries(events: Iterator[Event]) -> Iterator[Entry]:
    for event in events:
        item = event.item or event.before
        values = item.values if item else {}
        changes = {name: (None, values[name]) for name in event.added if not is_empty(values[name])}
        changes |= {name: (event.old[name], values.get(name)) for name in event.history}
        kind = EventKind.CHANGED if event.kind == EventKind.NOTE else event.kind
        if kind != EventKind.CHANGED or (changes and not event.is_minor):
            name = item_name(values) or (item.url if item else "")
            yield Entry(event.seq, event.time, str(kind), event.action, event.item_key, name, changes)


@dataclass(frozen=True)
class Step:
    """A time for which a value held. `left`, `right` and `top` are shares of the plot."""

    time: int
    value: float
    left: float
    right: float
    top: float


@dataclass(frozen=True)
class ValueChart:
    field: str
    least: float
    most: float
    start_time: int
    end_time: int
    steps: list[Step]
    """There is none for a time in which the item was gone, or had no such number."""


def value_charts(item: StoredItem, history: Sequence[Entry]) -> list[ValueChart]:
    """One for each field that has had more than one number."""
    charts = []
    for field in item.values:
        moments = list(_values_over_time(item, field, history))
        numbers = {value for _, value in moments if _is_number(value)}
        if len(numbers) < 2:
            continue
        least = min(numbers)
        most = max(numbers)
        start = moments[0][0]
        end = max(item.update_time, moments[-1][0], start + 1)
        ends = [time for time, _ in moments[1:]] + [end]
        steps = [
            Step(time, value, _share(time, start, end), _share(until, start, end), _share(value, most, least))
            for (time, value), until in zip(moments, ends, strict=True)
            if _is_number(value)
        ]
        charts.append(ValueChart(field, least, most, start, end, steps))
    return charts


def _values_over_time(item: StoredItem, field: str, history: Sequence[Entry]) -> Iterator[tuple[int, Any]]:
    """Each holds until the next."""
    value = next((entry.changes[field][0] for entry in history if field in entry.changes), None)
    is_there = True
    yield item.create_time, value
    for entry in history:
        if entry.kind == EventKind.CHANGED and field not in entry.changes:
            continue
        if field in entry.changes:
            value = entry.changes[field][1]
        if entry.kind != EventKind.CHANGED:
            is_there = entry.kind in (EventKind.NEW, EventKind.BACK)
        yield entry.time, value if is_there else None


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _share(value: float, start: float, end: float) -> float:
    return (value - start) / (end - start)
