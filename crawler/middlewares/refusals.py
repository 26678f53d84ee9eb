"""Leaves a host alone once it refuses page after page."""

import logging
import random
from dataclasses import dataclass

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler import urls
from crawler.downloader.errors import is_transient
from crawler.errors import PageError
from crawler.meta import REDIRECT_URLS, RETRY_TIMES, TASK
from crawler.middlewares import SiteMiddleware

MOST_IN_A_ROW = 40
_REFUSALS = frozenset({401, 403, 429, 451, 503})

logger = logging.getLogger(__name__)


@dataclass
class _Streak:
    pages: int = 0
    last: str = ""


class RefusalMiddleware(SiteMiddleware):
    """Farther from the server than retries and proxies, so that each page counts once, when all else has failed.

    The host's other pages then fail unasked, and the next run takes them up. A shrinking share is still sent, and one
    good answer ends the streak. They are picked by chance, so that no page is passed over in every run.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._streaks: dict[str, _Streak] = {}

    async def process_request(self, request: Request) -> None:
        if (
            not self._streaks
            or TASK not in request.meta
            or RETRY_TIMES in request.meta
            or REDIRECT_URLS in request.meta
        ):
            return
        streak = self._streaks.get(host := urls.host(request.url))
        if streak and random.random() * (streak.pages - MOST_IN_A_ROW + 1) > 1:
            self.crawler.stats.inc_value("refusals/pages_not_asked_for")
            raise PageError(f"not asked for: {host} has refused {MOST_IN_A_ROW} pages in a row ({streak.last})")

    async def process_response(self, request: Request, response: Response) -> Response:
        if response.status in _REFUSALS:
            self._count(request, f"HTTP {response.status}")
        elif self._streaks and TASK in request.meta:
            self._streaks.pop(urls.host(request.url), None)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if is_transient(exception):
            self._count(request, str(exception)[:100])

    def _count(self, request: Request, refusal: str) -> None:
        if TASK in request.meta:
            streak = self._streaks.setdefault(host := urls.host(request.url), _Streak())
            streak.pages = streak.pages + 1
            streak.last = refusal
            if streak.pages == MOST_IN_A_ROW:
                logger.warning("%s has refused %d pages in a row (%s), and is left alone", host, streak.pages, refusal)
