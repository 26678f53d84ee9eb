"""`http` and `login`: how pages are asked for."""

import re
from typing import Annotated, Any, Self

import pydantic
import turbohtml
from pydantic import AfterValidator, NonNegativeInt, PositiveInt, field_validator, model_validator

from crawler import urls
from crawler.config.pages import Selectors
from crawler.config.render import Render
from crawler.config.types import (
    Bytes,
    Model,
    OneOrMore,
    Regex,
    Seconds,
    Switch,
    Text,
    Texts,
    Url,
    wrong,
)

_MAX_SIZE = 32 * 1024**2
TOKEN_SLOT = "__login_token__"
"""What `{token}` becomes when a site is loaded. It passes unchanged through URLs, forms and JSON."""
COOKIE_PLACEHOLDER = re.compile(r"\{cookie\.([^{}\s]+)\}")
_TOKEN_PLACEHOLDER = re.compile(r"(?<![{$])\{token\}")


class ProxyFile(Model):
    """An entry of `proxies` that names a file of them."""

    file: Text
    """One proxy URL a line."""


def proxy_url(text: str) -> str:
    if text == "direct":
        return text
    scheme, _, rest = text.strip().partition("://") if "://" in text else ("http", "", text.strip())
    scheme = scheme.lower()
    is_socks = scheme in ("socks5", "socks5h")
    if (url := urls.from_user(f"{'http' if is_socks else scheme}://{rest}")) is None:
        raise wrong("a proxy is 'direct', or a URL like http://user:password@host:8080 (or https, socks5, socks5h)")
    if not is_socks:
        return url
    port = ":80" if rest.rstrip("/").endswith(":80") else ""  # which was dropped as HTTP's default
    return scheme + url.removeprefix("http").rstrip("/") + port


class Http(Model):
    """How pages are asked for."""

    delay: Annotated[Seconds, pydantic.Field(ge=0)] = 0.5
    """The least seconds between requests to one host, however many proxies or workers there are. A rendered page's own
    requests wait for it only if you set it."""
    concurrency: PositiveInt = 4
    """Pages and files under way at once, for each host and worker."""
    timeout: Annotated[Seconds, pydantic.Field(gt=0)] = 30
    """Seconds for a whole page. For a file, seconds of silence."""
    retries: NonNegativeInt = 3
    """Further tries after a lost connection, a timeout, a cut body, a block page or a passing HTTP error."""
    robots: bool = True
    """Obey robots.txt."""
    verify_tls: bool = True
    """Check certificates."""
    user_agent: Texts = ()
    """A string, `browser`, or a list to rotate. Default: Sitewright's own."""
    referer: Text = "auto"
    """`auto` for the page that held the link, `none`, or a fixed URL."""
    headers: dict[str, Text] = {}
    """Sent to the start URLs' domains only. {cookie.NAME} is that cookie's present value, and {token} the login's."""
    cookies: dict[str, Text] = {}
    """Sent to the start URLs' domains only. A cookie that the site sets replaces yours of the same name."""
    encoding: Text | None = None
    """The pages' encoding, in place of the one that they declare or that is detected."""
    proxies: Annotated[tuple[Annotated[Text, AfterValidator(proxy_url)] | ProxyFile, ...], *OneOrMore] = ()
    """Proxy URLs, `direct`, or files of them. Default: the environment's `http_proxy` and `https_proxy`."""
    ban: Regex | None = None
    """A regex that marks a 200 page as a block page, which is retried and never parsed."""
    max_size: Annotated[Bytes, pydantic.Field(gt=0)] = _MAX_SIZE
    """The largest page, after decompression. While it is left alone, a sitemap may have the protocol's 50 MB."""
    max_file_size: Annotated[Bytes, pydantic.Field(gt=0)] = 10 * 1024**3
    """The largest download of a `file` field."""
    first_bytes: Annotated[Bytes, pydantic.Field(gt=0)] | None = None
    """Read only so much of each page. Files, sitemaps and rendered pages are read whole."""

    @property
    def max_sitemap_size(self) -> int:
        """The sitemap protocol's own limit, unless `max_size` was changed."""
        return 50 * 1024**2 if self.max_size == _MAX_SIZE else self.max_size

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, label: str) -> str:
        try:
            turbohtml.parse(b"", encoding=label)
        except LookupError:
            raise wrong(f"'{label}' is not a web encoding, such as utf-8, gbk or windows-1251") from None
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
        return _sendable(pairs)


class Login(Model):
    """What is sent before the crawl to log in, and again whenever the login expires."""

    url: Url
    """The page that holds the form. With `token` or `json`, the address that the login is sent to."""
    form: dict[str, Text] = {}
    """The inputs to fill. With `token`, the whole form to post."""
    json_body: Any = pydantic.Field(None, alias="json")
    """JSON to post, in place of a form."""
    headers: dict[str, Text] = {}
    """For the login's own request, such as a client's Authorization."""
    token: Selectors = ()
    """Finds the token in the answer. It is sent as `Authorization: Bearer`, or wherever {token} stands."""
    check: Selectors = ()
    """Matches on HTML pages only while logged in. Default: a sign that is learnt from the pages after the login."""
    render: Annotated[Render | None, *Switch] = None
    """For a form that is drawn or sent by script."""

    @property
    def is_direct(self) -> bool:
        """Whether it is sent straight to `url`, with no form looked for there."""
        return bool(self.token) or self.json_body is not None

    @property
    def is_for_an_api(self) -> bool:
        """Whether its answer is data, and no page."""
        return self.json_body is not None or any(selector.reads_data for selector in self.token)

    @field_validator("headers")
    @classmethod
    def _sendable(cls, pairs: dict[str, str]) -> dict[str, str]:
        return _sendable(pairs)

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.form and self.json_body is not None:
            raise wrong("a login sends 'form' or 'json', not both", "json")
        if not (self.form or self.is_direct):
            raise wrong("needs the inputs to fill, unless the login has 'json' or 'token'", "form")
        if self.render and self.is_direct:
            raise wrong("fills a form on a page, so it does not go with 'json' or 'token'", "render")
        return self


def with_token_slots(document: dict[str, Any]) -> dict[str, Any]:
    """A site file that has `login.token`, with TOKEN_SLOT for each `{token}` in its requests."""

    def slotted(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: inner if key == "fields" else slotted(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [slotted(inner) for inner in value]
        return _TOKEN_PLACEHOLDER.sub(TOKEN_SLOT, value) if isinstance(value, str) else value

    login = document.get("login")
    if not (isinstance(login, dict) and login.get("token")):
        return document
    return document | {key: slotted(document[key]) for key in ("start", "pages", "http") if key in document}


def _sendable(pairs: dict[str, str]) -> dict[str, str]:
    for name, value in pairs.items():
        if not re.fullmatch(r"[!-9;-~]+", name) or re.search(r"[\r\n\0]", value.strip()):
            raise wrong("a name cannot hold spaces or colons, nor a value line breaks", name)
    return {name: value.strip() for name, value in pairs.items()}
