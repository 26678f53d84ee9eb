"""The reasons for which a draft may be wrong."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from crawler.authoring.inference import names
from crawler.authoring.inference.dom import lineage
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import row_element
from crawler.authoring.inference.search import Learned
from crawler.authoring.inference.target import Target, comparable
from crawler.config.template import as_text
from crawler.documents.page import Page
from crawler.export.preview import brief
from crawler.items import is_empty
from crawler.loaders.queries import Scope

_SURE_COST = 3.2
"""What a selector may cost, at most, to be trusted on one page's evidence: a name or a label, and little else."""
_BY_TAG_ABOVE = re.compile(r"(?!h1|main|article)[a-z]\w* [a-z]*\.[\w-]+$")
_ONLY_ASIDE = "the example was found only in the header, a menu, a sidebar or the footer"
_ADD_A_PAGE = "give a second page of this kind to check it on"


class Cause(StrEnum):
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


def quoted(values: Sequence[object], most: int = 3) -> str:
    shown = ", ".join(f'"{brief(as_text(value), 50)}"' for value in values[:most])
    return shown + (f" and {len(values) - most} more" if len(values) > most else "")


def page_field_doubts(target: Target, learned: Learned, page: Page) -> Iterator[Doubt]:
    """For a field of a page that is one item. The gravest first."""
    name, own, element = target.name, learned.values[0], learned.candidate.location.element
    found = [value for value in learned.elsewhere if not is_empty(value)]
    varies = any(value != own for value in found)
    if element is not None and layout_of(page).is_boilerplate(element) and not varies:
        yield Doubt(name, Cause.BOILERPLATE, _ONLY_ASIDE)
    if learned.uses_own_words:
        yield Doubt(name, Cause.OWN_WORDS, "its selector holds words of this one item, and may fit no other")
    if learned.is_constant and (learned.filled == 1 or not learned.candidate.by_label):
        yield Doubt(
            name,
            Cause.SAME_EVERYWHERE,
            f"it gives {quoted([own])} on all {len(found) + 1} pages where it finds something",
        )
    if learned.misplaced:
        yield Doubt(name, Cause.DISAGREES, "on another page it finds something under another label or in another place")
    if learned.crowded >= 0.5:
        yield Doubt(name, Cause.DISAGREES, "on other pages it matches several values, and gives only the first")
    if learned.elsewhere and learned.counts_in_prose:
        yield Doubt(name, Cause.UNCHECKED, "its selector goes by position in a sentence")
    if learned.elsewhere and not found:
        yield Doubt(name, Cause.DISAGREES, "it finds nothing on the other pages that were read")
    for other in learned.runners_up:
        for ours, theirs in zip(learned.elsewhere, other.elsewhere, strict=True):
            if not is_empty(ours) and not is_empty(theirs) and not other.misplaced and _differ(ours, theirs):
                yield Doubt(
                    name,
                    Cause.DISAGREES,
                    f"on another page it gives {quoted([ours])}, but {quoted([theirs])} may be meant",
                )
    if not learned.elsewhere and (weakness := _weakness(name, learned, page)):
        yield Doubt(name, Cause.UNCHECKED, f"{weakness}; {_ADD_A_PAGE}")


def _differ(one: object, other: object) -> bool:
    return bool(comparable(one) != comparable(other))


def _weakness(name: str, learned: Learned, page: Page) -> str:
    if learned.is_by_position and not learned.candidate.by_label:
        return "its selector goes by position"
    if learned.rivals and not learned.candidate.by_label and not _is_meant_to_be_first(name, learned, page):
        return "its selector matches other values too, and the example is only the first"
    if _BY_TAG_ABOVE.match(learned.selector.get("css", "")):
        return "other values have its class too, and only the tag around it tells it from them"
    if "regex" in learned.selector and "jmes" not in learned.selector and learned.cost > _SURE_COST:
        return "it is cut out of a longer text"
    return "the page has no name or label for it" if learned.cost > _SURE_COST + 1 else ""


def _is_meant_to_be_first(name: str, learned: Learned, page: Page) -> bool:
    """As the first headline is, or the first line of the one element that is called like the field."""
    element, css = learned.candidate.location.element, learned.selector.get("css", "")
    if css.endswith("::text") and names.relatedness(name, css.split()[-1].removesuffix("::text")):
        return len(page.select(css.removesuffix("::text"))) == 1
    return element is not None and element.tag == "h1"


def row_field_doubts(target: Target, learned: Learned, row: Scope) -> Iterator[Doubt]:
    element, own, layout = learned.candidate.location.element, row_element(row), layout_of(row.page)
    if element and own and layout.is_boilerplate(element) and own not in lineage(element):
        yield Doubt(target.name, Cause.BOILERPLATE, _ONLY_ASIDE)
    if learned.filled < 0.5:
        yield Doubt(
            target.name, Cause.OFTEN_EMPTY, f"it finds something in only {learned.filled:.0%} of the other rows"
        )
