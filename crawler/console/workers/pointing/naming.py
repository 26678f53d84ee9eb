"""Names a field after what the page calls the value that was clicked."""

from collections.abc import Iterator

from crawler.authoring.inference import field_types, labels, names
from crawler.authoring.inference.dom import Element, classes, lineage
from crawler.authoring.inference.headings import headings_of
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import Location
from crawler.authoring.learn.examples import check_field_name, texts_of
from crawler.authoring.learn.from_json import JsonValue
from crawler.documents.page import Page
from crawler.errors import InputError
from crawler.loaders.processors import Setting

_BY_TAG = {"h1": "title", "h2": "title", "h3": "title", "h4": "title", "time": "date"}
_BY_TYPE = {"price": "price", "date": "date", "datetime": "date", "url": "url"}
_NAMING_RELATIONS = ("author", "category", "tag", "license")
_SHORT_TEXT = 60
"""An element with no more text is about one value, so its class may name it."""
_LONG_TEXT = 300
"""An element with more is prose, which classes such as `clearfix article-body-2` name badly."""


def guess_name(part: Element | JsonValue, page: Page, setting: Setting) -> str:
    """Empty where the page does not say."""
    if isinstance(part, JsonValue):
        return names.field_name(part.key)
    if page.is_xml:
        return names.field_name(part.tag)
    # What fills a heading goes by that heading, and not by the tags that wrap its text.
    heading = part.closest("h1, h2, h3, h4")
    if heading is not None and part.text.strip() and heading.text.strip() == part.text.strip():
        part = heading
    offers = filter(None, _offers(part, page, setting))
    if part.tag == "img" or not part.text.strip():
        return next(offers, "")
    # Such a name would ask for the address of a link, where its text was clicked.
    return next((name for name in offers if not names.relatedness(name, "url")), "")


def _offers(element: Element, page: Page, setting: Setting) -> Iterator[str]:
    """The best first."""
    near = lineage(element)[:2]
    relations = (element.attr("rel") or "").split()
    if element.tag == "img":
        yield "image"
    yield names.field_name(_heading_of(element, page))
    yield names.field_name(element.attr("itemprop") or "")
    if element.tag == "h1":
        yield "title"
    if len(layout_of(page).text(element)) > _LONG_TEXT:
        yield "text"
    yield from _roles_by_class(element)
    yield from _names_by_class(element)
    if "tag" in relations:  # which is said of categories too
        yield from _roles_by_class(near[-1])
    yield from (relation for relation in relations if relation in _NAMING_RELATIONS)
    yield from (_BY_TAG.get(part.tag, "") for part in near)
    yield _BY_TYPE.get(field_types.type_spec("", texts_of("", [element], page), page, setting)["type"], "")
    if len(near[-1].text) < _SHORT_TEXT:
        yield from _names_by_class(near[-1])


def _heading_of(element: Element, page: Page) -> str:
    """The heading of its table's column, or the label before it."""
    cell = element.closest("td, th")
    if cell is not None and (heading := headings_of(page).over(cell)):
        return heading
    label = labels.label_of(Location("element", "", element), layout_of(page))
    return label.text if label and label.is_sure else ""


def _names_by_class(element: Element) -> list[str]:
    telling = (name for name in classes(element) if names.is_stable(name) and not names.is_styling(name))
    return list(map(names.field_name_of_class, telling))


def _roles_by_class(element: Element) -> list[str]:
    """`post-author__name` is the author, and not the item's name."""
    endings = (names.words(name.removesuffix("__name"))[-1:] for name in classes(element))
    return [word for ending in endings for word in ending if word in _NAMING_RELATIONS]


def checked_name(typed: str) -> str:
    if not (name := "_".join(typed.split())):
        raise InputError("a field needs a name")
    check_field_name(name)
    return name
