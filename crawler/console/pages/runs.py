"""Starting and stopping a site, its runs, and their logs."""

from operator import attrgetter

from markupsafe import Markup
from starlette.exceptions import HTTPException
from starlette.responses import Response

from crawler.console.addresses import page_url, site_url
from crawler.console.jobs.records import Job
from crawler.console.jobs.scrapyd import ScrapydError
from crawler.console.pages.history import events_of_run
from crawler.console.rendering import Visit, fragment, macro, redirect
from crawler.report.summary import describe_run
from crawler.report.views import RUNS_SHOWN, recent_runs
from crawler.runs.records import Run, load_run

EVENTS_A_PAGE = 25


def start(visit: Visit) -> Response:
    job = visit.console.jobs.start(visit.store, visit.known_site())
    return _back(visit, job.site)


def stop(visit: Visit) -> Response:
    name, _ = visit.site()
    visit.console.jobs.stop(name)
    return _back(visit, name)


def heading(visit: Visit) -> Response:
    """The heading and tabs alone, by which a page that is costly to draw keeps them up to date."""
    return visit.site_page("site_base.jinja", visit.status(), tab=visit.text("tab"))


def _back(visit: Visit, site: str) -> Response:
    path = {"overview": "/", "timetable": "/timetable"}.get(visit.text("back"))
    return redirect(page_url(path) if path else site_url(site))


def show(visit: Visit) -> Response:
    status = visit.status()
    activity = visit.activity(status)
    last_job = visit.console.jobs.history(status.site, 1)

    def draw() -> Markup:
        runs = recent_runs(visit.store, status, RUNS_SHOWN)
        jobs = visit.console.jobs.history(status.site)
        since = runs[0].start_time if len(runs) >= RUNS_SHOWN else 0
        idle = [job for job in jobs if job.start_time > since and not any(map(job.worked_on, runs))]
        entries = sorted([*runs, *idle], key=attrgetter("start_time"), reverse=True)
        return macro("parts.jinja", "runs_table")(status.site, entries)

    table = fragment(("runs", status.site), (status.run, status.outcome, last_job), draw)
    return visit.page("runs.jinja", status=status, activity=activity, table=table)


def show_one(visit: Visit) -> Response:
    """The events and logs of a run, which several jobs may have worked on, or the log of a job that began none."""
    status = visit.status()
    wanted = visit.part("id")
    run: Run | None = load_run(visit.store, status.site, wanted)
    jobs = [job for job in visit.console.jobs.history(status.site) if job.id == wanted or (run and job.worked_on(run))]
    if not (run or jobs):
        raise HTTPException(404, "This run is no longer kept.")
    if run and status.run and run.id == status.run.id:
        run = status.run.replace(outcome=str(status.outcome))
    logs = [(job, _log_of(visit, job)) for job in reversed(jobs)]
    is_summed_up = bool(run and logs and f"{run.site}: {run.outcome}" in logs[-1][1])
    after = visit.number("after", 0, most=10**11)
    events = events_of_run(visit.store, status.site, run.id, after, EVENTS_A_PAGE + 1) if run else []
    return visit.site_page(
        "log.jinja",
        status,
        run=run,
        summary=[] if run is None or is_summed_up else describe_run(run, run.outcome),
        logs=logs,
        events=events[:EVENTS_A_PAGE],
        has_earlier=bool(after),
        has_later=len(events) > EVENTS_A_PAGE,
    )


def _log_of(visit: Visit, job: Job) -> str:
    try:
        return visit.console.jobs.log(job)
    except ScrapydError as error:
        return str(error)
