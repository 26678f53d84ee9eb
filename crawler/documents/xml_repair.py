"""Rewrites faulty XML as well-formed XML. libxml2's own recovery drops text after the first fault."""

import re
from collections import Counter
from html import escape, unescape
from html.entities import html5

from crawler.errors import PageError

_LETTERS = r"A-Za-z_\xc0-\xd6\xd8-\xf6\xf8-\u02ff\u037f-\u1fff\u3001-\ud7ff"
_NAME = rf"[{_LETTERS}][{_LETTERS}0-9.-]*+"
_QUALIFIED = rf"(?!xmlns:){_NAME}(?::{_NAME})?"
# A section that is never closed ends at the next one, so it cannot swallow the entries between.
_CDATA = re.compile(r"<!\[CDATA\[(?:((?:[^<\]]++|<(?!!\[CDATA\[)|\](?!\]>))*+)\]\]>)?")
_MARKUP = re.compile(
    rf"""<(?:(?P<end>/)?(?P<name>{_QUALIFIED})(?P<attributes>(?:[\s/](?:[^<>"']++|"[^"<]*+"|'[^'<]*+'|["'])*+)?)>"""
    r"|!--(?:(?:[^<-]++|<(?!!--)|-(?!->))*+-->)?|\?[^<>]*+>|!(?:DOCTYPE[^<>\[]*+\[[^\]]{0,100000}+\])?[^<>]*+>|[^<>]*+\Z)"
)
_ATTRIBUTE = re.compile(rf"""(?<![^\s"'])({_QUALIFIED})\s*=\s*(?:"([^"]*)"|'([^']*)'|["']?([^\s]*))""")
_DECLARED_ENTITY = re.compile(r"""<!ENTITY\s+([\w.-]+)\s+(?:"([^"]*)"|'([^']*)')""")
_REFERENCE = re.compile(r"&(#\d{1,8}|#[xX][0-9a-fA-F]{1,8}|[\w.-]{1,40});")
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_VOID = ("br", "hr", "img", "wbr")
_ENTRIES = ("item", "entry", "url", "sitemap")
_MAX_ENTITY_TEXT = 10_000_000


def cdata_as_text(source: str) -> str:
    return _CDATA.sub(lambda section: escape(section[1] or "", quote=False), source)


class Entities:
    """Those of XML, of HTML and of the document itself. A bare `&`, as in `?a=1&copy=2`, stays."""

    def __init__(self, prolog: str = "") -> None:
        self._declared: dict[str, str] = {}
        self._room = _MAX_ENTITY_TEXT
        for name, double_quoted, single_quoted in _DECLARED_ENTITY.findall(prolog):
            self._declared[name] = self.expand(double_quoted or single_quoted)

    def expand(self, text: str) -> str:
        text = _REFERENCE.sub(self._expanded, text) if "&" in text else text
        return _FORBIDDEN.sub(lambda found: " " if found[0].isspace() else "", text)

    def _expanded(self, reference: re.Match[str]) -> str:
        name = reference[1]
        if name not in self._declared:
            return unescape(reference[0]) if name[0] == "#" else html5.get(f"{name};", reference[0])
        self._room -= len(self._declared[name])
        if self._room < 0:
            raise PageError(f"the XML's entities expand to more than {_MAX_ENTITY_TEXT:,} characters")
        return self._declared[name]


def repaired(source: str) -> str:
    """`source` has been through `cdata_as_text`."""
    writer = _Writer(Entities(source[:100_000]))
    position = 0
    for markup in _MARKUP.finditer(source):
        writer.text(source[position : markup.start()])
        position = markup.end()
        if markup["end"]:
            writer.end(markup["name"])
        elif markup["name"]:
            writer.start(markup["name"], markup["attributes"])
    writer.text(source[position:])
    return writer.finish()


class _Writer:
    def __init__(self, entities: Entities) -> None:
        self._entities = entities
        self._parts: list[str] = []
        self._open: list[str] = []
        self._times_open: Counter[str] = Counter()
        self._names: set[str] = set()

    def text(self, text: str) -> None:
        if text and self._open:
            self._parts.append(escape(self._entities.expand(text.replace("]]>", "")), quote=False))

    def start(self, name: str, attributes: str) -> None:
        if name in _ENTRIES and self._open[-1:] == [name]:  # the one before was never closed
            self.end(name)
        is_empty = attributes.endswith("/")
        values: dict[str, str] = {}
        for key, *quoted in _ATTRIBUTE.findall(attributes.removesuffix("/")):
            if not key.startswith("xmlns"):
                values.setdefault(key, self._entities.expand("".join(quoted)))
        self._names.update((name, *values))
        self._parts.append(f"<{name}" + "".join(f' {key}="{escape(value)}"' for key, value in values.items()) + ">")
        self._open.append(name)
        self._times_open[name.lower()] += 1
        if is_empty or name.lower() in _VOID:
            self.end(name)

    def end(self, name: str) -> None:
        """Closes what was left open inside. The root stays open, so that entries after a stray end are kept."""
        name = name.lower()
        while self._times_open[name] > (name == self._open[0].lower() if self._open else 0):
            closed = self._open.pop()
            self._times_open[closed.lower()] -= 1
            self._parts.append(f"</{closed}>")
            if closed.lower() == name:
                break

    def finish(self) -> str:
        if not self._parts:
            raise PageError("the XML cannot be read: it has no element")
        prefixes = {name.partition(":")[0] for name in self._names if ":" in name} - {"xml"}
        self._parts[0] = self._parts[0][:-1] + "".join(f' xmlns:{prefix}="{prefix}"' for prefix in prefixes) + ">"
        return "".join(self._parts) + "".join(f"</{name}>" for name in reversed(self._open))
