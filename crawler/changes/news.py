"""What a stretch of a site's log made new, changed and gone. Held and doubted data is never among it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

import msgspec

from crawler.changes import journal
from crawler.changes.compare import is_news
from crawler.items import Record, StoredItem, Values
from crawler.runs.messages import delete_message, waiting_messages
from crawler.runs.records import Run
from crawler.store import Store
from crawler.store.codec import from_values
from crawler.store.events import Event, EventKind

ANNOUNCED = "announced"


@dataclass(frozen=True)
class News:
    kind: Literal["new", "changed", "gone"]
    item: StoredItem
    old: Values = field(default_factory=dict)
    """The earlier values of the fields that changed."""
    is_back: bool = False
    """Whether a new item is one that had gone."""


class Announced(Record):
    """How far a site's log has been announced."""

    seq: int
    withdrawn: dict[str, int] = msgspec.field(default_factory=dict)
    """For each rule whose message was withdrawn, where that message began."""

    @staticmethod
    def load(store: Store, site: str) -> "Announced | None":
        return next((from_values(record, Announced) for record in store.records(ANNOUNCED, site, ANNOUNCED)), None)

    def save(self, store: Store, site: str) -> None:
        store.put_record(ANNOUNCED, site, ANNOUNCED, self)


def withdraw_news(store: Store, site: str, first_seq: int) -> None:
    """Drops the waiting messages that tell of that event or later ones. What still holds of them is told anew."""
    if announced := Announced.load(store, site):
        for message in waiting_messages(store, site):
            if message.last_seq >= first_seq:
                start = announced.withdrawn.get(message.rule, message.after_seq)
                announced.withdrawn[message.rule] = min(start, message.after_seq)
                announced.save(store, site)
                delete_message(store, message)


def found_by(store: Store, run: Run) -> Iterator[list[StoredItem]]:
    return store.scan_items(run.site, seen_by=(run.scope_id, run.id))


def fate(item: StoredItem, run: Run) -> str:
    """What a run that found the item counts it as."""
    if item.tracking.created_in == run.id:
        return "new"
    return "changed" if item.tracking.changed_in == run.id else "unchanged"


@dataclass(slots=True)
class _Earlier:
    """An item as it was before the stretch."""

    state: Literal["absent", "live", "gone"]
    old: Values = field(default_factory=dict)
    last_seq: int = 0


def news_between(store: Store, site: str, after: int, last_seq: int) -> Iterator[News]:
    """The net effect of those events: a change that was undone is none, and nor is a new key or a replay."""
    earlier: dict[str, _Earlier] = {}
    for event in chain.from_iterable(store.scan_events(site, after=after, before=last_seq + 1)):
        if not event.is_minor or event.key in earlier:
            _follow(earlier, event)
    for event in chain.from_iterable(store.scan_events(site, after=after, before=last_seq + 1) if earlier else ()):
        was = earlier.get(event.key)
        if was and was.last_seq == event.seq and event.item and event.kind != EventKind.REMOVED:
            yield from _news(was, event.item)


def _follow(earlier: dict[str, _Earlier], event: Event) -> None:
    is_replay = journal.kind_of(event.action) == "replay"
    if event.moved_from:
        earlier[event.key] = earlier.pop(event.moved_from[-1], _Earlier(_state_before(event)))
    elif event.kind == EventKind.NEW:
        earlier[event.key] = _Earlier(_state(event.item) if is_replay else "absent")
    elif event.key not in earlier:
        earlier[event.key] = _Earlier(_state_before(event))
    was = earlier[event.key]
    was.last_seq = event.seq
    for name in () if is_replay else event.history:
        was.old.setdefault(name, event.old[name])


def _state_before(event: Event) -> Literal["live", "gone"]:
    if event.kind in (EventKind.GONE, EventKind.BACK):
        return "live" if event.kind == EventKind.GONE else "gone"
    return _state(event.before or event.item)


def _state(item: StoredItem | None) -> Literal["live", "gone"]:
    return "live" if item and item.gone_time is None else "gone"


def _news(was: _Earlier, item: StoredItem) -> Iterator[News]:
    old = {name: value for name, value in was.old.items() if is_news(value, item.values.get(name))}
    if item.gone_time is not None:
        if was.state == "live":
            yield News("gone", item)
    elif was.state != "live":
        yield News("new", item, old, is_back=was.state == "gone")
    elif old:
        yield News("changed", item, old)
