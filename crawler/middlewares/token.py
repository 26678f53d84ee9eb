"""A login that gives a token, as an API's does. It is renewed within the same limits as any login."""

import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from urllib.parse import quote

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.config.http import TOKEN_SLOT
from crawler.downloader.errors import RunError
from crawler.downloader.headers import header, retry_after
from crawler.downloader.responses import page_of
from crawler.loaders.queries import Scope
from crawler.loaders.selection import Finder
from crawler.meta import IS_FOR_ISSUER, IS_LOGIN, IS_ROBOTS, REDIRECT_URLS, TASK, TOKEN
from crawler.middlewares.headers import OwnDomains
from crawler.middlewares.login import LoginMiddleware
from crawler.middlewares.login_form import api_error

_REFUSALS = frozenset({401, 403, 419, 440, 498, 499})
_LONGEST_ERROR = 4096
_ERROR_KEY = re.compile(rb'"errors?"\s*:')
_BLAMES_THE_TOKEN = re.compile(r"unauthenticated|(?=.*(?:token|jwt))(?=.*(?:expired|invalid))", re.I)
_USED_SHARE_OF_LIFE = 0.9
"""A request may still wait for its turn after it has been given the token."""


@dataclass(frozen=True, slots=True, repr=False)
class Token:
    value: str
    """Empty for a request that may not have it."""
    is_bearer: bool = False
    """Whether the site file gives it no place of its own."""
    earlier: tuple[str, ...] = ()
    """The tokens before it, which an API may have repeated in its link to the next page."""

    def put_into(self, request: Request) -> Request:
        """A copy as it is sent. Without a token, the headers that would hold it are left out."""
        headers = request.headers.copy()
        slot = TOKEN_SLOT.encode()
        for name in request.headers:
            if slot in (text := request.headers.get(name) or b""):
                del headers[name]
                if self.value:
                    headers[name] = text.replace(slot, self.value.encode())
        if not self.value:
            return request.replace(headers=headers)
        if self.is_bearer:
            headers.setdefault(b"Authorization", f"Bearer {self.value}")
        quoted = quote(self.value, safe="")
        url = request.url if REDIRECT_URLS in request.meta else request.url.replace(TOKEN_SLOT, quoted)
        for earlier in self.earlier:
            url = re.sub(rf"(?<==){re.escape(quote(earlier, safe=''))}(?![^&#])", quoted, url)
        in_body = json.dumps(self.value)[1:-1] if "json" in header(headers, b"Content-Type") else quoted
        return request.replace(url=url, headers=headers, body=request.body.replace(slot, in_body.encode()))


class TokenMiddleware(LoginMiddleware):
    _sends_token = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._finders = [Finder(selector, "text", self.site) for selector in self._login.token]
        self._domains = OwnDomains(self.site)
        self._is_bearer = TOKEN_SLOT not in self.site.model_dump_json(warnings=False)
        self._token = Token("")
        self._renew_at = math.inf

    async def process_request(self, request: Request) -> None:
        meta = request.meta
        if TASK in meta and monotonic() > self._renew_at:
            self._renew_at = math.inf
            self._renew(request)
        await super().process_request(request)
        is_public = meta.get(IS_LOGIN) or meta.get(IS_ROBOTS) or meta.get(IS_FOR_ISSUER)
        meta[TOKEN] = Token("") if is_public or not self._may_have_token(request) else self._token

    def _may_have_token(self, request: Request) -> bool:
        chain = [*request.meta.get(REDIRECT_URLS, ()), request.url]
        is_downgraded = chain[0].startswith("https:") and chain[-1].startswith("http:")
        return request in self._domains and not is_downgraded

    def _is_refusal(self, request: Request, response: Response) -> bool:
        if not request.meta[TOKEN].value:
            return False
        if response.status in _REFUSALS:
            return response.status == 401 or not retry_after(response)
        # GraphQL servers and ArcGIS answer 200, whatever went wrong.
        may_be_an_error = len(response.body) < _LONGEST_ERROR and _ERROR_KEY.search(response.body)
        return bool(may_be_an_error and _BLAMES_THE_TOKEN.search(api_error(response)))

    def _take_answer(self, answer: Response | None) -> None:
        assert answer
        scope = Scope(page_of(answer))
        found = [value for finder in self._finders for value in finder(scope, {}) if value and isinstance(value, str)]
        if not found:
            raise RunError(f"login failed: login.token finds nothing in the answer of {answer.url}{api_error(answer)}")
        value = found[0].strip()
        if self._is_bearer:
            value = value.removeprefix("Bearer ")
        self.site.secrets.add_token("token", value)
        if not value.isprintable():
            raise RunError("login failed: what login.token finds has line breaks, so it is no token")
        earlier = (*self._token.earlier, self._token.value)[-3:] if self._token.value else ()
        self._token = Token(value, self._is_bearer, earlier)
        self._renew_at = monotonic() + _USED_SHARE_OF_LIFE * _seconds_to_live(answer)
        self._is_password_right = True
        self._has_ever_worked = True


def _seconds_to_live(answer: Response) -> float:
    """OAuth's `expires_in`. Any other token is used until it is refused."""
    with suppress(ValueError, TypeError, KeyError):
        if (seconds := float(json.loads(answer.body)["expires_in"])) > 0:
            return seconds
    return math.inf
