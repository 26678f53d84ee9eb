"""Judges a run that has no more to do, and says why in words that name the field, the figures and a sample."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from crawler.items import Kind, Note, Status, Task
from crawler.runs.baseline import Baseline
from crawler.runs.frontier import parked
from crawler.runs.plan import Plan
from crawler.runs.records import Outcome, Run
from crawler.runs.status import note_tasks
from crawler.store import Store

TOLERATED_SHARE = 0.1
_LEAST_ON_A_QUIET_DAY = 3
"""An incremental run may read very few pages, of which one or two prove nothing."""


def judge(store: Store, plan: Plan, run: Run) -> None:
    """Sets the run's verdict and problems, and learns from it if it is ok."""
    note_tasks(store, run)
    pages, baseline = _survey(store, plan, run), Baseline.load(store, run)
    over_limit = store.count_tasks(run.ledger, run=parked(run)).total()
    counts = Counter(run.counts)
    is_partial = any(counts[name] for name in ("skipped", "stopped_early", "not_modified"))
    run.is_full = not (is_partial or over_limit or pages.hides_others)
    run.counts |= {"left_out": counts["left_out"] + over_limit, "bad_pages": pages.count("bad")}
    run.collapsed = [name for name, fill in run.fills().items() if baseline.has_collapsed(name, *fill, run.is_full)]

    if not counts["starts_read"]:
        unread = pages.examples.get("start") or pages.examples.get("left out")
        run.verdict, problems = (
            Outcome.FAILED,
            [f"no start page could be read: {_cite(unread)}" if unread else "no start page"],
        )
        remarks = []
    else:
        findings = [
            *_page_findings(pages, baseline, is_partial, store.count_tasks(run.ledger).total() if is_partial else 0),
            *_field_findings(run, baseline, is_partial),
        ]
        problems = [text for is_serious, text in findings if is_serious]
        remarks = [text for is_serious, text in findings if not is_serious]
        run.verdict = Outcome.DEGRADED if problems else Outcome.OK
    if pages.count("refused") and not plan.site.http.user_agent:
        remarks.append(
            "the site answers 403 to Sitewright's own user agent; try -a http.user_agent=browser, or http.proxies"
        )
    run.problems = [*problems, *remarks, *run.problems]
    if run.verdict == Outcome.OK:
        baseline.learn(run)
        if run.counts.get("new") or run.counts.get("changed") or not is_partial:
            baseline.tolerated = pages.count("bad")
        baseline.save(store)


@dataclass
class _Pages:
    asked: int = 0
    hides_others: bool = False
    """Whether a page that leads to others could not be read."""
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, Task] = field(default_factory=dict)

    def add(self, group: str, task: Task) -> None:
        self.counts[group] += 1
        self.examples.setdefault(group, task)

    def count(self, group: str) -> int:
        return self.counts[group]


def _survey(store: Store, plan: Plan, run: Run) -> _Pages:
    tally = store.count_tasks(run.ledger, ["status", "note"], run=run.id)
    pages = _Pages(asked=tally.total() - tally[Status.DONE, Note.LEFT_OUT])
    for tasks in store.scan_tasks(run.ledger, run=run.id, status=(Status.FAILED, Status.NO_MATCH)):
        for task in tasks:
            has_failed = task.status == Status.FAILED
            if task.kind in (Kind.START, Kind.SITEMAP):
                pages.add("start" if has_failed else "unmatched start", task)
            elif task.kind == Kind.NEXT and has_failed:
                pages.add("next", task)
            if task.reason.startswith("HTTP 403"):
                pages.add("refused", task)
            if task.note != Note.NOT_FOUND:
                pages.add("bad", task)
                page = plan.site.pages.get(task.page)
                leads_on = task.kind == Kind.SITEMAP or bool(page and page.leads_on)
                pages.hides_others = pages.hides_others or (leads_on and has_failed)
    if not run.counts.get("starts_read"):
        for task in store.find_tasks(run.ledger, 1, run=run.id, status=Status.DONE):
            pages.add("left out", task)
    return pages


def _page_findings(pages: _Pages, baseline: Baseline, is_partial: bool, known: int) -> Iterator[tuple[bool, str]]:
    for group, what, fate in (
        ("start", "start", "failed"),
        ("next", "next", "failed"),
        ("unmatched start", "start", "matched nothing"),
    ):
        if count := pages.count(group):
            which = f"a {what} page" if count == 1 else f"{count:,} {what} pages"
            yield True, f"{which} {fate}: {_cite(pages.examples[group])}"
    bad = pages.count("bad")
    # An incremental run asks again for all that ever failed, however little else it has to do.
    fresh = bad - baseline.tolerated if is_partial else bad
    told_already = pages.count("start") + pages.count("next") + pages.count("unmatched start")
    if bad > told_already or (bad and pages.examples["bad"].kind not in (Kind.START, Kind.SITEMAP, Kind.NEXT)):
        is_serious = _is_too_many(fresh, pages.asked, is_partial) or (is_partial and fresh > known * TOLERATED_SHARE)
        if is_serious:
            yield True, f"{bad:,} of {pages.asked:,} pages failed or matched nothing: {_cite(pages.examples['bad'])}"


def _field_findings(run: Run, baseline: Baseline, is_partial: bool) -> Iterator[tuple[bool, str]]:
    counts, fills = Counter(run.counts), run.fills()
    for name in run.collapsed:
        (filled, rows), (page, _, label) = fills[name], name.partition("/")
        figures = f"{filled:,} of {rows:,} ({filled / rows:.0%}), against {baseline.rate(name):.0%} in ok runs"
        sample = run.samples.get(f"unfilled/{name}")
        yield (
            True,
            f"field '{label}' of '{page}' was found in {figures}, as at {sample}; stored values are kept; try: scrapy repair {run.site}",
        )
    for key, count in run.counts.items():
        kind, _, name = key.partition("/")
        page, _, label = name.partition("/")
        rows = counts[f"rows/{page}"]
        if kind == "unreadable":
            values = min(rows, rows - counts[f"unfilled/{name}"] + count)
            yield (
                _is_too_many(count, values, is_partial),
                f"field '{label}' of '{page}': {count:,} of {values:,} values would not convert: {run.samples.get(key)}",
            )
        elif kind == "incomplete":
            yield (
                False,
                f"{count:,} of {rows:,} rows of '{page}' lack the required field '{label}', and were not stored",
            )
        elif kind == "oversize":
            yield (
                True,
                f"field '{name}' is too large for the store in {count:,} items, and is null there, as at {run.samples.get(key)}",
            )
    if lost := counts["lost"]:
        rows = run.items + lost + counts["skipped"]
        text = f"{lost:,} of {rows:,} rows were lost to another, differing row with the same detail URL or key"
        yield (
            _is_too_many(lost, rows, is_partial),
            f"{text}, as at {run.samples.get('lost')}; set 'key' to the fields that tell them apart",
        )
    if run.is_full and baseline.has_shrunk(run.items) and not (counts["empty"] and not run.items):
        yield (
            True,
            f"the run found {run.items:,} items, against {baseline.usual_items():,.0f} in ok runs; if that is right: scrapy status {run.site} --accept",
        )


def _is_too_many(count: int, among: int, is_partial: bool) -> bool:
    return count > among * TOLERATED_SHARE and (not is_partial or count >= _LEAST_ON_A_QUIET_DAY)


def _cite(task: Task) -> str:
    return f"{task.url} ({task.reason})"
