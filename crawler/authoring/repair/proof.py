"""The proof of a mend: a trial on the sampled pages that stores nothing. Each way in which it fails is an objection.

A wrong mend mostly gives every stored value back. It goes wrong in what else it matches, so that is looked at too.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import locations_in
from crawler.authoring.repair.history import Visit
from crawler.authoring.repair.nearness import (
    MOVED_FIGURES,
    comes_back,
    comes_back_in_order,
    goes_by_words,
    is_figure,
    most_are_padded,
)
from crawler.authoring.repair.pages import LivePages, PageSample, length_of
from crawler.authoring.repair.result import Check, State
from crawler.authoring.repair.rows import Found, PageRows
from crawler.authoring.repair.strangers import odd_texts
from crawler.authoring.repair.working_copy import WorkingCopy
from crawler.items import Item, StoredItem, is_empty
from crawler.loaders.queries import Scope
from crawler.tasks import Kind, PageResult

_TROUBLE = ("unreadable", "next_not_found", "hook_failed", "unjudged")
"""The counts of a page's result that a run would find fault with."""


@dataclass(frozen=True)
class _Read:
    item: Item
    """An item, or a row that is carried to its detail page."""
    stored: StoredItem | None
    """The one that a run would take it for."""


class Trial:
    """One page type's sample, read as a run would read it."""

    def __init__(self, copy: WorkingCopy, sample: PageSample, live: LivePages) -> None:
        self._copy = copy
        self._sample = sample
        self._live = live
        self._name = sample.name
        self._config = copy.site.pages[sample.name]
        self._stored = live.stored[sample.name]
        self._by_key = {item.key: item for item in self._stored.items}
        self._results = [(visit, visit.read(copy.readers[sample.name])) for visit in sample.visits]
        self._read = [read for visit, result in self._results for read in self._items_in(visit, result)]

    def _items_in(self, visit: Visit, result: PageResult) -> Iterator[_Read]:
        for item in result.items:
            if self._config.rows or self._config.key:
                yield _Read(item, self._by_key.get(item.key))
            else:
                yield _Read(item, self._stored.at(visit.page.url) or self._stored.at(visit.task.url))
        for link in result.links:
            if link.row:
                yield _Read(link.row, self._stored.at(link.url))

    def objections(self, checks: Sequence[Check]) -> list[str]:
        found = [*self._alarms(), *self._lost_items(), *self._changed_values(), *self._empty_fields()]
        found += self._strange_rows() if self._config.rows else self._strange_pages()
        mended = [check.part for check in checks if check.page == self._name and check.state == State.MENDED]
        if any(part.startswith(("rows", "follow")) for part in mended):
            found += self._other_lengths()
        return [f"{self._name}: {objection}" for objection in found]

    def wrong_rows(self) -> list[str]:
        """The texts of the rows that are surely no items. An odd row may be one, if the list is as long as it was."""
        wrong = self._texts_of_items(self._rows.passed_over)
        visit, result = self._results[0]
        if length_of(result) != self._live.old_length(visit):
            wrong += self._texts_of_items(self._rows.unlike) + self._odd_texts()
        return list(dict.fromkeys(wrong))

    def _alarms(self) -> Iterator[str]:
        if 3 * len(self._sample.failed) > len(self._results):
            yield f"{len(self._sample.failed)} of the pages that were tried could not be fetched"
        unmatched = [visit.page.url for visit, result in self._results if not result.matched]
        if unmatched and not self._copy.takes_any_page(self._name):
            yield f"nothing matches at {unmatched[0]}"
        for _, result in self._results:
            yield from (sample for key, sample in result.samples.items() if key.startswith(_TROUBLE))

    def _lost_items(self) -> Iterator[str]:
        found = [read.stored for read in self._read if read.stored]
        # One link may lead to a page of many items.
        linked = {item.url for item in found if item.page != self._name}
        missing = {item.key for item in self._stored.items if item.url not in linked} - {item.key for item in found}
        if missing and (lost := missing.intersection(self._shown_keys())):
            yield f"{len(lost)} of the stored items that its pages show would not be found again"

    def _shown_keys(self) -> Iterator[str]:
        yield from (pair.item.key for pair in self._sample.pairs)
        for page in self._sample.pages if self._config.rows else ():
            whole = Scope(page)
            for location in locations_in(whole):
                item = self._stored.only_holder(location, whole)
                if item and not (location.element is not None and layout_of(page).is_boilerplate(location.element)):
                    yield item.key

    def _changed_values(self) -> Iterator[str]:
        for name in self._config.stored_fields:
            if any(field.builtin or field.header for field in self._config.fields[name]):
                continue
            values = [
                (read.item.values.get(name), read.stored.values.get(name))
                for read in self._read
                if read.stored and name not in (read.item.precision or ())  # "3 days ago" differs on each visit
            ]
            changed = [(value, old) for value, old in values if not _is_same(value, old)]
            moved = sum(is_figure(value) and is_figure(old) for value, old in changed)
            if moved < len(changed) or moved > MOVED_FIGURES * len(values):
                yield f"'{name}' would change in {len(changed)} of {len(values)} stored items"
            elif most_are_padded(values):
                yield f"'{name}' would gain words in most stored items"

    def _empty_fields(self) -> Iterator[str]:
        for name in self._config.stored_fields:
            was_always_filled = not any(is_empty(item.values.get(name)) for item in self._stored.items)
            if was_always_filled and (lacking := sum(is_empty(read.item.values.get(name)) for read in self._read)):
                yield f"'{name}' was always filled, and would be empty in {lacking} of {len(self._read)} items"
        always_led_on = self._config.detail and all(item.page != self._name for item in self._stored.items)
        if always_led_on and any(result.items for _, result in self._results):
            yield "every row had a detail link, and some would have none"

    def _strange_rows(self) -> Iterator[str]:
        if strange := self._texts_of_items(self._rows.strangers) + self._odd_texts():
            yield f'a new row is unlike those of the stored items: "{strange[0]}"'

    def _strange_pages(self) -> Iterator[str]:
        for visit, result in self._results:
            if result.items and any(scope.page is visit.page for scope in self._sample.unlike):
                yield f"{visit.page.url} is not built like the pages of stored items"

    def _other_lengths(self) -> Iterator[str]:
        for visit, result in self._results:
            if visit.task.kind == Kind.NEXT:
                continue
            before = self._live.old_length(visit)
            if before is None:
                yield f"no kept page shows how long the list at {visit.page.url} was"
            elif length_of(result) != before:
                yield f"the list at {visit.page.url} had {before} entries, and would have {length_of(result)}"

    @cached_property
    def _rows(self) -> Found:
        return PageRows(self._copy, self._sample, self._live).present()

    def _texts_of_items(self, rows: Sequence[Scope]) -> list[str]:
        """Of the rows in which a field or link finds something. The others are passed over by a run."""
        reader = self._copy.readers[self._name]
        texts = []
        for scope in rows:
            row = reader.fields.load(scope, {})
            if not row.lacks and (row.found or any(link.read(scope, row.names) for link in reader.details)):
                texts.append(next((location.text[:40] for location in locations_in(scope)), ""))
        return texts

    def _odd_texts(self) -> list[str]:
        new = [read.item.values for read in self._read if read.stored is None]
        return [text[:40] for name in self._config.stored_fields for text in odd_texts(name, new, self._stored.items)]


def _is_same(value: Any, old: Any) -> bool:
    """Stricter than a search needs to be: another case or other quotes would be stored as a change."""
    if isinstance(value, str) and isinstance(old, str) and not goes_by_words(old):
        return value.split() == old.split()
    if is_empty(value) and is_empty(old):
        return True
    return comes_back_in_order(value, old) if isinstance(old, list) else comes_back(value, old)
