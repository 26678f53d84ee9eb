"""Looks for a field that a list has lost on the pages that its rows link to."""

from contextlib import suppress
from dataclasses import replace

from crawler.authoring.inference.columns import link_columns
from crawler.authoring.inference.rows import spread
from crawler.authoring.inference.target import Sample
from crawler.authoring.repair.fields import FieldSearch
from crawler.authoring.repair.history import History
from crawler.authoring.repair.page_fields import PageFields
from crawler.authoring.repair.pages import ITEM_PAGES, LivePages, PageSample
from crawler.authoring.repair.result import Check, State
from crawler.authoring.repair.working_copy import WorkingCopy, without
from crawler.errors import InputError
from crawler.loaders.queries import Scope
from crawler.tasks import Kind, Link


def move_to_detail_page(check: Check, copy: WorkingCopy, detail: PageSample, history: History) -> Check:
    """Gives the check as it then stands."""
    field = _lost_field(check, copy)
    targets = {link.page for link in copy.site.pages[check.page].detail}
    if not field or targets != {detail.name} or field in copy.site.pages[detail.name].fields:
        return check
    unmoved = copy.loaded
    with suppress(InputError):  # the list needs it for its key, or for another field
        copy.put(copy.entries(check.page, "fields", field), detail.name, "fields", field)
        copy.put([], check.page, "fields", field)
        fields = PageFields(copy, detail, history)
        moved = fields.mend(field)
        if (found := fields.tally(field)).known and found.is_sound:
            evidence = f"has moved to {detail.name}, where it {found.describe()}"
            return replace(check, state=State.MENDED, evidence=evidence, doubt=moved.doubt)
    copy.use(unmoved)
    return check


async def add_detail_page(checks: list[Check], copy: WorkingCopy, rows: PageSample, live: LivePages) -> list[Check]:
    """For a list that had no `detail`. Its items keep their keys only if it declares them."""
    config = copy.site.pages[rows.name]
    name = f"{rows.name}_detail"
    is_possible = config.rows and config.key and not config.detail and name not in copy.site.pages
    if not (is_possible and rows.pairs and any(_lost_field(check, copy) for check in checks)):
        return checks
    pairs = spread(rows.pairs, ITEM_PAGES)
    unmoved = copy.loaded
    for column in link_columns([pair.scope for pair in pairs])[:2]:
        samples = [Sample(pair.scope, url) for pair, url in zip(pairs, column.urls, strict=True)]
        link = FieldSearch("detail", samples, copy.setting, rows.others).propose([{"type": "url"}])
        if link is None:
            continue
        pages = [await live.page(Link(url, rows.name, Kind.DETAIL)) if url else None for url in column.urls]
        shown = [replace(pair, scope=Scope(page)) for pair, page in zip(pairs, pages, strict=True) if page]
        copy.put([{"fields": {}}], name)
        copy.put([without(link.entries[0], {"type"}) | {"page": name}], rows.name, "detail")
        moved = [move_to_detail_page(check, copy, PageSample(name, pairs=shown), live.history) for check in checks]
        if moved != checks:
            added = Check(rows.name, "detail", State.MENDED, f"leads to {name}", "it adds a request for each row")
            return [*moved, added]
        copy.use(unmoved)
    return checks


def _lost_field(check: Check, copy: WorkingCopy) -> str:
    is_stored = check.field in copy.site.pages[check.page].stored_fields
    return check.field if is_stored and check.state == State.BROKEN else ""
