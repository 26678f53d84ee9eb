"""What a crawl calls to tell the user of its run. A store or service that is down costs the crawl nothing."""

import logging
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from scrapy.settings import BaseSettings

from crawler.alerts.deliveries import report_deliveries
from crawler.alerts.mends import report_mend
from crawler.alerts.outbox import deliver, send_now
from crawler.alerts.recipients import Recipients, address_id, notify_of
from crawler.alerts.state import AlertState, Topic, load_state
from crawler.config.catalog import SiteFile
from crawler.errors import InputError, StoreError
from crawler.items import digest
from crawler.queue.joining import is_live
from crawler.runs import timetable
from crawler.runs.findings import Code
from crawler.runs.known_sites import known_site, note_load_error
from crawler.runs.messages import Kind, Message
from crawler.runs.records import Outcome, Run, runs_of
from crawler.runs.site_files import catalog_of
from crawler.secrets import SECRETS
from crawler.store import Store, open_store

__all__ = ["Recipients", "after_run", "before_run", "site_failed_to_load", "store_failed"]

DOES_NOT_LOAD = "does not load"
_JUDGED = (Outcome.OK, Outcome.DEGRADED)
_PATIENCE = 10.0
_STORE_ALERT_SECONDS = 3600

logger = logging.getLogger(__name__)


def before_run(store: Store, site: str, who: Recipients) -> None:
    """Reports earlier runs that were killed, before the next one takes over what they left."""
    with store_errors_logged():
        if who:
            report_runs(store, site, who)
        deliver(store, {site: who})


def after_run(store: Store, run: Run, who: Recipients) -> None:
    """Alerts and announces. Any worker may call it, and more than once."""
    if who:
        with store_errors_logged():
            report_runs(store, run.site, who, current=run.id)
            deliver(store, {run.site: who})


def store_failed(site: str, who: Recipients, error: str) -> None:
    """With no store to remember it in, a temporary file keeps a cron line from saying this every minute."""
    marker = Path(tempfile.gettempdir(), f"sitewright_alert_{digest(site, [*map(address_id, who.notify)])}")
    with suppress(OSError):
        if 0 <= time.time() - marker.stat().st_mtime < _STORE_ALERT_SECONDS:
            return
    if send_now(who.notify, Message("", site, Kind.TROUBLE, 0, "has failed", [SECRETS.hide(error)])):
        with suppress(OSError):
            marker.touch()


def site_failed_to_load(
    settings: BaseSettings,
    reference: str | SiteFile,
    error: Exception | str,
    *,
    overridden: bool = False,
    spiders: Mapping[str, Any] | None = None,
) -> None:
    """Tells of a crawl that could not begin. A mistyped name or `-a` is for the terminal alone."""
    if not isinstance(reference, str):
        return
    catalog = catalog_of(settings, _PATIENCE)
    text = SECRETS.hide(str(error))
    with suppress(InputError), store_errors_logged():  # an InputError here is the one that the user is being shown
        with open_store(settings["CRAWLER_STORE"], create=False, patience=_PATIENCE) as store:
            site = known_site(store, catalog, reference, spiders)
            if site is None or site.is_bundled or (overridden and not site.error):
                return
            if not (site.error or site.is_spider):
                note_load_error(store, site.name, catalog, catalog.find(site.reference), text)
                timetable.note_failed_start(store, site.name)
        if who := Recipients.of_broken(settings, notify_of(site, catalog, spiders or {})):
            with open_store(settings["CRAWLER_STORE"], patience=_PATIENCE) as store:
                report_trouble(store, site.name, Topic.LOADING, DOES_NOT_LOAD, text.splitlines())
                deliver(store, {site.name: who})


def report_runs(store: Store, site: str, who: Recipients, current: str = "") -> None:
    """Queues the messages of each run that has stopped and was not reported, whatever became of its process."""
    runs = runs_of(store, site)
    now = store.now()
    stopped = [run for run in runs if not is_live(run, now) or run.outcome == Outcome.FAILED]
    state, is_new = load_state(store, site)
    if is_new:  # an address that was just added hears nothing of the past
        past = [run_mark(run) for run in stopped if run.id != current]
        store.atomically(site, partial(_begin, store, site, past))
        state.reported = past
    kept_runs = {run.id for run in runs}
    for run in stopped:
        is_last = run is runs[-1]
        if run_mark(run) in state.reported or (is_last and _awaits_retry(store, run)):
            continue
        is_superseded = timetable.is_spoilt(run) and not is_last  # by its retry, which speaks for both
        store.atomically(site, partial(_report, store, run, kept_runs, bool(who.notify) and not is_superseded))
    if who.notify:
        report_deliveries(store, site)
    from crawler.alerts.announcements import announce

    announce(store, site, who)


def report_trouble(store: Store, site: str, topic: Topic, headline: str, problems: list[str]) -> None:
    """For trouble that is no run's."""

    def report() -> None:
        state, is_new = load_state(store, site)
        if is_new:
            state.reported = [run_mark(run) for run in runs_of(store, site)]
        state.alert(store, topic, headline, problems, problems if topic == Topic.LOADING else [headline])
        state.save(store)

    store.atomically(site, report)


def run_mark(run: Run) -> str:
    """A run has more to report when it is accepted, or is resumed and stops again."""
    if run.outcome not in _JUDGED:
        return f"{run.id}:{run.update_time}"
    return f"{run.id}:accepted" if run.accepted else run.id


@contextmanager
def store_errors_logged() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        logger.warning("Alerts wait for the next run: %s", error)


def _awaits_retry(store: Store, run: Run) -> bool:
    return timetable.awaits_retry(run, timetable.last_claim(store, run.site), store.now())


def _begin(store: Store, site: str, past: list[str]) -> None:
    state, is_new = load_state(store, site)
    if is_new:
        state.reported = past
        state.save(store)


def _report(store: Store, run: Run, kept_runs: set[str], has_notify: bool) -> None:
    state, _ = load_state(store, run.site)
    if run_mark(run) in state.reported:
        return
    if has_notify:
        _alert(store, state, run)
        report_mend(store, run)
    others = kept_runs - {run.id}
    state.reported = [*(mark for mark in state.reported if mark.partition(":")[0] in others), run_mark(run)]
    state.save(store)


def _alert(store: Store, state: AlertState, run: Run) -> None:
    if run.outcome == Outcome.OK:
        state.recover(store, run.id, [finding.text for finding in run.findings if finding.code == Code.BELIEVED])
        return
    if run.accepted:  # the user has seen to it
        state.troubles.pop(Topic.RUN, None)
        return
    for topic in (Topic.OVERDUE, Topic.LOADING):  # it did run
        if over := state.troubles.pop(topic, None):
            state.troubles.setdefault(Topic.RUN, over)
    if run.outcome == Outcome.RUNNING:
        problem = "its run was killed, or its machine went down; what it had stored is kept"
        state.alert(store, Topic.RUN, "was killed", [problem], ["killed"])
    elif run.outcome != Outcome.INTERRUPTED:
        # Not their words, whose figures and samples differ from day to day.
        signs = [f"{run.outcome} {alarm.code} {alarm.page} {alarm.field}" for alarm in run.alarms] or [run.outcome]
        headline = "has failed" if run.outcome == Outcome.FAILED else f"is {run.outcome}"
        state.alert(store, Topic.RUN, headline, run.problems, signs)
