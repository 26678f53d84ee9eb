"""Fetches single pages just as a crawl would, with the site's headers, proxies, delay and login, and stores nothing."""

from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any, Self, TypeVar

from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.settings import Settings

from crawler.browser.chromium import check_browser
from crawler.config.load import LoadedSite
from crawler.documents.page import Page
from crawler.downloader.errors import RunError
from crawler.errors import PageError
from crawler.logs import quieten
from crawler.runs.plan import Plan
from crawler.spiders.fetching import FetchingSpider
from crawler.spiders.scrapy_settings import with_settings
from crawler.spiders.wiring import fetch_as_a_site, leave_out_what_is_off
from crawler.tasks import Link, Task

T = TypeVar("T")
Fetch = Callable[[Link], Awaitable[Page]]
"""Raises PageError."""


class ProbeSpider(FetchingSpider):
    name = "probe"

    def __init__(self, loaded: LoadedSite, job: Callable[[Fetch], Awaitable[Any]]) -> None:
        super().__init__(loaded, Plan(loaded.site))
        self._job = job
        self.result: Any = None
        self.error: BaseException | None = KeyboardInterrupt()

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        fetch_as_a_site(crawler.settings)
        leave_out_what_is_off(crawler.settings)
        return super().from_crawler(crawler, *args, **kwargs)

    async def start(self) -> AsyncIterator[Any]:
        try:
            self.result = await self._job(partial(fetch_page, self))
            self.error = None
        except Exception as error:
            self.error = error
        return
        yield


async def fetch_page(spider: FetchingSpider, link: Link) -> Page:
    """Through the spider's downloader, apart from any run. Raises PageError."""
    # Where the link is the user's own it is a start URL. Else the rules of the site's first one hold for it.
    first = next((url for start in spider.site.start if (url := start.url or start.sitemap)), link.url)
    root = link.url if link.kind == "start" else first
    page = link.page if link.page in spider.site.pages else spider.site.first_page
    task = Task("", link.url, page, link.kind, "", root=root, scope_root="any:", body=link.body, headers=link.headers)
    task.referer = link.row.url if link.row else None if root == link.url else root
    try:
        return spider.page_to_read(await spider.crawler.engine.download_async(spider.make_request(task)), task)
    except (PageError, IgnoreRequest, RunError) as error:
        raise PageError(f"{link.url}: {error}") from None


def run_probe(
    settings: Settings,
    loaded: LoadedSite,
    job: Callable[[Fetch], Awaitable[T]],
    spider: type[ProbeSpider] = ProbeSpider,
) -> T:
    """Runs Scrapy's reactor, which can be done once in a process."""
    check_browser(loaded, settings)
    quieten(settings)
    process = AsyncCrawlerProcess(settings)
    crawler = process.create_crawler(spider)
    crawl = process.crawl(crawler, with_settings(loaded, settings), job)
    process.start()
    crawl.result()
    assert isinstance(crawler.spider, ProbeSpider)
    if crawler.spider.error:
        raise crawler.spider.error
    result: T = crawler.spider.result
    return result
