"""One fetched page, with each view of it made at most once and only when asked for."""

import re
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

from frostwork.encoding import decode

from crawler import urls
from crawler.documents import markup
from crawler.documents.encoding import choose_encoding, query_codec
from crawler.documents.json_text import parse_json
from crawler.documents.scanner import Found, Group, Query, Scanner

_ROOT = re.compile(rb"\s*+(<\?xml\s)?(?:[^<]{0,200}+(?:<\?.*?\?>|<!--.*?-->|<![^>]*+>)){0,20}+\s*+<([\w:.-]+)", re.S)
_XML_ROOTS = (b"rss", b"feed", b"urlset", b"sitemapindex", b"rdf:rdf")
_HTML_ROOTS = (b"html", b"head", b"body", b"div", b"p", b"table", b"ul", b"meta", b"h1", b"script")
_META: Group = (
    ("meta", "css"),
    tuple((f"meta::attr({name})", "css") for name in ("content", "name", "property", "http-equiv", "itemprop")),
)


class Headers(Protocol):
    def get(self, name: str, /) -> Any: ...


class Page:
    def __init__(
        self,
        url: str,
        body: bytes,
        headers: Headers | None = None,
        *,
        status: int = 200,
        encoding: str | None = None,
        depth: int = 0,
    ) -> None:
        """`headers` is Scrapy's, or a dict with lower-case names. Without `encoding`, it is chosen here."""
        self.url, self.status, self.depth = url, status, depth
        self.fetched_at = time.time()
        self._headers: Headers = {} if headers is None else headers
        self.encoding = encoding or choose_encoding(body, self.header("content-type") or "", url)
        if self.encoding != "utf-8":
            body = decode(body, self.encoding).encode()
        self.body = body.removeprefix(b"\xef\xbb\xbf")
        """Always UTF-8."""
        self.query_encoding = query_codec(self.encoding)
        self.scanner: Scanner | None = None
        """A page type sets its own, so that all its selectors run in one pass."""
        self._found: Found = {}
        self._found_with_text: Found = {}
        self._derived: dict[Callable[[Page], Any], Any] = {}

    def header(self, name: str) -> str | None:
        value: str | bytes | None = self._headers.get(name.lower())
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    def derive(self, view: "Callable[[Page], Any]") -> Any:
        """`view(page)`, computed once for this page."""
        if view not in self._derived:
            self._derived[view] = view(self)
        return self._derived[view]

    def scan(self, wanted: Query | Group) -> list[Any]:
        found = self._found.get(wanted)
        if found is None:
            self.scanner = self.scanner or Scanner()
            self._found.update(self.scanner.scan(self.html, wanted))
            found = self._found[wanted]
        return found

    def values(self, css: str) -> list[str]:
        """The matches of a selector that frostwork supports, such as `link[rel~=next]::attr(href)`."""
        found: list[str] = self._scan_beside_text((css, "css"))
        return [markup.without_edges(value) for value in found] if "\f" in "".join(found) else found

    def _scan_beside_text(self, wanted: Query | Group) -> list[Any]:
        """The text needs a pass over a changed source. Selectors for plain values can share it, and save their own."""
        if not (self.scanner and self.scanner.with_text):
            return self.scan(wanted)
        if wanted not in self._found_with_text:
            self._found_with_text.update(self.scanner.with_text.scan(markup.with_edges(self.html), wanted))
        return self._found_with_text[wanted]

    @cached_property
    def html(self) -> bytes:
        """The body, for the scanner. That takes quadratic time on absurd nesting, which building the tree refuses."""
        if markup.may_nest_too_deep(self.body):
            _ = self.tree
        return self.body

    @cached_property
    def is_xml(self) -> bool:
        root = _ROOT.match(self.body, 0, 4096)
        if not root or (name := root[2].lower()) in _HTML_ROOTS:
            return False
        content_type = self.header("content-type") or ""
        return bool(root[1]) or name in _XML_ROOTS or ("xml" in content_type and "html" not in content_type)

    @cached_property
    def source(self) -> str:
        return self.body.decode(errors="replace")

    @cached_property
    def tree(self) -> markup.Element:
        # libxml2 would read the rest of the page as Latin-1 after a stray byte.
        body = self.body if self.body.isascii() else self.source.encode()
        return markup.parse_xml(body) if self.is_xml else markup.parse_html(body)

    @cached_property
    def data(self) -> Any:
        """The page as JSON, or None."""
        return parse_json(self.source)

    @cached_property
    def text(self) -> str:
        """The visible text, with white space collapsed."""
        if self.is_xml:
            return markup.text_of(self.tree, xml=True)
        self.scanner = self.scanner or Scanner()
        self.scanner.with_text = self.scanner.with_text or Scanner()
        if self.values("template ::text"):
            return " ".join(markup.page_blocks(self.html))
        return markup.collapse("".join(self._scan_beside_text(markup.PAGE_TEXT)))

    @cached_property
    def base_url(self) -> str:
        bases = self.values("base::attr(href)") if self.body[:1] not in b"{[" else None
        return (bases and urls.resolve(self.url, bases[0], self.query_encoding)) or self.url

    def resolve(self, href: str) -> str | None:
        return urls.resolve(self.base_url, href, self.query_encoding)

    @cached_property
    def links(self) -> list[str]:
        """Where its anchors lead: absolute, distinct and without fragments."""
        return urls.resolve_all(self.base_url, self.hrefs, self.query_encoding)

    @property
    def hrefs(self) -> list[str]:
        return self.values("a::attr(href), area::attr(href)")

    @cached_property
    def meta(self) -> dict[str, str]:
        """The first content of each meta tag, by its lower-case name, property, http-equiv or itemprop."""
        found: dict[str, str] = {}
        for content, *names in self._scan_beside_text(_META):
            if content and (text := markup.without_edges(content[0]).strip()):
                for name in names:
                    if name:
                        found.setdefault(name[0].strip().lower(), text)
        return found

    @cached_property
    def language(self) -> str | None:
        """The language that the page declares, as it writes it."""
        in_tag = self.values("html::attr(lang)") if self.body[:1] not in b"{[" else None
        declared = (
            (in_tag and in_tag[0].strip())
            or self.meta.get("content-language")
            or self.header("content-language")
            or self.meta.get("og:locale")
        )
        return declared.partition(",")[0].strip().replace("_", "-") if declared else None
