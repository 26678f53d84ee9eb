"""The values that a page about one thing names: in its heading, JSON-LD, microdata and labels."""

import re
from collections.abc import Iterator
from itertools import islice

from crawler.authoring import embedded, kinds, labels, names
from crawler.authoring.spots import Spot, is_struck_out, spots_of, survey
from crawler.documents.markup import Element
from crawler.documents.page import Page
from crawler.loaders.queries import Scope

Fact = tuple[str, Spot]
"""A field name, and where its value is."""
_SUBJECT_TYPES = re.compile(r"Product|Article|Posting|Recipe|Event|Book|Movie|Restaurant|Business|Application|Course")
_NO_FACT = re.compile(r"@|\[[1-9]|review\b|mainEntity|isPartOf|publisher|\.(?:url|width|height)|\..*\.")


def subject_of(page: Page) -> tuple[embedded.Block, str] | None:
    """Where the page's JSON-LD describes one product, article or the like."""
    found = [
        (block, path)
        for block in page.derive(embedded.blocks_of)
        if block.is_linked_data
        for path, value in embedded.walk(block.data)
        if "." not in path and isinstance(value, dict) and _SUBJECT_TYPES.search(str(value.get("@type")))
    ]
    return found[0] if len(found) == 1 else None


def facts_of(page: Page) -> Iterator[Fact]:
    """The surest first."""
    spots = spots_of(Scope(page))
    if embedded.is_json(page):
        yield from ((names.field_name(spot.name), spot) for spot in spots if "[" not in spot.name)
        return
    is_marginal = survey(page).is_marginal
    shown = [(spot, spot.element) for spot in spots if spot.element is not None and not is_marginal(spot.element)]
    wholes = [(spot, element) for spot, element in shown if spot.kind == "element"]
    if page.is_xml:
        yield from ((names.field_name(element.tag), spot) for spot, element in wholes if not len(element))
        return
    yield from islice((("title", spot) for spot, element in wholes if element.tag == "h1"), 1)
    yield from _linked_data(page, spots)
    for spot, element in shown:
        is_value = spot.name == "content" or (spot.kind == "element" and element.get("content") is None)
        if is_value and element.get("itemscope") is None and (own := element.get("itemprop", "").split()):
            yield names.field_name(own[0]), spot
    yield from (("price", spot) for spot, element in wholes if _is_price(spot, element))
    for spot, element in shown:
        label = len(spot.text) < 200 and not spot.text.endswith(":") and labels.label_of(spot, survey(page))
        if label and label.holder in (None, element) and _names_a_property(label, element):
            yield names.field_name(label.text), spot


def _names_a_property(label: labels.Label, value: Element) -> bool:
    """Rather than ending a sentence, or belonging to a form, a piece of code or a table of data."""
    if label.doubt >= 2 or value.xpath("self::th|self::td[ancestor::table[1]/thead]|.//select|.//input|.//pre"):
        return False
    if label.element is None:
        return not label.text[0].islower() and "(" not in label.text
    return not label.element.xpath("self::p|self::label[@for]|.//code|self::dt[@id]")


def _linked_data(page: Page, spots: list[Spot]) -> Iterator[Fact]:
    block, path = subject_of(page) or (None, "")
    for spot in spots if block else ():
        inner = spot.name.removeprefix(path).lstrip(".")
        if spot.block is block and spot.name.startswith(path) and not _NO_FACT.search(inner):
            key = embedded.last_key(inner)
            yield names.field_name(inner.partition(".")[0] if key == "name" else key), spot


def _is_price(spot: Spot, element: Element) -> bool:
    is_named = names.affinity("price", f"{element.get('class', '')} {element.get('id', '')}")
    return bool(is_named) and kinds.has_currency(spot.text) and not is_struck_out(element)
