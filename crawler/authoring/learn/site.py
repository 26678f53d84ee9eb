"""Drafts a site file, and checks it on the pages that it was drafted from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from crawler.authoring.inference.specs import Spec
from crawler.authoring.inference.target import Target, comparable, default_setting
from crawler.authoring.learn.details import detail_columns, draft_details
from crawler.authoring.learn.doubts import Cause, Doubt
from crawler.authoring.learn.draft import Draft, readers_of, site_text
from crawler.authoring.learn.examples import Examples, is_in_content, is_in_headline, locate, texts_of, why_not_found
from crawler.authoring.learn.fragments import draft_from_fragment
from crawler.authoring.learn.from_examples import draft_from_examples
from crawler.authoring.learn.from_page import draft_from_page, main_list
from crawler.authoring.learn.keys import add_key
from crawler.config.template import as_text
from crawler.documents.page import Page
from crawler.documents.pager import find_next
from crawler.items import Values, is_empty
from crawler.loaders.processors import Setting
from crawler.loaders.reader import stored_values


@dataclass(frozen=True)
class LearnResult:
    text: str
    """The site file. Empty where nothing was found."""
    items: list[list[Values]]
    """What it gives on each page that it was run on. A row has its detail page's fields where that was read."""
    doubts: list[Doubt]
    """Why it may be wrong, and each example that it does not give."""


def learn_site(
    pages: Sequence[Page],
    examples: Examples,
    start: Sequence[str] = (),
    settings: Spec | None = None,
    related: Mapping[str, Page] | None = None,
) -> LearnResult:
    """Sends no request.

    The examples are those of one item, on the first page or on its row's own page. Further pages are of either kind.
    `related` is what `fetch_related` gave, and `settings` are further top-level keys for the site file.
    """
    settings, related = settings or {}, related or {}
    setting = default_setting(settings.get("locale"))
    draft, detail = first_draft(pages[:1], examples, setting), None
    if draft.rows:
        absent = absent_examples(examples, draft)
        detail = draft_details(draft, absent, pages[1:], related, setting) if absent else None
        following = related.get(find_next(pages[0]) or "")
        pages = [page for page in (*pages, following) if page and not (detail and page in detail.all_pages)]
    else:
        pages = [*pages, *related.values()]
    if pages[1:] and draft.fields:
        draft = first_draft(pages, examples, setting)
    if draft.rows:
        if draft.fields:
            add_key(draft, setting, lambda: _run(draft, pages, settings, {}))
        if detail:
            draft.detail_link, draft.detail_fields = detail.link, detail.fields
            draft.doubts += detail.doubts
            start = [url for url in start if all(url != page.url for page in detail.all_pages)]
        _add_next(draft, pages, settings)
    has_fields = draft.fields or draft.detail_fields
    items = _run(draft, pages, settings, detail.pages if detail else {}) if has_fields else [[]]
    doubts = [*_not_found(examples, draft, items[0], pages[0], setting), *draft.doubts]
    return LearnResult(site_text(draft, start, settings), items, doubts) if items[0] else LearnResult("", [], doubts)


def _add_next(draft: Draft, pages: Sequence[Page], settings: Spec) -> None:
    if draft.fields or draft.detail_fields:
        reader = readers_of(site_text(replace(draft, has_next=True), [], settings))[0]
        results = [reader.read(page) for page in pages]
        draft.has_next = any(result.next for result in results)
        if not draft.has_next and (sign := results[0].samples.get(f"next_not_found/{reader.name}")):
            draft.doubts.append(Doubt("next", Cause.ROWS_LEFT_OUT, f"{sign}; write `next` yourself"))


def first_draft(pages: Sequence[Page], examples: Examples, setting: Setting) -> Draft:
    """Of the first page's own page type. It lacks the examples that are not on that page."""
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
    if not draft.rows and 0 < len(shown) < len(found):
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
        target = Target(
            name, {key: value for key, value in fields.get(name, {}).items() if key in ("type", "date_format")}, setting
        )
        values = {comparable(one) for item in items for one in _as_list(item.get(name)) if not is_empty(one)}
        values |= {as_text(one) for item in items for one in _as_list(item.get(name)) if isinstance(one, int | float)}
        for text in texts_of(name, given, page) if name not in untyped else ():
            is_on_detail_page = name in draft.detail_fields and len(given) == 1
            if values.isdisjoint(map(comparable, [*target.read(text, page, {}), text])) and not is_on_detail_page:
                yield Doubt(name, Cause.NOT_FOUND, f'"{text}" {why_not_found(text, page)}')


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
