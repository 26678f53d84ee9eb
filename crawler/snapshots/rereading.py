"""Reads a site's kept pages with today's site file, and pairs what they give with the stored items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from crawler.config.load import LoadedSite
from crawler.errors import PageError
from crawler.items import Item, StoredItem, storable
from crawler.loaders.reader import compile_site
from crawler.queue.results import ResultBuilder, TaskResult
from crawler.runs.plan import Plan
from crawler.snapshots.missed_rows import MissedRows
from crawler.snapshots.notes import Notes
from crawler.snapshots.pairing import pair_up
from crawler.snapshots.reading import KeptBodies
from crawler.store import Store
from crawler.store.pages import KeptPage
from crawler.tasks import Status, Task
from crawler.values import relative_dates


@dataclass
class Reread:
    """What one kept page gives today."""

    page: KeptPage
    pairs: list[tuple[StoredItem, Item]] = field(default_factory=list)
    """Each stored item that was last read from it, with its new reading."""
    unpaired: int = 0
    """Stored items that it no longer gives."""
    error: str = ""


class Rereading:
    def __init__(self, store: Store, loaded: LoadedSite, plan: Plan, notes: Notes) -> None:
        self._store = store
        self._plan = plan
        self._site = loaded.site
        self._notes = notes
        self._readers = compile_site(loaded)
        self._bodies = KeptBodies(store, loaded.site.name)
        self.missed = MissedRows(store, plan, notes)

    def __iter__(self) -> Iterator[Reread]:
        site = self._site
        self._note_sources()
        for pages in self._store.scan_pages(site.name):
            self._notes.add_versions(pages)
        for name in self._lists_first():
            config = site.pages[name]
            has_helpers = len(config.stored_fields) < len(config.fields)
            carries = bool(config.detail or (config.leads_on and (has_helpers or not config.stored_fields)))
            for kept in chain.from_iterable(self._store.scan_pages(site.name, name)):
                keys = self._notes.keys_from(kept)
                may_have_items = bool(keys) or (not kept.is_doubted and self.missed.is_current(kept))
                if may_have_items or (carries and not kept.is_doubted):
                    yield self._reread(kept, keys, carries, may_have_items)

    def _lists_first(self) -> list[str]:
        pages = self._site.pages
        order = [self._site.first_page]
        for name in order:
            links = (*pages[name].detail, *pages[name].follow, *pages[name].next)
            order += dict.fromkeys(link.page for link in links if link.page and link.page not in order)
        order += [name for name in pages if name not in order]
        return sorted(order, key=lambda name: len(self._site.carriers(name)))

    def _note_sources(self) -> None:
        """Where changes are held, the page that proposed them is the one that a mended site file is written for."""
        for items in self._store.scan_items(self._site.name):
            proposed = {item.tracking.proposed_page for item in items} - {""}
            kept = self._store.get_pages(self._site.name, proposed) if proposed else {}
            self._notes.add_sources(
                (item.tracking.proposed_page if item.tracking.proposed_page in kept else item.kept_page, item.key)
                for item in items
            )

    def _reread(self, kept: KeptPage, keys: Sequence[str], carries: bool, may_have_items: bool) -> Reread:
        link = self._notes.link_to(kept) or self._notes.later_link_to(kept)
        task = kept.task.replace()
        if link:
            marks = sorted({*(task.secrets or ()), *(link.secrets or ())})
            task.row = link.row
            task.helpers = link.helpers
            task.secrets = marks or None
        try:
            result = self._read(kept, task)
        except Exception as error:  # a hook's or a parser's, which costs this page alone, as in a crawl
            reason = str(error) if isinstance(error, PageError) else f"{type(error).__name__}: {error}"
            return Reread(kept, unpaired=len(keys), error=self._plan.secrets.hide(reason))
        if carries and not kept.is_doubted and not self.missed.is_undone(kept):
            is_edited = kept.task.version != self._plan.versions[task.page]
            self._notes.add_links(kept, chain(result.children, *result.later_children, result.next), is_edited)
            self.missed.add_links(kept, result.children)
        config = self._site.pages[task.page]
        # A row that no kept list gives any more is as the site file of its day read it, and says nothing new.
        outdated = task.row.values.keys() - config.fields.keys() if task.row and not link else set()
        for item in result.items:
            values = {name: value for name, value in item.values.items() if name not in outdated}
            item.values = self._plan.secrets.hide_in(storable(values))
        stored = list(self._store.get_items(self._site.name, keys).values()) if keys else []
        pairs, others = pair_up(stored, result.items, is_one_item=not config.rows)
        self._notes.add_taken(item.key for old, item in pairs if item.key != old.key)
        if others and may_have_items:
            self.missed.add(kept, others, stored, has_unpaired=len(pairs) < len(stored))
        reason = result.task.reason if stored and result.task.status == Status.NO_MATCH else ""
        return Reread(kept, pairs, len(stored) - len(pairs), reason)

    def _read(self, kept: KeptPage, task: Task) -> TaskResult:
        page = self._bodies.open(kept, self._site)
        unmasked = self._plan.unmasked(task)
        earlier = relative_dates.fetched_at.set(page.fetched_at)
        try:
            found = self._readers[task.page].read(page, unmasked)
        finally:
            relative_dates.fetched_at.reset(earlier)
        return ResultBuilder(self._plan).read(task, unmasked, page.url, found)
