"""What every spider of a site file shares: tasks become requests, and responses become pages."""

from http import HTTPStatus
from typing import Any

import orjson
from scrapy import Request, Spider
from scrapy.http import Response

from crawler.config.load import LoadedSite
from crawler.documents.envelope import message_of
from crawler.documents.forms import body_bytes
from crawler.documents.page import Page
from crawler.downloader.headers import retry_after
from crawler.downloader.responses import page_of
from crawler.errors import PageError
from crawler.meta import (
    DONT_CACHE,
    DOWNLOAD_MAXSIZE,
    FIRST_BYTES,
    HEADERS,
    REFERER,
    RENDER,
    START_URL,
    TASK,
    VERBATIM_URL,
    WANTS,
)
from crawler.runs.plan import Plan
from crawler.tasks import Kind, Task

_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class HttpStatusError(PageError):
    def __init__(self, response: Response) -> None:
        wait = f" (Retry-After: {seconds:.0f} s)" if (seconds := retry_after(response)) else ""
        status = f"HTTP {response.status} {_PHRASES.get(response.status, '')}".strip()
        super().__init__(status + wait + _said_by_api(response))
        self.status = response.status


def _said_by_api(response: Response) -> str:
    try:
        error = orjson.loads(response.body)
    except orjson.JSONDecodeError:
        return ""
    return f": {message_of(error)}" if error else ""


class FetchingSpider(Spider):
    def __init__(self, loaded: LoadedSite, plan: Plan) -> None:
        super().__init__(loaded.site.name)
        self.loaded = loaded
        self.site = loaded.site
        self.plan = plan

    def make_request(self, task: Task, **options: Any) -> Request:
        """`task` has its secrets revealed."""
        meta = {
            TASK: task,
            VERBATIM_URL: True,
            START_URL: task.root,
            REFERER: task.referer,
            HEADERS: task.headers,
        }
        if task.kind == Kind.FILE:
            meta[DONT_CACHE] = True  # its body goes to disk, past any cache
        elif task.kind == Kind.SITEMAP:
            meta[DOWNLOAD_MAXSIZE] = self.site.http.max_sitemap_size
        elif self.site.pages[task.page].members:
            meta[WANTS] = "archive"
        else:
            meta[WANTS] = "html" if task.kind == Kind.FOLLOW and task.page in self.plan.open_ended else "page"
            if render := self.site.pages[task.page].render:
                meta[RENDER] = render
            elif first_bytes := self.site.http.first_bytes:
                meta[FIRST_BYTES] = first_bytes
        return Request(
            task.url,
            method="GET" if task.body is None else "POST",
            body=body_bytes(task.body, task.headers),
            meta=meta,
            dont_filter=True,
            **options,
        )

    @staticmethod
    def page_to_read(response: Response, task: Task) -> Page:
        if response.status >= 300:
            raise HttpStatusError(response)
        return page_of(response, task.depth)
