"""What a replay notes for later pages: whose items they are, the rows that lead to them, and rows that no item has.

It is a temporary database, since a site may have millions of items.
"""

import sqlite3
from collections.abc import Iterable, Iterator

from crawler.items import StoredItem
from crawler.store.codec import from_json, to_json
from crawler.store.pages import KeptPage
from crawler.tasks import Task


class Notes:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(
            """CREATE TABLE sources (page, key, PRIMARY KEY (page, key)) WITHOUT ROWID;
            CREATE TABLE links (task, referer, first_time, time, is_edited, link);
            CREATE INDEX links_by_task ON links (task, referer);
            CREATE TABLE latest (task PRIMARY KEY, page, time) WITHOUT ROWID;
            CREATE TABLE taken (key PRIMARY KEY) WITHOUT ROWID;
            CREATE TABLE missed (key PRIMARY KEY, is_live, time, item);"""
        )

    def close(self) -> None:
        self._db.close()

    def add_sources(self, pages_and_keys: Iterable[tuple[str, str]]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO sources VALUES (?, ?)", pages_and_keys)

    def keys_from(self, page: KeptPage) -> list[str]:
        return [key for (key,) in self._db.execute("SELECT key FROM sources WHERE page = ?", [page.id])]

    def add_versions(self, pages: Iterable[KeptPage]) -> None:
        self._db.executemany(
            "INSERT INTO latest VALUES (?, ?, ?) ON CONFLICT (task) DO UPDATE "
            "SET page = excluded.page, time = excluded.time WHERE excluded.time >= time",
            ((page.task.id, page.id, page.time) for page in pages),
        )

    def is_latest(self, page: KeptPage) -> bool:
        return (page.id,) in self._db.execute("SELECT page FROM latest WHERE task = ?", [page.task.id]).fetchall()

    def add_taken(self, keys: Iterable[str]) -> None:
        """The keys that stored items have under today's site file."""
        self._db.executemany("INSERT OR IGNORE INTO taken VALUES (?)", zip(keys))

    def add_missed(self, items: Iterable[StoredItem]) -> None:
        """Of a row that is on several pages, a live reading counts, and then the latest."""
        self._db.executemany(
            "INSERT INTO missed VALUES (?, ?, ?, ?) ON CONFLICT (key) DO UPDATE "
            "SET is_live = excluded.is_live, time = excluded.time, item = excluded.item "
            "WHERE (excluded.is_live, excluded.time) > (is_live, time)",
            ((item.key, not item.gone_time, item.update_time, to_json(item)) for item in items),
        )

    def missed(self) -> Iterator[StoredItem]:
        found = self._db.execute("SELECT item FROM missed WHERE key NOT IN taken ORDER BY rowid")
        return (from_json(item, StoredItem) for (item,) in found)

    def add_links(self, page: KeptPage, links: Iterable[Task], is_edited: bool) -> None:
        """Where differing rows lead to one task, there is no telling which of them a kept page belongs to."""
        found: dict[tuple[str, str], str | None] = {}
        for link in links:
            if link.row or link.helpers:
                name = (link.id, _referer(link))
                stored = to_json(link).decode()
                found[name] = stored if found.get(name, stored) == stored else None
        rows = [(*name, page.first_time, page.time, is_edited, link) for name, link in found.items()]
        self._db.executemany("INSERT INTO links VALUES (?, ?, ?, ?, ?, ?)", rows)

    def link_to(self, page: KeptPage) -> Task | None:
        """As the version of its list gives it that was current when the page was fetched."""
        found = self._db.execute(
            "SELECT link FROM links WHERE task = ?1 AND referer = ?2 AND first_time <= ?3 "
            "ORDER BY min(time, ?3) DESC, time - first_time LIMIT 1",
            [page.task.id, _referer(page.task), page.time],
        ).fetchone()
        return from_json(found[0], Task) if found and found[0] else None

    def later_link_to(self, page: KeptPage) -> Task | None:
        """For a page that has outlived its list: of the rows that lead to it now, the one most like its own.

        Lists that were read with today's site file count for nothing, since a crawl has made of them all there is.
        """
        found = self._db.execute("SELECT link FROM links WHERE task = ? AND is_edited ORDER BY time", [page.task.id])
        stored = [link for (link,) in found]
        own = page.task.row.values if page.task.row else {}

        def likeness(link: Task) -> int:
            return sum(own.get(name) == value for name, value in link.row.values.items()) if link.row else 0

        links = (from_json(link, Task) for link in stored if all(stored))
        return max(links, key=likeness, default=None)


def _referer(task: Task) -> str:
    return task.row.url if task.row else task.referer or ""
