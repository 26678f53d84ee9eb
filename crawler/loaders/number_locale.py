"""Chooses the locale in which a field's number is read: a page's language counts only for what people read."""

import re
from typing import Any

from crawler.config.pages import Field
from crawler.documents import formats
from crawler.documents.page import Page
from crawler.values import locales

_POINT_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_LAST_ATTRIBUTE = re.compile(r"(?:::attr\(\s*|/@|^@)([\w:-]+)[\s)]*$")
_ATTRIBUTES_FOR_PEOPLE = ("title", "alt", "aria-label", "placeholder", "label")
_BUILTINS_FOR_PROGRAMS = ("url", "links", "path_segment", "structured")
_SCRIPT = re.compile(r"(?<![\w.#-])script\b")


def number_locale(field: Field, site_locale: str | None, page: Page, value: Any) -> str | None:
    is_open = isinstance(value, str) and _POINT_OR_THOUSANDS.fullmatch(value)
    if not (is_open and _is_for_programs(field, page, value)):
        return site_locale or page.language
    if site_locale and (page.is_data or field.type != "float"):
        return site_locale
    if field.type == "float" or locales.conventions(page.language)[0] == ".":
        return "en"
    return None  # a count or price has seldom three decimals, so either may be meant


def _is_for_programs(field: Field, page: Page, text: str) -> bool:
    """Whether the field takes it from an attribute, a URL, a header, a script or JSON."""
    if page.format in (formats.CSV, formats.XLSX, formats.PDF):
        return False
    selector = field.css or field.xpath or ""
    in_selector = _LAST_ATTRIBUTE.search(selector)
    if attribute := field.attr or (in_selector and in_selector[1]):
        return attribute.lower() not in _ATTRIBUTES_FOR_PEOPLE
    if page.is_data:
        return not selector  # which would read the HTML in its strings
    if field.jmes or any(step.jmes for step in field.process):
        return True
    if field.header or field.builtin in _BUILTINS_FOR_PROGRAMS or _SCRIPT.search(selector):
        return True
    may_be_either = not selector and bool(field.regex or field.source)
    return may_be_either and text not in page.text
