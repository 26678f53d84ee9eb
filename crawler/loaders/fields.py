"""Fields compiled into ItemLoaders."""

import re
from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any, Self

from itemloaders import ItemLoader
from itemloaders.processors import Identity, Join, TakeFirst

from crawler.config.pages import Alternatives, Field
from crawler.config.template import as_text
from crawler.documents.page import Page
from crawler.items import Values, is_empty, storable
from crawler.loaders.processors import (
    Chain,
    Context,
    Setting,
    Stage,
    Unreadable,
    clean_stages,
    narrow_stages,
    to_bool,
    type_stages,
)
from crawler.loaders.queries import Scope, scope_of
from crawler.loaders.selection import Selection, Want


class JoinAsText(Join):
    def __call__(self, values: Any) -> str:
        joined = super().__call__([as_text(value) for value in values if value is not None])
        return joined if self.separator else " ".join(joined.split())


def wanted_from_element(field: Field) -> Want:
    reworked = field.regex is not None or field.jmes is not None
    if field.fields:
        return "text" if reworked or field.process else "element"
    if field.type in ("url", "file"):
        return "link or text" if reworked or field.process or field.format else "link"
    if field.type == "bool" and not reworked:
        return "presence"
    return "html" if field.type == "html" else "raw text" if field.join == "" else "text"


class CompiledField:
    """One alternative of a field: its selection, and its input and output processors."""

    def __init__(self, field: Field, setting: Setting, want: Want | None = None) -> None:
        self.field = field
        self.selection = Selection(field, want or wanted_from_element(field), setting.site)
        stages: list[Stage] = [("select", self.selection.take)]
        stages += chain(narrow_stages(field), clean_stages(field, setting), type_stages(field, setting))
        if field.fields:
            self._nested = FieldSet(field.fields, setting)
            stages.append(("fields", self._load_nested))
        self.stages = stages
        # Builtins that are lists are meant whole, unless something picks from them.
        is_list = field.builtin in ("keywords", "links") and len(self.stages) == 1 and field.join is None
        self.many = field.many or (is_list and "many" not in field.model_fields_set)
        self.takes_first = not self.many and field.join is None
        # A builtin's values are no elements or markup, and need no taking.
        self.input_processor = Chain(*(processor for _, processor in stages[bool(field.builtin) :]))
        self.is_storable = field.builtin not in (None, "structured") and len(stages) == 1
        self.output_processor: Callable[[list[Any]], Any] = (
            TakeFirst() if self.takes_first else Identity() if self.many else JoinAsText(field.join or "")
        )

    def _load_nested(self, match: Any, loader_context: Context) -> Values | None:
        row = self._nested.load(scope_of(loader_context["page"], match), loader_context["names"])
        loader_context["unreadable"] += [text for _, text in row.unreadable]
        if not row.found or row.lacks:
            return None
        return {name: value for name, value in row.values.items() if not name.startswith("_")}


class RowLoader(ItemLoader):
    """An ItemLoader for processors that were looked up when the site was compiled."""

    def __init__(self, page: Page, names: Values) -> None:
        super().__init__(page=page, names=names, unreadable=[])
        self._collected: dict[Any, list[Any]] = {}

    def add_value(self, field_name: Any, value: Any, *processors: Any, **options: Any) -> Self:
        """`field_name` is a CompiledField. A field that takes its first value processes no more than that."""
        process = field_name.input_processor
        if field_name.takes_first and len(value) > 1:
            values: list[Any] = next((found for one in value if (found := process([one], self.context))), [])
        else:
            values = process(value, self.context)
        self._collected[field_name] = values[:1] if field_name.takes_first else values
        return self

    def get_collected_values(self, field_name: Any) -> list[Any]:
        return self._collected[field_name]

    def get_output_value(self, field_name: Any) -> Any:
        values = self._collected[field_name]
        for index, value in enumerate(values):
            if type(value) is Unreadable:
                self.context["unreadable"].append(value)
                values[index] = None
        if not values or (values[0] is None and all(value is None for value in values)):
            return None
        return field_name.output_processor(values)


class Row:
    """What a set of fields found in one row or page."""

    __slots__ = ("found", "lacks", "names", "unfilled", "unreadable", "values")

    def __init__(self, earlier: Values) -> None:
        self.values: Values = {}
        self.names = dict(earlier)
        """Its values joined to the earlier ones: the nearer wins unless it is empty."""
        self.found = False
        self.unfilled: list[str] = []
        self.lacks: list[str] = []
        """Required fields that it does not have."""
        self.unreadable: list[tuple[str, Unreadable]] = []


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


def _typed_default(field: Field) -> Any:
    """YAML leaves `1.50` and `no` as text, but the field's type says what was meant."""
    default = field.default
    if isinstance(default, str) and field.type in ("float", "price") and re.fullmatch(r"-?\d+\.\d+", default):
        return float(default)
    return to_bool(default) if isinstance(default, str) and field.type == "bool" else storable(default)


class FieldSet:
    def __init__(self, fields: Mapping[str, Alternatives], setting: Setting) -> None:
        self.fields = [NamedField(name, alternatives, setting) for name, alternatives in fields.items()]
        self._always_found = bool(fields) and all(field.is_constant or field.is_bool for field in self.fields)

    def load(self, scope: Scope, earlier: Values) -> Row:
        row = Row(earlier)
        row.found = self._always_found
        names, values = row.names, row.values
        loader = RowLoader(scope.page, names)
        unreadable = loader.context["unreadable"]
        for field in self.fields:
            name = field.name
            for alternative in field.alternatives:
                misses = len(unreadable)
                value = loader.add_value(alternative, alternative.selection.find(scope, names)).get_output_value(
                    alternative
                )
                if value is not None and value != "":
                    del unreadable[:misses]
                    values[name] = names[name] = value if alternative.is_storable else storable(value)
                    row.found = row.found or not field.is_constant
                    break
            else:
                self._fall_back(field, row)
            if unreadable:
                row.found = True
                row.unreadable.append((name, unreadable[0]))
                unreadable.clear()
        return row

    @staticmethod
    def _fall_back(field: NamedField, row: Row) -> None:
        name = field.name
        if field.is_bool:
            row.values[name] = False
        else:
            row.values[name] = field.default if field.default is not None else [] if field.many else None
            row.unfilled.append(name)
        if is_empty(row.names.get(name)):
            row.names[name] = row.values[name]
            if field.required and field.default is None:
                row.lacks.append(name)
