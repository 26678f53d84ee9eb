"""Logs in before the first page, and again when the session has expired, but never often enough to lock an account.

A page that lacks the session's signs may never have had them. So a page that did have them, the control, is asked for
again: only if it has lost them too is the password sent anew. A password that nothing has shown to be right is never
sent twice.
"""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any, TypeGuard

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import HtmlResponse, Response, TextResponse

from crawler import urls
from crawler.downloader.bodies import decompress
from crawler.downloader.errors import LeftOut, RunError
from crawler.downloader.responses import page_of
from crawler.errors import PageError
from crawler.meta import DONT_CACHE, DOWNLOAD, FIRST_BYTES, HEADERS, LOGIN_TRY, REDIRECT_URLS, RENDER, START_URL, TASK
from crawler.middlewares import SiteMiddleware, header, is_html, side_request
from crawler.middlewares.headers import OwnDomains, is_same_domain
from crawler.middlewares.login_form import LoginForm
from crawler.middlewares.session_signs import CHECK, LOG_OUT_LINK, USER_NAME, SessionSigns, Signs
from crawler.queue.unsafe_links import may_change_something

MOST_VAIN_LOGINS = 3
"""After so many that did not open their page, a refusal alone brings no login."""
MOST_LOGINS_IN_A_ROW = 6
"""With no good page between them. Then the run fails."""
MOST_LOGINS = 30
WITHIN_SECONDS = 600
_MOST_LOGINS_FOR_A_PAGE = 3
_MOST_FALSE_ALARMS = 3
_SAMPLED_EVERY = 20
_SURE_SIGNS = frozenset({CHECK, LOG_OUT_LINK})

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Try:
    """A page's request as it was before any redirect."""

    url: str
    method: str
    body: bytes
    headers: dict[str, str] | None
    session: int = 0
    logins: int = 0
    """How many it has caused."""


@dataclass(frozen=True, slots=True)
class _ControlPage:
    url: str
    signs: Signs
    meta: dict[str, Any]
    session: int
    method: str = "GET"
    body: bytes = b""


