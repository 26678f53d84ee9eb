"""Checks that each name in a site file, of a page type, field or hook, refers to something."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from crawler.config.document import Path
from crawler.config.each import Each, Series
from crawler.config.expressions import names_in
from crawler.config.pages import Alternatives, Field, Link, Next, Selector
from crawler.config.site import Site
from crawler.config.start import Start
from crawler.config.template import placeholders
from crawler.config.types import suggestion

Problems = Iterator[tuple[Path, str]]
_TEMPLATE_KEYS = {
    "value": "value", "format": "format", "template": "template", "terms": "terms", "form": "form",
    "json": "json_body", "headers": "headers",
}  # fmt: skip


def broken_references(
    site: Site, hook_names: Callable[[], Collection[str]], columns: Collection[str] | None = None
) -> Problems:
    """`columns` are those of the site's URL lists. Until they are known, any name may be one."""
    return _Checker(site, hook_names, columns).problems()


def each_series(site: Site) -> Iterator[tuple[Path, str, Series]]:
    """Every name of an `each`, with where it stands."""
    for index, start in enumerate(site.start):
        yield from ((("start", index, "each", name), name, series) for name, series in start.each.items())
    for page_name, page in site.pages.items():
        for key in ("detail", "follow"):
            for index, link in enumerate(getattr(page, key)):
                at = ("pages", page_name, key, index, "each")
                yield from (((*at, name), name, series) for name, series in link.each.items())


def each_names(site: Site) -> frozenset[str]:
    return frozenset(name for _, name, _ in each_series(site))


def pages_after(site: Site, name: str) -> list[str]:
    """The page types that this one's `follow` leads to, however far."""
    found = list(dict.fromkeys(link.page or name for link in site.pages[name].follow))
    for target in found:
        page = site.pages[target]
        found += {link.page or target for link in (*page.detail, *page.follow, *page.next)}.difference(found)
    return found


