"""A site as it is being mended. Every edit is validated as a user's would be."""

from collections.abc import Iterator
from typing import Any

from crawler.authoring.inference.specs import Spec, short_form
from crawler.config.document import Path
from crawler.config.edits import Edit, value_at, with_edits
from crawler.config.load import LoadedSite
from crawler.loaders.processors import Setting
from crawler.loaders.reader import compile_site
from crawler.runs.plan import Plan

SELECT_KEYS = frozenset({"css", "xpath", "attr", "column", "in"})
NARROW_KEYS = frozenset({"regex", "jmes"})


def long_forms(written: Any) -> list[Spec]:
    """The alternatives that a site file has in one place, each as a mapping."""
    return [_long_form(entry) for entry in (written if isinstance(written, list) else [written]) if entry is not None]


def _long_form(entry: Any) -> Spec:
    if isinstance(entry, dict):
        return {key: value for key, value in entry.items() if value is not None}
    return {entry: True} if entry in ("auto", "all") else {"css": entry}


def written_like(before: Any, entries: list[Spec]) -> Any:
    """Alternatives as a site file has them, in the form of those that they replace."""
    if isinstance(before, dict) and len(entries) == 1:
        return entries[0]
    unchanged = {repr(_long_form(entry)): entry for entry in (before if isinstance(before, list) else [])}
    values = [unchanged.get(repr(entry), "auto" if entry == {"auto": True} else short_form(entry)) for entry in entries]
    return values[0] if len(values) == 1 and not isinstance(before, list) else values or None


def without(spec: Spec, keys: frozenset[str] | set[str]) -> Spec:
    return {key: value for key, value in spec.items() if key not in keys}


class WorkingCopy:
    def __init__(self, written: LoadedSite, in_use: LoadedSite | None = None) -> None:
        """`in_use` is the site with the mend that it has made itself, if any."""
        self.written = written
        self.use(in_use or written)
        self.original_readers = self.readers

    def use(self, loaded: LoadedSite) -> None:
        self.loaded = loaded
        self.site = loaded.site
        self.readers = compile_site(loaded)
        self.setting = Setting(loaded.site, loaded.hooks)

    def takes_any_page(self, name: str) -> bool:
        """Whether `follow: all` leads to a page type, most of whose pages may then rightly give nothing."""
        return name in Plan(self.site).open_ended

    def entries(self, page: str, *part: str) -> list[Spec]:
        return long_forms(value_at(self.loaded.document.value, ("pages", page, *part)))

    def put(self, entries: list[Spec], page: str, *part: str) -> None:
        """No entries remove the part. Raises InputError where the rest of the site cannot do with that."""
        path = ("pages", page, *part)
        before = value_at(self.loaded.document.value, path)
        self.use(with_edits(self.loaded, [Edit(path, before, written_like(before, entries))]))

    def put_first(self, entries: list[Spec], page: str, part: str) -> None:
        """In the place of a single selector. Alternatives stay, since other pages may need them."""
        old = self.entries(page, part)
        self.put([*entries, *(old if len(old) > 1 else ())], page, part)

    def edits(self) -> list[Edit]:
        old = self.written.document.value
        new = self.loaded.document.value
        edits = (Edit(path, value_at(old, path), value_at(new, path)) for path in self._parts())
        return [edit for edit in edits if edit.old != edit.new]

    def _parts(self) -> Iterator[Path]:
        for name, page in self.site.pages.items():
            if name not in self.written.site.pages:
                yield ("pages", name)
                continue
            yield ("pages", name, "rows")
            for field in self.written.site.pages[name].fields | page.fields:
                yield ("pages", name, "fields", field)
            for link in ("detail", "follow", "next"):
                yield ("pages", name, link)
