"""Redirects and meta refresh, within the scope."""

import re
from urllib.parse import quote

import regex
import turbohtml
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response, TextResponse

from crawler import urls
from crawler.downloader.errors import LeftOut
from crawler.errors import PageError
from crawler.meta import (
    DONT_CACHE,
    DONT_REDIRECT,
    HEADERS,
    IS_FOR_TAB,
    IS_LOGIN,
    KEEPS_PROXY,
    REDIRECT_URLS,
    TASK,
    WANTS,
)
from crawler.middlewares import SiteMiddleware, header, is_html, stock
from crawler.middlewares.headers import is_same_domain
from crawler.queue.scope import ScopeRules
from crawler.queue.unsafe_links import UnsafeLinks
from crawler.tasks import Kind

LONGEST_REFRESH = 20
"""Seconds. A later refresh is a page that is meant to be read first."""
_MOST_RETURNS = 2
"""A cookie gate sends a client back to where it was, but not again and again."""
_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_REFRESH_HEADER = re.compile(r"""\s*(\d+)[\d.]*\s*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.I)
_REFRESH_TAG = regex.compile(rb"""http-equiv\s*=\s*["']?\s*refresh""", regex.I)
"""Unlike `re`, this module skips along the text for a word in any case."""
_UNSCOPED = (Kind.START, Kind.SITEMAP, Kind.FILE)


def refresh_target(response: TextResponse) -> str | None:
    delay = LONGEST_REFRESH + 1.0
    target = None
    if found := _REFRESH_HEADER.match(header(response.headers, b"Refresh")):
        delay = int(found[1])
        target = found[2]
    elif (
        _REFRESH_TAG.search(response.body, concurrent=False)
        and is_html(response)  # and not JSON or a feed that quotes some
        and (refresh := turbohtml.parse(response.text, scripting=True).meta_refresh(response.url))
    ):
        delay, target = refresh
    url = urls.resolve(response.url, target) if target and delay <= LONGEST_REFRESH else None
    is_reload = url is not None and url.partition("#")[0] == response.url.partition("#")[0]
    return None if is_reload and (delay > 1 or not header(response.headers, b"Set-Cookie")) else url


def check_scope(scope: ScopeRules, request: Request, target: str) -> None:
    task = request.meta.get(TASK)
    if task and task.kind not in _UNSCOPED and not scope.is_within(target, task.scope_root):
        raise LeftOut(f"it redirects out of scope, to {target}", target=target)


class RedirectMiddleware(SiteMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not stock.is_enabled(crawler.settings, "REDIRECT_ENABLED"):
            raise NotConfigured
        self._scope = ScopeRules(self.site.scope)
        self._unsafe = UnsafeLinks(self.site)
        self._most = crawler.settings.getint("REDIRECT_MAX_TIMES")
        self._follows_refresh = stock.is_enabled(crawler.settings, "METAREFRESH_ENABLED")

    async def process_response(self, request: Request, response: Response) -> Response | Request:
        if request.meta.get(DONT_REDIRECT):
            return response
        if response.status in _REDIRECTS and (location := response.headers.get(b"Location")):
            # Bytes beyond ASCII are sent back as they came, whatever their encoding.
            text = quote(location, safe=bytes(range(32, 127)))
            if (url := urls.resolve(request.url, text)) is None:
                raise PageError(f"it redirects to '{text[:100]}', which is not an http or https URL")
            return self._follow(request, url, keeps_body=response.status in (307, 308))
        if self._follows_refresh and isinstance(response, TextResponse) and (url := refresh_target(response)):
            return response if IS_FOR_TAB in request.meta else self._follow(request, url, keeps_body=False)
        return response

    def _follow(self, request: Request, url: str, keeps_body: bool) -> Request:
        url = url.partition("#")[0]
        meta = dict(request.meta)
        visited = meta[REDIRECT_URLS] = [*meta.get(REDIRECT_URLS, ()), request.url]
        if visited.count(url) > _MOST_RETURNS:
            raise PageError("it redirects in a loop")
        if len(visited) > self._most:
            raise PageError(f"it redirects more than {self._most} times")
        check_scope(self._scope, request, url)
        if meta.get(WANTS) == "html" and self._unsafe.leaves_out(url):  # only `follow: all` wants nothing else
            raise LeftOut(f"it redirects to {url}, which may log out or change something", target=url)
        if url in visited:  # a cache would give the same redirect again
            meta[DONT_CACHE] = True
        headers = meta.get(HEADERS) or {}
        if not is_same_domain(url, request.url):
            if keeps_body and meta.get(IS_LOGIN) and request.body:
                raise PageError(f"it would send the login to another site, {urls.host(url)}")
            headers = {name: value for name, value in headers.items() if name == "Content-Type"}
        meta[HEADERS] = headers if keeps_body else {name: headers[name] for name in headers if name != "Content-Type"}
        meta[KEEPS_PROXY] = True
        method, body = (request.method, request.body) if keeps_body else ("GET", b"")
        return request.replace(url=url, method=method, body=body, headers=None, meta=meta, dont_filter=True)
