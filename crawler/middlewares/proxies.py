"""Proxy rotation on scrapy-rotating-proxies' pool, which knows each proxy only by a label without its password."""

import asyncio
import logging
import random
from time import monotonic
from urllib.request import getproxies, proxy_bypass

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from crawler import urls
from crawler.downloader.errors import BlockedError, OutageError, TransientError, is_proxy_down, is_transient
from crawler.meta import (
    DONT_RETRY,
    KEEPS_PROXY,
    PROXY,
    PROXY_IS_FROM_ENVIRONMENT,
    PROXY_LABEL,
    RETRY_TIMES,
    SUSPECTS,
    TASK,
)
from crawler.middlewares import SiteMiddleware, again, stock

PATIENCE = 30
"""Seconds for which the run waits when every proxy is dead."""
_TRY_AGAIN_SECONDS = 5
_MOST_SUSPECTS = 8
_SUSPECTED_SECONDS = 30
_MOST_REFUSED_IN_A_ROW = 25
_BLOCKS = frozenset({403, 429})
_PROXY_FAULTS = frozenset({401, 502, 503, 504})
"""These may come from the proxy as well as from the site: some answer a wrong password with 401."""

logger = logging.getLogger(__name__)


class ProxyMiddleware(SiteMiddleware):
    """A block or a timeout may be the page's own. So a proxy cools down only once another has got that page."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not self.site.http.proxies:
            raise NotConfigured
        from rotating_proxies.expire import Proxies

        self._urls = {f"proxy-{number}": str(url) for number, url in enumerate(self.site.http.proxies, 1)}
        self._pool = Proxies(list(self._urls), backoff=lambda failures: min(600, 20 * 2 ** min(failures, 5)))
        self._all_dead_since: float | None = None
        self._last_fault = ""
        self._refused_in_a_row = 0
        self._suspected_until: dict[str, float] = {}
        """Proxies that failed a page which no other has tried yet. New requests avoid them."""

    async def process_request(self, request: Request) -> None:
        while not self._assign(request):
            if self._all_dead_since is None:
                self._all_dead_since = monotonic()
                logger.warning("Every proxy is dead or blocked; trying them for %d s more", PATIENCE)
            if monotonic() - self._all_dead_since >= PATIENCE:
                raise OutageError(f"every proxy is dead or blocked; the last: {self._last_fault}")
            await asyncio.sleep(_TRY_AGAIN_SECONDS)
            self._pool.reset()

    def _assign(self, request: Request) -> bool:
        meta = request.meta
        pool = self._pool
        if pool.dead:
            pool.reanimate()
        label = meta.get(PROXY_LABEL) if meta.pop(KEEPS_PROXY, False) else None
        if label is None or label in pool.dead:
            untried = self._untried(meta.get(SUSPECTS, ()))
            now = monotonic()
            trusted = [each for each in untried if self._suspected_until.get(each, now) <= now]
            label = random.choice(trusted or untried) if untried else pool.get_random()
        if label is None:
            return False
        meta[PROXY_LABEL] = label
        meta[PROXY] = None if self._urls[label] == "direct" else self._urls[label]
        return True

    def _untried(self, suspects: tuple[str, ...]) -> list[str]:
        return list((self._pool.good | self._pool.unchecked).difference(suspects))

    async def process_response(self, request: Request, response: Response) -> Response | Request:
        if PROXY_LABEL not in request.meta:
            return response
        if response.status == 407:
            return self._replace_dead(request, "the proxy answered HTTP 407, refusing its user name or password")
        if response.status in _BLOCKS or response.status in _PROXY_FAULTS:
            return self._try_another(request, f"HTTP {response.status}", response.status in _BLOCKS) or response
        self._all_dead_since = None
        self._refused_in_a_row = 0
        if (label := request.meta[PROXY_LABEL]) not in self._pool.dead:
            self._pool.mark_good(label)
        for suspect in request.meta.get(SUSPECTS, ()):
            if suspect != label:
                self._cool_down(suspect, "it was blocked, or failed, where another proxy was not")
        return response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        is_failure = is_transient(exception) and not (isinstance(exception, TransientError) and exception.made_progress)
        if PROXY_LABEL not in request.meta or not is_failure:
            return None
        if request.meta[PROXY] and is_proxy_down(exception):
            return self._replace_dead(request, str(exception))
        return self._try_another(request, str(exception), isinstance(exception, BlockedError))

    def _replace_dead(self, request: Request, fault: str) -> Request:
        self._cool_down(request.meta[PROXY_LABEL], fault)
        return again(request)

    def _try_another(self, request: Request, fault: str, is_block: bool) -> Request | None:
        if request.meta.get(DONT_RETRY):  # a refused password must not be tried through every proxy
            return None
        suspects = (*request.meta.get(SUSPECTS, ()), request.meta[PROXY_LABEL])
        if len(suspects) < _MOST_SUSPECTS and self._untried(suspects):
            self._suspected_until[suspects[-1]] = monotonic() + _SUSPECTED_SECONDS
            return again(request, {SUSPECTS: suspects})
        for suspect in suspects:  # the fault is the page's own
            self._suspected_until.pop(suspect, None)
        # Each page counts once, and not again for its retries or for what its scripts ask.
        self._refused_in_a_row += is_block and TASK in request.meta and not request.meta.get(RETRY_TIMES)
        if self._refused_in_a_row >= _MOST_REFUSED_IN_A_ROW:
            raise OutageError(f"every proxy is blocked: {_MOST_REFUSED_IN_A_ROW} pages in a row were refused ({fault})")
        return None

    def _cool_down(self, label: str, fault: str) -> None:
        if label not in self._pool.dead:
            self._last_fault = fault
            self._pool.mark_dead(label)
            self._suspected_until.pop(label, None)
            self.crawler.stats.inc_value("proxies/cool_downs")
            if self._all_dead_since is None:
                url = self._urls[label]
                logger.info("%s (%s) cools down: %s", label, url if url == "direct" else urls.origin(url), fault)


class EnvironmentProxyMiddleware(SiteMiddleware):
    """`http_proxy`, `https_proxy` and `no_proxy`, for a site that lists no proxies."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        named = {scheme: url for scheme, url in getproxies().items() if scheme in ("http", "https")}
        if self.site.http.proxies or not named or not stock.is_enabled(crawler.settings, "HTTPPROXY_ENABLED"):
            raise NotConfigured
        self._by_scheme = {scheme: url if "://" in url else f"http://{url}" for scheme, url in named.items()}
        for url in self._by_scheme.values():
            self.site.secrets.add_password_in(url)

    async def process_request(self, request: Request) -> None:
        meta = request.meta
        if PROXY not in meta or meta.get(PROXY_IS_FROM_ENVIRONMENT):
            is_exempt = proxy_bypass(urls.host(request.url))
            meta[PROXY] = None if is_exempt else self._by_scheme.get(request.url.partition(":")[0])
            meta[PROXY_IS_FROM_ENVIRONMENT] = True
