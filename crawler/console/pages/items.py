"""A site's items: finding and downloading them, and one item's history and page."""

import shutil
import tempfile
from itertools import chain
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response

from crawler.console.orders import listing_of
from crawler.console.pages.frames import show_in_frame
from crawler.console.pages.history import history_of, value_charts
from crawler.console.pages.paging import Paging
from crawler.console.rendering import Visit
from crawler.console.workers.showing import show_kept
from crawler.errors import InputError
from crawler.export.formats import FORMATS
from crawler.export.job import export, file_names
from crawler.export.preview import field_names, item_name
from crawler.export.selection import Selection, parse_selection
from crawler.items import MINUTE
from crawler.runs.records import load_run
from crawler.store.events import EventKind

ITEMS_A_PAGE = 25
ENTRIES_A_PAGE = 50
_EVENTS = (EventKind.NEW, EventKind.CHANGED, EventKind.GONE, EventKind.BACK)
_SWITCHES = {"": False, "false": False, "0": False, "true": True, "1": True}


def selection_of(visit: Visit, now: int) -> Selection:
    """The export's filters, with `q`, `show` and `run`. Ages count back from `now`.

    `show` is `live` or a kind of event. The listing's form gives a run as `since=run:ID`.
    """
    show = visit.text("show")
    if show not in ("", "live", *_EVENTS):
        raise InputError(f"show: expected live, {', '.join(_EVENTS)}")
    since, _, run = visit.text("since").partition("run:")
    run = run or visit.text("run")
    is_state = show in ("", "live") or (show == "gone" and not run)
    event = None if is_state else show

    def switch(name: str) -> bool:
        if (text := visit.text(name).lower()) not in _SWITCHES:
            raise InputError(f"{name}: expected true or false")
        return _SWITCHES[text] or (show == name and name != event)

    if "\0" in (search := visit.text("q").strip()):
        raise InputError("q: it holds a NUL character")
    return parse_selection(
        visit.site()[0],
        now,
        since=since or None,
        as_of=visit.text("as_of") or visit.text("as-of") or None,
        fields=visit.text("fields") or None,
        page=visit.text("page") or None,
        search=search,
        event=event,
        run=run or None,
        **{name: switch(name) for name in ("live", "gone", "changes")},
    )


def _listed(visit: Visit) -> Selection:
    """ "In the last day" holds still for a minute, so that its pages share one order."""
    return selection_of(visit, visit.store.now() // MINUTE * MINUTE)


def listing(visit: Visit) -> Response:
    status = visit.status()
    sort = visit.text("sort")
    is_descending = bool(visit.text("desc"))
    selection = _listed(visit)
    found = listing_of(visit.store, selection, sort, is_descending)
    paging = Paging.of(visit, found.total, ITEMS_A_PAGE)
    items = found.items(paging.start, paging.end)
    names = field_names(items)
    if sort and sort not in names and status.run and sort in chain(*status.run.fields.values()):
        names.append(sort)  # no item on this page has it, and its heading turns the order round
    return visit.site_page(
        "items.jinja",
        status,
        items=items,
        names=names,
        page_types=sorted((total.page, total.page) for total in visit.store.item_totals(status.site)),
        chosen_run=load_run(visit.store, status.site, selection.run) if selection.run else None,
        paging=paging,
        sort=sort,
        is_descending=is_descending,
        formats=FORMATS,
    )


def download(visit: Visit) -> Response:
    selection = _listed(visit)
    ending = visit.text("format") or "csv"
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
    store = visit.store
    status = visit.status()
    key = visit.part("key")
    if (item := store.get_items(status.site, [key]).get(key)) is None:
        raise HTTPException(404, f"{status.site} has no such item.")
    history = history_of(store, status.site, key)
    paging = Paging.of(visit, len(history), ENTRIES_A_PAGE)
    return visit.site_page(
        "item.jinja",
        status,
        item=item,
        name=item_name(item.values) or item.url,
        entries=paging.slice(history[::-1]),
        paging=paging,
        charts=value_charts(item, history),
        kept=store.get_pages(status.site, [item.kept_page]).get(item.kept_page) if item.kept_page else None,
    )


def kept_page(visit: Visit) -> Response:
    (site, known) = visit.site()
    page = visit.part("page")
    if not visit.store.get_pages(site, [page]):
        raise HTTPException(404, "This page is no longer kept.")
    reference = known.reference if known and not (known.is_spider or known.is_foreign) else None
    return show_in_frame(visit, (site, page), lambda: visit.console.workers.start(show_kept, site, reference, page))
