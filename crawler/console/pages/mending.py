"""After a redesign: a repair that was checked, applying it, and reading the kept pages again."""

from contextlib import suppress
from dataclasses import replace

from starlette.responses import Response

from crawler.authoring.repair.result import State
from crawler.config.catalog import SiteFile
from crawler.console import site_texts
from crawler.console.addresses import site_url
from crawler.console.masking import MaskedFile
from crawler.console.pages.runs import activity_of, status_of
from crawler.console.rendering import Notice, Visit, redirect
from crawler.console.wording import in_plain_words
from crawler.console.workers import site_work
from crawler.errors import InputError
from crawler.report.housekeeping import describe_fates, replay_remarks, replay_summary
from crawler.snapshots.replay import Replay


def propose(visit: Visit) -> Response:
    file = site_texts.current_file(visit)
    result, masked = visit.console.workers.run(site_work.repair_file, file), MaskedFile(file.text)
    shown, status = replace(result, old_text=masked.text, text=masked.mask(result.text)), status_of(visit)
    states = {check.state for check in result.checks}
    return visit.page(
        "repair.jinja",
        status=status,
        activity=activity_of(visit, status),
        result=shown,
        version=site_texts.version_of(file),
        has_proposal=bool(result.edits),
        is_whole=states == {State.WORKS},
        has_broken=State.BROKEN in states,
    )


def apply(visit: Visit) -> Response:
    file = site_texts.edited(site_texts.check_unchanged(visit), visit.text("text"))
    name = visit.console.workers.run(site_work.check, file)
    site_texts.save(visit, file)
    notice = site_texts.saved_notice(visit, file)
    with suppress(InputError):  # it keeps no pages
        if (found := visit.console.workers.run(site_work.replay_file, file, write=False)).has_writes:
            return _preview(visit, file, found, Notice(notice))
    return redirect(site_url(name), f"{notice} Run the site to read it afresh.")


def replay(visit: Visit) -> Response:
    if not visit.text("write"):
        file = site_texts.current_file(visit)
        return _preview(visit, file, visit.console.workers.run(site_work.replay_file, file, write=False))
    found = visit.console.workers.run(site_work.replay_file, site_texts.check_unchanged(visit), write=True)
    visit.console.board.forget()
    notice = in_plain_words(f"{replay_summary(found)}. The next run shows whether all is well.")
    return redirect(site_url(found.site), notice)


def _preview(visit: Visit, file: SiteFile, found: Replay, notice: Notice | None = None) -> Response:
    status = status_of(visit)
    return visit.page(
        "replay.jinja",
        notice=notice,
        status=status,
        activity=activity_of(visit, status),
        summary=in_plain_words(replay_summary(found)),
        fields=[(name, describe_fates(field), field.samples) for name, field in found.fields.items()],
        remarks=list(replay_remarks(found)),
        has_writes=found.has_writes,
        version=site_texts.version_of(file),
    )
