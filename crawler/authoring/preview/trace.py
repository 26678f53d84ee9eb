"""Follows a field through its real stages, to see which of them loses the value."""

from dataclasses import dataclass
from typing import Any

from crawler.authoring.inference.target import default_setting, run_stages
from crawler.config.pages import Selector
from crawler.documents import markup
from crawler.documents.json_text import parse_json
from crawler.export.preview import brief
from crawler.items import Values, is_empty
from crawler.loaders.fields import CompiledField, NamedField
from crawler.loaders.processors import Stage, Unreadable
from crawler.loaders.queries import Scope
from crawler.loaders.selection import Selection
from crawler.secrets import SECRETS

_MOST_VALUES = 200


@dataclass(frozen=True)
class Step:
    stage: str
    """As the site file has it: `css .price`."""
    values: list[Any]
    loss: str = ""
    """Why nothing is left after it."""


@dataclass(frozen=True)
class Trace:
    selector: Selector
    steps: list[Step]

    @property
    def is_lost(self) -> bool:
        return bool(self.steps[-1].loss)

    @property
    def matches_nothing(self) -> bool:
        return bool(self.steps[0].loss) and not self.steps[0].values


def describe(selector: Selector) -> str:
    keys = {"from": selector.source} | {
        key: getattr(selector, key, None) for key in ("column", "css", "xpath", "header", "builtin", "value", "attr")
    }
    return " ".join(f"{key} {value}" for key, value in keys.items() if value is not None) or "the source"


def shown(value: Any) -> str:
    value = SECRETS.hide_in(markup.source_of(value) if (is_element := isinstance(value, markup.Element)) else value)
    return f'"{brief(value, 70)}"' if isinstance(value, str) and not is_element else brief(value, 70)


def trace_field(field: NamedField, scope: Scope, names: Values) -> list[Trace]:
    """Its alternatives, up to the one that finds something."""
    traces = []
    for alternative in field.alternatives:
        traces.append(trace_compiled(alternative, scope, names))
        if not traces[-1].is_lost:
            break
    return traces


def trace_compiled(field: CompiledField, scope: Scope, names: Values) -> Trace:
    field = field.for_scope(scope, names)
    return trace(field.selection, field.stages[1:], Scope(scope.page) if field.in_page else scope, names)


def trace(selection: Selection, later: list[Stage], scope: Scope, names: Values) -> Trace:
    selector = selection.selector
    matches = selection.find(scope, names)[:_MOST_VALUES]
    values = run_stages([("select", selection.take)], matches, scope.page, names)
    steps = [
        Step(describe(selector), values or matches, "" if values else _why_unselected(selection, matches, scope, names))
    ]
    for key, stage in later:
        if steps[-1].loss:
            break
        given = values
        values = run_stages([(key, stage)], values, scope.page, names)
        unreadable = [value for value in values if isinstance(value, Unreadable)]
        # A field that takes its first value stops at one that will not convert.
        is_spoilt = unreadable and (
            len(unreadable) == len(values) or (unreadable[0] is values[0] and not getattr(selector, "many", True))
        )
        loss = str(unreadable[0]) if is_spoilt else "" if values else _why_dropped(key, given[0])
        setting = getattr(selector, key, "") if key in ("regex", "jmes", "format", "type") else ""
        steps.append(Step(f"{key} {setting}".strip(), [value for value in values if value not in unreadable], loss))
    return Trace(selector, steps)


def _why_unselected(selection: Selection, matches: list[Any], scope: Scope, names: Values) -> str:
    selector = selection.selector
    if selector.source and is_empty(names.get(selector.source)):
        return f"the field {selector.source} is empty"
    if selector.jmes and not selection.query and matches == [None]:
        return "this is not JSON; select the script that holds it with `css` or `regex`"
    if matches:
        lacking = "no href or src" if selection.want.startswith("link") else "no text; take an attribute with `attr`"
        return f"matched {shown(matches[0])}, which has {lacking}"
    if (column := getattr(selector, "column", None)) and not scope.column(column):
        return f'there is no cell under a heading "{column}"'
    if selector.attr and selection.query:
        bare = Selection(selector.model_copy(update={"attr": None}), "element", default_setting().site).find(
            scope, names
        )
        if bare:
            return f"matched {shown(bare[0])}, which has no attribute {selector.attr}"
    return "the selector matched nothing" if selection.query else "gave nothing"


def _why_dropped(key: str, given: Any) -> str:
    if key == "regex":
        return f"the regex did not match {shown(given)}"
    if key == "jmes":
        data = parse_json(given) if isinstance(given, str) else given
        if isinstance(data, dict):
            return f"the path found nothing; the keys at the top are {brief(list(data))}"
        return f"{shown(given)} is not JSON" if data is None else f"the path found nothing in {shown(data)}"
    reasons = {"format": "a field that it names is empty", "type": f"{shown(given)} is not an http or https URL"}
    return reasons.get(key, f"nothing was left of {shown(given)}")
