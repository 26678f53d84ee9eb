"""One site: what is wrong, what to do about it, and how its runs went."""

from enum import StrEnum

from starlette.responses import Response

from crawler.console.addresses import site_url
from crawler.console.jobs.records import Job
from crawler.console.pages.paging import Paging
from crawler.console.rendering import Visit, fragment, macro, redirect
from crawler.console.wording import in_plain_words
from crawler.errors import InputError
from crawler.health.accept import accept, accept_earlier
from crawler.housekeeping.undo import last_action, undo
from crawler.report.housekeeping import describe_undone
from crawler.report.summary import describe_accepted, describe_applied
from crawler.report.views import recent_changes, recent_runs
from crawler.runs.status import SiteStatus, State, last_run

FAILURES_A_PAGE = 50


class Step(StrEnum):
    EDIT = "edit"
    RUN = "run"
    RESUME = "resume"
    REPAIR = "repair"
    ACCEPT = "accept"
    LOG = "log"


def next_steps(status: SiteStatus) -> list[Step]:
    """The buttons under a site's problems, the likeliest first."""
    known, run = status.known, status.run
    if known is None:
        return []
    is_undone = run and run.is_undone
    steps = {
        State.INVALID: [Step.EDIT],
        State.NEVER_RUN: [Step.RUN],
        State.OVERDUE: [Step.RUN],
        State.INTERRUPTED: [Step.RESUME, Step.LOG],
        State.FAILED: [Step.RUN, Step.LOG, Step.EDIT],
        State.DEGRADED: [Step.RUN, Step.LOG] if status.held or is_undone else [Step.RUN, Step.ACCEPT, Step.LOG],
    }.get(status.state, [])
    if run and status.state in (State.FAILED, State.DEGRADED) and status.items:
        has_changed = run.tasks.get("no_match") or run.counts.get("doubted") or not run.tasks.get("failed")
        steps.insert(0 if has_changed or run.suspects else 1, Step.REPAIR)
    if Step.ACCEPT not in steps and not status.held and any(text.endswith("--accept") for text in status.problems):
        steps.append(Step.ACCEPT)
    if known.is_foreign:
        return [step for step in steps if step in (Step.ACCEPT, Step.LOG)]
    return [step for step in steps if not (known.is_spider and step in (Step.EDIT, Step.REPAIR))]


def show(visit: Visit) -> Response:
    store, status = visit.store, visit.status()
    site, changes = status.site, recent_changes(store, status.site)
    return visit.site_page(
        "site.jinja",
        status,
        steps=next_steps(status),
        failed_job=_job_that_began_no_run(visit, status),
        charts=fragment(
            ("charts", site), status.run, lambda: macro("macros.jinja", "charts")(recent_runs(store, status))
        ),
        changes=fragment(("changes", site), changes, lambda: macro("parts.jinja", "linked_changes")(changes)),
        action=last_action(store, site),
    )


def _job_that_began_no_run(visit: Visit, status: SiteStatus) -> Job | None:
    jobs = visit.console.jobs.history(status.site, 1)
    return next((job for job in jobs if job.end_time and job.began_after(status.run) and not job.is_stopping), None)


def failures(visit: Visit) -> Response:
    status = visit.status()
    known = status.run.failures if status.run else []
    paging = Paging.of(visit, len(known), FAILURES_A_PAGE)
    run = status.run and status.run.replace(failures=list(paging.slice(known)))
    return visit.site_page("failures.jinja", status, run=run, paging=paging)


def accept_run(visit: Visit) -> Response:
    site = _site_as_drawn(visit)
    return _accepted(visit, site, describe_accepted(site, accept(visit.store, site)))


def accept_field(visit: Visit) -> Response:
    site = _site_as_drawn(visit)
    return _accepted(visit, site, describe_applied(site, accept_earlier(visit.store, site, visit.text("field"))))


def _site_as_drawn(visit: Visit) -> str:
    site, _ = visit.site()
    if (run := last_run(visit.store, site)) and run.id != visit.text("run"):
        raise InputError(f"{site} has run again since that page was drawn; look at the new run first")
    return site


def _accepted(visit: Visit, site: str, text: str) -> Response:
    visit.console.board.forget()
    return redirect(site_url(site), " ".join(f"{in_plain_words(line).rstrip('.')}." for line in text.splitlines()))


def undo_action(visit: Visit) -> Response:
    site, _ = visit.site()
    if (action := last_action(visit.store, site)) and action.id != visit.text("step"):
        raise InputError(f"that is no longer the last thing that was done to {site}, so nothing was undone")
    undone = undo(visit.store, site)
    visit.console.board.forget()
    return redirect(site_url(site), in_plain_words(f"{describe_undone(undone)}."))
