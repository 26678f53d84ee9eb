"""`sitewright try`: what a page type makes of one page, and why."""

from dataclasses import dataclass, field

from crawler.authoring.preview.hints import hints_for
from crawler.authoring.preview.trace import Trace, trace, trace_compiled, trace_field
from crawler.config.load import LoadedSite
from crawler.config.site import Site
from crawler.config.types import suggestion
from crawler.documents.page import Page
from crawler.errors import InputError
from crawler.items import Values
from crawler.loaders.fields import Row
from crawler.loaders.links import LinkReader
from crawler.loaders.members import first_member
from crawler.loaders.processors import narrow_stages, process_stages
from crawler.loaders.queries import Scope
from crawler.loaders.reader import PageReader, compile_site, stored_values
from crawler.loaders.selection import Selection, variants_of
from crawler.tasks import Kind, Link, PageResult, Task


@dataclass(frozen=True)
class Part:
    """A field, a link or `rows`, traced in one row."""

    name: str
    traces: list[Trace]
    summary: str = ""


@dataclass
class Preview:
    items: list[Values]
    """With the rows that travel on to a detail page."""
    links: list[Link]
    parts: list[Part] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_page_type(site: Site, name: str | None) -> None:
    if name is not None and name not in site.pages:
        raise InputError(f"{site.name} has no page type {name}; {suggestion(name, site.pages)}")


def try_page(loaded: LoadedSite, name: str, page: Page, data: Values) -> Preview:
    """`data` is the start entry's, or the row that was carried to the page."""
    readers = compile_site(loaded)
    task = Task("", page.url, name, Kind.START, "", data=data)
    reader = readers[name]
    members = reader.config.members
    whole = Scope(first_member(page, members, loaded.site.http.max_size) if members else page)
    result = reader.read(page, task)
    data = reader.earlier(page, task)
    carried = [stored_values(link.row.values) for link in result.links if link.row]
    followed = [Link(url, target, Kind.FOLLOW) for target, urls in result.follow.items() for url in urls]
    preview = Preview(
        [item.values for item in result.items] + [row for row in carried if row],
        [*result.links, *followed, *result.next[:1]],
    )
    scopes = _trace_rows(preview, loaded, reader, whole, data) if reader.config.rows else [whole]
    rows = [reader.fields.load(scope, data) for scope in scopes]
    if rows:
        _trace_fields(preview, reader, scopes, rows)
        for link in reader.details:
            _trace_link(
                preview, link, scopes[0], rows[0].names, sum(found.kind == Kind.DETAIL for found in result.links)
            )
    names = rows[0].names if rows and not reader.config.rows else data
    for link in (*reader.follows, *reader.nexts):
        _trace_link(preview, link, whole, names, len(link.read(whole, names)) if _selects(link) else 0)
    if any(link.auto for link in reader.config.next) and not result.next:
        preview.notes.append("next: auto finds no next page here.")
    preview.notes += _notes_on(result)
    if not result.matched:
        fitting = [other for other in readers if other != name and readers[other].read(page).items]
        preview.notes += [f"The page type {other} finds items here: add --page {other}" for other in fitting[:1]]
    if result.counts["empty"]:
        preview.notes = ["The page matches `empty`: its list is rightly empty."]
    preview.notes = list(dict.fromkeys(preview.notes))
    return preview


def _trace_rows(preview: Preview, loaded: LoadedSite, reader: PageReader, whole: Scope, data: Values) -> list[Scope]:
    traces = []
    scopes = reader.rows(whole, data)
    for selector in reader.config.rows:
        variant, jmes_first = variants_of(selector)[-1 if whole.is_data else 0]
        stages = [*narrow_stages(variant), *process_stages(variant, loaded.hooks)]
        selection = Selection(variant, "text" if stages else "element", loaded.site, jmes_first)
        traces.append(trace(selection, stages, whole, data))
        if not traces[-1].is_lost:
            break
    preview.parts.append(Part("rows", traces, f"{len(scopes)} found"))
    if not scopes:
        preview.notes += _hints("rows", traces, whole)
    return scopes


def _trace_fields(preview: Preview, reader: PageReader, scopes: list[Scope], rows: list[Row]) -> None:
    # A row in which nothing is found, as a table's heading, is no item and so no failure.
    counted = [index for index, row in enumerate(rows) if row.found] or list(range(len(rows)))
    for named in reader.fields.fields:
        lacking = [index for index in counted if named.name in rows[index].unfilled]
        index = (lacking or counted)[0]
        traces = trace_field(named, scopes[index], rows[index].names)
        summary = f"{len(counted) - len(lacking)} of {len(counted)}" if reader.config.rows else ""
        if reader.config.rows and 0 < len(lacking) < len(counted):
            summary += f"; row {index + 1} shown"
        preview.parts.append(Part(named.name, traces, summary))
        if len(lacking) == len(counted):
            preview.notes += _hints(named.name, traces, scopes[index])


def _selects(reader: LinkReader) -> bool:
    link = reader.link
    return getattr(link, "selects", not getattr(link, "all", False))


def _trace_link(preview: Preview, reader: LinkReader, scope: Scope, names: Values, found: int) -> None:
    if _selects(reader):
        traces = [trace_compiled(reader.field, scope, names)]
        preview.parts.append(Part(reader.kind, traces, f"{found} found"))
        if not found and reader.kind != Kind.NEXT:
            preview.notes += _hints(reader.kind, traces, scope)


def _hints(name: str, traces: list[Trace], scope: Scope) -> list[str]:
    return [hint for one in traces if one.matches_nothing for hint in hints_for(name, one.selector, scope)]


def _notes_on(result: PageResult) -> list[str]:
    notes = [f"`where` drops {result.counts['dropped']} of the rows."] if result.counts["dropped"] else []
    for key, count in result.counts.items():
        if key.startswith("incomplete/"):
            notes.append(f"{key.split('/', 2)[2]} is required, so {count} without it would not be stored.")
        elif key in result.samples and not key.startswith(("unfilled/", "unreadable/")):
            notes.append(f"{key.partition('/')[0].replace('_', ' ').capitalize()}: {result.samples[key]}")
    keys = [item.key for item in (*result.items, *(link.row for link in result.links if link.row)) if item.key]
    if len(set(keys)) < len(keys):
        notes.append(f"`key` is the same as an earlier row's in {len(keys) - len(set(keys))}, which would be lost.")
    return notes