class LoginMiddleware(SiteMiddleware):
    """For a session that is kept in cookies. `TokenMiddleware` takes its place where the login gives a token."""

    _sends_token = False

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if self.site.login is None or bool(self.site.login.token) != self._sends_token:
            raise NotConfigured
        self._login = self.site.login
        self._form = LoginForm(crawler, self._login)
        self._signs = SessionSigns(self.site)
        self._logging_in: asyncio.Task[None] | None = None
        self._session = self._vain_logins = self._logins_in_a_row = 0
        self._login_times: deque[float] = deque(maxlen=MOST_LOGINS)
        self._has_ever_worked = False
        self._is_password_right = False
        self._control: _ControlPage | None = None
        self._last_served: dict[str, _ControlPage] = {}
        """By page type. They stand in for a control where no page has a sure sign."""
        self._asking = asyncio.Lock()
        self._alive_at = 0.0
        self._false_alarms: Counter[tuple[str, Signs]] = Counter()

    async def process_request(self, request: Request) -> None:
        meta = request.meta
        if TASK not in meta:
            # `fetch`, `parse` and `shell` send a bare request. Later ones never wait, since the login may need them.
            if self._logging_in is None and START_URL not in meta and self._is_for_the_site(request):
                await asyncio.shield(self._renew(request))
            return
        if self._logging_in is None:
            self._renew(request)
        joined = None
        while self._logging_in and joined is not self._logging_in:  # it may be renewed again meanwhile
            await asyncio.shield(joined := self._logging_in)
        if REDIRECT_URLS not in meta:
            first = meta.get(LOGIN_TRY) or _Try(request.url, request.method, request.body, meta.get(HEADERS))
            meta[LOGIN_TRY] = replace(first, session=self._session)

    def _is_for_the_site(self, request: Request) -> bool:
        return is_same_domain(request.url, self._login.url) or request in OwnDomains(self.site)

    async def process_response(self, request: Request, response: Response) -> Response | Request:
        if LOGIN_TRY not in request.meta:
            return response
        if REDIRECT_URLS in request.meta and request.meta[LOGIN_TRY].session != self._session:
            # It may have been sent to the login page as a guest, and from there, as a member, to the dashboard.
            return self._after_new_login(request) or response
        if self._is_refusal(request, response):
            is_its_own = response.status >= 400 or self._sends_token
            return await self._after_refusal(request, response.url, may_be_its_own=is_its_own) or response
        if self._has_signs(response):
            return await self._judge(request, response)
        if response.status < 400:
            self._has_ever_worked |= not self._login.check
            self._note_served(request, response)
        return response

    def _has_signs(self, response: Response) -> TypeGuard[TextResponse]:
        is_looked_at = bool(self._login.check) or not self._sends_token
        return is_looked_at and isinstance(response, TextResponse) and is_html(response)

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        """A redirect to the login page tells as much where robots.txt or the scope forbids following it."""
        if LOGIN_TRY not in request.meta or not isinstance(exception, LeftOut):
            return None
        target = exception.target or (request.url if REDIRECT_URLS in request.meta else None)
        if target is None:
            return None
        if self._form.is_at(target) and not may_change_something(target):
            return await self._after_refusal(request, target)
        look = (urls.host(target), frozenset[str]())  # it may be the site's identity provider
        if self._control and await self._shows_expiry(request, look):
            return self._after_new_login(request)
        return None

    def _is_refusal(self, request: Request, response: Response) -> bool:
        if response.status == 403:  # it may as well be the page's own, so its body must show which
            body = decompress(response.body, header(response.headers, b"Content-Encoding"), 2**20, is_partial=True)
            page = HtmlResponse(response.url, 403, response.headers, body)
            return not self._signs.on(page) if self._login.check else self._shows_form(page)
        is_led_to_form = REDIRECT_URLS in request.meta and self._form.is_at(response.url) and self._shows_form(response)
        return response.status == 401 or is_led_to_form

    def _shows_form(self, response: Response) -> bool:
        if not isinstance(response, TextResponse) or CHECK in self._signs.on(response):
            return False
        return bool(self._login.render and self._form.is_at(response.url)) or bool(self._form.find(page_of(response)))

    async def _judge(self, request: Request, response: TextResponse) -> Response | Request:
        signs = self._signs.on(response)
        control = self._control
        expected = frozenset([CHECK]) if self._login.check else control.signs if control else frozenset()
        if expected <= signs:
            self._note_member_page(request, response, signs)
            return response
        look = (request.meta[TASK].page, signs)
        if await (self._has_expired(request) if self._login.check else self._shows_expiry(request, look)):
            if self._logins_in_a_row >= 2 and expected - signs == {USER_NAME}:
                self._control = None  # no login brings it back, so it was no sign of one
                return response
            if again := self._after_new_login(request):
                return again
            raise self._failure(f"{response.url} is shown as to a guest")
        if self._login.check:
            raise self._failure(f"login.check does not match at {response.url}")
        return response

    async def _shows_expiry(self, request: Request, look: tuple[str, Signs]) -> bool:
        """Pages of a look that has proved harmless a few times are only sampled."""
        alarms = self._false_alarms[look]
        has_expired = (alarms < _MOST_FALSE_ALARMS or alarms % _SAMPLED_EVERY == 0) and await self._has_expired(request)
        self._false_alarms[look] = 0 if has_expired else self._false_alarms[look] + 1
        return has_expired

    def _note_member_page(self, request: Request, response: Response, signs: Signs) -> None:
        meta = request.meta
        control = self._control
        self._has_ever_worked = True
        self._is_password_right |= bool(signs & _SURE_SIGNS)
        self._note_served(request, response)
        is_better = control is None or signs > control.signs or control.session != self._session or not control.meta
        if signs and is_better and request.method == "GET" and DOWNLOAD not in meta:
            self._control = self._as_control(request, signs)

    def _as_control(self, request: Request, signs: Signs = frozenset()) -> _ControlPage:
        meta = request.meta
        same: dict[str, Any] = {key: meta[key] for key in (START_URL, HEADERS, RENDER, FIRST_BYTES) if key in meta}
        return _ControlPage(request.url, signs, same, self._session, request.method, request.body)

    def _note_served(self, request: Request, response: Response) -> None:
        """The logins that a page caused were not in vain once it has come."""
        self._vain_logins -= request.meta[LOGIN_TRY].logins
        self._logins_in_a_row = 0
        if response.status < 400 and DOWNLOAD not in request.meta:
            self._last_served[request.meta[TASK].page] = self._as_control(request)

    @property
    def _is_control_sure(self) -> bool:
        """One without a sure sign may be a public page, which looks the same in a session and out of it."""
        return bool(self._control and self._control.signs & _SURE_SIGNS)

    async def _after_refusal(self, request: Request, url: str, *, may_be_its_own: bool = False) -> Request | None:
        tried: _Try = request.meta[LOGIN_TRY]
        is_worth_a_login = self._vain_logins < MOST_VAIN_LOGINS and not (may_be_its_own and tried.logins)
        if is_worth_a_login and self._is_password_right and not self._is_control_sure:
            has_expired = True
        else:
            served = [] if self._is_control_sure else [*self._last_served.values()]
            has_expired = bool(self._control or served) and await self._has_expired(request, served)
        if (has_expired or tried.session != self._session) and (again := self._after_new_login(request)):
            return again
        if may_be_its_own:
            return None
        raise self._failure(f"the site leads back to {url}")

    def _failure(self, sign: str) -> Exception:
        text = f"login failed: {sign}, even just after logging in"
        if self._has_ever_worked:
            return PageError(text)
        return RunError(f"{text}; check login.form{' and login.check' if self._login.check else ''}")

    async def _has_expired(self, request: Request, others: Sequence[_ControlPage] = ()) -> bool:
        """Whether the session in which this request was made is over, by the control and by `others`."""
        doubted_at = monotonic()
        async with self._asking:
            controls = [*filter(None, [self._control]), *others]
            if request.meta[LOGIN_TRY].session != self._session or not controls:
                return True
            if self._alive_at > doubted_at:
                return False
            asked_at = monotonic()
            for control in controls:
                if not await self._is_as_before(control, request):
                    # A page that was open to us is no longer, so the login had worked. Its own answer may be an error.
                    self._is_password_right |= bool(control.meta)
                    return True
            self._alive_at = asked_at
            return bool(request.meta[LOGIN_TRY].session != self._session)  # a login meanwhile may be why it is alive

    async def _is_as_before(self, control: _ControlPage, cause: Request) -> bool:
        meta = control.meta | {DONT_CACHE: True}
        request = side_request(control.url, cause, method=control.method, body=control.body, meta=meta)
        self.crawler.stats.inc_value("login/session_checks")
        try:
            answer = await self.crawler.engine.download_async(request)
        except LeftOut:  # a redirect to where we may not go, such as the login page
            return False
        if answer.status >= 500 or answer.status == 429:
            raise PageError(f"it may be a guest's page, and {control.url} cannot tell (HTTP {answer.status})")
        if not control.signs:
            return not self._is_refusal(answer.request or request, answer)
        return isinstance(answer, TextResponse) and control.signs <= self._signs.on(answer)

    def _after_new_login(self, request: Request) -> Request | None:
        """The page's first request again. None where logins have not helped it."""
        tried: _Try = request.meta[LOGIN_TRY]
        if tried.session == self._session:  # else another page has seen to it
            most_logins = _MOST_LOGINS_FOR_A_PAGE if self._has_ever_worked else 1
            if not self._is_password_right or tried.logins >= most_logins:
                return None
            if self._logins_in_a_row >= MOST_LOGINS_IN_A_ROW:
                raise RunError("login failed: the site ends each session at once, and more logins may lock the account")
            tried = replace(tried, logins=tried.logins + 1)
            self._vain_logins += 1  # until its page has come
            self._renew(request)
        meta = request.meta | {DONT_CACHE: True, LOGIN_TRY: tried, HEADERS: tried.headers}
        meta.pop(REDIRECT_URLS, None)
        return request.replace(url=tried.url, method=tried.method, body=tried.body, headers=None, meta=meta)

    def _renew(self, cause: Request) -> asyncio.Task[None]:
        self._session += 1
        self._logins_in_a_row += 1
        self._logging_in = asyncio.create_task(self._log_in(cause))
        self._logging_in.add_done_callback(lambda done: done.cancelled() or done.exception())
        return self._logging_in

    async def _log_in(self, cause: Request) -> None:
        times = self._login_times
        if len(times) == MOST_LOGINS and (wait := times[0] + WITHIN_SECONDS - monotonic()) > 0:
            logger.warning("The site keeps ending the session; the next login waits %.0f s", wait)
            await asyncio.sleep(wait)
        times.append(monotonic())
        self._take_answer(await self._form.submit(cause))
        self.crawler.stats.inc_value("login/count")
        logger.log(logging.INFO if self._session == 1 else logging.DEBUG, "Sent the login to %s", self._login.url)

    def _take_answer(self, answer: Response | None) -> None:
        """Raises RunError where the answer to the login shows that it has failed."""
        login = self._login
        if answer is None:
            if self._session > 1:  # the site may still take us for logged in, and show no form
                return
            hint = "; if a script draws it, set login.render"
            raise RunError(f"login failed: no form at {login.url} has the inputs {', '.join(login.form)}{hint}")
        signs = self._signs.on(answer) if isinstance(answer, TextResponse) and is_html(answer) else frozenset()
        if CHECK not in signs and self._form.find(page_of(answer)) is not None:
            raise RunError(f"login failed: {answer.url} shows the form again; check the values of login.form")
        self._has_ever_worked |= CHECK in signs
        self._is_password_right |= bool(signs & _SURE_SIGNS)
        if signs and self._control is None and REDIRECT_URLS in answer.meta and not may_change_something(answer.url):
            self._control = _ControlPage(answer.url, signs, {}, self._session)
