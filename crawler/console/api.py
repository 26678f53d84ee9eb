"""The JSON API. It gives what `status --json` and `export` give."""

from itertools import chain, islice

import orjson
from starlette.responses import Response

from crawler.console.jobs.records import Job
from crawler.console.orders import listing_of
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
    store = visit.store
    selection = selection_of(visit, visit.store.now())
    limit = visit.number("limit", 100, most=MOST_ITEMS)
    offset = visit.number("offset", 0)
    check_names(store, [selection])
    if not selection.changes and selection.as_of is None:
        listing = listing_of(store, selection)
        found = listing.items(offset, offset + limit)
        return _json({"items": [item_row(item, selection) for item in found], "total": listing.total})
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
    return _json(_as_run(visit, job), 202)


def stop(visit: Visit) -> Response:
    name, _ = visit.site()
    if (job := visit.console.jobs.active(name)) is None:
        return _json({"error": f"{name} has no run under way that the console started"}, 409)
    visit.console.jobs.stop(name)
    return _json(_as_run(visit, job), 202)


def run(visit: Visit) -> Response:
    if (job := visit.console.jobs.find(visit.part("id"))) is None:
        return _json({"error": "there is no such run, or it is no longer kept"}, 404)
    return _json(_as_run(visit, job))


def _as_run(visit: Visit, job: Job) -> dict[str, str | None]:
    """A job is what a caller knows as a run: one start, which may resume a run that an earlier one began."""
    if job.end_time is not None:
        state = "ended"
    else:
        state = "running" if visit.console.jobs.run_of(visit.store, job) else "waiting"
    named = {"id": job.id, "job": job.id, "site": job.site, "target": job.target or None}
    return named | {"state": state, "outcome": job.outcome or None}


def _json(value: object, status: int = 200) -> Response:
    return Response(orjson.dumps(value), status, media_type="application/json")
