"""The top level of a site file."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo, available_timezones

import pydantic
from pydantic import field_validator, model_validator

from crawler.config.announce import Announce
from crawler.config.deliver import Deliver
from crawler.config.expect import Expect
from crawler.config.http import Http, Login
from crawler.config.limits import RETRY, Limits, Retry
from crawler.config.pages import Alternatives, Field, PageType
from crawler.config.schedule import Schedule
from crawler.config.scope import Scope
from crawler.config.start import Start
from crawler.config.types import (
    OR_TEXT,
    Model,
    OneOrMore,
    Seconds,
    Switch,
    Text,
    Texts,
    suggestion,
    wrong,
)
from crawler.secrets import SiteSecrets

KEEP_PAGES = 14 * 86_400.0
SITE_NAME = re.compile(r"[^\W][\w.+@ -]*")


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
    """The name under which results are stored. Default: the file's. It is not inherited."""
    extends: Text | None = None
    """Another site, by name or path, that this one overrides mapping by mapping."""
    start: Annotated[tuple[Annotated[Start, OR_TEXT], ...], *OneOrMore] = ()
    """Where a crawl begins: URLs, sitemaps and files of URLs."""
    pages: dict[str, PageType] = {}
    """Page types by name. The first reads the start URLs."""
    scope: Scope = pydantic.Field(default_factory=lambda: Scope.model_construct())
    """Which links are followed."""
    http: Http = pydantic.Field(default_factory=lambda: Http.model_construct())
    """How pages are asked for."""
    login: Login | None = None
    """How to log in, before the first page and whenever the session expires."""
    incremental: Annotated[Incremental | None, *Switch] = None
    """Fetch only what is new, and skip the detail pages and files that are known."""
    locale: Text | None = None
    """How the site writes numbers and dates, such as de or en-GB. Default: each page's language."""
    timezone: Text = "UTC"
    """The zone of `schedule`, of {today}, and of times that the site writes without one."""
    schedule: Schedule | None = None
    """How often `crawl --due` runs it: a period such as 6h, cron's five fields in its timezone, or @daily."""
    retry: Retry = RETRY
    """The waits before each new try of a scheduled run that an outage spoilt. Default: 5m, 20m, 1h and 4h. Or false."""
    limits: Limits = pydantic.Field(default_factory=lambda: Limits.model_construct())
    """The time and memory that a run may take."""
    notify: Texts = ()
    """Apprise URLs that hear of a run that is not ok."""
    announce: Annotated[tuple[Annotated[Announce, OR_TEXT], ...], *OneOrMore] = ()
    """News of the data to send: new, changed or gone items."""
    deliver: Annotated[tuple[Annotated[Deliver, OR_TEXT], ...], *OneOrMore] = ()
    """Webhooks, PostgreSQL tables and files that are kept up to date with its items."""
    expect: Expect = pydantic.Field(default_factory=lambda: Expect.model_construct())
    """What is known to be true of the site's items."""
    keep_pages: Annotated[Annotated[Seconds, pydantic.Field(ge=0)] | None, *Switch] = KEEP_PAGES
    """How long earlier versions of pages, and doubted pages, are kept. false keeps no page at all."""
    heal: bool = True
    """Whether the run after a redesign uses a mend that it has proven. If not, the mend is only offered."""
    _hooks_id: str = ""
    _overridden: frozenset[str] = frozenset()
    _secrets: SiteSecrets = pydantic.PrivateAttr(default_factory=SiteSecrets)

    @field_validator("keep_pages", mode="wrap")
    @classmethod
    def _true_is_the_default(cls, value: Any, read: Callable[[Any], float | None]) -> float | None:
        return KEEP_PAGES if str(value).lower() in ("true", "yes", "on") else read(value)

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

    @model_validator(mode="after")
    def _announced_fields_exist(self) -> Self:
        if self.announce and not any(page.call for page in self.pages.values()):
            known = {name for page in self.pages.values() for name in page.stored_fields}
            known |= {name for start in self.start for name in start.data}
            has_columns = any(start.file or start.each for start in self.start)
            for index, rule in enumerate(self.announce):
                if known and not has_columns and (unknown := sorted(set(rule.field_names) - known)):
                    raise wrong(
                        f"no page type has a field '{unknown[0]}'; {suggestion(unknown[0], known)}",
                        "announce",
                        index,
                        "where",
                    )
        return self

    @property
    def hooks_id(self) -> str:
        """Changes when hooks.py is edited. Empty for a site that calls none of it."""
        return self._hooks_id

    @property
    def overridden(self) -> frozenset[str]:
        """The top-level keys that the call has set, and `name` if that is not its file's."""
        return self._overridden

    @cached_property
    def secrets(self) -> SiteSecrets:
        return self._secrets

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

    def stores(self, page: str) -> bool:
        """Whether a page type has values of its own to store."""
        return bool(self.pages[page].stored_fields or self.pages[page].call)

    def carriers(self, page: str) -> list[str]:
        """The page types whose rows are carried to this one, however far."""
        found = [page]
        for target in found:
            for name, other in self.pages.items():
                links = (*other.detail, *other.next, *(() if self.stores(name) else other.follow))
                if name not in found and any(link.page == target for link in links):
                    found.append(name)
        return found[1:]
