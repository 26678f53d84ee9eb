"""Makes one log of the accounts that formats 1 and 2 kept apart: items, their history, and the journal for `undo`.

Each item gets the events that lead to it, so a reader that starts from 0 ends with the export.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, groupby

import msgspec
import orjson

from crawler.items import Change, Record, StoredItem, Values
from crawler.store import Store, compression
from crawler.store.base import in_batches
from crawler.store.codec import from_json, to_json
from crawler.store.events import Event, EventKind, Undo, number
from crawler.store.migration.health import upgraded_profile
from crawler.store.migration.records import upgraded_run

_TABLES = """
CREATE TABLE changes (key TEXT, change BLOB);
CREATE INDEX changes_by_key ON changes (key);
CREATE TABLE tracking (key TEXT PRIMARY KEY, tracking TEXT);
CREATE TABLE events (time INTEGER, place INTEGER, event BLOB);
"""
_JOURNAL_PLACE = 2**62


@dataclass
class OldAccounts:
    """Of one site, each in the order in which it was written."""

    changes: Iterable[Change]
    tracking: Iterable[tuple[str, str]]
    """Keys and their JSON, of at least the items that have come back, are gone, or gained a field."""
    journal: Iterable[tuple[str, int, bytes]]
    """Actions, times and entries."""


class _Tracking(Record):
    new: str = ""
    gone: str = ""
    back: str = ""
    absences: list[list[int]] | None = None
    added: dict[str, int] | None = None


class _JournalEntry(Record):
    """What one write replaced."""

    created: list[str] = msgspec.field(default_factory=list)
    items: list[StoredItem] = msgspec.field(default_factory=list)
    moved: dict[str, str] = msgspec.field(default_factory=dict)
    records: list[tuple[str, str, Values | None]] = msgspec.field(default_factory=list)


def migrate(store: Store, site: str, old: OldAccounts) -> None:
    """The same accounts always give the same numbers, so a second try overwrites the first."""
    # History is needed by item, and the log by time, so both are sorted in a temporary file.
    with closing(sqlite3.connect("")) as scratch:
        scratch.executescript(_TABLES)
        add = "INSERT INTO events VALUES (?, ?, ?)"
        scratch.executemany("INSERT INTO changes VALUES (?, ?)", ((each.key, to_json(each)) for each in old.changes))
        scratch.executemany("INSERT INTO tracking VALUES (?, ?)", old.tracking)
        steps = set()
        for note in _undo_notes(old.journal):
            steps.add(note.action)
            scratch.execute(add, [note.time, _JOURNAL_PLACE, to_json(note)])
        for time, place, event in _past_events(store, site, scratch):
            # Undoing the action must take this out of the history. The journal's notes restore the item.
            event.undo = Undo.POSSIBLE if event.history and event.action in steps else Undo.NEVER
            scratch.execute(add, [time, place, to_json(event)])
        last_seq = 0
        for rows in in_batches(scratch.execute("SELECT event FROM events ORDER BY time, place, rowid"), _length):
            events = [from_json(event, Event) for (event,) in rows]
            number(events, last_seq)
            store.put_events(site, events)
            last_seq += len(events)


def _length(row: tuple[bytes]) -> int:
    return len(row[0])


def _undo_notes(journal: Iterable[tuple[str, int, bytes]]) -> Iterator[Event]:
    time = 0
    for action, written, data in journal:
        time = max(time, written)  # their order must hold though the clock was set back
        entry = from_json(compression.decompress(data), _JournalEntry)
        note = Event(time, action, undo=Undo.POSSIBLE)
        notes = [note.replace(key=key) for key in entry.created]
        notes += [note.replace(key=item.key, before=item) for item in entry.items]
        notes += [note.replace(key=new, moved_from=[old]) for old, new in entry.moved.items()]
        notes += [note.replace(record=_upgraded(*record)) for record in entry.records]
        yield from notes or [note.replace(kind=EventKind.END)]


def _upgraded(kind: str, key: str, content: Values | None) -> tuple[str, str, Values | None]:
    """An undo must not bring back a record of an older format."""
    if content and kind == "track":
        content = upgraded_profile(content)
    elif content and kind == "run":
        content = upgraded_run(content)
    return kind, key, content


def _past_events(store: Store, site: str, scratch: sqlite3.Connection) -> Iterator[tuple[int, int, Event]]:
    """Each with the time and place that it is sorted by, which keep the history and each item's events in order."""
    for item in chain.from_iterable(store.scan_items(site)):
        rows = scratch.execute("SELECT rowid, change FROM changes WHERE key = ? ORDER BY rowid", [item.key]).fetchall()
        if rows:
            scratch.execute("DELETE FROM changes WHERE key = ?", [item.key])
        changes = {place: from_json(change, Change) for place, change in rows}
        places = {change.id: place for place, change in changes.items()}
        (tracking,) = scratch.execute("SELECT tracking FROM tracking WHERE key = ?", [item.key]).fetchone() or ["{}"]
        time = 0
        place = 0
        for event in _life_of(item, list(changes.values()), from_json(tracking, _Tracking)):
            time = max(time, event.time)
            place = max([place, *(places[change_id] for change_id in event.history.values())])
            yield time, place, event
    for (row,) in scratch.execute("SELECT change FROM changes ORDER BY rowid"):  # their items are no longer there
        change = from_json(row, Change)
        item = StoredItem(change.key, change.page, change.url, {}, change.time, change.time, change.time)
        yield change.time, 0, _changed(item, [change]).replace(kind=EventKind.NOTE, key="", item_key=change.key)


