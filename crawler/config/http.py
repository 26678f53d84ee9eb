"""`http` and `login`: how pages are asked for."""

import re
from typing import Annotated

import pydantic
from frostwork.encoding import resolve_label
from pydantic import AfterValidator, NonNegativeInt, PositiveInt, field_validator

from crawler import urls
from crawler.config.pages import Selectors
from crawler.config.types import (
    Bytes,
    Model,
    OneOrMore,
    Regex,
    Seconds,
    Text,
    Texts,
    Url,
    wrong,
)


class ProxyFile(Model):
    file: Text
    """One proxy URL a line."""


def proxy_url(text: str) -> str:
    if text == "direct":
        return text
    if (url := urls.from_user(text if "://" in text else f"http://{text}")) is None:
        raise wrong("a proxy is 'direct' or a URL such as http://user:password@host:8080; SOCKS is not supported")
    return url


class Http(Model):
    """How pages are asked for."""

    delay: Annotated[Seconds, pydantic.Field(ge=0)] = 0.5
    """The least seconds between requests to one host."""
    concurrency: PositiveInt = 4
    """Requests at once, for each host and worker."""
    timeout: Annotated[Seconds, pydantic.Field(gt=0)] = 30
    retries: NonNegativeInt = 3
    robots: bool = True
    verify_tls: bool = True
    user_agent: Texts = ()
    """A string, `browser`, or a list to rotate."""
    referer: Text = "auto"
    """auto, none, or a fixed URL."""
    headers: dict[str, Text] = {}
    """Sent to the start URLs' domains only."""
    cookies: dict[str, Text] = {}
    encoding: Text | None = None
    proxies: Annotated[tuple[Annotated[Text, AfterValidator(proxy_url)] | ProxyFile, ...], *OneOrMore] = ()
    ban: Regex | None = None
    """Marks a 200 page as a block page."""
    max_size: Annotated[Bytes, pydantic.Field(gt=0)] = 32 * 1024**2
    """For a page, after decompression."""
    max_file_size: Annotated[Bytes, pydantic.Field(gt=0)] = 10 * 1024**3
    first_bytes: Annotated[Bytes, pydantic.Field(gt=0)] | None = None
    """Read only so much of each page."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, label: str) -> str:
        if resolve_label(label) is None:
            raise wrong(f"'{label}' is not a web encoding, such as utf-8, gbk or windows-1251")
        return label

    @field_validator("referer")
    @classmethod
    def _known_referer(cls, referer: str) -> str:
        if referer not in ("auto", "none") and not referer.startswith(("http://", "https://")):
            raise wrong(f"'{referer}' is not auto, none or a URL")
        return referer

    @field_validator("headers", "cookies")
    @classmethod
    def _sendable(cls, pairs: dict[str, str]) -> dict[str, str]:
        for name, value in pairs.items():
            if not re.fullmatch(r"[!-9;-~]+", name) or re.search(r"[\r\n\0]", value.strip()):
                raise wrong("a name cannot hold spaces or colons, nor a value line breaks", name)
        return {name: value.strip() for name, value in pairs.items()}


class Login(Model):
    """A form to submit before the crawl, and again whenever the login expires."""

    url: Url
    """The page that holds the form."""
    form: Annotated[dict[str, Text], pydantic.Field(min_length=1)]
    check: Selectors = ()
    """Matches on HTML pages only while logged in."""
