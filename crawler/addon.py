"""The store, history, health and alerts for any Scrapy spider: `ADDONS = {"crawler.addon.Sitewright": 0}`."""

import sys
from typing import Self

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from crawler import settings as ours
from crawler.errors import InputError

_EXTERNAL = (
    "CRAWLER_STORE",
    "CRAWLER_FILES",
    "CRAWLER_SITES",
    "CRAWLER_NOTIFY",
    "CRAWLER_DELIVER",
    "CRAWLER_HEARTBEAT",
    "CRAWLER_CONSOLE",
)


class Sitewright:
    def __init__(self, crawler: Crawler) -> None:
        self._spider_class = crawler.spidercls

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        """Another project's own values for these come first."""
        settings.setdict({name: getattr(ours, name) for name in _EXTERNAL}, priority="addon")
        settings.set("LOG_ROOT_FORMATTER", ours.LOG_ROOT_FORMATTER, priority="addon")

    def update_settings(self, settings: BaseSettings) -> None:
        from crawler.spiders.wiring import add_components

        _check_reactor(settings)
        self.update_pre_crawler_settings(settings)
        # A site file's spider brings its components itself.
        if not any(base.__module__ == "crawler.spiders.fetching" for base in self._spider_class.__mro__):
            add_components(settings, ours.storing, ours.own_spiders)
            if settings["ROTATING_PROXY_LIST"] or settings["ROTATING_PROXY_LIST_PATH"]:
                _rotate_proxies(settings)


def _rotate_proxies(settings: BaseSettings) -> None:
    """Without that package's middlewares, or a subclass of the user's, requests would go direct."""
    from crawler.middlewares.stock import users_middlewares
    from crawler.spiders.wiring import add_components

    if not any("prox" in path.lower() and not path.startswith("scrapy.") for path in users_middlewares(settings)):
        add_components(settings, ours.rotating_proxies)


def _check_reactor(settings: BaseSettings) -> None:
    reactor = settings["TWISTED_REACTOR"] or type(sys.modules.get("twisted.internet.reactor"))
    if settings.getbool("TWISTED_REACTOR_ENABLED") and "asyncio" not in str(reactor).lower():
        raise InputError("TWISTED_REACTOR: Sitewright needs the asyncio reactor, Scrapy's default; remove this setting")
