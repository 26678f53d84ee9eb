"""Scripts and styles, fetched once for all the pages that share them: each request costs the host's delay."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from scrapy.http import Response

from crawler.middlewares import header

_MOST_BYTES = 64 * 1024**2


class Assets:
    def __init__(self) -> None:
        self._fetches: dict[str, asyncio.Task[Response]] = {}
        self._sizes: dict[str, int] = {}

    async def get(self, url: str, fetch: Callable[[], Coroutine[Any, Any, Response]]) -> Response:
        if shared := self._fetches.get(url):
            if _may_be_shared(response := await asyncio.shield(shared)):
                return response
            return await fetch()
        task = self._fetches[url] = asyncio.create_task(fetch())
        task.add_done_callback(partial(self._keep, url))
        return await asyncio.shield(task)

    def _keep(self, url: str, task: asyncio.Task[Response]) -> None:
        if task.cancelled() or task.exception() or not _may_be_shared(response := task.result()):
            del self._fetches[url]
            return
        self._sizes[url] = len(response.body) + 4096
        while sum(self._sizes.values()) > _MOST_BYTES:
            oldest = next(iter(self._sizes))
            del self._sizes[oldest], self._fetches[oldest]


def _may_be_shared(response: Response) -> bool:
    return response.status == 200 and "no-store" not in header(response.headers, b"Cache-Control")
