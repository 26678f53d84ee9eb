"""Sends the login: straight to an API, or through a page's form, in Chromium where that is drawn by script."""

import json
from typing import Any
from urllib.parse import urlencode

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.config.http import Login
from crawler.config.render import Render
from crawler.documents import forms
from crawler.documents.page import Page
from crawler.downloader.bodies import decompress
from crawler.downloader.errors import LeftOut, OutageError, RunError, is_transient
from crawler.downloader.headers import header
from crawler.downloader.responses import page_of
from crawler.errors import PageError
from crawler.health.wording import Notice, headings_of, notice_in, title_of
from crawler.meta import DONT_CACHE, DONT_RETRY, HEADERS, IS_LOGIN, REDIRECT_URLS, REFERER, RENDER, SITE_URL, START_URL
from crawler.middlewares import side_request
from crawler.middlewares.headers import is_same_domain

_ERROR_KEYS = ("error", "errors", "error_description", "message", "detail", "non_field_errors")


class LoginForm:
    def __init__(self, crawler: Crawler, login: Login) -> None:
        self._crawler = crawler
        self._login = login

    def find(self, page: Page) -> forms.Form | None:
        """The form that holds the most of the given inputs, and more than half of them."""

        def held(form: forms.Form) -> tuple[int, int]:
            return len(form.names & self._login.form.keys()), -len(form.names)

        best = max(forms.find_forms(page), key=held, default=None)
        return best if best is not None and held(best)[0] * 2 > len(self._login.form) else None

    def is_at(self, url: str) -> bool:
        return _address(url) == _address(self._login.url)

    async def submit(self, cause: Request) -> Response | None:
        """The page that follows the form, or None where the login page shows no form.

        Raises:
            RunError: where either cannot be fetched, or a notice stands in place of the form.
        """
        login = self._login
        if login.is_direct:
            return await self._fetch(_direct(login), cause)
        start = forms.Submission(login.url, None, None)
        if login.render:
            return await self._fetch(start, cause, render=login.render.for_login(login.form))
        page = page_of(await self._fetch(start, cause))
        if (form := self.find(page)) is None:
            _fail_on_notice(page)
            return None
        return await self._fetch(forms.submit(page, form, list(login.form.items())), cause, referer=page.url)

    async def _fetch(
        self, target: forms.Submission, cause: Request, referer: str | None = None, render: Render | None = None
    ) -> Response:
        own_headers = self._login.headers if is_same_domain(target.url, self._login.url) else {}
        meta: dict[str, Any] = {
            IS_LOGIN: True,
            HEADERS: (target.headers or {}) | own_headers,
            REFERER: referer,
            START_URL: self._login.url,
            # The site's headers and cookies are not for another domain's form.
            SITE_URL: cause.meta.get(START_URL, cause.url),
            DONT_CACHE: True,  # a cache would keep the password, and give back an old session
            DONT_RETRY: bool(referer or render or target.body),  # each try may count toward locking the account
        } | ({RENDER: render} if render else {})
        method = "GET" if target.body is None else "POST"
        body = forms.body_bytes(target.body, target.headers)
        try:
            response = await self._crawler.engine.download_async(
                side_request(target.url, cause, method=method, body=body, meta=meta)
            )
        except (PageError, LeftOut) as error:
            kind = OutageError if is_transient(error) else RunError
            raise kind(f"login failed: {error}") from None
        if response.status >= 400 and not (response.status == 404 and REDIRECT_URLS in response.meta and referer):
            kind = OutageError if response.status >= 500 or response.status in (408, 429) else RunError
            raise kind(f"login failed: {response.url} answers HTTP {response.status}{api_error(response)}")
        return response


def _fail_on_notice(page: Page) -> None:
    """A page that asks for JavaScript is no outage: it needs `login.render`."""
    for text in (title_of(page.body), *headings_of(page.body)):
        if notice_in(text) is Notice.ERROR and "javascript" not in text.lower():
            raise OutageError(f'login failed: {page.url} shows no form, and says "{text}"')


def api_error(response: Response) -> str:
    """What a JSON answer says went wrong, in brackets, or nothing."""
    body = decompress(response.body, header(response.headers, b"Content-Encoding"), 2**16, is_partial=True)
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        return ""
    said = [str(answer[key]) for key in _ERROR_KEYS if answer.get(key)] if isinstance(answer, dict) else []
    return f" ({': '.join(said)[:300]})" if said else ""


def _direct(login: Login) -> forms.Submission:
    """Braces in a password are no placeholders, so nothing is filled in."""
    if login.json_body is not None:
        return forms.Submission(login.url, json.dumps(login.json_body), {"Content-Type": "application/json"})
    if login.form:
        return forms.Submission(login.url, urlencode(login.form), {"Content-Type": forms.FORM})
    return forms.Submission(login.url, None, None)


def _address(url: str) -> str:
    return url.partition("#")[0].partition("?")[0].rstrip("/")
