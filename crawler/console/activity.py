"""How far a run that is under way has come."""

from dataclasses import dataclass

from crawler.console.jobs.records import Job
from crawler.runs.records import Outcome
from crawler.runs.status import SiteStatus


@dataclass(frozen=True)
class Activity:
    text: str
    can_stop: bool
    done: int = 0
    total: int = 0


def activity_of(status: SiteStatus, job: Job | None) -> Activity | None:
    """`job` is the one that the console has under way for the site."""
    run = status.run
    if job and job.is_stopping:
        return Activity("stopping", can_stop=False)
    if run and status.outcome == Outcome.RUNNING:
        total = sum(run.tasks.values())
        done = total - run.tasks.get("new", 0) - run.tasks.get("running", 0)
        return Activity(f"{done:,} of {total:,} pages", job is not None, done, total)
    if job and not (run and run.end_time and job.worked_on(run)):
        return Activity(f"waiting on {job.target}" if job.target else "starting", can_stop=True)
    return None
