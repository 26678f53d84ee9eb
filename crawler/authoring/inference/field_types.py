"""Guesses a field's type from its name and values."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from crawler.authoring.inference import names
from crawler.authoring.inference.dates import strptime_format
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import Target
from crawler.documents.page import Page
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope
from crawler.values import units

TYPE_KEYS = ("type", "date_format")
_IDENTIFIERS = frozenset(
    {"id", "sku", "isbn", "ean", "upc", "gtin", "mpn", "zip", "postcode", "postal", "code", "phone", "tel", "fax",
     "version", "release", "model", "ref", "reference", "name", "title", "address", "location", "docket", "case"}
)  # fmt: skip
_URL = re.compile(r"(?:https?://|\.{0,2}/)\S+")
_INT = re.compile(r"-?(?:0|[1-9]\d{0,8}|[1-9]\d{0,2}(?:[, ]\d{3}){1,3})")
_FLOAT = re.compile(r"-?(?:0|[1-9][\d,]{0,11})[.,]\d+")
_AMOUNT = re.compile(r"(\D{0,16}?)\d[\d.,' \xa0]*?(\D{0,12})")
_TIME_OF_DAY = re.compile(r"\d:\d\d")


def type_spec(name: str, values: Sequence[Any], page: Page, setting: Setting) -> Spec:
    """`text` unless nearly all values look like another type, and none would be lost. A price may be missing."""
    for kind in ("url", "price", "int", "float", "datetime", "date"):
        fitting = [value for value in values if _looks_like(kind, name, value)]
        if len(fitting) < 0.8 * len(values) or not fitting:
            continue
        spec = {"type": kind} | (_date_order(fitting[0], page, setting) if kind.startswith("date") else {})
        if not any(_lost(Target(name, spec, setting), fitting if kind == "price" else values, page)):
            return spec
    return {"type": "text"}


def _date_order(text: str, page: Page, setting: Setting) -> Spec:
    """Where no locale says whether 03/04 is in March, the field must, or such dates would be lost."""
    written = strptime_format(text, page)
    is_open = written and not Target("", {"type": "date"}, setting).read("03/04/2020", page, {})
    return {"date_format": written} if is_open else {}


def borne_out(spec: Spec, rows: Sequence[Scope], setting: Setting) -> tuple[Spec, list[str]]:
    """The field, left as text if its type would lose values of these rows; and those. A price keeps its type."""
    untyped = {key: value for key, value in spec.items() if key not in TYPE_KEYS}
    run = Target("", {}, setting).compile(untyped)
    if run is None or spec.get("type") in (None, "url") or spec.get("many"):
        return spec, []
    texts = [text for row in rows if (text := run(row, {}).value) is not None]
    target = Target("", {key: spec[key] for key in TYPE_KEYS if key in spec}, setting)
    lost = list(_lost(target, texts, rows[0].page))
    return untyped if lost and target.type != "price" else spec, lost


def _lost(target: Target, values: Sequence[Any], page: Page) -> Iterator[str]:
    """The values that its type would lose, wholly or in part, as the second of two numbers."""
    for value in dict.fromkeys(map(str, values)):
        has_two_numbers = re.search(r"\d(?:[,;]? +|[-/])\d", value) and not _INT.fullmatch(value)
        if not target.read(value, page, {}) or (has_two_numbers and target.type in ("int", "float")):
            yield value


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
