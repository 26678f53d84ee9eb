"""The proof of a mend: a trial on the sampled pages that stores nothing. Each way in which it fails is an objection.

A wrong mend mostly gives every stored value back. It goes wrong in what else it matches, so that is looked at too.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from crawler.authoring.inference.layout import layout_of, template_similarity
from crawler.authoring.inference.locations import locations_in
from crawler.authoring.repair.nearness import comes_back, is_figure, is_long_text
from crawler.authoring.repair.pages import LivePages, PageSample, Visit
from crawler.authoring.repair.result import Check, State
from crawler.authoring.repair.rows import PageRows, describe_rows
from crawler.authoring.repair.working_copy import WorkingCopy
from crawler.config.template import as_text
from crawler.items import Item, StoredItem, is_empty
from crawler.loaders.queries import Scope
from crawler.tasks import Kind, PageResult

_TROUBLE = ("unreadable", "next_not_found", "hook_failed", "unjudged")
"""The counts of a page's result that a run would find fault with."""
_MOST_FIGURES = 0.8
_ALIKE = 0.6
_SIGN = re.compile(r"[^\w\s]")


def objections_to(checks: Sequence[Check]) -> Iterator[str]:
    for check in checks:
        if check.state in (State.BROKEN, State.UNCHECKED):
            yield f"{check.name} is {check.state}"
        elif check.doubt:
            yield f"{check.name}: {check.doubt}"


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
        self._results = [visit.read(copy.readers[sample.name]) for visit in sample.visits]
        self._items = [
            found
            for visit, result in zip(sample.visits, self._results, strict=True)
            for found in self._in(visit, result)
        ]
        """Each item or carried row, with the stored item that a run would take it for."""

    def _in(self, visit: Visit, result: PageResult) -> Iterator[tuple[Item, StoredItem | None]]:
        for item in result.items:
            is_its_page = not (self._config.rows or self._config.key)
            yield item, self._stored.at(visit.page.url) if is_its_page else self._by_key.get(item.key)
        for link in result.links:
            if link.row:
                yield link.row, self._stored.at(link.url)

    def objections(self, changed_parts: set[str]) -> Iterator[str]:
        """`changed_parts` are those of its page type that were mended."""
        found = [*self._alarms(), *self._lost_items(), *self._changed_values(), *self._empty_fields()]
        found += self._strange_rows() if self._config.rows else self._strange_pages()
        if changed_parts & {"rows", "follow"}:
            found += self._other_length()
        return (f"{self._name}: {objection}" for objection in found)

    def wrong_rows(self) -> str:
        """Describes the rows that are surely no items, if there are any."""
        if strangers := PageRows(self._copy, self._sample, self._live).wrong_items():
            return describe_rows(strangers)
        odd = self._odd_values()
        first = self._sample.visits[0]
        if odd and _length(self._results[0]) > (self._old_length(first) or 0):
            return f'{len(odd)} that seem to be no items, such as "{odd[0][:40]}"'
        return ""

    def _alarms(self) -> Iterator[str]:
        for visit, result in zip(self._sample.visits, self._results, strict=True):
            if not result.matched:
                yield f"nothing matches at {visit.page.url}"
            yield from (sample for key, sample in result.samples.items() if key.startswith(_TROUBLE))
        if self._config.rows and self._config.detail and any(result.items for result in self._results):
            yield from ["some rows have no detail link"] * all(item.page != self._name for item in self._stored.items)

    def _lost_items(self) -> Iterator[str]:
        shown = {pair.item.key: pair.item for pair in self._sample.pairs}
        for page in self._sample.pages if self._config.rows else ():
            whole = Scope(page)
            for location in locations_in(whole):
                item = self._stored.only_holder(location, whole)
                if item and (location.element is None or not layout_of(page).is_boilerplate(location.element)):
                    shown[item.key] = item
        found = {stored.key for _, stored in self._items if stored}
        # The items of a page with rows, or of one further on, are not one to a link.
        found |= {
            item.key for item in shown.values() if self._stored.at(item.url) is not item and item.page != self._name
        }
        if lost := shown.keys() - found:
            yield f"{len(lost)} of the stored items that its pages show would not be found again"

    def _changed_values(self) -> Iterator[str]:
        known = [(item, stored) for item, stored in self._items if stored]
        for name in self._config.stored_fields:
            if any(field.builtin or field.header for field in self._config.fields[name]):
                continue
            # A time that is counted from now differs on each visit.
            values = [
                (item.values.get(name), stored.values.get(name))
                for item, stored in known
                if name not in (item.precision or ())
            ]
            changed = [(value, old) for value, old in values if not _is_same(value, old)]
            moved = [value for value, old in changed if is_figure(value) and is_figure(old)]
            if len(moved) < len(changed) or len(moved) > (1 - _MOST_FIGURES) * len(values):
                yield f"'{name}' would change in {len(changed)} of {len(values)} stored items"

    def _empty_fields(self) -> Iterator[str]:
        for name in self._config.stored_fields:
            was_always_filled = all(not is_empty(item.values.get(name)) for item in self._stored.items)
            if was_always_filled and (lacking := sum(is_empty(item.values.get(name)) for item, _ in self._items)):
                yield f"'{name}' was always filled, and would be empty in {lacking} items"

    def _strange_rows(self) -> Iterator[str]:
        if strangers := PageRows(self._copy, self._sample, self._live).wrong_items():
            yield f"among its rows are {describe_rows(strangers)}"
        if odd := self._odd_values():
            yield f'a new item has a value unlike all stored ones: "{odd[0][:40]}"'

    def _odd_values(self) -> list[str]:
        """The texts of new items that lack a sign which all stored ones have, as a file name has its dot."""
        odd = []
        for name in self._config.stored_fields:
            old = [item.values.get(name) for item in self._stored.items]
            if len(old) > 4 and all(isinstance(text, str) for text in old):
                signs = set.intersection(*(set(_SIGN.findall(as_text(text))) for text in old))
                new = [item.values.get(name) for item, stored in self._items if stored is None]
                odd += [text for text in new if isinstance(text, str) and not signs <= set(text)]
        return odd

    def _strange_pages(self) -> Iterator[str]:
        known = [pair.scope.page for pair in self._sample.pairs]
        for page in (scope.page for scope in self._sample.others):
            if all(template_similarity(page, other) < _ALIKE for other in known):
                yield f"{page.url} is not built like the pages of stored items"

    def _other_length(self) -> Iterator[str]:
        for visit, result in zip(self._sample.visits, self._results, strict=True):
            if visit.link.kind == Kind.NEXT:
                continue
            before = self._old_length(visit)
            if before is None:
                yield f"no kept page shows how long the list at {visit.page.url} was"
            elif _length(result) != before:
                yield f"the list at {visit.page.url} had {before} entries, and would have {_length(result)}"

    def _old_length(self, visit: Visit) -> int | None:
        url = self._copy.site.secrets.hide(visit.link.url)
        if old := self._live.history.old_page(self._name, url):
            return _length(self._copy.original_readers[self._name].read(old.page, old.task))
        return sum(item.url == url for item in self._stored.items) or None


def _length(result: PageResult) -> int:
    return len(result.items) + len(result.links) + sum(len(set(urls)) for urls in result.follow.values())


def _is_same(value: Any, old: Any) -> bool:
    """Stricter than a search needs to be: another case or other quotes would be stored as a change."""
    if isinstance(value, str) and isinstance(old, str) and not is_long_text(old):
        return value.split() == old.split()
    return (is_empty(value) and is_empty(old)) or comes_back(value, old)
