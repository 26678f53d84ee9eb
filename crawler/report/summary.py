"""Runs and sites in a few lines, for a terminal."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from crawler.export.preview import brief
from crawler.items import to_datetime
from crawler.logs import printable
from crawler.program import as_typed
from crawler.report.charts import standing
from crawler.runs.records import Outcome, Run, Suspect
from crawler.runs.status import SiteStatus, State
from crawler.words import counted

if TYPE_CHECKING:
    from crawler.health.accept import Accepted

_FAILURES_SHOWN = 20
_PROBLEM_WIDTH = 70


def describe_run(run: Run, outcome: str) -> list[str]:
    counts, tasks = Counter(run.counts), Counter(run.tasks)
    seconds = ((run.end_time or run.update_time) - run.start_time) / 1000
    took = f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
    items = f"{counts['new']:,} new, {counts['changed']:,} changed, {counts['unchanged']:,} unchanged"
    pages = f"{tasks['done']:,} done, {tasks['failed']:,} failed"
    pages += f" ({counts['doubted']:,} doubted)" if counts["doubted"] else ""
    extras = {
        "matched nothing": tasks["no_match"],
        "known already": counts["skipped"],
        "to do": tasks["new"] + tasks["running"],
    }
    pages += f", {counts['left_out']:,} left out" + "".join(f", {n:,} {label}" for label, n in extras.items() if n)
    lines = [
        f"{run.site}: {outcome}{' (accepted)' if run.accepted and not run.is_undone else ''}, {took}",
        f"  items    {items}" + (f", {counts['gone']:,} gone" if counts["gone"] else ""),
        f"  pages    {pages}",
    ]
    if unsafe := counts["unsafe_links"]:
        sample = f", such as {url}" if (url := run.samples.get("unsafe_links")) else ""
        lines.append(
            f"  links    {unsafe:,} left out that may log out or change something{sample}; scope.allow can name one"
        )
    return [printable(line) for line in (*lines, *(f"  problem  {problem}" for problem in run.problems))]


def closing_summary(run: Run, store_address: str) -> str:
    outcome = Outcome.INTERRUPTED if run.outcome == Outcome.RUNNING else run.outcome
    lines = describe_run(run, outcome)
    if held := sum(suspect.held for suspect in run.suspects):
        lines.append(f"  held     {counted(held, 'change')}; see old beside new with: scrapy status {run.site}")
    if run.outcome == Outcome.RUNNING:
        lines.append("  The other workers go on.")
    elif run.end_time is None:
        lines.append("  The same command resumes this run.")
    elif run.failures:
        lines.append(f"  failures scrapy status {run.site}")
    lines.append(f"  data     {store_address}; see it with: scrapy export {run.site}")
    return as_typed("\n".join(lines))


def describe_accepted(site: str, accepted: "Accepted") -> str:
    if accepted.is_needless:
        return f"Nothing of {site} waits any more, so nothing was changed."
    what = f"The field '{accepted.field}' in the last run" if accepted.field else "The last run"
    lines = [f"{what} of {site} is now the norm."]
    if accepted.gone:
        lines.append(f"Marked {counted(accepted.gone, 'item')} as gone.")
    if accepted.applied:
        lines.append(describe_applied(site, accepted.applied))
    if accepted.pages:
        lines.append(f"The next run will believe the pages that were doubted ({accepted.pages:,}).")
    return as_typed("\n".join(lines))


def describe_applied(site: str, items: int) -> str:
    return as_typed(f"Stored the held values of {counted(items, 'item')}; to take that back: scrapy undo {site}")


def describe_site(status: SiteStatus) -> str:
    return as_typed(printable("\n".join(_site_lines(status))))


def _site_lines(status: SiteStatus) -> Iterator[str]:
    run, name = status.run, status.site
    if run is not None:
        is_about_the_site = status.state in (State.INVALID, State.OVERDUE, State.RETRYING, State.PAUSED, State.RETIRED)
        outcome = f"undone (it was {status.outcome})" if run.is_undone else str(status.outcome)
        yield from describe_run(run, f"{status.state}; last run {outcome}" if is_about_the_site else outcome)
    elif status.state == State.NEVER_RUN:
        yield f"{name}: never run; start it with: scrapy crawl {status.known.reference if status.known else name}"
    else:
        yield f"{name}: {status.state}"
    yield from (f"  problem  {problem}" for problem in status.site_problems)
    if run is None:
        return
    yield f"  began    {_when(run.start_time)}"
    if status.next_run and status.known:
        retry = "a retry; " if status.timing and status.next_run == status.timing.retry_time else ""
        yield f"  next     {_when(status.next_run)} ({retry}schedule: {status.known.schedule})"
    if status.is_paused:
        until = f"until {_when(status.paused_until)}; to end it sooner" if status.paused_until else "to end that"
        yield f"  paused   {until}: scrapy sites resume {name}"
    yield f"  stored   {counted(status.items, 'item')}"
    for delivery in status.deliveries:
        yield f"  deliver  {delivery.cursor.label}: {delivery.standing}"
    if status.state == State.RETIRED:
        yield f"  It has no site file. This deletes what is stored: scrapy sites forget {name}"
    yield from _mend_lines(status)
    for suspect in status.held:
        yield from _held_lines(suspect)
    if status.held:
        yield f"  If the new values are right: scrapy status {name} --accept"
    for suspect in status.held_earlier:
        yield from _held_lines(suspect, ", by earlier runs, in items that have not been read since")
        yield f"  If those are right: scrapy status {name} --accept-earlier {shlex.quote(suspect.field)}"
    yield from (f"  {each['status']:<8} {each['url']}: {each['reason']}" for each in run.failures[:_FAILURES_SHOWN])
    if len(run.failures) > _FAILURES_SHOWN:
        yield "  --json lists more failures."


def _mend_lines(status: SiteStatus) -> Iterator[str]:
    write = f"scrapy repair {status.site} --write"
    if mend := status.mend:
        yield f"  mended   {_when(mend.time)}, by itself; to put this into its file: {write}"
        yield from (" " * 11 + change for change in mend.changes)
    if offer := status.offered_mend:
        yield f"  offered  a mend; if it is right: {write}"
        yield from (" " * 11 + change for change in offer.changes)
        yield from (" " * 11 + f"not used, since {objection}" for objection in offer.objections)


def _held_lines(suspect: Suspect, when: str = "") -> Iterator[str]:
    yield f"  held     {counted(suspect.held, 'change')} to '{suspect.field}' of '{suspect.page}'{when}"
    rows = [[brief(each.old, 40) or "(empty)", brief(each.new, 40) or "(empty)", each.url] for each in suspect.samples]
    yield from (" " * 11 + line for line in _aligned([["old", "new", "at"], *rows], "<<<") if rows)


def status_table(statuses: Sequence[SiteStatus]) -> str:
    if not statuses:
        return as_typed("No site has run yet. Try: scrapy demo")
    table = [["site", "outcome", "last run", "next run", "items", "new", "changed", "failed", "problem"]]
    for status in statuses:
        problem = brief(as_typed(status.problems[0]), _PROBLEM_WIDTH) if status.problems and _says_why(status) else ""
        upcoming = "" if status.next_run is None else _when(status.next_run)
        if (run := status.run) is None:
            table.append([status.site, status.state, "", upcoming, *[""] * 4, problem])
            continue
        counts = [status.items, standing(run, "new"), standing(run, "changed"), run.tasks.get("failed", 0)]
        state = status.state + (", overdue" if status.is_overdue and status.state != State.OVERDUE else "")
        state += ", undone" if run.is_undone else ""
        table.append([status.site, state, _when(run.start_time), upcoming, *(f"{n:,}" for n in counts), problem])
    if not any(status.next_run for status in statuses):
        return printable("\n".join(_aligned([row[:3] + row[4:] for row in table], "<<<>>>><")))
    return printable("\n".join(_aligned(table, "<<<<>>>><")))


def _says_why(status: SiteStatus) -> bool:
    return status.needs_attention or status.state == State.RETRYING or bool(status.undelivered)


def _aligned(table: Sequence[Sequence[str]], sides: str) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = (f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True))
        yield "  ".join(cells).rstrip()


def _when(time: int) -> str:
    return f"{to_datetime(time).astimezone():%Y-%m-%d %H:%M}"
