"""A field of a site file, compiled into a selection and an ItemLoader's processors."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from itemloaders import ItemLoader
from itemloaders.processors import Compose, Identity, Join, MapCompose, TakeFirst

from crawler.config.pages import Alternatives, Field
from crawler.config.template import as_text
from crawler.documents.page import Page
from crawler.items import Values, is_empty, storable
from crawler.loaders.processors import (
    NO_VALUE,
    Context,
    Setting,
    Stage,
    Unreadable,
    clean_stages,
    narrow_stages,
    new_context,
    own_error,
    run,
    to_bool,
    type_stages,
)
from crawler.loaders.queries import Scope, scope_of
from crawler.loaders.selection import Selection, Want, variants_of
from crawler.values.relative_time import RelativeTime

_CONVERTED = ("int", "float", "price", "date", "datetime")


def wanted_from_element(field: Field) -> Want:
    reworked = field.regex is not None or field.jmes is not None
    if field.fields:
        return "text" if reworked or field.process else "element"
    if field.type in ("url", "file"):
        return "link or text" if reworked or field.process or field.format else "link"
    if field.type == "bool" and not reworked:
        return "presence"
    if field.type == "markdown":
        return "html" if reworked or field.process or field.format else "element"
    if field.type in _CONVERTED and field.jmes is None:
        # A step of the user's own expects the digits that it saw when it was written.
        is_rewritten = any(step.sub or step.call for step in field.process)
        return "digits" if is_rewritten or "date" in field.type else "number"
    return "html" if field.type == "html" else "raw text" if field.join == "" else "text"


def _as_texts(values: list[Any]) -> list[str]:
    return [as_text(value) for value in values if value is not None]


def _output_processor(many: bool, separator: str | None) -> Callable[[list[Any]], Any]:
    if separator is None:
        return Identity() if many else TakeFirst()
    return Compose(_as_texts, Join(separator)) if separator else Compose(_as_texts, Join(""), str.split, Join())


class CompiledField:
    """One alternative of a field: its selection, and its input and output processors."""

    def __init__(self, field: Field, setting: Setting, want: Want | None = None, jmes_first: str | None = None) -> None:
        self.field = field
        self.selection = Selection(field, want or wanted_from_element(field), setting.site, jmes_first)
        narrowing = list(narrow_stages(field))
        later = [*clean_stages(field, setting), *type_stages(field, setting)]
        if field.fields:
            self._nested = FieldSet(field.fields, setting)
            later.append(("fields", self._load_nested))
        self.stages: list[Stage] = [("select", self.selection.take), *narrowing, *later]
        # Builtins that are lists are meant whole, unless something picks from them.
        is_list = field.builtin in ("keywords", "links") and len(self.stages) == 1 and field.join is None
        self.many = field.many or (is_list and "many" not in field.model_fields_set)
        self.takes_first = not self.many and field.join is None
        self.in_page = field.within == "page"
        self.converts = field.type in _CONVERTED
        # What is selected in the whole page is narrowed there too, once for all its rows.
        self._narrow_in_page = MapCompose(*(stage for _, stage in narrowing))
        functions = [stage for _, stage in (later if self.in_page else narrowing + later)]
        self.input_processor: Callable[..., Any] = MapCompose(*functions) if functions else Identity()
        self.output_processor = _output_processor(self.many, field.join)
        self.values: Callable[[Scope, Context], Iterable[list[Any]]] = (
            self._copies if self.in_page else self.selection.one_by_one if self.takes_first else self._at_once
        )
        """For `add_value`. A field that takes its first value gets them one by one, and processes no more."""
        self.on_data = next((CompiledField(one, setting, want, path) for one, path in variants_of(field)[1:]), None)

    def for_scope(self, scope: Scope, names: Values) -> "CompiledField":
        if self.on_data is None:
            return self
        if source := self.field.source:
            return self.on_data if isinstance(names.get(source), dict | list) else self
        return self.on_data if (scope.page.is_data if self.in_page else scope.is_data) else self

    def read(self, scope: Scope, names: Values) -> tuple[Any, list[Unreadable]]:
        """Its value when it stands alone, and the text that would not convert."""
        loader = PageLoader(scope.page, names)
        try:
            value = loader.get_output_value("value") if loader.add_field("value", self, scope) else None
        except ValueError as error:
            raise own_error(error) from None
        return value, loader.context["unreadable"]

    def all_values(self, scope: Scope, names: Values) -> list[Any]:
        """Every value, before the output processor. It is for links, which are no item's fields."""
        field = self.for_scope(scope, names)
        values = [value for some in field.values(scope, new_context(scope.page, names)) for value in some]
        return run(field.input_processor, values, scope.page, names) if len(field.stages) > 1 else values

    def _at_once(self, scope: Scope, context: Context) -> Iterable[list[Any]]:
        return [self.selection.values(scope, context)]

    def _copies(self, scope: Scope, context: Context) -> Iterable[list[Any]]:
        found = scope.page.derive(self._in_whole_page)
        return ([_own_copy(value)] for value in found) if self.takes_first else [list(map(_own_copy, found))]

    def _in_whole_page(self, page: Page) -> list[Any]:
        return run(self._narrow_in_page, self.selection.values(Scope(page), new_context(page, {})), page, {})

    def _load_nested(self, match: Any, loader_context: Context) -> Values | None:
        row = self._nested.load(scope_of(loader_context["page"], match), loader_context["names"])
        loader_context["unreadable"] += [text for _, text in row.unreadable]
        if not row.found or row.lacks:
            return None
        return {name: value for name, value in row.values.items() if not name.startswith("_")}


