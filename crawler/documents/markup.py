"""What an element gives: its visible text, its link or its HTML.

An element is an lxml element or, from the scanner, its source. Both go through the same code.
"""

import re
from collections.abc import Callable
from copy import deepcopy
from html import unescape
from typing import Any

from lxml import etree
from lxml.etree import _Element as Element

from crawler.documents.scanner import compile_css
from crawler.errors import PageError

MAX_NESTING = 2048
_BLOCKS = (
    "a(?:ddress|rticle|side)|b(?:r|lockquote|ody)|c(?:aption|enter)|d(?:iv|d|t|l|etails|ialog)|"
    "f(?:ieldset|igcaption|igure|ooter|orm)|h(?:[1-6r]|eader|group)|l(?:i|egend)|m(?:ain|enu)|nav|"
    "o(?:l|ption|ptgroup)|p(?:re)?|s(?:ection|ummary|elect)|t(?:[dhr]|able|body|head|foot|extarea|itle)|ul"
)
# Ignoring case only after a capital, and passing quickly over spans and edges that have a space, halves its time.
_BLOCK_NAME = rf"(?:{_BLOCKS}|[A-Z](?<=(?=(?i:{_BLOCKS})[\s/>]).)\w*)[\s/>]"
_BLOCK_EDGE = re.compile(rf"<(?!span|/span)(?<!\s<)(?=/{_BLOCK_NAME}|{_BLOCK_NAME})".encode())
_EVERY_BLOCK_EDGE = re.compile(rf"<(?=/?(?i:{_BLOCKS})[\s/>])".encode())
_NESTING_TAG = re.compile(rb"<(/?)(?!(?:br|hr|img|input|meta|link|p|li|d[dt]|t[dhr]|option)\b)([a-zA-Z]\w*)")
_SAMPLE, _SAMPLED_EVERY = 600, 24_000
_CODE = re.compile(r"<(?:script|style)[\s/>]", re.I)
_PLAIN_ELEMENT = re.compile(r"""<[a-zA-Z](?:[^<>"']++|"[^"<>]*+"|'[^'<>]*+')*+>([^<&\0]*+)(?:</\w+>)?""")
_TEMPLATE = re.compile(rb"<template[\s>].*?(?:</template>|\Z)", re.S)
_TEXT = compile_css(":not(script):not(style)::text")
PAGE_TEXT = (":not(script):not(style):not(title)::text", "css")
_PAGE_TEXT = compile_css(PAGE_TEXT[0])
_ALL_TEXT = compile_css("*::text")
_OWN_LINK = compile_css("*::attr(href)", "*::attr(src)")
_INNER_LINK = compile_css("a::attr(href)")
_START_TAG = re.compile(r"""<[^\s>]+(?:=\s*"[^"]*"|=\s*'[^']*'|[^>])*+>""")
_BLOCK_BREAK = "\u2029"


def collapse(text: str) -> str:
    return " ".join(text.split())


def parse_html(html: bytes) -> Element:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, collect_ids=False)
    return _whole(etree.fromstring(html.replace(b"\0", b"").strip() or b"<html/>", parser), parser)


def may_nest_too_deep(html: bytes) -> bool:
    """Judged from the tags in a small sample of a large page."""
    unclosed: dict[bytes, int] = {}
    for start in range(0, len(html) if len(html) > 2 * _SAMPLED_EVERY else 0, _SAMPLED_EVERY):
        for slash, name in _NESTING_TAG.findall(html, start, start + _SAMPLE):
            unclosed[name] = max(0, unclosed.get(name, 0) + (-1 if slash else 1))
        if sum(unclosed.values()) * _SAMPLED_EVERY // _SAMPLE > 2 * MAX_NESTING:
            return True
    return False


def parse_xml(xml: bytes) -> Element:
    """The tree without namespaces, so that `dc:creator` is `creator`."""
    parser = etree.XMLParser(encoding="utf-8", recover=True, resolve_entities="internal", huge_tree=True)
    try:
        root = _whole(etree.fromstring(_escape_stray_ampersands(xml.lstrip()), parser), parser)
    except etree.XMLSyntaxError as error:
        raise PageError(f"the XML cannot be read: {error}") from None
    for element in root.iter(etree.Element):
        element.tag = _local_name(element.tag)
        for name in element.keys():  # noqa: SIM118 - an element is no dict
            if "}" in name:
                element.set(_local_name(name), element.attrib.pop(name))
    etree.cleanup_namespaces(root)
    return root


