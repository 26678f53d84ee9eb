"""What a judged run found, and what it made new, changed and gone. Held and doubted data is never among it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

from crawler.items import StoredItem, Values
from crawler.runs.records import Run
from crawler.store import Store


@dataclass(frozen=True)
class News:
    kind: Literal["new", "changed", "gone"]
    item: StoredItem
    old: Values = field(default_factory=dict)
    """The earlier values of the fields that changed."""
    is_back: bool = False
    """Whether a new item is one that had gone."""


def accept_action(run: Run) -> str:
    """What the changes that `--accept` applied are filed under."""
    return f"{run.id}/accept"


def found_by(store: Store, run: Run) -> Iterator[list[StoredItem]]:
    return store.scan_items(run.site, seen_by=(run.scope_id, run.id))


def fate(item: StoredItem, run: Run) -> str:
    """What a run that found the item counts it as."""
    if item.tracking.created_in == run.id:
        return "new"
    return "changed" if item.tracking.changed_in == run.id else "unchanged"


def news_of(store: Store, run: Run, accepted: bool = False) -> Iterator[News]:
    """It holds until the site's next run. With `accepted`, only what `--accept` added to it."""
    actions = [accept_action(run)] if accepted else [run.id, accept_action(run)] if run.accepted else [run.id]
    old: dict[str, Values] = defaultdict(dict)
    for action in actions:
        for change in chain.from_iterable(store.scan_changes(run.site, since=run.start_time, run=action)):
            old[change.key].setdefault(change.field, change.old)
    for items in store.scan_items(run.site, since=run.start_time):
        for item in items:
            tracking = item.tracking
            if item.gone_time is not None:
                yield from [News("gone", item)] if tracking.gone_in in actions else ()
            elif tracking.created_in in actions or tracking.returned_in in actions:
                yield News("new", item, old.get(item.key, {}), is_back=tracking.returned_in in actions)
            elif item.key in old:
                yield News("changed", item, old[item.key])
