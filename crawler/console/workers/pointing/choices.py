"""What the user has changed in `learn`'s draft. It holds while the draft is made anew."""

from dataclasses import dataclass, field, replace

from crawler.authoring.inference.dates import strptime_format
from crawler.authoring.inference.specs import Spec, field_spec
from crawler.authoring.learn.draft import Draft
from crawler.console.workers.pointing.picks import Pick, by_name
from crawler.documents.page import Page
from crawler.errors import InputError

TYPES = ("text", "int", "float", "price", "bool", "date", "datetime", "url", "markdown", "html", "file")


@dataclass(frozen=True)
class Field:
    id: str
    """Stays the same when it is renamed."""
    name: str
    drafted_name: str
    picks: list[Pick]
    """Empty for one that `learn` suggested, or added for the key."""


@dataclass
class Choices:
    """Fields go by their ids."""

    names: dict[str, str] = field(default_factory=dict)
    types: dict[str, Spec] = field(default_factory=dict)
    """`type`, and any `date_format`."""
    removed: set[str] = field(default_factory=set)
    key: list[str] | None = None
    """None leaves it to `learn`."""
    next: Spec | str | None = None
    """None leaves it to `learn`, and an empty text reads only the first page."""

    def fields(self, draft: Draft, picks: list[Pick]) -> list[Field]:
        picked = by_name(picks)
        found = [Field(own[0].id, name, name, own) for name, own in picked.items()]
        for name in draft.fields:
            if name not in picked and (own_id := f"drafted-{name}") not in self.removed:
                found.append(Field(own_id, self.names.get(own_id, name), name, []))
        return found

    def applied_to(self, draft: Draft, fields: list[Field]) -> Draft:
        taken = [one.name for one in fields]
        if twice := next((name for name in taken if taken.count(name) > 1), None):
            raise InputError(f"another field is named {twice} already")
        own = [one for one in fields if one.drafted_name in draft.fields]
        if self.key is None:
            key = [one.name for one in own if one.drafted_name in draft.key]
        else:
            key = [one.name for one in own if one.id in self.key]
        helpers = {name: spec for name, spec in draft.detail_fields.items() if name.startswith("_")}
        return replace(
            draft,
            fields=self._specs(draft.fields, fields),
            detail_fields=self._specs(draft.detail_fields, fields) | helpers,
            key=key if draft.rows else [],
            next=draft.next if self.next is None or not draft.rows else self.next,
        )

    def _specs(self, drafted: dict[str, Spec], fields: list[Field]) -> dict[str, Spec]:
        own = (one for one in fields if one.drafted_name in drafted)
        return {one.name: _with_type(drafted[one.drafted_name], self.types.get(one.id)) for one in own}


def type_for(kind: str, text: str, page: Page) -> Spec:
    """`text` is one of the field's values. For 03/04, the page's other dates may show which is the month."""
    written = strptime_format(text, page) if kind in ("date", "datetime") else None
    return {"type": kind, "date_format": written} if written else {"type": kind}


def _with_type(spec: Spec, chosen: Spec | None) -> Spec:
    if chosen is None:
        return spec
    outdated = ("type",) if chosen["type"] in ("date", "datetime") else ("type", "date_format")
    return field_spec({}, {key: value for key, value in spec.items() if key not in outdated} | chosen)
