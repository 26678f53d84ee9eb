"""The one rule for where a list ends: it is whole only if nothing on its last page says otherwise.

What says otherwise is followed where it can be, also past an empty page. Where it cannot, the list is unfinished.
"""

import re
from collections.abc import Iterator
from functools import partial

from crawler.config import pages as config
from crawler.documents.envelope import MESSAGES, Envelope, Path, is_counter, message_of, read_envelope
from crawler.documents.parameters import Request, whole_number
from crawler.items import Values, digest
from crawler.loaders.fields import CompiledField
from crawler.loaders.paging import ListPage, NextReader
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope
from crawler.tasks import Link, PageResult, Tally, Task

MOST_EMPTY_PAGES = 20
"""In a row, after which a flag or a cursor that still promises more is given up on."""
MOST_EMPTY_NUMBERED_PAGES = 3
"""The same for page numbers, which many sites hand out without end."""
_NUMBER_IN_TEXT = r"\d(?:[\d.,'’\xa0\u202f]|\s(?=\d{3}\b))*(?<=\d)"
_STEP = re.compile(r'\.?(?:(\w+)(?![\w(])|"([^"\\]*)")|\[(\d+)\]')


class ListEnd:
    def __init__(self, name: str, setting: Setting, nexts: list[NextReader], *, is_paged: bool) -> None:
        page = setting.site.pages[name]
        self._name = name
        self._nexts = nexts
        self._is_paged = is_paged
        self._has_rows = bool(page.rows)
        self._follows_itself = any(link.page in (None, name) for link in page.follow)
        self._totals = [CompiledField(_as_numbers(selector), setting) for selector in page.total]
        sources = [selector for selector in page.rows or (*page.follow, *page.detail) if selector.jmes]
        self._paths = [_path_of(selector.jmes or "") for selector in sources if not selector.regex] or [[]]
        self._is_filtered = any("[?" in (selector.jmes or "") for selector in page.rows)

    def decide(
        self, scope: Scope, names: Values, task: Task | None, result: PageResult, rows: int, *, is_enough: bool
    ) -> None:
        """Gives the result its `next`, or notes that the list is unfinished. `is_enough` is for `until`."""
        if not (self._is_paged or self._totals or (self._has_rows and scope.page.is_data)):
            return
        before = task.position.tally if task and task.position else Tally()
        here = self._list_page(scope, names, task, rows, before)
        entries = here.envelope.rows
        if self._is_paged and self._is_filtered and not rows and entries:  # the page is not empty, so the list goes on
            result.signature = digest(list(entries))
            result.matched = True
        result.error = here.envelope.error
        seen = dict(task.position.signatures).values() if task and task.position else ()
        is_repeat = bool(result.signature) and result.signature in seen
        is_empty = not (result.signature if self._is_paged else here.rows)
        tally = result.tally = self._tally(here, before, new_rows=0 if is_repeat else max(rows, here.rows))
        tally.empty_pages = before.empty_pages + 1 if is_empty else 0
        stated = self._statement(here, tally)
        readers = [reader for reader in self._nexts if here.number < (reader.link.max or here.number + 1)]
        if is_enough or (self._nexts and not readers):
            return
        links = [link for reader in readers for link in reader.candidates(here)]
        if is_empty and here.number == 1 and entries != []:  # it is no page of this list, but may lead to one
            result.next = links
            return
        if is_empty:
            links = [link for link in links if self._leads_past_empty_page(here, link, tally)]
        result.next = [] if is_repeat else links
        tally.asks_again = _is_scrolled(here, links)
        result.matched |= is_empty and bool(result.next) and entries == []
        result.sign_of_more = stated or self._lesser_sign(here, tally, links, is_repeat=is_repeat)
        if here.number == 1 and any(reader.link.auto for reader in readers):
            self._note_first_page(here, result)
        if result.next:
            if here.envelope.error:  # GraphQL gives null for the values that it failed to get
                result.note(f"unfinished/{self._name}", f"{_reported(here)} at {scope.page.url}")
            return
        if here.number == 1 and entries == [] and not result.sign_of_more:  # an API with nothing to list
            result.matched = True
            result.counts.update(["empty", "empty_data"])
        elif not (self._is_paged or self._totals):
            self._note_single_page(here, result)
        elif result.sign_of_more and not self._follows_itself:
            result.note(f"unfinished/{self._name}", f"{result.sign_of_more} at {scope.page.url}")

    def _list_page(self, scope: Scope, names: Values, task: Task | None, rows: int, before: Tally) -> ListPage:
        request = Request(scope.page.url, task.body if task else None)
        envelopes = list(map(partial(read_envelope, scope.page, request=request), self._paths))
        envelope = next((one for one in envelopes if one.rows is not None), envelopes[0])
        for total in self._totals:
            if numbers := [number for number in total.all_values(scope, names) if type(number) is int]:
                envelope.total = max(numbers)  # as in "1 to 20 of 345"
                break
        number = task.position.number if task and task.position else 1
        count = rows if envelope.rows is None else len(envelope.rows)
        return ListPage(scope, names, request, task.headers if task else None, envelope, number, count, before.rows)

    def _tally(self, here: ListPage, before: Tally, new_rows: int) -> Tally:
        # The least of the totals, since rows that come in during the walk may be on pages that it has passed.
        total = min(filter(None, (before.total, here.envelope.total)), default=0)
        is_from_start = not _is_later_page(here) if here.number == 1 else before.is_from_start
        return Tally(before.rows + new_rows, total, is_from_start=is_from_start)

    def _statement(self, here: ListPage, tally: Tally) -> str:
        """What the page states of further pages, if it is that there are some. Sets `has_more` in both."""
        envelope = here.envelope
        number = max(here.number, self._number_asked(here), envelope.page or 0)
        is_short = tally.is_from_start and tally.rows < tally.total and self._can_count(here)
        if envelope.has_more is not None:
            here.has_more = envelope.has_more
        elif envelope.pages:
            here.has_more = number < envelope.pages
        elif is_short:
            here.has_more = True
        is_total_reached = tally.is_from_start and 0 < tally.total <= tally.rows
        tally.has_more = False if here.has_more is None and is_total_reached else here.has_more
        if is_short:
            return f"it has {tally.rows:,} rows of a stated {tally.total:,}"
        return "it says that there are more pages" if here.has_more else ""

    def _can_count(self, here: ListPage) -> bool:
        return self._has_rows or here.envelope.rows is not None or bool(self._totals)

    def _number_asked(self, here: ListPage) -> int:
        """A list may be entered at a later page."""
        counters = [reader.link for reader in self._nexts if reader.link.counts and reader.link.step == 1]
        asked = [whole_number(value) or 0 for name, value in here.request.parameters().items() if name == "page"]
        return max([*asked, *(link.first + here.number - 2 for link in counters)], default=0)

    def _leads_past_empty_page(self, here: ListPage, link: Link, tally: Tally) -> bool:
        request = Request(link.url, link.body)
        if here.envelope.error or here.has_more is False or request == here.request:
            return False
        if not here.has_more and any(reader.link.counts for reader in self._nexts):
            return False
        is_patient = here.envelope.has_more or _is_cursor(here, link)
        return tally.empty_pages < (MOST_EMPTY_PAGES if is_patient else MOST_EMPTY_NUMBERED_PAGES)

    def _lesser_sign(self, here: ListPage, tally: Tally, links: list[Link], *, is_repeat: bool) -> str:
        """What shows that a list goes on, where its page does not state it."""
        page = here.scope.page
        if here.envelope.error:
            return _reported(here)
        if tally.has_more is False:
            return ""
        if not page.is_data:
            return self._scripted_button(here)
        if tally.empty_pages:
            if here.envelope.rows and self._has_rows:
                return "its rows gave nothing"
            if self._is_other_answer(here):
                return f"its next page is no list ({message_of(page.data)})"
            return "it gives new cursors to empty pages without end" if tally.empty_pages >= MOST_EMPTY_PAGES else ""
        if any(reader.link.counts for reader in self._nexts):
            return ""
        if is_repeat:
            is_full = here.rows * (here.number - 1) >= here.rows_before  # a last page may point at itself
            return "its cursor leads to a page that came before" if links and is_full else ""
        return "it has a cursor for the next page" if here.envelope.cursors and not links else ""

    def _is_other_answer(self, here: ListPage) -> bool:
        """Whether the way on led to something else than the list. Some APIs just leave an empty list out."""
        data = here.scope.page.data
        if here.envelope.rows is not None or not self._has_rows:
            return False
        is_linked_array = self._paths == [[]] and not any(reader.link.counts for reader in self._nexts)
        return isinstance(data, dict) and bool(data) and (is_linked_array or not MESSAGES.isdisjoint(data))

    def _scripted_button(self, here: ListPage) -> str:
        from crawler.documents.pager import scripted_next

        # On a later page, a next button that leads nowhere is how the list ends.
        looks = here.number == 1 and here.rows and any(reader.link.auto for reader in self._nexts)
        label = scripted_next(here.scope.page) if looks else None
        return f"it has a button '{label}' that only a script follows" if label else ""

    def _note_first_page(self, here: ListPage, result: PageResult) -> None:
        """Where `auto` finds nothing and the page states nothing, only its user knows whether the list goes on."""
        if result.next:
            result.counts[f"auto_found/{self._name}"] += 1
        elif here.rows and result.tally.has_more is None and not result.sign_of_more:
            result.note(f"auto_found_none/{self._name}", here.scope.page.url)

    def _note_single_page(self, here: ListPage, result: PageResult) -> None:
        """For a page type with no `next`. The site file may ask for the other pages itself, by `each` or `start`."""
        if _is_later_page(here) or self._follows_itself:
            result.counts[f"paged_by_hand/{self._name}"] += 1
            return
        envelope = here.envelope
        is_stated = envelope.has_more or envelope.cursors or envelope.error or envelope.pages > 1
        if result.sign_of_more and here.rows and (is_stated or _is_capped(here)):
            result.note(f"unfinished/{self._name}", f"{result.sign_of_more} at {here.scope.page.url}")


