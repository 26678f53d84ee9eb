"""What a field is to give, and what a selector for it does give: always through the real loaders."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

from itemloaders.processors import MapCompose
from pydantic import ValidationError

from crawler.authoring.inference.dates import DateFormat
from crawler.authoring.inference.dom import Element
from crawler.authoring.inference.layout import layout_of
from crawler.authoring.inference.locations import LINK_ATTRIBUTES, Location, locations_in, normal
from crawler.authoring.inference.specs import Spec
from crawler.config.pages import Field
from crawler.config.site import Site
from crawler.config.template import as_text
from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.items import Values, is_empty
from crawler.loaders.fields import CompiledField
from crawler.loaders.processors import Setting, Stage, Unreadable, run
from crawler.loaders.queries import Scope
from crawler.loaders.selection import Selection

NUMBER_TYPES = ("int", "float", "price")
NEAR = 0.5
"""The likeness from which a value may be the wanted one."""
_LONGEST_TYPED_TEXT = 80
_RELATIVE_URL = re.compile(r"[^\s/.]*[/.]\S*")
_PARTS = re.compile(r"\d+|[A-Za-zÀ-ӿ]+|[^\W\d]")


@cache
def default_setting(locale: str | None = None) -> Setting:
    return Setting(Site.model_validate({"locale": locale}), {})


def comparable(value: Any) -> Any:
    """Hashable, and equal for values that a person would call the same."""
    if isinstance(value, str):
        return normal(value)
    if isinstance(value, bool):
        return (bool, value)  # or true would equal 1
    if isinstance(value, list):
        return tuple(map(comparable, value))
    if isinstance(value, dict):
        is_file = "sha256" in value and "url" in value
        return comparable(value["url"]) if is_file else tuple((key, comparable(v)) for key, v in sorted(value.items()))
    return value


def _may_be_link(location: Location) -> bool:
    is_path = location.kind == "json" and _RELATIVE_URL.fullmatch(location.text) is not None
    return is_path or location.name in LINK_ATTRIBUTES or location.text.startswith(("http", "/"))


def _may_be_number_or_date(location: Location) -> bool:
    is_short = len(location.text) <= _LONGEST_TYPED_TEXT
    return is_short and location.name not in (*LINK_ATTRIBUTES, "id") and any(map(str.isdigit, location.text))


def _may_be_date(text: str) -> bool:
    """It has three parts, or is one long number. Reading any other text as a date is slow, and fails."""
    return len(_PARTS.findall(text)) > 2 or re.search(r"\d{6}", text) is not None


@dataclass(frozen=True)
class Sample:
    """A row or page, and the value that a field has there."""

    scope: Scope
    wanted: Any
    names: Values = field(default_factory=dict)
    """The other fields, for `format`."""
    written: str = ""
    """The value as the page shows it, where that is known."""


@dataclass(frozen=True)
class Reading:
    """What a field gave in one row or page."""

    value: Any
    scope: Scope
    field: CompiledField
    names: Values

    @cached_property
    def matches(self) -> list[Any]:
        """What its selector matched."""
        try:
            scope = Scope(self.scope.page) if self.field.in_page else self.scope
            return self.field.selection.find(scope, self.names)
        except PageError:
            return []

    @property
    def texts(self) -> list[str]:
        """Of its matches."""
        text = layout_of(self.scope.page).text
        return [text(one) if isinstance(one, Element) else as_text(one) for one in self.matches]

    @cached_property
    def location(self) -> Location | None:
        """Of its first match."""
        first = next(iter(self.matches), None)
        if isinstance(first, Element):
            return Location("element", "", first)
        if isinstance(first, str) and len(first) < 300:
            return next((one for one in locations_in(self.scope) if one.value == first.strip()), None)
        return None

    @property
    def value_is_link(self) -> bool:
        return self.field.field.type in ("url", "file")

    @cached_property
    def rivals(self) -> int:
        """How many other values it matches after the one that it gives."""
        if len(self.matches) < 2 and self.field.field.regex is None:
            return 0
        return max(len(set(map(comparable, self.choices()))) - 1, 0)

    def choices(self) -> list[Any]:
        """The values of its first matches, of which a field that is no list takes one."""
        try:
            return run_stages(self.field.stages, self.matches[:12], self.scope.page, self.names)
        except PageError:
            return []


def run_stages(stages: Sequence[Stage], values: list[Any], page: Page, names: Values) -> list[Any]:
    return run(MapCompose(*(stage for _, stage in stages)), values, page, names)


@dataclass(eq=False)
class Target:
    """A field that lacks only its selector."""

    name: str
    rest: Spec
    """Its later stages."""
    setting: Setting
    whole_lists: bool = True
    """If not, a wanted list is only some of the values."""
    dates: DateFormat | None = None
    """How the page writes its values, where those are dates."""
    item_texts: Sequence[str] = ()
    """All the values of the example's item, none of which belongs in a selector."""
    nearness: Callable[[Any, Any], float] | None = None
    """How near a value is to the wanted one, from 0 to 1, where it need not be equal."""

    def __post_init__(self) -> None:
        rest = self.rest
        self.type: str = rest.get("type", "text")
        self.gathers = bool(rest.get("many")) or "join" in rest
        self.reworks = bool(rest.keys() & {"regex", "jmes", "process", "format"})
        self._later_stages = CompiledField(Field.model_validate(rest), self.setting).stages[1:]
        self._as_text = Selection(Field.model_validate(rest), "text")
        self._read: dict[tuple[str, str], list[Any]] = {}

    def read(self, value: Any, page: Page, names: Values) -> list[Any]:
        """What the later stages make of a selected value."""
        return [one for one in run_stages(self._later_stages, [value], page, names) if not isinstance(one, Unreadable)]

    def values_at(self, location: Location, page: Page, names: Values) -> list[Any]:
        """The comparable values that the field would have if it selected this location."""
        if "remove" in self.rest and location.kind == "element" and location.element is not None:
            text = self._as_text.take(location.element, {"page": page})
            location = Location("element", text or "", location.element)
        if not self.reworks:
            if self.type == "text":
                return [location.normal if isinstance(location.value, str) else comparable(location.value)]
            if self.type in ("url", "file"):
                if not _may_be_link(location):
                    return []
            elif (self.type != "bool" and not _may_be_number_or_date(location)) or (
                self.type in ("date", "datetime") and not _may_be_date(location.text)
            ):
                return []
        key = (repr(location.value), page.url)
        if key not in self._read or "format" in self.rest:
            self._read[key] = [comparable(value) for value in self.read(location.value, page, names)]
        return self._read[key]

    def compile(self, selector: Spec) -> Callable[[Scope, Values], Reading] | None:
        """The field with this selector, as a function. None for a selector that is no good."""
        try:
            compiled = CompiledField(Field.model_validate(self.rest | selector), self.setting)
        except ValidationError:
            return None

        def read(scope: Scope, names: Values) -> Reading:
            try:
                value = compiled.read(scope, names)[0]
            except PageError:
                value = None
            return Reading(value, scope, compiled.for_scope(scope, names), names)

        return read

    def likeness(self, got: Any, wanted: Any) -> float:
        """1 for the wanted value, 0 for one that is nothing like it."""
        if self.is_met(got, wanted):
            return 1
        if self.nearness is None or is_empty(got) or is_empty(wanted):
            return 0
        return self.nearness(got, wanted)

    def is_met(self, got: Any, wanted: Any) -> bool:
        if is_empty(wanted):
            return is_empty(got)
        if self.type == "bool" and got is None:
            got = False
        if isinstance(got, list) and not self.whole_lists:
            return set(comparable(wanted)) <= set(comparable(got))
        return bool(comparable(got) == comparable(wanted))
