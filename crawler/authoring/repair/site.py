"""Walks a site from its start, and mends each page type before it follows that one's links."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from crawler.authoring.inference.specs import inline, short_form
from crawler.authoring.repair.history import History
from crawler.authoring.repair.links import PageLinks
from crawler.authoring.repair.moved_fields import add_detail_page, move_to_detail_page
from crawler.authoring.repair.page_fields import PageFields
from crawler.authoring.repair.pages import Fetch, LivePages, PageSample, leads_of
from crawler.authoring.repair.proof import Trial
from crawler.authoring.repair.result import Check, RepairResult, State
from crawler.authoring.repair.rows import PageRows
from crawler.authoring.repair.working_copy import WorkingCopy
from crawler.authoring.repair.yaml_edits import edited_text
from crawler.config.load import LoadedSite
from crawler.errors import InputError, PageError
from crawler.queue.starts import start_links
from crawler.runs.mends import with_mend
from crawler.store import Store
from crawler.tasks import Kind, Link

_STARTS = 200


async def repair(loaded: LoadedSite, store: Store, fetch: Fetch) -> RepairResult:
    """Finds a mend and tries to prove it. Writes nothing.

    Raises InputError where the store has no items to go by, and PageError where the site cannot be read.
    """
    history = History(store, loaded.site.name)
    if not history.items:
        raise InputError(f"{store.address} has no items of {loaded.site.name} to go by; see sitewright learn")
    copy = WorkingCopy(loaded, with_mend(store, loaded))
    live = LivePages(copy, history, fetch)
    checks, samples = await _walk(copy, live)
    if live.failures and not samples:
        raise PageError(f"no page of the site could be read: {next(iter(live.failures.values()))}")
    objections = [check.objection for check in checks if check.objection]
    for sample in samples:
        objections += Trial(copy, sample, live).objections(checks)
    hide = loaded.secrets.hide
    edits = copy.edits()
    return RepairResult(
        [replace(check, evidence=hide(check.evidence)) for check in checks],
        list(dict.fromkeys(map(hide, objections))),
        edits,
        loaded.file.label,
        loaded.file.text,
        edited_text(loaded.file.text, edits),
    )


async def _walk(copy: WorkingCopy, live: LivePages) -> tuple[list[Check], list[PageSample]]:
    leads: dict[str, list[Link]] = defaultdict(list)
    for start in islice(start_links(copy.loaded), _STARTS):
        if start.link.kind != Kind.SITEMAP:
            leads[start.link.page].append(replace(start.link, data=start.data))
    checks: list[Check] = []
    samples = []
    waiting = list(copy.site.pages)
    while waiting:
        name = next((name for name in waiting if leads[name]), waiting[0])
        waiting.remove(name)
        sample = await live.sample(name, leads[name])
        if not sample.visits:
            cause = live.failures.get(name, "no link or stored item leads to one")
            checks.append(Check(name, "", State.UNCHECKED, f"no page could be read: {cause}"))
            continue
        samples.append(sample)
        checks = [move_to_detail_page(check, copy, sample, live.history) for check in checks]
        checks += await _mend_page_type(copy, sample, live)
        for visit in sample.visits:
            for link in leads_of(visit, copy.readers[name]):
                leads[link.page].append(link)
    return checks, samples


async def _mend_page_type(copy: WorkingCopy, sample: PageSample, live: LivePages) -> list[Check]:
    unmended = copy.loaded
    name = sample.name
    checks = [PageRows(copy, sample, live).mend()] if copy.site.pages[name].rows else []
    fields = PageFields(copy, sample, live.history)
    checks += fields.mend_all()
    checks += await PageLinks(copy, sample, live).mend_all()
    key = copy.site.pages[name].key
    if sample.has_new_rows and (harm := _harm_of_new_rows(Trial(copy, sample, live), fields, checks, key)):
        selector = inline(short_form(copy.entries(name, "rows")[0]))
        copy.use(unmended)
        return [Check(name, "rows", State.BROKEN, f"{selector} finds the stored items, but {harm}")]
    return await add_detail_page(checks, copy, sample, live)


def _harm_of_new_rows(trial: Trial, fields: PageFields, checks: list[Check], key: Sequence[str]) -> str:
    """Rows that find nothing store nothing, which is better than wrong items or values."""
    if wrong := trial.wrong_rows():
        return f'also {len(wrong)} other things, such as "{wrong[0]}"'
    if lost := [check.field for check in checks if check.field in key and check.state == State.BROKEN]:
        return f"not their key, '{lost[0]}'"
    unsettled = [check.field for check in checks if check.field and check.state == State.UNCHECKED]
    misread = [field for field in unsettled if fields.misreads(field)]
    return f"'{misread[0]}' would read something else in them" if misread else ""
