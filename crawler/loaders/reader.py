"""A page type, compiled once: reads a page into its items and links."""

from collections import Counter
from collections.abc import Iterator

from crawler.config.load import LoadedSite
from crawler.documents.json_text import Jmes
from crawler.documents.page import Page
from crawler.items import Item, Values, digest, is_empty
from crawler.loaders.fields import FieldSet, Row
from crawler.loaders.links import LinkReader, NextReader
from crawler.loaders.processors import Setting
from crawler.loaders.queries import Scope, scope_of
from crawler.loaders.selection import Finder
from crawler.tasks import Kind, Link, PageResult, Task


def compile_site(loaded: LoadedSite) -> dict[str, "PageReader"]:
    setting = Setting(loaded.site, loaded.hooks)
    return {name: PageReader(name, setting) for name in loaded.site.pages}


def stored_values(names: Values) -> Values:
    return {name: value for name, value in names.items() if name[:1] != "_"}


class PageReader:
    def __init__(self, name: str, setting: Setting) -> None:
        site = setting.site
        self.name, self.config = name, site.pages[name]
        config = self.config
        self.fields = FieldSet(config.fields, setting)
        self.details = [LinkReader(link, Kind.DETAIL, name, setting) for link in config.detail]
        self.follows = [LinkReader(link, Kind.FOLLOW, name, setting) for link in config.follow]
        self.nexts = [NextReader(link, Kind.NEXT, name, setting) for link in config.next]
        self.row_finders = [Finder(selector, "element", site) for selector in config.rows]
        self._empty = [Finder(selector, "presence", site) for selector in config.empty]
        self._where = Jmes(config.where) if config.where else None
        self._stores = bool(config.stored_fields)
        self._is_paged = bool(config.next) or any(
            link.page == name for page in site.pages.values() for link in page.next
        )
        self._strips_fragments = site.scope.strip_fragment
        self._variables = site.secrets.variables
        self._volatile = site.volatile_fields

    def read(self, page: Page, task: Task | None = None) -> PageResult:
        """Reads a page. Its task gives the carried row, the start data and its place in a list."""
        earlier = (task.row.values if task.row else task.data or {}) if task else {}
        whole = Scope(page)
        result = PageResult()
        scopes = self.rows(whole, earlier)
        rows = [self.fields.load(scope, earlier) for scope in scopes]
        details = (
            [self._detail(scope, row.names) for scope, row in zip(scopes, rows, strict=True)] if self.details else []
        )
        self._gather(page, task, rows, details, result)

        names = earlier if self.config.rows else rows[0].names
        self._follow(whole, names, result)
        found_links = [*result.follow.items(), *((link.url, link.body) for link in result.links)]
        has_rows = (
            any(row.found for row in rows) or any(details) or (self.config.rows and scopes and not self.config.fields)
        )
        if self._is_paged and not self.config.rows and (self.follows or self.details):
            result.signature = digest(found_links) if found_links else ""
        elif self._is_paged and has_rows:
            result.signature = digest([self._stable(row.values) for row in rows], found_links)
        result.next = [link for reader in self.nexts for link in reader.candidates(whole, names, task)]
        only_pages = not (self.config.rows or self.config.fields or self.follows or self.details)
        result.matched = bool(result.items or found_links or result.counts["dropped"] or (only_pages and result.next))
        if not has_rows and any(finder.matches(whole, earlier) for finder in self._empty):
            result.matched, result.next = True, []
            result.counts["empty"] += 1
        return result

    def rows(self, whole: Scope, names: Values) -> list[Scope]:
        if not self.row_finders:
            return [whole]
        matches = next((found for finder in self.row_finders if (found := finder(whole, names))), [])
        return [scope_of(whole.page, match) for match in matches]

    def _detail(self, scope: Scope, names: Values) -> Link | None:
        return next((links[0] for reader in self.details if (links := reader.read(scope, names, first=True))), None)

    def _gather(
        self, page: Page, task: Task | None, rows: list[Row], details: list[Link | None], result: PageResult
    ) -> None:
        """Turns rows into items, or hands them to their detail links."""
        carried_defaults = task.row.defaulted if task and task.row else ()
        repeats: Counter[str] = Counter()
        for row, link in self._kept(page, rows, details, result):
            defaulted = [name for name in row.unfilled if row.names[name] is row.values[name]]
            defaulted += [name for name in carried_defaults if name not in row.values or name in row.unfilled]
            defaulted = [name for name in defaulted if not is_empty(row.names[name])]
            key = self._declared_key(row.names)
            if link:
                link.row = Item(self.name, key, page.url, row.names, tuple(defaulted))
                result.links.append(link)
            elif self._stores and row.found:
                values = stored_values(row.names)
                key = key or self._default_key(values, page, task, repeats)
                result.items.append(Item(self.name, key, page.url, values, tuple(defaulted)))

    def _kept(
        self, page: Page, rows: list[Row], details: list[Link | None], result: PageResult
    ) -> Iterator[tuple[Row, Link | None]]:
        """The rows that pass `where` and `required`, counted for the run's health."""
        counts, samples = result.counts, result.samples
        for row, link in zip(rows, details or [None] * len(rows), strict=True):
            if not (row.found or link):
                continue
            if self._where and _is_false(self._where(row.names)):
                counts["dropped"] += 1
                continue
            counts[f"rows/{self.name}"] += 1
            for name in row.unfilled:
                counts[key := f"unfilled/{self.name}/{name}"] += 1
                samples[key] = page.url
            for name, text in row.unreadable:
                counts[key := f"unreadable/{self.name}/{name}"] += 1
                samples.setdefault(key, f"{text} at {page.url}")
            if row.lacks:
                counts[f"incomplete/{self.name}/{row.lacks[0]}"] += 1
            else:
                yield row, link

    def _declared_key(self, names: Values) -> str:
        parts = [names.get(name) for name in self.config.key]
        return "" if all(map(is_empty, parts)) else digest(self.name, self._variables.hide_in(parts))

    def _default_key(self, values: Values, page: Page, task: Task | None, repeats: Counter[str]) -> str:
        if self.config.rows:
            # Empty fields are left out, so that adding one that finds nothing does not make a row new.
            key = digest(
                self.name, {name: value for name, value in self._stable(values).items() if not is_empty(value)}
            )
            repeats[key] += 1
            return key if repeats[key] == 1 else digest(key, repeats[key])
        if task is None:
            return digest(self.name, page.url)
        return (task.kind == Kind.DETAIL and task.row and task.row.key) or task.id

    def _stable(self, values: Values) -> Values:
        values = self._variables.hide_in(values)  # a rotated secret must not make a row new
        return (
            {name: value for name, value in values.items() if name not in self._volatile} if self._volatile else values
        )

    def _follow(self, whole: Scope, names: Values, result: PageResult) -> None:
        page = whole.page
        for reader in self.follows:
            if getattr(reader.link, "all", False):
                anchors = page.links if self._strips_fragments else [*filter(None, map(page.resolve, page.hrefs))]
                found = [*anchors, *filter(None, map(page.resolve, page.values("frame::attr(src), iframe::attr(src)")))]
            elif reader.is_plain and reader.link.format is None:
                hrefs = [value for value in reader.values(whole, names) if isinstance(value, str)]
                found = [url for href in dict.fromkeys(hrefs) if (url := page.resolve(href))]
            else:
                result.links += reader.read(whole, names)
                continue
            if found:
                result.follow.setdefault(reader.target, []).extend(found)


def _is_false(value: object) -> bool:
    """As JMESPath has it: zero is true."""
    return value is False or value is None or (isinstance(value, str | list | dict) and not value)
