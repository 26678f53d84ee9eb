"""The process behind "add a site". It holds the fetched pages and the user's picks, and has `learn` draft from them."""

import asyncio
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection

from scrapy.settings import Settings

from crawler.authoring.inference import field_types, names
from crawler.authoring.inference.dom import Element, classes, fellow_entries, lineage
from crawler.authoring.inference.locations import row_element
from crawler.authoring.inference.target import Target, default_setting
from crawler.authoring.learn.details import detail_columns, example_urls
from crawler.authoring.learn.draft import Draft
from crawler.authoring.learn.examples import check_field_name, texts_of
from crawler.authoring.learn.related import fetch_related
from crawler.authoring.learn.site import LearnResult, first_draft, learn_site
from crawler.authoring.preview.hints import hints_for_page
from crawler.config.catalog import SiteFile
from crawler.config.load import LoadedSite, load_site
from crawler.console.sandbox.markup import elements_of, has_looks
from crawler.documents.page import Page
from crawler.errors import InputError, PageError
from crawler.items import Values
from crawler.runs.site_files import catalog_of
from crawler.secrets import SECRETS
from crawler.spiders.probe import Fetch, run_probe
from crawler.supervisor.calls import reply, reply_with_error
from crawler.tasks import Kind, Link

IDLE_SECONDS = 3600
ROWS_SHOWN = 50
LIST, ROW = "list", "row"
"""The two pages that can be pointed at: the one that was asked for, and a row's own."""
_BY_TAG = {"img": "image", "h1": "title", "h2": "title", "h3": "title", "h4": "title", "time": "date"}
_NAMING_RELATIONS = ("author", "category", "tag", "license")
_SHORT_TEXT = 60
"""An element with no more text is about one value, so its class may name it."""


@dataclass(frozen=True)
class Pick:
    id: int
    name: str
    text: str
    side: str = LIST
    number: int | None = None
    """The element's, or None for a value that was typed."""


@dataclass(frozen=True)
class Deed:
    kind: str
    """`look`, `pick`, `type`, `remove`, `split`, `suggest`, `turn`, or `source`, which gives a page's URL and body."""
    side: str = LIST
    number: int = 0
    name: str = ""
    text: str = ""
    names: dict[int, str] = field(default_factory=dict)
    """The fields' names as they are in the form, each by its first pick."""


@dataclass(frozen=True)
class Desk:
    """All that the screen shows."""

    url: str
    side: str
    has_looks: bool
    has_row_page: bool
    fields: list[list[Pick]]
    """The picks of each name."""
    text: str
    rows: list[Values]
    row_count: int
    notes: list[str]


def main(settings: Settings, connection: Connection, file: SiteFile, overrides: dict[str, str]) -> None:
    loaded = load_site(file, catalog_of(settings), overrides)

    async def serve(fetch: Fetch) -> None:
        session = _Session(loaded, fetch)
        await session.begin()
        reply(connection, session.desk())
        while await asyncio.to_thread(connection.poll, IDLE_SECONDS):
            deed: Deed = connection.recv()
            try:
                reply(connection, await session.do(deed))
            except Exception as error:
                reply_with_error(connection, error)

    run_probe(settings, loaded, serve)


