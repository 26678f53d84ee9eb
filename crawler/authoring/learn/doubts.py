"""The reasons for which a draft may be wrong. Each function gives the gravest first, and only that one is told."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

from crawler.authoring.inference.evidence import is_crowded, is_cut_elsewhere, is_odd
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import normal, row_element
from crawler.authoring.inference.ranker import SURE_MARGIN
from crawler.authoring.inference.search import Learned
from crawler.authoring.inference.specs import inline, short_form
from crawler.authoring.inference.target import Reading
from crawler.authoring.learn.lists import Listing
from crawler.config.template import as_text
from crawler.export.preview import brief
from crawler.items import is_empty
from crawler.loaders.queries import Scope

_ADD_A_PAGE = "give a second page of this kind to check it on"
_ONLY_ASIDE = "only in the header, a menu, a sidebar or the footer"


class Cause(StrEnum):
    NO_DATA = "no data"
    NOT_FOUND = "not found"
    MORE_THAN_EXAMPLES = "more than the examples"
    SAME_EVERYWHERE = "same on every page"
    BOILERPLATE = "outside the content"
    OWN_WORDS = "this page's own words"
    UNCHECKED = "not checked"
    DISAGREES = "other pages disagree"
    ROWS_LEFT_OUT = "rows left out"
    OTHER_ROWS = "rows of another kind"
    UNREADABLE = "values of another type"
    OFTEN_EMPTY = "often empty"


@dataclass(frozen=True)
class Doubt:
    part: str
    """A field's name, `rows`, `detail` or `next`."""
    cause: Cause
    message: str

    def __str__(self) -> str:
        return f"{self.part}: {self.message}"


Flaw = tuple[Cause, str]


def gravest(part: str, flaws: Iterable[Flaw]) -> list[Doubt]:
    return [Doubt(part, *flaw) for flaw in islice(flaws, 1)]


def quoted(values: Sequence[object], most: int = 3) -> str:
    shown = ", ".join(f'"{brief(as_text(value), 50)}"' for value in values[:most])
    return shown + (f" and {len(values) - most} more" if len(values) > most else "")


_FLAWS = {
    "more_than_examples": (
        Cause.MORE_THAN_EXAMPLES,
        "it gives more values than the examples; repeat the name for each",
    ),
    "own_words": (Cause.OWN_WORDS, "its selector holds words of this one item, and may fit no other"),
    "misplaced": (Cause.DISAGREES, "on another page it finds something under another label or in another place"),
    "counts_in_prose": (Cause.UNCHECKED, "its selector goes by position in a sentence"),
    "never_found": (Cause.DISAGREES, "it finds nothing in the other rows or pages that were read"),
}
"""The features that are doubted even in the best candidate."""
_NO_RIVAL = ("constant_on_pages", "constant_in_rows", "more_than_examples")
"""A runner-up with one of these is no reason for doubt."""
_UNCHECKED = {
    "position": "its selector goes by position",
    "first_of_several": "its selector matches other values too, and the example is only the first",
    "cut_in_sentence": "it is cut out of a longer text",
    "mention": "it is cut out of a longer text",
    "cut_date_blindly": "it is cut out of a longer text",
    "cut_unanchored": "it is cut out of a longer text",
    "link_in_heading": "it goes by a link in a heading, which other pages may lack",
    "label_doubtful": "the page has no name or label for it",
    "plain_tag": "the page has no name or label for it",
    "nameless_anchor": "only the tag around it tells it from other values",
}
"""Those that are doubted where no other page bears the selector out."""


def _field_flaws(learned: Learned) -> Iterator[Flaw]:
    yield from (_FLAWS[flaw] for flaw in _FLAWS if learned.features[flaw])
    for other in learned.runners_up:
        if any(other.features[flaw] for flaw in _NO_RIVAL):
            continue
        # Where the other gives only a part of each value, nothing is lost.
        if (pair := learned.disagreement(other)) and not _holds(*pair):
            ours = "nothing" if is_empty(pair[0]) else quoted(pair[:1])
            yield Cause.DISAGREES, f"elsewhere it gives {ours}, but {quoted(pair[1:])} may be meant"


def _holds(ours: object, theirs: object) -> bool:
    return isinstance(ours, str) and isinstance(theirs, str) and normal(theirs) in normal(ours)


def page_field_flaws(learned: Learned) -> Iterator[Flaw]:
    """For a field of a page that is one item."""
    features = learned.features
    found = [value for value in learned.elsewhere if not is_empty(value)]
    is_optional = learned.candidate.by_label and len(found) < len(learned.elsewhere)
    if features["aside"] and (features["constant_on_pages"] or not found):
        yield Cause.BOILERPLATE, f"the example was found {_ONLY_ASIDE}"
    if features["constant_on_pages"] and len(found) > 1 and not is_optional:
        yield (
            Cause.SAME_EVERYWHERE,
            f"it gives {quoted(found[:1])} on all {len(found) + 1} pages where it finds something",
        )
    yield from _field_flaws(learned)
    if features["crowded_pages"] ** 2 >= 0.5:
        yield Cause.DISAGREES, "on other pages it matches several values, and gives only the first"
    if not learned.elsewhere and not features["named_like_field"]:
        yield from ((Cause.UNCHECKED, f"{_UNCHECKED[one]}; {_ADD_A_PAGE}") for one in _UNCHECKED if features[one])


