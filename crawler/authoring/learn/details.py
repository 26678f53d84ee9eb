"""Drafts the page type for a list's detail pages, from the examples that the list does not show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from crawler.authoring.inference.columns import Column, learn_column, link_columns
from crawler.authoring.inference.layout import layout_of, template_similarity
from crawler.authoring.inference.locations import locations_in, row_element
from crawler.authoring.inference.rows import spread
from crawler.authoring.inference.specs import Spec
from crawler.authoring.learn.doubts import Cause, Doubt
from crawler.authoring.learn.draft import Draft
from crawler.authoring.learn.examples import Examples, locate
from crawler.authoring.learn.from_examples import draft_one_item
from crawler.documents.page import Page
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope

_SAMPLE_ROWS = 24
_LINKS_TRIED = 3
_FIRST_ROWS = 4
"""Where no example tells the row, these are looked at."""


@dataclass(frozen=True)
class Details:
    link: Spec
    fields: dict[str, Spec]
    doubts: list[Doubt]
    pages: dict[str, Page]
    """By the address that a row links to."""
    all_pages: list[Page]
    """With the saved ones that no row is known to link to."""


def detail_columns(draft: Draft) -> list[Column]:
    """The links that may lead to each row's own page, the likeliest first. The example's row comes first in each."""
    assert draft.rows is not None
    records = draft.rows.records
    first = [draft.example_row] if draft.example_row else records[:_FIRST_ROWS]
    rows = first + spread([row for row in records if row not in first], _SAMPLE_ROWS)
    return (link_columns(rows) if row_element(rows[0]) is not None else _json_links(rows))[:_LINKS_TRIED]


def _json_links(rows: list[Scope]) -> list[Column]:
    paths = [one.name for one in locations_in(rows[0]) if one.kind == "json" and one.text.startswith(("http", "/"))]
    columns = [
        Column([(row, [one for one in locations_in(row) if one.name == path]) for row in rows]) for path in paths
    ]
    return sorted(columns, key=lambda column: -len(set(column.values)))


def example_urls(draft: Draft, column: Column) -> list[str]:
    """Those of the column's pages that may show the examples."""
    return list(filter(None, column.urls[: 1 if draft.example_row else _FIRST_ROWS]))


def draft_details(
    draft: Draft, examples: Examples, given: Sequence[Page], linked: Mapping[str, Page], setting: Setting
) -> Details | None:
    """`draft` is the list's. None where no row's page shows any of the examples."""
    columns = detail_columns(draft)
    by_url = {page.url: page for page in given} | dict(linked)
    options = [(column, url, by_url[url]) for column in columns for url in example_urls(draft, column) if url in by_url]
    # The example's link may be dead, and another row's page given in its place.
    options += [
        (column, url, by_url[url]) for column in columns for url in column.urls if url and by_url.get(url) in given
    ]
    # A saved page need not say which address it had.
    options += [(columns[0], url, page) for page in given if columns for url in example_urls(draft, columns[0])[:1]]
    located = [(locate(examples, page, setting), column, url, page) for column, url, page in options]
    found, column, url, page = max(located, key=lambda entry: len(entry[0]), default=([], None, "", None))
    if not found or column is None or page is None or not (link := learn_column("url", column, setting)):
        return None
    list_page = column.first[0].page
    if page.url in list_page.links and url in by_url:  # it is the page of another row than the example's
        url = page.url
    pages = {other: by_url[other] for other in column.urls if other and other in by_url} | {url: page}
    alike = [one for one in given if template_similarity(one, page) > template_similarity(one, list_page)]
    all_pages = list(dict.fromkeys([page, *pages.values(), *alike]))
    detail = draft_one_item(all_pages, found)
    if (lacking := column.urls.count(None)) > len(column.cells) / 2:
        message = f"{lacking} of {len(column.cells)} rows have no such link"
        detail.doubts.append(Doubt("detail", Cause.OFTEN_EMPTY, message))
    link = {key: value for key, value in link.items() if key != "type"}
    # A page on which no field finds anything would keep its row from being stored.
    has_headline = any(
        one.matches[0].location.element in layout_of(page).headlines for one in found if not page.is_data
    )
    fields = detail.fields | ({} if has_headline else {"_address": {"builtin": "url"}})
    return Details(link, fields, detail.doubts, pages, all_pages) if detail.fields else None
