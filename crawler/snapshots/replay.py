"""What today's site file would make of the stored items, from kept pages alone, and storing that."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any

from crawler.changes import journal
from crawler.changes.compare import is_news
from crawler.changes.page_facts import facts_of
from crawler.changes.pending import drop_pending, take_proposed_source
from crawler.changes.writes import ItemWrites, move_items
from crawler.config.load import LoadedSite
from crawler.errors import InputError
from crawler.housekeeping import marks
from crawler.items import Item, StoredItem, is_empty
from crawler.queue.incremental import distrust
from crawler.runs.plan import Plan
from crawler.runs.records import Sample
from crawler.snapshots.notes import Notes
from crawler.snapshots.rereading import Reread, Rereading
from crawler.store import Store
from crawler.store.base import in_batches

SAMPLES = 3
_Pair = tuple[StoredItem, Item]


class Fate(Enum):
    """What a replay does with one value."""

    FILLED = auto()
    CHANGED = auto()
    EMPTIED = auto()
    """The stored value stays: a page of an older design says nothing against it."""
    WITHHELD = auto()
    """It differs, and the stored value stays, since a pipeline may have made that."""
    ADDED = auto()
    """A new field that is empty."""
    CONFIRMED = auto()
    """The stored value is read again, so the change that was held against it goes."""


_LEFT_ALONE = {Fate.EMPTIED, Fate.WITHHELD}


@dataclass
class FieldReport:
    items: Counter[Fate] = field(default_factory=Counter)
    samples: list[Sample] = field(default_factory=list)


@dataclass
class Replay:
    site: str
    is_written: bool
    pages: int = 0
    items: int = 0
    """Stored items that were read again."""
    changed: int = 0
    fields: dict[str, FieldReport] = field(default_factory=dict)
    """Only those with something to tell."""
    unpaired: int = 0
    """Stored items that their page no longer gives. They stay as they are."""
    without_page: int = 0
    new: int = 0
    """Rows that the site file of their day missed, and that become items."""
    new_samples: list[Sample] = field(default_factory=list)
    left_to_crawl: int = 0
    """More such rows, of which a replay cannot be sure."""
    errors: Counter[str] = field(default_factory=Counter)
    error_urls: dict[str, str] = field(default_factory=dict)

    @property
    def has_writes(self) -> bool:
        return bool(self.new) or any(found.items.keys() - _LEFT_ALONE for found in self.fields.values())


def replay(store: Store, loaded: LoadedSite, *, write: bool = False, only_fill: bool = False) -> Replay:
    """No item pipeline is run. So for a project that has some, `only_fill` leaves the stored values alone."""
    loaded.require_variables(*(() if write else ("pages",)))  # a preview needs no credentials
    site = loaded.site.name
    plan = Plan(loaded.site)
    if not next(store.scan_pages(site), None):
        cause = "its keep_pages is false" if loaded.site.keep_pages is None else f"run `scrapy crawl {site}` first"
        raise InputError(f"{site} has no kept pages; {cause}")
    report = Replay(site, write)
    action = journal.new_action("replay")
    merge = _Merge(store, plan, action, report, only_fill)
    if write:
        store.atomically(site, partial(merge.write, []))
    with closing(Notes()) as notes:
        pages = Rereading(store, loaded, plan, notes)
        pairs = (pair for page in pages for pair in _noted(page, report))
        for batch in in_batches(pairs, lambda pair: store.size_of(pair[0].values)):
            if (changing := [pair for pair in batch if merge.count(*pair)]) and write:
                store.atomically(site, partial(merge.write, changing))
        report.without_page = max(0, store.count_items(site) - report.items - report.unpaired)
        report.left_to_crawl = len(pages.missed.unfetched)
        for items in in_batches(merge.count_new(pages.missed), lambda item: store.size_of(item.values)):
            if write:
                store.atomically(site, partial(merge.create, items))
    if write:
        store.atomically(site, partial(journal.note_end, store, site, action))
    return report


def _noted(page: Reread, report: Replay) -> list[_Pair]:
    report.pages += 1
    report.items += len(page.pairs)
    report.unpaired += page.unpaired
    if page.error:
        report.errors[page.error] += 1
        report.error_urls.setdefault(page.error, page.page.url)
    return page.pairs


class _Merge:
    def __init__(self, store: Store, plan: Plan, action: str, report: Replay, only_fill: bool) -> None:
        self._store = store
        self._plan = plan
        self._action = action
        self._report = report
        self._only_fill = only_fill

    def count(self, stored: StoredItem, item: Item) -> bool:
        """Adds an item to the report, and says whether there is anything to write."""
        fates = self._fates(stored, item)
        for name, fate in fates.items():
            found = self._report.fields.setdefault(name, FieldReport())
            found.items[fate] += 1
            if len(found.samples) < SAMPLES and fate not in (Fate.ADDED, Fate.CONFIRMED):
                found.samples.append(Sample(stored.url, stored.values.get(name), item.values[name]))
        self._report.changed += bool({Fate.FILLED, Fate.CHANGED} & set(fates.values()))
        return bool(set(fates.values()) - _LEFT_ALONE)

    def count_new(self, missed: Iterable[tuple[StoredItem, bool]]) -> Iterator[StoredItem]:
        """Adds rows to the report, and gives those to write. A pipeline might have dropped or edited any of them."""
        report = self._report
        for item, is_sure in missed:
            if self._only_fill or not is_sure:
                report.left_to_crawl += 1
                continue
            report.new += 1
            report.new_samples += [Sample(item.url, None, item.values)] if report.new <= SAMPLES else []
            yield item

    def create(self, items: Sequence[StoredItem]) -> None:
        writes = self._begin()
        stored = self._store.get_items(self._report.site, [item.key for item in items])
        for item in items:
            if item.key not in stored:  # else a run has come in between
                item.tracking.created_in = self._action
                item.change_time = writes.now
                writes.put(item)
        self._read_again({item.task for item in items})
        writes.write()

    def _begin(self) -> ItemWrites:
        store = self._store
        site = self._report.site
        marks.check_free(store, site)
        marks.check_not_running(store, site)
        return ItemWrites(store, site, self._action, store.now())

    def _read_again(self, tasks: set[str]) -> None:
        """If the edit is taken back, or was only an `-a`, an incremental site would never look at these pages again."""
        for queue in self._store.queues(self._report.site) if tasks else ():
            self._store.put_tasks(queue, list(map(distrust, self._store.get_tasks(queue, tasks).values())))

    def write(self, pairs: Sequence[_Pair]) -> None:
        store = self._store
        site = self._report.site
        writes = self._begin()
        current = store.get_items(site, {key for stored, item in pairs for key in (stored.key, item.key)})
        new_keys = {}
        outdated = set()
        for as_read, item in pairs:
            if (stored := current.get(as_read.key)) != as_read or stored is None:
                continue  # a run has come in between, and knows better
            fates = self._fates(stored, item)
            self._apply(stored, item, fates, writes)
            if Fate.CHANGED in fates.values():
                outdated.add(stored.task)
            is_whole = not _LEFT_ALONE & set(fates.values())
            if is_whole and item.key not in current and self._is_keyed_by_values(item):
                new_keys[stored.key] = item.key  # or the next crawl would take the row for a new one
        self._read_again(outdated)
        writes.write()
        move_items(store, site, self._action, new_keys)

    def _is_keyed_by_values(self, item: Item) -> bool:
        return facts_of(self._plan, item.page).is_keyed_by_values and not self._plan.site.pages[item.page].detail

    @staticmethod
    def _apply(stored: StoredItem, item: Item, fates: dict[str, Fate], writes: ItemWrites) -> None:
        settled = [name for name, fate in fates.items() if fate not in _LEFT_ALONE]
        for name in settled:
            if fates[name] == Fate.ADDED:
                stored.values[name] = item.values[name]
            elif fates[name] != Fate.CONFIRMED:
                writes.change(stored, name, item.values[name])
        if stored.pending is not None:
            if stored.pending.keys() <= set(settled):
                take_proposed_source(stored)
            drop_pending(stored, settled)
        writes.put(stored)

    def _fates(self, stored: StoredItem, item: Item) -> dict[str, Fate]:
        fates = {name: self._fate(stored, item, name, value) for name, value in item.values.items()}
        return {name: fate for name, fate in fates.items() if fate}

    def _fate(self, stored: StoredItem, item: Item, name: str, value: Any) -> Fate | None:
        old = stored.values.get(name)
        pending = stored.pending or {}
        if name in self._plan.file_fields or (name in pending and not is_news(pending[name], value)):
            return None  # a file would have to be fetched, and a held value is for `status --accept` to apply
        if is_empty(old):
            return Fate.FILLED if not is_empty(value) else None if name in stored.values else Fate.ADDED
        if name in self._plan.volatile_fields or name in (item.precision or ()):
            return None  # such values differ at every reading
        if not is_news(old, value):
            return Fate.CONFIRMED if name in pending else None
        if is_empty(value) or name in item.defaulted:
            return Fate.EMPTIED
        return Fate.WITHHELD if self._only_fill else Fate.CHANGED
