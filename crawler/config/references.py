"""Checks that each name in a site file, of a page type, field or hook, refers to something."""

from collections.abc import Callable, Collection, Iterator

from crawler.config.pages import Alternatives, Field, Next, Selector
from crawler.config.site import Site
from crawler.config.template import PLACEHOLDER
from crawler.config.types import suggestion

Path = tuple[str | int, ...]
Problems = Iterator[tuple[Path, str]]


def broken_references(site: Site, hook_names: Callable[[], Collection[str]]) -> Problems:
    return _Checker(site, hook_names).problems()


class _Checker:
    def __init__(self, site: Site, hook_names: Callable[[], Collection[str]]) -> None:
        self.site, self.hook_names = site, hook_names
        self.data = [name for start in site.start for name in start.data]
        # The columns of a URL list are not known until it is read.
        self.any_name_goes = any(start.file for start in site.start)

    def problems(self) -> Problems:
        site = self.site
        if not site.pages:
            yield ("pages",), "a site needs at least one page type"
        for index, start in enumerate(site.start):
            yield from self._page(start.page, ("start", index, "page"))
        for name in site.pages:
            yield from self._page_type(name)
        every_field = [*self.data, *(name for page in site.pages.values() for name in page.fields)]
        for index, name in enumerate(site.incremental.watch if site.incremental else ()):
            yield from self._name(name, every_field, ("incremental", "watch", index))

    def _page_type(self, name: str) -> Problems:
        page, at = self.site.pages[name], ("pages", name)
        carried = self.data + [field for other in self.site.carriers(name) for field in self.site.pages[other].fields]
        known = [*carried, *page.fields]
        yield from self._fields(page.fields, carried, (*at, "fields"))
        for index, field in enumerate(page.key):
            yield from self._name(field, known, (*at, "key", index))
        for key in ("rows", "empty"):
            for index, selector in enumerate(getattr(page, key)):
                yield from self._selector(selector, carried, (*at, key, index))
        for key in ("detail", "follow", "next"):
            for index, link in enumerate(getattr(page, key)):
                yield from self._page(link.page, (*at, key, index, "page"))
                yield from self._selector(
                    link, known if key == "detail" or not page.rows else carried, (*at, key, index)
                )

    def _fields(self, fields: dict[str, Alternatives], earlier: list[str], at: Path) -> Problems:
        earlier = list(earlier)
        for name, alternatives in fields.items():
            for index, field in enumerate(alternatives):
                yield from self._selector(field, earlier, (*at, name, index))
            earlier.append(name)

    def _selector(self, selector: Selector, earlier: list[str], at: Path) -> Problems:
        if selector.source:
            yield from self._name(selector.source, earlier, (*at, "from"))
        names = [*earlier, "page"] if isinstance(selector, Next) else earlier
        for key in ("value", "format", "template"):
            if isinstance(template := getattr(selector, key, None), str):
                for name in filter(None, PLACEHOLDER.findall(template)):
                    yield from self._name(name, names, (*at, key))
        if isinstance(selector, Field):
            yield from self._fields(selector.fields or {}, earlier, (*at, "fields"))
            for index, step in enumerate(selector.process):
                if step.call and step.call not in (hooks := self.hook_names()):
                    message = f"hooks.py in the sites folder has no function '{step.call}'"
                    yield (*at, "process", index), f"{message}; {suggestion(step.call, hooks)}"

    def _page(self, name: str | None, at: Path) -> Problems:
        if name is not None and name not in self.site.pages:
            yield at, f"there is no page type '{name}'; {suggestion(name, self.site.pages)}"

    def _name(self, name: str, known: list[str], at: Path) -> Problems:
        if name not in known and not self.any_name_goes:
            yield at, f"'{name}' is not an earlier or carried field; {suggestion(name, known)}"
