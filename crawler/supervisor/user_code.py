"""Keeps the user's code out of the supervisor, and out of processes that sites share."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from traceback import FrameSummary

from scrapy.settings import Settings

HOOKS = "hooks"
SPIDERS = "spiders"
_CODE_IN_KEYS = "ADDONS EXTENSIONS ITEM_PIPELINES DOWNLOADER_MIDDLEWARES SPIDER_MIDDLEWARES"
_CODE_IN_VALUES = "DOWNLOAD_HANDLERS FEED_EXPORTERS FEED_STORAGES"
_CODE = "STATS_CLASS LOG_FORMATTER REQUEST_FINGERPRINTER_CLASS HTTPCACHE_STORAGE HTTPCACHE_POLICY FEED_URI_PARAMS"
_OURS = ("scrapy.", "crawler.addon.Sitewright", "crawler.export.feed_formats.")
"""Not all of `crawler`, where a Scrapy user puts components too. Our others are in Scrapy's base lists."""


def without_user_code(settings: Settings, parts: Sequence[str] = (HOOKS, SPIDERS)) -> Settings:
    """Settings under which hooks.py, or the spiders, count as broken and are not imported."""
    settings = settings.copy()
    settings.set("CRAWLER_NOT_IMPORTED", list(parts), priority="cmdline")
    return settings


def names_user_code(settings: Settings) -> bool:
    """Whether every crawl has a component of the user's, which may keep state that another site must not meet."""
    return not all(str(path).startswith(_OURS) for path in _code_named_in(settings) if path)


def place_in_user_code(settings: Settings, frames: Iterable[FrameSummary]) -> str:
    """The file and line of the last of these frames that is in the sites folder, or nothing."""
    folder = Path(settings["CRAWLER_SITES"]).resolve()
    place = ""
    for frame in frames:
        path = Path(frame.filename).resolve()
        if path.is_relative_to(folder) and path.is_file():
            place = f"{path.relative_to(folder)}:{frame.lineno}"
    return place


def _code_named_in(settings: Settings) -> Iterator[object]:
    yield from map(settings.get, _CODE.split())
    for name in _CODE_IN_KEYS.split():
        yield from (path for path, order in settings.getdict(name).items() if order is not None)
    for name in _CODE_IN_VALUES.split():
        yield from settings.getdict(name).values()
    for feed in settings.getdict("FEEDS").values():
        yield from (feed.get("item_filter"), feed.get("uri_params"), *feed.get("postprocessing", ()))
