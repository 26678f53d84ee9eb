"""The values that a user saw on a page, and where the page has them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from crawler.authoring.inference import field_types, names
from crawler.authoring.inference.candidates import Match, find_value
from crawler.authoring.inference.dates import date_format
from crawler.authoring.inference.dom import Element, lineage
from crawler.authoring.inference.headings import is_heading_row
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import continuations, locations_in, normal, row_element, row_node
from crawler.authoring.inference.paths import sibling_with
from crawler.authoring.inference.target import Sample, Target
from crawler.documents import markup
from crawler.documents.page import Page
from crawler.errors import InputError
from crawler.items import TIME_FIELDS
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope

Examples = Mapping[str, Sequence[str | Element]]
"""By field name: texts as the page shows them, or elements of its tree that the user pointed at."""
_MOST_MATCHES = 10


@dataclass(frozen=True)
class Example:
    target: Target
    texts: Sequence[str]
    values: list[Any]
    matches: list[Match]
    """Where the first value is on the page."""
    element: Element | None = None
    """The one that was pointed at."""

    @property
    def name(self) -> str:
        return self.target.name

    @property
    def is_plural(self) -> bool:
        return self.name.endswith("s") and not self.name.endswith(("ss", "us", "is"))

    @property
    def is_several(self) -> bool:
        return self.is_plural or len(self.texts) > 1

    def sample(self, scope: Scope, index: int = 0) -> Sample:
        return Sample(scope, self.values[index], written=self.texts[index])

    def matches_in(self, scope: Scope) -> list[Match]:
        """A mere mention does not count where the page shows the value by itself."""
        found = _at(self.element, find_value(self.target, self.sample(scope)))
        best = self.matches[0]
        is_mention = all(match.part is not None and match.location.kind != "line" for match in found)
        is_shown_alone = best.part is None and best.location.kind != "attribute" and not best.location.block
        return [] if is_mention and is_shown_alone else found

    def matches_near(self, row: Scope) -> list[Match]:
        """For a value that the row does not show by itself: its mentions there, and the nearest other matches."""
        node = row_node(row)
        places = ((match, match.location.node or match.location.element) for match in self.matches)
        beside = [match for match, place in places if node and place and sibling_with(place, node)]
        mentions = _at(self.element, find_value(self.target, self.sample(row)))
        return mentions + (beside or self.matches)[:_MOST_MATCHES]

    def other_row(self, own: Scope, rows: Sequence[Scope]) -> Scope | None:
        """The one that it was taken from, if that is not `own`. None for a value that is outside the rows too."""
        if self.matches_in(own):
            return None
        row_of: dict[Element, Scope] = {}
        for row in rows:
            if (top := row_element(row)) is not None:
                row_of |= {part: row for part in continuations(top) if not is_heading_row(part)} | {top: row}
        shown = [one for one in self.matches if one.part is None] or self.matches[:1]
        places = [self.element] if self.element else filter(None, (one.location.element for one in shown))
        found = [next((row_of[part] for part in lineage(place) if part in row_of), None) for place in places]
        return found[0] if found and None not in found and own not in found else None


def check_field_name(name: str) -> None:
    if not re.fullmatch(r"[\w -]+", name) or name in TIME_FIELDS or name.startswith("_"):
        raise InputError(f"'{name}' cannot name a stored field; choose another name")


def texts_of(name: str, given: Sequence[str | Element], page: Page) -> list[str]:
    return [str(one) if isinstance(one, str) else _value_of(one, name, page) for one in given]


def _value_of(element: Element, name: str, page: Page) -> str:
    """Its text. Its address, where it has no text or the field's name asks for that."""
    text = markup.text_of(element, page.is_xml)
    link = markup.own_link(element) or markup.inner_link(element)
    wants_link = not text or names.relatedness(name, "url") or names.relatedness(name, "image")
    return (page.resolve(link) or text) if link and wants_link else text


def locate(examples: Examples, page: Page, setting: Setting) -> list[Example]:
    """Leaves out those that are not on the page."""
    texts = {name: texts_of(name, given, page) for name, given in examples.items()}
    everything = [text for own in texts.values() for text in own]
    whole = Scope(page)
    found = []
    for name, own in texts.items():
        element = first if isinstance(first := examples[name][0], Element) else None
        if element is not None and lineage(element)[-1] != page.tree:  # it was pointed at on another page
            continue
        for target, values in _readings(name, own, page, setting):
            target = replace(target, item_texts=everything)
            if matches := _at(element, find_value(target, Sample(whole, values[0], written=own[0]), most=None)):
                found.append(_with_dates(Example(target, own, values, matches, element), page))
                break
    return found


def _readings(name: str, texts: Sequence[str], page: Page, setting: Setting) -> Iterator[tuple[Target, list[Any]]]:
    """What the texts may stand for: values of a type, JSON's own numbers and truths, or just those texts."""
    typed = Target(name, field_types.type_spec(name, texts, page, setting), setting)
    plain = Target(name, {"type": "text"}, setting)
    if typed.type != "text":
        yield typed, [next(iter(typed.read(text, page, {})), text) for text in texts]
    if all(re.fullmatch(r"true|false|-?(?:0|[1-9][0-9]{0,20})(?:\.[0-9]+)?", text) for text in texts):
        yield plain, list(map(json.loads, texts))
    yield plain, list(texts)


def _with_dates(example: Example, page: Page) -> Example:
    """Notes how the page writes the example, where that is a date."""
    kind = example.target.type
    if kind not in ("text", "date", "datetime"):
        return example
    written = normal(example.texts[0])
    matches = example.matches
    # Another text may mean the same day, and be another thing.
    if any(written in one.location.normal and one.location.kind != "attribute" for one in matches):
        matches = [
            one for one in matches if written in one.location.normal or one.location.kind in ("attribute", "json")
        ]
    line = min((match.location.text for match in matches[:5]), key=len)
    dates = date_format(example.texts[0] if kind == "text" or written in normal(line) else line, page)
    return replace(example, target=replace(example.target, dates=dates), matches=matches)


def _at(element: Element | None, matches: list[Match]) -> list[Match]:
    if element is None:
        return matches
    around = lineage(element)
    return [
        match
        for match in matches
        if (own := match.location.element) is not None
        and (element in lineage(own) or (own in around and match.part is None))
    ]


def is_in_content(example: Example, page: Page) -> bool:
    elements = [match.location.element for match in example.matches]
    return any(element is None or not layout_of(page).is_boilerplate(element) for element in elements)


def is_in_headline(example: Example, page: Page) -> bool:
    elements = filter(None, (match.location.element for match in example.matches))
    return any(element.closest("h1") in layout_of(page).headlines for element in elements)


def why_not_found(text: str, page: Page) -> str:
    wanted = normal(text)
    locations = [one for one in locations_in(Scope(page)) if len(one.text) < 2 * len(text) + 20]
    shown = {one.normal: one.text for one in locations}
    if {one.kind for one in locations if one.normal == wanted} == {"json"} and wanted not in normal(page.text):
        return "is in a script's data, but only its position there tells it, and that differs from page to page"
    if wanted in shown or wanted in normal(page.text):
        return "is on the page, but no selector was found that gives it along with the other examples"
    if not page.is_data and any(wanted in normal(script.text) for script in page.tree.iter_elements("script")):
        return "is only in a script, and not as JSON; read it with a `regex`"
    if close := get_close_matches(wanted, shown, n=1, cutoff=0.75):
        return f'is not on the page; did you mean "{shown[close[0]]}"?'
    return "is not on the page"