def _local_name(name: str) -> str:
    return name.rpartition("}")[2].rpartition(":")[2]


def _escape_stray_ampersands(xml: bytes) -> bytes:
    """libxml2 recovers from `?a=1&b=2` and `&nbsp;` by dropping text, and feeds are full of both."""

    def mend(match: re.Match[bytes]) -> bytes:
        if match[0].startswith(b"<") or (match[1] and b"<!ENTITY " + match[1][:-1] in prolog):
            return match[0]
        text = unescape(match[0].decode()) if match[1] else "&"
        return b"".join(b"&#%d;" % ord(character) for character in text)

    prolog = xml[:8192]
    stray = rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!#\d+;|#x[0-9a-fA-F]+;|(?:amp|lt|gt|quot|apos);)(\w+;)?"
    return re.sub(stray, mend, xml, flags=re.S) if b"&" in xml else xml


def _whole(root: Element | None, parser: Any) -> Element:
    for error in parser.error_log:
        if error.type_name == "ERR_RESOURCE_LIMIT":
            cause = f"elements are nested more than {MAX_NESTING} deep" if "depth" in error.message else error.message
            raise PageError(f"past the parser's limit: {cause}")
    return etree.Element("html") if root is None else root


def source_of(element: Element | str, xml: bool = False) -> str:
    if isinstance(element, str):
        return element
    source: str = etree.tostring(element, encoding="unicode", method="xml" if xml else "html", with_tail=False)
    return source


def text_of(element: Element | str, xml: bool = False) -> str:
    """Visible text with white space collapsed. A script or style gives its code as it is."""
    if isinstance(element, str):
        if _CODE.match(element):
            return "".join(_ALL_TEXT.extract(element)[0]).strip()
        if plain := _PLAIN_ELEMENT.fullmatch(element):
            return " ".join(plain[1].split())
    elif not len(element):
        text = element.text or ""
        return text.strip() if element.tag in ("script", "style") else " ".join(text.split())
    elif xml and not "".join(element.xpath("text()")).strip():  # a record, whose parts are no words of one text
        return collapse(" ".join(text_of(child, xml) for child in element.iterchildren(etree.Element)))
    html = with_edges(_without_templates(source_of(element, xml).encode()))
    return collapse("".join(_TEXT.extract(html, "utf-8")[0]))


def with_edges(html: bytes) -> bytes:
    """The scanner gives text nodes but not what lies between them, so block edges get white space in the source."""
    return _BLOCK_EDGE.sub(b"\f<", html)


def without_edges(value: str) -> str:
    """For an attribute or script of `with_edges`, in which what looked like an edge was none."""
    return value.replace("\f<", "<")


def _without_templates(html: bytes) -> bytes:
    return _TEMPLATE.sub(b"", html) if b"<template" in html else html


def page_blocks(html: bytes) -> list[str]:
    """The visible text of a page, block by block."""
    html = _EVERY_BLOCK_EDGE.sub(f"{_BLOCK_BREAK}<".encode(), _without_templates(html))
    blocks = "".join(_PAGE_TEXT.extract(html, "utf-8")[0]).split(_BLOCK_BREAK)
    return [text for block in blocks if (text := collapse(block))]


def own_link(element: Element | str) -> str | None:
    """The element's href, else its src."""
    if not isinstance(element, str):
        link: str | None = element.get("href", element.get("src"))
        return link
    start_tag = _START_TAG.match(element)
    hrefs, sources = _OWN_LINK.extract(start_tag[0]) if start_tag else ([], [])
    return next(iter(hrefs + sources), None)


def inner_link(element: Element | str) -> str | None:
    return next(iter(_INNER_LINK.extract(source_of(element))[0]), None)


def without(element: Element, unwanted: Callable[[Element], list[Any]]) -> Element:
    """A copy of the element without the unwanted elements."""
    element = deepcopy(element)
    for found in unwanted(element):
        if isinstance(found, Element) and (parent := found.getparent()) is not None:
            gap = " " if re.fullmatch(_BLOCKS, str(found.tag)) else ""
            before = found.getprevious()
            if before is None:
                parent.text = (parent.text or "") + gap + (found.tail or "")
            else:
                before.tail = (before.tail or "") + gap + (found.tail or "")
            parent.remove(found)
    return element
