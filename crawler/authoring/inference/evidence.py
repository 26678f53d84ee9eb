"""Judges a selector by what it finds: in the example's own row or page, and in the others."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial

from crawler.authoring.inference import labels, names, regexes
from crawler.authoring.inference.candidates import Candidate
from crawler.authoring.inference.dom import Element, attribute, is_in_prose
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import is_whole_page
from crawler.authoring.inference.paths import link_kinds
from crawler.authoring.inference.ranker import Features, share
from crawler.authoring.inference.similarity import own_names
from crawler.authoring.inference.target import Reading, Sample, Target, comparable
from crawler.config.template import as_text
from crawler.items import is_empty

_NAME_OR_TEXT = re.compile(r""""[^"]*"|'[^']*'|[.#][\w-]+""")
_MOST_TIMES_AS_LONG = 6


def own_evidence(target: Target, candidate: Candidate, own: Reading, sample: Sample) -> Features:
    if target.gathers:
        return Features(
            more_than_examples=not set(comparable(own.value)) <= set(comparable(sample.wanted)),
            bare_list=bool(candidate.features["plain_tag"]) and not candidate.features["anchor"],
        )
    # Being first among several is luck that another page may not share.
    rivals = 0 if candidate.by_label else own.rivals
    element = candidate.location.element
    is_counted = bool(candidate.features["position"]) and not candidate.by_label and is_whole_page(own.scope)
    return Features(
        first_of_several=rivals > 0,
        first_for_all_rows=rivals > 0 and bool(candidate.features["in_page"]),
        first_of_many=math.log10(rivals or 1),
        counts_in_prose=is_counted and element is not None and is_in_prose(element),
    )


def uses_own_words(candidate: Candidate, target: Target, own: Reading) -> bool:
    """Whether it holds one of this item's values, as `.author-ada` does, and so fits no other item."""
    selector = candidate.selector
    written = [part for key in ("css", "xpath") for part in _NAME_OR_TEXT.findall(selector.get(key, ""))]
    written.append(re.sub(r"\\[A-Za-z]", " ", selector.get("regex", "")))
    page = own.scope.page
    titles = map(layout_of(page).text, layout_of(page).headlines[:1]) if is_whole_page(own.scope) else ()
    values = [" ".join(names.words(text)) for text in (*target.item_texts, *titles)]
    values = [value for value in values if len(value) > 2 and not names.relatedness(target.name, value)]
    return any(f" {value} " in f" {' '.join(names.words(part))} " for part in written for value in values)


def evidence_elsewhere(target: Target, candidate: Candidate, own: Reading, others: Sequence[Reading]) -> Features:
    """`others` are its readings of rows or pages whose values are not known."""
    if not others:
        return Features()
    filled = [other for other in others if not is_empty(other.value)]
    empty = share(len(others) - len(filled), len(others))
    is_constant = bool(filled) and all(other.value == own.value for other in filled)

    def where(test: Callable[[Reading, Reading], object]) -> float:
        return share(sum(bool(test(other, own)) for other in filled), len(others))

    features = Features(
        never_found=not filled,
        other_shape=where(lambda other, own: _shape(other) != _shape(own)),
        other_length=where(_has_other_length),
        odd_values=where(partial(is_odd, target)),
        cut_elsewhere=where(partial(is_cut_elsewhere, target)),
    )
    if is_whole_page(own.scope):
        return features + Features(
            empty_pages=empty,
            constant_on_pages=is_constant,
            displaced=where(lambda other, own: is_crowded(other, own) and own.value in other.choices()[1:]),
            crowded_pages=0 if candidate.by_label else where(is_crowded),
            misplaced=where(_is_misplaced),
        )
    return features + Features(
        empty_rows=empty,
        constant_in_rows=is_constant,
        crowded_rows=where(is_crowded),
        other_element=where(lambda other, own: _looks(other) != _looks(own)),
    )


def is_crowded(other: Reading, own: Reading) -> bool:
    """Whether it gives only the first of more values than the example's row or page has."""
    return not isinstance(own.value, list) and other.rivals > own.rivals


def _shape(reading: Reading) -> str:
    return regexes.shape(reading.value) if isinstance(reading.value, str) and not reading.value_is_link else ""


def is_odd(target: Target, other: Reading, own: Reading) -> bool:
    """Whether a text cannot well be of the example's kind."""
    if not isinstance(own.value, str) or own.value_is_link:
        return False
    text = as_text(other.value)
    if target.dates and target.dates.whole and target.type == "text":
        return re.fullmatch(target.dates.whole, text) is None
    return regexes.pattern_of(own.value) is not None and not any(map(str.isdigit, text))


def _has_other_length(other: Reading, own: Reading) -> bool:
    shorter, longer = sorted(len(as_text(one.value)) + 3 for one in (other, own))
    return longer > _MOST_TIMES_AS_LONG * shorter


def is_cut_elsewhere(target: Target, other: Reading, own: Reading) -> bool:
    """Whether what a regex leaves off begins or ends otherwise than at the example, as when it cuts inside a name."""
    if own.field.field.regex is None or target.reworks or target.dates or not isinstance(own.value, str):
        return False
    return any(theirs and theirs != ours for ours, theirs in zip(_leftover(own), _leftover(other), strict=True))


def _leftover(reading: Reading) -> tuple[str, str]:
    """The marks on each side of the value, up to the first letter or digit."""
    before, after = next(filter(None, (regexes.edges(one, as_text(reading.value)) for one in reading.texts)), ("", ""))
    return _up_to_a_word(before[::-1]), _up_to_a_word(after)


def _up_to_a_word(text: str) -> str:
    start = re.match(r"(\W*)(?:(\d)|(\w))?", text)
    assert start is not None
    return "".join(start[1].split()) + ("0" if start[2] else "a" if start[3] else "")


def _looks(reading: Reading) -> object:
    first = next(iter(reading.matches), None)
    return (first.tag, own_names(first)) if isinstance(first, Element) else None


def _is_misplaced(other: Reading, example: Reading) -> bool:
    """Whether what was found on another page stands under another label, or in another part of the page."""
    ours = example.location
    theirs = other.location
    if ours is None or theirs is None or ours.element is None or theirs.element is None:
        return False
    our_layout = layout_of(example.scope.page)
    their_layout = layout_of(other.scope.page)
    if their_layout.is_boilerplate(theirs.element) > our_layout.is_boilerplate(ours.element):
        return True
    our_kinds, their_kinds = (link_kinds(attribute(one, "href"))[:1] for one in (ours.element, theirs.element))
    if our_kinds and their_kinds and our_kinds != their_kinds and not example.value_is_link:
        return True
    found = (labels.label_of(ours, our_layout), labels.label_of(theirs, their_layout))
    stems = [{word[:5] for word in names.words(label.text)} for label in found if label and label.is_sure]
    return len(stems) == 2 and stems[0].isdisjoint(stems[1])
