"""Findings from a run's counts and its failed pages."""

from collections import Counter
from collections.abc import Iterator

from crawler.changes.unread_lists import unfinished_types
from crawler.health.bad_pages import LIST_CODES, BadPages
from crawler.health.ledger import Ledger
from crawler.health.profile import Profile
from crawler.runs.findings import Code
from crawler.runs.records import Run
from crawler.tasks import Kind

LOST_PAGERS = ("next_lost/", "pager_lost/")
"""Counts of lists that `next` cut short."""
_LIST_KINDS: dict[str, str] = {Kind.START: "start", Kind.SITEMAP: "start", Kind.NEXT: "next"}
_TOLERATED_SHARE = 0.1
_SEVERAL = 3


class RunChecks:
    def __init__(self, run: Run, profile: Profile, pages: BadPages, ledger: Ledger) -> None:
        self._run = run
        self._counts = Counter(run.counts)
        self._profile = profile
        self._pages = pages
        self._ledger = ledger

    def check(self) -> None:
        self._broken_lists()
        self._failed_pages()
        self._dead_links()
        self._unfinished_lists()
        self._unreadable_values()
        self._dropped_rows()
        self._lost_rows()

    def _add(
        self,
        code: Code,
        message: str,
        about: str = "",
        *,
        alarm: bool = True,
        size: float = 1,
        ends_in_time: bool = False,
    ) -> None:
        """`about` is `PAGE` or `PAGE/FIELD`."""
        page, _, field = about.partition("/")
        finding = code.finding(self._run.site, message, alarm=alarm, page=page or None, field=field or None)
        self._ledger.add(finding.replace(size=size), ends_in_time=ends_in_time)

    def _is_too_many(self, count: int, among: int) -> bool:
        """An incremental run may read very few pages, of which one or two prove nothing."""
        return count > among * _TOLERATED_SHARE and (count >= _SEVERAL or not self._run.is_sample)

    def _counted(self, kind: str) -> Iterator[tuple[str, int, str | None]]:
        for key, count in self._run.counts.items():
            if key.startswith(f"{kind}/") and count:
                yield key.partition("/")[2], count, self._run.samples.get(key)

    def _rows(self, about: str) -> int:
        return self._counts[f"rows/{about.partition('/')[0]}"]

    def _broken_lists(self) -> None:
        pages = self._pages
        for code in LIST_CODES:
            if count := pages.counts[code]:
                kind = _LIST_KINDS.get(pages.examples[code].kind, "list")
                which = f"a {kind} page" if count == 1 else f"{count:,} {kind} pages"
                fate = "matched nothing" if code is Code.LIST_UNMATCHED else "failed"
                self._add(code, f"{which} {fate}: {pages.cite(code)}", size=count)

    def _failed_pages(self) -> None:
        """One finding for all, under the cause that most of them have."""
        pages = self._pages
        is_alarm = Code.PAGES_FAILED in pages.examples and self._has_too_many_bad_pages()
        doubted = pages.counts[Code.PAGES_DOUBTED]
        size = pages.bad / max(1, pages.asked)
        if is_alarm and pages.bad > 2 * doubted:
            is_unmatched = 2 * pages.counts[Code.PAGES_UNMATCHED] > pages.bad - doubted
            example = pages.cite(Code.PAGES_FAILED)
            message = f"{pages.bad:,} of {pages.asked:,} pages failed or matched nothing: {example}"
            self._add(Code.PAGES_UNMATCHED if is_unmatched else Code.PAGES_FAILED, message, size=size)
        elif doubted and Code.PAGES_FAILED in pages.examples:
            which, them = ("a page was", "it") if doubted == 1 else (f"{doubted:,} pages were", "them")
            message = f"{which} doubted, and nothing was stored from {them}: {pages.cite(Code.PAGES_DOUBTED)}"
            code = Code.PAGES_CHANGED if 2 * self._counts["rebuilt_pages"] > doubted else Code.PAGES_DOUBTED
            self._add(code, message, alarm=is_alarm, size=size)

    def _has_too_many_bad_pages(self) -> bool:
        pages = self._pages
        if not self._run.is_sample:
            return self._is_too_many(pages.bad, pages.asked)
        # An incremental run asks again for all that ever failed, however little else it has to do.
        fresh = pages.bad - self._profile.bad_pages
        if self._is_too_many(fresh, pages.asked) or fresh > pages.known * _TOLERATED_SHARE:
            return True
        return not self._profile.bad_pages and pages.new_and_doubted >= max(1, self._run.items)

    def _dead_links(self) -> None:
        """A list may keep rows whose pages have expired, but most of them do not expire on one day."""
        pages = self._pages
        count = pages.counts[Code.DEAD_LINKS]
        usual = self._profile.dead_links
        if self._profile.time and count - usual >= max(_SEVERAL, (pages.asked - usual) / 2):
            message = f"{count:,} detail pages were not found, against {usual:,} before: {pages.cite(Code.DEAD_LINKS)}"
            self._add(Code.DEAD_LINKS, message, size=count / pages.asked)

    def _unfinished_lists(self) -> None:
        for page, sample in unfinished_types(self._run):
            if error := self._run.samples.get(f"api_error/{page}"):
                self._add(Code.LIST_FAILED, f"the API reports an error beside the rows of '{page}': {error}", page)
            else:
                self._add(Code.LIST_UNFINISHED, f"a list of '{page}' was not read to its end: {sample}", page)
        for page, _, sample in self._counted("next_lost"):
            message = f"`next` of '{page}' finds nothing at {sample}, which still links to the page that followed it"
            self._add(Code.PAGER_LOST, message, page)
        for page, _, sample in self._counted("pager_lost"):
            message = f"`next` of '{page}' finds nothing on a list's first page, but {sample} still has items"
            self._add(Code.PAGER_LOST, f"{message} that are missing", page)
        for page, _, sample in self._counted("auto_found_none"):
            if not (self._profile.time or self._counts[f"auto_found/{page}"]):
                self._add(
                    Code.ONE_PAGE, f"`next: auto` of '{page}' found no second page at {sample}", page, alarm=False
                )

    def _unreadable_values(self) -> None:
        for about, count, sample in self._counted("unreadable"):
            rows = self._rows(about)
            values = max(count, min(rows, rows - self._counts[f"unfilled/{about}"] + count))
            message = f"{_field(about)}: {count:,} of {values:,} values would not convert: {sample}"
            is_alarm = self._is_too_many(count, values) and (count >= _SEVERAL or 2 * count > values)
            size = count / values
            self._add(Code.UNREADABLE_VALUES, message, about, alarm=is_alarm, size=size, ends_in_time=size <= 0.5)
        for name, count, sample in self._counted("oversize"):
            message = f"field '{name}' is too large for the store, and so null, in {count:,} items, as at {sample}"
            self._add(Code.VALUE_TOO_LARGE, message, f"/{name}")

    def _dropped_rows(self) -> None:
        for about, count, _ in self._counted("incomplete"):
            message = f"{count:,} of {self._rows(about):,} rows lack the required {_field(about)}, and were not stored"
            self._add(Code.REQUIRED_MISSING, message, about, alarm=False)
        for page, count, sample in self._counted("hook_failed"):
            is_alarm = self._is_too_many(count, self._rows(page))
            size = count / (count + self._rows(page))
            message = f"{count:,} rows of '{page}' were not stored: {sample}"
            self._add(Code.HOOK_FAILED, message, page, alarm=is_alarm, size=size)
        for page, count, sample in self._counted("unjudged"):
            mistyped = self._run.samples.get(f"mistyped_unjudged/{page}")
            message = f"`where` of '{page}' could not judge {count:,} rows, and dropped them: {mistyped or sample}"
            self._add(Code.WHERE_UNDECIDED, message, page, alarm=bool(mistyped) or not self._rows(page))
        for page, count, sample in self._counted("unjudged_until"):
            message = f"`until` of '{page}' could not be judged on {count:,} pages: {sample}"
            self._add(Code.UNTIL_UNDECIDED, message, page, alarm=False)

    def _lost_rows(self) -> None:
        run = self._run
        if lost := self._counts["lost"]:
            rows = run.listed_items + lost
            message = f"{lost:,} of {rows:,} rows were lost to another, differing row with the same key"
            is_alarm = (lost >= _SEVERAL and self._is_too_many(lost, rows)) or 2 * lost >= rows
            size = lost / rows
            message += f", as at {run.samples.get('lost')}"
            self._add(Code.DUPLICATE_KEYS, message, alarm=is_alarm, size=size, ends_in_time=size < 0.5)
        has_other_cause = self._pages.counts or self._counts["left_out"] or self._ledger.findings
        for page, count, _ in self._counted("rows") if not (run.listed_items or has_other_cause) else ():
            if run.fields.get(page):
                self._add(Code.NO_ITEMS, f"'{page}' found {count:,} rows, and none of them became an item", page)


def _field(about: str) -> str:
    page, _, name = about.partition("/")
    return f"field '{name}' of '{page}'"
