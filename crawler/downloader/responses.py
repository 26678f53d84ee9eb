"""A response as the page that selectors read."""

from scrapy.http import Response

from crawler.documents.page import Page


def page_of(response: Response, depth: int = 0) -> Page:
    headers = {
        name.decode("latin-1").lower(): values[-1].decode(errors="replace")
        for name, values in response.headers.items()
        if values
    }
    encoding = getattr(response, "encoding", None)
    return Page(response.url, response.body, headers, status=response.status, encoding=encoding, depth=depth)
