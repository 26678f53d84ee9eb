"""Which sites are due, and which of several machines starts each."""

from collections.abc import Iterable

from crawler.config.schedule import is_cron, period_seconds
from crawler.items import Record
from crawler.queue.joining import is_live
from crawler.runs.known_sites import KnownSite
from crawler.runs.records import RUN, Outcome, Run, decode_run
from crawler.runs.schedule import next_run
from crawler.store import Store
from crawler.store.codec import from_values

CLAIM = "claim"
_TIME_TO_START = 60_000
_MOST_LEEWAY = 30_000


class Claim(Record):
    """The last time that the timetable started a site."""

    site: str
    found_due: int
    """Periods count from here, so that neither start-up nor a wait for a free job makes them drift."""
    started: int
    resumed: str = ""
    """The stop after which it took a run up again."""


def due_sites(store: Store, sites: Iterable[KnownSite], now: int) -> list[KnownSite]:
    """`now` is by the store's clock. However many runs were missed, a site is due once."""
    runs = {name: decode_run(record) for name, record in store.latest_records(RUN).items()}
    claims = {record["site"]: from_values(record, Claim) for record in store.records(CLAIM)}
    return [site for site in sites if _next_claim(site, runs.get(site.name), claims.get(site.name), now, now)]


def claim(store: Store, site: KnownSite, found_due: int) -> bool:
    """Call it just before starting a site that `due_sites` gave. It is true for only one of all who do."""

    def take() -> bool:
        if taken := _next_claim(site, *_run_and_claim(store, site.name), found_due, store.now()):
            store.put_record(CLAIM, site.name, "", taken)
        return taken is not None

    return store.atomically(site.name, take)


def give_back(store: Store, site: str) -> None:
    """For a site that was claimed and then stopped. If its run had not begun by then, it is due again at once."""

    def give() -> None:
        run, last = _run_and_claim(store, site)
        if last and _has_not_begun(run, last):
            store.delete_record(CLAIM, site, "")

    store.atomically(site, give)


def _run_and_claim(store: Store, site: str) -> tuple[Run | None, Claim | None]:
    run = next(map(decode_run, store.latest_records(RUN, site).values()), None)
    return run, next((from_values(record, Claim) for record in store.records(CLAIM, site)), None)


def _has_not_begun(run: Run | None, last: Claim) -> bool:
    return run is None or run.update_time < last.started


def _next_claim(site: KnownSite, run: Run | None, last: Claim | None, found_due: int, now: int) -> Claim | None:
    if not site.schedule or site.is_foreign or (run and is_live(run, now)):
        return None
    if last and now < last.started + _TIME_TO_START and _has_not_begun(run, last):
        return None
    stop, since = _stop_of(run), _last_start(run, last)
    if since is None or found_due >= next_run(site.schedule, site.timezone, since) - _leeway(site.schedule):
        return Claim(site.name, found_due, now, stop)
    if stop and not (last and last.resumed == stop):
        return Claim(site.name, since, now, stop)
    return None


def _last_start(run: Run | None, last: Claim | None) -> int | None:
    if last and (run is None or run.start_time < last.started + _TIME_TO_START):
        return last.found_due
    return run.start_time if run else None


def _stop_of(run: Run | None) -> str:
    """Names the stop of an unfinished run. All kills of a run are one, lest a site that crashes be run for ever."""
    if run is None or run.end_time is not None or run.outcome == Outcome.FAILED:
        return ""
    return run.id if run.outcome == Outcome.RUNNING else f"{run.id}:{run.update_time}"


def _leeway(schedule: str) -> int:
    """Hourly cron must not put a period of 6h off by an hour because it started a second earlier today."""
    return 0 if is_cron(schedule) else min(_MOST_LEEWAY, int(period_seconds(schedule) * 1000 / 20))
