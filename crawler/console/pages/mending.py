"""After a redesign: a repair that was checked, applying it, and reading the kept pages again."""

from dataclasses import replace

from starlette.responses import Response

from crawler.authoring.repair.findings import State
from crawler.console import site_texts
from crawler.console.masking import MaskedFile
from crawler.console.pages.runs import activity_of, status_of
from crawler.console.rendering import Notice, Visit, redirect, site_url
from crawler.console.workers import site_work
from crawler.errors import InputError
from crawler.report.housekeeping import describe_replay


def propose(visit: Visit) -> Response:
    file = site_texts.current_file(visit)
    result, masked = visit.console.workers.run(site_work.repair_file, file), MaskedFile(file.text)
    shown, status = replace(result, old_text=masked.text, text=masked.mask(result.text)), status_of(visit)
    states = {finding.state for finding in result.findings}
    return visit.page(
        "repair.jinja",
        status=status,
        activity=activity_of(visit, status),
        result=shown,
        version=site_texts.version_of(file),
        has_proposal=State.MENDED in states,
        is_whole=states == {State.WORKS},
        has_broken=State.BROKEN in states,
    )


def apply(visit: Visit) -> Response:
    file = site_texts.edited(site_texts.check_unchanged(visit), visit.text("text"))
    name = visit.console.workers.run(site_work.check, file)
    site_texts.save(visit, file)
    notice = site_texts.saved_notice(visit, file)
    try:
        return _preview(visit, Notice(notice))
    except InputError:  # it keeps no pages
        return redirect(site_url(name), f"{notice} Run the site to read it afresh.")


def replay(visit: Visit) -> Response:
    if not visit.text("write"):
        return _preview(visit)
    found = visit.console.workers.run(site_work.replay_file, site_texts.check_unchanged(visit), write=True)
    visit.console.board.forget()
    return redirect(site_url(found.site), f"{next(describe_replay(found))}. The next run shows whether all is well.")


def _preview(visit: Visit, notice: Notice | None = None) -> Response:
    file = site_texts.current_file(visit)
    found, status = visit.console.workers.run(site_work.replay_file, file, write=False), status_of(visit)
    summary, *details = describe_replay(found)
    return visit.page(
        "replay.jinja",
        notice=notice,
        status=status,
        activity=activity_of(visit, status),
        summary=summary,
        details="\n".join(line[2:] for line in details),
        has_writes=bool(found.fields),
        version=site_texts.version_of(file),
    )
