"""Guesses a field's type from its name and values."""

import re
from collections.abc import Sequence
from typing import Any

from crawler.authoring.inference import names
from crawler.authoring.inference.target import Target
from crawler.documents.page import Page
from crawler.loaders.processors import Setting
from crawler.values import units

_IDENTIFIERS = frozenset(
    {"id", "sku", "isbn", "ean", "upc", "gtin", "mpn", "zip", "postcode", "postal", "code", "phone", "tel", "fax",
     "version", "release", "model", "ref", "reference", "name", "title", "address", "location", "docket", "case"}
)  # fmt: skip
_URL = re.compile(r"(?:https?://|\.{0,2}/)\S+")
_INT = re.compile(r"-?(?:0|[1-9]\d{0,8}|[1-9]\d{0,2}(?:[, ]\d{3}){1,3})")
_FLOAT = re.compile(r"-?(?:0|[1-9][\d,]{0,11})[.,]\d+")
_AMOUNT = re.compile(r"(\D{0,16}?)\d[\d.,' \xa0]*?(\D{0,12})")
_TIME_OF_DAY = re.compile(r"\d:\d\d")


def guess_type(name: str, values: Sequence[Any], page: Page, setting: Setting) -> str:
    """`text` unless nearly all values look like another type, and none would be lost. A price may be missing."""
    for kind in ("url", "price", "int", "float", "datetime", "date"):
        fitting = [value for value in values if _looks_like(kind, name, value)]
        needed = fitting if kind == "price" else values
        if len(fitting) >= 0.8 * len(values) > 0 and not do_not_fit(
            Target(name, {"type": kind}, setting), needed, page
        ):
            return kind
    return "text"


def do_not_fit(target: Target, values: Sequence[Any], page: Page) -> list[Any]:
    """The values that its type would lose, wholly or in part, as the second of two numbers."""
    is_number = target.type in ("int", "float")
    return [
        value
        for value in dict.fromkeys(map(str, values))
        if not target.read(value, page, {})
        or (is_number and re.search(r"\d(?:[,;]? +|[-/])\d", value) and not _INT.fullmatch(value))
    ]


def is_identifier(name: str) -> bool:
    return not _IDENTIFIERS.isdisjoint(names.words(name))


def has_currency(text: str) -> bool:
    amount = _AMOUNT.fullmatch(text)
    return bool(amount and (units.currency_before(amount[1]) or units.currency_after(amount[2])))


def _looks_like(kind: str, name: str, value: Any) -> bool:
    if not isinstance(value, str):
        return False  # JSON has its own types
    is_number = bool(_INT.fullmatch(value) or _FLOAT.fullmatch(value))
    if kind == "url":
        is_named = bool(names.relatedness(name, "url") or names.relatedness(name, "image"))
        return bool(
            _URL.fullmatch(value)
            or (
                is_named
                and re.fullmatch(r"[^\s/]+/\S+|.+\.(?:html?|php|aspx?|jpe?g|png|webp|pdf|docx?)(?:\?\S*)?", value, re.I)
            )
        )
    if kind == "price":
        return has_currency(value) or (is_number and names.relatedness(name, "price") > 0)
    if kind in ("int", "float"):
        return not is_identifier(name) and bool(_INT.fullmatch(value) if kind == "int" else is_number)
    # A headline that mentions a day is no date.
    is_short = len(value) <= 45 and len(re.findall(r"[^\W\d_]{3,}", value)) <= 3 and re.search(r"\d", value)
    may_be_date = is_short and not (is_identifier(name) and not names.relatedness(name, "date")) and not value.isdigit()
    return bool(may_be_date and (kind == "date" or _TIME_OF_DAY.search(value)))
