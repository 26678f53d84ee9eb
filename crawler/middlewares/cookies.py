"""Scrapy's cookie jar, with the site's own cookies, and at no cost until a cookie is set."""

from typing import TYPE_CHECKING

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler import urls
from crawler.middlewares import SiteMiddleware, header
from crawler.middlewares.headers import OwnDomains

if TYPE_CHECKING:
    from http.cookiejar import Cookie

    from scrapy.downloadermiddlewares.cookies import CookiesMiddleware as StockCookies


def _pairs(cookie_header: str) -> dict[str, str]:
    return {
        name: value for name, _, value in (part.strip().partition("=") for part in cookie_header.split(";")) if name
    }


class CookiesMiddleware(SiteMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        http = self.site.http
        raw = next((value for name, value in http.headers.items() if name.lower() == "cookie"), "")
        self._own = _pairs(raw) | http.cookies
        self._domains = OwnDomains(self.site) if self._own else None
        self._is_enabled = crawler.settings.getbool("COOKIES_ENABLED")
        self._jar: StockCookies | None = None

    def process_request(self, request: Request) -> None:
        cookies = self.own_cookies(request) if self._domains else {}
        if self._jar or (self._is_enabled and request.cookies):
            of_link = (
                _pairs(header(request.headers, b"Cookie"))
                if "Cookie" in map(str.title, request.meta.get("headers") or ())
                else {}
            )
            cookies = cookies | of_link
            self._stock().process_request(request)
        if cookies:  # what the site has set since is the newer value
            cookies = cookies | _pairs(header(request.headers, b"Cookie"))
            request.headers[b"Cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())

    def process_response(self, request: Request, response: Response) -> Response:
        if self._is_enabled and header(response.headers, b"Set-Cookie"):
            self._stock().process_response(request, response)
        return response

    def own_cookies(self, request: Request) -> dict[str, str]:
        return self._own if self._domains and request in self._domains else {}

    def kept_cookies(self, host: str) -> "list[Cookie]":
        """Those that the host's site has set."""
        site = urls.registered_domain(host)
        return [cookie for cookie in self._jar.jars[None] if site in cookie.domain] if self._jar else []

    def set_cookie(self, url: str, text: str) -> None:
        """As if that URL had sent the text in a Set-Cookie header."""
        self.process_response(Request(url), Response(url, headers={"Set-Cookie": text}))

    def _stock(self) -> "StockCookies":
        if self._jar is None:
            from scrapy.downloadermiddlewares.cookies import CookiesMiddleware as StockCookies

            self._jar = StockCookies.from_crawler(self.crawler)
        return self._jar
