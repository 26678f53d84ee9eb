"""Fetches the sitemaps that robots.txt names, for the `lastmod` of pages that are known already."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Callable, Collection
from concurrent.futures import Future

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest

from crawler import urls
from crawler.downloader.engine import site_of
from crawler.downloader.errors import RunError
from crawler.downloader.responses import page_of
from crawler.errors import PageError
from crawler.loaders.sitemaps import read_sitemap
from crawler.meta import DONT_CACHE, DOWNLOAD_MAXSIZE, START_URL, VERBATIM_URL
from crawler.middlewares.robots import RobotsMiddleware
from crawler.tasks import PageResult

_PAGES_A_SITEMAP = 10
"""One sitemap is fetched for so many known pages at most: beyond that, it saves little over fetching the pages."""
_SITEMAPS_FOR_ANY_SITE = 10

logger = logging.getLogger(__name__)


def lastmod_reader(crawler: Crawler) -> Callable[[Collection[str]], Future[dict[str, str]]]:
    """A function for the store's thread, which has the running event loop do the fetching."""
    loop = asyncio.get_running_loop()
    return lambda known: asyncio.run_coroutine_threadsafe(_read_lastmods(crawler, known), loop)


async def _read_lastmods(crawler: Crawler, known: Collection[str]) -> dict[str, str]:
    """By URL, for those of the known pages that a sitemap dates."""
    robots = crawler.get_downloader_middleware(RobotsMiddleware)
    waiting: deque[tuple[str, str]] = deque()
    for origin, _ in Counter(map(urls.origin, known)).most_common():
        named = robots.sitemaps_of(origin) if robots else None
        waiting += [(url, origin) for url in ([f"{origin}/robots.txt"] if named is None else named)]
    most = max(_SITEMAPS_FOR_ANY_SITE, len(known) // _PAGES_A_SITEMAP)
    asked: set[str] = set()
    lastmods: dict[str, str] = {}
    while waiting and len(lastmods) < len(known):
        url, origin = waiting.popleft()
        if url in asked:
            continue
        if len(asked) == most:
            logger.info("%d sitemaps date %d of %d known pages; no more are read", most, len(lastmods), len(known))
            break
        asked.add(url)
        found = await _read(crawler, url, origin)
        lastmods |= {page: lastmod for page, lastmod in found.lastmod.items() if page in known}
        # The sitemap that changed last is the likeliest to tell of changes.
        inner = sorted((link.url for link in found.links), key=lambda url: found.lastmod.get(url, ""), reverse=True)
        waiting += [(url, origin) for url in inner]
    return lastmods


async def _read(crawler: Crawler, url: str, origin: str) -> PageResult:
    size = site_of(crawler).http.max_sitemap_size
    meta = {VERBATIM_URL: True, START_URL: f"{origin}/", DOWNLOAD_MAXSIZE: size, DONT_CACHE: True}
    try:
        response = await crawler.engine.download_async(Request(url, meta=meta, dont_filter=True))
        if response.status < 300:
            return read_sitemap(page_of(response), "", None)
        problem = f"HTTP {response.status}"
    except (PageError, IgnoreRequest, RunError) as error:
        problem = str(error)
    logger.info("No dates from %s: %s", url, problem)
    return PageResult()
