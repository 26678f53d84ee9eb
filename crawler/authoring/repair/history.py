"""What the store knows of a site from before it changed: its items, and the pages that they were read from."""

from bisect import bisect
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, tee

from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.items import StoredItem, Values, is_empty
from crawler.loaders.queries import Scope
from crawler.loaders.reader import PageReader
from crawler.runs.records import Outcome, runs_of
from crawler.snapshots.reading import KeptBodies
from crawler.store import Store
from crawler.store.pages import KeptPage
from crawler.tasks import PageResult, Task

_AT_EACH_END = 10_000
"""Items. A site's first pages show what was stored first, or what is newest."""
_VERSIONS = 4


@dataclass(frozen=True, eq=False)
class Visit:
    """A page, as it was kept or as it is now."""

    page: Page
    task: Task
    """Its request, with the row and start data that came along."""
    _results: dict[PageReader, PageResult] = field(default_factory=dict)

    def read(self, reader: PageReader) -> PageResult:
        if reader not in self._results:
            self._results[reader] = reader.read(self.page, self.task)
        return self._results[reader]


@dataclass(frozen=True)
class OldRow:
    scope: Scope | None
    """The item's row or page as it was. None for a row that was only carried to the kept page."""
    values: Values
    """Its fields as they were read: with helpers, and before the page type's `call`."""


class History:
    """A site as its last ok run left it. Kept pages are read when they are asked for, so the store must stay open."""

    def __init__(self, store: Store, site: str) -> None:
        runs = runs_of(store, site)
        trusted = [run for run in runs if run.outcome == Outcome.OK or run.accepted]
        self._until = max((run.end_time or 0 for run in trusted if not run.is_undone), default=store.now())
        self._run_starts = [run.start_time for run in runs]
        self._store = store
        self._site = site
        self._bodies = KeptBodies(store, site)
        self._opened: dict[str, Visit] = {}
        self._rows: dict[Visit, Iterator[OldRow]] = {}
        self.items = self._items_then()

    def _items_then(self) -> list[StoredItem]:
        """A broken selector may have stored wrong values and items since."""
        stored = chain.from_iterable(self._store.scan_items(self._site))
        live = (item for item in stored if self._was_live(item))
        items = {item.key: item for item in (*islice(live, _AT_EACH_END), *deque(live, _AT_EACH_END))}
        later = list(chain.from_iterable(self._store.scan_changes(self._site, since=self._until + 1)))
        for change in reversed(later):
            if change.key in items and not is_empty(change.old):
                items[change.key].values[change.field] = change.old
        return list(items.values())

    def _was_live(self, item: StoredItem) -> bool:
        was_gone = item.gone_time is not None and item.gone_time <= self._until
        return item.create_time <= self._until and not (was_gone or item.is_held)

    def first_run_of(self, item: StoredItem) -> int:
        """Higher for an item that a later run stored."""
        return bisect(self._run_starts, item.create_time)

    def old_page(self, page_type: str, url: str) -> Visit | None:
        """The last good version of a page. Secrets in `url` are hidden."""
        for versions in self._versions.values():
            if versions[0].task.page == page_type and versions[0].task.url == url:
                return next(self._open(versions), None)
        return None

    def old_row(self, item: StoredItem, reader: PageReader | None, having: str | None = None) -> OldRow | None:
        """With `having`, from the latest version of its page on which that field has a value."""
        for old in self._open(self._versions.get(item.task, [])):
            if reader and item.page == reader.name:
                row = self._row_on(old, item, reader)
            else:
                row = OldRow(None, old.task.row.values) if old.task.row else None
            if row and (having is None or not is_empty(row.values.get(having))):
                return row
        return None

    def _row_on(self, old: Visit, item: StoredItem, reader: PageReader) -> OldRow | None:
        def agreement(row: OldRow) -> int:
            return sum(not is_empty(value) and row.values.get(name) == value for name, value in item.values.items())

        filled = sum(not is_empty(value) for value in item.values.values())
        whole = next((row for row in self._rows_of(old, reader) if agreement(row) == filled), None)
        best = whole or max(self._rows_of(old, reader), key=agreement, default=None)
        return best if best and (agreement(best) or not reader.config.rows) else None

    def _rows_of(self, old: Visit, reader: PageReader) -> Iterator[OldRow]:
        """Each is read once, and only when it is reached."""
        if old not in self._rows:
            earlier = reader.earlier(old.page, old.task)
            scopes = reader.rows(Scope(old.page), earlier)
            self._rows[old] = (OldRow(scope, reader.fields.load(scope, earlier).values) for scope in scopes)
        self._rows[old], rows = tee(self._rows[old])
        return rows

    @cached_property
    def _versions(self) -> dict[str, list[KeptPage]]:
        """By task, the newest first: of the items' pages, and of those that lead to them."""
        tasks = {item.task for item in self.items}
        item_types = {item.page for item in self.items}
        versions = defaultdict(list)
        for kept in chain.from_iterable(self._store.scan_pages(self._site)):
            is_wanted = kept.task.id in tasks or kept.task.page not in item_types
            if is_wanted and kept.first_time <= self._until and not kept.is_doubted:
                versions[kept.task.id].append(kept)
        return {task: sorted(kept, key=lambda one: -one.time)[:_VERSIONS] for task, kept in versions.items()}

    def _open(self, versions: Sequence[KeptPage]) -> Iterator[Visit]:
        for kept in versions:
            with suppress(PageError):  # pruned meanwhile
                if kept.id not in self._opened:
                    self._opened[kept.id] = Visit(self._bodies.open(kept), kept.task)
                yield self._opened[kept.id]
