"""Drops, at the end of a run, the kept pages that are older than `keep_pages` and that no item or undo needs."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from crawler.changes import journal
from crawler.config.site import Site
from crawler.items import HOUR
from crawler.runs.records import Run
from crawler.store import Store

PRUNED = "pruned"
_EVERY = 20 * HOUR
"""It looks at every old page, so a site that runs all day does it about once a day."""


def prune(store: Store, site: Site, run: Run) -> Iterator[Callable[[Run], object]]:
    now = store.now()
    keep = int((site.keep_pages or 0) * 1000)
    last = next(iter(store.records(PRUNED, run.site, PRUNED)), {"time": 0, "is_done": True})
    if last["is_done"] and 0 <= now - last["time"] < min(keep, _EVERY):
        return
    keeps_none = site.keep_pages is None
    before = 2**62 if keeps_none else now - keep
    undo_limit = journal.undo_limit(store, run.site)
    has_orphans = not last["is_done"]

    def note(is_done: bool, run: Run) -> None:
        store.put_record(PRUNED, run.site, PRUNED, {"time": now, "is_done": is_done})

    def drop_pages(ids: Sequence[str], run: Run) -> None:
        nonlocal has_orphans
        if unused := set(ids) if keeps_none else set(ids) - store.pages_in_use(run.site, ids, undo_limit):
            if not has_orphans:
                note(False, run)
            store.delete_pages(run.site, unused, before)
            has_orphans = True

    def drop_bodies(hashes: Sequence[str], run: Run) -> None:
        nonlocal has_orphans
        has_orphans |= store.delete_unused_bodies(run.site, hashes) > 0

    for ids in store.scan_page_ids(run.site, before):
        yield partial(drop_pages, ids)
    for _ in range(2):  # a dictionary is free only once the bodies that need it have gone
        if has_orphans:
            has_orphans = False
            for hashes in store.scan_body_hashes(run.site):
                yield partial(drop_bodies, hashes)
    yield partial(note, True)
