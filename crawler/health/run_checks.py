"""Checks of a run's figures. Each gives its findings, in words that name the field, the figures and a sample."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import orjson

from crawler.health.bad_pages import BadPages
from crawler.health.baseline import DAYS_TO_BELIEVE, Baseline
from crawler.health.oddity import Oddity
from crawler.runs.findings import Code, Finding
from crawler.runs.records import Run

LOST_PAGERS = ("next_lost/", "pager_lost/")
"""Counts of lists that `next` cut short."""
_ADVICE = re.compile(r"; (?:stored values are kept;|if that is right:) .* --accept$")
_TOLERATED_SHARE = 0.1
_LEAST_ON_A_QUIET_DAY = 3
"""An incremental run may read very few pages, of which one or two prove nothing."""


@dataclass
class Evidence:
    run: Run
    baseline: Baseline
    pages: BadPages
    oddities: dict[str, Oddity]
    """Of the lone values that are held, by reason."""
    can_be_repaired: bool
    """`repair` mends site files, not spiders."""

    @property
    def counts(self) -> Counter[str]:
        return Counter(self.run.counts)

    def is_too_many(self, count: int, among: int) -> bool:
        return count > among * _TOLERATED_SHARE and (not self.run.is_sample or count >= _LEAST_ON_A_QUIET_DAY)


def found(code: Code, text: str, alarm: bool = True) -> Finding:
    return Finding(code.value, alarm, text)


def broken_lists(evidence: Evidence) -> Iterator[Finding]:
    for group, what, fate in (
        ("start", "start", "failed"),
        ("next", "next", "failed"),
        ("unmatched start", "start", "matched nothing"),
        ("list", "list", "no longer gave rows or links"),
    ):
        if count := evidence.pages.counts[group]:
            which = f"a {what} page" if count == 1 else f"{count:,} {what} pages"
            may_be_redesigned = fate != "failed" and evidence.can_be_repaired and evidence.baseline.fills
            advice = f"; after a redesign, try: scrapy repair {evidence.run.site}" if may_be_redesigned else ""
            yield found(
                Code.LIST_FAILED if fate == "failed" else Code.LIST_UNMATCHED,
                f"{which} {fate}: {evidence.pages.cite(group)}{advice}",
            )


def failed_pages(evidence: Evidence) -> Iterator[Finding]:
    pages, is_sample = evidence.pages, evidence.run.is_sample
    bad = pages.counts["bad"]
    # An incremental run asks again for all that ever failed, however little else it has to do.
    fresh = bad - evidence.baseline.tolerated if is_sample else bad
    is_serious = evidence.is_too_many(fresh, pages.asked) or (is_sample and fresh > pages.known * _TOLERATED_SHARE)
    if is_sample and not evidence.baseline.tolerated:  # however quiet the day, and unless some pages are always so
        is_serious = is_serious or pages.counts["new and doubted"] >= max(1, evidence.run.items)
    is_serious = is_serious and "other" in pages.examples
    if is_serious and bad > pages.counts["doubted"]:
        yield found(
            Code.PAGES_UNMATCHED
            if evidence.run.tasks["no_match"] > evidence.run.tasks["failed"]
            else Code.PAGES_FAILED,
            f"{bad:,} of {pages.asked:,} pages failed or matched nothing: {pages.cite('other')}",
        )
    if count := pages.counts["doubted"]:
        which, them = ("a page was", "it") if count == 1 else (f"{count:,} pages were", "them")
        yield found(
            Code.PAGES_DOUBTED,
            f"{which} doubted, and nothing was stored from {them}: {pages.cite('doubted')}",
            is_serious,
        )


def dead_links(evidence: Evidence) -> Iterator[Finding]:
    """A list may keep rows whose pages have expired, but most of them do not expire on one day."""
    pages, usual = evidence.pages, evidence.baseline.dead_links
    count = pages.counts["dead links"]
    if evidence.baseline.time and count - usual >= max(_LEAST_ON_A_QUIET_DAY, (pages.asked - usual) / 2):
        text = f"{count:,} detail pages were not found, against {usual:,} before: {pages.cite('dead links')}"
        yield found(Code.DEAD_LINKS, f"{text}; if that is right: {_accept(evidence.run)}")


def suspect_fields(evidence: Evidence) -> Iterator[Finding]:
    run = evidence.run
    remedy = f"try: scrapy repair {run.site}" if evidence.can_be_repaired else "mend the spider"
    advice = f"stored values are kept; {remedy}, or if the site is right: {_accept(run)}"
    waits = f"stored values are kept; it is believed after {DAYS_TO_BELIEVE} days, or now with: {_accept(run)}"
    for suspect in run.suspects:
        name, sample = f"{suspect.page}/{suspect.field}", next(iter(suspect.samples), None)
        if name in run.collapsed or sample is None:
            where = f", as at {run.samples.get(f'unfilled/{name}')}"
        else:
            was = "" if sample.old is None else f"{_quoted(sample.old)} became "
            where = f": {was}{_quoted(sample.new)} at {sample.url}"
        oddity = evidence.oddities.get(suspect.reason)
        is_waiting = suspect.keys and oddity and oddity.is_believed_in_time
        where += "; nothing is marked gone meanwhile" if oddity and oddity.is_of_whole_page else ""
        code = Code.FIELD_EMPTIED if name in run.collapsed else Code.FIELD_MOVED
        text = f"{_field(name)} {suspect.reason}{where}; {waits if is_waiting else advice}"
        yield found(code, text, not suspect.keys).replace(page=suspect.page, field=suspect.field)


def unreadable_values(evidence: Evidence) -> Iterator[Finding]:
    counts = evidence.counts
    for name, count, sample in _counted(evidence.run, "unreadable"):
        rows = counts[f"rows/{name.partition('/')[0]}"]
        values = min(rows, rows - counts[f"unfilled/{name}"] + count)
        text = f"{_field(name)}: {count:,} of {values:,} values would not convert: {sample}"
        yield found(Code.UNREADABLE_VALUES, text, evidence.is_too_many(count, values))


def incomplete_rows(evidence: Evidence) -> Iterator[Finding]:
    for name, count, _ in _counted(evidence.run, "incomplete"):
        rows = evidence.counts[f"rows/{name.partition('/')[0]}"]
        yield found(
            Code.REQUIRED_MISSING,
            f"{count:,} of {rows:,} rows lack the required {_field(name)}, and were not stored",
            False,
        )


def failed_hooks(evidence: Evidence) -> Iterator[Finding]:
    for page, count, sample in _counted(evidence.run, "hook_failed"):
        is_serious = evidence.is_too_many(count, evidence.counts[f"rows/{page}"])
        yield found(Code.HOOK_FAILED, f"{count:,} rows of '{page}' were not stored: {sample}", is_serious)


def unjudged_tests(evidence: Evidence) -> Iterator[Finding]:
    """A JMESPath comparison of text with a number is neither true nor false."""
    for page, count, sample in _counted(evidence.run, "unjudged"):
        is_serious = not evidence.counts[f"rows/{page}"] or "give the field a type" in (sample or "")
        yield found(
            Code.WHERE_UNDECIDED,
            f"`where` of '{page}' could not judge {count:,} rows, and dropped them: {sample}",
            is_serious,
        )
    for page, count, sample in _counted(evidence.run, "unjudged_until"):
        yield found(
            Code.UNTIL_UNDECIDED, f"`until` of '{page}' could not be judged on {count:,} pages: {sample}", False
        )


def missed_pagers(evidence: Evidence) -> Iterator[Finding]:
    for page, _, sample in _counted(evidence.run, "next_not_found"):
        advice = "give `next` a `param`, a selector or a cursor, or `max: 1`"
        yield found(Code.PAGER_MISSED, f"`next: auto` of '{page}' found no link, but {sample}; {advice}")
    for page, _, sample in _counted(evidence.run, "next_lost"):
        text = f"`next` of '{page}' finds nothing at {sample}, which still links to the page that followed it"
        yield found(Code.PAGER_LOST, f"{text}, so the list was cut short; if that is right: {_accept(evidence.run)}")
    for page, _, sample in _counted(evidence.run, "pager_lost"):
        text = f"`next` of '{page}' finds nothing on a list's first page, but {sample} still has items that are missing"
        yield found(Code.PAGER_LOST, f"{text}; if that is right: {_accept(evidence.run)}")


def oversize_values(evidence: Evidence) -> Iterator[Finding]:
    for name, count, sample in _counted(evidence.run, "oversize"):
        yield found(
            Code.VALUE_TOO_LARGE,
            f"field '{name}' is too large for the store, and so null, in {count:,} items, as at {sample}",
        )


def lost_rows(evidence: Evidence) -> Iterator[Finding]:
    run = evidence.run
    if lost := evidence.counts["lost"]:
        rows = run.listed_items + lost
        text = f"{lost:,} of {rows:,} rows were lost to another, differing row with the same key"
        advice = "set 'key' to the fields that tell them apart"
        yield found(
            Code.DUPLICATE_KEYS, f"{text}, as at {run.samples.get('lost')}; {advice}", evidence.is_too_many(lost, rows)
        )


def shrunk_site(evidence: Evidence) -> Iterator[Finding]:
    run, baseline, items = evidence.run, evidence.baseline, evidence.run.listed_items
    # The items of pages that failed are not missing, and those pages have a finding of their own.
    is_shrunk = run.is_full and baseline.has_shrunk(items + evidence.pages.counts["doubted"])
    if is_shrunk and not (evidence.counts["empty"] and not items):
        text = f"the run found {items:,} items, against {baseline.usual_items():,.0f} in ok runs"
        yield found(Code.LIST_SHRANK, f"{text}; if that is right: {_accept(run)}")


CHECKS = (
    broken_lists,
    failed_pages,
    dead_links,
    suspect_fields,
    unreadable_values,
    incomplete_rows,
    failed_hooks,
    unjudged_tests,
    missed_pagers,
    oversize_values,
    lost_rows,
    shrunk_site,
)


def _counted(run: Run, kind: str) -> Iterator[tuple[str, int, str | None]]:
    for key, count in run.counts.items():
        if key.startswith(f"{kind}/"):
            yield key.partition("/")[2], count, run.samples.get(key)


def without_advice(problem: str) -> str:
    """Once a run is accepted, what it said about keeping, mending and accepting no longer holds."""
    return _ADVICE.sub("", problem)


def _accept(run: Run) -> str:
    return f"scrapy status {run.site} --accept"


def _field(name: str) -> str:
    page, _, label = name.partition("/")
    return f"field '{label}' of '{page}'"


def _quoted(value: object) -> str:
    return orjson.dumps(value).decode()
