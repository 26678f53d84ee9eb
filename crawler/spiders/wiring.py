"""The Scrapy components of a site file's crawl, and what Scrapy's own settings mean for it."""

import logging
import os
from dataclasses import replace
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.extensions.corestats import CoreStats
from scrapy.logformatter import LogFormatter
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.conf import closest_scrapy_cfg

from crawler.config.load import LoadedSite

_OURS = "crawler.middlewares"
_STOCK = "scrapy.downloadermiddlewares"
# These take the place of Scrapy's base lists, so that the user's own components add to them as usual.
FETCHING: dict[str, Any] = {
    "DOWNLOADER": "crawler.downloader.engine.SiteDownloader",
    "DOWNLOAD_HANDLERS_BASE": dict.fromkeys(("http", "https"), "crawler.downloader.handlers.http.HttpHandler"),
    "DOWNLOADER_MIDDLEWARES_BASE": {
        f"{_OURS}.login.LoginMiddleware": 50,
        f"{_OURS}.robots.RobotsMiddleware": 100,
        f"{_OURS}.headers.HeadersMiddleware": 400,
        f"{_OURS}.referer.RefererMiddleware": 450,
        f"{_OURS}.retries.RetryMiddleware": 550,
        f"{_OURS}.proxies.ProxyMiddleware": 570,
        f"{_OURS}.redirects.RedirectMiddleware": 580,
        f"{_OURS}.ban.BanMiddleware": 585,
        "crawler.browser.middleware.RenderMiddleware": 587,
        f"{_OURS}.decoding.DecodingMiddleware": 590,
        f"{_OURS}.retries.RetryAfterMiddleware": 650,
        f"{_OURS}.cookies.CookiesMiddleware": 700,
        f"{_OURS}.user_agent.UserAgentMiddleware": 720,
        f"{_OURS}.proxies.EnvironmentProxyMiddleware": 750,
    },
    "SPIDER_MIDDLEWARES_BASE": {},
    "EXTENSIONS_BASE": {"crawler.spiders.wiring.LeanCoreStats": 0},
    "LOG_FORMATTER": "crawler.spiders.wiring.LeanLogFormatter",
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
}
STORING: dict[str, Any] = {
    "SCHEDULER": "crawler.scheduler.TaskQueueScheduler",
    "SPIDER_MIDDLEWARES_BASE": {"crawler.pipelines.DeliveryMiddleware": 0},
    "ITEM_PIPELINES_BASE": {"crawler.pipelines.StorePipeline": 1001},
}
# Imported only where the setting that turns them on is set, since start-up time counts.
_ON_DEMAND = (
    ("FEEDS", "EXTENSIONS_BASE", "crawler.extensions.feeds.WholeRunFeeds", 0),
    ("CLOSESPIDER_", "EXTENSIONS_BASE", "scrapy.extensions.closespider.CloseSpider", 0),
    ("AUTOTHROTTLE_ENABLED", "EXTENSIONS_BASE", "scrapy.extensions.throttle.AutoThrottle", 0),
    ("MEMUSAGE_LIMIT_MB", "EXTENSIONS_BASE", "scrapy.extensions.memusage.MemoryUsage", 0),
    ("TELNETCONSOLE_ENABLED", "EXTENSIONS_BASE", "scrapy.extensions.telnet.TelnetConsole", 0),
    ("REMOTE_CONTROL_ENABLED", "EXTENSIONS_BASE", "scrapy.extensions.remote_control.RemoteControl", 0),
    ("HTTPCACHE_ENABLED", "DOWNLOADER_MIDDLEWARES_BASE", f"{_STOCK}.httpcache.HttpCacheMiddleware", 900),
    ("HTTPAUTH_USER", "DOWNLOADER_MIDDLEWARES_BASE", f"{_STOCK}.httpauth.HttpAuthMiddleware", 420),
)
_HTTP_KEYS = {
    "DOWNLOAD_DELAY": ("delay", BaseSettings.getfloat),
    "CONCURRENT_REQUESTS_PER_DOMAIN": ("concurrency", BaseSettings.getint),
    "DOWNLOAD_TIMEOUT": ("timeout", BaseSettings.getfloat),
    "RETRY_TIMES": ("retries", BaseSettings.getint),
    "ROBOTSTXT_OBEY": ("robots", BaseSettings.getbool),
    "DOWNLOAD_VERIFY_CERTIFICATES": ("verify_tls", BaseSettings.getbool),
    "DOWNLOAD_MAXSIZE": ("max_size", BaseSettings.getint),
}
REQUESTS_AT_ONCE = 256


def wire(settings: BaseSettings, components: dict[str, Any]) -> None:
    settings.setdict(components, priority="spider")
    if not settings.getpriority("CONCURRENT_REQUESTS"):
        settings.set("CONCURRENT_REQUESTS", REQUESTS_AT_ONCE, priority="spider")
    if settings.getbool("AUTOTHROTTLE_ENABLED"):  # its floor is `http.delay`, which the downloader keeps anyway
        settings.set("DOWNLOAD_DELAY", 0, priority="spider")
    if settings.getbool("HTTPCACHE_ENABLED") and not closest_scrapy_cfg():  # Scrapy would turn it off in silence
        folder = os.path.abspath(os.path.join(".scrapy", settings["HTTPCACHE_DIR"]))
        settings.set("HTTPCACHE_DIR", folder, priority="cmdline")
    for switch, kind, component, order in _ON_DEMAND:
        if any(settings[name] for name in settings if name.startswith(switch)):
            settings[kind].set(component, order, priority="spider")


def with_settings(loaded: LoadedSite, settings: BaseSettings) -> LoadedSite:
    """A Scrapy setting of the project is the default for its `http` key, and one given with -s overrides the file."""
    http, given = loaded.site.http, {}
    for name, (key, read) in _HTTP_KEYS.items():
        priority = settings.getpriority(name) or 0
        if priority >= SETTINGS_PRIORITIES["cmdline"] or (priority and key not in http.model_fields_set):
            given[key] = read(settings, name)
    given |= {
        key: 2**40 for key in ("concurrency", "timeout", "max_size") if given.get(key) == 0
    }  # Scrapy's "no limit"
    return replace(loaded, site=loaded.site.model_copy(update={"http": http.model_copy(update=given)}))


class LeanCoreStats(CoreStats):
    """The pipeline and the downloader count for themselves: a signal for each item costs more than storing it."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        stats = super().from_crawler(crawler)
        crawler.signals.disconnect(stats.item_scraped, signals.item_scraped)
        crawler.signals.disconnect(stats.response_received, signals.response_received)
        return stats


class LeanLogFormatter(LogFormatter):
    """Makes no debug line for each page and item unless it will be shown."""

    _is_debugging = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        formatter = cls()
        formatter._is_debugging = crawler.settings["LOG_LEVEL"] in ("DEBUG", logging.DEBUG)
        return formatter

    def crawled(self, *args: Any, **kwargs: Any) -> Any:
        return super().crawled(*args, **kwargs) if self._is_debugging else None

    def scraped(self, *args: Any, **kwargs: Any) -> Any:
        return super().scraped(*args, **kwargs) if self._is_debugging else None
