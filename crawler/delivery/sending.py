"""Brings destinations up to date, each in a thread of its own, so that none waits for another."""

import logging
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from contextvars import copy_context
from pathlib import Path
from time import monotonic

from scrapy.settings import BaseSettings

from crawler.delivery.backlog import SILENCE, Backlog, LeaseLostError
from crawler.delivery.destination import DeliveryError
from crawler.delivery.routes import Route
from crawler.errors import InputError, StoreError
from crawler.runs.deliveries import Cursor, cursors_of, save_cursor
from crawler.secrets import SECRETS
from crawler.store import Store, open_store

_LOOK_SECONDS = 2
_SITES_AT_ONCE = 16
"""To one address. A database has only so many connections."""
_LONGEST_ERROR = 1000

logger = logging.getLogger(__name__)


def register_routes(store: Store, site: str, routes: Sequence[Route]) -> None:
    """Makes these the site's destinations. A new one begins at the first event."""

    def changed() -> list[Cursor]:
        stored = {cursor.id: cursor for cursor in cursors_of(store, site)}
        wanted = {id: cursor.replace(is_listed=False) for id, cursor in stored.items()}
        for route in routes:
            cursor = stored.get(route.id) or Cursor(site, route.id, route.label)
            wanted[route.id] = cursor.replace(label=route.label, is_listed=True)
        return [cursor for id, cursor in wanted.items() if cursor != stored.get(id)]

    def save() -> None:
        for cursor in changed():
            save_cursor(store, cursor)

    if changed():
        store.atomically(site, save)


def deliver(store: Store, routes: Sequence[Route], settings: BaseSettings, folder: Path) -> None:
    """Returns when each registered route has taken all that waits, or has failed. Its cursor then says which."""
    turns = {route.id: threading.Semaphore(_SITES_AT_ONCE) for route in routes}
    senders = [_Sender(route, settings, folder, turns[route.id]) for route in routes]
    for sender in senders:
        sender.start()
    while busy := [sender for sender in senders if sender.is_alive() and not sender.is_given_up]:
        busy[0].join(_LOOK_SECONDS)
        for sender in busy:
            sender.renew_lease(store)
            sender.give_up_if_stalled(store)


class _Sender(threading.Thread):
    def __init__(self, route: Route, settings: BaseSettings, folder: Path, turn: threading.Semaphore) -> None:
        super().__init__(name="delivery", daemon=True)
        self._route = route
        self._settings = settings
        self._folder = folder
        self._turn = turn
        self._caller = copy_context()  # which says whose log its lines belong in
        self._backlog: Backlog | None = None
        self._last_seq: int | None = None
        self._last_progress = monotonic()
        self.is_given_up = False

    def run(self) -> None:
        self._caller.run(self._deliver)

    def _deliver(self) -> None:
        route = self._route
        try:
            with self._turn, open_store(self._settings["CRAWLER_STORE"]) as store, suppress(LeaseLostError):
                self._backlog = Backlog.take(store, route.site, route.id)
                if self._backlog:
                    self._backlog.release(self._attempt(self._backlog))
        except StoreError as error:
            logger.warning("%s: delivery to %s waits for the store: %s", route.site, route.label, error)

    def renew_lease(self, store: Store) -> None:
        """From another thread, since one upload may take longer than a lease lasts."""
        if not self._backlog or not self.is_alive():
            return
        cursor = self._backlog.cursor
        if cursor.holder and store.now() - cursor.lease_time >= SILENCE // 4:
            with suppress(LeaseLostError, StoreError):
                Backlog(store, cursor).renew()

    def give_up_if_stalled(self, store: Store) -> None:
        """A thread cannot be interrupted, so it is left behind, without its lease."""
        if not self._backlog or not self.is_alive():
            return
        route = self._route
        cursor = self._backlog.cursor
        if cursor.seq != self._last_seq:
            self._last_seq = cursor.seq
            self._last_progress = monotonic()
        elif cursor.holder and monotonic() - self._last_progress > route.patience:
            self.is_given_up = True
            self._turn.release()
            problem = f"limits.stall: it took nothing for {route.patience:.0f} s"
            logger.warning("%s: delivery to %s: %s", route.site, route.label, problem)
            with suppress(LeaseLostError, StoreError):
                Backlog(store, cursor).release(problem)

    def _attempt(self, backlog: Backlog) -> str:
        """Gives what needs the user's attention, if anything."""
        route = self._route
        is_sound = False
        try:
            with closing(route.open(self._settings, self._folder)) as destination:
                is_sound = True
                problem = self._shown(destination.catch_up(backlog) or "")
        except LeaseLostError:
            raise
        except Exception as error:  # a storage's library, or the user's own kind, may raise anything
            is_ours = isinstance(error, DeliveryError | InputError | StoreError)
            problem = self._shown(str(error) if is_ours else f"{type(error).__name__}: {error}")
            if is_sound and not backlog.is_owed:
                logger.info("%s: %s is away, but lacks nothing: %s", route.site, route.label, problem)
                return ""
        if problem:
            logger.warning("%s: delivery to %s: %s", route.site, route.label, problem)
        return problem

    def _shown(self, text: str) -> str:
        if entry := self._route.entry:
            text = text.replace(entry.to, self._route.label)
        return " ".join(SECRETS.hide(text).split())[:_LONGEST_ERROR]
