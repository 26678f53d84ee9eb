"""The store in a MongoDB database."""

from crawler.items import Values
from crawler.store import Store, versions
from crawler.store.base import BATCH, for_a_moment
from crawler.store.mongo import schema
from crawler.store.mongo.connection import FENCE
from crawler.store.mongo.driver import MongoClient, ReplaceOne
from crawler.store.mongo.events import MongoEvents
from crawler.store.mongo.pages import MongoPages
from crawler.store.mongo.records import MongoRecords
from crawler.store.mongo.tasks import MongoTasks

__all__ = ["MongoClient", "MongoStore"]
_NAMED_BY_SITE = {"tasks": "site", "items": "_site", "pages": "site", "bodies": "site", "events": "site"}
"""Collections whose ids begin with the site's name, and the field that has it too."""


class MongoStore(MongoTasks, MongoEvents, MongoPages, MongoRecords, Store):
    def __init__(self, url: str, create: bool, patience: float) -> None:
        super().__init__(url, patience)
        try:
            self._patiently(self._connect)
            self._patiently(lambda: self._prepare(create))
            self._finish_commits()
        except BaseException:
            self.close()
            raise

    def _prepare(self, create: bool) -> None:
        found = self._db.records.find_one({"_id": "format"})
        if found is None:
            if create:
                schema.create_indexes(self._db)
                version = {"$setOnInsert": {"version": versions.FORMAT_VERSION}}
                self._db.records.update_one({"_id": "format"}, version, upsert=True)
            return
        versions.check_format(self.address, found["version"])
        if found["version"] < versions.FORMAT_VERSION or found.get("is_unfinished"):
            from crawler.store.migration.mongo import migrate

            migrate(self, self._db)

    def token_key(self, fresh: str) -> str:
        """The store's key, which becomes `fresh` if it has none."""

        def settle() -> str:
            records = self._db.records
            records.update_one({"_id": "format", "token_key": {"$exists": False}}, {"$set": {"token_key": fresh}})
            return str((records.find_one({"_id": "format"}) or {}).get("token_key", fresh))

        return self._patiently(settle)

    def sites(self) -> list[str]:
        return sorted({*self._distinct("records", "site", {}), *self._distinct("items", "_site", {})})

    def rename_some(self, site: str, new_name: str) -> bool:
        last_seq = self.last_seq(site)
        self._write(lambda: self._db.events.delete_many({"site": site, "seq": {"$gt": last_seq}}))  # never committed
        self._raise_last_seq(new_name, last_seq)
        self._forget_totals(new_name)
        return for_a_moment(lambda: any(self._rename_batch(name, site, new_name) for name in _NAMED_BY_SITE))

    def delete_some(self, site: str) -> bool:
        return for_a_moment(lambda: any(self._delete_batch(name, _ids_of(site)) for name in _NAMED_BY_SITE))

    def _rename_batch(self, collection: str, site: str, new_name: str) -> bool:
        """An id cannot be changed, so documents are written anew before the old ones go."""
        documents = self._first_batch(collection, _ids_of(site), [("_id", 1)], BATCH)
        ids = [document["_id"] for document in documents]
        for document in documents:
            document.pop(FENCE, None)
            document[_NAMED_BY_SITE[collection]] = new_name
            for name in ("_id", "ledger") if collection == "tasks" else ("_id",):
                document[name] = new_name + document[name][len(site) :]
        self._bulk_write(collection, [ReplaceOne({"_id": one["_id"]}, one, upsert=True) for one in documents])
        self._delete(collection, ids)
        return bool(ids)


def _ids_of(site: str) -> Values:
    return {"_id": {"$gte": f"{site}/", "$lt": f"{site}0"}}  # "0" follows "/"
