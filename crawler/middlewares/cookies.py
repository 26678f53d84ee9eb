"""Sends the cookies that the site has set, and the site file's own. It also fills in `{cookie.NAME}` in headers."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from urllib.parse import unquote

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.python import to_bytes

from crawler.config.http import COOKIE_PLACEHOLDER
from crawler.downloader.headers import header, http_time
from crawler.meta import COOKIEJAR, DONT_MERGE_COOKIES, REDIRECT_URLS
from crawler.middlewares import SiteMiddleware, stock
from crawler.middlewares.cookie_jar import Cookie, CookieJar
from crawler.middlewares.headers import OwnDomains


def _pairs(cookie_header: str) -> dict[str, str]:
    return {
        name: value for name, _, value in (part.strip().partition("=") for part in cookie_header.split(";")) if name
    }


def _as_sent(text: object) -> str:
    """Its UTF-8 bytes, in the jar's form."""
    return to_bytes(text if isinstance(text, bytes) else str(text)).decode("latin-1")


class CookiesMiddleware(SiteMiddleware):
    """`Request.cookies` and the meta keys `cookiejar` and `dont_merge_cookies` work as with Scrapy's own."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        http = self.site.http
        raw = next((value for name, value in http.headers.items() if name.lower() == "cookie"), "")
        self._own = _pairs(raw) | http.cookies
        self._echoes = {name: value for name, value in http.headers.items() if COOKIE_PLACEHOLDER.search(value)}
        self._domains = OwnDomains(self.site) if self._own or self._echoes else None
        self._is_enabled = stock.is_enabled(crawler.settings, "COOKIES_ENABLED")
        self._jars: dict[Hashable, CookieJar] = defaultdict(CookieJar)

    async def process_request(self, request: Request) -> None:
        if not (self._own or self._jars or request.cookies):
            return
        given = self.own_cookies(request) | _pairs(header(request.headers, b"Cookie"))
        kept = self._kept_for(request) if self._uses_jar(request) else []
        newer = {cookie.name for cookie in kept}
        pairs = [_as_sent(f"{name}={value}") for name, value in given.items() if name not in newer]
        if pairs := pairs + [cookie.pair for cookie in kept]:
            request.headers[b"Cookie"] = "; ".join(pairs).encode("latin-1")
            if self._echoes and self._domains and request in self._domains:
                self._echo(request, _pairs("; ".join(reversed(pairs))))

    def _echo(self, request: Request, cookies: dict[str, str]) -> None:
        """A header is left out where its cookie is missing, or would break the line."""
        for name, template in self._echoes.items():
            if all(wanted in cookies for wanted in COOKIE_PLACEHOLDER.findall(template)):
                value = COOKIE_PLACEHOLDER.sub(lambda found: unquote(cookies[found[1]], "latin-1"), _as_sent(template))
                if not any(sign in value for sign in "\r\n\0"):
                    request.headers.setdefault(name, value.encode("latin-1"))

    async def process_response(self, request: Request, response: Response) -> Response:
        if (lines := response.headers.getlist(b"Set-Cookie")) and self._uses_jar(request):
            jar = self._jars[request.meta.get(COOKIEJAR)]
            server_time = http_time(header(response.headers, b"Date"))
            for line in lines:
                jar.set(response.url, line.decode("latin-1"), server_time)
        return response

    def own_cookies(self, request: Request) -> dict[str, str]:
        return self._own if self._domains and request in self._domains else {}

    def kept_cookies(self, host: str) -> list[Cookie]:
        """Those that the host's site has set, with their values as a script would read them."""
        kept = self._jars[None].of_site(host)
        return [replace(cookie, value=cookie.value.encode("latin-1").decode(errors="replace")) for cookie in kept]

    def set_cookie(self, url: str, text: str) -> None:
        """As if that URL had sent the text in a Set-Cookie header."""
        if self._is_enabled:
            self._jars[None].set(url, _as_sent(text))

    def _uses_jar(self, request: Request) -> bool:
        return self._is_enabled and not request.meta.get(DONT_MERGE_COOKIES)

    def _kept_for(self, request: Request) -> list[Cookie]:
        jar = self._jars[request.meta.get(COOKIEJAR)]
        given = request.cookies
        if given and REDIRECT_URLS not in request.meta:  # they were meant for the first URL's host
            for each in [{"name": name, "value": given[name]} for name in given] if isinstance(given, dict) else given:
                place = f"Path={each.get('path') or '/'!s}; Domain={each.get('domain') or ''!s}"
                jar.set(request.url, f"{_as_sent(each['name'])}={_as_sent(each['value'])}; {place}")
        return jar.for_url(request.url)
