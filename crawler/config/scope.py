"""`scope`: which links are followed."""

import re
from typing import Annotated

from pydantic import AfterValidator, NonNegativeInt, PositiveInt, field_validator

from crawler import urls
from crawler.config.types import (
    Model,
    OneOrMore,
    Regex,
    Text,
    Texts,
    suggestion,
    wrong,
)

_WITHIN = ("domain", "name", "host", "any", "auto", "subdomain:N", "directory:N")


def _host(text: str) -> str:
    if (url := urls.from_user(text)) is None:
        raise wrong(f"'{text}' is not a host name")
    return urls.host(url)


class Scope(Model):
    """Which links are followed."""

    within: Text = "domain"
    """domain, name, host, subdomain:N, directory:N, any or auto, relative to the start URL."""
    hosts: Annotated[tuple[Annotated[Text, AfterValidator(_host)], ...], *OneOrMore] = ()
    """More hosts that are in scope."""
    allow: Annotated[tuple[Regex, ...], *OneOrMore] = ()
    """Regexes, one of which a followed URL must match."""
    block: Texts = ()
    """Texts that a followed URL must not contain."""
    strip_query: bool | Texts = False
    """The query parameters that links lose, such as `utm_*`. true drops all, except from `next` links."""
    strip_fragment: bool = True
    """Whether links lose their `#fragment`. Turn it off for an application that routes by it."""
    skip_media: bool = True
    """Whether `follow: all` leaves out links to images, archives and documents."""
    max_pages: PositiveInt | None = None
    """The most pages for each start URL, shallowest first. Files and pages that are left out do not count."""
    max_depth: NonNegativeInt | None = None
    """The most links from the start URL, by the shortest way."""
    max_path_depth: NonNegativeInt | None = None
    """The most non-empty segments in a URL's path."""

    @field_validator("within")
    @classmethod
    def _known(cls, within: str) -> str:
        if not re.fullmatch(r"domain|name|host|any|auto|(subdomain|directory):\d+", within):
            raise wrong(f"'{within}' is not a scope; {suggestion(within, _WITHIN)}")
        return within
