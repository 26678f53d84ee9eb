"""Writes a page's tree anew, with only what is known to be inert.

Behind that stand the frame's sandbox, which runs no script, and its content security policy, which allows no request.
"""

import json
import re
from html import escape

from starlette.responses import HTMLResponse
from turbohtml import Element, Namespace, Text

from crawler.console.sandbox.styles import Assets
from crawler.documents.images import image_url
from crawler.documents.page import Page

NUMBER = "data-sitewright"
"""The attribute that holds an element's place in `elements_of`."""
_POLICY = (
    "sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
)
_LEFT_OUT = frozenset(
    """script iframe frame frameset fencedframe portal object embed applet param meta base title template noembed
    noframes source track animate animatemotion animatetransform set foreignobject annotation-xml""".split()  # noqa: SIM905
)
_AS_PRE = ("xmp", "plaintext", "listing")
_VOID = frozenset({"area", "br", "col", "hr", "img", "input", "wbr"})
_ATTRIBUTES = frozenset(
    """class id lang dir title role hidden alt width height align valign colspan rowspan span border cellpadding
    cellspacing bgcolor color face size nowrap type name value placeholder checked selected disabled open start reversed
    datetime itemprop rel""".split()  # noqa: SIM905
)
_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9-]*")
_MOST_SOURCE_SHOWN = 500_000
FOR_POINTING = """<style>
[data-sitewright] { cursor: crosshair !important; }
[data-sitewright]:hover:not(html, body, :has([data-sitewright]:hover)), [data-sitewright]:focus-visible {
  outline: 2px dashed #3b74e0 !important; outline-offset: 1px !important; }
[data-picked] { outline: 2px solid #3b74e0 !important; outline-offset: 1px !important;
  background-color: rgb(59 116 224 / 18%) !important; }
</style>"""


def framed(document: str) -> HTMLResponse:
    return HTMLResponse(document.encode(errors="replace"), headers={"Content-Security-Policy": _POLICY})


def elements_of(page: Page) -> list[Element]:
    return list(page.tree.iter_elements())


def has_looks(page: Page) -> bool:
    return not (page.is_data or page.is_xml or page.format.is_binary)


def inert_document(page: Page, assets: Assets, *, is_for_pointing: bool = False) -> str:
    if not has_looks(page):
        source = json.dumps(page.data, indent=2, ensure_ascii=False, default=str) if page.is_data else page.source
        return f'<!doctype html><pre style="white-space: pre-wrap">{escape(source[:_MOST_SOURCE_SHOWN])}</pre>'
    assets.inlined_bytes = 0
    writer = _Writer(page, assets, is_for_pointing)
    writer.write(page.tree)
    doctype = "<!doctype html>" if b"<!doctype" in page.body[:2048].lower() else ""
    return doctype + "".join(writer.parts) + FOR_POINTING * is_for_pointing


class _Writer:
    def __init__(self, page: Page, assets: Assets, is_for_pointing: bool) -> None:
        self._base = page.base_url
        self._assets = assets
        self._numbers = {element: at for at, element in enumerate(elements_of(page))} if is_for_pointing else {}
        self.parts: list[str] = []

    def write(self, element: Element) -> None:
        tag = element.tag.lower()
        if tag in ("style", "link"):
            return self._write_styles(element)
        if tag in _LEFT_OUT:
            return None
        tag = "pre" if tag in _AS_PRE else element.tag if _NAME.fullmatch(tag) else "span"
        attributes = "".join(f' {name}="{escape(value)}"' for name, value in self._attributes(element).items())
        self.parts.append(f"<{tag}{attributes}>")
        for child in element:
            if isinstance(child, Element):
                self.write(child)
            elif isinstance(child, Text):
                self.parts.append(escape(child.data, quote=False))
        return self.parts.append("" if tag in _VOID else f"</{tag}>")

    def _write_styles(self, element: Element) -> None:
        kinds = (element.attr("rel") or "").lower().split()
        media = element.attr("media") or "all"
        if element.tag == "style":
            css = self._assets.css(element.text, self._base)
        elif "alternate" not in kinds and ("stylesheet" in kinds or element.attr("as") == "style"):
            media = "all" if element.attr("onload") else media  # a script would have switched it on
            css = "" if media == "print" else self._assets.sheet(element.attr("href") or "", self._base)
        else:
            return
        css = re.sub(r"<(?=[a-zA-Z/!?])", r"\\3c ", css)
        self.parts.append(f'<style media="{escape(media)}">{css}</style>')

    def _attributes(self, element: Element) -> dict[str, str]:
        kept = {}
        is_drawing = element.namespace == Namespace.SVG
        for name in element.attrs:
            value = element.attr(name) or ""
            if is_drawing and name in ("href", "xlink:href"):
                kept["href"] = value if value.startswith("#") else ""
                kept["href"] = self._assets.data_url(value, self._base) if element.tag == "image" else kept["href"]
            elif not _NAME.fullmatch(name) or name.lower().startswith(("on", NUMBER, "data-picked")):
                continue
            elif name == "style" or (is_drawing and name not in ("src", "ping", "target", "background")):
                kept[name] = self._assets.css(value, self._base)
            elif name in _ATTRIBUTES or name.startswith(("data-", "aria-")):
                kept[name] = value
        if element.tag == "img" and (picture := self._assets.data_url(image_url(element) or "", self._base)):
            kept["src"] = picture
        if element.tag == "a" and element.attr("href") is not None:
            kept["href"] = "#"  # so that it looks like a link
        if (number := self._numbers.get(element)) is not None:
            kept[NUMBER] = str(number)
            if element.tag == "img" or any(isinstance(child, Text) and child.data.strip() for child in element):
                kept["tabindex"] = "0"
        return kept
