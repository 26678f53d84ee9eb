"""Kept pages in SQLite."""

from collections.abc import Collection, Iterator, Sequence

from crawler.store.base import BATCH
from crawler.store.codec import from_json, to_json
from crawler.store.pages import Body, KeptPage, PageStore
from crawler.store.sqlite.connection import ANY_OF, BLOB, JSON, Connection, Row, listed, upsert

_IN_ORDER = "pages INDEXED BY pages_in_order"


class SqlitePages(Connection, PageStore):
    def put_pages(self, site: str, pages: Sequence[KeptPage]) -> None:
        rows = [(site, p.id, p.task.page, p.body_hash, p.first_time, p.time, to_json(p)) for p in pages]
        into = "pages (site, id, page, body, first_time, time, record)"
        self._insert(into, upsert("site, id", ("time", "record")), rows, last=JSON)

    def get_pages(self, site: str, ids: Collection[str]) -> dict[str, KeptPage]:
        sql = f"SELECT seq, first_time, record FROM pages WHERE site = ? AND id {ANY_OF}"
        return {page.id: page for page in map(_page, self._query(sql, [site, listed(ids)]))}

    def scan_pages(self, site: str, page: str | None = None) -> Iterator[list[KeptPage]]:
        for rows in self._scan("first_time, record", _IN_ORDER, {"site = ?": [site], "page = ?": [page]}):
            yield list(map(_page, rows))

    def scan_page_ids(self, site: str, before: int) -> Iterator[list[str]]:
        for rows in self._scan("id", _IN_ORDER, {"site = ?": [site], "time < ?": [before]}):
            yield [page_id for _, page_id in rows]

    def pages_in_use(self, site: str, ids: Collection[str], undo_limit: int) -> set[str]:
        sql = """SELECT value FROM json_each(?2) WHERE
            EXISTS (SELECT 1 FROM items INDEXED BY items_by_kept_page WHERE site = ?1 AND kept_page = value)
            OR EXISTS (SELECT 1 FROM events INDEXED BY events_by_kept_page
                WHERE site = ?1 AND kept_page = value AND seq > ?3)"""
        return {page_id for (page_id,) in self._query(sql, [site, listed(ids), undo_limit])}

    def delete_pages(self, site: str, ids: Collection[str], before: int) -> None:
        self._execute(f"DELETE FROM pages WHERE site = ? AND id {ANY_OF} AND time < ?", [site, listed(ids), before])

    def put_bodies(self, site: str, bodies: Sequence[Body]) -> None:
        rows = [(site, body.hash, body.dictionary, body.data) for body in bodies]
        self._insert("bodies (site, hash, dictionary, data)", "DO NOTHING", rows, last=BLOB)

    def get_body(self, site: str, hash: str) -> Body | None:
        rows = self._query("SELECT hash, dictionary, data FROM bodies WHERE site = ? AND hash = ?", [site, hash])
        return Body(*rows[0]) if rows else None

    def known_bodies(self, site: str, hashes: Collection[str]) -> set[str]:
        rows = self._query(f"SELECT hash FROM bodies WHERE site = ? AND hash {ANY_OF}", [site, listed(hashes)])
        return {known for (known,) in rows}

    def scan_body_hashes(self, site: str) -> Iterator[list[str]]:
        sql = f"SELECT hash FROM bodies WHERE site = ? AND hash > ? ORDER BY hash LIMIT {BATCH}"
        last = ""
        while hashes := [found for (found,) in self._query(sql, [site, last])]:
            last = hashes[-1]
            yield hashes

    def delete_unused_bodies(self, site: str, hashes: Collection[str]) -> int:
        sql = f"""DELETE FROM bodies WHERE site = ? AND hash {ANY_OF}
            AND NOT EXISTS (SELECT 1 FROM pages WHERE site = bodies.site AND body = bodies.hash)
            AND NOT EXISTS (SELECT 1 FROM bodies AS other WHERE site = bodies.site AND dictionary = bodies.hash)"""
        return self._execute(sql, [site, listed(hashes)])


def _page(row: Row) -> KeptPage:
    _, first_time, record = row
    return from_json(record, KeptPage).replace(first_time=first_time)
