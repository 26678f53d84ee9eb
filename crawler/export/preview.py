"""Items as a person glances at them."""

from collections.abc import Iterable
from itertools import chain
from typing import Any
from urllib.parse import unquote

from crawler import urls
from crawler.export.shapes import as_text
from crawler.items import StoredItem, Values

_NAME_FIELDS = ("name", "title", "headline", "label")


def brief(value: Any, limit: int = 160) -> str:
    """A value as one short line."""
    if value is None:
        return ""
    text = ", ".join(map(as_text, value[:limit])) if isinstance(value, list) else as_text(value)
    return " ".join(text[:limit].split()) + ("…" if len(text) > limit else "")


def bare_address(url: str) -> str:
    """A URL without its scheme, user name, password and escapes."""
    if url.count("/") < 3:
        return url
    return urls.origin(url).partition("//")[2] + "/" + unquote(url.split("/", 3)[3])


def by_page(items: Iterable[StoredItem]) -> dict[str, list[StoredItem]]:
    pages: dict[str, list[StoredItem]] = {}
    for item in items:
        pages.setdefault(item.page, []).append(item)
    return dict(sorted(pages.items()))


def field_names(items: Iterable[StoredItem]) -> list[str]:
    return list({name: None for item in items for name in item.values})


def is_web_url(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(("http://", "https://")) and len(value.split(None, 1)) == 1


def name_field(values: Values) -> str | None:
    """The field by which a person would know the item: its name or title, or else its first text."""
    texts = [name for name, value in values.items() if isinstance(value, str) and value and not is_web_url(value)]
    named = (name for ending in _NAME_FIELDS for name in texts if name.lower() == ending)
    first = (name for name, value in values.items() if isinstance(value, str | int) and value != "")
    return next(chain(named, (name for name in texts if name.lower().endswith(_NAME_FIELDS)), texts, first), None)


def item_name(values: Values) -> str:
    return brief(values[name], 100) if (name := name_field(values)) else ""
