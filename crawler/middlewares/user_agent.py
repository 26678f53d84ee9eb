"""The User-Agent header: our own, a browser's, or a list that rotates."""

from itertools import cycle
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings.default_settings import DEFAULT_REQUEST_HEADERS

from crawler import urls
from crawler.meta import AGENT, AS_BROWSER, PROXY_LABEL
from crawler.middlewares import SiteMiddleware, header
from crawler.middlewares.headers import is_same_domain

_IN_PLACE_OF_SCRAPYS = {
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,image/apng,*/*;q=0.8,"
    "application/signed-exchange;v=b3;q=0.7",
    "Accept-Language": "en-US,en;q=0.9",
}


def browser_agent() -> str:
    """The Chrome whose handshake is sent: the newest that wreq knows."""
    from crawler.downloader.handlers.wreq_transport import CHROME_VERSION

    engine = "AppleWebKit/537.36 (KHTML, like Gecko)"
    return f"Mozilla/5.0 (Windows NT 10.0; Win64; x64) {engine} Chrome/{CHROME_VERSION}.0.0.0 Safari/537.36"


class UserAgentMiddleware(SiteMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        names = self.site.http.user_agent or [crawler.settings["USER_AGENT"]]
        self._browser = browser_agent().encode() if "browser" in names else b""
        self._agents = [self._browser if name == "browser" else name.encode() for name in names]

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> "Self | RotatingAgents":
        single = cls(crawler)
        return single if len(single._agents) == 1 else RotatingAgents(crawler)

    async def process_request(self, request: Request) -> None:
        agent = self._choose(request)
        request.headers.setdefault(b"User-Agent", agent)
        if self._browser:
            request.meta[AS_BROWSER] = agent == self._browser
            if agent == self._browser:
                _add_browsers_headers(request)

    def _choose(self, request: Request) -> bytes:
        return self._agents[0]


class RotatingAgents(UserAgentMiddleware):
    """An agent that changed within a cookie session, or behind one proxy, would give the crawl away."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._rotation = cycle(self._agents)
        self._by_session: dict[str, bytes] = {}

    async def process_response(self, request: Request, response: Response) -> Response:
        if b"Set-Cookie" in response.headers and (agent := request.headers.get(b"User-Agent")):
            self._by_session.setdefault(_domain(request), agent)
        return response

    def _choose(self, request: Request) -> bytes:
        if agent := request.meta.get(AGENT) or self._by_session.get(_domain(request)):
            return bytes(agent)
        proxy = request.meta.get(PROXY_LABEL)
        agent = self._agents[int(proxy.removeprefix("proxy-")) % len(self._agents)] if proxy else next(self._rotation)
        return self._by_session.setdefault(_domain(request), agent) if b"Cookie" in request.headers else agent


def _add_browsers_headers(request: Request) -> None:
    """Those that depend on the request. The transport adds the fixed ones."""
    headers = request.headers
    url = request.url
    for name, value in _IN_PLACE_OF_SCRAPYS.items():
        if header(headers, name.encode()) == DEFAULT_REQUEST_HEADERS[name]:
            headers[name] = value
    if page := urls.from_user(header(headers, b"Referer")):
        is_same_site = is_same_domain(url, page) and url[:5] == page[:5]
        site = "same-origin" if urls.origin(url) == urls.origin(page) else "same-site" if is_same_site else "cross-site"
        headers.setdefault(b"Sec-Fetch-Site", site)


def _domain(request: Request) -> str:
    return urls.registered_domain(urls.host(request.url))
