"""Values that earlier runs held, in items that have not been read since, as when they left the site."""

from collections.abc import Iterator

from crawler.health.survey import brief
from crawler.items import StoredItem, Values
from crawler.queue.results import files_in
from crawler.runs.records import Run, Sample, Suspect
from crawler.store import Store

_SHOWN_SAMPLES = 5


def waiting_items(store: Store, site: str) -> Iterator[list[StoredItem]]:
    yield from store.scan_items(site, pending=True)
    yield from store.scan_items(site, held=True)


def held_values(item: StoredItem) -> Values:
    return {name: value for name, value in (item.pending or {}).items() if not any(files_in(value))}


def held_earlier(item: StoredItem, last: Run) -> Values:
    return held_values(item) if item.tracking.is_judged and item.tracking.proposed_in != last.id else {}


def earlier_suspects(store: Store, last: Run) -> list[Suspect]:
    found: dict[tuple[str, str], Suspect] = {}
    for items in waiting_items(store, last.site):
        for item in items:
            for name, value in held_earlier(item, last).items():
                suspect = found.setdefault((item.page, name), Suspect(item.page, name, "has not been read since"))
                suspect.held += 1
                if len(suspect.samples) < _SHOWN_SAMPLES:
                    old, new = None if item.is_held else brief(item.values.get(name)), brief(value)
                    suspect.samples.append(Sample(item.url, old and old.shown, new and new.shown))
    return list(found.values())