class PageLoader(ItemLoader):
    """The ItemLoader of a page type. A field's processors are those of the alternative that was last added."""

    def __init__(self, page: Page, names: Values) -> None:
        super().__init__(**new_context(page, names))
        self.fields: dict[str, CompiledField] = {}

    def get_input_processor(self, field_name: str) -> Callable[..., Any]:
        return self.fields[field_name].input_processor

    def get_output_processor(self, field_name: str) -> Callable[..., Any]:
        return self.fields[field_name].output_processor

    def add_field(self, name: str, field: CompiledField, scope: Scope) -> bool:
        """Selects, as `add_css` would. Gives whether that found a value, and leaves nothing behind if not."""
        context = self.context
        if field.on_data:
            field = field.for_scope(scope, context["names"])
        self.fields[name] = field
        for values in field.values(scope, context):
            if values and (collected := self.add_value(name, values).get_collected_values(name)):
                break
        else:
            return False
        if field.takes_first and len(collected) > 1:
            del collected[1:]
        if field.converts:
            for index, value in enumerate(collected):
                if type(value) is Unreadable:
                    collected[index] = None
                    if value is not NO_VALUE:
                        context["unreadable"].append(value)
        if field.takes_first:
            is_found = collected[0] is not None and collected[0] != ""
        else:
            is_found = collected.count(None) < len(collected) and (field.many or self.get_output_value(name) != "")
        if not is_found:
            self.replace_value(name, [])
        return is_found


@dataclasses.dataclass(slots=True)
class Row:
    """What a set of fields found in one row or page."""

    names: Values
    """Its values joined to the earlier ones: the nearer wins unless it is empty."""
    values: Values = dataclasses.field(default_factory=dict)
    found: bool = False
    unfilled: list[str] = dataclasses.field(default_factory=list)
    lacks: list[str] = dataclasses.field(default_factory=list)
    """Required fields that it does not have."""
    unreadable: list[tuple[str, Unreadable]] = dataclasses.field(default_factory=list)
    precision: dict[str, int] | None = None
    """As on `Item`."""


