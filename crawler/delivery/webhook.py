"""POSTs `{site, events}` as JSON, with the headers and signature of Standard Webhooks."""

import hmac
import time
from base64 import b64encode
from functools import cached_property
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import HTTPRedirectHandler, OpenerDirector, Request, build_opener

import orjson

from crawler import urls
from crawler.delivery.backlog import Backlog
from crawler.delivery.destination import SITE, DeliveryError, Destination
from crawler.errors import InputError
from crawler.items import Values, digest

TIMEOUT = 30
MAX_BODY_BYTES = 1_000_000
"""Under nginx's default limit. One event that is larger goes by itself."""


class _NoRedirects(HTTPRedirectHandler):
    """Only the user names a destination. Besides, a POST that is redirected arrives as a GET without its events."""

    def redirect_request(self, *details: Any) -> None:
        return None


class _TooLargeError(DeliveryError):
    pass


class Webhook(Destination):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        address = urls.from_user(self.entry.to.replace(SITE, quote(self.site, safe="")))
        if address is None:
            raise InputError("it is not a valid URL")
        url = urlsplit(address)
        credentials, _, host = url.netloc.rpartition("@")
        self._url = url._replace(netloc=host).geturl()
        self._headers = {"Content-Type": "application/json", "User-Agent": "Sitewright"}
        if credentials:
            pair = f"{unquote(url.username or '')}:{unquote(url.password or '')}"
            self._headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        self._room = MAX_BODY_BYTES

    def catch_up(self, backlog: Backlog) -> None:
        for events in backlog.batches():
            self._send_in_parts(events, backlog)

    def _send_in_parts(self, events: list[Values], backlog: Backlog) -> None:
        body = orjson.dumps({"site": self.site, "events": events})
        if len(body) <= self._room or len(events) == 1:
            try:
                self._post(body)
                backlog.confirm(events[-1]["seq"])
                return
            except _TooLargeError:
                if len(events) == 1:
                    raise
                self._room = len(body) * 3 // 4
        half = len(events) // 2
        self._send_in_parts(events[:half], backlog)
        self._send_in_parts(events[half:], backlog)

    def _post(self, body: bytes) -> None:
        request = Request(self._url, body, self._headers | self._signed(body))
        try:
            self._opener.open(request, timeout=TIMEOUT).close()
        except HTTPError as answer:
            answer.close()
            kind = _TooLargeError if answer.code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE else DeliveryError
            hint = "; redirects are not followed" if answer.code < HTTPStatus.BAD_REQUEST else ""
            raise kind(f"it answered HTTP {answer.code}{hint}") from None
        except (OSError, HTTPException) as error:
            cause = error.reason if isinstance(error, URLError) else error
            reason = cause if isinstance(cause, OSError) else type(cause).__name__  # others may quote the path
            raise DeliveryError(f"it gave no answer: {reason}") from None

    def _signed(self, body: bytes) -> dict[str, str]:
        """The id is the same whenever the same events are sent again."""
        message_id = f"msg_{digest(body.decode())}"
        timestamp = str(int(time.time()))
        headers = {"webhook-id": message_id, "webhook-timestamp": timestamp}
        if key := self.entry.signing_key:
            signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
            headers["webhook-signature"] = f"v1,{b64encode(signature).decode()}"
        return headers

    @cached_property
    def _opener(self) -> OpenerDirector:
        return build_opener(_NoRedirects)
