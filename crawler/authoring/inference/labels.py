"""Labels such as "Price:" before a value, and XPaths that go by them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from turbohtml import Node, Text

from crawler.authoring.inference import names
from crawler.authoring.inference.dom import Element, attribute, children, has, parent
from crawler.authoring.inference.layout import Layout
from crawler.authoring.inference.locations import Location
from crawler.authoring.inference.paths import Path, across, literal, tag_of
from crawler.authoring.inference.ranker import Features
from crawler.documents.markup import collapse

_MAX_CLIMB = 5
_COLONS = (":", "：")
_COUNT = re.compile(r" (?:\d+|\(\d+\))$")
"""As in "Reviews (12)". It differs from page to page."""
_NAMED_LABEL = re.compile(r"label|lbl|key|head(?!er|line)|caption|term", re.I)


class Sign(IntEnum):
    """What shows that a text is a label, the surest first."""

    MARKED = 0
    """A colon, a tag such as `th`, or a class such as `label`."""
    FIRST_OF_TWO_CELLS = 1
    SET_OFF = 2
    NONE = 3
    LINK_OR_PROSE = 4


@dataclass(frozen=True)
class Label:
    text: str
    element: Element | None
    """None where it is bare text."""
    holder: Element | None
    """The label's later sibling that holds the value. None where the value is bare text."""
    sign: Sign

    @property
    def is_sure(self) -> bool:
        return self.sign < Sign.SET_OFF

    def features(self, field: str) -> Features:
        fits = names.relatedness(field, self.text)
        return Features(
            label=1,
            label_like_field=-fits,
            label_unmarked=self.sign > Sign.MARKED,
            label_doubtful=0 if fits else max(self.sign - Sign.FIRST_OF_TWO_CELLS, 0),
            label_is_bare_text=self.element is None,
        )


def is_wording(text: str) -> bool:
    """Whether a text could be a label: a few words, and no data."""
    letters = sum(map(str.isalpha, text))
    return (
        0 < len(text) <= 40 and len(text.split()) <= 5 and letters > 1 and not re.search(r"\d{3}|^\d|\s\d|:\s*\w", text)
    )


def label_of(location: Location, layout: Layout, row: Element | None = None) -> Label | None:
    """The text just before a location, if it reads as a label."""
    if location.element is None or location.kind == "attribute":
        return None
    if location.node is not None:
        before = _written_before(location.node, layout)
        return _as_label(before, None, layout) if isinstance(before, Element) else None
    holder = location.element
    for _ in range(_MAX_CLIMB):
        if holder == row or (above := parent(holder)) is None:
            return None
        if (before := _written_before(holder, layout)) is not None:
            return _as_label(before, holder, layout)
        holder = above
    return None


def _written_before(node: Node, layout: Layout) -> Element | Text | None:
    for before in node.previous_siblings:
        if isinstance(before, Element | Text):
            text = before.data if isinstance(before, Text) else layout.text(before)
            if text.strip(" \t\r\n\xa0:："):
                return before
    return None


def _as_label(node: Element | Text, holder: Element | None, layout: Layout) -> Label | None:
    text = collapse(node.data) if isinstance(node, Text) else layout.text(node)
    if isinstance(node, Element) and is_wording(counted := _COUNT.sub("", text)) and counted != text:
        return Label(counted, node, holder, max(_sign(node, has_colon=False), Sign.SET_OFF))  # it may be "May 12"
    if not is_wording(text):
        return None
    if isinstance(node, Text):
        is_lead_in = len(text.split()) < 3 and _written_before(node, layout) is None  # and not part of a sentence
        sign = Sign.SET_OFF if is_lead_in else Sign.LINK_OR_PROSE
        return Label(text, None, holder, Sign.MARKED if text.endswith(_COLONS) else sign)
    after = node.next_sibling
    has_colon = text.endswith(_COLONS) or (isinstance(after, Text) and after.data.lstrip().startswith(_COLONS))
    return Label(text, node, holder, _sign(node, has_colon))


def _sign(element: Element, has_colon: bool) -> Sign:
    parts = list(element.iter_elements(include_self=True))
    if has_colon or element.tag in ("th", "dt", "label"):
        return Sign.MARKED
    if any(part.tag in ("h1", "a") for part in parts):
        return Sign.LINK_OR_PROSE
    if any(_NAMED_LABEL.search(attribute(part, "class")) for part in parts):
        return Sign.MARKED if element.tag in ("td", "span", "div", "b", "strong") else Sign.SET_OFF
    if element.tag == "td" and len(cells := children(parent(element) or element)) == 2 and cells[0] == element:
        return Sign.FIRST_OF_TWO_CELLS
    is_set_off = any(part.tag in ("b", "strong", "h3", "h4", "h5", "h6") for part in parts)
    return Sign.SET_OFF if is_set_off else Sign.NONE


def _text_tests(text: str, raw: str, is_list: bool) -> Iterator[tuple[str, Features]]:
    stem = text.rstrip(":： ")
    # XPath collapses no other white space than ASCII's, and puts none between blocks.
    if " ".join(re.split(r"[ \t\r\n]+", raw)).strip(" ") == text:
        yield f"normalize-space()={literal(text)}", Features()
    else:
        yield f"contains(., {literal(stem if stem in raw else max(stem.split(), key=len))})", Features(label_in_part=1)
    if is_list and len(stem) > 4:  # "Author:" becomes "Authors:" where there are two
        yield f"starts-with(normalize-space(), {literal(re.sub('(?:ies|y|s)$', '', stem))})", Features(label_of_list=-1)


def paths_by_label(location: Location, label: Label, field: str) -> Iterator[Path]:
    """For a text node, the path ends at the node itself."""
    element = location.element
    features = label.features(field)
    assert element is not None
    if label.element is None:
        assert label.holder is not None
        start = f"//text()[contains(., {literal(label.text)})]/following-sibling::{tag_of(label.holder)}"
        yield Path("", f"{start}[1]" if label.holder == element else f"{start}[1]//{tag_of(element)}", features)
        if label.holder == element:
            yield Path("", start, features + Features(all_siblings=1))
        return
    is_link = location.kind == "element" and (element.tag == "a" or has(element, "a"))
    for test, extra in _text_tests(label.text, label.element.text, is_list=is_link):
        start = f"//{tag_of(label.element)}[{test}]"
        if label.holder is None:
            is_next = location.node is not None and location.node.previous_sibling == label.element
            written = "" if is_next else "[normalize-space()]"
            yield Path("", f"{start}/following-sibling::text(){written}[1]", features + extra)
            continue
        for step in across(label.element, label.holder, element, field):
            yield Path("", f"{start}/{step.xpath}", features + extra + step.features)
        if label.holder == element and tag_of(element) in ("a", "li", "span", "dd"):
            yield Path("", f"{start}/following-sibling::{tag_of(element)}", features + extra).with_features(
                all_siblings=1
            )
