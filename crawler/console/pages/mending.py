"""After a redesign: a repair that was checked, applying it, and reading the kept pages again."""

from dataclasses import replace

from starlette.responses import Response

from crawler.authoring.repair.result import RepairResult, State
from crawler.console import site_texts
from crawler.console.addresses import site_url
from crawler.console.masking import MaskedFile
from crawler.console.rendering import Recent, Visit, redirect
from crawler.console.wording import in_plain_words
from crawler.console.workers import site_work
from crawler.report.housekeeping import describe_fates, replay_remarks, replay_summary

_PROPOSALS = Recent[RepairResult](20)
"""The last for each site. Finding one sends requests, which Reload and Back should not do again."""


def propose(visit: Visit) -> Response:
    site, _ = visit.site()
    _PROPOSALS.put(site, visit.console.workers.run(site_work.repair_file, site_texts.current_file(visit)))
    return redirect(site_url(site, "repair"))


def proposal(visit: Visit) -> Response:
    status = visit.status()
    file = site_texts.current_file(visit)
    result = _PROPOSALS.get(status.site)
    if result is None or result.old_text != file.text:
        return visit.site_page("repair.jinja", status, result=None, is_outdated=result is not None)
    return visit.site_page(
        "repair.jinja",
        status,
        result=replace(result, old_text=MaskedFile(file.text).text, text=MaskedFile(result.text).text),
        version=site_texts.version_of(file),
        is_whole={check.state for check in result.checks} == {State.WORKS},
        has_broken=result.has(State.BROKEN),
    )


def apply(visit: Visit) -> Response:
    current = site_texts.check_unchanged(visit)
    file = site_texts.edited(current, visit.text("text"), MaskedFile(current.text))
    name = visit.console.workers.run(site_work.check, file)
    site_texts.save(visit, file)
    notice = site_texts.saved_notice(visit, file)
    if next(visit.store.scan_pages(name), None):
        return redirect(site_url(name, "replay"), notice)
    return redirect(site_url(name), f"{notice} Run the site to read it afresh.")


def preview_replay(visit: Visit) -> Response:
    file = site_texts.current_file(visit)
    found = visit.console.workers.run(site_work.replay_file, visit.reference(), write=False)
    return visit.site_page(
        "replay.jinja",
        visit.status(),
        summary=in_plain_words(replay_summary(found)),
        fields=[(name, describe_fates(field), field.samples) for name, field in found.fields.items()],
        remarks=list(replay_remarks(found)),
        has_writes=found.has_writes,
        version=site_texts.version_of(file),
    )


def store_replay(visit: Visit) -> Response:
    site_texts.check_unchanged(visit)
    found = visit.console.workers.run(site_work.replay_file, visit.reference(), write=True)
    visit.console.board.forget()
    return redirect(site_url(found.site), in_plain_words(f"{replay_summary(found)}."))
