"""Labels such as "Price:" before a value, and XPaths that go by them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from lxml import etree

from crawler.authoring import names
from crawler.authoring.paths import Path, literal, onward, tag_of
from crawler.authoring.spots import Spot, Survey
from crawler.documents.markup import Element, collapse

SURE = 1.2
"""The most that a label costs whose form leaves no doubt that it is one."""
_MAX_CLIMB = 5
_NAMED_LABEL = re.compile(r"label|lbl|key|head|caption|term", re.I)


@dataclass(frozen=True)
class Label:
    text: str
    element: Element | None
    """None where it is bare text."""
    holder: Element | None
    """The label's later sibling that holds the value. None where the value is bare text."""
    doubt: float

    def cost(self, field: str) -> float:
        fits = names.affinity(field, self.text)
        return min(self.doubt, 2.5 if fits else 9) - fits


def is_wording(text: str) -> bool:
    """Whether a text could be a label: a few words, and no data."""
    letters = sum(map(str.isalpha, text))
    return (
        0 < len(text) <= 40 and len(text.split()) <= 5 and letters > 1 and not re.search(r"\d{3}|^\d|\s\d|:\s*\w", text)
    )


def label_of(spot: Spot, known: Survey, row: Element | None = None) -> Label | None:
    """The text just before a spot, if it reads as a label."""
    if spot.element is None or spot.kind == "attribute":
        return None
    if spot.kind == "text":
        return None if spot.after is None else _before(spot.element, spot.after, None, known)
    holder = spot.element
    for _ in range(_MAX_CLIMB):
        if holder is row or (parent := holder.getparent()) is None:
            return None
        before = holder.getprevious()
        if _has_text_up_to(parent, before, known):
            return _before(parent, before, holder, known)
        holder = parent
    return None


def _has_text_up_to(parent: Element, last: Element | None, known: Survey) -> bool:
    earlier = () if last is None else (last, *last.itersiblings(preceding=True))
    return _is_written(parent.text) or any(
        _is_written(part.tail) or _is_written(_text(part, known)) for part in earlier
    )


def _is_written(text: str | None) -> bool:
    return bool(text and text.strip(" \t\r\n\xa0:："))


def _text(node: Element, known: Survey) -> str:
    return known.text(node) if isinstance(node.tag, str) else ""


def _before(parent: Element, last: Element | None, holder: Element | None, known: Survey) -> Label | None:
    """Looks back from `last`, a child of `parent`; its tail counts unless that is the value itself."""
    for node in () if last is None else (last, *last.itersiblings(preceding=True)):
        if _is_written(node.tail) and not (holder is None and node is last):
            return _bare(node.tail, holder)
        if _is_written(text := _text(node, known)):
            has_colon = text.endswith((":", "：")) or (node.tail or "").lstrip().startswith((":", "："))
            return Label(text, node, holder, _doubt(node, has_colon)) if is_wording(text) else None
    return _bare(parent.text or "", holder)


def _bare(text: str, holder: Element | None) -> Label | None:
    text = collapse(text)
    if holder is None or not is_wording(text):
        return None
    return Label(text, None, holder, SURE if text.endswith((":", "：")) else 3.6)


def _doubt(element: Element, has_colon: bool) -> float:
    parts = list(element.iter(etree.Element))
    if has_colon or element.tag in ("th", "dt", "label"):
        return 1
    if any(_NAMED_LABEL.search(part.get("class", "")) and "header" not in part.get("class", "") for part in parts):
        return SURE if element.tag in ("td", "span", "div", "b", "strong") else 3
    if any(part.tag in ("h1", "a") for part in parts):
        return 7
    if element.tag == "td" and element.getprevious() is None and len(element.getparent()) == 2:
        return 1.8
    is_set_off = any(part.tag in ("b", "strong", "h3", "h4", "h5", "h6") for part in parts)
    return 2.8 if is_set_off else 4.5


def _is_link(element: Element) -> bool:
    return element.tag == "a" or element.find(".//a") is not None


def _text_tests(text: str, raw: str, is_list: bool) -> Iterator[tuple[str, float]]:
    stem = text.rstrip(":： ")
    # XPath collapses no other white space than ASCII's, and puts none between blocks.
    if " ".join(re.split(r"[ \t\r\n]+", raw)).strip(" ") == text:
        yield f"normalize-space()={literal(text)}", 0
    else:
        yield f"contains(., {literal(stem if stem in raw else max(stem.split(), key=len))})", 0.5
    if is_list and len(stem) > 4:  # "Author:" becomes "Authors:" where there are two
        yield f"starts-with(normalize-space(), {literal(stem.removesuffix('s'))})", -0.25


def paths_by_label(spot: Spot, label: Label, field: str) -> Iterator[Path]:
    """For a text node, the path ends at the node itself."""
    element, cost = spot.element, label.cost(field)
    if label.element is None:
        assert label.holder is not None
        start = f"//text()[contains(., {literal(label.text)})]/following-sibling::{tag_of(label.holder)}[1]"
        yield Path(None, start if label.holder is element else f"{start}//{tag_of(element)}", cost + 0.6)
        return
    for test, extra in _text_tests(
        label.text, "".join(label.element.itertext()), is_list=spot.kind == "element" and _is_link(element)
    ):
        start = f"//{tag_of(label.element)}[{test}]"
        if label.holder is None:
            own = "[1]" if spot.after is label.element else "[normalize-space()][1]"
            yield Path(None, f"{start}/following-sibling::text(){own}", cost + extra)
            continue
        for step in onward(label.element, label.holder, element, field):
            yield Path(None, f"{start}/{step.xpath}", cost + extra + step.cost)
        if label.holder is element and tag_of(element) in ("a", "li", "span", "dd"):
            yield Path(None, f"{start}/following-sibling::{tag_of(element)}", cost + extra + 1)
