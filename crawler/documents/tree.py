"""HTML becomes the tree that a browser builds."""

import re
from typing import NamedTuple

import turbohtml
from turbohtml import Element, Text

from crawler.errors import PageError

MAX_NESTING = 512
"""Past this the parser, like Chromium's, lays elements side by side, and they lose their text."""
_DEEP, _TOO_DEEP = ("* > " * depth + ":empty" for depth in (40, MAX_NESTING - 1))
_WHOLE_PAGE = re.compile(r"<(?:!doctype|html|head|body)[\s>]", re.I)
_TABLE_PART = re.compile(r"<!--.*?(?:-->|\Z)|<script.*?(?:</script|\Z)|<(table|tbody|thead|tr|td|th)[\s>]", re.I | re.S)
_SELF_CLOSED = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:]]>|\Z)"
    r"""|<(?!(?:area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr)[\s/])([a-z][\w:-]*+)"""
    r"""(?:[^<>"'/]++|"[^<"]*+"|'[^<']*+')*+/>""",
    re.S,
)
_OFTEN_UNCLOSED = re.compile(r"<(font|b|i|u|small|big|center)[\s>]", re.I)
_MASKED_LINK = "/cdn-cgi/l/email-protection"
_MASKED = f'[data-cfemail], a[href*="{_MASKED_LINK}#"]'
_DEEP_OR_MASKED = f"{_DEEP}, {_MASKED}"
"""One walk of the tree rules out both."""
_DRAWN = "drawn--"
"""Before the name of an element that a script put where markup cannot, and then an attribute of the root too.

See `browser/page.js`.
"""
_RARE = ("noscript", "template", "base", "meta", "frame", "iframe")


class Tree(NamedTuple):
    root: Element
    rare: list[Element]
    """Its elements of the `_RARE` tags. One pass finds them all, where a selector for each would walk the page."""


def parse_html(source: str) -> Element:
    """The root element."""
    return parse_tree(source).root


def parse_tree(source: str) -> Tree:
    """What a browser's scripts would put right at once is put right here."""
    root = _root_of(_with_table(source))
    is_odd = root.select_one(_DEEP_OR_MASKED) is not None
    if is_odd and _is_too_deep(root):  # old pages open a font on every line, and close none
        root = _root_of(_OFTEN_UNCLOSED.sub(r"</\1>\g<0>", _with_table(source)))
        if _is_too_deep(root):
            raise PageError(f"elements are nested more than {MAX_NESTING} deep")
    if root.attr(_DRAWN) is not None:
        _restore_drawn(root)
    rare = list(root.iter_elements(_RARE))
    is_changed = False
    for element in rare:
        if element.tag == "noscript":
            _read_as_markup(element)
            is_changed = True
        elif element.tag == "template" and element.attr("shadowrootmode") and len(element):
            element.replace_with(*element[0].children)
            is_changed = True
    if (is_odd or is_changed) and root.select_one(_MASKED):
        _unmask_addresses(root)
        is_changed = True
    return Tree(root, list(root.iter_elements(_RARE)) if is_changed else rare)


def with_end_tags(xhtml: str) -> str:
    """In HTML `<script/>` and `<div/>` stay open, and would take in the rest of the page."""
    return _SELF_CLOSED.sub(lambda tag: f"{tag[0][:-2]}></{tag[1]}>" if tag[1] else tag[0], xhtml)


def _root_of(source: str) -> Element:
    return turbohtml.parse(source, scripting=True, allow_declarative_shadow_roots=False).root or Element("html")


def _is_too_deep(root: Element) -> bool:
    """The short selector comes first, since the long one takes a third of a page's parse to compile."""
    return bool(root.select_one(_DEEP) and root.select_one(_TOO_DEEP))


def _with_table(source: str) -> str:
    """Rows that a server sends for a script to insert have no table, without which the parser drops their tags."""
    if _WHOLE_PAGE.search(source, 0, 2048):
        return source
    part = next((found for found in _TABLE_PART.finditer(source) if found[1]), None)
    if part is None or part[1].lower() == "table":
        return source
    return f"{source[: part.start()]}<table>{source[part.start() :]}"


def _restore_drawn(root: Element) -> None:
    del root.attrs[_DRAWN]
    for element in list(root.iter_elements()):
        if element.tag.startswith(_DRAWN):
            element.tag = element.tag.removeprefix(_DRAWN)


def _read_as_markup(noscript: Element) -> None:
    """It is parsed apart, since a tracking image in it would otherwise end the page's head."""
    content = turbohtml.parse_fragment(noscript.text)
    noscript.clear()
    noscript.extend(list(content.children))


def _unmask_addresses(root: Element) -> None:
    """Cloudflare hides whatever looks like an e-mail address, for its script to restore."""
    for link in root.select(f'a[href*="{_MASKED_LINK}#"]'):
        if address := _unmasked((link.attr("href") or "").partition("#")[2]):
            link.attrs["href"] = f"mailto:{address}"
    for mask in root.select("[data-cfemail]"):
        if (text := _unmasked(mask.attr("data-cfemail") or "")) and isinstance(parent := mask.parent, Element):
            mask.replace_with(Text(text))
            parent.normalize()


def _unmasked(code: str) -> str | None:
    try:
        key, *masked = bytes.fromhex(code)
        return turbohtml.unescape(bytes(byte ^ key for byte in masked).decode())
    except ValueError:
        return None
