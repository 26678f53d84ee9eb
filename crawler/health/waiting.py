"""The values that are held now: by the last run, and by earlier ones in items that have not been read since."""

from collections.abc import Iterator

from crawler.health.columns import shown_pair
from crawler.health.updates import SHOWN_SAMPLES
from crawler.items import StoredItem, Values
from crawler.queue.results import files_in
from crawler.runs.records import Run, Sample, Suspect
from crawler.store import Store


def waiting_items(store: Store, site: str) -> Iterator[list[StoredItem]]:
    yield from store.scan_items(site, pending=True)
    yield from store.scan_items(site, held=True)


def held_values(item: StoredItem) -> Values:
    return {name: value for name, value in (item.pending or {}).items() if not any(files_in(value))}


def held_earlier(item: StoredItem, last: Run) -> Values:
    return held_values(item) if item.tracking.is_judged and item.tracking.proposed_in != last.id else {}


def mended_fields(store: Store, run: Run) -> set[str]:
    """Those of which the run held values and none waits any more, as after a replay with a mended site file."""
    fields = {suspect.field for suspect in run.suspects if suspect.held}
    for items in waiting_items(store, run.site) if fields else ():
        fields.difference_update(*(held_values(item) for item in items if item.tracking.proposed_in == run.id))
    return fields


def earlier_suspects(store: Store, last: Run) -> list[Suspect]:
    found: dict[tuple[str, str], Suspect] = {}
    for items in waiting_items(store, last.site):
        for item in items:
            for name, value in held_earlier(item, last).items():
                suspect = found.setdefault((item.page, name), Suspect(item.page, name, "has not been read since"))
                suspect.held += 1
                if len(suspect.samples) < SHOWN_SAMPLES:
                    old = None if item.is_held else item.values.get(name)
                    suspect.samples.append(Sample(item.url, *shown_pair(old, value)))
    return list(found.values())
