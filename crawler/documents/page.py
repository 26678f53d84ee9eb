"""One fetched page, with each view of it made at most once and only when asked for."""

import time
from collections.abc import Callable, Iterator, Mapping
from html import escape
from typing import Any

from propcache.api import cached_property

from crawler import urls
from crawler.config.template import as_text
from crawler.documents import formats, markup, xml
from crawler.documents.encoding import choose_encoding, decode, query_codec
from crawler.documents.json_lines import JsonLines
from crawler.documents.json_text import parse_json
from crawler.documents.query import Query, css_query, is_in_template
from crawler.documents.tree import Tree, parse_tree, with_end_tags


class Page:
    def __init__(
        self,
        url: str,
        body: bytes,
        headers: Mapping[str, str] | None = None,
        *,
        status: int = 200,
        encoding: str | None = None,
        depth: int = 0,
    ) -> None:
        """`headers` has lower-case names. Without `encoding`, it is chosen here."""
        self.url = url
        self.status = status
        self.depth = depth
        self.fetched_at = time.time()
        self.headers = headers or {}
        content_type = self.headers.get("content-type", "")
        self.format = formats.format_of(body, content_type, url)
        self.encoding = "utf-8" if self.format.is_binary else encoding or choose_encoding(body, content_type, url)
        body = formats.unfolded(body)
        if self.encoding != "utf-8":
            body = formats.unfolded(decode(body, self.encoding).encode())
            self.format = formats.format_of(body, content_type, url)  # UTF-16 hides it
        self.body = body.removeprefix(b"\xef\xbb\xbf")
        """UTF-8, unless its format is binary."""
        self.is_xml = self.format is formats.XML
        self.query_encoding = query_codec(self.encoding)
        self._derived: dict[Callable[[Page], Any], Any] = {}

    def header(self, name: str) -> str | None:
        return self.headers.get(name.lower())

    def derive(self, view: "Callable[[Page], Any]") -> Any:
        """`view(page)`, computed once for this page."""
        if view not in self._derived:
            self._derived[view] = view(self)
        return self._derived[view]

    def drop_tree(self) -> None:
        """Frees the largest views, so that the next page takes the same memory. They would be made again."""
        for name in ("source", "tree", "_parsed"):
            vars(self).pop(name, None)
        self._derived.clear()

    def find(self, query: Query, inside: markup.Element | None = None, *, first: bool = False) -> list[Any]:
        """The matches in the whole page, or in one of its rows."""
        return query.in_tree(inside or self.tree, self.is_xml, bool(inside), templates=self._has_templates, first=first)

    def select(self, css: str) -> list[markup.Element]:
        return self.find(css_query(css))

    def values(self, css: str) -> list[str]:
        """The matches of a selector for text, such as `link[rel~=next]::attr(href)`."""
        return self.find(css_query(css))

    def _rare(self, *tags: str) -> list[markup.Element]:
        """As `select`, for tags that the parse has gathered."""
        if self.is_xml:
            return self.select(", ".join(tags))
        found = [element for element in self._parsed.rare if element.tag in tags]
        return [element for element in found if not is_in_template(element)] if self._has_templates else found

    @cached_property
    def _has_templates(self) -> bool:
        return not (self.is_xml or self.is_data) and "template" in [element.tag for element in self._parsed.rare]

    @cached_property
    def is_data(self) -> bool:
        """Whether it is JSON, a table or a calendar, and so has no tags of its own. `regex` alone parses no list."""
        return self.format in formats.LISTS or (self.format is formats.JSON and self.data is not None)

    @property
    def is_cut(self) -> bool:
        """Whether it is XML that stops half way."""
        return self.is_xml and xml.is_cut(self.body)

    @cached_property
    def source(self) -> str:
        if self.format is formats.PDF:
            return str(self.format.read(self.body))
        if self.format is formats.XLSX:
            return as_text(self.data)
        return "" if self.format.is_binary else self.body.decode(errors="replace")

    @cached_property
    def tree(self) -> markup.Element:
        """The root element, which nothing may change. Of data, it holds the HTML that is in its values."""
        return self._parsed.root

    @cached_property
    def _parsed(self) -> Tree:
        if self.is_xml:
            return Tree(xml.parse(self.source).tree.root or markup.Element("xml"), [])
        if self.format is formats.PDF:
            return parse_tree(f"<pre>{escape(self.source)}")
        if self.is_data:
            return parse_tree("\n".join(_html_in(self.data)))
        is_xhtml = "xml" in self.headers.get("content-type", "").partition(";")[0]
        return parse_tree(with_end_tags(self.source) if is_xhtml else self.source)

    @cached_property
    def data(self) -> Any:
        """The page as JSON or as a list of objects, or None. Raises PageError for a list that cannot be read."""
        if self.format in formats.LISTS:
            return self.format.read(self.body)
        return parse_json(self.source)

    @property
    def lines(self) -> JsonLines | None:
        """What `data` is a list of, if the page is JSON Lines, without holding it all."""
        return JsonLines(self.body) if self.format is formats.JSON_LINES else None

    @cached_property
    def text(self) -> str:
        """The visible text, with white space collapsed."""
        return markup.collapse(self.source) if self.is_data else markup.text_of(self.tree, self.is_xml)

    @cached_property
    def base_url(self) -> str:
        elements = [] if self.is_data or self.is_xml else self._rare("base")
        bases = [href for base in elements if (href := base.attr("href")) is not None]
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

    @property
    def frame_sources(self) -> list[str]:
        return [source for frame in self._rare("frame", "iframe") if (source := frame.attr("src")) is not None]

    @cached_property
    def meta(self) -> dict[str, str]:
        """The first content of each meta tag, by its lower-case name, property, http-equiv or itemprop."""
        found: dict[str, str] = {}
        for tag in () if self.is_data else self._rare("meta"):
            if text := (tag.attr("content") or "").strip():
                for attribute in ("name", "property", "http-equiv", "itemprop"):
                    if name := tag.attr(attribute):
                        found.setdefault(name.strip().lower(), text)
        return found

    @cached_property
    def language(self) -> str | None:
        """The language that the page declares, as it writes it."""
        declared = (
            (not self.is_data and (self.tree.attr("lang") or "").strip())
            or self.meta.get("content-language")
            or self.header("content-language")
            or self.meta.get("og:locale")
        )
        return declared.partition(",")[0].strip().replace("_", "-") if declared else None


def _html_in(data: Any) -> Iterator[str]:
    pending = [data]
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += reversed(value.values() if isinstance(value, dict) else value)
        elif isinstance(value, str) and "<" in value and ">" in value:
            yield value
