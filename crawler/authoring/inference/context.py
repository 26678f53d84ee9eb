"""Judges a selector by the surroundings of what it finds."""

import re

from crawler.authoring.inference import labels, names
from crawler.authoring.inference.dom import Element, attribute
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import Location, is_whole_page, locations_in
from crawler.authoring.inference.paths import link_kinds
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import Reading, Target
from crawler.loaders.queries import Scope

_NAME_OR_TEXT = re.compile(r""""[^"]*"|'[^']*'|[.#][\w-]+""")


def uses_own_words(selector: Spec, target: Target, scope: Scope) -> bool:
    """Whether it holds one of this item's values, as `.author-ada` does, and so fits no other item."""
    written = [part for key in ("css", "xpath") for part in _NAME_OR_TEXT.findall(selector.get(key, ""))]
    written.append(re.sub(r"\\[A-Za-z]", " ", selector.get("regex", "")))
    layout = layout_of(scope.page)
    titles = map(layout.text, layout.headlines[:1]) if is_whole_page(scope) and not scope.page.is_data else ()
    values = [" ".join(names.words(text)) for text in (*target.item_texts, *titles)]
    values = [value for value in values if len(value) > 2 and not names.relatedness(target.name, value)]
    return any(f" {value} " in f" {' '.join(names.words(part))} " for part in written for value in values)


def is_misplaced(other: Reading, example: Reading) -> bool:
    """Whether what was found on another page stands under another label, or in another part of the page."""
    ours, theirs = _location(example), _location(other)
    if ours is None or theirs is None or ours.element is None or theirs.element is None:
        return False
    our_layout, their_layout = layout_of(example.scope.page), layout_of(other.scope.page)
    if their_layout.is_boilerplate(theirs.element) > our_layout.is_boilerplate(ours.element):
        return True
    our_kinds, their_kinds = (link_kinds(attribute(one, "href"))[:1] for one in (ours.element, theirs.element))
    if our_kinds and their_kinds and our_kinds != their_kinds and not example.value_is_link:
        return True
    our_label, their_label = labels.label_of(ours, our_layout), labels.label_of(theirs, their_layout)
    if not (our_label and their_label) or max(our_label.doubt, their_label.doubt) >= 2:
        return False
    return not {word[:5] for word in names.words(our_label.text)} & {w[:5] for w in names.words(their_label.text)}


def _location(reading: Reading) -> Location | None:
    first = next(iter(reading.matches), None)
    if isinstance(first, Element):
        return Location("element", "", first)
    if isinstance(first, str) and len(first) < 300:
        return next((one for one in locations_in(reading.scope) if one.value == first.strip()), None)
    return None
