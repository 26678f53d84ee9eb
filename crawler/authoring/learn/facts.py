"""The values that a page about one thing names: in its heading, JSON-LD, microdata and labels."""

import re
from collections.abc import Iterator
from itertools import islice

from crawler.authoring.inference import field_types, json_data, labels, names
from crawler.authoring.inference.dom import Element, attribute, children
from crawler.authoring.inference.layout import is_struck_out, layout_of
from crawler.authoring.inference.locations import Location, locations_in
from crawler.documents.page import Page
from crawler.loaders.queries import Scope

Fact = tuple[str, Location]
"""A field name, and where its value is."""
_SUBJECT_TYPES = re.compile(r"Product|Article|Posting|Recipe|Event|Book|Movie|Restaurant|Business|Application|Course")
_NO_FACT = re.compile(r"@|\[[1-9]|review\b|mainEntity|isPartOf|publisher|\.(?:url|width|height)|\..*\.")


def subject_of(page: Page) -> tuple[json_data.Block, str] | None:
    """Where the page's JSON-LD describes one product, article or the like."""
    found = [
        (block, path)
        for block in page.derive(json_data.blocks_of)
        if block.is_linked_data
        for path, value in json_data.walk(block.data)
        if "." not in path and isinstance(value, dict) and _SUBJECT_TYPES.search(str(value.get("@type")))
        if "WebSite" not in str(value.get("@type"))
    ]
    return found[0] if len(found) == 1 else None


def facts_of(page: Page) -> Iterator[Fact]:
    """The surest first."""
    locations = locations_in(Scope(page))
    if page.is_data:
        yield from ((names.field_name(location.name), location) for location in locations if "[" not in location.name)
        return
    layout = layout_of(page)
    shown = [
        (location, location.element)
        for location in locations
        if location.element is not None and layout.is_content(location.element)
    ]
    wholes = [(location, element) for location, element in shown if location.kind == "element"]
    if page.is_xml:
        yield from ((names.field_name(element.tag), location) for location, element in wholes if not children(element))
        return
    yield from islice((("title", location) for location, element in wholes if element in layout.headlines), 1)
    yield from _linked_data(page, locations)
    for location, element in shown:
        is_value = location.name == "content" or (location.kind == "element" and element.attr("content") is None)
        if is_value and element.attr("itemscope") is None and (own := attribute(element, "itemprop").split()):
            yield names.field_name(own[0]), location
    yield from (("price", location) for location, element in wholes if _is_price(location, element))
    for location, element in shown:
        label = (
            len(location.text) < 200 and not location.text.endswith(":") and labels.label_of(location, layout_of(page))
        )
        if label and label.holder in (None, element) and _names_a_property(label, element):
            yield names.field_name(label.text), location


def _names_a_property(label: labels.Label, value: Element) -> bool:
    """Rather than ending a sentence, or belonging to a form, a piece of code or a table of data."""
    if not label.is_sure or value.xpath("self::th|self::td[ancestor::table[1]/thead]|.//select|.//input|.//pre"):
        return False
    if label.element is None:
        return not label.text[0].islower() and "(" not in label.text
    return not label.element.xpath("self::p|self::label[@for]|.//code|self::dt[@id]")


def _linked_data(page: Page, locations: list[Location]) -> Iterator[Fact]:
    block, path = subject_of(page) or (None, "")
    for location in locations if block else ():
        inner = location.name.removeprefix(path).lstrip(".")
        if location.block is block and location.name.startswith(path) and not _NO_FACT.search(inner):
            key = json_data.last_key(inner)
            yield names.field_name(inner.partition(".")[0] if key == "name" else key), location


def _is_price(location: Location, element: Element) -> bool:
    is_named = names.relatedness("price", f"{element.attr('class', '')} {element.attr('id', '')}")
    return bool(is_named) and field_types.has_currency(location.text) and not is_struck_out(element)
