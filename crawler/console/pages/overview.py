"""All sites, and when each is to run."""

from functools import partial

from markupsafe import Markup
from starlette.responses import Response

from crawler.console.activity import Activity
from crawler.console.concerns import is_mended
from crawler.console.pages.paging import Paging
from crawler.console.rendering import Visit, fragment, macro
from crawler.console.wording import next_run_in_words, schedule_in_words, wait_in_words
from crawler.report.charts import standing
from crawler.report.views import recent_runs
from crawler.runs.status import SiteStatus, State

SITES_A_PAGE = 50
_RUNS_IN_HISTORY = 14
_NEWS_OF_RUNS = 6


def show(visit: Visit) -> Response:
    snapshot = visit.console.board.snapshot(visit.store)
    search = visit.text("q").strip()
    statuses = [status for status in snapshot.statuses if search.lower() in status.site.lower()]
    paging = Paging.of(visit, len(statuses), SITES_A_PAGE)
    has_schedules = any(status.next_run for status in statuses)
    activities = [(status, visit.activity(status)) for status in paging.slice(statuses)]
    runs = [status.run for status in snapshot.statuses if status.run and status.run.end_time]
    news = [run for run in runs if standing(run, "new") or standing(run, "gone")]
    news = sorted(news, key=lambda run: -run.start_time)[:_NEWS_OF_RUNS]
    draw_news = partial(macro("parts.jinja", "news"), news, snapshot.changes)
    return visit.page(
        "overview.jinja",
        total=len(snapshot.statuses),
        attention=fragment(
            "attention", snapshot.statuses, partial(macro("macros.jinja", "attention"), snapshot.statuses)
        ),
        rows=Markup().join(_row(visit, status, activity, has_schedules) for status, activity in activities),
        has_schedules=has_schedules,
        is_busy=any(activity for _, activity in activities),
        news=fragment("news", ([run.id for run in news], snapshot.changes), draw_news),
        search=search,
        paging=paging,
    )


def _row(visit: Visit, status: SiteStatus, activity: Activity | None, has_schedules: bool) -> Markup:
    def draw() -> Markup:
        runs = recent_runs(visit.store, status, _RUNS_IN_HISTORY)
        return macro("parts.jinja", "site_row")(status, runs, has_schedules, activity, _reason(visit, status))

    last_write = visit.store.last_seq(status.site) if status.held else None  # a replay may have mended it
    return fragment(("row", status.site), (status.as_json(), status.run, last_write, activity, has_schedules), draw)


def _reason(visit: Visit, status: SiteStatus) -> str:
    """Why it is not simply ok."""
    if status.held and status.known and is_mended(visit.project.status(status.known.reference)):
        return "Mended since; the next run shows whether all is well"
    if status.state == State.RETRYING:
        return f"{next_run_in_words(status)}: {status.problems[0]}"
    return status.problems[0] if status.needs_attention and status.problems else ""


def timetable(visit: Visit) -> Response:
    scheduled = []
    unstarted = []
    unscheduled = []
    for status in visit.console.board.snapshot(visit.store).statuses:
        if obstacle := _obstacle(status):
            unstarted.append((status, obstacle))
        elif status.next_run:
            scheduled.append(status)
        elif status.known:
            unscheduled.append(status)
    scheduled.sort(key=lambda status: status.next_run or 0)
    paging = Paging.of(visit, len(scheduled), SITES_A_PAGE)
    now = visit.store.now()
    return visit.page(
        "timetable.jinja",
        rows=Markup().join(_slot(status, visit.activity(status), now) for status in paging.slice(scheduled)),
        unstarted=unstarted,
        unscheduled=unscheduled,
        paging=paging,
        uses_scrapyd=visit.console.jobs.uses_scrapyd,
    )


def _obstacle(status: SiteStatus) -> str:
    """Why the timetable will not run it. Of a file that does not load, nobody knows whether it has a schedule."""
    known = status.known
    if known is None or not (known.schedule or known.error):
        return ""
    if status.load_error:
        return status.load_error.splitlines()[0]
    if known.is_foreign:
        return "It is another project's, which has to start it."
    return "It is paused until you end the pause." if status.next_run is None else ""


def _slot(status: SiteStatus, activity: Activity | None, now: int) -> Markup:
    def draw() -> Markup:
        assert status.known and status.known.schedule
        words = schedule_in_words(status.known.schedule, status.known.timezone)
        return macro("parts.jinja", "slot_row")(status, words, wait, activity)

    wait = wait_in_words((status.next_run or 0) - now)
    return fragment(("slot", status.site), (status.as_json(), activity, wait), draw)
