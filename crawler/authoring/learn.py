"""`scrapy learn`: drafts a site file, and runs it on the pages that it was drafted from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from crawler.authoring import kinds, names
from crawler.authoring.columns import Column, learn_column, link_columns
from crawler.authoring.drafts import Draft, site_text
from crawler.authoring.embedded import Spec
from crawler.authoring.from_examples import draft_from_examples
from crawler.authoring.from_page import draft_from_page
from crawler.authoring.goals import Goal, comparable, plain_setting
from crawler.authoring.rows import spread
from crawler.authoring.spots import normal, spots_of
from crawler.config.catalog import Catalog, SiteFile
from crawler.config.load import load_site
from crawler.config.template import as_text
from crawler.items import Values, is_empty
from crawler.loaders.page import Page
from crawler.loaders.pager import find_next
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope
from crawler.loaders.reader import PageReader, compile_site

_SAMPLE_ROWS = 40


@dataclass(frozen=True)
class Lesson:
    text: str
    """The site file. Empty where nothing was found."""
    items: list[list[Values]]
    """What it gives on each page that it was run on."""
    missing: list[str]
    """A sentence for each example that it does not give."""


def learn_site(
    pages: Sequence[Page],
    examples: Mapping[str, Sequence[str]],
    start: Sequence[str] = (),
    settings: Spec | None = None,
    following: Page | None = None,
) -> Lesson:
    """`following` is the first page's next one, which is of the same kind only if that is a list."""
    settings = settings or {}
    setting = plain_setting(settings.get("locale"))
    draft = _draft(pages, examples, setting)
    if draft.rows and following:
        draft = _draft(pages := [*pages, following], examples, setting)
    if not draft.fields:
        return Lesson("", [], _missing(examples, draft, [], pages[0], setting))
    if draft.rows:
        draft.has_next = any(map(find_next, pages))
        _add_key(draft, pages, setting, settings)
    items = _run(draft, pages, settings)
    text = site_text(draft, list(start), settings) if items[0] else ""
    return Lesson(text, items, _missing(examples, draft, items[0], pages[0], setting))


def _draft(pages: Sequence[Page], examples: Mapping[str, Sequence[str]], setting: Setting) -> Draft:
    return draft_from_examples(pages, examples, setting) if examples else draft_from_page(pages, setting)


def reader_of(text: str) -> PageReader:
    """The first page type of a site file that stands alone."""
    loaded = load_site(SiteFile("draft", "the draft", text), Catalog("."), complete=False)
    return compile_site(loaded)[loaded.site.first_page]


def _run(draft: Draft, pages: Sequence[Page], settings: Spec) -> list[list[Values]]:
    reader = reader_of(site_text(draft, [], settings))
    return [[item.values for item in reader.read(page).items] for page in pages]


def _add_key(draft: Draft, pages: Sequence[Page], setting: Setting, settings: Spec) -> None:
    """A key must tell all rows apart, and stay the same when a price or count changes."""
    if not any(spec.get("type") == "url" for spec in draft.fields.values()) and (link := _own_link(draft)):
        name = names.unused("url", draft.fields)
        if spec := learn_column(name, link, setting):
            draft.fields[name] = spec
    pages_of_items = _run(draft, pages, settings)

    def tells_apart(name: str) -> bool:
        columns = [[item[name] for item in items] for items in pages_of_items]
        return all(
            len(set(map(comparable, column))) == len(column) and not any(map(is_empty, column)) for column in columns
        )

    def rank(name: str) -> int | None:
        spec, words = draft.fields[name], set(names.words(name))
        if spec.get("many") or names.affinity(name, "image"):
            return None
        if words <= {"id", "sku", "isbn", "uuid", "guid", "code", "ref"}:
            return 0
        if spec.get("type") == "url":
            return 1
        is_text = "type" not in spec and all(isinstance(item[name], str) for item in pages_of_items[0])
        is_long = all(len(as_text(item[name])) > 30 for item in pages_of_items[0])
        return None if not is_text else 2 if kinds.is_identifier(name) else 3 if is_long else None

    ranked = [(place, name) for name in draft.fields if (place := rank(name)) is not None and tells_apart(name)]
    draft.key = [min(ranked, key=lambda entry: entry[0])[1]] if ranked else []


def _own_link(draft: Draft) -> Column | None:
    """The link by which each row leads to its own page."""
    assert draft.rows is not None
    for column in link_columns(spread(draft.rows.scopes, _SAMPLE_ROWS)):
        if len(set(column.values)) == len(column.values) > 0.8 * len(column.cells):
            return column
    return None


def _missing(
    examples: Mapping[str, Sequence[str]], draft: Draft, items: list[Values], page: Page, setting: Setting
) -> list[str]:
    sentences = []
    for name, texts in examples.items():
        goal = Goal(name, {"type": draft.fields.get(name, {}).get("type", "text")}, setting)
        given = {comparable(one) for item in items for one in _as_list(item.get(name))}
        for text in texts:
            if given.isdisjoint(map(comparable, goal.read(text, page, {}))):
                sentences.append(f'{name}: "{text}" {_why_not(text, page)}')
    return sentences


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _why_not(text: str, page: Page) -> str:
    wanted = normal(text)
    shown = {spot.normal: spot.text for spot in spots_of(Scope(page)) if len(spot.text) < 2 * len(text) + 20}
    if wanted in shown or wanted in normal(page.text):
        return "is on the page, but no selector was found that gives it along with the other examples"
    if any(wanted in normal(script.text or "") for script in page.tree.iter("script")):
        return "is only in a script, and not as JSON; read it with a `regex`"
    if close := get_close_matches(wanted, shown, n=1, cutoff=0.75):
        return f'is not on the page; did you mean "{shown[close[0]]}"?'
    return "is not on the page"
