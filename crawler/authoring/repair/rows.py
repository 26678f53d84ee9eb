"""Checks and mends a page type's `rows`."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from crawler.authoring.inference.dom import classes
from crawler.authoring.inference.fragments import as_page, fragments_of, in_answer
from crawler.authoring.inference.locations import row_element
from crawler.authoring.inference.ranker import cheapest_first
from crawler.authoring.inference.rows import Rows, json_rows, rows_around, select_rows, spread
from crawler.authoring.inference.similarity import builds_of
from crawler.authoring.inference.specs import Spec, field_spec
from crawler.authoring.repair.page_fields import PageFields, names_of
from crawler.authoring.repair.pages import LivePages, PageSample
from crawler.authoring.repair.result import Check, State
from crawler.authoring.repair.stored import Pair, StoredValues
from crawler.authoring.repair.strangers import Build, narrower, was_on, wider
from crawler.authoring.repair.working_copy import WorkingCopy
from crawler.documents.page import Page
from crawler.loaders.queries import Scope

_AT_EACH_END = 30
_ANCHORS = 6
_FRAGMENTS = 3


@dataclass(frozen=True)
class Found:
    """What a selector for rows takes on the sampled pages. Of a long list, only some rows are looked at."""

    lengths: list[int]
    """Its matches on each page."""
    pairs: list[Pair]
    others: list[Scope]
    """Those that show no stored item."""
    repeats: int
    """Those that show an item which another shows too."""
    old_pages: list[Page]
    """The kept ones on which every row was an item."""

    @cached_property
    def unlike(self) -> list[Scope]:
        """Of the others, those that are not built like any row that shows a stored item."""
        builds = {Build.of(pair.scope) for pair in self.pairs}
        return [row for row in self.others if not any(map(Build.of(row).is_like, builds))]

    @cached_property
    def passed_over(self) -> list[Scope]:
        """Of the others, those that the old pages had too, and that were no items then."""
        return [row for row in self.others if was_on(row, self.old_pages)]

    @property
    def evidence(self) -> float:
        return sum(pair.evidence for pair in self.pairs)

    @property
    def rank(self) -> float:
        """Of two lists that show the same, the one without other things or repeats in it comes first."""
        return round(self.evidence - 0.02 * (len(self.strangers) + self.repeats), 2)

    @property
    def strangers(self) -> list[Scope]:
        return list(dict.fromkeys([*self.unlike, *self.passed_over]))


class PageRows:
    def __init__(self, copy: WorkingCopy, sample: PageSample, live: LivePages) -> None:
        self._copy = copy
        self._sample = sample
        self._name = sample.name
        self._live = live
        self._stored = live.stored[sample.name]

    def mend(self) -> Check:
        """Leaves the rows that it has settled on in the sample."""
        found = self.present()
        better = None if self._serves_all(found) else self._best_list()
        if better and better[1].evidence > 1.3 * found.evidence:
            selector, found = better
            self._copy.put_first([selector], self._name, "rows")
            self._sample.has_new_rows = True
        self._sample.pairs = found.pairs
        self._sample.others = found.others
        if found.pairs:
            state = State.MENDED if self._sample.has_new_rows else State.WORKS
            return Check(self._name, "rows", state, f"finds {sum(found.lengths)} rows, which show stored items")
        if found.others:
            return Check(self._name, "rows", State.UNCHECKED, f"finds {sum(found.lengths)} rows, but no stored item")
        if all(visit.read(self._copy.readers[self._name]).counts["empty"] for visit in self._sample.visits):
            return Check(self._name, "rows", State.UNCHECKED, "the list says that it is empty")
        return Check(self._name, "rows", State.BROKEN, "finds nothing, and no list on the page shows stored items")

    def present(self) -> Found:
        return self._found([self._copy.readers[self._name].rows(Scope(page), {}) for page in self._sample.pages])

    def _serves_all(self, found: Found) -> bool:
        """Whether the rows as they are give every field and link, however much more a wider row would show."""
        if len(found.pairs) < 2:
            return False
        fields = PageFields(self._copy, replace(self._sample, pairs=found.pairs), self._live.history)
        if not all(fields.tally(field).is_sound for field in self._copy.site.pages[self._name].stored_fields):
            return False
        details = self._copy.readers[self._name].details[:1]
        first = found.pairs[0]
        return all(link.read(first.scope, names_of(self._copy, self._name, first)) for link in details)

    def _best_list(self) -> tuple[Spec, Found] | None:
        options = next(filter(None, (_lists_on(page, self._stored) for page in self._sample.pages)), [])
        selectors = [field_spec(option.selector, {}) for option in cheapest_first(options)]
        offers = [(selector, self._select(selector)) for selector in selectors]
        offers = [offer for offer in offers if len(offer[1].pairs) >= min(2, len(self._stored.items))]
        if not offers:
            return None
        least = max((found for _, found in offers), key=lambda found: found.evidence).rank
        offers = [offer for offer in offers if round(offer[1].evidence, 2) >= least]  # spares looking for strangers
        best = max(offers, key=lambda offer: offer[1].rank)  # of equals the first, whose selector is surest
        return self._without_strangers(*best) or self._as_long_as_before(best[1]) or best

    def _without_strangers(self, selector: Spec, best: Found) -> tuple[Spec, Found] | None:
        for other in narrower(selector, [pair.scope for pair in best.pairs], best.strangers):
            found = self._select(other)
            if not found.strangers and sum(found.lengths) == sum(best.lengths) - len(best.strangers):
                return other, found
        return None

    def _as_long_as_before(self, best: Found) -> tuple[Spec, Found] | None:
        """A first page that has become shorter may have a row in another place."""
        before = self._live.old_length(self._sample.visits[0]) or 0
        for other in wider([pair.scope for pair in best.pairs]) if best.lengths[0] < before else ():
            found = self._select(other)
            if found.lengths[0] == before and len(found.pairs) >= len(best.pairs) and not found.passed_over:
                return other, found
        return None

    def _select(self, selector: Spec) -> Found:
        return self._found([select_rows(selector, page) for page in self._sample.pages])

    def _found(self, pages: list[list[Scope]]) -> Found:
        rows = [row for page in pages for row in _telling_rows(page)]
        pairs = self._stored.pair(rows)
        others = [row for row in rows if not self._stored.shown_in(row)]
        config = self._copy.site.pages[self._name]
        visits = [] if config.where or config.call else self._sample.visits
        old_pages = [old.page for visit in visits if (old := self._live.old_page(visit))]
        return Found(list(map(len, pages)), pairs, others, len(rows) - len(pairs) - len(others), old_pages)


def _telling_rows(rows: list[Scope]) -> list[Scope]:
    """Of a long list: both its ends, some from between, and one of each build."""
    if len(rows) <= 3 * _AT_EACH_END:
        return rows
    picked = {*rows[:_AT_EACH_END], *spread(rows, _AT_EACH_END), *rows[-_AT_EACH_END:]}
    picked.update(islice({_kind_of(row): row for row in rows}.values(), _AT_EACH_END))
    return [row for row in rows if row in picked]


def _kind_of(row: Scope) -> object:
    element = row_element(row)
    return Build.of(row) if element is None else (builds_of(row.page).of(element), *classes(element)[:1])


def _lists_on(page: Page, stored: StoredValues) -> list[Rows]:
    """Those that stored values are in."""
    locations = stored.known_locations(Scope(page))
    elements = [location.element for location in locations if location.element is not None]
    found = rows_around(spread(elements[:200], _ANCHORS), page, alone=len(stored.items) == 1)
    for fragment in islice(fragments_of(page), _FRAGMENTS):
        found += filter(None, (in_answer(rows, fragment) for rows in _lists_on(as_page(fragment, page), stored)))
    if any(location.block for location in locations):
        found += json_rows(page)
    return found
