"""Turns bytes into a text response: decompressed, and in the encoding that they really have."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from crawler.documents.encoding import choose_encoding, resolve_label
from crawler.documents.formats import format_of
from crawler.downloader.bodies import decompress, looks_binary
from crawler.meta import DOWNLOAD_MAXSIZE, FIRST_BYTES
from crawler.middlewares import SiteMiddleware, header


class DecodingMiddleware(SiteMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        label = self.site.http.encoding
        self._encoding = resolve_label(label) if label else None

    async def process_response(self, request: Request, response: Response) -> Response:
        if response.status >= 300 or "rendered" in response.flags:
            return response
        http = self.site.http
        headers = response.headers
        limit = request.meta.get(DOWNLOAD_MAXSIZE) or http.max_size
        is_partial = FIRST_BYTES in request.meta
        body = decompress(response.body, header(headers, b"Content-Encoding"), limit, is_partial=is_partial)
        content_type = header(headers, b"Content-Type")
        url = response.url
        if looks_binary(body) and format_of(body, content_type, url).is_binary:
            return Response(url, response.status, headers, body, response.flags, protocol=response.protocol)
        encoding = self._encoding or choose_encoding(body, content_type, url)
        decoded = HtmlResponse(
            url, response.status, body=body, flags=response.flags, encoding=encoding, protocol=response.protocol
        )
        decoded.headers = headers
        return decoded
