"""The entries of `start`."""

import re
from typing import Any, Self

from pydantic import model_validator

from crawler import urls
from crawler.config.each import Each
from crawler.config.pages import Posting
from crawler.config.types import Regex, Text, UrlTemplate, has_placeholders, wrong
from crawler.items import TIME_FIELDS


class Start(Posting):
    """Where a crawl begins: a URL, a sitemap, or a file of URLs."""

    url: UrlTemplate | None = None
    """A page. `https://` may be left out."""
    sitemap: UrlTemplate | None = None
    """A sitemap, a sitemap index or a robots.txt."""
    match: Regex | None = None
    """A regex for the URLs of the sitemap that are wanted."""
    file: Text | None = None
    """A file with one URL a line, or a CSV file or workbook with a `url` column."""
    page: Text | None = None
    """The page type that reads it. Default: the first."""
    data: dict[str, Any] = {}
    """Fields of every item that is reached from here."""
    each: Each = {}
    """Names with their values: one request for each combination, which travels as its `data`."""

    @property
    def known_url(self) -> str | None:
        """Its URL, as far as that is known before `each` fills it in. None where the host is not."""
        if self.template is None:
            return self.url or self.sitemap
        start = self.template.partition("{")[0]
        return urls.from_user(start) if re.match(r"\w+://[^/?#]+[/?#]", start) else None

    @property
    def template(self) -> str | None:
        """Its URL, if that has placeholders."""
        address = self.url or self.sitemap
        return address if address and has_placeholders(address) else None

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.url, self.sitemap, self.file)) != 1:
            raise wrong("give just one of 'url', 'sitemap' and 'file'")
        if taken := [name for name in self.data if name in TIME_FIELDS]:
            raise wrong("every item has this field already; choose another name", "data", taken[0])
        if self.match and not self.sitemap:
            raise wrong("only goes with 'sitemap'", "match")
        return self
