"""`scrapy learn`: drafts a site file, and runs it on the pages that it was drafted from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from crawler.authoring.drafts import Draft, site_text
from crawler.authoring.embedded import Spec
from crawler.authoring.from_examples import draft_from_examples
from crawler.authoring.from_page import draft_from_page
from crawler.authoring.goals import Goal, comparable, plain_setting
from crawler.authoring.keys import add_key
from crawler.authoring.spots import normal, spots_of
from crawler.config.catalog import Catalog, SiteFile
from crawler.config.load import load_site
from crawler.documents.page import Page
from crawler.documents.pager import find_next
from crawler.items import Values
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope
from crawler.loaders.reader import PageReader, compile_site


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
        add_key(draft, setting, lambda: _run(draft, pages, settings))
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
