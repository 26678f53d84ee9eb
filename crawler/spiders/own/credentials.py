"""Learns the secrets of a spider of your own from the requests that it makes."""

import os
from functools import cached_property

from scrapy import Request, signals
from scrapy.crawler import Crawler

from crawler.config import credentials
from crawler.downloader.headers import header
from crawler.secrets import SiteSecrets

_LONGEST_BODY = 64 * 1024


class CredentialWatcher:
    """Looks at a request when it is scheduled, and again once the middlewares have added their headers."""

    def __init__(self, crawler: Crawler, secrets: SiteSecrets) -> None:
        self._crawler = crawler
        self._secrets = secrets
        crawler.signals.connect(self._note, signals.request_scheduled)
        crawler.signals.connect(self._note, signals.request_reached_downloader)

    def _note(self, request: Request) -> None:
        for url in (request.url, request.meta.get("proxy") or ""):
            if "@" in url:
                self._secrets.add_password_in(url)
        headers = {name.decode("latin-1"): header(request.headers, name) for name in request.headers}
        body = request.body[:_LONGEST_BODY].decode(errors="replace")
        for name, value, _ in credentials.in_request(request.url, headers, body, self._configured):
            self._secrets.add_token(name, value)

    @cached_property
    def _configured(self) -> set[str]:
        """Values that the spider was given, and so did not find on a page."""
        spider = self._crawler.spider
        given = [*os.environ.values(), *self._crawler.settings.values()]
        starts = getattr(spider, "start_urls", ())
        if isinstance(starts, list | tuple) and starts:
            given += set.intersection(*({each.value for each in credentials.in_text(str(url))} for url in starts))
        for holder in (spider, *type(spider).__mro__):
            given += vars(holder).values()
        return {value for value in given if isinstance(value, str)}
