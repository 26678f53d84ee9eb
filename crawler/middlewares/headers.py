"""Scrapy's default headers, the site's own, and a link's."""

from itertools import pairwise

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.settings.default_settings import DEFAULT_REQUEST_HEADERS

from crawler import urls
from crawler.config.http import COOKIE_PLACEHOLDER
from crawler.config.site import Site
from crawler.downloader.validators import conditional_headers
from crawler.meta import (
    DOWNLOAD,
    FETCHED,
    FIRST_BYTES,
    HEADERS,
    IS_LOGIN,
    REDIRECT_URLS,
    REFERER,
    SITE_URL,
    START_URL,
    TASK,
)
from crawler.middlewares import SiteMiddleware

_ACCEPT_DATA = {b"Accept": b"application/json, text/plain, */*"}
"""As a page's script asks. To a request that prefers HTML, many APIs answer with a page for people."""


def is_same_domain(one: str, other: str) -> bool:
    hosts = urls.host(one), urls.host(other)
    return hosts[0] == hosts[1] or urls.registered_domain(hosts[0]) == urls.registered_domain(hosts[1])


class OwnDomains:
    """Tells whether a request goes to a start URL's domain, and so may carry the site's headers and cookies."""

    def __init__(self, site: Site) -> None:
        named = [url for start in site.start if (url := start.known_url)]
        self._domains = {urls.registered_domain(urls.host(url)) for url in named}

    def __contains__(self, request: Request) -> bool:
        if urls.registered_domain(urls.host(request.url)) in self._domains:
            return True
        start = request.meta.get(SITE_URL) or request.meta.get(START_URL)
        return start is not None and is_same_domain(request.url, start)


def _encoded(headers: dict[str, str]) -> dict[bytes, bytes]:
    return {name.encode().title(): value.encode() for name, value in headers.items() if value is not None}


class HeadersMiddleware(SiteMiddleware):
    """A link's headers come in HEADERS, so that they can be dropped at a redirect to another domain."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        http = self.site.http
        defaults = crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
        if self.site.locale:
            defaults["Accept-Language"] = self.site.locale.replace("_", "-")
        self._defaults = _encoded({"Accept-Encoding": "gzip, deflate, br, zstd", **defaults})
        self._for_data = _ACCEPT_DATA if defaults.get("Accept") == DEFAULT_REQUEST_HEADERS["Accept"] else {}
        fixed = {name: value for name, value in http.headers.items() if not COOKIE_PLACEHOLDER.search(value)}
        self._own = _encoded({name: value for name, value in fixed.items() if name.lower() != "cookie"})
        self._domains = OwnDomains(self.site) if self._own else None
        self._for_files = _encoded({"Accept": "*/*", "Accept-Encoding": "identity"})
        self._for_pages = (
            _encoded({"Range": f"bytes=0-{http.first_bytes - 1}", "Accept-Encoding": "identity"})
            if http.first_bytes
            else {}
        )

    async def process_request(self, request: Request) -> None:
        meta = request.meta
        wanted = self._defaults | (
            self._for_files if DOWNLOAD in meta else self._for_pages if FIRST_BYTES in meta else {}
        )
        if self._is_for_data(request):
            wanted |= self._for_data
        if self._domains and request in self._domains:
            wanted |= self._own
        if meta.get(HEADERS):
            wanted |= _encoded(meta[HEADERS])
        if FETCHED in meta:
            wanted |= _encoded(conditional_headers(request))
        if request.method not in ("GET", "HEAD") and (page := meta.get(REFERER)):
            wanted.setdefault(b"Origin", _origin_header(request, page).encode())
        for name, value in wanted.items():
            request.headers.setdefault(name, value)

    def _is_for_data(self, request: Request) -> bool:
        if request.meta.get(IS_LOGIN):
            return bool(self.site.login and self.site.login.is_for_an_api)
        page = self.site.pages.get(task.page) if (task := request.meta.get(TASK)) else None
        return bool(page and page.reads_data and not page.render)


def _origin_header(request: Request, page: str) -> str:
    """As a browser's: `null` on the way from HTTPS to HTTP, and once another origin has passed the form on."""
    origin = urls.origin(page)
    chain = [*map(urls.origin, (*request.meta.get(REDIRECT_URLS, ()), request.url))]
    is_passed_on = any(here not in (origin, there) for here, there in pairwise(chain))
    return "null" if is_passed_on or (origin.startswith("https:") and request.url.startswith("http:")) else origin
