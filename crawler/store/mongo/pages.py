"""Kept pages in MongoDB."""

from collections.abc import Collection, Iterator, Sequence

from crawler.items import Values
from crawler.store.base import BATCH
from crawler.store.codec import from_json, to_json
from crawler.store.mongo.connection import Connection, given, order
from crawler.store.mongo.driver import UpdateOne
from crawler.store.pages import Body, KeptPage, PageStore


class MongoPages(Connection, PageStore):
    def put_pages(self, site: str, pages: Sequence[KeptPage]) -> None:
        writes = []
        for page in pages:
            first = {"site": site, "page": page.task.page, "body": page.body_hash, "first_time": page.first_time}
            fields = {"time": page.time, "record": to_json(page).decode()}
            writes.append(self._upsert(site, f"{site}/{page.id}", fields, first | {"_order": order(page.first_time)}))
        self._bulk_write("pages", writes)

    def get_pages(self, site: str, ids: Collection[str]) -> dict[str, KeptPage]:
        return {page.id: page for page in map(_page, self._get("pages", site, ids))}

    def scan_pages(self, site: str, page: str | None = None) -> Iterator[list[KeptPage]]:
        return (list(map(_page, batch)) for batch in self._scan("pages", given({"site": site, "page": page})))

    def scan_page_ids(self, site: str, before: int) -> Iterator[list[str]]:
        for batch in self._scan("pages", {"site": site, "time": {"$lt": before}}, projection=["_order"]):
            yield list(map(_name, batch))

    def pages_in_use(self, site: str, ids: Collection[str], undo_limit: int) -> set[str]:
        among = {"$in": list(ids)}
        of_items = self._distinct("items", "_kept_page", {"_site": site, "_kept_page": among})
        replaced = self._distinct("events", "kept_page", {"site": site, "kept_page": among, "seq": {"$gt": undo_limit}})
        return {*of_items, *replaced}

    def delete_pages(self, site: str, ids: Collection[str], before: int) -> None:
        self._delete("pages", (f"{site}/{page_id}" for page_id in ids), time={"$lt": before})

    def put_bodies(self, site: str, bodies: Sequence[Body]) -> None:
        writes = []
        for body in bodies:
            size = self.max_item_bytes
            parts = [body.data[start : start + size] for start in range(0, len(body.data) or 1, size)]
            head = {"site": site, "dictionary": body.dictionary, "parts": len(parts)}
            # The first part comes last, and so says that all are there.
            for part_id, data in reversed(list(zip(_part_ids(site, body.hash, len(parts)), parts, strict=True))):
                writes.append(UpdateOne({"_id": part_id}, {"$setOnInsert": head | {"data": data}}, upsert=True))
        self._bulk_write("bodies", writes)

    def get_body(self, site: str, hash: str) -> Body | None:
        for first in self._get("bodies", site, [hash]):
            rest = [self._find("bodies", {"_id": part})[0] for part in _part_ids(site, hash, first["parts"])[1:]]
            return Body(hash, first["dictionary"], b"".join(part["data"] for part in (first, *rest)))
        return None

    def known_bodies(self, site: str, hashes: Collection[str]) -> set[str]:
        return set(map(_name, self._get("bodies", site, hashes, projection=["_id"])))

    def scan_body_hashes(self, site: str) -> Iterator[list[str]]:
        last = f"{site}/"
        while batch := self._first_batch(
            "bodies", {"_id": {"$gt": last, "$lt": f"{site}0"}}, [("_id", 1)], BATCH, projection=["_id"]
        ):
            last = batch[-1]["_id"]
            yield [name for name in map(_name, batch) if "+" not in name]

    def delete_unused_bodies(self, site: str, hashes: Collection[str]) -> int:
        unused = set(hashes)
        for collection, field in (("pages", "body"), ("bodies", "dictionary")):
            unused -= set(self._distinct(collection, field, {"site": site, field: {"$in": list(unused)}}))
        firsts = list(self._get("bodies", site, unused, projection=["parts"]))
        self._delete("bodies", (part for first in firsts for part in _part_ids(site, _name(first), first["parts"])))
        return len(firsts)


def _part_ids(site: str, hash: str, count: int) -> list[str]:
    return [f"{site}/{hash}", *(f"{site}/{hash}+{number}" for number in range(1, count))]


def _name(document: Values) -> str:
    return str(document["_id"].rpartition("/")[2])


def _page(document: Values) -> KeptPage:
    return from_json(document["record"], KeptPage).replace(first_time=int(document["first_time"]))  # not BSON's Int64
