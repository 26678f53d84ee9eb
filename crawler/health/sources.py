"""Finds the kept pages that a field's new value, and its earlier ones, were read from."""

from collections import defaultdict
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from propcache.api import cached_property

from crawler.health.survey import FieldSample, Pair
from crawler.runs.records import runs_of
from crawler.store import Store


class Source(NamedTuple):
    """The ids of kept pages. They are empty where there is none."""

    new: str
    old: str


class Sources:
    def __init__(self, store: Store, site: str) -> None:
        self._store, self._site = store, site
        self._lists = lru_cache(None)(self._versions_by_url)

    def of(self, field: FieldSample, pair: Pair) -> Source:
        row = pair.row
        if field.page == row.page:
            return Source(row.kept_page, row.old_page if pair.old else "")
        kept = self._store.get_pages(self._site, [row.kept_page]).get(row.kept_page)
        url = kept.task.row.url if kept and kept.task.row else ""
        # No item names the list that its row was carried from. The latest version is today's.
        *earlier, (_, new, today) = self._lists(field.page).get(url) or [(0, "", "")]
        sound = (page for _, page, run in reversed(earlier) if run != today and (run, field.name) not in self._held)
        return Source(new, next(sound, ""))

    def _versions_by_url(self, page_type: str) -> dict[str, list[tuple[int, str, str]]]:
        """The time, id and run of each, oldest first."""
        versions = defaultdict(list)
        for kept in chain.from_iterable(self._store.scan_pages(self._site, page_type)):
            if not kept.is_doubted:
                versions[kept.url].append((kept.time, kept.id, kept.task.run))
        return {url: sorted(found) for url, found in versions.items()}

    @cached_property
    def _held(self) -> set[tuple[str, str]]:
        runs = (run for run in runs_of(self._store, self._site) if not run.accepted)
        return {(run.id, suspect.field) for run in runs for suspect in run.suspects}
