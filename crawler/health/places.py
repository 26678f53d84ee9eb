"""The place of a value on its page, in terms that can be compared with another version of that page."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice

from turbohtml import Element

from crawler.documents import markup
from crawler.documents.page import Page
from crawler.documents.tables import Table, heading_key
from crawler.loaders.fields import CompiledField, NamedField
from crawler.loaders.queries import Scope

_STEPS = 4
"""How much of an element's ancestry is its place. The rest of the page may differ."""
_DIGITS = re.compile(r"\d+")
_WORD = re.compile(r"[^\W\d_]+")
_NAMES_A_SALE = re.compile(r"(?<![a-z])(?:sale|special|discount|reduced)", re.I).search


class Move(IntEnum):
    """How a value's place differs from its old one."""

    NONE = 0
    INSIDE = 1
    """The element is where it was, and holds other elements."""
    ELSEWHERE = 2
    """The old place is no longer there, as after any redesign."""
    DISPLACED = 3
    """The old place is still there, and the selector reads another."""


@dataclass(frozen=True)
class Place:
    tags: frozenset[str]
    paths: frozenset[str]
    """Of the elements that are read: their tags, and their tags with classes."""
    inner_tags: frozenset[str]
    label: str
    """The heading over it or the label before it, without digits."""


@dataclass
class Match:
    """What a field's selector finds in one row or page."""

    scope: Scope
    read: list[Element]
    passed_over: list[Element]
    """Later matches of a selector that was not meant to choose among several."""
    place: Place


def matches_of(field: NamedField, scope: Scope) -> Match | None:
    """None where it finds no element, or does not look for one."""
    for alternative in field.alternatives:
        found = _elements(alternative, Scope(scope.page) if alternative.in_page else scope)
        if not found:
            continue
        config = alternative.field
        takes_first = alternative.takes_first and config.regex is None
        filled = found if config.attr else [element for element in found if element.text.strip()] or found
        read = filled[:1] if takes_first else filled
        is_choice = len(field.alternatives) > 1 or "," in (config.css or "") or "|" in (config.xpath or "")
        passed_over = filled[1:] if takes_first and not (is_choice or config.attr) else []
        label = _label_of(read[0], scope) if takes_first and not config.column else ""
        inner_tags = frozenset(child.tag for element in read for child in markup.children(element))
        place = Place(frozenset(map(_tags_of, read)), frozenset(map(_path_of, read)), inner_tags, label)
        return Match(scope, read, passed_over, place)
    return None


def compare(now: Match, before: Sequence[Match], has_fallen: bool = False) -> Move:
    """`before` is what the field found in all rows of the old page, and `has_fallen` says that an amount is lower."""
    places = {match.place for match in before}
    if now.place in places or not places:
        return Move.NONE
    if move := _label_move(now, before):
        return move
    old_paths = {path for place in places for path in place.paths}
    old_element = next((element for element in now.passed_over if _path_of(element) in old_paths), None)
    if old_element is not None and old_paths.isdisjoint(now.place.paths):
        is_sale = has_fallen and _is_a_sale(now.read[0], old_element, before[0].read[0])
        return Move.NONE if is_sale else Move.DISPLACED
    if all(now.place.tags != place.tags for place in places):
        return Move.ELSEWHERE
    return Move.INSIDE if all(now.place.inner_tags != place.inner_tags for place in places) else Move.NONE


def _elements(field: CompiledField, scope: Scope) -> list[Element]:
    config = field.field
    if config.source or config.jmes or not (config.column or field.selection.query):
        return []
    if config.column:
        return [match for match in field.selection.find(scope, {}) if isinstance(match, Element)]
    return [holder for holder, _ in field.selection.with_holders(scope) if holder is not None]


def _lineage(element: Element) -> Iterator[Element]:
    yield element
    yield from islice(markup.ancestors(element), _STEPS - 1)


def _tags_of(element: Element) -> str:
    return " ".join(one.tag for one in islice(_lineage(element), 2))


def _path_of(element: Element) -> str:
    """The same for all members of a list: of each tag only the first class counts, without its digits."""
    steps = (".".join([one.tag, *(one.attr("class") or "").split()[:1]]) for one in _lineage(element))
    return _DIGITS.sub("", " ".join(steps))


def _label_of(element: Element, scope: Scope) -> str:
    cell = element.closest("td, dd")
    row = cell and markup.parent(cell)
    if cell is None or row is None:
        return ""
    table = cell.closest("table")
    if cell.tag == "td" and table and type(scope) is not Scope:
        tables = scope.page.derive(_tables)
        if table not in tables:
            tables[table] = Table(table)
        return _plain(tables[table].heading_over(cell, row) or "")
    siblings = markup.children(row)
    labels = [one for one in siblings[: siblings.index(cell)] if one.tag in ("th", "dt")] or siblings[:1]
    return "" if labels[-1] == cell else _plain(markup.text_of(labels[-1]))


def _tables(page: Page) -> dict[Element, Table]:
    return {}


def _labels_beside(match: Match) -> list[str]:
    """All the labels and headings of its table or list."""
    holder = match.read[0].closest("table, dl")
    is_by_column = type(match.scope) is not Scope
    css = "th, dt, tr:first-child > td" if is_by_column else "th, dt, td:first-child"
    return [_plain(markup.text_of(cell)) for cell in holder.select(css)] if holder else []


def _label_move(now: Match, before: Sequence[Match]) -> Move:
    """A label may be reworded. It is another if a label beside it is more like the old one."""
    label = now.place.label
    old_labels = {match.place.label for match in before}
    if not label or label in old_labels or "" in old_labels:
        return Move.NONE
    own = _likeness(label, old_labels)
    rival = max((_likeness(other, old_labels) for other in _labels_beside(now) if other != label), default=0)
    if own == rival:
        return Move.ELSEWHERE
    return Move.DISPLACED if own < rival else Move.NONE


def _likeness(label: str, others: Collection[str]) -> float:
    words = set(label.split())
    return max(len(words.intersection(other.split())) / len(words.union(other.split())) for other in others)


def _plain(label: str) -> str:
    return " ".join(_WORD.findall(heading_key(label)))


def _is_a_sale(first: Element, old: Element, as_it_was: Element) -> bool:
    """The site has marked the old price as such, or the one beside it as reduced. An advert does neither."""

    def marks(element: Element) -> tuple[object, ...]:
        inner = [(child.tag, child.attr("class")) for child in markup.children(element)]
        return element.attr("class"), element.attr("style"), inner, _WORD.findall(element.text)

    is_reduced = first.tag == "ins" or _NAMES_A_SALE(first.attr("class") or "")
    return marks(old) != marks(as_it_was) or bool(is_reduced and markup.parent(first) == markup.parent(old))
