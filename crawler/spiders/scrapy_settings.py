"""What Scrapy's own settings mean for a site file's crawl."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, default_settings

from crawler import settings as project_settings
from crawler.config.http import proxy_url
from crawler.config.load import LoadedSite, proxies_in_file
from crawler.errors import InputError
from crawler.middlewares import stock

_HTTP_KEYS = {
    "DOWNLOAD_DELAY": ("delay", BaseSettings.getfloat),
    "CONCURRENT_REQUESTS_PER_DOMAIN": ("concurrency", BaseSettings.getint),
    "DOWNLOAD_TIMEOUT": ("timeout", BaseSettings.getfloat),
    "RETRY_TIMES": ("retries", BaseSettings.getint),
    "ROBOTSTXT_OBEY": ("robots", BaseSettings.getbool),
    "DOWNLOAD_VERIFY_CERTIFICATES": ("verify_tls", BaseSettings.getbool),
    "DOWNLOAD_MAXSIZE": ("max_size", BaseSettings.getint),
}
_UNUSED = {
    "the task queue is in the store": """JOBDIR JOBDIR_SYNC_EVERY DUPEFILTER_DEBUG DEPTH_PRIORITY DEPTH_STATS_VERBOSE
        SCHEDULER_DEBUG SCHEDULER_DISK_QUEUE SCHEDULER_MEMORY_QUEUE SCHEDULER_PRIORITY_QUEUE SCHEDULER_START_DISK_QUEUE
        SCHEDULER_START_MEMORY_QUEUE REDIRECT_PRIORITY_ADJUST RETRY_PRIORITY_ADJUST STICKY_META_KEYS URLLENGTH_LIMIT""",
    "an error status fails its page": "HTTPERROR_ALLOWED_CODES HTTPERROR_ALLOW_ALL",
    "see the site file's http keys": """COMPRESSION_ENABLED COMPRESSION_MAX_ENCODINGS CONCURRENT_REQUESTS_PER_IP
        COOKIES_DEBUG DOWNLOADER_CLIENT_TLS_CIPHERS DOWNLOADER_CLIENT_TLS_METHOD DOWNLOADER_STATS
        DOWNLOAD_FAIL_ON_DATALOSS DOWNLOAD_TLS_MAX_VERSION DOWNLOAD_TLS_MIN_VERSION DOWNLOAD_WARNSIZE
        HTTPPROXY_AUTH_ENCODING JSONVALIDATION_ENABLED METAREFRESH_IGNORE_TAGS METAREFRESH_MAXDELAY
        RANDOMIZE_DOWNLOAD_DELAY REDIRECT_HTTP_CODES REFERRER_POLICIES REFERRER_POLICY RETRY_GIVE_UP_LOG_LEVEL
        ROBOTSTXT_PARSER""",
}
_USUAL = vars(default_settings) | vars(project_settings)

logger = logging.getLogger(__name__)


def with_settings(loaded: LoadedSite, settings: BaseSettings) -> LoadedSite:
    """A setting of the project is the default for its site file key, and one given with -s overrides the file."""
    http = loaded.site.http
    given: dict[str, Any] = {}
    for name, (key, read) in _HTTP_KEYS.items():
        if _applies(settings, name, http, key):
            given[key] = read(settings, name)
    if given.get("delay") == http.delay and not _is_from_command_line(settings, "DOWNLOAD_DELAY"):
        del given["delay"]  # our own default, which is not to pass for one that the user set
    given |= {
        key: 2**40 for key in ("concurrency", "timeout", "max_size") if given.get(key) == 0
    }  # Scrapy's "no limit"
    if proxies := _rotating_proxies(settings, http):
        given["proxies"] = proxies
        for proxy in proxies:
            loaded.secrets.add_password_in(proxy)
    scope = loaded.site.scope
    depth = settings.getint("DEPTH_LIMIT")
    if depth > 0 and _applies(settings, "DEPTH_LIMIT", scope, "max_depth"):
        scope = scope.model_copy(update={"max_depth": depth})
    return replace(loaded, site=loaded.site.model_copy(update={"http": http.model_copy(update=given), "scope": scope}))


def _rotating_proxies(settings: BaseSettings, http: BaseModel) -> tuple[str, ...]:
    """The list of scrapy-rotating-proxies, unless the user runs that package's own middleware. The file comes first."""
    if stock.users_middlewares(settings).get("rotating_proxies.middlewares.RotatingProxyMiddleware") is not None:
        return ()
    if _applies(settings, "ROTATING_PROXY_LIST_PATH", http, "proxies") and settings["ROTATING_PROXY_LIST_PATH"]:
        file = Path(settings["ROTATING_PROXY_LIST_PATH"]).expanduser()
        if not file.is_file():
            raise InputError(f"ROTATING_PROXY_LIST_PATH: there is no file {file}")
        return tuple(proxies_in_file(file))
    if not _applies(settings, "ROTATING_PROXY_LIST", http, "proxies"):
        return ()
    try:
        return tuple(map(proxy_url, settings.getlist("ROTATING_PROXY_LIST")))
    except ValueError as error:
        raise InputError(f"ROTATING_PROXY_LIST: {error}") from None


def _applies(settings: BaseSettings, name: str, section: BaseModel, key: str) -> bool:
    is_set = bool(settings.getpriority(name))
    return _is_from_command_line(settings, name) or (is_set and key not in section.model_fields_set)


def _is_from_command_line(settings: BaseSettings, name: str) -> bool:
    return (settings.getpriority(name) or 0) >= SETTINGS_PRIORITIES["cmdline"]


def set_aside_what_is_replaced(settings: BaseSettings) -> None:
    """Another scheduler or downloader may serve the project's spiders, but cannot serve a site file."""
    ours = project_settings.site_fetching | project_settings.site_crawling
    replaced = [
        name for name in ("SCHEDULER", "DOWNLOADER") if settings.getpriority(name) and settings[name] != ours[name]
    ]
    settings.setdict({name: ours[name] for name in replaced}, priority=SETTINGS_PRIORITIES["cmdline"] + 1)
    settings.set("CRAWLER_REPLACED_SETTINGS", replaced, priority="spider")


def warn_of_unused(settings: BaseSettings) -> None:
    """One line for all the settings that were changed and mean nothing to a site file's crawl."""
    unused = [
        f"{name} ({instead})"
        for instead, names in _UNUSED.items()
        for name in names.split()
        if settings.getpriority(name) and settings[name] != _USUAL.get(name)
    ]
    unused += [f"{name} (it has its own)" for name in settings.getlist("CRAWLER_REPLACED_SETTINGS")]
    obeyed = {*stock.COUNTERPARTS.values(), stock.ROBOTS, *project_settings.switches}
    stock_ones = [path for path in stock.turned_off(settings) if path.startswith("scrapy.") and path not in obeyed]
    unused += [f"{path}: None (it is not run anyway, and the site file's keys do its job)" for path in stock_ones]
    if unused:
        logger.warning("Set, but of no effect on a site file's crawl: %s", ", ".join(unused))
