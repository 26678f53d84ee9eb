"""Tries again what destinations have not taken, for sites that are not being crawled."""

import logging
from pathlib import Path

from scrapy.settings import BaseSettings, Settings

from crawler.config.load import load_site
from crawler.delivery.routes import Route, routes_of
from crawler.delivery.sending import deliver
from crawler.errors import InputError
from crawler.queue.joining import is_live
from crawler.runs.deliveries import delivery_statuses
from crawler.runs.known_sites import KnownSite, known_sites
from crawler.runs.site_files import catalog_of
from crawler.runs.status import last_run
from crawler.spiderloader import SiteLoader
from crawler.spiders.own.plan import site_of_spider
from crawler.store import Store, open_store

logger = logging.getLogger(__name__)


def redeliver(settings: BaseSettings, folder: Path | None = None, only: str | None = None) -> None:
    """Of all sites, or `only` one. Loads no site file or spider unless a destination is owed something."""
    with open_store(settings["CRAWLER_STORE"], create=False) as store:
        owed = {(each.cursor.site, each.cursor.id) for each in delivery_statuses(store, only) if each.is_owed}
        names = {site for site, _ in owed if not _is_being_crawled(store, site)}
        if not names:
            return
        routes = []
        for site in known_sites(store, catalog_of(settings), SiteLoader(settings).own_spiders()):
            if site.name in names:
                try:
                    routes += [route for route in routes_for(site, settings) if (site.name, route.id) in owed]
                except InputError as error:
                    logger.warning("%s: its deliveries wait: %s", site.name, error)
        deliver(store, routes, settings, folder or Path.cwd())


def routes_for(known: KnownSite, settings: BaseSettings) -> list[Route]:
    """Of a site whose file or spider is elsewhere, only those of `CRAWLER_DELIVER` are known."""
    if known.is_foreign:
        return routes_of(known.name, (), settings)
    if spider := SiteLoader(settings).own_spider(known.reference):
        settings = Settings(settings)
        settings.setdict(spider.custom_settings or {}, priority="spider")
        site = site_of_spider(spider)
    else:
        loaded = load_site(known.reference, catalog_of(settings), complete=False)
        loaded.require_variables("deliver")
        site = loaded.site
    return routes_of(known.name, site.deliver, settings, site.limits.stall)


def _is_being_crawled(store: Store, site: str) -> bool:
    """That crawl delivers when it ends."""
    run = last_run(store, site)
    return run is not None and is_live(run, store.now())
