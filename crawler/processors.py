"""Processors for a hand-written ItemLoader, which read values as a site file's `type` does.

    class ProductLoader(ItemLoader):
        default_output_processor = TakeFirst()
        price_in = MapCompose(to_price)
        image_in = MapCompose(to_url)

    ProductLoader(response=response, locale="de", timezone="Europe/Berlin")

They read `locale`, `timezone`, `date_format` and `response` from the loader's context, all optional but for `to_url`'s
response. A value that will not convert is logged and gives None, which MapCompose drops.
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
    response = _response(loader_context or {})
    return urls.resolve(value if response is None else response.urljoin(""), value)


def _converted(convert: Callable[..., Any], value: Any, context: Context, *options: str) -> Any:
    context = context or {}
    if isinstance(value, str) and not value.strip():
        return None
    locale = context.get("locale") or _language(_response(context))
    try:
        return convert(value, locale, **{name: context[name] for name in options if context.get(name)})
    except UnreadableError as error:
        logger.warning("%.80r %s", value, error)
        return None


def _response(context: Mapping[str, Any]) -> Any:
    """A loader that was given one row's selector has no response of its own."""
    response = context.get("response")
    return getattr(context.get("selector"), "response", None) if response is None else response


def _language(response: Any) -> str | None:
    is_html = getattr(getattr(response, "selector", None), "type", None) == "html"
    return response.selector.root.get("lang") if is_html else None
