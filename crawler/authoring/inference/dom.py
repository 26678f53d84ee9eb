"""Ways through the tree that see only its elements."""

import re
from collections.abc import Iterator

from turbohtml import Text

from crawler.documents.markup import Element, ancestors, children, parent

__all__ = ["Element", "ancestors", "attribute", "children", "classes", "earlier", "has", "later", "lineage", "parent"]
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
CELLS = ("td", "th")
TITLES = "h2, h3, h4, h5, h6, caption, summary, legend, [colspan]"
"""What may name a group of rows."""
_PROSE_WORDS = 10
_IN_SENTENCES = ("a", "b", "i", "em", "strong", "span")


def lineage(element: Element) -> list[Element]:
    """The element, then its ancestors up to the root."""
    return [element, *ancestors(element)]


def later(element: Element, tag: str | None = None) -> Iterator[Element]:
    return (node for node in element.next_siblings if isinstance(node, Element) and tag in (None, node.tag))


def earlier(element: Element, tag: str | None = None) -> Iterator[Element]:
    """The nearest first."""
    return (node for node in element.previous_siblings if isinstance(node, Element) and tag in (None, node.tag))


def attribute(element: Element, name: str) -> str:
    return element.attr(name) or ""


def classes(element: Element) -> list[str]:
    return attribute(element, "class").split()


def has(element: Element, css: str) -> bool:
    return element.select_one(css) is not None


def is_in_prose(element: Element) -> bool:
    """Whether it stands among the words of a sentence, where its place says nothing."""
    around = (*element.previous_siblings, *element.next_siblings)
    if element.tag not in _IN_SENTENCES or any(isinstance(node, Element) and node.tag == "br" for node in around):
        return False
    return sum(len(re.findall(r"[^\W\d]+", node.data)) for node in around if isinstance(node, Text)) > _PROSE_WORDS


def common_ancestor(elements: list[Element]) -> Element:
    line = lineage(elements[0])
    for element in elements[1:]:
        own = set(lineage(element))
        line = [part for part in line if part in own]
    return line[0]


def fellow_entries(element: Element) -> list[Element]:
    """For a link or list item, those beside it that are built as it is, and itself. For any other element, none."""
    if element.tag not in ("a", "li") or (holder := parent(element)) is None:
        return []
    outer = parent(holder) if holder.tag == "li" and len(children(holder)) == 1 else None
    beside = [one for entry in children(outer) for one in children(entry)] if outer else children(holder)
    looks = (element.tag, classes(element), attribute(element, "rel"))
    return [one for one in beside if (one.tag, classes(one), attribute(one, "rel")) == looks]
