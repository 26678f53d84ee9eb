"""Who may use the console. Whoever does can send requests from this machine and read its variables."""

import hmac
import os
import re
import secrets
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crawler.errors import InputError
from crawler.export.whole_files import explaining_write_errors

MAX_BODY_BYTES = 8 * 1024**2
_COOKIE = "sitewright"
_HOME = re.compile(r"^(/[0-9a-f]{16})+(?=/|$)")
"""Ours, or that of an earlier token, as in a bookmark."""
_SIGNED_IN_FOR = 30 * 86_400
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


@dataclass(frozen=True)
class Token:
    value: str
    is_given: bool
    """By CRAWLER_TOKEN. Such a one is never printed."""


def find_token(folder: Path) -> Token:
    if given := os.environ.get("CRAWLER_TOKEN", "").strip():
        return Token(given, is_given=True)
    path = folder / "token"
    with explaining_write_errors(path):
        with suppress(FileExistsError), open(path, "x", opener=lambda name, how: os.open(name, how, 0o600)) as file:
            file.write(secrets.token_urlsafe(24))
        if not (kept := path.read_text().strip()):
            raise InputError(f"{path} is empty; delete it, and a new token is made")
    return Token(kept, is_given=False)


class Hosts:
    """The names by which the console is reached. A stranger's name that resolves to this machine is not one."""

    def __init__(self, listens_on: str, allowed: Iterable[str] = ()) -> None:
        address = _address(listens_on)
        self._is_everywhere = not listens_on or bool(address and address.is_unspecified)
        self._names = {"localhost", "127.0.0.1", "::1", listens_on.lower(), *map(_name, allowed)} - {""}
        self.is_loopback = listens_on == "localhost" or bool(address and address.is_loopback)
        self.to_open = "localhost" if self._is_everywhere else f"[{listens_on}]" if ":" in listens_on else listens_on

    def __contains__(self, header: str) -> bool:
        name = _name(header)
        return name in self._names or (self._is_everywhere and _address(name) is not None)


def _name(host: str) -> str:
    with suppress(ValueError):
        return "" if "@" in host or "/" in host else urlsplit(f"//{host}").hostname or ""
    return ""


def _address(name: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        return ip_address(name)
    return None


class Guards:
    """Every request passes here, and every answer gets the security headers."""

    def __init__(
        self,
        app: ASGIApp,
        token: str,
        hosts: Hosts,
        public: Container[str],
        sign_in_page: Callable[[str, bool], Response],
    ) -> None:
        """Anyone may GET the `public` paths. `sign_in_page` is told where to lead, and whether a token was wrong."""
        self._app = app
        self._token = token
        self._hosts = hosts
        self._public = public
        self._sign_in_page = sign_in_page
        self.home = f"/{hmac.digest(token.encode(), b'home', 'sha256').hex()[:16]}"
        """The path that the cookie is for. No answer to a stranger may name it."""
        self._cookie = hmac.digest(token.encode(), b"cookie", "sha256").hex()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["path"].startswith(f"{self.home}/"):
            scope = {**scope, "root_path": self.home}
        answer = await self._answer_instead(Request(scope, receive))
        await (answer or self._app)(scope, receive, send_with_headers)

    async def _answer_instead(self, request: Request) -> Response | None:
        headers = request.headers
        path = request.scope["path"].removeprefix(request.scope["root_path"])
        if headers.get("host", "") not in self._hosts:
            return PlainTextResponse("The console does not go by this name; serve --allow-host NAME adds one.\n", 421)
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and _is_same(bearer.strip(), self._token)
        if not _is_from_here(request, has_token):
            return PlainTextResponse("The console takes no requests from other sites.\n", 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return PlainTextResponse("A request must state its length, of 8 MB at most.\n", 413)
        if has_token or (request.method == "GET" and path in self._public):
            return None
        if path.startswith("/api/"):
            return JSONResponse({"error": "send Authorization: Bearer TOKEN"}, 401, {"WWW-Authenticate": "Bearer"})
        if (request.method, path) == ("POST", "/sign-in"):
            form = dict(parse_qsl((await request.body()).decode(errors="replace")))
            return self._sign_in(request, form.get("token", ""), form.get("target", ""))
        if "token" in request.query_params:
            return self._sign_in(request, request.query_params["token"], _target_of(request))
        if not _is_same(request.cookies.get(_COOKIE, ""), self._cookie):
            return self._sign_in_page(_target_of(request), False)
        return self._sign_out() if (request.method, path) == ("POST", "/sign-out") else None

    def _sign_in(self, request: Request, given: str, target: str) -> Response:
        if not _is_same(given.strip(), self._token):
            return self._sign_in_page(target, True)
        response = RedirectResponse(f"{self.home}/{target.lstrip('/')}", 303)
        is_secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
        response.set_cookie(
            _COOKIE, self._cookie, _SIGNED_IN_FOR, path=f"{self.home}/", httponly=True, secure=is_secure
        )
        return response

    def _sign_out(self) -> Response:
        response = RedirectResponse("/", 303)
        response.delete_cookie(_COOKIE, path=f"{self.home}/")
        return response


def _target_of(request: Request) -> str:
    """The page to show after signing in, without the secret path: the one asked for, or the one that sent a form."""
    asked = f"{quote(request.scope['path'])}?{request.url.query}"
    url = urlsplit(asked if request.method == "GET" else request.headers.get("referer", ""))
    query = urlencode([pair for pair in parse_qsl(url.query) if pair[0] != "token"])
    return _HOME.sub("", url.path) + (f"?{query}" if query else "")


def _is_same(given: str, right: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), right.encode())


def _is_from_here(request: Request, has_token: bool) -> bool:
    """Another site may link to a page, and do nothing else. Another port of this machine is another site."""
    headers = request.headers
    is_read = request.method in ("GET", "HEAD")
    if source := headers.get("sec-fetch-site"):
        return source in ("same-origin", "none") or (is_read and headers.get("sec-fetch-dest") == "document")
    if origin := headers.get("origin"):
        return origin.partition("://")[2].lower() == headers["host"].lower()
    return is_read or has_token