def _reported(here: ListPage) -> str:
    return f"it reports an error ({here.envelope.error})"


def _as_numbers(selector: config.Selector) -> config.Field:
    """A field for all the whole numbers that the selector finds."""
    given = selector.model_dump(exclude_unset=True, by_alias=True)
    in_text = {"regex": _NUMBER_IN_TEXT, "process": {"sub": [r"\D", ""]}}  # a count has no decimals
    return config.Field.model_validate({**({} if selector.jmes else in_text), **given, "type": "int", "many": True})


def _path_of(expression: str) -> Path:
    """The keys and indexes with which a JMESPath begins."""
    return [int(index) if index else bare or quoted for bare, quoted, index in _steps(expression.strip())]


def _steps(expression: str) -> Iterator[tuple[str, str, str]]:
    at = 0
    while step := _STEP.match(expression, at):
        at = step.end()
        yield step[1], step[2], step[3]


def _is_later_page(here: ListPage) -> bool:
    counters = {**here.request.parameters(), **here.envelope.counters}
    return any(
        is_counter(name.rpartition(".")[2]) and (whole_number(value) or 0) > 1 for name, value in counters.items()
    )


def _is_cursor(here: ListPage, link: Link) -> bool:
    """Whether the link differs from this page's request in more than a number."""
    this, other = (re.sub(r"\d{1,6}", "0", f"{one.url} {one.body}") for one in (here.request, link))
    return here.scope.page.is_data and this != other


def _is_scrolled(here: ListPage, links: list[Link]) -> bool:
    """Whether the one way on is this page's own request. A numbered page that links to itself is just the last."""
    if [Request(link.url, link.body) for link in links] != [here.request]:
        return False
    is_numbered = any(is_counter(name.rpartition(".")[2]) for name in here.request.parameters())
    return not is_numbered and (here.scope.page.is_data or here.request.body is not None)


def _is_capped(here: ListPage) -> bool:
    """Whether a larger `total` counts rows. It may as well be a sum of money or of cases."""
    asked = set(map(whole_number, here.request.parameters().values()))
    is_round = any(here.rows % size == 0 for size in (10, 12, 15, 25))
    is_full = is_round or here.rows in asked | here.envelope.numbers
    return is_full and here.envelope.total not in _column_sums(here.envelope)


def _column_sums(envelope: Envelope) -> list[float]:
    sums: dict[str, float] = {}
    for row in envelope.rows or ():
        for name, value in row.items() if isinstance(row, dict) else ():
            if type(value) in (int, float):
                sums[name] = sums.get(name, 0) + value
    return list(sums.values())
