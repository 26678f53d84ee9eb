"""Retries with back-off. The downloader keeps to Retry-After, for the whole host."""

import logging
import random
import time
from functools import cached_property

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.misc import load_object

from crawler.downloader.errors import TransientError, is_transient
from crawler.downloader.headers import retry_after as retry_after
from crawler.downloader.pace import LONGEST_WAIT
from crawler.meta import DONT_RETRY, NOT_BEFORE, RETRY_TIMES, SUSPECTS
from crawler.middlewares import SiteMiddleware, again, stock

FIRST_BACK_OFF = 0.5
LONGEST_BACK_OFF = 30

logger = logging.getLogger(__name__)


class RetryMiddleware(SiteMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._statuses = frozenset(map(int, crawler.settings.getlist("RETRY_HTTP_CODES")))
        self._retries = self.site.http.retries if stock.is_enabled(crawler.settings, "RETRY_ENABLED") else 0

    async def process_response(self, request: Request, response: Response) -> Response | Request:
        is_rate_limited = response.status == 403 and retry_after(response)  # as GitHub answers
        if not (response.status in self._statuses or is_rate_limited) or retry_after(response) > LONGEST_WAIT:
            return response
        return self._retry(request, f"HTTP {response.status}") or response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        if isinstance(exception, TransientError) and exception.made_progress:
            return again(request, {RETRY_TIMES: 0})
        if is_transient(exception) or isinstance(exception, self._users_exceptions):
            return self._retry(request, str(exception))
        return None

    @cached_property
    def _users_exceptions(self) -> tuple[type[Exception], ...]:
        settings = self.crawler.settings
        named = settings.getlist("RETRY_EXCEPTIONS") if settings.getpriority("RETRY_EXCEPTIONS") else ()
        return tuple(map(load_object, named))

    def _retry(self, request: Request, reason: str) -> Request | None:
        tried = request.meta.get(RETRY_TIMES, 0)
        if request.meta.get(DONT_RETRY):
            return None
        if tried >= self._retries:
            self.crawler.stats.inc_value("retry/max_reached")
            return None
        wait = min(FIRST_BACK_OFF * 2 ** min(tried, 10), LONGEST_BACK_OFF) * random.uniform(1, 1.25)
        logger.debug("Retrying %s in %.1f s: %s", request.url, wait, reason)
        self.crawler.stats.inc_value("retry/count")
        return again(request, {RETRY_TIMES: tried + 1, NOT_BEFORE: time.monotonic() + wait, SUSPECTS: ()})
