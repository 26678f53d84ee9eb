"""The answers to pages' own requests for data, kept for as long as their headers allow."""

from collections.abc import Hashable, Mapping

from scrapy import Request
from scrapy.extensions.httpcache import RFC2616Policy
from scrapy.http import Response
from scrapy.settings import BaseSettings

from crawler.downloader.headers import header

_MOST_BYTES = 32 * 1024**2
_OVERHEAD_BYTES = 4096
_NOT_IN_THE_KEY = ("*", "cookie", "referer")


class DataCache:
    def __init__(self, settings: BaseSettings) -> None:
        self._policy = RFC2616Policy(settings)
        self._answers: dict[str, tuple[Hashable, Response]] = {}
        """By URL, with the headers that it was asked for with. The one that was used last comes last."""
        self._size = 0

    def get(self, url: str, headers: Mapping[str, str]) -> Response | None:
        asked_with, response = self._answers.get(url, (None, None))
        if response is None or asked_with != frozenset(headers.items()):
            return None
        if not self._policy.is_cached_response_fresh(response, Request(url, headers=dict(headers))):
            return None
        self._answers[url] = self._answers.pop(url)
        return response

    def put(self, url: str, headers: Mapping[str, str], response: Response) -> None:
        self.drop(url)
        if _may_be_kept(response) and response.url == url:
            # A copy, which Scrapy does not count as active.
            self._answers[url] = frozenset(headers.items()), response.replace(request=None)
            self._size += len(response.body) + _OVERHEAD_BYTES
        while self._size > _MOST_BYTES:
            self.drop(next(iter(self._answers)))

    def drop(self, url: str) -> None:
        if kept := self._answers.pop(url, None):
            self._size -= len(kept[1].body) + _OVERHEAD_BYTES


def _may_be_kept(response: Response) -> bool:
    """Only what states how long it holds. A browser would also guess that from Last-Modified."""
    control = header(response.headers, b"Cache-Control").lower()
    varies_by = header(response.headers, b"Vary").lower()
    has_lifetime = b"Date" in response.headers and ("max-age" in control or b"Expires" in response.headers)
    is_forbidden = "no-store" in control or any(name in varies_by for name in _NOT_IN_THE_KEY)
    return response.status == 200 and has_lifetime and not is_forbidden
