"""Judges a run that has no more to do, and says why in words that name the field, the figures and a sample."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from crawler.runs.health.baseline import Baseline
from crawler.runs.plan import Plan
from crawler.runs.queue.frontier import over_limit_run
from crawler.runs.records import Outcome, Run
from crawler.runs.status import note_tasks
from crawler.store import Store
from crawler.tasks import Kind, Note, Status, Task

TOLERATED_SHARE = 0.1
_LEAST_ON_A_QUIET_DAY = 3
"""An incremental run may read very few pages, of which one or two prove nothing."""


def judge(store: Store, plan: Plan, run: Run) -> None:
    """Sets the run's verdict and problems, and learns from it if it is ok."""
    note_tasks(store, run)
    pages, baseline = _survey(store, plan, run), Baseline.load(store, run)
    over_limit = store.count_tasks(run.queue, run=over_limit_run(run)).total()
    counts = Counter(run.counts)
    is_partial = any(counts[name] for name in ("skipped", "stopped_early", "not_modified"))
    run.is_full = not (is_partial or over_limit or pages.hides_others)
    run.counts |= {"left_out": counts["left_out"] + over_limit, "bad_pages": pages.counts["bad"]}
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
            *_page_findings(pages, baseline, is_partial, store.count_tasks(run.queue).total() if is_partial else 0),
            *_field_findings(run, baseline, is_partial),
            *_row_findings(run, baseline, is_partial),
        ]
        problems = [text for is_serious, text in findings if is_serious]
        remarks = [text for is_serious, text in findings if not is_serious]
        run.verdict = Outcome.DEGRADED if problems else Outcome.OK
    if pages.counts["refused"] and not plan.site.http.user_agent:
        remarks.append(
            "the site answers 403 to Sitewright's own user agent; try -a http.user_agent=browser, or http.proxies"
        )
    run.problems = [*problems, *remarks, *run.problems]
    if run.verdict == Outcome.OK:
        baseline.learn(run)
        if run.counts.get("new") or run.counts.get("changed") or not is_partial:
            baseline.tolerated = pages.counts["bad"]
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


def _survey(store: Store, plan: Plan, run: Run) -> _Pages:
    tally = store.count_tasks(run.queue, ["status", "note"], run=run.id)
    pages = _Pages(asked=tally.total() - tally[Status.DONE, Note.LEFT_OUT])
    for tasks in store.scan_tasks(run.queue, run=run.id, status=(Status.FAILED, Status.NO_MATCH)):
        for task in tasks:
            has_failed = task.status == Status.FAILED
            if task.kind in (Kind.START, Kind.SITEMAP):
                pages.add("start" if has_failed else "unmatched start", task)
            elif task.kind == Kind.NEXT and has_failed:
                pages.add("next", task)
            elif task.note != Note.NOT_FOUND:
                pages.add("other", task)
            if task.http_status == 403:
                pages.add("refused", task)
            if task.note != Note.NOT_FOUND:
                pages.add("bad", task)
                page = plan.site.pages.get(task.page)
                leads_on = task.kind == Kind.SITEMAP or bool(page and page.leads_on)
                pages.hides_others = pages.hides_others or (leads_on and has_failed)
    if not run.counts.get("starts_read"):
        for task in store.find_tasks(run.queue, 1, run=run.id, status=Status.DONE):
            pages.add("left out", task)
    return pages


def _page_findings(pages: _Pages, baseline: Baseline, is_partial: bool, known: int) -> Iterator[tuple[bool, str]]:
    for group, what, fate in (
        ("start", "start", "failed"),
        ("next", "next", "failed"),
        ("unmatched start", "start", "matched nothing"),
    ):
        if count := pages.counts[group]:
            which = f"a {what} page" if count == 1 else f"{count:,} {what} pages"
            yield True, f"{which} {fate}: {_cite(pages.examples[group])}"
    bad = pages.counts["bad"]
    # An incremental run asks again for all that ever failed, however little else it has to do.
    fresh = bad - baseline.tolerated if is_partial else bad
    is_serious = _is_too_many(fresh, pages.asked, is_partial) or (is_partial and fresh > known * TOLERATED_SHARE)
    if is_serious and (example := pages.examples.get("other")):
        yield True, f"{bad:,} of {pages.asked:,} pages failed or matched nothing: {_cite(example)}"


def _field_findings(run: Run, baseline: Baseline, is_partial: bool) -> Iterator[tuple[bool, str]]:
    counts, fills = Counter(run.counts), run.fills()
    for name in run.collapsed:
        filled, rows = fills[name]
        figures = f"{filled:,} of {rows:,} ({filled / rows:.0%}), against {baseline.rate(name):.0%} in ok runs"
        advice = f"stored values are kept; try: scrapy repair {run.site}"
        yield True, f"{_field(name)} was found in {figures}, as at {run.samples.get(f'unfilled/{name}')}; {advice}"
    for key, count in run.counts.items():
        kind, _, name = key.partition("/")
        rows, sample = counts[f"rows/{name.partition('/')[0]}"], run.samples.get(key)
        if kind == "unreadable":
            values = min(rows, rows - counts[f"unfilled/{name}"] + count)
            text = f"{_field(name)}: {count:,} of {values:,} values would not convert: {sample}"
            yield _is_too_many(count, values, is_partial), text
        elif kind == "incomplete":
            yield False, f"{count:,} of {rows:,} rows lack the required {_field(name)}, and were not stored"
        elif kind == "oversize":
            yield True, f"field '{name}' is too large for the store, and so null, in {count:,} items, as at {sample}"


def _row_findings(run: Run, baseline: Baseline, is_partial: bool) -> Iterator[tuple[bool, str]]:
    counts = Counter(run.counts)
    if lost := counts["lost"]:
        rows = run.items + lost + counts["skipped"]
        text = f"{lost:,} of {rows:,} rows were lost to another, differing row with the same detail URL or key"
        advice = "set 'key' to the fields that tell them apart"
        yield _is_too_many(lost, rows, is_partial), f"{text}, as at {run.samples.get('lost')}; {advice}"
    if run.is_full and baseline.has_shrunk(run.items) and not (counts["empty"] and not run.items):
        text = f"the run found {run.items:,} items, against {baseline.usual_items():,.0f} in ok runs"
        yield True, f"{text}; if that is right: scrapy status {run.site} --accept"


def _field(name: str) -> str:
    page, _, label = name.partition("/")
    return f"field '{label}' of '{page}'"


def _is_too_many(count: int, among: int, is_partial: bool) -> bool:
    return count > among * TOLERATED_SHARE and (not is_partial or count >= _LEAST_ON_A_QUIET_DAY)


def _cite(task: Task) -> str:
    return f"{task.url} ({task.reason})"
