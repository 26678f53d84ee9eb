"""Where things stand on a page, in terms that can be compared with another version of it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from turbohtml import Element, Text

from crawler.documents import markup
from crawler.documents.page import Page

_DIGITS = re.compile(r"\d+")


def path_of(element: Element) -> str:
    """The same for all members of a list: of each tag only the first class counts, without its digits."""
    steps = ((one.tag, *(one.attr("class") or "").split()[:1]) for one in (element, *markup.ancestors(element)))
    return _DIGITS.sub("", " ".join(map(".".join, steps)))


class Places:
    """Those that hold a text. On a page of rows, a place is a column."""

    def __init__(self, page: Page, has_rows: bool) -> None:
        self._by_text: dict[object, set[str]] = defaultdict(set)
        for place, text in _in_data(page.data) if page.is_data else _in_tree(page.tree, has_rows):
            if text := markup.collapse(text):
                self._by_text[text].add(place)
        self.all = set[str]().union(*self._by_text.values())

    def of(self, texts: Iterable[object]) -> set[str]:
        return {place for text in texts for place in self._by_text.get(text, ())}


def _in_data(data: Any) -> Iterator[tuple[str, str]]:
    waiting = [("", data)]
    while waiting:
        place, value = waiting.pop()
        if isinstance(value, dict):
            waiting += [(f"{place}/{key}", inner) for key, inner in value.items()]
        elif isinstance(value, list):
            waiting += [(f"{place}/{n if isinstance(inner, str) else ''}", inner) for n, inner in enumerate(value)]
        elif isinstance(value, str):
            yield place, value


def _in_tree(root: Element, has_rows: bool) -> Iterator[tuple[str, str]]:
    """A place is named from the nearest class that tells it apart, so that the rest of the page may differ."""
    classes = Counter(element.attr("class") for element in root.select("[class]"))
    waiting = [("", root)]
    while waiting:
        place, element = waiting.pop()
        siblings: Counter[str] = Counter()
        for child in element.children:
            if isinstance(child, Text):
                yield place, child.data
            elif isinstance(child, Element):
                name = child.attr("class")
                siblings[step := f"{child.tag}.{name or ''}"] += 1
                is_counted = not has_rows or child.tag == "td" or not markup.children(child)
                above = "" if name and (has_rows or classes[name] == 1) else place
                waiting.append((f"{above}/{step}{siblings[step] if is_counted else ''}", child))
