"""Every write to items passes through here, and leaves behind what `undo` needs to take it back.

An *action* is a run, a replay or an accept. Its entries hold items and records as they were before each write, and
are stored ahead of the write. Undone from the last to the first, they are right even if a write was made twice.
"""

import secrets
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import msgspec

from crawler.items import Change, Record, StoredItem, Values
from crawler.runs.records import Run
from crawler.store import Store, compression
from crawler.store.base import for_a_moment, in_batches
from crawler.store.codec import from_json, to_json
from crawler.store.records import JournalEntry

KEPT_ACTIONS = 30
KEPT_DAYS = 7
"""An action goes only once it is past both, so that a site that runs all day can be undone after a weekend."""


class Before(Record):
    """What one write replaced."""

    created: list[str] = msgspec.field(default_factory=list)
    """Keys that had no item."""
    items: list[StoredItem] = msgspec.field(default_factory=list)
    changes: list[str] = msgspec.field(default_factory=list)
    """The ids of those that it added to the history."""
    moved: dict[str, str] = msgspec.field(default_factory=dict)
    """New keys, by old."""
    records: list[tuple[str, str, Values | None]] = msgspec.field(default_factory=list)
    """Kind, key and content."""


def new_action(kind: str) -> str:
    """The id of a replay or an accept. A run's is its own."""
    return f"{secrets.token_hex(6)}/{kind}"


def kind_of(action: str) -> str:
    return action.partition("/")[2] or "run"


def write_items(
    store: Store, site: str, action: str, items: Sequence[StoredItem], changes: Sequence[Change] = ()
) -> None:
    """An item that was merely seen again leaves no entry."""
    stored = store.get_items(site, [item.key for item in items])
    created = [item.key for item in items if item.key not in stored]
    replaced = [old for item in items if (old := stored.get(item.key)) and _state(old) != _state(item)]
    _add_items(store, site, action, Before(created, replaced, [change.id for change in changes]))
    for change in changes:
        change.run = action
    store.put_items(site, items, changes)


def delete_items(store: Store, site: str, action: str, keys: Collection[str]) -> None:
    _add_items(store, site, action, Before(items=list(store.get_items(site, keys).values())))
    store.delete_items(site, keys)


def move_items(store: Store, site: str, action: str, new_keys: Mapping[str, str]) -> None:
    """See `Store.rekey_items`."""
    if new_keys := {old: new for old, new in new_keys.items() if old != new}:
        stored = store.get_items(site, {*new_keys, *new_keys.values()})
        absent = [key for key in (*new_keys, *new_keys.values()) if key not in stored]
        _add_items(store, site, action, Before(absent, list(stored.values())))
        add_entry(store, site, action, Before(moved=new_keys))
        store.rekey_items(site, new_keys)


def remember_record(store: Store, site: str, action: str, kind: str, key: str) -> None:
    """Call it before the record is overwritten."""
    add_entry(store, site, action, Before(records=[(kind, key, next(iter(store.records(kind, site, key)), None))]))


def close(store: Store, run: Run) -> Iterator[Callable[[Run], object]]:
    """The steps that end a run's part of the journal, and drop its oldest actions."""
    # A run that changed nothing has an entry too, or `undo` would take back the one before it by surprise.
    yield lambda run: add_entry(store, run.site, run.id, Before())
    for action in store.journal_actions(run.site)[:-KEPT_ACTIONS]:
        while entry := next(store.scan_journal(run.site, action, backward=True), None):
            if entry.time > store.now() - KEPT_DAYS * 86_400_000:
                return
            yield lambda run, action=action: drop_some(store, run.site, action)  # type: ignore[misc]


def add_entry(store: Store, site: str, action: str, before: Before) -> None:
    store.add_to_journal(site, action, store.now(), compression.compress(to_json(before)))


def decode(entry: JournalEntry) -> Before:
    return from_json(compression.decompress(entry.data), Before)


def _state(item: StoredItem) -> tuple[object, ...]:
    flags = [type(value) is bool for value in item.values.values()]  # True equals 1
    return item.values, flags, item.url, item.create_time, item.gone_time, item.pending, item.is_held


def _add_items(store: Store, site: str, action: str, before: Before) -> None:
    sizes = {item.key: store.size_of([item.values, item.pending]) for item in before.items}
    largest_first = sorted(before.items, key=lambda item: -sizes[item.key])  # so that an entry fits where its items do
    first, *rest = list(in_batches(largest_first, lambda item: sizes[item.key])) or [[]]
    if first or before.created or before.changes:
        add_entry(store, site, action, Before(before.created, first, before.changes))
    for items in rest:
        add_entry(store, site, action, Before(items=items))


def drop_some(store: Store, site: str, action: str | None = None) -> bool:
    """One short step of dropping the oldest entries. Says whether some may remain."""
    entries = store.scan_journal(site, action)

    def drop_one() -> bool:
        if entry := next(entries, None):
            store.delete_from_journal(site, entry.id)
        return entry is not None

    return for_a_moment(drop_one)
