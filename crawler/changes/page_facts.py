"""What the site file says of each page type's items: where their fields come from, and what identifies them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from crawler.config.pages import Field
from crawler.items import digest
from crawler.runs.plan import Plan

_NOT_FROM_THE_BODY = frozenset(
    """url status language last_modified expires fetched_at server cms mobile depth path_depth subdomain
    path_segment""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class PageFacts:
    name: str
    has_rows: bool = False
    is_open_ended: bool = True
    """Whether pages of any kind are read as this type: under `follow: all`, or by a spider of the user's own."""
    reads_data: bool = False
    content: tuple[str, ...] = ()
    """The stored fields that are read from the page's own body."""
    owners: Mapping[str, str] = field(default_factory=dict)
    """For each declared field of its items, the page type that declares it."""
    definitions: Mapping[str, str] = field(default_factory=dict)
    """For each of them, a digest that changes when it is edited."""
    key_page: str = ""
    """The page type whose `key` identifies its items."""
    key: tuple[str, ...] = ()
    selects_next: bool = False
    """Whether its list goes on for just as long as `next` finds a link."""

    @property
    def carried(self) -> list[str]:
        return [name for name, owner in self.owners.items() if owner != self.name]

    @property
    def is_keyed_by_values(self) -> bool:
        return not self.key and (self.has_rows or not self.owners)

    def is_keyed_by(self, name: str) -> bool:
        return self.is_keyed_by_values or name in self.key

    def content_of(self, names: Iterable[str]) -> list[str]:
        """A spider of the user's own declares no fields, so all that it gives count."""
        return [name for name in names if name in self.content or not self.owners]


_known = WeakKeyDictionary[Plan, dict[str, PageFacts]]()
"""A plan leads to its whole crawler, which must not outlive its crawl in a process that goes on."""


def facts_of(plan: Plan, name: str) -> PageFacts:
    known = _known.setdefault(plan, {})
    if name not in known:
        known[name] = _work_out(plan, name)
    return known[name]


def _work_out(plan: Plan, name: str) -> PageFacts:
    site = plan.site
    if (page := site.pages.get(name)) is None:
        return PageFacts(name)
    pages = [*reversed(site.carriers(name)), name]
    owners = {field: owner for owner in pages for field in site.pages[owner].stored_fields}
    declared = {field: site.pages[owner].fields[field] for field, owner in owners.items()}
    key_page = next((owner for owner in reversed([name] if page.rows else pages) if site.pages[owner].key), "")
    return PageFacts(
        name,
        has_rows=bool(page.rows),
        is_open_ended=name in plan.open_ended or not plan.has_fixed_fields,
        reads_data=page.reads_data,
        content=tuple(field for field in page.stored_fields if any(map(_is_from_the_body, page.fields[field]))),
        owners=owners,
        definitions={field: _definition(plan, alternatives) for field, alternatives in declared.items()},
        key_page=key_page,
        key=site.pages[key_page].key if key_page else (),
        selects_next=bool(page.next) and not any(one.counts or one.until or one.max for one in page.next),
    )


def _definition(plan: Plan, alternatives: Iterable[Field]) -> str:
    fields = [field.model_dump(mode="json", exclude_defaults=True, warnings=False) for field in alternatives]
    return digest(plan.site.locale, plan.secrets.variables.hide_in(fields))


def _is_from_the_body(field: Field) -> bool:
    is_elsewhere = field.header or field.source or field.value is not None or field.builtin in _NOT_FROM_THE_BODY
    return not is_elsewhere and field.type != "file"