class _Checker:
    def __init__(self, site: Site, hook_names: Callable[[], Collection[str]], columns: Collection[str] | None) -> None:
        self.site = site
        self.hook_names = hook_names
        self.columns = list(columns or ())
        self.data = [*(name for start in site.start for name in start.data), *each_names(site), *self.columns]
        self.has_unread_list = columns is None and any(start.file for start in site.start)
        self.unread_files = {name for _, name, series in each_series(site) if not series.parts}
        """The names of `each` whose columns are not known."""
        self.follows_a_hook = False
        """A page type's hook may add any field."""

    def problems(self) -> Problems:
        site = self.site
        if not site.pages:
            yield ("pages",), "a site needs at least one page type"
        targets = [(start.page, ("start", index, "page")) for index, start in enumerate(site.start)]
        wrong_pages = [problem for name, at in (*targets, *self._link_targets()) for problem in self._page(name, at)]
        if wrong_pages:
            yield from wrong_pages
            return
        for index, start in enumerate(site.start):
            yield from self._start(start, ("start", index))
        for name in site.pages:
            yield from self._page_type(name)
        self.follows_a_hook = any(page.call for page in site.pages.values())
        every_field = [*self.data, *(name for page in site.pages.values() for name in page.fields)]
        for index, name in enumerate(site.incremental.watch if site.incremental else ()):
            yield from self._name(name, every_field, ("incremental", "watch", index))

    def _link_targets(self) -> Iterator[tuple[str | None, Path]]:
        for name, page in self.site.pages.items():
            for key in ("detail", "follow", "next"):
                for index, link in enumerate(getattr(page, key)):
                    yield link.page, ("pages", name, key, index, "page")

    def _start(self, start: Start, at: Path) -> Problems:
        yield from self._each(start.each, list(start.data), at)
        known = [*start.data, *start.each, *self.columns]
        templates = {"form": start.form, "json": start.json_body, "url" if start.url else "sitemap": start.template}
        for key, template in templates.items():
            yield from self._placeholders(template, known, (*at, key))

    def _page_type(self, name: str) -> Problems:
        site = self.site
        page = self.site.pages[name]
        at = ("pages", name)
        carriers = [site.pages[other] for other in site.carriers(name)]
        leaders = [other for key, other in site.pages.items() if not other.rows and name in pages_after(site, key)]
        carried = self.data + [field for other in carriers for field in other.fields]
        carried += [field for other in leaders for field in other.fields if field.startswith("_")]
        known = [*carried, *page.fields]
        self.follows_a_hook = any(other.call for other in (*carriers, *leaders))
        yield from self._fields(page.fields, carried, (*at, "fields"))
        for key in ("rows", "empty", "total"):
            for index, selector in enumerate(getattr(page, key)):
                yield from self._selector(selector, carried, (*at, key, index))
        yield from self._hook(page.call, (*at, "call"))
        self.follows_a_hook = self.follows_a_hook or bool(page.call)
        for index, field in enumerate(page.key):
            yield from self._name(field, [*known, *self.data], (*at, "key", index))
        yield from self._test(page.where, known, (*at, "where"))
        for key in ("detail", "follow", "next"):
            for index, link in enumerate(getattr(page, key)):
                visible = known if key == "detail" or not page.rows else carried
                yield from self._selector(link, visible, (*at, key, index))
        for index, link in enumerate(page.next):
            yield from self._test(link.until, known, (*at, "next", index, "until"))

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
        for key, attribute in _TEMPLATE_KEYS.items():
            yield from self._placeholders(getattr(selector, attribute, None), names, (*at, key))
        yield from self._unfilled(selector, earlier, at)
        if isinstance(selector, Link):
            yield from self._each(selector.each, earlier, at)
        if isinstance(selector, Field):
            yield from self._fields(selector.fields or {}, earlier, (*at, "fields"))
        for index, step in enumerate(getattr(selector, "process", ())):
            yield from self._hook(step.call, (*at, "process", index))

    def _unfilled(self, selector: Selector, known: list[str], at: Path) -> Problems:
        """Placeholders where nothing fills them, which would be sought or stored as text."""
        for key in ("css", "xpath", "jmes", "column", "default"):
            text = getattr(selector, key, None)
            for name in re.findall(r"(?<!\{)\{(\w+)\}", text) if isinstance(text, str) else ():
                if name in known or name == "today":
                    mend = (
                        f'end a list of alternatives with {{value: "{{{name}}}"}}'
                        if key == "default"
                        else "use `where` or a hook"
                    )
                    yield (*at, key), f"`{key}` takes no placeholder such as {{{name}}}; {mend}"
        if isinstance(selector.value, str) and re.fullmatch(r"\S*[/=]\{\}\S*", selector.value):
            yield (*at, "value"), "`value` has nothing to put in {}; name a field there, or use `format`"

    def _each(self, each: Each, known: list[str], at: Path) -> Problems:
        for name, series in each.items():
            yield from self._hook(series.call, (*at, "each", name, "call"))
            templates = [series.values, series.first, series.last, series.step]
            yield from self._placeholders(templates, known, (*at, "each", name))

    def _placeholders(self, template: Any, known: list[str], at: Path) -> Problems:
        if template:
            parts = [f"{name}.{part}" for _, name, series in each_series(self.site) for part in series.parts]
            known = [*known, "today", *parts]
        for name, _ in placeholders(template, known):
            if name.partition(".")[0] in self.unread_files:
                continue
            for path, message in self._name(name, known, at) if name else ():
                yield path, f"{message} (plain braces are written {{{{{name}}}}})"

    def _test(self, expression: str | None, known: list[str], at: Path) -> Problems:
        for name in re.findall(r"'[^']*?\{(\w+)\}", expression or ""):
            if name in known:
                yield at, f"a test names a field as it is: write {name}, with no quotes or braces"
        for name in names_in(expression) if expression else ():
            for path, message in self._name(name, known, at):
                yield path, f"{message} (text goes in 'single quotes', and numbers and true in `backticks`)"

    def _hook(self, name: str | None, at: Path) -> Problems:
        if name and name not in (hooks := self.hook_names()):
            yield at, f"hooks.py in the sites folder has no function '{name}'; {suggestion(name, hooks)}"

    def _page(self, name: str | None, at: Path) -> Problems:
        if name is not None and name not in self.site.pages:
            yield at, f"there is no page type '{name}'; {suggestion(name, self.site.pages)}"

    def _name(self, name: str, known: list[str], at: Path) -> Problems:
        if name not in known and not (self.has_unread_list or self.follows_a_hook):
            yield at, f"'{name}' is not an earlier or carried field; {suggestion(name, known)}"
