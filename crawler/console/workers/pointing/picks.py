"""The values that the user has clicked or typed."""

from dataclasses import dataclass

from crawler.authoring.inference.dom import Element, ancestors, children, lineage
from crawler.authoring.inference.locations import row_element
from crawler.authoring.inference.target import Target
from crawler.authoring.learn.draft import Draft
from crawler.authoring.learn.examples import Examples
from crawler.authoring.learn.from_json import JsonValue
from crawler.console.workers.pointing.pages import Part
from crawler.documents.markup import text_of
from crawler.loaders.processors import Setting


@dataclass(frozen=True)
class Pick:
    id: str
    name: str
    side: str
    value: Element | str
    """An element, a value in JSON, or a text that was typed."""
    clicked: Part | None = None
    """Where it began, before it was widened or narrowed. None for a typed one."""
    is_named_by_user: bool = False

    def is_at(self, part: Part) -> bool:
        """Values in JSON may be equal, and yet in different places."""
        return self.value is part if isinstance(part, JsonValue) else self.value == part

    @property
    def wider(self) -> Element | None:
        """The nearest element around it that has more text."""
        if not isinstance(self.value, Element):
            return None
        text = text_of(self.value)
        around = (one for one in ancestors(self.value) if one.tag not in ("body", "html"))
        return next((one for one in around if text_of(one) != text), None)

    @property
    def narrower(self) -> Element | None:
        """One step back toward what was clicked, or else its first part."""
        element = self.value
        if not isinstance(element, Element) or not isinstance(self.clicked, Element):
            return None
        text = text_of(element)
        line = lineage(self.clicked)
        if element in line[1:]:
            way_back = reversed(line[: line.index(element)])
            inner = next((one for one in way_back if text_of(one) != text), self.clicked)
            return self.clicked if text_of(inner) == text_of(self.clicked) else inner
        parts = (one for child in children(element) for one in child.iter_elements(include_self=True))
        return next((one for one in parts if text_of(one) not in ("", text)), None)


def by_name(picks: list[Pick]) -> dict[str, list[Pick]]:
    found: dict[str, list[Pick]] = {}
    for pick in picks:
        found.setdefault(pick.name, []).append(pick)
    return found


def examples_of(picks: list[Pick]) -> Examples:
    return {name: [pick.value for pick in own] for name, own in by_name(picks).items()}


def is_read_already(part: Part, draft: Draft, picks: list[Pick], setting: Setting) -> bool:
    """As the second row's title is, once the first's was clicked."""
    if isinstance(part, JsonValue):
        return any(isinstance(pick.value, JsonValue) and pick.value.is_like(part) for pick in picks)
    line = lineage(part)
    rows = [row for row in draft.rows.records if row_element(row) in line] if draft.rows else []
    if not rows or rows[0] is draft.example_row:
        return False
    picked = {pick.name for pick in picks} & draft.fields.keys()
    runs = filter(None, (Target(name, {}, setting).compile(draft.fields[name]) for name in picked))
    found = [one for run in runs if (got := run(rows[0], {})).value is not None for one in got.matches[:1]]
    return any(one in line and one.text.strip() == part.text.strip() for one in found)
