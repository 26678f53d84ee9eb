"""The values on a page that look like an example: other dates, codes, prices or links of its form.

Where each row has one and none is left over, the list is whole, however its markup varies.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import parse_qsl, urlsplit

from turbohtml import Node, Text

from crawler.authoring.inference import regexes
from crawler.authoring.inference.dom import Element, attribute
from crawler.authoring.inference.layout import UNSEEN, is_struck_out, layout_of
from crawler.authoring.inference.locations import normal
from crawler.authoring.learn.examples import Example
from crawler.documents.page import Page

_SHORTEST_CODE = 5
_FURTHER_INTO_LINE = 20
"""A value so many characters further into its line than the example is only mentioned there."""


class Lookalikes:
    def __init__(self, example: Example, page: Page) -> None:
        self.pattern = _pattern(example)
        self.lead = 0
        """How far into its line a value may begin."""
        self.holders: set[Node] = set()
        """The text nodes and elements that have one, if only as a mention."""
        self.within: dict[Node, set[str]] = defaultdict(set)
        """Their values, without the mentions."""
        self.texts: dict[str, str] = {}
        """Each value as the page writes it."""
        location = example.matches[0].location
        if location.element is None or example.is_several:
            return
        layout = layout_of(page)
        places = [match.location.element for match in example.matches if match.location.element]
        is_aside = all(map(layout.is_boilerplate, places))
        if example.target.type == "url":
            found = _links(page, example.values[0])
        else:
            found = self._in_text(page, example.texts[0]) if self.pattern else iter(())
        for node, holder, text, is_mention in found:
            if layout.is_boilerplate(holder) == is_aside and not is_struck_out(holder):
                self._add(node, text, is_mention)

    def _in_text(self, page: Page, example: str) -> Iterator[tuple[Node, Element, str, bool]]:
        assert self.pattern
        regex = re.compile(self.pattern)
        found = [
            (node, holder, match)
            for node in page.tree.descendants
            if isinstance(node, Text) and (match := regex.search(node.data.strip()))
            if isinstance(holder := node.parent, Element) and holder.tag not in (*UNSEEN, "title", "h1", "option")
        ]
        starts = [match.start() for _, _, match in found if normal(match[0]) in normal(example)]
        self.lead = min(starts, default=0) + _FURTHER_INTO_LINE
        return ((node, holder, match[0], match.start() > self.lead) for node, holder, match in found)

    def _add(self, node: Node, text: str, is_mention: bool) -> None:
        line = [node, *node.ancestors]
        self.holders.update(line)
        if not is_mention:
            value = normal(text)
            self.texts[value] = text
            for part in line:
                self.within[part].add(value)


def _pattern(example: Example) -> str | None:
    if example.target.dates:
        return f"(?i){example.target.dates.day}"
    text = example.texts[0]
    pattern = regexes.pattern_of(text) if len(text) >= _SHORTEST_CODE else None
    if pattern is None:
        return None
    return rf"\b\d{{{len(text)}}}\b" if text.isdigit() else rf"(?<![\w/-]){pattern}(?![\d/]|-\d)"


def _links(page: Page, example: str) -> Iterator[tuple[Node, Element, str, bool]]:
    wanted = _form(example)
    for anchor in page.select("a[href]"):
        url = (page.resolve(attribute(anchor, "href")) or "").partition("#")[0]
        if url and url != page.url and _form(url) == wanted:
            yield anchor, anchor, url, False


def _form(url: str) -> tuple[object, ...]:
    """Equal for `/opinions/2023/a.pdf` and `/opinions/2024/b.PDF`."""
    address = urlsplit(url)
    parts = address.path.lower().strip("/").split("/")
    folder = re.sub(r"\d+", "0", parts[0]) if len(parts) > 1 else ""
    ending = re.findall(r"\.([a-z]\w{2,3})$", parts[-1])
    return folder, ending or len(parts), [name for name, _ in parse_qsl(address.query)][:1]
