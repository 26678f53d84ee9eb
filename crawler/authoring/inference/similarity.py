"""Tells how alike two elements of a page are, as rows of one list."""

from collections import defaultdict
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from crawler.authoring.inference import names
from crawler.authoring.inference.dom import Element, parent
from crawler.authoring.inference.headings import headings_of
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.paths import stable_classes
from crawler.documents.page import Page

ALIKE = 0.4
"""The similarity from which an element may be a row of the same list."""
_PARTS_LOOKED_AT = 80


def own_names(element: Element) -> frozenset[str]:
    """Its classes that say what it is, and not how it looks."""
    return _telling(stable_classes(element))


@lru_cache(maxsize=10_000)
def _telling(classes: tuple[str, ...]) -> frozenset[str]:
    return frozenset(name for name in classes if not names.is_styling(name))


class Build(NamedTuple):
    """What is compared of an element. The rows of a long list have only a few different ones."""

    names: frozenset[str]
    parts: frozenset[str]
    place: str
    """The tags and first names of its ancestors."""
    headings: frozenset[str]
    is_aside: bool


def similarity(one: Build, other: Build) -> float:
    """From 0 to 1. Another name or another place each halve it."""
    if one.is_aside != other.is_aside:
        return 0
    is_named_alike = one.names == other.names or not one.names.isdisjoint(other.names)
    if one.headings and other.headings:
        return len(one.headings & other.headings) / min(len(one.headings), len(other.headings))
    parts = (1 + len(one.parts & other.parts)) / (1 + len(one.parts | other.parts))
    is_placed_alike = one.place == other.place or bool(one.names and is_named_alike)
    return parts * (1 if is_named_alike else 0.5) * (1 if is_placed_alike else 0.5)


class Builds:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._builds: dict[Element, Build] = {}
        self._places: dict[Element, str] = {}
        self._by_tag: dict[str, dict[Build, list[Element]]] = {}

    def of(self, element: Element) -> Build:
        if element not in self._builds:
            parts = frozenset(map(step_of, islice(element.iter_elements(), _PARTS_LOOKED_AT)))
            headings: frozenset[str] = frozenset()
            if element.tag == "tr":
                width = len(element.select(":scope > td, :scope > th"))
                parts |= {f"{width} cells"}
                headings = headings_of(self._page).of_table(element) if width > 1 else headings
            is_aside = layout_of(self._page).is_boilerplate(element)
            self._builds[element] = Build(own_names(element), parts, self._place(parent(element)), headings, is_aside)
        return self._builds[element]

    def _place(self, holder: Element | None) -> str:
        if holder is None:
            return ""
        if holder not in self._places:
            self._places[holder] = f"{self._place(parent(holder))}/{step_of(holder)}"
        return self._places[holder]

    def like(self, element: Element) -> dict[Element, float]:
        """The page's elements of its tag, each with its similarity."""
        if element.tag not in self._by_tag:
            self._by_tag[element.tag] = defaultdict(list)
            for other in self._page.tree.iter_elements(element.tag):
                self._by_tag[element.tag][self.of(other)].append(other)
        found: dict[Element, float] = {}
        for build, others in self._by_tag[element.tag].items():
            found.update(dict.fromkeys(others, similarity(self.of(element), build)))
        return found


def step_of(element: Element) -> str:
    """Its tag and first name."""
    return _step(element.tag, stable_classes(element))


@lru_cache(maxsize=10_000)
def _step(tag: str, classes: tuple[str, ...]) -> str:
    return f"{tag}.{next((name for name in classes if not names.is_styling(name)), '')}"


def builds_of(page: Page) -> Builds:
    found: Builds = page.derive(Builds)
    return found
