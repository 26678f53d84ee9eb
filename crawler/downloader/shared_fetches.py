"""Fetches once what many ask for: a detail page that several rows lead to, or a script of many rendered pages."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable

from scrapy import Request
from scrapy.http import Response

from crawler.downloader.headers import header
from crawler.meta import FETCHES_FOR_ALL, SHARED_AS, TASK

_MOST_BYTES = 32 * 1024**2
_OVERHEAD_BYTES = 4096


class SharedFetches:
    """For requests with the same SHARED_AS. The first goes on through its redirects and retries."""

    def __init__(self) -> None:
        self._answers: dict[Hashable, asyncio.Future[Response | None]] = {}
        self._sizes: dict[Hashable, int] = {}
        self._total_size = 0

    async def fetch(
        self, request: Request, send: Callable[[Request], Awaitable[Response | Request]]
    ) -> Response | Request:
        meta = request.meta
        key = request.meta[SHARED_AS]
        if not meta.get(FETCHES_FOR_ALL):
            while key in self._answers:
                if response := await asyncio.shield(self._answers[key]):
                    return response.replace()
            self._answers[key] = asyncio.get_running_loop().create_future()
            meta[FETCHES_FOR_ALL] = True
        answer = None
        try:
            return (answer := await send(request))
        finally:
            if isinstance(answer, Response) and _may_be_shared(request, answer):
                self._keep(key, answer.replace(request=None))  # a copy, which Scrapy does not count as active
            elif not isinstance(answer, Request):
                self._answers.pop(key).set_result(None)

    def _keep(self, key: Hashable, response: Response) -> None:
        self._answers[key].set_result(response)
        self._sizes[key] = len(response.body) + _OVERHEAD_BYTES
        self._total_size += self._sizes[key]
        while self._total_size > _MOST_BYTES:
            oldest = next(iter(self._sizes))
            self._total_size -= self._sizes.pop(oldest)
            del self._answers[oldest]


def _may_be_shared(request: Request, response: Response) -> bool:
    """A script that must not be stored may differ for each page. Rows that name one page want the same one."""
    return response.status == 200 and (
        TASK in request.meta or "no-store" not in header(response.headers, b"Cache-Control")
    )
