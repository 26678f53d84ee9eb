"""Logs in before the first page, and again whenever a page shows that the login has expired."""

import asyncio
import logging
from collections.abc import Awaitable
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response, TextResponse

from crawler.documents import forms
from crawler.documents.page import Page
from crawler.downloader.bodies import decompress
from crawler.downloader.errors import LeftOut, RunError
from crawler.errors import PageError
from crawler.loaders.queries import Scope
from crawler.loaders.selection import Finder
from crawler.middlewares import SiteMiddleware, header, is_html, side_request

_MOST_LOGINS_FOR_A_PAGE = 3

logger = logging.getLogger(__name__)


class LoginMiddleware(SiteMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if self.site.login is None:
            raise NotConfigured
        self._login = self.site.login
        self._checks = [Finder(selector, "presence", self.site) for selector in self._login.check]
        self._session: asyncio.Task[None] | None = None
        self._logins = 0
        self._has_ever_worked = False

    def process_request(self, request: Request) -> Awaitable[None] | None:
        if "task" not in request.meta:
            return None
        if self._session is None:
            self._renew(request)
        return self._join_session(request)

    async def _join_session(self, request: Request) -> None:
        joined = None
        while self._session is not None and joined is not self._session:  # it may be renewed again meanwhile
            await asyncio.shield(joined := self._session)
        if "redirect_urls" not in request.meta:
            meta = request.meta
            meta |= {
                "login": self._logins,
                "unredirected": (request.url, request.method, request.body, request.meta.get("headers")),
            }

    def process_response(self, request: Request, response: Response) -> Response | Request:
        if "task" not in request.meta or not self._is_logged_out(request, response):
            return response
        return self._after_new_login(request, response.url, is_refusal=response.status >= 400) or response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        """A redirect to the login page tells as much where robots.txt or the scope forbids following it."""
        if "login" not in request.meta or not isinstance(exception, LeftOut):
            return None
        target = exception.target or (request.url if "redirect_urls" in request.meta else None)
        return self._after_new_login(request, target) if target and self._is_login_url(target) else None

    def _after_new_login(self, request: Request, url: str, *, is_refusal: bool = False) -> Request | None:
        """The page's first request again. None where a new login has not changed its refusal."""
        meta: dict[str, Any] = request.meta | {"dont_cache": True}
        if meta["login"] == self._logins:  # else another page has seen to it
            meta["logins"] = meta.get("logins", 0) + 1
            if meta["logins"] > (_MOST_LOGINS_FOR_A_PAGE if self._has_ever_worked and not is_refusal else 1):
                if is_refusal:
                    return None
                sign = "the site leads back to" if self._is_login_url(url) else "login.check does not match at"
                error = PageError if self._has_ever_worked else RunError
                raise error(f"login failed: {sign} {url}, even just after logging in")
            self._renew(request)
        url, method, body, meta["headers"] = meta["unredirected"]
        meta.pop("redirect_urls", None)
        return request.replace(url=url, method=method, body=body, headers=None, meta=meta, dont_filter=True)

    def _is_logged_out(self, request: Request, response: Response) -> bool:
        if response.status == 401 or ("redirect_urls" in request.meta and self._is_login_page(response)):
            return True
        if response.status == 403:  # it may as well be the page's own, so its body must show which
            body = decompress(response.body, header(response.headers, b"Content-Encoding"), 2**20, is_partial=True)
            page = _page(response.replace(body=body))
            return not self._matches(page) if self._checks else self._form_in(page) is not None
        if not isinstance(response, TextResponse):
            return False
        if self._checks:
            return is_html(response) and not self._matches(_page(response))
        self._has_ever_worked = True
        return False

    def _is_login_url(self, url: str) -> bool:
        return _address(url) == _address(self._login.url)

    def _is_login_page(self, response: Response) -> bool:
        if not (self._is_login_url(response.url) and isinstance(response, TextResponse)):
            return False
        page = _page(response)
        return not self._matches(page) and self._form_in(page) is not None

    def _matches(self, page: Page) -> bool:
        matches = any(check.matches(Scope(page), {}) for check in self._checks)
        self._has_ever_worked |= matches
        return matches

    def _renew(self, cause: Request) -> None:
        self._logins += 1
        self._session = asyncio.create_task(self._log_in(cause))
        self._session.add_done_callback(lambda done: done.cancelled() or done.exception())

    async def _log_in(self, cause: Request) -> None:
        login = self._login
        page = await self._fetch(forms.Submission(login.url, None, None), cause)
        if (form := self._form_in(page)) is None:
            if self._logins > 1:  # the site may still take us for logged in, and show no form
                return
            raise RunError(f"login failed: no form at {page.url} has the inputs {', '.join(login.form)}")
        answer = await self._fetch(forms.submit(page, form, list(login.form.items())), cause, referer=page.url)
        if not self._matches(answer) and self._form_in(answer) is not None:
            raise RunError(f"login failed: {answer.url} shows the form again; check the values of login.form")
        self.crawler.stats.inc_value("login/count")
        logger.log(logging.INFO if self._logins == 1 else logging.DEBUG, "Submitted the login form at %s", page.url)

    def _form_in(self, page: Page) -> Any:
        """The form that holds the most of the given inputs, and more than half of them."""

        def held(form: Any) -> tuple[int, int]:
            names = set(form.xpath(".//*[@name]/@name"))
            return len(names & self._login.form.keys()), -len(names)

        best = max(forms.find_forms(page), key=held, default=None)
        return best if best is not None and held(best)[0] * 2 > len(self._login.form) else None

    async def _fetch(self, target: forms.Submission, cause: Request, referer: str | None = None) -> Page:
        meta = {"is_login": True, "headers": target.headers, "referer": referer, "start_url": self._login.url}
        meta["site_url"] = cause.meta["start_url"]  # the site's headers and cookies are not for another domain's form
        meta["dont_cache"] = True  # a cache would keep the password, and give back an old session
        method = "GET" if target.body is None else "POST"
        try:
            response = await self.crawler.engine.download_async(
                side_request(target.url, cause, method=method, body=target.body, meta=meta)
            )
        except (PageError, LeftOut) as error:
            raise RunError(f"login failed: {error}") from None
        if response.status >= 400 and not (response.status == 404 and "redirect_urls" in response.meta and referer):
            raise RunError(f"login failed: {response.url} answers HTTP {response.status}")
        return _page(response)


def _address(url: str) -> str:
    return url.partition("#")[0].partition("?")[0].rstrip("/")


def _page(response: Response) -> Page:
    return Page(response.url, response.body, response.headers, encoding=getattr(response, "encoding", None))
