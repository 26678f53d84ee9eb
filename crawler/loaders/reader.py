"""A page type, compiled once: reads a page into its items and links."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from crawler import link_noise
from crawler.config.each import today_in
from crawler.config.load import LoadedSite
from crawler.config.pages import PageType
from crawler.config.references import pages_after
from crawler.config.site import Site
from crawler.config.types import texts_in
from crawler.documents.envelope import error_in
from crawler.documents.page import Page
from crawler.errors import UnreadableError
from crawler.items import Item, Values, digest, is_empty, storable
from crawler.loaders.conditions import Condition, MistypedError
from crawler.loaders.field_errors import FieldErrors
from crawler.loaders.fields import FieldSet, Row, own_copies
from crawler.loaders.keys import Keys
from crawler.loaders.links import LinkReader
from crawler.loaders.list_end import ListEnd
from crawler.loaders.members import read_archive
from crawler.loaders.paging import NextReader
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope
from crawler.loaders.selection import Finder
from crawler.tasks import Kind, Link, PageResult, Task

_DATE_PLACEHOLDER = re.compile(r"\{[^{}:']*:[^{}']*%")


def compile_site(loaded: LoadedSite) -> dict[str, "PageReader"]:
    setting = Setting(loaded.site, loaded.hooks)
    return {name: PageReader(name, setting) for name in loaded.site.pages}


def stored_values(names: Values) -> Values:
    return {name: value for name, value in names.items() if name[:1] != "_"}


@dataclass(slots=True)
class _PageState:
    """One page while it is read. Its rows are not kept, since there may be a great many."""

    page: Page
    task: Task | None
    result: PageResult = field(default_factory=PageResult)
    rows: int = 0
    last_row: Values | None = None
    row_hashes: list[str] = field(default_factory=list)
    repeats: dict[str, int] = field(default_factory=dict)

    def note(self, key: str, sample: str) -> None:
        self.result.note(key, f"{sample} at {self.page.url}")


class PageReader:
    def __init__(self, name: str, setting: Setting) -> None:
        site = setting.site
        config = site.pages[name]
        self.name = name
        self.config = config
        self.fields = FieldSet(config.fields, setting)
        self.details = [LinkReader(link, Kind.DETAIL, name, setting) for link in config.detail]
        self.follows = [LinkReader(link, Kind.FOLLOW, name, setting) for link in config.follow]
        self.nexts = [NextReader(link, Kind.NEXT, name, setting) for link in config.next]
        self.row_finders = [Finder(selector, "element", site, setting.hooks) for selector in config.rows]
        self._empty = [Finder(selector, "presence", site) for selector in config.empty]
        self._where = Condition(config.where) if config.where else None
        self._hook = setting.hooks[config.call] if config.call else None
        self._keys = Keys(site, name)
        self._field_errors = FieldErrors(config.fields)
        self._stores = bool(config.stored_fields or config.call)
        self._columns = [one.column for named in config.fields.values() for one in named if one.column]
        self._is_paged = bool(config.next) or any(
            link.page == name for page in site.pages.values() for link in page.next
        )
        self._end = ListEnd(name, setting, self.nexts, is_paged=self._is_paged)
        self._max_size = site.http.max_size
        self._strips_fragments = site.scope.strip_fragment
        texts = list(texts_in(config))
        self._timezone = site.timezone if any("{today" in text for text in texts) else None
        has_date_format = any(map(_DATE_PLACEHOLDER.search, texts))
        self._zone = {"_timezone": site.timezone} if site.timezone != "UTC" and has_date_format else {}
        self._is_wanted_later = _WantedLater(site, name)

    def read(self, page: Page, task: Task | None = None) -> PageResult:
        """Reads a page. Its task gives the carried row, the start data and its place in a list."""
        if self.config.members:
            return read_archive(self._read_page, page, task, self.config.members, self._max_size)
        return self._read_page(page, task)

    def _read_page(self, page: Page, task: Task | None) -> PageResult:
        reading = _PageState(page, task)
        whole = Scope(page)
        earlier = self.earlier(page, task)
        result = reading.result
        names = earlier
        for scope in self._scopes(whole, earlier):
            loaded = self.fields.load(scope, earlier)
            rows = self._hooked(loaded, reading) if self._hook else [loaded]
            if not self.config.rows:
                names = (rows[0] if rows else loaded).names
            links = [self._details(scope, row.names) for row in rows] if self.details else [[]] * len(rows)
            if loaded.found or any(links) or (self.config.rows and not self.config.fields):
                reading.rows += 1
                reading.last_row = (rows[-1] if rows else loaded).names
                if self._is_paged:
                    reading.row_hashes.append(digest(self._keys.stable(loaded.values, loaded.precision or ())))
            if self._field_errors.affect(scope):
                self._note_field_error(reading)
                continue
            for row, details in zip(rows, links, strict=True):
                if (row.found or details) and self._passes(row, reading):
                    self._gather(row, details, reading)

        self._follow(whole, names, result)
        has_links = bool(result.follow or result.links)
        if self._is_paged and not self.config.rows and (self.follows or self.details):
            result.signature = _links_hash(result) if has_links else ""
        elif self._is_paged and reading.rows:
            result.signature = digest(reading.row_hashes, _links_hash(result))
        result.matched = bool(result.items or has_links or result.counts["dropped"])
        result.matched |= bool(result.counts[f"hook_failed/{self.name}"] and self.config.rows)
        if not reading.rows and any(finder.matches(whole, earlier) for finder in self._empty):
            result.matched = True
            result.counts["empty"] += 1
            return result
        entries = reading.rows if self.config.rows else _count_links(result)
        self._end.decide(whole, names, task, result, entries, is_enough=self._has_reached_until(reading))
        only_pages = not (self.config.rows or self.config.fields or self.follows or self.details)
        result.matched |= only_pages and bool(result.next)
        return result

    def earlier(self, page: Page, task: Task | None) -> Values:
        """The names that reach a page from outside it."""
        names: Values = {}
        if task:
            helpers = {name: value for name, value in (task.helpers or {}).items() if name not in self.config.fields}
            names = {**(task.data or {}), **helpers, **(task.row.values if task.row else {})}
        if self._timezone:
            names["_today"] = today_in(self._timezone, page.fetched_at).isoformat()
        return names | self._zone if self._zone else names

    def rows(self, whole: Scope, names: Values) -> list[Scope]:
        return list(self._scopes(whole, names))

    def _scopes(self, whole: Scope, names: Values) -> Iterator[Scope]:
        if not self.row_finders:
            return iter([whole])
        scopes = next((found for finder in self.row_finders if (found := finder.rows(whole, names))), iter(()))
        return (scope for scope in scopes if not scope.is_heading(self._columns)) if self._columns else scopes

    def _hooked(self, row: Row, reading: _PageState) -> list[Row]:
        """What the page type's `call` makes of a row."""
        assert self._hook
        if self.config.fields and not row.found:
            return [row]
        try:
            made = self._hook(own_copies(row.names))
            made = [] if made is None else [made] if isinstance(made, dict) else list(made)
            if not all(item is None or isinstance(item, dict) for item in made):
                raise TypeError("it must give an item as a dict, a list of them, or None")
        except Exception as error:
            reading.note(f"hook_failed/{self.name}", f"hooks.{self.config.call} raised {type(error).__name__}: {error}")
            return []
        items = [own_copies(storable(item)) for item in made if item is not None]
        if not items:
            reading.result.counts["dropped"] += 1
        return [
            replace(
                row,
                names=item,
                found=True,
                unfilled=[name for name in row.unfilled if item.get(name, row.values[name]) == row.values[name]],
                lacks=[name for name in row.lacks if is_empty(item.get(name))],
            )
            for item in items
        ]

    def _note_field_error(self, reading: _PageState) -> None:
        """The row waits for a later run. Its list is not whole, so a stored item of it stays as it is."""
        error = reading.result.error = error_in(reading.page.data)
        reading.note(f"unfinished/{self.name}", f"it reports an error ({error})")
        reading.result.counts[f"field_error/{self.name}"] += 1

    def _details(self, scope: Scope, names: Values) -> list[Link]:
        return next((links for reader in self.details if (links := reader.read(scope, names, first=True))), [])

    def _passes(self, row: Row, reading: _PageState) -> bool:
        """Whether the row meets `where` and `required`. It is counted for the run's health."""
        counts = reading.result.counts
        samples = reading.result.samples
        if self._where and not self._holds(self._where, row.names, reading, "unjudged"):
            counts["dropped"] += 1
            return False
        counts[f"rows/{self.name}"] += 1
        for name in row.unfilled:
            counts[key := f"unfilled/{self.name}/{name}"] += 1
            samples[key] = reading.page.url
        for name, text in row.unreadable:
            reading.note(f"unreadable/{self.name}/{name}", str(text))
        if row.lacks:
            counts[f"incomplete/{self.name}/{row.lacks[0]}"] += 1
        return not row.lacks

    def _holds(self, condition: Condition, names: Values, reading: _PageState, problem: str) -> bool:
        try:
            return condition.holds(names)
        except UnreadableError as error:
            reading.note(f"{problem}/{self.name}", str(error))
            if isinstance(error, MistypedError):
                reading.note(f"mistyped_{problem}/{self.name}", str(error))
            return False

    def _gather(self, row: Row, details: list[Link], reading: _PageState) -> None:
        """Turns a row into an item, or hands it to its detail link."""
        carried = reading.task.row if reading.task else None
        url = reading.page.url
        defaulted = [name for name in row.unfilled if row.names.get(name) == row.values[name]] if row.unfilled else []
        precision = row.precision
        if carried:
            defaulted += [name for name in carried.defaulted if name not in row.values or name in row.unfilled]
            kept = {name: size for name, size in (carried.precision or {}).items() if is_empty(row.values.get(name))}
            precision = (kept | (precision or {})) or None
        defaults = tuple(name for name in defaulted if not is_empty(row.names.get(name))) if defaulted else ()
        unreadable = dict(carried.unreadable or {}) if carried else {}
        for name, text in row.unreadable:
            if name in row.unfilled:
                unreadable[name] = any(map(str.isdigit, text.text))
        marks = defaults, precision, unreadable or None
        for link in details:
            names = row.names | link.data if link.data else row.names
            link.row = Item(self.name, self._keys.declared(names), url, names, *marks)
            reading.result.links.append(link)
        if not details and self._stores:
            item = Item(self.name, self._keys.declared(row.names), url, stored_values(row.names), *marks)
            item.key = item.key or self._default_key(item, reading)
            reading.result.items.append(item)

    def _default_key(self, item: Item, reading: _PageState) -> str:
        task = reading.task
        if self.config.rows:
            # A day that was counted from now stays the same, but a time does not.
            drifting = [name for name in item.precision or () if "T" in str(item.values.get(name))]
            key = self._keys.of_row(item.values, drifting)
        elif task is None:
            key = digest(self.name, item.url)
        else:
            key = (task.kind == Kind.DETAIL and task.row and task.row.key) or task.id
        seen = reading.repeats[key] = reading.repeats.get(key, 0) + 1
        return key if seen == 1 else digest(key, seen)

    def _follow(self, whole: Scope, names: Values, result: PageResult) -> None:
        page = whole.page
        helpers = {name: value for name, value in names.items() if self._is_wanted_later[name]} if self.follows else {}
        result.helpers = helpers or None
        for reader in self.follows:
            if getattr(reader.link, "all", False):
                anchors = page.links if self._strips_fragments else [*filter(None, map(page.resolve, page.hrefs))]
                found = [*anchors, *filter(None, map(page.resolve, page.frame_sources))]
            elif reader.is_plain:
                hrefs = [value for value in reader.values(whole, names) if isinstance(value, str)]
                found = [url for href in dict.fromkeys(hrefs) if (url := page.resolve(href))]
            else:
                result.links += [replace(link, helpers=result.helpers) for link in reader.read(whole, names)]
                continue
            if found:
                result.follow.setdefault(reader.target, []).extend(found)

    def _has_reached_until(self, reading: _PageState) -> bool:
        last = reading.last_row
        tests = [reader.until for reader in self.nexts if reader.until]
        return last is not None and any(self._holds(test, last, reading, "unjudged_until") for test in tests)


def _count_links(result: PageResult) -> int:
    return len(result.links) + sum(map(len, result.follow.values()))


def _links_hash(result: PageResult) -> str:
    links = [(link_noise.stable(link.url), link.body) for link in result.links]
    return digest([list(map(link_noise.stable, targets)) for targets in result.follow.values()], links)


class _WantedLater(dict[str, bool]):
    """Whether a helper should travel along `follow`. One that no later page names, perhaps a large one, stays."""

    def __init__(self, site: Site, name: str) -> None:
        self._pages = [site.pages[later] for later in pages_after(site, name)]

    def __missing__(self, name: str) -> bool:
        is_helper = name.startswith("_") and name not in ("_today", "_timezone")
        self[name] = is_helper and any(_may_read(page, name) for page in self._pages)
        return self[name]


def _may_read(page: PageType, helper: str) -> bool:
    if helper in page.fields:
        return False
    mention = re.compile(rf"(?<!\w){re.escape(helper)}(?!\w)")
    return bool(page.call) or any(map(mention.search, texts_in(page)))
