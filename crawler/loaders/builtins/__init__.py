"""The builtins: values that any page has, read without a selector."""

from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from crawler import urls
from crawler.config.pages import Selector
from crawler.documents.page import Page
from crawler.items import Values
from crawler.loaders.builtins import head, structured, text, times

Builtin = Callable[[Page, Values], Any]
"""Takes the page and the fields that came before. None is nothing, and a list is many values."""

_PLAIN: dict[str, Callable[[Page], Any]] = {
    "url": lambda page: page.url,
    "status": lambda page: page.status,
    "depth": lambda page: page.depth,
    "path_depth": lambda page: len(urls.path_segments(page.url)),
    "server": lambda page: page.header("server"),
    "links": lambda page: list(page.links),
    "html": lambda page: page.source,
    "language": lambda page: page.language,
    "title": head.title,
    "description": head.description,
    "keywords": head.keywords,
    "cms": head.cms,
    "mobile": head.mobile,
    "fetched_at": times.fetched_at,
}
_DATES = {"published": times.published, "last_modified": times.last_modified, "expires": times.expires}


def compile_builtin(selector: Selector, locale: str | None = None, timezone: str = "UTC") -> Builtin:
    """`locale` and `timezone` are the site's, for dates that a page gives without an offset."""
    name = selector.builtin or ""
    if name in ("term_count", "has_terms"):
        return text.term_reader(selector.terms or (), selector.ignore_case, count=name == "term_count")
    if name in _DATES:
        candidates = _DATES[name]
        return lambda page, names: times.first_readable(candidates(page), page, locale, timezone)
    read = _page_reader(name, selector)
    return lambda page, names: read(page)


def _page_reader(name: str, selector: Selector) -> Callable[[Page], Any]:
    match name:
        case "subdomain":
            return lambda page: _subdomain(page.url, selector.position)
        case "path_segment":
            return lambda page: _path_segment(page.url, selector.position or 1)
        case "text":
            return lambda page: text.visible(page, selector.min_length)
        case "structured":
            return structured.reader(selector.jmes)
        case "main_text":
            from crawler.loaders.builtins.article import main_text

            return lambda page: page.derive(main_text)
    return _PLAIN[name]


def _subdomain(url: str, position: int | None) -> str | None:
    """Positions count outward from the domain, so that `www.` in front changes nothing."""
    subdomain = urls.split_host(urls.host(url))[0]
    if position is None:
        return subdomain or None
    labels = subdomain.split(".")
    return (labels[-position] or None) if position <= len(labels) else None


def _path_segment(url: str, position: int) -> str | None:
    segments = urls.path_segments(url)
    if position > len(segments):
        return None
    try:
        return unquote(segments[position - 1], errors="strict")
    except UnicodeDecodeError:
        return segments[position - 1]
