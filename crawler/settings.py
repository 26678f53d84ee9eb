"""Scrapy settings for the whole project. What only site files need is in `crawler.spiders.wiring`."""

import os
import sys

BOT_NAME = "sitewright"
COMMANDS_MODULE = "crawler.commands"
SPIDER_LOADER_CLASS = "crawler.spiderloader.SiteLoader"
SPIDER_MODULES: list[str] = []

# Scrapyd starts jobs in whatever folder it was started in, which is no place to look for data.
_UNDER_SCRAPYD = "scrapyd" in str(getattr(sys.modules["__main__"].__spec__, "name", ""))
_DATA = os.path.expanduser("~/sitewright/data") if _UNDER_SCRAPYD else "data"
CRAWLER_STORE = os.environ.get("CRAWLER_STORE") or f"sqlite:///{_DATA}/crawler.db"
CRAWLER_FILES = os.environ.get("CRAWLER_FILES") or f"{_DATA}/files"
CRAWLER_SITES = os.environ.get("CRAWLER_SITES") or "sites"
CRAWLER_NOTIFY = os.environ.get("CRAWLER_NOTIFY", "")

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
USER_AGENT = "Mozilla/5.0 (compatible; Sitewright/0.1)"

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
