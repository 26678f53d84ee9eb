"""One site: what is wrong, what to do about it, and how its runs went."""

from starlette.responses import Response

from crawler.console.addresses import site_url
from crawler.console.concerns import concerns_of
from crawler.console.jobs.records import Job
from crawler.console.pages.paging import Paging
from crawler.console.rendering import Visit, fragment, macro, redirect
from crawler.console.wording import in_plain_words
from crawler.console.workers import site_work
from crawler.errors import InputError
from crawler.report.housekeeping import describe_undone
from crawler.report.summary import describe_accepted, describe_applied
from crawler.report.views import recent_changes, recent_runs
from crawler.runs.status import SiteStatus

FAILURES_A_PAGE = 50


def show(visit: Visit) -> Response:
    status = visit.status()
    site = status.site
    changes = recent_changes(visit.store, site)
    draw_charts = macro("macros.jinja", "charts")
    return visit.site_page(
        "site.jinja",
        status,
        concerns=concerns_of(status),
        failed_job=_job_that_began_no_run(visit, status),
        charts=fragment(("charts", site), status.run, lambda: draw_charts(recent_runs(visit.store, status))),
        changes=fragment(("changes", site), changes, lambda: macro("parts.jinja", "linked_changes")(changes)),
        action=visit.project.next_undo(visit.reference()) if status.run else None,
    )


def _job_that_began_no_run(visit: Visit, status: SiteStatus) -> Job | None:
    """Where the site does not load, that says it already."""
    jobs = [] if status.load_error else visit.console.jobs.history(status.site, 1)
    return next((job for job in jobs if job.end_time and job.began_after(status.run) and not job.is_stopping), None)


def failures(visit: Visit) -> Response:
    status = visit.status()
    known = status.run.failures if status.run else []
    paging = Paging.of(visit, len(known), FAILURES_A_PAGE)
    run = status.run and status.run.replace(failures=list(paging.slice(known)))
    return visit.site_page("failures.jinja", status, run=run, paging=paging)


def accept(visit: Visit) -> Response:
    """One `field` of the last run, or all of it."""
    site = _site_as_drawn(visit)
    return _done(visit, describe_accepted(site, visit.project.accept(visit.reference(), visit.text("field") or None)))


def accept_earlier(visit: Visit) -> Response:
    site = _site_as_drawn(visit)
    return _done(visit, describe_applied(site, visit.project.accept_earlier(visit.reference(), visit.text("field"))))


def _site_as_drawn(visit: Visit) -> str:
    status = visit.status()
    if status.run and status.run.id != visit.text("run"):
        raise InputError(f"{status.site} has run again since that page was drawn; look at the new run first")
    return status.site


def undo(visit: Visit) -> Response:
    site = visit.reference()
    if (action := visit.project.next_undo(site)) and action.id != visit.text("step"):
        raise InputError(f"that is no longer the last thing that was done to {site}, so nothing was undone")
    return _done(visit, describe_undone(visit.project.undo(site)))


def pause(visit: Visit) -> Response:
    visit.project.pause(visit.reference(), visit.text("period") or None)
    return _done(visit)


def resume(visit: Visit) -> Response:
    visit.project.resume(visit.reference())
    return _done(visit)


def deliver(visit: Visit) -> Response:
    if visit.console.workers.run(site_work.deliver, visit.reference()):
        return _done(visit, "All destinations are up to date")
    return _done(visit, "It was tried again, and not all was delivered", "degraded")


def _done(visit: Visit, message: str = "", tone: str = "ok") -> Response:
    visit.console.board.forget()
    sentences = (f"{in_plain_words(line).rstrip('.')}." for line in message.splitlines())
    return redirect(site_url(visit.site()[0]), " ".join(sentences), tone)
