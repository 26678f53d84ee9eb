"""Puts the tables of components in `crawler.settings` into a crawler's settings."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from scrapy.settings import BaseSettings
from scrapy.utils.conf import closest_scrapy_cfg
from scrapy.utils.misc import load_object

from crawler.errors import InputError
from crawler.settings import site_fetching, switches

REQUESTS_AT_ONCE = 256


def add_components(settings: BaseSettings, *tables: Mapping[str, Any]) -> None:
    """Beside those that are there."""
    for table in tables:
        for name, value in table.items():
            settings.set(name, settings.getdict(name) | value if isinstance(value, dict) else value, priority="spider")


def fetch_as_a_site(settings: BaseSettings) -> None:
    """Our downloader, middlewares and handlers in place of Scrapy's."""
    settings.setdict(site_fetching, priority="spider")
    if not settings.getpriority("CONCURRENT_REQUESTS"):
        settings.set("CONCURRENT_REQUESTS", REQUESTS_AT_ONCE, priority="spider")
    if settings.getbool("AUTOTHROTTLE_ENABLED"):  # its floor is `http.delay`, which the downloader keeps anyway
        settings.set("DOWNLOAD_DELAY", 0, priority="spider")
    if settings.getbool("HTTPCACHE_ENABLED") and not closest_scrapy_cfg():  # Scrapy would turn it off in silence
        folder = os.path.abspath(os.path.join(".scrapy", settings["HTTPCACHE_DIR"]))
        settings.set("HTTPCACHE_DIR", folder, priority="cmdline")


def leave_out_what_is_off(settings: BaseSettings) -> None:
    off = {component for component, switch in switches.items() if not settings[switch]}
    for name in ("EXTENSIONS_BASE", "DOWNLOADER_MIDDLEWARES_BASE"):
        settings.set(
            name, {path: order for path, order in settings[name].items() if path not in off}, priority="spider"
        )


def user_checks(settings: BaseSettings) -> list[Callable[..., Any]]:
    """The functions that `CRAWLER_CHECKS` names."""
    checks = []
    for path in settings.getlist("CRAWLER_CHECKS"):
        try:
            checks.append(load_object(path))
        except (Exception, SystemExit) as error:
            raise InputError(f"CRAWLER_CHECKS: {path} cannot be loaded: {error}") from None
    return checks
