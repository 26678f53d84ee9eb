"""Retries with back-off, and Retry-After."""

import logging
import random
import time
from email.utils import mktime_tz, parsedate_tz

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler import urls
from crawler.downloader.engine import downloader_of
from crawler.downloader.errors import TransientError
from crawler.downloader.pace import LONGEST_WAIT
from crawler.middlewares import SiteMiddleware, again, header

FIRST_BACK_OFF = 0.5
LONGEST_BACK_OFF = 30

logger = logging.getLogger(__name__)


def retry_after(response: Response) -> float:
    """The seconds that the answer asks for. A date is measured against the server's own clock."""
    text = header(response.headers, b"Retry-After").strip()
    if text.replace(".", "", 1).isdecimal():
        return float(text)
    until = _http_time(text) if text else None
    return max(0, until - (_http_time(header(response.headers, b"Date")) or time.time())) if until else 0


def _http_time(text: str) -> float | None:
    """A date without a zone is in GMT."""
    try:
        parts = parsedate_tz(text)
        return parts and mktime_tz((*parts[:9], parts[9] or 0))
    except (ValueError, OverflowError):
        return None


class RetryAfterMiddleware(SiteMiddleware):
    """Nearer the server than the proxies, so that the host is left alone through any of them."""

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status >= 400 and (seconds := retry_after(response)):
            downloader_of(self.crawler).pace(urls.host(request.url)).pause(seconds)
        return response


class RetryMiddleware(SiteMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._statuses = frozenset(map(int, crawler.settings.getlist("RETRY_HTTP_CODES")))
        self._retries = self.site.http.retries if crawler.settings.getbool("RETRY_ENABLED") else 0

    def process_response(self, request: Request, response: Response) -> Response | Request:
        if response.status not in self._statuses or retry_after(response) > LONGEST_WAIT:
            return response
        return self._retry(request, f"HTTP {response.status}") or response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        if not isinstance(exception, TransientError):
            return None
        # A download that gets further each time is not failing, nor a request that the handler will now send otherwise.
        return again(request, retry_times=0) if exception.made_progress else self._retry(request, str(exception))

    def _retry(self, request: Request, reason: str) -> Request | None:
        tried = request.meta.get("retry_times", 0)
        if tried >= self._retries or request.meta.get("dont_retry"):
            return None
        wait = min(FIRST_BACK_OFF * 2 ** min(tried, 10), LONGEST_BACK_OFF) * random.uniform(1, 1.25)
        logger.debug("Retrying %s in %.1f s: %s", request.url, wait, reason)
        self.crawler.stats.inc_value("retry/count")
        return again(request, retry_times=tried + 1, not_before=time.monotonic() + wait, suspects=())
