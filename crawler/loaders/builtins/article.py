"""The builtin `main_text`: a page's article, without what surrounds it.

Resiliparse extracts the text. It keeps too much of a whole page, so it is given only the element in which most prose
stands close together, less the parts that are named or built as asides.
"""

import re
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache

from resiliparse.extract.html2text import extract_plain_text
from turbohtml import Text

from crawler.documents import markup
from crawler.documents.markup import Element
from crawler.documents.page import Page

_NEVER_TEXT = f"{markup.UNSEEN},head,noscript,svg,object,canvas,button,select,textarea,label,figcaption"
_INLINE = frozenset((
    "a", "abbr", "b", "bdi", "big", "br", "cite", "code", "del", "em", "font", "i", "img", "ins", "kbd", "mark", "q",
    "s", "samp", "small", "span", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr",
))  # fmt: skip
_ASIDE_TAGS = frozenset(("aside", "nav", "footer", "header", "dialog"))
_ASIDE_ROLES = frozenset(("navigation", "dialog", "complementary", "contentinfo", "banner", "search"))
_ASIDE_NAME = re.compile(
    r"(?<![a-z])(?:comment(?!ary)|disqus|sidebar|footer|related|recommend|share|sharing|social|newsletter|subscri|"
    r"signup|promo|sponsor|advert|banner|breadcrumb|cookie|consent|popup|modal|caption|credit|byline|author|menu|"
    r"pagination|trending|popular|teaser|read-?more|gallery|disclaimer|copyright|sr-only|screen-reader|timestamp|"
    r"(?:ads?|bio|tags|meta|nav|date)(?![a-z]))"
)
_NOT_A_NAME = re.compile(r"(?<!\S)(?:tag|category|has|with|no|is)-\S+|\S*embed\S*")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_HIDDEN = re.compile(r"display:\s*none|visibility:\s*hidden")
_LANDMARKS = "h1, main, [itemprop=articleBody]"
_MAY_BE_LINKS = _INLINE | {"td", "th", "tr", "pre", "dt"}
_PROSE_BYTES = 60
_DECAY = 0.6
_ASIDE_WEIGHT = 0.25
_WORTH_WIDENING = 1.25
_CLUTTER_WEIGHT = 0.75
_FAR_MORE = 3


@dataclass(slots=True)
class _Measure:
    """An element's text in UTF-8 bytes, which weighs scripts more evenly than characters do."""

    is_aside: bool
    text: int = 0
    linked: int = 0
    loose: int = 0
    """Unlinked text that is in no inner block."""
    prose: int = 0
    """Text in long blocks, asides apart."""
    own: int = 0
    """The prose that is in no inner block."""
    closeness: float = 0.0
    """Prose that counts for less the deeper it lies."""


def main_text(page: Page) -> str | None:
    if page.is_xml or page.is_data:
        return None
    root = deepcopy(page.tree).remove(_NEVER_TEXT)
    root.normalize()
    measures = _measure(root)
    article = _find_article(root, measures)
    _prune(article, measures)
    text = extract_plain_text(article.html, alt_texts=False, list_bullets=False)
    return text.strip() or None


def _size(text: str | None) -> int:
    return len(" ".join(text.split()).encode()) if text and not text.isspace() else 0


def _measure(root: Element) -> dict[Element, _Measure]:
    measures: dict[Element, _Measure] = {}
    for element in reversed(list(root.iter_elements(include_self=True))):
        measure = measures[element] = _Measure(_is_aside(element))
        for child in element:
            if isinstance(child, Text):
                size = _size(child.data)
                measure.text += size
                measure.loose += size
            elif isinstance(child, Element) and not (inner := measures[child]).is_aside:
                measure.text += inner.text
                measure.linked += inner.linked
                measure.loose += inner.loose
                measure.prose += inner.prose
                measure.closeness += inner.closeness * _DECAY + inner.own * (1 - _DECAY)
        tag = element.tag
        if tag == "a" and element.attr("href") is not None:
            measure.linked = measure.text
            measure.loose = 0
            measure.prose = 0
            measure.closeness = 0
        elif tag not in _INLINE:
            if measure.loose >= _PROSE_BYTES:
                measure.own = measure.loose
                measure.prose += measure.loose
                measure.closeness += measure.loose
            measure.loose = 0
    return measures


def _is_aside(element: Element) -> bool:
    if element.tag in _ASIDE_TAGS:
        return True
    if not element.attrs:
        return False
    for names in (element.attr("class"), element.attr("id")):
        if names and _names_an_aside(names) and not _is_in_a_sentence(element, names):
            return True
    style = element.attr("style")
    return (
        element.attr("hidden") is not None
        or element.attr("role") in _ASIDE_ROLES
        or bool(style and _HIDDEN.search(style))
    )


def _is_in_a_sentence(element: Element, names: str) -> bool:
    """A date or an author in running text, and a comment in code, belong to it."""
    if element.tag not in _INLINE or "sr-only" in names or "screen-reader" in names:
        return False
    parent = markup.parent(element) or element
    beside = sum(_size(node.data) for node in (parent[0], element.next_sibling) if isinstance(node, Text))
    return parent.tag in ("pre", "code") or beside > _PROSE_BYTES / 3


@lru_cache(maxsize=4096)
def _names_an_aside(names: str) -> bool:
    return bool(_ASIDE_NAME.search(_WORD_START.sub("-", _NOT_A_NAME.sub("", names)).lower()))


def _find_article(root: Element, measures: dict[Element, _Measure]) -> Element:
    # A name such as "content-with-sidebar" may wrap the article itself, so what is in an aside only counts for less.
    wrappers = {outer for landmark in root.select(_LANDMARKS) for outer in (landmark, *landmark.ancestors)}
    weights: dict[object, float] = {None: 1.0}
    elements = list(reversed(measures))
    for element in elements:
        is_aside = measures[element].is_aside and (element not in wrappers or element.tag in _ASIDE_TAGS)
        weights[element] = weights[element.parent] * (_ASIDE_WEIGHT if is_aside else 1)
    best = max(elements, key=lambda element: measures[element].closeness * weights[element])
    # An article may be split into sections, or by advertisements.
    for outer in list(markup.ancestors(best)):
        inner = measures[best]
        wider = measures[outer]
        gained = wider.prose - inner.prose
        # Short lines may be headings or code; links are more surely clutter, and count twice.
        clutter = wider.text - inner.text - gained + wider.linked - inner.linked
        if wider.prose > inner.prose * _WORTH_WIDENING and gained > clutter * _CLUTTER_WEIGHT:
            best = outer
        elif wider.prose > inner.prose * _FAR_MORE and (outer.tag == "main" or outer.attr("role") == "main"):
            return outer  # reference pages scatter their prose among signatures
    return best


def _prune(article: Element, measures: dict[Element, _Measure]) -> None:
    for element in list(article.iter_elements()):
        measure = measures[element]
        is_links = element.tag not in _MAY_BE_LINKS and not measure.prose and measure.linked > 0.7 * measure.text
        if measure.is_aside or is_links or (element.tag == "h1" and measures[article].prose):
            element.replace_with(Element("span" if element.tag in _INLINE else "div"))
