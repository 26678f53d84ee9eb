"""What a field is to give, and what a selector for it does give: always through the real loaders."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydantic import ValidationError

from crawler.authoring.embedded import Spec
from crawler.authoring.spots import LINK_ATTRIBUTES, Spot, normal
from crawler.config.pages import Field
from crawler.config.site import Site
from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.items import Values, is_empty
from crawler.loaders.fields import CompiledField, RowLoader
from crawler.loaders.processors import Chain, Setting, Unreadable
from crawler.loaders.queries import Scope

NUMBER_TYPES = ("int", "float", "price")
_LONGEST_TYPED_TEXT = 80


@cache
def plain_setting(locale: str | None = None) -> Setting:
    return Setting(Site.model_validate({"locale": locale}), {})


def comparable(value: Any) -> Any:
    """Hashable, and equal for values that a person would call the same."""
    if isinstance(value, str):
        return normal(value)
    if isinstance(value, list):
        return tuple(map(comparable, value))
    if isinstance(value, dict):
        is_file = "sha256" in value and "url" in value
        return comparable(value["url"]) if is_file else tuple((key, comparable(v)) for key, v in sorted(value.items()))
    return value


def _may_be_number_or_date(spot: Spot) -> bool:
    is_short = len(spot.text) <= _LONGEST_TYPED_TEXT
    return is_short and spot.name not in (*LINK_ATTRIBUTES, "id") and any(map(str.isdigit, spot.text))


@dataclass(frozen=True)
class Case:
    """A row or page, and the value that a field has there."""

    scope: Scope
    wanted: Any
    names: Values = field(default_factory=dict)
    """The other fields, for `format`."""
    written: str = ""
    """The value as the page shows it, where that is known."""


class Goal:
    """A field that lacks only its selector."""

    def __init__(self, name: str, rest: Spec, setting: Setting, *, whole_lists: bool = True) -> None:
        """`rest` holds the later stages. Without `whole_lists`, a wanted list is only some of the values."""
        self.name, self.rest, self.setting = name, rest, setting
        self.type: str = rest.get("type", "text")
        self.gathers = bool(rest.get("many")) or "join" in rest
        self.reworks = bool(rest.keys() & {"regex", "jmes", "process", "format"})
        self._whole_lists = whole_lists
        stages = CompiledField(Field.model_validate(rest), setting).stages[1:]
        self._later_stages = Chain(*(stage for _, stage in stages))
        self._read: dict[tuple[str, str], list[Any]] = {}

    def read(self, value: Any, page: Page, names: Values) -> list[Any]:
        """What the later stages make of a selected value."""
        context = {"page": page, "names": names, "unreadable": []}
        return [one for one in self._later_stages([value], context) if not isinstance(one, Unreadable)]

    def values_at(self, spot: Spot, page: Page, names: Values) -> list[Any]:
        """The comparable values that the field would have if it selected this spot."""
        if not self.reworks:
            if self.type == "text":
                return [spot.normal if isinstance(spot.value, str) else spot.value]
            if self.type in ("url", "file"):
                if not (spot.name in LINK_ATTRIBUTES or spot.text.startswith(("http", "/"))):
                    return []
            elif self.type != "bool" and not _may_be_number_or_date(spot):
                return []
        key = (repr(spot.value), page.url)
        if key not in self._read or "format" in self.rest:
            self._read[key] = [comparable(value) for value in self.read(spot.value, page, names)]
        return self._read[key]

    def compile(self, selector: Spec) -> "Callable[[Scope, Values], tuple[Any, list[Any]]] | None":
        """A function that gives the field's value and all that it chose from. None for a selector that is no good."""
        try:
            compiled = CompiledField(Field.model_validate(self.rest | selector), self.setting)
        except ValidationError:
            return None

        def run(scope: Scope, names: Values) -> tuple[Any, list[Any]]:
            scope.page.scanner = None  # or each selector tried would run again beside the next
            loader = RowLoader(scope.page, names)
            try:
                found = compiled.selection.find(scope, names)
                choices = compiled.input_processor(found[:12], loader.context)
                return loader.add_value(compiled, found).get_output_value(compiled), choices
            except PageError:
                return None, []

        return run

    def is_met(self, got: Any, wanted: Any) -> bool:
        if is_empty(wanted):
            return is_empty(got)
        if self.type == "bool" and got is None:
            got = False
        if isinstance(got, list) and not self._whole_lists:
            return set(comparable(wanted)) <= set(comparable(got))
        return bool(comparable(got) == comparable(wanted))
