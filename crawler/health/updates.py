"""What a run would do to each item, with new items paired to the missing ones that they seem to replace."""

from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass

from crawler.changes.page_facts import PageFacts, facts_of
from crawler.changes.pending import awaits_verdict
from crawler.health.columns import Kind, identity, kind_of, shown_pair
from crawler.items import StoredItem, Values, digest, is_empty
from crawler.runs.plan import Plan
from crawler.runs.records import Run, Sample, Suspect
from crawler.store import Store

SHOWN_SAMPLES = 5
MOST_LISTED = 1000
"""Items with one trait, since their keys are part of the run's record. More than that hold their whole field."""
_MOST_MISSING = 20_000
_LONGEST_KEY = 200


@dataclass(slots=True)
class Update:
    """One new or changed item."""

    key: str
    url: str
    page: str
    old: Values
    """Empty for a new item that replaces none."""
    new: Values
    """Only the values that differ."""
    new_page: str
    old_page: str = ""
    """The kept pages that they were read from."""
    replaces: str = ""
    """The key of the missing item that gave `old`."""
    unreadable: Collection[str] = ()
    is_from_unusual_page: bool = False
    is_hollow: bool = False
    """Whether it is a new page, among pages of any kind, that lacks most of what nearly all of them have."""


def proposals(store: Store, run: Run) -> Iterator[list[StoredItem]]:
    """The items that the run would change, and those that it added."""
    for items in store.scan_items(run.site, pending=True):
        yield [item for item in items if awaits_verdict(item, run) and item.tracking.created_in != run.id]
    if run.counts.get("new") or run.coordination.has_crashed:
        for items in store.scan_items(run.site, since=run.start_time):
            yield [item for item in items if item.tracking.created_in == run.id]


def update_of(item: StoredItem, run: Run, twin: StoredItem | None = None) -> Update:
    tracking = item.tracking
    update = Update(item.key, item.url, item.page, item.values, item.pending or {}, tracking.proposed_page)
    update.unreadable = tracking.unreadable or ()
    update.is_from_unusual_page = tracking.is_from_unusual_page
    if tracking.created_in != run.id:
        update.old_page = item.kept_page
        return update
    update.old = twin.values if twin else {}
    read = item.values | update.new
    update.new = {name: value for name, value in read.items() if not twin or value != update.old.get(name)}
    update.new_page = item.kept_page
    if twin:
        update.old_page = twin.kept_page
        update.replaces = twin.key
    return update


def suspect_of(page: str, name: str, reason: str, updates: list[Update], holds_all: bool = False) -> Suspect:
    """Unless it `holds_all` of the field's changes, it holds those of these items."""
    samples = [Sample(one.url, *shown_pair(one.old.get(name), one.new.get(name))) for one in updates[:SHOWN_SAMPLES]]
    suspect = Suspect(page, name, reason, samples=samples)
    if not holds_all and len(updates) < MOST_LISTED:
        suspect.keys = list(dict.fromkeys(update.key for update in updates))
        suspect.replaces = [update.replaces for update in updates if update.replaces]
    return suspect


class MissingItems:
    """An item whose key is made of its values is new whenever one of those changes. This finds what it was."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._count = 0
        self._by_value: dict[Hashable, StoredItem | None] = {}
        """None where several have that value."""

    def __bool__(self) -> bool:
        return bool(self._by_value)

    def add(self, item: StoredItem) -> None:
        self._count += 1
        for place in self._places(item) if self._count <= _MOST_MISSING else ():
            self._by_value[place] = None if place in self._by_value else item

    def moved(self, item: StoredItem) -> StoredItem | None:
        """The one that had the same values under another URL."""
        return self._by_value.get(self._without_links(item))

    def twin(self, item: StoredItem) -> StoredItem | None:
        """The one whose key it has with a label or suffix, or else, with no `key`, that shares most of its values."""
        if not self._by_value:
            return None
        facts = facts_of(self._plan, item.page)
        for name, value in _key_values(facts, item).items():
            for part in [value] if facts.is_keyed_by_values else _ends_of(value):
                found = self._by_value.get((item.page, name, identity(part)))
                if found and (facts.key or _share_most_values(found, item)):
                    return found
        return None

    def _places(self, item: StoredItem) -> Iterator[Hashable]:
        for name, value in _key_values(facts_of(self._plan, item.page), item).items():
            yield item.page, name, identity(value)
        if rest := self._without_links(item):
            yield rest

    def _without_links(self, item: StoredItem) -> str:
        """A digest of its other values, if it is known by a URL and has a text to recognise it by."""
        key = facts_of(self._plan, item.page).key
        if not (all(kind_of(item.values.get(name)) is Kind.LINK for name in key) if key else item.key == item.task):
            return ""
        values = self._plan.lasting_values(item)
        rest = {name: value for name, value in values.items() if kind_of(value) is not Kind.LINK}
        return digest(item.page, rest) if Kind.TEXT in map(kind_of, rest.values()) else ""


def _key_values(facts: PageFacts, item: StoredItem) -> Values:
    return {name: value for name, value in item.values.items() if facts.is_keyed_by(name) and not is_empty(value)}


def _ends_of(value: object) -> Iterator[str]:
    """What is left of a text without a label or suffix, the longest first. "No. 1" is not what "No. 10" was."""
    if not isinstance(value, str) or len(value) > _LONGEST_KEY:
        return
    for cut in range(1, len(value)):
        if not value[cut - 1 : cut + 1].isdigit():
            yield value[cut:]
        if not value[-cut - 1 :][:2].isdigit():
            yield value[:-cut]


def _share_most_values(old: StoredItem, new: StoredItem) -> bool:
    filled = {name: value for name, value in old.values.items() if not is_empty(value)}
    return 2 * sum(new.values.get(name) == value for name, value in filled.items()) >= len(filled)
