"""Reads kept pages again, to tell where a new value stands beside where its old one stood."""

import re
from collections import defaultdict
from functools import cached_property, lru_cache
from itertools import chain

from crawler.changes.page_facts import facts_of
from crawler.config.load import LoadedSite
from crawler.documents.page import Page
from crawler.errors import PageError
from crawler.health.columns import Kind, identity
from crawler.health.places import Match, Move, Place, compare, matches_of
from crawler.health.traits import Value
from crawler.loaders.queries import Scope
from crawler.loaders.reader import PageReader, compile_site
from crawler.runs.plan import Plan
from crawler.snapshots.reading import KeptBodies
from crawler.store import Store

_OPEN_PAGES = 16
_NAME = re.compile(r'"([^"]+)"|(\w+)')


class _Version:
    """One kept page, as its page type reads it."""

    def __init__(self, page: Page, reader: PageReader) -> None:
        self.page = page
        self._reader = reader
        self._scopes = [] if page.is_data or reader.config.members else reader.rows(Scope(page), {})
        self._matches: dict[str, list[Match]] = {}
        self._distinct_matches: dict[str, list[Match]] = {}
        self._by_value: dict[str, dict[object, list[Match]]] = {}

    def matches(self, name: str) -> list[Match]:
        if name not in self._matches:
            fields = [field for field in self._reader.fields.fields if field.name == name]
            found = (matches_of(field, scope) for field in fields for scope in self._scopes)
            self._matches[name] = list(filter(None, found))
        return self._matches[name]

    def distinct_matches(self, name: str) -> list[Match]:
        """One for each place."""
        if name not in self._distinct_matches:
            self._distinct_matches[name] = list({match.place: match for match in self.matches(name)}.values())
        return self._distinct_matches[name]

    def by_value(self, name: str) -> dict[object, list[Match]]:
        if name not in self._by_value:
            found = self._by_value[name] = defaultdict(list)
            for match in self.matches(name):
                found[identity(self._reader.fields.load(match.scope, {}).values[name])].append(match)
        return self._by_value[name]

    def has_place(self, name: str) -> bool:
        """Whether what the field selects is there, if only to say that it is empty."""
        if not self.page.is_data:
            return 2 * len(self.matches(name)) > len(self._scopes)
        for field in self._reader.config.fields.get(name, ()):
            names = [quoted or bare for quoted, bare in _NAME.findall(field.jmes or "")]
            keys = [f'"{names[-1]}"'] if names else []
            if any(key in self.page.source for key in ([field.column] if field.column else keys)):
                return True
        return False


class Sources:
    """A page is opened only for a value that changed, and its old version only where the place is a new one."""

    def __init__(self, store: Store, loaded: LoadedSite, plan: Plan) -> None:
        self._store = store
        self._plan = plan
        self._loaded = loaded
        self._bodies = KeptBodies(store, plan.site.name)
        self._version = lru_cache(_OPEN_PAGES)(self._open)
        self._lists = lru_cache(None)(self._versions_by_url)
        self._old_places: dict[tuple[str, str], set[Place]] = defaultdict(set)

    def move_of(self, page_type: str, value: Value, since: int, other_page: str) -> Move | None:
        """None where the pages do not say. `other_page` stands for a new item's old one."""
        if facts_of(self._plan, page_type).reads_data:
            return Move.NONE
        name = value.field
        new_id, old_id = self._page_ids(page_type, value, since)
        if (new := self._version(new_id, page_type)) is None:
            return None
        known = self._old_places[page_type, name]
        places = {match.place for match in new.distinct_matches(name)}
        if places <= known:
            return Move.NONE
        if (old := self._version(old_id or other_page, page_type)) is None:
            return None
        before = old.distinct_matches(name)
        known.update(match.place for match in before)
        if places <= known:
            return Move.NONE
        matches = new.matches(name)[:1] if len(places) == 1 else new.by_value(name).get(identity(value.new), [])
        has_fallen = value.kind is Kind.NUMBER and isinstance(value.old, int | float) and value.new < value.old
        return max((compare(match, before, has_fallen) for match in matches), default=Move.NONE)

    def has_place(self, page_type: str, value: Value) -> bool:
        page = self._version(self._page_ids(page_type, value, 0)[0], page_type)
        return bool(page and page.has_place(value.field))

    def shows_old_value(self, page_type: str, value: Value) -> bool:
        """Whether the page still has what the selector no longer finds."""
        page = self._version(self._page_ids(page_type, value, 0)[0], page_type)
        text = str(value.old or "").removesuffix(".0")[:40]
        return bool(page and not page.page.is_data and len(text) >= 4 and text in page.page.source)

    def close(self) -> None:
        """Frees the open pages' trees now, which would else wait for the garbage collector."""
        self._version.cache_clear()

    @cached_property
    def _readers(self) -> dict[str, PageReader]:
        return compile_site(self._loaded)

    def _page_ids(self, page_type: str, value: Value, since: int) -> tuple[str, str]:
        """Today's page and the old one. No item names the list that its row was carried from, so that is searched."""
        update = value.update
        if page_type == update.page and update.new_page:
            return update.new_page, update.old_page
        detail = self._store.get_pages(self._plan.site.name, [update.new_page]).get(update.new_page)
        url = detail.task.row.url if detail and detail.task.row else update.url  # a row may lack its detail page
        versions = self._lists(page_type).get(url, [])
        earlier = [page for time, page in versions if time < since]
        return versions[-1][1] if versions else "", earlier[-1] if earlier else ""

    def _versions_by_url(self, page_type: str) -> dict[str, list[tuple[int, str]]]:
        versions = defaultdict(list)
        for kept in chain.from_iterable(self._store.scan_pages(self._plan.site.name, page_type)):
            if not kept.is_doubted:
                versions[kept.url].append((kept.time, kept.id))
        return {url: sorted(found) for url, found in versions.items()}

    def _open(self, page_id: str, page_type: str) -> _Version | None:
        kept = self._store.get_pages(self._plan.site.name, [page_id]).get(page_id) if page_id else None
        if kept is None or kept.task.page != page_type or page_type not in self._readers:
            return None
        try:
            return _Version(self._bodies.open(kept), self._readers[page_type])
        except PageError:  # pruned meanwhile
            return None
