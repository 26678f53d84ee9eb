"""Tells a list's rows from the other things that a selector may take: headings, totals, menus and notes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from crawler.authoring.inference.dom import ancestors, classes
from crawler.authoring.inference.locations import locations_in, row_element
from crawler.authoring.inference.specs import Spec
from crawler.documents.page import Page
from crawler.items import StoredItem, Values
from crawler.loaders.queries import Scope

_FEWEST_VALUES = 5
_SIGN = re.compile(r"[^\w\s]")
_NAME = re.compile(r"[A-Za-z][\w-]*")


@dataclass(frozen=True)
class Build:
    """Where a row stands, and what it is made of."""

    place: tuple[str, ...]
    parts: frozenset[str]

    @classmethod
    def of(cls, row: Scope) -> "Build":
        element = row_element(row)
        if element is None:
            return cls((), frozenset(row.data() if isinstance(row.data(), dict) else ()))
        place = tuple(part.tag for part in (element, *islice(ancestors(element), 2)))
        parts = element.iter_elements(include_self=True)
        return cls(place, frozenset(".".join([part.tag, *classes(part)[:1]]) for part in parts))

    def is_like(self, other: "Build") -> bool:
        return self.place == other.place and 2 * len(self.parts & other.parts) >= len(self.parts | other.parts)


def was_on(row: Scope, old_pages: Sequence[Page]) -> bool:
    """Whether an old page had all its words. Figures do not count, since those of a line of totals move."""
    shown = [location for location in locations_in(row) if location.kind != "attribute"]
    texts = [one.normal for one in shown if one.element is None or one.element.select_one("*") is None]
    words = {text for text in texts if any(map(str.isalpha, text))}
    return bool(words) and any(words <= page.derive(_texts_on) for page in old_pages)


def _texts_on(page: Page) -> set[str]:
    return {location.normal for location in locations_in(Scope(page)) if len(location.text) < 200}


def odd_texts(name: str, new: Sequence[Values], stored: Sequence[StoredItem]) -> list[str]:
    """A field's new texts that lack a sign which all stored ones have, as a file name has its dot."""
    old = [item.values.get(name) for item in stored]
    if len(old) < _FEWEST_VALUES or not all(isinstance(text, str) for text in old):
        return []
    signs = set.intersection(*(set(_SIGN.findall(str(text))) for text in old))
    return [text for values in new if isinstance(text := values.get(name), str) and not signs <= set(text)]


def narrower(selector: Spec, rows: Sequence[Scope], strangers: Sequence[Scope]) -> Iterator[Spec]:
    """Selectors that may leave the strangers out: by what all the rows have, or by a class of the strangers."""
    ours = [element for row in rows if (element := row_element(row)) is not None]
    theirs = [element for row in strangers if (element := row_element(row)) is not None]
    css = selector.get("css")
    if not (css and ours and theirs) or "," in css:
        return
    shared = [name for name in classes(ours[0]) if _NAME.fullmatch(name) and all(row.has_class(name) for row in ours)]
    yield from (selector | {"css": f"{css}.{name}"} for name in shared)
    holder = next(ancestors(ours[0])).tag
    yield selector | {"css": f"{css}:is({holder} > *)"}
    marks = {name for row in theirs for name in classes(row) if _NAME.fullmatch(name)}
    marks.difference_update(*map(classes, ours))
    if marks:
        yield selector | {"css": css + "".join(f":not(.{name})" for name in sorted(marks))}


def wider(rows: Sequence[Scope]) -> Iterator[Spec]:
    """Selectors that may also take a row which stands apart, as a featured one does."""
    if (element := row_element(rows[0])) is not None:
        yield from ({"css": f"{element.tag}.{name}"} for name in classes(element) if _NAME.fullmatch(name))
        yield {"css": element.tag}
