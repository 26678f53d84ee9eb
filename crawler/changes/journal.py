"""The actions in a site's log, and how far back they can be undone.

An *action* is a run, a replay or an accept. Undone from the last to the first, its events restore what it found.
"""

import secrets
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

from crawler.items import StoredItem
from crawler.runs.records import Run
from crawler.store import Store
from crawler.store.events import ALL_KINDS, PUBLIC, Event, EventKind, Undo

KEPT_ACTIONS = 30
KEPT_DAYS = 7
"""An action can be undone until it is past both, so that a site that runs all day can be undone after a weekend."""
UNDO_LIMIT = "undo_limit"


def new_action(kind: str) -> str:
    """The id of a replay or an accept. A run's is its own."""
    return f"{secrets.token_hex(6)}/{kind}"


def accept_action(run: Run) -> str:
    """The id of `--accept` for that run."""
    return f"{run.id}/accept"


def kind_of(action: str) -> str:
    """That of an undo is the kind of the action that it took back."""
    return action.removesuffix("/undo").partition("/")[2] or "run"


def remember_record(store: Store, site: str, action: str, kind: str, key: str) -> None:
    """Call it before a record is put or deleted, and undoing the action will restore it."""
    content = next(iter(store.records(kind, site, key)), None)
    store.add_to_log(site, [Event(store.now(), action, record=(kind, key, content), undo=Undo.POSSIBLE)])


def note_end(store: Store, site: str, action: str) -> None:
    """An action that changed nothing needs a note too, or `undo` would take back the one before it by surprise."""
    store.add_to_log(site, [Event(store.now(), action, EventKind.END, undo=Undo.POSSIBLE)])


def undo_limit(store: Store, site: str) -> int:
    """The `seq` up to which events can no longer be undone."""
    return next((record["seq"] for record in store.records(UNDO_LIMIT, site, UNDO_LIMIT)), 0)


def set_undo_limit(store: Store, site: str, seq: int) -> None:
    store.put_record(UNDO_LIMIT, site, UNDO_LIMIT, {"seq": max(seq, undo_limit(store, site))})


def undoable(store: Store, site: str, action: str | None = None) -> Iterator[list[Event]]:
    """The events that can be undone, newest first."""
    limit = undo_limit(store, site)
    return store.scan_events(site, backward=True, after=limit, action=action, kinds=ALL_KINDS, undo=Undo.POSSIBLE)


def action_ends(store: Store, site: str) -> list[Event]:
    """Of each run and replay that can be undone, newest first."""
    limit = undo_limit(store, site)
    found = store.scan_events(site, backward=True, after=limit, key="", kinds=[EventKind.END], undo=Undo.POSSIBLE)
    ends: dict[str, Event] = {}
    for end in chain.from_iterable(found):
        ends.setdefault(end.action, end)
    return list(ends.values())


def close(store: Store, run: Run) -> Iterator[Callable[[Run], object]]:
    """The steps that end a run's part of the log, and drop what only the undoing of its oldest actions needed."""
    yield lambda run: note_end(store, run.site, run.id)
    expiry = store.now() - KEPT_DAYS * 86_400_000
    expired = [end.seq for end in action_ends(store, run.site)[KEPT_ACTIONS:] if end.time <= expiry]
    if not expired:
        return
    start = undo_limit(store, run.site)
    yield lambda run: set_undo_limit(store, run.site, expired[0])
    kinds = EventKind.NOTE, EventKind.END, EventKind.CHANGED
    for events in store.scan_events(run.site, after=start, before=expired[0] + 1, kinds=kinds):
        yield partial(_compact, store, events)


def _compact(store: Store, events: Sequence[Event], run: Run) -> None:
    """Drops notes, and minor changes that a later event has overtaken. Else a signed link would cost an item a day."""
    minor = [event for event in events if event.is_minor]
    items = store.get_items(run.site, {event.item_key for event in minor})
    overtaken = [event for event in minor if _shown(event.item) != _shown(items.get(event.item_key))]
    notes = [event for event in events if event.kind not in PUBLIC and not event.is_history]
    store.delete_events(run.site, [event.seq for event in (*overtaken, *notes)])


def _shown(item: StoredItem | None) -> object:
    return item and (item.values, item.url)
