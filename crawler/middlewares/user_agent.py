"""The User-Agent header: our own, a browser's, or a list that rotates."""

from datetime import date
from itertools import cycle

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler import urls
from crawler.middlewares import SiteMiddleware


def browser_agent(today: date | None = None) -> str:
    """A current Chrome. Its version follows the calendar, since sites distrust old ones."""
    version = 131 + ((today or date.today()) - date(2024, 11, 12)).days // 35
    engine = "AppleWebKit/537.36 (KHTML, like Gecko)"
    return f"Mozilla/5.0 (Windows NT 10.0; Win64; x64) {engine} Chrome/{version}.0.0.0 Safari/537.36"


class UserAgentMiddleware(SiteMiddleware):
    """An agent that changed within a cookie session, or behind one proxy, would give the crawl away."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        names = self.site.http.user_agent or [crawler.settings["USER_AGENT"]]
        self._agents = [(browser_agent() if name == "browser" else name).encode() for name in names]
        self._rotation = cycle(self._agents)
        self._by_session: dict[str, bytes] = {}

    def process_request(self, request: Request) -> None:
        agent = self._agents[0] if len(self._agents) == 1 else self._choose(request)
        dict.setdefault(request.headers, b"User-Agent", [agent])

    def process_response(self, request: Request, response: Response) -> Response:
        if len(self._agents) > 1 and b"Set-Cookie" in response.headers:
            self._by_session.setdefault(_domain(request), request.headers[b"User-Agent"] or b"")
        return response

    def _choose(self, request: Request) -> bytes:
        if agent := request.meta.get("agent") or self._by_session.get(_domain(request)):
            return bytes(agent)
        proxy = request.meta.get("proxy_label")
        agent = self._agents[int(proxy.removeprefix("proxy-")) % len(self._agents)] if proxy else next(self._rotation)
        return self._by_session.setdefault(_domain(request), agent) if b"Cookie" in request.headers else agent


def _domain(request: Request) -> str:
    return urls.registered_domain(urls.host(request.url))
