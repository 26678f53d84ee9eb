"""Has a site's run use its stored mend, and look for one first where a redesign degraded the last run."""

import logging
from typing import TYPE_CHECKING, Self

from scrapy.crawler import Crawler

from crawler import signals
from crawler.extensions.run import run_of
from crawler.runs.mends import with_mend
from crawler.spiders.site import SiteSpider
from crawler.store import Store

if TYPE_CHECKING:
    pass

logger = logging.getLogger(__name__)


class Healing:
    """An extension, so that it works however the crawl was started."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        crawler.signals.connect(self._store_opened, signals.store_opened)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def _store_opened(self, store: Store, spider: SiteSpider) -> None:
        mended = await run_of(self._crawler).in_thread(with_mend, store, spider.loaded)
        if mended is not spider.loaded:
            spider.read_with(mended)