class _Session:
    def __init__(self, loaded: LoadedSite, fetch: Fetch) -> None:
        self._url, self._settings = str(loaded.site.start[0].url), loaded.document.value
        self._written_url: str = self._settings["start"][0]
        self._setting = default_setting(self._settings.get("locale"))
        self._download = fetch
        self._fetched: dict[str, Page | PageError] = {}
        self._pages: dict[str, Page] = {}
        self._picks: list[Pick] = []
        self._side, self._last_id, self._suggests = LIST, 0, False
        self._draft, self._result = Draft(), LearnResult("", [], [])
        self._row_url: str | None = None

    async def begin(self) -> None:
        self._pages[LIST] = await self._fetch(Link(self._url, "list", Kind.START))

    async def do(self, deed: Deed) -> Desk | tuple[str, bytes]:
        if deed.kind == "source":
            page = self._page(deed.side)
            return page.url, page.body
        before = (list(self._picks), self._suggests)
        renamed = {pick.name: _checked(deed.names[pick.id]) for pick in self._picks if pick.id in deed.names}
        self._picks = [replace(pick, name=renamed.get(pick.name, pick.name)) for pick in self._picks]
        if deed.kind == "pick":
            self._pick(deed.side, deed.number)
        elif deed.kind == "type" and deed.text.strip():
            self._add(_checked(deed.name.strip() or self._unused("value")), deed.text.strip(), self._side, None)
        elif deed.kind == "remove":
            removed = [pick.name for pick in self._picks if pick.id == deed.number]
            self._picks = [pick for pick in self._picks if pick.name not in removed]
        elif deed.kind == "split":
            self._split(deed.number)
        elif deed.kind == "turn":
            await self._turn(deed.side)
        self._suggests = not self._picks and (self._suggests or deed.kind == "suggest")
        if (self._picks, self._suggests) != before:
            try:
                await self._learn()
            except InputError:
                self._picks, self._suggests = before
                raise
        return self.desk()

    def desk(self) -> Desk:
        result, page = self._result, self._pages[self._side]
        rows = [row for found in result.items for row in found]
        notes = [f"Unsure of {doubt}" for doubt in result.doubts]
        notes += [] if result.text else hints_for_page(page)
        if self._suggests and not result.text:
            notes.append("Nothing on this page looks like data. Click a value that you want.")
        fields = {pick.name: [same for same in self._picks if same.name == pick.name] for pick in self._picks}
        notes += [
            f"{name} takes one of several alike. For all of them, click one more."
            for name, picks in fields.items()
            if len(picks) == 1 and self._has_fellows(picks[0]) and any(isinstance(row.get(name), str) for row in rows)
        ]
        return Desk(
            SECRETS.hide(page.url),
            self._side,
            has_looks(page),
            self._row_url is not None or ROW in self._pages,
            list(fields.values()),
            result.text,
            SECRETS.hide_in(rows[:ROWS_SHOWN]),
            len(rows),
            list(map(SECRETS.hide, notes)),
        )

    def _has_fellows(self, pick: Pick) -> bool:
        """Beside it, and not picked."""
        pointed = {one: self._element(one.side, one.number) for one in self._picks if one.number is not None}
        entries = fellow_entries(pointed[pick]) if pick in pointed else []
        return len(entries) > 1 and len(set(entries).intersection(pointed.values())) == 1

    def _page(self, side: str) -> Page:
        if side not in self._pages:
            raise InputError("that page has not been opened")
        return self._pages[side]

    def _element(self, side: str, number: int) -> Element:
        elements = self._page(side).derive(elements_of)
        if number >= len(elements):
            raise InputError("the page has no such element")
        element: Element = elements[number]
        return element

    def _pick(self, side: str, number: int) -> None:
        """A second click takes it back."""
        if same := [pick for pick in self._picks if (pick.side, pick.number) == (side, number)]:
            self._picks.remove(same[0])
            return
        element, page = self._element(side, number), self._pages[side]
        if side == LIST and self._is_read_already(element):
            return
        name = self._name_of_twin(side, element) or self._unused(self._guess_name(element, page))
        if not (text := texts_of(name, [element], page)[0]):
            raise InputError("there is no text, link or picture at that spot")
        self._add(name, text, side, number)

    def _is_read_already(self, element: Element) -> bool:
        """As the second row's title is, once the first's was clicked."""
        draft, line = self._draft, lineage(element)
        rows = [row for row in draft.rows.records if row_element(row) in line] if draft.rows else []
        if not rows or rows[0] is draft.example_row:
            return False
        picked = {pick.name for pick in self._picks} & draft.fields.keys()
        runs = filter(None, (Target(name, {}, self._setting).compile(draft.fields[name]) for name in picked))
        found = [one for run in runs if (got := run(rows[0], {})).value is not None for one in got.matches[:1]]
        return any(one in line and one.text.strip() == element.text.strip() for one in found)

    def _add(self, name: str, text: str, side: str, number: int | None) -> None:
        self._last_id += 1
        self._picks.append(Pick(self._last_id, name, text, side, number))

    def _split(self, first_id: int) -> None:
        """Entries side by side may be fields of their own, as a flat's rooms and area are."""
        shared = [pick.name for pick in self._picks if pick.id == first_id]
        for index, pick in enumerate(self._picks):
            if pick.name in shared and pick.id != first_id:
                self._picks[index] = replace(pick, name=self._unused(pick.name))

    def _name_of_twin(self, side: str, element: Element) -> str | None:
        """Two tags side by side are one field with several values."""
        entries = fellow_entries(element)
        pointed = ((pick.name, pick.number) for pick in self._picks if pick.side == side and pick.number is not None)
        return next((name for name, number in pointed if self._element(side, number) in entries), None)

    def _guess_name(self, element: Element, page: Page) -> str:
        near = lineage(element)[:2]
        kind = field_types.guess_type("", texts_of("", [element], page), page, self._setting)
        own, around = (_names_by_class(part) for part in (near[0], near[-1]))
        relations = (element.attr("rel") or "").split()
        offers = [
            "image" * (element.tag == "img"),
            names.field_name(element.attr("itemprop") or ""),
            *_roles_by_class(element),
            *own,
            *(_roles_by_class(near[-1]) if "tag" in relations else ()),  # which is said of categories too
            *(relation for relation in relations if relation in _NAMING_RELATIONS),
            *(_BY_TAG.get(part.tag, "") for part in near),
            {"price": "price", "date": "date", "datetime": "date", "url": "url"}.get(kind, ""),
            *(around if len(near[-1].text) < _SHORT_TEXT else ()),
        ]
        # Such a name would ask for the address of a link, where its text was clicked.
        is_text = element.tag != "img" and bool(element.text.strip())
        usable = (name for name in offers if name and not (is_text and names.relatedness(name, "url")))
        return next(usable, "name" if not self._picks else "text")

    def _unused(self, name: str) -> str:
        return names.unused(name, {pick.name for pick in self._picks})

    async def _turn(self, side: str) -> None:
        if side == ROW and not any(pick.side == ROW for pick in self._picks) and self._row_url:
            self._pages[ROW] = await self._fetch(Link(self._row_url, "list", Kind.DETAIL))
        self._page(side)
        self._side = side

    async def _learn(self) -> None:
        examples: dict[str, list[str | Element]] = {}
        for pick in self._picks:
            example = pick.text if pick.number is None else self._element(pick.side, pick.number)
            examples.setdefault(pick.name, []).append(example)
        if not (examples or self._suggests):
            self._draft, self._result, self._row_url = Draft(), LearnResult("", [], []), None
            return
        first = self._pages[LIST]
        draft = self._draft = first_draft([first], examples, self._setting)
        links = (url for column in (detail_columns(draft) if draft.rows else ()) for url in example_urls(draft, column))
        self._row_url = next(links, None)
        related = await fetch_related([first], examples, self._fetch, self._settings)
        own = [self._pages[ROW]] if any(pick.side == ROW and pick.number is not None for pick in self._picks) else []
        self._result = learn_site([first, *own], examples, [self._written_url], self._settings, related)

    async def _fetch(self, link: Link) -> Page:
        """Each address is asked for once, however often the draft is made anew."""
        if link.url not in self._fetched:
            try:
                self._fetched[link.url] = await self._download(link)
            except PageError as error:
                self._fetched[link.url] = error
        if isinstance(found := self._fetched[link.url], PageError):
            raise found
        return found


def _names_by_class(element: Element) -> list[str]:
    telling = (name for name in classes(element) if names.is_stable(name) and not names.is_styling(name))
    return list(map(names.field_name_of_class, telling))


def _roles_by_class(element: Element) -> list[str]:
    """`post-author__name` is the author, and not the item's name."""
    endings = (names.words(name.removesuffix("__name"))[-1:] for name in classes(element))
    return [word for ending in endings for word in ending if word in _NAMING_RELATIONS]


def _checked(name: str) -> str:
    if not (name := "_".join(name.split())):
        raise InputError("a field needs a name")
    check_field_name(name)
    return name
