"""What a destination has not taken yet, and the lease that lets one process at a time send it."""

import secrets
from collections.abc import Callable, Iterator
from typing import Self

from crawler.items import Values
from crawler.runs.deliveries import Cursor, cursors_of, delivery_status, save_cursor
from crawler.store import Store, presence

SILENCE = 60_000
"""Milliseconds after which a holder on another machine is taken for dead."""


class LeaseLostError(Exception):
    """Another process has taken over, or the site was renamed or forgotten."""


class Backlog:
    def __init__(self, store: Store, cursor: Cursor) -> None:
        self.store = store
        self.cursor = cursor

    @classmethod
    def take(cls, store: Store, site: str, id: str) -> Self | None:
        """None while another is delivering to that destination."""
        holder = f"{presence.own_name()}/{secrets.token_hex(4)}"

        def take() -> Cursor | None:
            for cursor in cursors_of(store, site, id):
                if cursor.holder == holder or not _is_held(cursor, store.now()):
                    cursor.holder = holder
                    cursor.lease_time = store.now()
                    save_cursor(store, cursor)
                    return cursor
            return None

        cursor = store.atomically(site, take)
        return cls(store, cursor) if cursor else None

    @property
    def is_owed(self) -> bool:
        """Whether events wait, or the last delivery went wrong."""
        return delivery_status(self.store, self.cursor).is_owed

    @property
    def has_events(self) -> bool:
        return bool(delivery_status(self.store, self.cursor).waiting)

    def batches(self) -> Iterator[list[Values]]:
        """The events that wait, as `export --events` gives them."""
        site = self.cursor.site
        for events in self.store.scan_events(site, after=self.cursor.seq):
            if events:
                yield [event.exported(site) for event in events]

    def confirm(self, seq: int, state: Values | None = None) -> None:
        """Notes that the destination has all events up to `seq`."""

        def advance(cursor: Cursor) -> None:
            cursor.seq = seq
            cursor.delivery_time = self.store.now()
            if state is not None:
                cursor.state = state

        self._update(advance)

    def restart(self) -> None:
        """Notes that the destination has nothing, as when its table or file is gone."""

        def rewind(cursor: Cursor) -> None:
            cursor.seq = 0

        self._update(rewind)

    def renew(self) -> None:
        self._update(lambda cursor: None)

    def release(self, error: str) -> None:
        def release(cursor: Cursor) -> None:
            cursor.holder = ""
            cursor.error = error
            cursor.error_time = (cursor.error_time or self.store.now()) if error else None

        self._update(release)

    def _update(self, change: Callable[[Cursor], None]) -> None:
        def update() -> Cursor:
            for cursor in cursors_of(self.store, self.cursor.site, self.cursor.id):
                if cursor.holder == self.cursor.holder:
                    change(cursor)
                    cursor.lease_time = self.store.now()
                    save_cursor(self.store, cursor)
                    return cursor
            raise LeaseLostError

        self.cursor = self.store.atomically(self.cursor.site, update)


def _is_held(cursor: Cursor, now: int) -> bool:
    if not cursor.holder or abs(now - cursor.lease_time) > SILENCE:
        return False
    return not presence.is_dead(cursor.holder.partition("/")[0])
