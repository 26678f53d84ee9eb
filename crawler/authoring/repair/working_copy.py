"""A site file as it is being mended. Every edit is loaded as a user's would be."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from crawler.authoring.inference.specs import Spec, short_form
from crawler.authoring.repair.yaml_edits import value_at, with_value
from crawler.config.catalog import SiteFile
from crawler.config.document import Path, parse
from crawler.config.load import LoadedSite
from crawler.loaders.processors import Setting
from crawler.loaders.reader import compile_site

SELECT_KEYS = frozenset({"css", "xpath", "attr", "remove", "column", "in"})
NARROW_KEYS = frozenset({"regex", "jmes"})


def long_form(entry: Any) -> Spec:
    if isinstance(entry, dict):
        return {key: value for key, value in entry.items() if value is not None}
    return {entry: True} if entry in ("auto", "all") else {"css": entry}


def without(spec: Spec, keys: frozenset[str]) -> Spec:
    return {key: value for key, value in spec.items() if key not in keys}


class WorkingCopy:
    def __init__(self, loaded: LoadedSite, load: Callable[[SiteFile], LoadedSite]) -> None:
        self._load = load
        self._use(loaded)
        self.original_text, self.original_readers = self.text, self.readers

    def _use(self, loaded: LoadedSite) -> None:
        self.loaded, self.site = loaded, loaded.site
        self.readers = compile_site(loaded)
        self.setting = Setting(loaded.site, loaded.hooks)

    @property
    def text(self) -> str:
        return self.loaded.file.text

    def entries(self, path: Path) -> list[Spec]:
        """The alternatives at a path, each as a mapping, whichever file they are written in."""
        value = value_at(self.loaded.document.value, path)
        return [long_form(entry) for entry in (value if isinstance(value, list) else [value]) if entry is not None]

    def put(self, path: Path, entries: list[Spec]) -> None:
        """What comes from a base is overridden here: other sites may extend that base too."""
        before = value_at(self.loaded.document.value, path)
        as_written = {repr(long_form(entry)): entry for entry in (before if isinstance(before, list) else [])}
        values = [
            as_written.get(repr(entry), "auto" if entry == {"auto": True} else short_form(entry)) for entry in entries
        ]
        value: Any = values if len(values) > 1 or isinstance(before, list) else values[0]
        own = value_at(parse(self.text, "").value, path)
        if isinstance(own, dict) and len(entries) == 1:
            value = entries[0]
        # Mappings are merged with a base's, so its keys that are to go must be switched off.
        if isinstance(value, dict) and isinstance(before, dict) and self.site.extends:
            value = value | {
                key: None for key in before if key not in value and (not isinstance(own, dict) or key not in own)
            }
        self.set_text(with_value(self.text, path, value))

    def set_text(self, text: str) -> None:
        self._use(self._load(replace(self.loaded.file, text=text)))
