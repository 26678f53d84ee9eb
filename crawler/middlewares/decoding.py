"""Turns bytes into a text response: decompressed, and in the encoding that they really have."""

from frostwork.encoding import resolve_label
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from crawler.documents.encoding import choose_encoding
from crawler.downloader.bodies import decompress
from crawler.middlewares import SiteMiddleware, header


class DecodingMiddleware(SiteMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        label = self.site.http.encoding
        self._encoding = (resolve_label(label) or "").lower() if label else None

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status >= 300 or "rendered" in response.flags:
            return response
        http, headers = self.site.http, response.headers
        is_partial = "first_bytes" in request.meta
        body = decompress(response.body, header(headers, b"Content-Encoding"), http.max_size, is_partial=is_partial)
        encoding = self._encoding or choose_encoding(body, header(headers, b"Content-Type"), response.url)
        decoded = HtmlResponse(response.url, response.status, body=body, flags=response.flags, encoding=encoding)
        decoded.headers = headers
        return decoded
