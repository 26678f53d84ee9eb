"""The round that ends a batch: it finds trouble that no crawl reported, and sends all alerts as one message."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from scrapy.settings import BaseSettings

from crawler.alerts.outbox import deliver
from crawler.alerts.recipients import Recipients, notify_of
from crawler.alerts.state import AlertState, Topic, all_states
from crawler.alerts.trouble import DOES_NOT_LOAD, report_runs, report_trouble, run_mark, store_errors_logged
from crawler.config.catalog import Catalog
from crawler.config.load import load_site, with_variables
from crawler.errors import InputError
from crawler.runs.known_sites import KnownSite, known_sites
from crawler.runs.records import Outcome
from crawler.runs.site_files import catalog_of
from crawler.runs.status import SiteStatus, all_statuses
from crawler.secrets import SiteSecrets
from crawler.store import Store, open_store


def send_digest(settings: BaseSettings, spiders: Mapping[str, Any] | None = None) -> None:
    """`spiders` are the user's own, by name. A site that is well costs no query of its own."""
    with store_errors_logged(), open_store(settings["CRAWLER_STORE"]) as store:
        check_sites(store, catalog_of(settings), settings, spiders or {})


def check_sites(store: Store, catalog: Catalog, settings: BaseSettings, spiders: Mapping[str, Any]) -> None:
    for_all = Recipients.of_broken(settings)
    states = all_states(store)
    recipients: dict[str, Recipients] = {}
    for status in all_statuses(store, known_sites(store, catalog, spiders)):
        site = status.known
        if site is None:  # what was said before it was retired is still owed
            recipients |= {status.site: for_all} if status.messages else {}
        elif (for_all or site.has_addresses or site.error) and _has_news(status, states.get(status.site)):
            recipients[status.site] = who = _recipients(site, catalog, settings, spiders)
            if who:
                _report(store, status, who)
    deliver(store, recipients, as_digest=True)


def _has_news(status: SiteStatus, state: AlertState | None) -> bool:
    run = status.run if status.outcome != Outcome.RUNNING else None
    is_unreported = run is not None and (state is None or run_mark(run) not in state.reported)
    if status.failing_deliveries or (state and Topic.DELIVERY in state.troubles):
        return True
    return is_unreported or status.is_overdue or bool(status.load_error or status.messages)


def _report(store: Store, status: SiteStatus, who: Recipients) -> None:
    if who.has_all_rules:
        report_runs(store, status.site, who)
    if status.is_paused:
        return
    if who.notify and status.load_error:
        report_trouble(store, status.site, Topic.LOADING, DOES_NOT_LOAD, status.load_error.splitlines())
    elif who.notify and status.is_overdue:
        report_trouble(store, status.site, Topic.OVERDUE, "is overdue", [status.lateness])


def _recipients(site: KnownSite, catalog: Catalog, settings: BaseSettings, spiders: Mapping[str, Any]) -> Recipients:
    if site.is_bundled:
        return Recipients.of(settings)
    if not (site.error or site.is_foreign):  # another project, or the call, may have other addresses
        with suppress(InputError):
            if spider := spiders.get(site.reference):
                keys = {name: getattr(spider, name, ()) for name in ("notify", "announce")}
                return Recipients.of(settings, **with_variables(keys, SiteSecrets(), spider.name))
            source = load_site(site.reference, catalog).site
            return Recipients.of(settings, source.notify, source.announce)
    return Recipients.of_broken(settings, notify_of(site, catalog, spiders))
