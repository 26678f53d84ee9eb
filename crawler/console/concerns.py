"""What a site's Health page has to tell, each with the buttons for its next step."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from crawler.console.wording import hint_in_words
from crawler.runs.findings import Cause, Code, Finding, by_cause
from crawler.runs.records import UNDONE, Outcome, Run, Suspect
from crawler.runs.status import SiteStatus


class Step(StrEnum):
    EDIT = "edit"
    RUN = "run"
    RESUME = "resume"
    REPAIR = "repair"
    ACCEPT = "accept"
    LOG = "log"


_BY_CAUSE = {
    Cause.OUTAGE: (Step.RUN, Step.LOG),
    Cause.REDESIGN: (Step.REPAIR, Step.ACCEPT),
    Cause.DATA: (Step.ACCEPT,),
    Cause.SETUP: (Step.EDIT, Step.LOG),
}
_BY_CODE: dict[str, tuple[Step, ...]] = {
    Code.RUN_FAILED: (Step.LOG, Step.RUN, Step.EDIT),
    Code.LIMIT: (Step.RESUME, Step.EDIT, Step.LOG),
    Code.PAGES_DOUBTED: (Step.RUN, Step.ACCEPT),
    Code.LIST_UNMATCHED: (Step.REPAIR, Step.EDIT),
    Code.PAGES_UNMATCHED: (Step.REPAIR, Step.EDIT),
}


@dataclass(frozen=True)
class Concern:
    message: str
    tone: str
    steps: tuple[Step, ...] = ()
    """The likeliest first."""
    hint: str = ""
    """What to do or expect, where no button says it."""
    field: str | None = None
    """The one that Accept is for. Without one it is for the whole run."""
    since: int | None = None
    until: int | None = None
    held: tuple[Suspect, ...] = ()


def is_mended(status: SiteStatus) -> bool:
    """Whether a replay has put right all that the last run held, so that only the next run is awaited."""
    return bool(status.mended) and not status.held


def concerns_of(status: SiteStatus) -> list[Concern]:
    concerns = list(_of_site(status))
    if status.run and status.outcome != Outcome.RUNNING:
        concerns += _of_run(status, status.run)
    return [replace(each, steps=tuple(step for step in each.steps if _can(status, step))) for each in concerns]


def _of_site(status: SiteStatus) -> Iterator[Concern]:
    if status.known and status.load_error:
        steps = (Step.EDIT,) if status.known.error else (Step.RUN, Step.EDIT)
        yield Concern(status.load_error, "failed", steps)
    told_elsewhere = {*status.load_error.splitlines(), *(delivery.problem for delivery in status.deliveries)}
    for problem in status.site_problems:
        if problem not in told_elsewhere:
            yield Concern(problem, "degraded", (Step.RUN,) if problem == status.lateness else ())


def _of_run(status: SiteStatus, run: Run) -> Iterator[Concern]:
    if status.outcome == Outcome.INTERRUPTED and not run.is_undone:
        message = "The last run was stopped before its end. It can go on from where it was."
        yield Concern(message, "interrupted", (Step.RESUME, Step.LOG))
    unshown = list(status.held)
    for finding in by_cause(run.findings):
        held = tuple(suspect for suspect in unshown if _is_about(finding, suspect))
        unshown = [suspect for suspect in unshown if suspect not in held]
        yield _of_finding(status, finding, held)
    if unshown:
        yield Concern("The stored values stand until these are accepted.", "degraded", (Step.ACCEPT,), held=(*unshown,))
    if run.is_undone:
        yield Concern(UNDONE, "retired")


def _is_about(finding: Finding, suspect: Suspect) -> bool:
    is_of_several_fields = finding.code == Code.FIELD_MOVED and finding.field is None
    return suspect.page == finding.page if is_of_several_fields else suspect.field == finding.field


def _of_finding(status: SiteStatus, finding: Finding, held: tuple[Suspect, ...]) -> Concern:
    if finding.field in status.mended or (finding.code == Code.FIELD_MOVED and is_mended(status)):
        hint = "This has been mended since, and nothing of it is held. The next run shows whether all is well."
        return Concern(finding.message, "ok", hint=hint)
    steps = _BY_CODE.get(finding.code, _BY_CAUSE[finding.cause])
    if not (finding.alarm or held or finding.until):
        steps = (Step.EDIT,) if finding.cause == Cause.SETUP and finding.next_step else ()
    if is_mended(status) and finding.cause == Cause.REDESIGN:
        steps = (Step.RUN,)  # to accept would make the broken run the norm
    tone = "retired"
    if finding.alarm:
        tone = "failed" if status.outcome == Outcome.FAILED else "degraded"
    hint = "" if finding.until else hint_in_words(finding.next_step)
    return Concern(finding.message, tone, steps, hint, finding.field, finding.since, finding.until, held)


def _can(status: SiteStatus, step: Step) -> bool:
    known = status.known
    if step == Step.LOG:
        return True
    if step == Step.ACCEPT:
        return status.outcome in (Outcome.OK, Outcome.DEGRADED)
    if known is None or known.is_foreign:
        return False
    if step == Step.EDIT:
        return not known.is_spider
    if step == Step.REPAIR:
        return bool(status.items) and not (known.is_spider or known.error)
    return not known.error