def row_field_flaws(learned: Learned, rows: list[Scope], is_rare: bool) -> Iterator[Flaw]:
    """`is_rare` is for a value that the other examples' row lacks."""
    target = learned.target
    example = learned.own
    readings = [learned.read(row, {}) for row in rows]
    filled = [one for one in readings if not is_empty(one.value)]
    element = learned.candidate.location.element
    if learned.features["in_page"] and element and layout_of(example.scope.page).is_boilerplate(element):
        yield Cause.BOILERPLATE, f"the example was found {_ONLY_ASIDE}"
    if example.rivals and (learned.features["in_page"] or (target.dates and "regex" in learned.selector)):
        yield Cause.DISAGREES, f"it gives only the first of {quoted(example.choices())}"
    if learned.features["constant_in_rows"] and learned.features["in_page"] and learned.features["position"]:
        yield Cause.SAME_EVERYWHERE, "it gives every row the example, by its position on the page"
    if odd := [one.value for one in filled if is_cut_elsewhere(target, one, example)]:
        yield Cause.DISAGREES, f"in other rows it may cut the text at the wrong place: {quoted(odd)}"
    if odd := [one.value for one in filled if is_odd(target, one, example)]:
        yield Cause.DISAGREES, f"in other rows it gives values unlike the example: {quoted(odd)}"
    cut_from = [text for one in filled if one.field.field.regex for text in one.texts[:1]]
    if target.dates and (days := list(filter(None, map(target.dates.several_days_in, cut_from)))):
        yield Cause.ROWS_LEFT_OUT, f"some rows name several days, and it gives one: {quoted(days)}"
    if crowded := [one for one in filled if is_crowded(one, example)]:
        yield Cause.DISAGREES, f"some rows have several values, and it gives the first: {quoted(crowded[0].choices())}"
    empty = [one for one in readings if is_empty(one.value) and not _is_blank(one, learned)]
    if not (is_rare or target.gathers) and (empty or 2 * len(filled) < len(readings)):
        count = len(readings) - len(filled)
        shown = f", as in {quoted([_text_of(empty[0].scope)])}" if empty else ""
        yield Cause.OFTEN_EMPTY, f"it finds nothing in {count} of {len(readings)} rows{shown}"
    yield from _field_flaws(learned)


def _is_blank(reading: Reading, learned: Learned) -> bool:
    """Whether the row has the value's column or key, and nothing in it."""
    selector = learned.selector
    if "column" in selector:
        cells = reading.scope.column(selector["column"])
        return bool(cells) and not any(map(str.isalnum, "".join(getattr(cell, "text", str(cell)) for cell in cells)))
    return "jmes" in selector and "regex" not in selector


def _text_of(row: Scope) -> str:
    element = row_element(row)
    return as_text(row.whole()) if element is None else layout_of(row.page).text(element)


def list_flaws(best: Listing, rivals: list[Listing]) -> Iterator[Flaw]:
    rows = best.rows
    if rows is not None:
        if len(best.left_over) > len(rows.records) / 50:
            yield Cause.ROWS_LEFT_OUT, f"the page has more such values in no item: {quoted(best.left_over)}"
        if rows.left_out:
            yield Cause.ROWS_LEFT_OUT, f"these look like rows too, but are left out: {quoted(rows.left_out)}"
        if best.features["outnumbered"]:
            yield Cause.ROWS_LEFT_OUT, "the page has more values like an example than it has rows"
        if best.features["lookalikes_uneven"] or (
            best.features["lookalikes_doubled"] and best.features["repeats_in_row"] > 0.5
        ):
            yield Cause.ROWS_LEFT_OUT, "some rows have several such values, and may be several items"
        if best.features["rows_aside"]:
            yield Cause.BOILERPLATE, f"the list is {_ONLY_ASIDE}"
        if best.features["rows_from_margins"]:
            yield Cause.OTHER_ROWS, "it also matches parts of the header, a menu, a sidebar or the footer"
    for other in rivals:
        if other.features.cost < best.features.cost + SURE_MARGIN and _count(other) != _count(best):
            selector = other.rows and inline(short_form(other.rows.selector))
            meant = f"the {_count(other)} rows of {selector}" if selector else "one item"
            yield Cause.OTHER_ROWS, f"{meant} may be meant, and not {_count(best)}"


def _count(listing: Listing) -> int:
    return len(listing.rows.records) if listing.rows else 1
