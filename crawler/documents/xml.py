"""XML as feeds write it, in the same kind of tree as HTML. Names have no prefixes: `dc:creator` is `creator`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import turbohtml
from turbohtml import Document, Element

from crawler import urls
from crawler.errors import PageError

FEED_ROOTS = ("rss", "feed", "rdf:rdf", "urlset", "sitemapindex")
_PREFIX = "_prefix"
_BASE = "_base"
"""Attributes that keep what the names lose."""
_HEAD_BYTES = 8192
_PROLOG = rb"(?:[^<]{0,200}+(?:<\?.*?\?>|<!--.*?-->|<!(?:[^>\[]|\[.*?\])*+>)){0,20}+\s*+"
_START_TAG = rb"<(?P<name>[\w:.\x80-\xff-]+)(?P<rest>[^>]*+>)?"
_ROOT = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?=(?P<declared><\?xml\s)?)" + _PROLOG + _START_TAG, re.S)
_PREFIXED_NAME = re.compile(
    r""""[^"]*"|'[^']*'|(@|attribute::)?(?<![\w.$-])([^\W\d][\w.-]*+):(?!:)([\w.-]++|\*)(?!\s*\()"""
)


class XmlDocument(NamedTuple):
    tree: Document
    is_cut: bool


class Root(NamedTuple):
    """The first element of a body."""

    name: str
    start: int
    is_declared: bool
    """Whether `<?xml` stands before it."""
    is_empty: bool


def find_root(body: bytes) -> Root | None:
    """A server's warnings above a feed are passed over."""
    found = _ROOT.match(body, 0, _HEAD_BYTES)
    is_settled = found and (found["declared"] or found["name"].lower() in (b"html", b"head", b"body"))
    if not is_settled and (start := body.find(b"<?xml", 0, _HEAD_BYTES)) >= 0:
        later = _ROOT.match(body, start, start + _HEAD_BYTES)
        if later and later["name"].decode(errors="replace").lower() in FEED_ROOTS:
            found = later
    if not found:
        return None
    is_empty = (found["rest"] or b"").endswith(b"/>")
    return Root(found["name"].decode(errors="replace"), found.start(), bool(found["declared"]), is_empty)


def is_cut(body: bytes) -> bool:
    """Whether the document stops before its root element ends."""
    if (root := find_root(body)) is None:
        return body.lstrip().startswith(b"<?xml") and len(body) < _HEAD_BYTES
    name = re.escape(root.name.encode())
    if root.is_empty or re.search(rb"</%s\s*>\s*\Z" % name, body[-512:], re.I):
        return False
    return len(re.findall(rb"</%s\s*>" % name, body)) < len(
        re.findall(rb"<%s(?:\s[^<>]*+)?(?<!/)(?:>|\Z)" % name, body)
    )


def parse(source: str) -> XmlDocument:
    """A fault costs no more than the text that holds it."""
    from crawler.documents.xml_repair import cdata_as_text, repaired

    body = source.encode(errors="replace")
    root = find_root(body)
    source = cdata_as_text(body[root.start if root else 0 :].decode().lstrip("\ufeff \t\r\n"))
    try:
        tree = turbohtml.parse_xml(source)
    except turbohtml.HTMLParseError:
        try:
            tree = turbohtml.parse_xml(repaired(source))
        except turbohtml.HTMLParseError as error:
            raise PageError(f"the XML cannot be read: {error}") from None
    if "xmlns" in source or re.search(r"[<\s]\w+:\w", source):
        _strip_prefixes(tree)
    return XmlDocument(tree, is_cut(body))


def _strip_prefixes(tree: Document) -> None:
    extensions = []
    for element in list(tree.iter_elements()):
        attributes = element.attrs
        for name in [name for name in attributes if ":" in name or name == "xmlns"] if attributes else ():
            value = attributes.pop(name)
            if not name.startswith("xmlns"):
                attributes.setdefault(name.rpartition(":")[2], value)
                if name == "xml:base":
                    attributes[_BASE] = value
        prefix, _, local = element.tag.rpartition(":")
        if prefix:
            element.tag = local
            attributes[_PREFIX] = prefix
            extensions.append(element)
    for entry in dict.fromkeys(element.parent for element in extensions):
        if isinstance(entry, Element) and _PREFIX not in entry.attrs:
            _put_own_tags_first(entry)


def _put_own_tags_first(entry: Element) -> None:
    """A field takes its first match, which must be the entry's `title` and not its `itunes:title`."""
    children = [child for child in entry.children if isinstance(child, Element)]
    last_own = {child.tag: index for index, child in enumerate(children) if _PREFIX not in child.attrs}
    for index, child in enumerate(children):
        if _PREFIX in child.attrs and any(last_own.get(name, 0) > index for name in _tags_in(child)):
            entry.append(child.extract())


def _tags_in(element: Element) -> Iterator[str]:
    return (inner.tag for inner in element.iter_elements(include_self=True))


@lru_cache(maxsize=1024)
def with_prefixes(xpath: str) -> str:
    """The expression for a tree of `parse`, in which `itunes:title` still means that extension's title alone."""

    def rewritten(found: re.Match[str]) -> str:
        attribute_axis, prefix, local = found.groups()
        if prefix is None:
            return found[0]
        return f"{attribute_axis}{local}" if attribute_axis else f"{local}[@{_PREFIX}='{prefix}']"

    return _PREFIXED_NAME.sub(rewritten, xpath)


def source_of(element: Element) -> str:
    return re.sub(f' (?:{_PREFIX}|{_BASE})="[^"<>]*"(?=[^<>]*>)', "", element.html)


def base_of(element: Element, page_url: str) -> str:
    """What a URL in this element is relative to, by the `xml:base` of it and its ancestors."""
    for outer in reversed([element, *element.ancestors]):
        if isinstance(outer, Element) and (base := outer.attr(_BASE)):
            page_url = urls.resolve(page_url, base) or page_url
    return page_url
