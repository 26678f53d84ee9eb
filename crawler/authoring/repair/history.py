"""What the store knows of a site from before it changed: its items, and the pages that they were read from."""

from bisect import bisect
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.items import StoredItem, is_empty
from crawler.runs.records import Outcome, runs_of
from crawler.snapshots.reading import KeptBodies
from crawler.store import Store
from crawler.store.pages import KeptPage
from crawler.tasks import Task

_AT_EACH_END = 10_000
"""A site's first pages show what was stored first, or what is newest."""
_VERSIONS = 3


@dataclass(frozen=True)
class OldPage:
    page: Page
    task: Task
    """Its request, with the row and start data that came along."""


class History:
    """Items alone, as for a site with `keep_pages: false`."""

    def __init__(self, items: Sequence[StoredItem], run_starts: Sequence[int] = ()) -> None:
        self.items, self._run_starts = items, sorted(run_starts)

    def first_run_of(self, item: StoredItem) -> int:
        """Higher for an item that a later run stored."""
        return bisect(self._run_starts, item.create_time)

    def old_pages(self, item: StoredItem) -> Iterator[OldPage]:
        """The page that its values were read from, and then earlier versions of that."""
        return iter(())


class StoreHistory(History):
    """Reads kept pages when they are asked for, so the store must stay open."""

    def __init__(self, store: Store, site: str) -> None:
        runs = runs_of(store, site)
        trusted = [run.end_time or 0 for run in runs if run.outcome == Outcome.OK or run.accepted]
        super().__init__(_items(store, site, max(trusted, default=0)), [run.start_time for run in runs])
        self._store, self._site, self._bodies = store, site, KeptBodies(store, site)
        self._opened: dict[str, OldPage] = {}

    def old_pages(self, item: StoredItem) -> Iterator[OldPage]:
        if own := self._store.get_pages(self._site, [item.kept_page]).get(item.kept_page):
            yield from self._open(own)
            earlier = [kept for kept in self._versions[own.task.id] if kept.first_time < own.first_time]
            for kept in earlier[::-1][:_VERSIONS]:
                yield from self._open(kept)

    @cached_property
    def _versions(self) -> dict[str, list[KeptPage]]:
        tasks, versions = {item.task for item in self.items}, defaultdict(list)
        for kept in chain.from_iterable(self._store.scan_pages(self._site)):
            if kept.task.id in tasks and not kept.is_doubted:
                versions[kept.task.id].append(kept)
        return versions

    def _open(self, kept: KeptPage) -> Iterator[OldPage]:
        try:
            if kept.id not in self._opened:
                self._opened[kept.id] = OldPage(self._bodies.open(kept), kept.task)
        except PageError:  # pruned meanwhile
            return
        yield self._opened[kept.id]


def _items(store: Store, site: str, trusted_until: int) -> list[StoredItem]:
    """With the values of the last ok run: a broken selector may have stored wrong ones since."""
    present = (item for item in chain.from_iterable(store.scan_items(site, gone=False)) if not item.is_held)
    items = {item.key: item for item in (*islice(present, _AT_EACH_END), *deque(present, _AT_EACH_END))}
    restored = set()
    for change in chain.from_iterable(store.scan_changes(site, since=trusted_until + 1)) if trusted_until else ():
        if change.key in items and (change.key, change.field) not in restored and not is_empty(change.old):
            items[change.key].values[change.field] = change.old
            items[change.key].kept_page = ""  # it shows the later value
            restored.add((change.key, change.field))
    return list(items.values())
