"""Drafts a site file, and checks it on the pages that it was drafted from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from crawler.authoring.inference.field_types import TYPE_KEYS
from crawler.authoring.inference.layout import SAME_TEMPLATE, template_similarity
from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import Target, comparable, default_setting
from crawler.authoring.learn.details import Details, detail_columns, draft_details
from crawler.authoring.learn.doubts import Cause, Doubt
from crawler.authoring.learn.draft import Draft, readers_of, site_text
from crawler.authoring.learn.examples import Examples, is_in_content, is_in_headline, locate, texts_of, why_not_found
from crawler.authoring.learn.fragments import draft_from_fragment
from crawler.authoring.learn.from_examples import draft_from_examples
from crawler.authoring.learn.from_json import draft_from_json, pointed_in
from crawler.authoring.learn.from_page import draft_from_page, main_list, obstacle_on
from crawler.authoring.learn.from_traffic import source_among, with_detail_request
from crawler.authoring.learn.keys import add_key
from crawler.authoring.learn.paging import find_way_on, request_key, total_on
from crawler.authoring.learn.traffic import Exchange
from crawler.config.template import as_text
from crawler.documents.page import Page
from crawler.items import Values, is_empty
from crawler.loaders.processors import Setting
from crawler.loaders.reader import stored_values
from crawler.tasks import Kind, Link


@dataclass(frozen=True)
class LearnResult:
    text: str
    """The site file. Empty where nothing was found."""
    items: list[list[Values]]
    """What it gives on each page that it was run on. A row has its detail page's fields where that was read."""
    doubts: list[Doubt]
    """Why it may be wrong, and each example that it does not give."""
    draft: Draft = field(default_factory=Draft)
    """What `text` was written from."""


def learn_site(
    pages: Sequence[Page],
    examples: Examples,
    start: Sequence[str] = (),
    settings: Spec | None = None,
    related: Mapping[str, Page] | None = None,
    first: Draft | None = None,
) -> LearnResult:
    """Sends no request.

    The examples are those of one item, on the first page or on its row's own page. Further pages are of either kind.
    `related` is what `fetch_related` gave, and `first` what it was given.
    `settings` are further top-level keys for the site file.
    """
    settings = settings or {}
    draft, pages, detail = _draft_site(
        pages, examples, Link(pages[0].url, "list", Kind.START), settings, related or {}, first
    )
    start = [url for url in start if not detail or all(url != page.url for page in detail.all_pages)]
    return _result(draft, pages, examples, start, settings, detail.pages if detail else {})


def find_source(
    exchanges: Sequence[Exchange], examples: Examples, settings: Spec, drawn: Page | None = None
) -> Exchange | None:
    """The request whose answer has the examples or, without any, the list that the drawn page shows."""
    setting = default_setting(settings.get("locale"))
    return source_among(exchanges, [first_draft([one.page], examples, setting) for one in exchanges], drawn)


def learn_from_request(
    source: Exchange,
    exchanges: Sequence[Exchange],
    examples: Examples,
    settings: Spec,
    related: Mapping[str, Page] | None = None,
) -> LearnResult:
    """Sends no request. Among `exchanges` may be the list's second page, and the request for a row's details."""
    known = {
        request_key(one.link): one.page for one in exchanges if one.page.url != source.url or one.body != source.body
    }
    known |= related or {}
    draft, pages, detail = _draft_site([source.page], examples, source.link, settings, known)
    if absent := absent_examples(examples, draft) if detail is None else None:
        draft = with_detail_request(draft, absent, exchanges, default_setting(settings.get("locale")))
    if source.credentials:
        message = f"the browser also sent {', '.join(source.credentials)}; add a `login`, or set it in `http.headers`"
        draft.doubts.append(Doubt("start", Cause.UNCHECKED, message))
    if headers := source.own_headers:
        http = settings.get("http", {})
        settings = settings | {"http": http | {"headers": headers | http.get("headers", {})}}
    start = {"url": source.url} | source.posting if source.posting else source.url
    return _result(draft, pages, examples, [start], settings, {})