def _life_of(item: StoredItem, changes: list[Change], tracking: _Tracking) -> Iterator[Event]:
    added = {name: time for name, time in (tracking.added or {}).items() if name in item.values}
    first = item.values | {change.field: change.old for change in reversed(changes)}
    born = item.create_time
    state = item.replace(values={name: value for name, value in first.items() if name not in added}, pending=None)
    state = state.replace(update_time=born, change_time=born, gone_time=None)
    yield Event(born, item.tracking.created_in, EventKind.NEW, item.key, state)
    for time, kind, what in _moments(item, changes, added, tracking):
        if isinstance(what, list):
            event = _changed(state, what)
        elif kind == EventKind.CHANGED:
            later = state.replace(values=state.values | {what: first[what]}, update_time=time, change_time=time)
            event = Event(time, "", kind, item.key, later, added=[what])
        else:
            later = state.replace(gone_time=time if kind == EventKind.GONE else None)
            event = Event(time, what, kind, item.key, later)
        assert event.item is not None
        state = event.item
        yield event
    if _as_exported(state) != _as_exported(item):  # as where a signed link or a file changed, with no history
        old = {name: value for name, value in state.values.items() if value != item.values.get(name)}
        yield Event(item.update_time, "", EventKind.CHANGED, item.key, item, old, is_minor=True)


def _moments(
    item: StoredItem, changes: list[Change], added: dict[str, int], tracking: _Tracking
) -> list[tuple[int, EventKind, list[Change] | str]]:
    """What happened after its first sighting: changes made together, a field added, or the run of a gone or back."""
    moments: list[tuple[int, EventKind, list[Change] | str]] = []
    for gone, back in tracking.absences or ():
        moments += [(gone, EventKind.GONE, ""), (back, EventKind.BACK, "")]
    if moments:
        moments[-1] = moments[-1][0], EventKind.BACK, tracking.back
    moments += [(time, EventKind.CHANGED, name) for name, time in added.items()]
    for (time, _), together in groupby(changes, lambda change: (change.time, change.run)):
        moments.append((time, EventKind.CHANGED, list(together)))
    if item.gone_time is not None:
        moments.append((item.gone_time, EventKind.GONE, tracking.gone))
    return sorted(moments, key=lambda moment: moment[0])


def _changed(item: StoredItem, changes: list[Change]) -> Event:
    first = changes[0]
    values = item.values | {change.field: change.new for change in changes}
    later = item.replace(url=first.url, page=first.page, values=values, update_time=first.time, change_time=first.time)
    old = {change.field: change.old for change in changes}
    history = {change.field: change.id for change in changes}
    return Event(first.time, first.run, EventKind.CHANGED, item.key, later, old, history=history)


def _as_exported(item: StoredItem) -> bytes:
    return orjson.dumps([item.values, item.url, item.page, item.gone_time], option=orjson.OPT_SORT_KEYS)
