"""Fetches a detail page once for all the rows that lead to it, though each row is a task of its own."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable

from scrapy import Request
from scrapy.http import Response

_MOST_BYTES = 16 * 1024**2


class SharedPages:
    """For requests with the same `meta["shared_as"]`. The first goes on through its redirects and retries."""

    def __init__(self) -> None:
        self._pages: dict[Hashable, asyncio.Future[Response | None]] = {}
        self._sizes: dict[Hashable, int] = {}
        self._total_size = 0

    async def fetch(
        self, request: Request, send: Callable[[Request], Awaitable[Response | Request]]
    ) -> Response | Request:
        meta, key = request.meta, request.meta["shared_as"]
        if not meta.get("fetches_for_all"):
            while key in self._pages:
                if response := await asyncio.shield(self._pages[key]):
                    return response.replace()
            self._pages[key], meta["fetches_for_all"] = asyncio.get_running_loop().create_future(), True
        answer = None
        try:
            return (answer := await send(request))
        finally:
            if isinstance(answer, Response) and answer.status == 200:
                self._keep(key, answer.replace(request=None))
            elif not isinstance(answer, Request):
                self._pages.pop(key).set_result(None)

    def _keep(self, key: Hashable, response: Response) -> None:
        self._pages[key].set_result(response)
        self._sizes[key] = len(response.body) + 2048
        self._total_size += self._sizes[key]
        while self._total_size > _MOST_BYTES:
            oldest = next(iter(self._sizes))
            self._total_size -= self._sizes.pop(oldest)
            del self._pages[oldest]
