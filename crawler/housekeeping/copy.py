"""Copies a whole store into an empty one of either kind."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import msgspec

from crawler.errors import InputError
from crawler.housekeeping import marks
from crawler.items import StoredItem
from crawler.runs.records import RUN, Outcome, runs_of, save_run
from crawler.store import UNFINISHED_COPY, Store
from crawler.store.base import in_batches
from crawler.store.events import ALL_KINDS
from crawler.store.pages import Body

_ROWS_A_WRITE = 5000
"""Keys come in no order, so each transaction rewrites much of an index. No one else is waiting for the target."""


@dataclass
class CopiedSite:
    site: str
    items: int
    has_tasks: bool
    """False where it was crawled meanwhile in a store that has no snapshots. Its next run then reads every page."""


def copy_store(source: Store, target: Store) -> Iterator[CopiedSite]:
    """Open `target` with `connect`. Until the copy is whole it refuses all use but another copy into it."""
    if source.address == target.address:
        raise InputError(f"{target.address} is the store itself")
    if not source.sites():
        raise InputError(f"the store at {source.address} is empty, so there is nothing to copy")
    if not target.records(UNFINISHED_COPY) and target.sites():
        raise InputError(f"the store at {target.address} is not empty; copy into a new file or database")
    target.put_record(UNFINISHED_COPY, "", "", {"source": source.address})
    for site in target.sites():
        _clear(target, site)
    with source.snapshot():
        for site in source.sites():
            marks.check_free(source, site)
            copied = _copy_site(source, target, site)
            if site:
                yield copied
    target.delete_record(UNFINISHED_COPY, "", "")


def _clear(store: Store, site: str) -> None:
    while store.atomically(site, partial(store.delete_some, site)):
        pass
    for record in store.records_of(site):
        if record.kind != UNFINISHED_COPY:
            store.delete_record(record.kind, site, record.key)


def _copy_site(source: Store, target: Store, site: str) -> CopiedSite:
    """Records come first: by them, what an earlier try left behind is found."""

    def write(put: Callable[..., None], name: str, batches: Iterable[Iterable[object]]) -> None:
        for batch in in_batches(chain.from_iterable(batches), _size, _ROWS_A_WRITE):
            target.atomically(site, partial(put, name, batch))

    records = source.records_of(site)
    for record in records:
        target.put_record(record.kind, site, record.key, record.content)
    for queue in source.queues(site):
        write(target.put_tasks, queue, source.scan_tasks(queue))
    last_seq = source.last_seq(site)
    items = chain(source.scan_items(site), source.scan_items(site, held=True))
    write(target.put_items, site, (_checked(batch, target, site) for batch in items))
    write(target.put_events, site, source.scan_events(site, kinds=ALL_KINDS, before=last_seq + 1))
    # Without a snapshot, some items were read before these events and some after.
    for event in chain.from_iterable(source.scan_events(site, kinds=ALL_KINDS, after=last_seq)):
        target.add_to_log(site, [event])
    write(target.put_pages, site, source.scan_pages(site))
    bodies = (source.get_body(site, hashed) for hashes in source.scan_body_hashes(site) for hashed in hashes)
    write(target.put_bodies, site, [filter(None, bodies)])
    runs_then = [record for record in records if record.kind == RUN]
    is_of_one_moment = runs_then == [record for record in source.records_of(site) if record.kind == RUN]
    _settle_runs(target, site, is_of_one_moment)
    return CopiedSite(site, target.count_items(site), is_of_one_moment)


def _size(record: object) -> int:
    return len(record.data if isinstance(record, Body) else msgspec.json.encode(record))


def _checked(items: list[StoredItem], target: Store, site: str) -> list[StoredItem]:
    for item in items:
        if target.size_of([item.values, item.pending]) > target.max_item_bytes:
            raise InputError(
                f"{site}: the item from {item.url} is over the {target.max_item_bytes // 1024**2} MB that "
                f"{target.address} can hold; `scrapy sites forget {site} --field NAME` drops a large field"
            )
    return items


def _settle_runs(store: Store, site: str, is_of_one_moment: bool) -> None:
    """No worker of the source works on the copy. Tasks of several moments may lack links, and cannot be resumed."""
    for run in runs_of(store, site):
        if run.end_time is None:
            run.coordination.has_crashed |= bool(run.coordination.workers)
            run.coordination.workers = {}
            run.coordination.leader = ""
            run.outcome = Outcome.INTERRUPTED if run.outcome == Outcome.RUNNING else run.outcome
            run.end_time = None if is_of_one_moment else run.update_time
            save_run(store, run)
    for queue in () if is_of_one_moment else store.queues(site):
        while store.delete_some_tasks(queue):
            pass