def _draft_site(
    pages: Sequence[Page],
    examples: Examples,
    request: Link,
    settings: Spec,
    related: Mapping[str, Page],
    first: Draft | None = None,
) -> tuple[Draft, Sequence[Page], Details | None]:
    """With the pages of the first one's kind that it was checked on."""
    setting = default_setting(settings.get("locale"))
    draft = first or first_draft(pages[:1], examples, setting)
    if not draft.rows:
        pages = [*pages, *(page for page in related.values() if template_similarity(page, pages[0]) >= SAME_TEMPLATE)]
        return first_draft(pages, examples, setting) if pages[1:] and draft.fields else draft, pages, None
    absent = absent_examples(examples, draft)
    detail = draft_details(draft, absent, pages[1:], related, setting) if absent else None
    way, following, doubts = find_way_on(draft, pages[0], request, related)
    lists = [page for page in (*pages, following) if page and not (detail and page in detail.all_pages)]
    if lists[1:] and draft.fields:
        draft = first_draft(lists, examples, setting)
    if draft.rows and draft.fields:
        add_key(draft, setting, lambda: _run(draft, lists, settings, {}))
    draft.next = way
    if way and draft.rows:
        draft.total = total_on(pages[0], len(draft.rows.records), setting)
    draft.doubts += doubts
    if detail:
        draft.detail_link = detail.link
        draft.detail_fields = detail.fields
        draft.doubts += detail.doubts
    return draft, lists, detail


def _result(
    draft: Draft,
    pages: Sequence[Page],
    examples: Examples,
    start: Sequence[str | Spec],
    settings: Spec,
    details: Mapping[str, Page],
) -> LearnResult:
    is_there = any(
        not isinstance(text, str) or text in pages[0].source for given in examples.values() for text in given
    )
    if not (is_there or (examples and draft.fields)) and (obstacle := obstacle_on(pages[0], draft)):
        return LearnResult("", [], [Doubt("the page", Cause.NO_DATA, obstacle)])
    items = _run(draft, pages, settings, details) if draft.fields or draft.detail_fields else [[]]
    doubts = [*_not_found(examples, draft, items[0], pages[0], default_setting(settings.get("locale"))), *draft.doubts]
    if not items[0]:
        return LearnResult("", [], doubts)
    return LearnResult(site_text(draft, start, settings), items, doubts, draft)


def first_draft(pages: Sequence[Page], examples: Examples, setting: Setting) -> Draft:
    """Of the first page's own page type. It lacks the examples that are not on that page."""
    if pointed := pointed_in(pages[0], examples):
        return draft_from_json(pages[0], pointed, setting)
    if fragment := draft_from_fragment(pages, lambda inner: first_draft(inner, examples, setting)):
        return fragment
    if not examples:
        return draft_from_page(pages, setting)
    found = locate(examples, pages[0], setting)
    if not found:
        return Draft(main_list(pages[0]))
    draft = draft_from_examples(pages, found)
    # A value of the row's own page may be in the list's menu by chance, and one of its categories is the headline.
    shown = [one for one in found if is_in_content(one, pages[0])]
    shown = [one for one in shown if not (one.is_several and is_in_headline(one, pages[0]))]
    has_category = any(one.is_several and is_in_headline(one, pages[0]) for one in found)
    if (has_category or not draft.rows) and 0 < len(shown) < len(found):
        listed = draft_from_examples(pages, shown)
        return listed if listed.rows and not listed.doubts and detail_columns(listed) else draft
    return draft


def absent_examples(examples: Examples, draft: Draft) -> Examples:
    return {name: given for name, given in examples.items() if name not in draft.fields}


def _run(draft: Draft, pages: Sequence[Page], settings: Spec, details: Mapping[str, Page]) -> list[list[Values]]:
    reader, *detail = readers_of(site_text(draft, [], settings))
    items = []
    for page in pages:
        result = reader.read(page)
        rows = []
        for link in result.links:
            own = detail[0].read(details[link.url]).items if link.url in details else []
            rows.append(stored_values(link.row.values if link.row else {}) | (own[0].values if own else {}))
        items.append([*filter(None, rows), *(item.values for item in result.items)])
    return items


def _not_found(examples: Examples, draft: Draft, items: list[Values], page: Page, setting: Setting) -> Iterator[Doubt]:
    fields = draft.fields | draft.detail_fields
    untyped = {doubt.part for doubt in draft.doubts if doubt.cause == Cause.UNREADABLE}
    for name, given in examples.items():
        target = Target(name, {key: value for key, value in fields.get(name, {}).items() if key in TYPE_KEYS}, setting)
        values = {comparable(one) for item in items for one in _as_list(item.get(name)) if not is_empty(one)}
        values |= {as_text(one) for item in items for one in _as_list(item.get(name)) if isinstance(one, int | float)}
        for text in texts_of(name, given, page) if name not in untyped else ():
            is_on_detail_page = name in draft.detail_fields and len(given) == 1
            if values.isdisjoint(map(comparable, [*target.read(text, page, {}), text])) and not is_on_detail_page:
                yield Doubt(name, Cause.NOT_FOUND, f'"{text}" {why_not_found(text, page)}')


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
