"""Looks at each page as it is read for signs that it is a stand-in, and samples a few to learn their layout."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache

from crawler.changes.page_facts import facts_of
from crawler.documents.formats import HTML
from crawler.documents.page import Page
from crawler.health.inspection import Inspection
from crawler.health.layout import Layout, PageSample, columns_of, is_closed
from crawler.health.page_checks import CHECKS, SURE_CHECKS, cut_document
from crawler.health.profile import PageProfile, Profile
from crawler.health.signs import Signs
from crawler.health.wording import Notice
from crawler.items import digest
from crawler.runs.plan import Plan
from crawler.runs.records import Run
from crawler.store import Store
from crawler.tasks import Kind, LastRead, PageResult, Task

_SAMPLED = frozenset((1, 2, 4, 12, 50, 250, 1500, 10_000))
"""Which pages of a type, in the order of reading. Listing a page's features costs as much as reading it."""
_SAMPLED_ENDINGS = 3
_MOST_CAPTIONS = 10_000
_HARDLY_EVER = 0.02
_NO_LAYOUT = Layout()


class Inspector:
    """It reads the store once, when it is made."""

    def __init__(self, store: Store, plan: Plan, run: Run) -> None:
        self._plan = plan
        self._profile = Profile.load(store, run)
        self._first_layouts: dict[str, Layout] = {}
        self._always = cache(self._always_filled)
        self._captions: dict[str, set[str]] = defaultdict(set)
        self._pages: Counter[str] = Counter()
        self._endings: Counter[str] = Counter()

    def inspect(self, page: Page, task: Task, requested_url: str, result: PageResult) -> Signs:
        facts = facts_of(self._plan, task.page)
        norm = self._profile.pages.get(task.page)
        if task.kind == Kind.SITEMAP:
            return self._inspect_sitemap(Inspection(page, task, requested_url, result, facts, _NO_LAYOUT, False, ()))
        has_norm = bool(norm and norm.layout.shares and norm.layout.host == task.host)
        layout = norm.layout if norm and has_norm else self._first_layouts.get(task.page, _NO_LAYOUT)
        layout = layout if layout.host == task.host else _NO_LAYOUT
        captions = self._captions[task.page]
        seen = Inspection(page, task, requested_url, result, facts, layout, has_norm, self._always(task.page), captions)
        if seen.has_become_empty:
            result.matched = True
            result.counts.update(["empty", "empty_data"])
            seen = replace(seen)
        is_accepted = bool(task.last_read and task.last_read.is_accepted)
        for check in SURE_CHECKS if is_accepted else CHECKS:
            if reason := check(seen):
                return Signs(doubt=reason)
        read = self._to_remember(seen)
        signs = Signs(last_read=read, has_lost_next=bool(read.next_link and not result.next))
        if not is_accepted:
            signs.lost = seen.lost
            signs.is_unlike = has_norm and seen.is_unlike
            signs.has_other_columns = layout.has_other_columns(page.body)
        if seen.is_one_item and not is_accepted:
            self._note_item_signs(seen, signs, norm)
        if self._is_sampled(seen):
            signs.sample = self._sample_of(seen)
        if result.next and seen.has_content and seen.caption:
            if len(captions) > _MOST_CAPTIONS:
                captions.clear()
            captions.add(seen.caption)
        return signs

    def _note_item_signs(self, seen: Inspection, signs: Signs, norm: PageProfile | None) -> None:
        signs.is_one_item = True
        signs.is_one_of_a_kind = seen.facts.is_open_ended and not seen.had_content
        if norm and norm.varied is not None:
            edited = norm.edited(seen.facts.definitions)
            signs.varied = [name for name in norm.varied if name not in edited]
            signs.varied_together = norm.varied_together
        notice, signs.heading = seen.notice
        signs.notice = None if notice is Notice.NO_RESULTS else notice
        signs.detour = seen.detour
        signs.new_redirect = seen.redirect if seen.is_newly_redirected else ""
        signs.is_bare = not (seen.has_norm or seen.facts.is_open_ended) and seen.is_sparse and seen.text_is_short
        signs.is_rebuilt = seen.is_rebuilt and not signs.detour
        if signs.notice:
            signs.is_odd = seen.is_odd if seen.has_norm else seen.is_sparse
        elif signs.lost or (seen.missing and not seen.facts.is_open_ended):
            is_stripped = 2 * seen.missing > seen.landmarks  # more than its empty fields explain
            signs.is_odd = seen.is_odd and (seen.foreign_share > 0 or is_stripped)

    def _inspect_sitemap(self, seen: Inspection) -> Signs:
        if reason := cut_document(seen):
            return Signs(doubt=reason)
        if seen.had_content and seen.is_html:
            return Signs(doubt="it is HTML, where a sitemap was expected")
        return Signs(last_read=self._to_remember(seen))

    def _always_filled(self, page: str) -> list[str]:
        profile = self._profile
        names = facts_of(self._plan, page).content_of(profile.fields_of(page))
        return [name for name in names if profile.field(page, name).empty_share(profile.time) <= _HARDLY_EVER]

    def _to_remember(self, seen: Inspection) -> LastRead:
        last = seen.task.last_read or LastRead()
        is_emptied = seen.had_content and not seen.result.matched and not seen.is_ending
        # A page that merely has no rows is believed the second time. One that is built otherwise is not.
        is_replaced = is_emptied and seen.is_unlike and not seen.says_no_results
        key = seen.result.items[0].key if seen.is_one_item and seen.result.items[0].key != seen.task.id else ""
        is_comparable = key and key != last.item_key
        earlier = last if seen.task.is_reread else LastRead()  # what this run's first reading found still counts
        return LastRead(
            has_content=seen.has_content or is_replaced,
            lost_content=is_emptied,
            redirect=self._plan.secrets.hide(seen.redirect),
            item_key=key,
            earlier_key=last.item_key if is_comparable else earlier.earlier_key,
            next_link=_next_link(seen) if seen.facts.selects_next and seen.has_content else "",
        )

    def _sample_of(self, seen: Inspection) -> PageSample:
        task = seen.task
        body = seen.page.body
        sample = PageSample(task.page, task.id, task.host, seen.features, seen.is_ending)
        sample.title = seen.caption if seen.is_ending else self._plan.secrets.hide(seen.title)
        sample.is_closed = is_closed(body)
        sample.size = len(body)
        sample.says_no_results = seen.facts.has_rows and seen.says_no_results
        if not self._plan.has_fixed_fields:  # a site file's kept pages tell each value's own column
            sample.columns = columns_of(body)
        return sample

    def _is_sampled(self, seen: Inspection) -> bool:
        name = seen.task.page
        if seen.is_ending:
            self._endings[name] += 1
            return self._endings[name] <= _SAMPLED_ENDINGS
        if not seen.has_content or seen.notice[0]:
            return False
        self._pages[name] += 1
        if not seen.has_norm and not seen.is_one_item and name not in self._first_layouts:
            self._first_layouts[name] = Layout(seen.task.host, dict.fromkeys(seen.features, 1.0))
        return self._pages[name] in _SAMPLED


def _next_link(seen: Inspection) -> str:
    """The link that `next` finds, or else the one that it used to find, if the page still has it."""
    if seen.result.next:
        return digest(seen.result.next[0].url.partition("#")[0])
    last = seen.task.last_read.next_link if seen.task.last_read else ""
    return last if last and seen.page.format == HTML and last in map(digest, seen.page.links) else ""
