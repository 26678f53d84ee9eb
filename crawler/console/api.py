"""The JSON API. It gives what `status --json` and `export` give."""

from itertools import chain, islice

import orjson
from starlette.responses import Response

from crawler.console.pages.items import selection_of
from crawler.console.rendering import Visit
from crawler.export.selection import check_names, item_row, read
from crawler.items import Values

MOST_ITEMS = 10_000


def sites(visit: Visit) -> Response:
    return _json([status.as_json() for status in visit.project.statuses()])


def site(visit: Visit) -> Response:
    return _json(visit.status().as_json())


def items(visit: Visit) -> Response:
    store, selection = visit.store, selection_of(visit, visit.store.now())
    limit, offset = visit.number("limit", 100, most=MOST_ITEMS), visit.number("offset", 0)
    check_names(store, [selection])
    if not selection.changes and selection.as_of is None:
        found = store.find_items(selection.site, offset, limit, **selection.item_filter)
        total = store.count_items(selection.site, **selection.item_filter)
        return _json({"items": [item_row(item, selection) for item in found], "total": total})
    rows: list[Values] = []
    total = 0
    for total, row in enumerate(chain.from_iterable(batch.rows for batch in read(store, selection)), 1):
        rows += [row] if offset < total <= offset + limit else []
    return _json({"items": rows, "total": total})


def events(visit: Visit) -> Response:
    name, _ = visit.site()
    limit = visit.number("limit", 1000, most=MOST_ITEMS)
    found = chain.from_iterable(visit.store.scan_events(name, after=visit.number("after", 0)))
    return _json({"events": [event.exported(name) for event in islice(found, limit)]})


def start(visit: Visit) -> Response:
    job = visit.console.jobs.start(visit.store, visit.known_site())
    return _json({"site": job.site, "job": job.id, "target": job.target or None}, 202)


def stop(visit: Visit) -> Response:
    name, _ = visit.site()
    if (job := visit.console.jobs.active(name)) is None:
        return _json({"error": f"{name} has no run under way that the console started"}, 409)
    visit.console.jobs.stop(name)
    return _json({"site": name, "job": job.id}, 202)


def _json(value: object, status: int = 200) -> Response:
    return Response(orjson.dumps(value), status, media_type="application/json")
