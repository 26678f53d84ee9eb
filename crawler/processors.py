"""Processors for a hand-written ItemLoader, which read values as a site file's `type` does.

    class ProductLoader(ItemLoader):
        default_output_processor = TakeFirst()
        price_in = MapCompose(to_price)
        image_in = MapCompose(to_url)

    ProductLoader(response=response, locale="de", timezone="Europe/Berlin")

They read `locale`, `timezone` and `date_format` from the loader's context, and the page's language and address from its
`response` or `selector`. A value that will not convert is logged and gives None, which MapCompose drops.
"""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from crawler import urls
from crawler.errors import UnreadableError
from crawler.values import dates, numbers

logger = logging.getLogger(__name__)
Context = Mapping[str, Any] | None


def to_price(value: Any, loader_context: Context = None) -> float | None:
    return _converted(numbers.to_price, value, loader_context)


def to_float(value: Any, loader_context: Context = None) -> float | None:
    return _converted(numbers.to_float, value, loader_context)


def to_int(value: Any, loader_context: Context = None) -> int | None:
    return _converted(numbers.to_int, value, loader_context)


def to_date(value: Any, loader_context: Context = None) -> str | None:
    """As ISO 8601."""
    return _converted(dates.to_date, value, loader_context, "timezone", "date_format")


def to_datetime(value: Any, loader_context: Context = None) -> str | None:
    """As ISO 8601, in UTC."""
    return _converted(dates.to_datetime, value, loader_context, "timezone", "date_format")


def to_url(value: str, loader_context: Context = None) -> str | None:
    """Absolute, resolved as a browser does. None for what is not an http or https URL."""
    if not value.strip():
        return None
    return urls.resolve(_base_url(loader_context or {}) or value, value)


def _converted(convert: Callable[..., Any], value: Any, context: Context, *options: str) -> Any:
    context = context or {}
    if isinstance(value, str) and not value.strip():
        return None
    locale = context.get("locale") or _language(context)
    try:
        return convert(value, locale, **{name: context[name] for name in options if context.get(name)})
    except UnreadableError as error:
        logger.warning("%.80r %s", value, error)
        return None


def _base_url(context: Mapping[str, Any]) -> str | None:
    if (response := context.get("response")) is not None:
        return str(response.urljoin(""))
    root = _root(context)
    return None if root is None else root.getroottree().docinfo.URL


def _language(context: Mapping[str, Any]) -> str | None:
    root = _root(context)
    return None if root is None else root.get("lang")


def _root(context: Mapping[str, Any]) -> Any:
    """The page's root element. A loader that was given one row's selector has no response, but the row is in a tree."""
    selector = context.get("selector")
    if isinstance(selector, list):  # as in a nested loader
        selector = next(iter(selector), None)
    if selector is None:
        selector = getattr(context.get("response"), "selector", None)
    element: Any = getattr(selector, "root", None)
    return element.getroottree().getroot() if hasattr(element, "getroottree") else None
