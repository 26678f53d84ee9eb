"""A site's items: finding and downloading them, and one item's history and page."""

import shutil
import tempfile
from collections import deque
from itertools import chain
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response

from crawler.console.orders import order_of
from crawler.console.pages.frames import show_in_frame
from crawler.console.pages.paging import Paging
from crawler.console.pages.value_charts import value_charts
from crawler.console.rendering import Visit
from crawler.console.workers.showing import show_kept
from crawler.errors import InputError
from crawler.export.formats import FORMATS
from crawler.export.job import export, file_names
from crawler.export.preview import field_names, item_name
from crawler.export.selection import Selection, parse_selection
from crawler.items import StoredItem
from crawler.runs.records import Outcome
from crawler.runs.status import SiteStatus

ITEMS_A_PAGE = 25
CHANGES_SHOWN = 500
_MINUTE = 60_000
_SWITCHES = {"": False, "false": False, "0": False, "true": True, "1": True}


def selection_of(visit: Visit, now: int) -> Selection:
    """The export's filters, and `q`. The listing says `show=live` or `show=gone`. Ages count back from `now`."""

    def switch(name: str) -> bool:
        if (text := visit.text(name).lower()) not in _SWITCHES:
            raise InputError(f"{name}: expected true or false")
        return _SWITCHES[text] or visit.text("show") == name

    if "\0" in (search := visit.text("q").strip()):
        raise InputError("q: it holds a NUL character")
    return parse_selection(
        visit.site()[0],
        now,
        since=visit.text("since") or None,
        as_of=visit.text("as_of") or visit.text("as-of") or None,
        fields=visit.text("fields") or None,
        page=visit.text("page") or None,
        search=search,
        **{name: switch(name) for name in ("live", "gone", "changes")},
    )


def _listed(visit: Visit) -> Selection:
    """ "In the last day" holds still for a minute, so that its pages share one order."""
    return selection_of(visit, visit.store.now() // _MINUTE * _MINUTE)


def listing(visit: Visit) -> Response:
    status, sort, is_descending = visit.status(), visit.text("sort") or None, bool(visit.text("desc"))
    paging, items = _find(visit, status, sort, is_descending)
    names = field_names(items)
    if sort and sort not in names and status.run and sort in chain(*status.run.fields.values()):
        names.append(sort)  # items of other page types come first, and its heading turns the order round
    return visit.site_page(
        "items.jinja",
        status,
        items=items,
        names=names,
        page_types=sorted((total.page, total.page) for total in visit.store.item_totals(status.site)),
        paging=paging,
        sort=sort,
        is_descending=is_descending,
        formats=FORMATS,
    )


def _find(visit: Visit, status: SiteStatus, sort: str | None, is_descending: bool) -> tuple[Paging, list[StoredItem]]:
    store, site, wanted = visit.store, status.site, _listed(visit).item_filter
    is_plain = sort is None and all(value is None for value in wanted.values())
    is_running = status.outcome == Outcome.RUNNING  # so a whole order would be out of date at once
    if is_plain or is_running:
        paging = Paging.of(visit, store.count_items(site, **wanted), ITEMS_A_PAGE)
        # From the nearer end, since a store has to walk past all that it skips.
        skipped = min(paging.start, paging.total - paging.end)
        is_reversed = skipped < paging.start
        items = store.find_items(site, skipped, paging.end - paging.start, sort, is_descending != is_reversed, **wanted)
        return paging, items[::-1] if is_reversed else items
    order = order_of(store, site, sort, wanted)
    paging = Paging.of(visit, order.total, ITEMS_A_PAGE)
    if is_descending:
        return paging, store.items_in_order(
            site, order.keys(order.total - paging.end, order.total - paging.start)[::-1]
        )
    return paging, store.items_in_order(site, order.keys(paging.start, paging.end))


def download(visit: Visit) -> Response:
    selection, ending = _listed(visit), visit.text("format") or "csv"
    if ending not in FORMATS:
        raise InputError(f"format: expected one of {', '.join(FORMATS)}")
    folder = tempfile.mkdtemp(prefix="sitewright_download_")
    path = Path(folder, f"{file_names([selection.site])[selection.site]}.{ending}")
    try:
        export(visit.store, selection, str(path), ending)
    except BaseException:
        shutil.rmtree(folder)
        raise
    tidy = BackgroundTask(shutil.rmtree, folder)
    return FileResponse(path, media_type="application/octet-stream", filename=path.name, background=tidy)


def show(visit: Visit) -> Response:
    store, status, key = visit.store, visit.status(), visit.part("key")
    if (item := store.get_items(status.site, [key]).get(key)) is None:
        raise HTTPException(404, f"{status.site} has no such item.")
    changes = list(deque(chain.from_iterable(store.scan_changes(status.site, key=key)), CHANGES_SHOWN))
    return visit.site_page(
        "item.jinja",
        status,
        item=item,
        name=item_name(item.values) or item.url,
        changes=changes[::-1],
        charts=value_charts(item, changes, is_whole=len(changes) < CHANGES_SHOWN),
        kept=store.get_pages(status.site, [item.kept_page]).get(item.kept_page) if item.kept_page else None,
    )


def kept_page(visit: Visit) -> Response:
    (site, known), page = visit.site(), visit.part("page")
    if not visit.store.get_pages(site, [page]):
        raise HTTPException(404, "This page is no longer kept.")
    reference = known.reference if known and not (known.is_spider or known.is_foreign) else None
    return show_in_frame(visit, (site, page), lambda: visit.console.workers.start(show_kept, site, reference, page))
