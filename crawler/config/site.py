"""The top level of a site file."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo, available_timezones

import pydantic
from frostwork.encoding import resolve_label
from pydantic import AfterValidator, NonNegativeInt, PositiveInt, field_validator, model_validator

from crawler import urls
from crawler.config.pages import Alternatives, Field, PageType, Posting, Selectors, Switch
from crawler.config.types import Bytes, Model, OneOrMore, Regex, Seconds, Text, Texts, Url, suggestion, widened, wrong
from crawler.items import TIME_FIELDS

_OR_WORD = widened(lambda schema: [schema, {"type": "string"}])
_WITHIN = ("domain", "name", "host", "any", "auto", "subdomain:N", "directory:N")
SITE_NAME = re.compile(r"[^\W][\w.+@ -]*")


class Start(Posting):
    """Where a crawl begins: a URL, a sitemap, or a file of URLs."""

    url: Url | None = None
    sitemap: Url | None = None
    """A sitemap, a sitemap index or a robots.txt."""
    match: Regex | None = None
    """Which of the sitemap's pages are wanted."""
    file: Text | None = None
    """One URL a line, or a CSV with a url column."""
    page: Text | None = None
    """The page type that reads it. Default: the first."""
    data: dict[str, Any] = {}
    """Fields of every item that is reached from here."""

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
    """A followed URL must match one of these."""
    block: Texts = ()
    """A followed URL must contain none of these."""
    strip_query: bool | Texts = False
    """true, or the parameters to drop, such as utm_*."""
    strip_fragment: bool = True
    skip_media: bool = True
    """Whether `follow: all` leaves out links to images, archives and documents."""
    max_pages: PositiveInt | None = None
    """For each start URL."""
    max_depth: NonNegativeInt | None = None
    max_path_depth: NonNegativeInt | None = None

    @field_validator("within")
    @classmethod
    def _known(cls, within: str) -> str:
        if not re.fullmatch(r"domain|name|host|any|auto|(subdomain|directory):\d+", within):
            raise wrong(f"'{within}' is not a scope; {suggestion(within, _WITHIN)}")
        return within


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


class Incremental(Model):
    """Fetch only what is new."""

    watch: Texts = ()
    """A row whose values for these fields changed is new again."""
    refresh: Annotated[Seconds, pydantic.Field(gt=0)] | None = None
    """Pages older than this, such as 7d, are asked for again."""

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {} if value is True else value


class Site(Model):
    """A Sitewright site file."""

    name: Text = ""
    """The name under which results are stored. Default: the file's."""
    extends: Text | None = None
    """Another site, by name or path, that this one overrides."""
    start: Annotated[tuple[Annotated[Start, _OR_WORD], ...], *OneOrMore] = ()
    pages: dict[str, PageType] = {}
    """Page types by name. The first reads the start URLs."""
    scope: Scope = pydantic.Field(default_factory=lambda: Scope.model_construct())
    http: Http = pydantic.Field(default_factory=lambda: Http.model_construct())
    login: Login | None = None
    incremental: Annotated[Incremental | None, *Switch] = None
    locale: Text | None = None
    """How the site writes numbers and dates, such as de or en-GB. Default: each page's language."""
    timezone: Text = "UTC"
    notify: Texts = ()
    """Apprise URLs that hear of a run that is not ok."""

    @field_validator("name")
    @classmethod
    def _plain_name(cls, name: str) -> str:
        if not SITE_NAME.fullmatch(name):
            raise wrong(f"'{name}' cannot name a site; use letters, digits, '-', '_' and '.'")
        return name

    @field_validator("locale")
    @classmethod
    def _known_locale(cls, locale: str) -> str:
        from babel import Locale, UnknownLocaleError

        try:
            Locale.parse(locale.replace("-", "_"))
        except (ValueError, UnknownLocaleError):
            raise wrong(f"'{locale}' is not a locale, such as de or en-GB") from None
        return locale

    @field_validator("timezone")
    @classmethod
    def _known_timezone(cls, zone: str) -> str:
        try:
            ZoneInfo(zone)
        except (KeyError, ValueError, OSError):
            hint = suggestion(zone, available_timezones())
            raise wrong(
                f"'{zone}' is not a time zone" + (f"; {hint}" if "?" in hint else ", such as Europe/Berlin")
            ) from None
        return zone

    @property
    def first_page(self) -> str:
        return next(iter(self.pages))

    @property
    def volatile_fields(self) -> frozenset[str]:
        """Fields that differ on every visit, and so neither identify an item nor change it."""
        return self._fields_with(lambda field: field.builtin == "fetched_at")

    @property
    def file_fields(self) -> frozenset[str]:
        """Fields that are files, or hold some."""
        return self._fields_with(lambda field: field.type == "file")

    @property
    def uses_depth(self) -> bool:
        return bool(self._fields_with(lambda field: field.builtin == "depth"))

    def _fields_with(self, test: Callable[[Field], bool]) -> frozenset[str]:
        def holds(alternatives: Alternatives) -> bool:
            return any(test(field) or any(map(holds, (field.fields or {}).values())) for field in alternatives)

        return frozenset(name for page in self.pages.values() for name, field in page.fields.items() if holds(field))

    def carriers(self, page: str) -> list[str]:
        """The page types whose rows are carried to this one, however far."""
        found = [page]
        for target in found:
            for name, other in self.pages.items():
                links = (*other.detail, *other.next, *(() if other.stored_fields else other.follow))
                if name not in found and any(link.page == target for link in links):
                    found.append(name)
        return found[1:]
