"""Scrapy settings for the whole project, and every component by name and order."""

import os
import sys
from typing import Any

BOT_NAME = "sitewright"
COMMANDS_MODULE = "crawler.commands"
SPIDER_LOADER_CLASS = "crawler.spiderloader.SiteLoader"
SPIDER_MODULES: list[str] = []
ADDONS = {"crawler.addon.Sitewright": 0}

# Scrapyd starts jobs in whatever folder it was started in, which is no place to look for data.
_UNDER_SCRAPYD = "scrapyd" in str(getattr(sys.modules["__main__"].__spec__, "name", ""))
_DATA = os.path.expanduser("~/sitewright/data") if _UNDER_SCRAPYD else "data"
# The store: `sqlite:///PATH`, with four slashes for an absolute path, or `mongodb://HOST/DATABASE`.
CRAWLER_STORE = os.environ.get("CRAWLER_STORE") or f"sqlite:///{_DATA}/crawler.db"
# The folder for the downloads of `file` fields.
CRAWLER_FILES = os.environ.get("CRAWLER_FILES") or f"{_DATA}/files"
# The folder of site files, with `hooks.py`, `spiders/` and `tests/`.
CRAWLER_SITES = os.environ.get("CRAWLER_SITES") or "sites"
# Apprise URLs that hear of every site, beside the site's own `notify`.
CRAWLER_NOTIFY = os.environ.get("CRAWLER_NOTIFY", "")
# Destinations for every site: addresses with spaces between them, or a list like `deliver` in a site file.
CRAWLER_DELIVER: Any = os.environ.get("CRAWLER_DELIVER", "")
# Your own kinds of destination: for each URL scheme, a subclass of `crawler.delivery.Destination` or its import path.
CRAWLER_DESTINATIONS: dict[str, Any] = {}
# Your own health checks, as import paths. Each is called at the end of every run, and gives findings.
CRAWLER_CHECKS: list[str] = []
# An address that is asked for after each look at the timetable, so that a dead cron is noticed from outside.
CRAWLER_HEARTBEAT = os.environ.get("CRAWLER_HEARTBEAT", "")
# The folder for the console's token, its drafts and the logs of its runs.
CRAWLER_CONSOLE = os.environ.get("CRAWLER_CONSOLE") or f"{_DATA}/console"

# These are not for users. The program sets them to pass something on to its own components:
#   CRAWLER_DIGEST             a batch will send this crawl's alert, in its digest
#   CRAWLER_NOT_IMPORTED       the parts of the user's code that this process must not import
#   CRAWLER_PACE_FOLDER        where processes share each host's delay
#   CRAWLER_REPLACED_SETTINGS  the user's settings that a site file's crawl has replaced, for a warning
#   CRAWLER_SPIDER_ARGUMENTS   the `-a` arguments of the user's own spider

# Safe for every spider and for `scrapy shell`, not only for site files.
ROBOTSTXT_OBEY = True
DOWNLOAD_VERIFY_CERTIFICATES = True
DOWNLOAD_DELAY = 0.5
DOWNLOAD_DELAY_JITTER = 0
DOWNLOAD_MAXSIZE = 32 * 1024**2
URLLENGTH_LIMIT = 65_536
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
DOWNLOAD_HANDLERS = {"file": None, "data": None, "ftp": None, "s3": None}
USER_AGENT = "Mozilla/5.0 (compatible; Sitewright/0.3)"

# Scrapy's cookie jar would have tldextract fetch its suffix list, outside any proxy. This keeps it to the bundled one.
os.environ.setdefault("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")

LOG_LEVEL = "INFO"
LOG_ROOT_FORMATTER = "crawler.logs.SecretHidingFormatter"

FEED_MODE = "append"  # what -o does; -O overwrites
FEED_EXPORT_ENCODING = "utf-8"
FEED_EXPORTERS = {
    "csv": "crawler.export.feed_formats.CsvFeed",
    "xlsx": "crawler.export.feed_formats.XlsxFeed",
    "parquet": "crawler.export.feed_formats.ParquetFeed",
}

# The tables below go into Scrapy's base lists, so your own components go in ITEM_PIPELINES and the like, as usual.

