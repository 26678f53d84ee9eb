"""What an element gives: its visible text, its link or its HTML. No other module uses private parts of turbohtml."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Any

from turbohtml import Element, Text
from turbohtml._html import (
    collapse_whitespace,  # as `" ".join(text.split())`, in a quarter of the time
    strip_comments_node,  # `turbohtml.clean` has it too, but is slow to import
)

from crawler.documents.images import image_url
from crawler.documents.tree import parse_html
from crawler.documents.xml import source_of as xml_source

__all__ = ["Element", "parse_html"]

# The commonest come first, since a list of selectors is tried in order.
_BLOCKS = (
    "p,div,li,td,tr,br,ul,dt,dd,dl,th,h1,h2,h3,h4,h5,h6,pre,section,table,tbody,thead,tfoot,caption,ol,hr,nav,address,"
    "article,aside,blockquote,body,center,details,dialog,fieldset,figcaption,figure,footer,form,header,hgroup,legend,"
    "main,menu,option,optgroup,select,summary,textarea,title"
)
BLOCK_TAGS = frozenset(_BLOCKS.split(","))
_INLINE = f"span,a,code,:not({_BLOCKS})"
UNSEEN = "script,style,template,title,desc,rt,rp,iframe,noembed,noframes,video,audio,annotation"
"""Elements whose content a reader does not see, or does not read as part of the text."""
_UNSEEN_TAGS = tuple(UNSEEN.split(","))
_NOT_PLAIN = BLOCK_TAGS.union(_UNSEEN_TAGS)
_CODE = ("script", "style")


def collapse(text: str) -> str:
    """Single spaces between the words, and no zero-width ones."""
    if not text.isascii():
        for mark in "\u200b\u2060\ufeff":
            if mark in text:  # several times quicker than a `replace` that finds nothing
                text = text.replace(mark, "")
    return collapse_whitespace(text)


def children(element: Element) -> list[Element]:
    return [child for child in element if isinstance(child, Element)]


def parent(element: Element) -> Element | None:
    return next(ancestors(element), None)


def ancestors(element: Element) -> Iterator[Element]:
    return (outer for outer in element.ancestors if isinstance(outer, Element))


def source_of(element: Element, xml: bool = False) -> str:
    return xml_source(element) if xml else element.html


def text_of(element: Element, xml: bool = False) -> str:
    """Visible text with white space collapsed. A script or style gives its code as it is."""
    if element.tag in _CODE:
        return element.text.strip()
    if xml:
        return _xml_text(element)
    for inner in element.iter_elements():
        if inner.tag in _NOT_PLAIN:
            return collapse(" ".join(blocks_of(element)))
    return collapse(element.text)


def _xml_text(element: Element) -> str:
    """The parts of a record are no words of one text, as those of a sentence with tags in it are."""
    pieces = []
    pending = [element]
    while pending:
        part = pending.pop()
        if not (inner := children(part)):
            pieces.append(part.text)
        elif any(isinstance(child, Text) and child.data.strip() for child in part):
            pieces += blocks_of(part, unseen=_CODE)
        else:
            pending += reversed(inner)
    return collapse(" ".join(pieces))


def blocks_of(element: Element, unseen: tuple[str, ...] = _UNSEEN_TAGS) -> Iterator[str]:
    """The visible text between one block's edge and the next, trimmed."""
    shown = copy(element)
    for inner in list(shown.iter_elements(unseen)):
        inner.extract()
    strip_comments_node(shown.strip_tags(_INLINE)).normalize()
    return shown.stripped_strings


def own_link(element: Element) -> str | None:
    """The element's href, else its src. An image gives its real address, not a placeholder's."""
    link = element.attr("href")
    return image_url(element) if link is None else link


def inner_link(element: Element) -> str | None:
    anchor = element.select_one("a[href]")
    return anchor.attr("href") if anchor else None


def without(element: Element, unwanted: Callable[[Element], list[Any]]) -> Element:
    """A copy of the element without the unwanted elements."""
    element = copy(element)
    for found in unwanted(element):
        if isinstance(found, Element) and found.parent is not None:
            if found.tag in BLOCK_TAGS:
                found.insert_before(Text(" "))
            found.extract()
    return element
