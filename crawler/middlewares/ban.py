"""Recognises block pages by `http.ban`, so that they are never parsed."""

import regex
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response, TextResponse

from crawler.downloader.errors import BlockedError
from crawler.loaders.processors import regex_test
from crawler.meta import IS_FOR_TAB, IS_ROBOTS
from crawler.middlewares import SiteMiddleware, is_html


class BanMiddleware(SiteMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if self.site.http.ban is None:
            raise NotConfigured
        self._is_block_page = regex_test(self.site.http.ban, regex.DOTALL)

    async def process_response(self, request: Request, response: Response) -> Response:
        # A real robots.txt may well say "Disallow: /captcha", and a rendered page's scripts may hold any word.
        is_rules = request.meta.get(IS_ROBOTS) and b"user-agent:" in response.body.lower()
        is_exempt = is_rules or (IS_FOR_TAB in request.meta and not is_html(response))
        if isinstance(response, TextResponse) and not is_exempt and self._is_block_page(response.text):
            raise BlockedError("blocked: the page matches http.ban")
        return response
