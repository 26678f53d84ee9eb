"""A page's dates. Each builtin lists the places where pages give it, most trusted first."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from crawler.documents.page import Page
from crawler.errors import UnreadableError
from crawler.loaders.builtins.structured import json_ld

_PUBLISHED = (
    "article:published_time", "og:published_time", "og:article:published_time", "datepublished", "pubdate",
    "publishdate", "publish-date", "publish_date", "publication_date", "parsely-pub-date", "sailthru.date",
    "citation_publication_date", "citation_date", "dcterms.issued", "dc.date.issued",
)  # fmt: skip
_DATED = ("dcterms.created", "dc.date.created", "dcterms.date", "dc.date", "date")
_MODIFIED = ("last-modified", "article:modified_time", "og:updated_time", "datemodified", "dcterms.modified")
_MARKED_PUBLISHED = (
    "[itemprop~=datePublished]::attr(datetime), [itemprop~=datePublished]::attr(content), "
    "time[pubdate]::attr(datetime), time.published::attr(datetime)"
)
_PLACEHOLDERS = ("0001-", "1970-01-01T00:00:00")


def fetched_at(page: Page) -> str:
    return datetime.fromtimestamp(int(page.fetched_at), UTC).isoformat()


def published(page: Page) -> Iterator[Any]:
    yield from map(page.meta.get, _PUBLISHED)
    yield from _in_json_ld(page, "datePublished")
    if len(marked := set(page.values(_MARKED_PUBLISHED))) == 1:  # several belong to the entries of a list
        yield from marked
    yield from map(page.meta.get, _DATED)


def last_modified(page: Page) -> Iterator[Any]:
    yield _http_date(page.header("last-modified"))
    yield from map(page.meta.get, _MODIFIED)
    yield from _in_json_ld(page, "dateModified")


def expires(page: Page) -> Iterator[Any]:
    yield _http_date(page.header("expires"))
    yield from map(page.meta.get, ("expires", "article:expiration_time"))


def first_readable(candidates: Iterable[Any], page: Page, locale: str | None, timezone: str) -> str | None:
    from crawler.values.dates import to_datetime

    for candidate in filter(None, candidates):
        try:
            moment = to_datetime(candidate, locale or page.language, timezone=timezone)
        except UnreadableError:
            continue
        if not moment.startswith(_PLACEHOLDERS):
            return moment
    return None


def _in_json_ld(page: Page, key: str) -> Iterator[Any]:
    return (node.get(key) for node in page.derive(json_ld) if "Review" not in str(node.get("@type")))


def _http_date(text: str | None) -> str | None:
    """HTTP dates are English and in GMT, whatever the page's language and the site's time zone."""
    if not text:
        return None
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return text if text[:4].isdigit() else None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()