class NamedField:
    def __init__(self, name: str, alternatives: Alternatives, setting: Setting) -> None:
        self.name = name
        self.alternatives = [CompiledField(field, setting) for field in alternatives]
        self.required = any(field.required for field in alternatives)
        self.default = next((_typed_default(field) for field in alternatives if field.default is not None), None)
        first = self.alternatives[0]
        self.is_bool = first.field.type == "bool" and not first.many and self.default is None
        self.many = first.many
        self.is_constant = all(field.value is not None for field in alternatives)
        self.is_dated = any("date" in field.type for field in alternatives)
        self.uses_names = any(
            field.source or field.format or field.terms or field.fields or field.value is not None
            for field in alternatives
        )


def _typed_default(field: Field) -> Any:
    """YAML leaves `1.50` and `no` as text, but the field's type says what was meant."""
    default = field.default
    if isinstance(default, str) and field.type in ("float", "price") and re.fullmatch(r"-?\d+\.\d+", default):
        return float(default)
    return to_bool(default) if isinstance(default, str) and field.type == "bool" else storable(default)


def _own_copy(value: Any) -> Any:
    """A pipeline may change one item's list, which must not be another's too."""
    if type(value) is list:
        return [one if type(one) is str else _own_copy(one) for one in value]
    return own_copies(value) if type(value) is dict else value


def own_copies(values: Values) -> Values:
    return {name: _own_copy(value) for name, value in values.items()}


class FieldSet:
    def __init__(self, fields: Mapping[str, Alternatives], setting: Setting) -> None:
        self.fields = [NamedField(name, alternatives, setting) for name, alternatives in fields.items()]
        self._always_found = bool(fields) and all(field.is_constant or field.is_bool for field in self.fields)

    def load(self, scope: Scope, earlier: Values) -> Row:
        row = Row(own_copies(earlier) if earlier else {}, found=self._always_found)
        loader = PageLoader(scope.page, row.names)
        try:
            self._add_fields(loader, scope, row)
            self._take_values(loader, row, None)
        except ValueError as error:
            raise own_error(error) from None
        return row

    def _add_fields(self, loader: PageLoader, scope: Scope, row: Row) -> None:
        unreadable = loader.context["unreadable"]
        unparsed = loader.context["unparsed"]
        for field in self.fields:
            if field.uses_names:
                self._take_values(loader, row, field)
            for alternative in field.alternatives:
                misses = len(unreadable)
                if loader.add_field(field.name, alternative, scope):
                    if misses:
                        del unreadable[:misses]
                    # What is the same for every row does not show that there is one.
                    if not (field.is_constant or (alternative.in_page and type(scope) is not Scope)):
                        row.found = True
                    break
            else:
                unreadable += unparsed
            if unreadable:
                row.found = True
                row.unreadable.append((field.name, unreadable[0]))
                unreadable.clear()
            unparsed.clear()

    def _take_values(self, loader: PageLoader, row: Row, until: NamedField | None) -> None:
        """Moves what has been loaded so far into the row, where later fields can use it."""
        item = loader.load_item()
        for field in self.fields[len(row.values) :]:
            if field is until:
                return
            name = field.name
            if (value := item.get(name)) is None:
                self._fall_back(field, row)
                continue
            if field.is_dated and type(value) is not str and (precisions := list(_precisions(value))):
                row.precision = {**(row.precision or {}), name: max(precisions)}
            row.values[name] = row.names[name] = storable(_own_copy(value) if field.uses_names else value)

    @staticmethod
    def _fall_back(field: NamedField, row: Row) -> None:
        name = field.name
        if field.is_bool:
            row.values[name] = False
        else:
            row.values[name] = _own_copy(field.default) if field.default is not None else [] if field.many else None
            row.unfilled.append(name)
        if is_empty(row.names.get(name)):
            row.names[name] = row.values[name]
            if field.required and field.default is None:
                row.lacks.append(name)


def _precisions(value: Any) -> Iterator[int]:
    return (one.precision for one in (value if type(value) is list else [value]) if type(one) is RelativeTime)