# For every spider whose items are stored.
storing: dict[str, Any] = {
    "ITEM_PIPELINES_BASE": {"crawler.pipelines.StorePipeline": 1_000_000},  # after any of yours
    "EXTENSIONS_BASE": {
        "crawler.extensions.run.RunExtension": 0,
        "crawler.extensions.stats.RunStats": 0,
        "crawler.extensions.alerts.Alerts": 0,
        "crawler.extensions.delivery.Delivery": 0,
    },
}

# For a spider of your own, beside all of Scrapy's.
own_spiders: dict[str, Any] = {
    "SPIDER_MIDDLEWARES_BASE": {"crawler.spiders.own.recorder.RecorderMiddleware": 0},
    "DOWNLOADER_MIDDLEWARES_BASE": {"crawler.spiders.own.recorder.DownloadErrorMiddleware": 0},
    "DOWNLOAD_HANDLERS_BASE": {"https": "crawler.downloader.handlers.own_spiders.ChainCompletingHandler"},
}

# For a spider of your own, where ROTATING_PROXY_LIST or ROTATING_PROXY_LIST_PATH is set.
rotating_proxies: dict[str, Any] = {
    "DOWNLOADER_MIDDLEWARES_BASE": {
        "rotating_proxies.middlewares.RotatingProxyMiddleware": 610,
        "rotating_proxies.middlewares.BanDetectionMiddleware": 620,
    },
}

# For a site file, in place of Scrapy's middlewares and handlers. Its extensions stay.
site_fetching: dict[str, Any] = {
    "DOWNLOADER": "crawler.downloader.engine.SiteDownloader",
    "DOWNLOAD_HANDLERS_BASE": dict.fromkeys(("http", "https"), "crawler.downloader.handlers.http.HttpHandler"),
    "DOWNLOADER_MIDDLEWARES_BASE": {
        "crawler.middlewares.login.LoginMiddleware": 50,
        "crawler.middlewares.token.TokenMiddleware": 55,
        "crawler.middlewares.addresses.AddressMiddleware": 75,
        "crawler.middlewares.robots.RobotsMiddleware": 100,
        "crawler.middlewares.headers.HeadersMiddleware": 400,
        "scrapy.downloadermiddlewares.httpauth.HttpAuthMiddleware": 420,
        "crawler.middlewares.referer.RefererMiddleware": 450,
        "crawler.middlewares.refusals.RefusalMiddleware": 540,
        "crawler.middlewares.retries.RetryMiddleware": 550,
        "crawler.middlewares.proxies.ProxyMiddleware": 570,
        "crawler.middlewares.issuers.IssuerMiddleware": 575,
        "crawler.middlewares.redirects.RedirectMiddleware": 580,
        "crawler.middlewares.ban.BanMiddleware": 585,
        "crawler.browser.middleware.RenderMiddleware": 587,
        "crawler.middlewares.decoding.DecodingMiddleware": 590,
        "crawler.middlewares.cookies.CookiesMiddleware": 700,
        "crawler.middlewares.user_agent.UserAgentMiddleware": 720,
        "crawler.middlewares.proxies.EnvironmentProxyMiddleware": 750,
        "scrapy.downloadermiddlewares.httpcache.HttpCacheMiddleware": 900,
    },
    "DOWNLOADER_MIDDLEWARE_RESPONSE_EXCEPTIONS": True,
    "SPIDER_MIDDLEWARES_BASE": {},
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
}
site_crawling: dict[str, Any] = {
    "SCHEDULER": "crawler.scheduler.TaskQueueScheduler",
    "SPIDER_MIDDLEWARES_BASE": {"crawler.pipelines.PendingPageMiddleware": 0},
    "EXTENSIONS_BASE": {
        "scrapy.extensions.feedexport.FeedExporter": None,
        "crawler.extensions.feeds.WholeRunFeeds": 0,
        "crawler.authoring.repair.extension.Healing": 0,
    },
}

# Scrapy imports a component even to learn that it is off. These are slow to import, and off without this setting.
switches = {
    "scrapy.extensions.telnet.TelnetConsole": "TELNETCONSOLE_ENABLED",
    "scrapy.extensions.remote_control.RemoteControl": "REMOTE_CONTROL_ENABLED",
    "scrapy.downloadermiddlewares.httpauth.HttpAuthMiddleware": "HTTPAUTH_USER",
    "scrapy.downloadermiddlewares.httpcache.HttpCacheMiddleware": "HTTPCACHE_ENABLED",
    "crawler.extensions.feeds.WholeRunFeeds": "FEEDS",
}
